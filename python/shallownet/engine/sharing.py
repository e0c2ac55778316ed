"""How many threads train a table without locks, and which rows each of them copies.

A row that two cores write in turn moves between their caches, which takes longer than training
it. So each thread trains a copy of the hot rows, and merges it now and then.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.tables import Table

_COPIES_BYTES = 16 << 20  # for one table, over all threads
_VISITS_TO_REPAY_A_COPY = 10
_VISITS_TO_SPARE = 50_000
_VISITS_PER_THREAD = 8192  # in an epoch; fewer do not repay the thread's set-up
_ROWS_PER_THREAD = 500  # with fewer, threads that have no copies mostly wait for one another


class Sharing(NamedTuple):
    threads: int = 1
    hot_rows: int = 0  # each thread copies this many leading rows
    share: float = 1.0  # how much of a copy's change reaches the table


def share_sparse_updates(table: Table, visits: NDArray[np.float64], threads: int) -> Sharing:
    """For examples that touch a few rows, each `visits` times an epoch.

    The table is in `RowOrder.by_visits`, so the most visited rows are its leading ones.
    """
    threads = min(threads, int(visits.sum()) // _VISITS_PER_THREAD)
    if threads <= 1:
        return Sharing()
    share = stable_share(threads)
    # A small share is a small learning rate, which only rows with visits to spare can afford.
    needed = _VISITS_TO_REPAY_A_COPY if threads == 2 else _VISITS_TO_SPARE / share
    hot_rows = min(int(np.count_nonzero(visits >= needed)), _rows_that_fit(table, threads))
    uncrowded = max(len(visits) // _ROWS_PER_THREAD, 2)
    if threads > uncrowded and visits[:hot_rows].sum() < 0.9 * visits.sum():
        return share_sparse_updates(table, visits, uncrowded)
    return Sharing(threads, hot_rows, share)


def share_dense_updates(table: Table, threads: int) -> Sharing:
    """For examples that touch every row. Threads gain only with a copy of the whole table, and
    its rare rows cannot afford the share of more than two."""
    rows = len(table.padded)
    if threads == 1 or rows > 4 * _rows_that_fit(table, 2):
        return Sharing()
    return Sharing(2, rows, stable_share(2))


def stable_share(threads: int) -> float:
    """Between two merges, every thread's copy can all but settle in the loss's steepest direction.

    The shared row then follows x[t + 1] = x[t] - share * x[t + 1 - threads], which is stable only
    below this bound: 1 for two threads, and about 1.6 / threads for many.
    """
    return 0.9 * 2 * math.sin(math.pi / (4 * threads - 2))


def _rows_that_fit(table: Table, threads: int) -> int:
    # A thread keeps each hot row twice: as it is, and as it was when last merged.
    return _COPIES_BYTES // (2 * threads * table.padded.strides[0])
