import math

import numpy as np
import pytest

import shallownet as sn
from shallownet import metrics

# "a" has three relevant items, and hits at ranks 1 and 3. "b" has one, at rank 2. "c" has no list,
# and "d" nothing relevant.
TEST = sn.Interactions(["a", "a", "a", "a", "b", "c"], [1, 2, 3, 1, 4, 1])
TOP = sn.Recommendations(
    np.array(["b", "a", "d", "a"], object),
    np.array([2, 4, 1, 1], np.int32),
    np.array([1, 4, 2, 9, 1, 4, 1, 2]),
    np.zeros(8, np.float32),
    5,
)
SECOND = 1 / math.log2(3)


@pytest.mark.parametrize(
    ("measure", "k", "a", "b"),
    [
        (metrics.precision_at_k, 1, 1, 0),
        (metrics.precision_at_k, 5, 2 / 5, 1 / 5),
        (metrics.recall_at_k, 2, 1 / 3, 1),
        (metrics.recall_at_k, 4, 2 / 3, 1),
        (metrics.ndcg_at_k, 2, 1 / (1 + SECOND), SECOND),
        (metrics.ndcg_at_k, 4, 1.5 / (1.5 + SECOND), SECOND),
        (metrics.map_at_k, 2, 1 / 2, 1 / 2),
        (metrics.map_at_k, 4, (1 + 2 / 3) / 3, 1 / 2),
    ],
)
def test_worked_rankings(measure, k, a, b):
    assert measure(TEST, TOP, k) == pytest.approx((a + b + 0) / 3)
    assert measure(sn.Interactions(["z"], [1]), TOP, k) == 0


def test_worked_errors():
    assert metrics.rmse([1, 2, 3, 4], [1, 5, 3, 0]) == 2.5
    assert metrics.mae([1, 2, 3, 4], [1, 5, 3, 0]) == 1.75


def test_bad_input():
    with pytest.raises(ValueError, match="shapes"):
        metrics.rmse([1, 2], [[1], [2]])
    with pytest.raises(ValueError, match="NaN"):
        metrics.mae([1], [np.nan])
    with pytest.raises(ValueError, match="k must be"):
        metrics.recall_at_k(TEST, TOP, 0)
    with pytest.raises(TypeError, match="is an integer"):
        metrics.recall_at_k(sn.Interactions(["a"], ["1"]), TOP, 1)
    with pytest.raises(ValueError, match="k=6 needs lists of that length"):
        metrics.recall_at_k(TEST, TOP, 6)


def test_a_value_of_zero_is_not_relevant():
    test = sn.Interactions(["a", "a", "b"], [2, 9, 1], [0, 1, 0])
    assert [metrics.recall_at_k(test, TOP, k) for k in (1, 2)] == [0, 1]
