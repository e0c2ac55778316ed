import numpy as np
import pytest

from shallownet.engine.sharing import share_dense_updates, share_sparse_updates, stable_share
from shallownet.engine.tables import Table


def plan(visits, threads):
    return share_sparse_updates(Table(len(visits), 100), visits, threads)[:2]


@pytest.mark.parametrize("threads", [2, 3, 8, 64])
def test_merging_stale_copies_is_stable(threads):
    distance = [1.0] * threads
    for _ in range(200 * threads):
        distance.append(distance[-1] - stable_share(threads) * distance[-threads])
    assert np.abs(distance[-threads:]).max() < 0.01


def test_many_threads_copy_only_rows_with_visits_to_spare():
    visits = 1e6 / np.arange(1, 50_001) ** 2
    assert [plan(visits, threads) for threads in (1, 2, 8, 64)] == [
        (1, 0),
        (2, 316),
        (8, 1),
        (64, 0),
    ]


def test_copies_have_a_memory_limit():
    threads, hot_rows = plan(np.full(50_000, 1e9), 64)
    assert 0 < 2 * threads * hot_rows * 448 <= 16 << 20


def test_threads_are_held_back_where_they_would_lose():
    assert plan(np.full(5000, 1.0), 8) == (1, 0)
    assert plan(np.full(100, 1e4), 8) == (2, 100)
    assert plan(np.full(100, 1e7), 8) == (8, 100)


def test_dense_updates_copy_the_whole_table_or_use_one_thread():
    assert share_dense_updates(Table(10_000, 100), 8)[:2] == (2, 10_000)
    assert share_dense_updates(Table(100_000, 100), 8)[:2] == (1, 0)
