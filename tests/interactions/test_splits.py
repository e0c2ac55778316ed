from collections import Counter

import numpy as np
import pytest

import shallownet as sn
from tests.support import taste_table

USER, ITEM, _ = taste_table(1500, users=300, items=40).values()
TIME = np.random.default_rng(0).permutation(1500)
DATA = sn.Interactions(USER, ITEM, np.arange(1500), TIME)


def pairs(data):
    return set(zip(data.users.tolist(), data.items.tolist(), strict=True))


def assert_whole_and_apart(train, test):
    assert sorted([*train.values, *test.values]) == list(range(1500))
    assert not pairs(train) & pairs(test)
    np.testing.assert_array_equal(test.times, TIME[test.values.astype(int)])


def test_random():
    train, test = DATA.split_random(0.3, random_state=0)
    assert_whole_and_apart(train, test)
    assert len(pairs(test)) == round(0.3 * len(pairs(DATA))) < len(test)
    again, other = (DATA.split_random(0.3, random_state=seed)[1] for seed in (0, 1))
    assert pairs(again) == pairs(test) != pairs(other)


@pytest.mark.parametrize("latest", [False, True])
def test_leave_k_out(latest):
    train, test = DATA.split_leave_k_out(2, latest=latest, random_state=0)
    assert_whole_and_apart(train, test)
    sizes = Counter(user for user, _ in pairs(DATA))
    assert Counter(user for user, _ in pairs(test)) == {u: 2 for u, n in sizes.items() if n > 2}


def test_leave_the_latest_out():
    data = sn.Interactions([1, 1, 1, 1, 2], ["c", "a", "b", "a", "a"], times=[5, 1, 3, 9, 0])
    assert pairs(data.split_leave_k_out(latest=True)[1]) == {(1, "c")}


def test_by_time():
    train, test = DATA.split_by_time(0.1)
    assert (train.times.max(), test.times.min(), len(test)) == (1349, 1350, 150)
    days = ["2024-01-03", "2024-01-01", "2024-01-02", "2024-01-02"]
    dated = sn.Interactions(range(4), range(4), times=days)
    assert dated.split_by_time(at="2024-01-03")[1].users.tolist() == [0]
    assert dated.split_by_time(0.5)[1].users.tolist() == [0, 2, 3]
    with pytest.raises(TypeError, match="same kind"):
        dated.split_by_time(at=5)


def test_impossible_splits():
    with pytest.raises(ValueError, match="no times"):
        sn.Interactions(USER, ITEM).split_by_time()
    with pytest.raises(ValueError, match="test set empty"):
        DATA.split_leave_k_out(100)
    with pytest.raises(ValueError, match="train set empty"):
        DATA.split_by_time(at=0)
    with pytest.raises(ValueError, match="test_size must be"):
        DATA.split_random(20)
