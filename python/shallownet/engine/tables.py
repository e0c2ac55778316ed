"""Weight tables in training: float32 rows that are whole, aligned cache lines."""

import math
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core

_LINE_FLOATS = _core.CACHE_LINE_BYTES // 4

_COPIES_BYTES = 16 << 20  # for one table, over all threads
_VISITS_TO_REPAY_A_COPY = 100
_VISITS_TO_SPARE = 50_000


class Table:
    """A table of zeros. Kernels take `padded`; `weights` is a view without the padding."""

    def __init__(self, rows: int, dim: int) -> None:
        stride = -(-dim // _LINE_FLOATS) * _LINE_FLOATS
        _refuse_beyond_memory(rows, stride)
        cells = np.zeros(rows * stride + _LINE_FLOATS, np.float32)
        start = -cells.ctypes.data % _core.CACHE_LINE_BYTES // 4
        self.padded = cells[start : start + rows * stride].reshape(rows, stride)
        self.weights = self.padded[:, :dim]

    def export(self, parallel: _core.Parallel) -> NDArray[np.float32]:
        """A contiguous copy of the weights."""
        copy = np.empty(self.weights.shape, np.float32)
        _core.copy_matrix(self.weights, copy, parallel)
        return copy


class HotRows(NamedTuple):
    """The leading rows of a table, of which each thread trains a copy of its own."""

    rows: int = 0
    share: float = 1.0  # how much of a copy's change reaches the table


def choose_hot_rows(table: Table, visits: NDArray[np.float64], threads: int) -> HotRows:
    """Choose from how often an epoch visits each row. Frequent rows come first.

    Between two merges, a copy can all but settle in the loss's steepest direction, and so can
    the other threads' copies. The shared row then follows x[t + 1] = x[t] - share * x[t + 1 -
    threads], which is stable only for a share below 2 sin(pi / (4 threads - 2)): 1 for two
    threads, and about 1.6 / threads for many. A small share is a small learning rate, which only
    rows with visits to spare can afford.
    """
    if threads == 1:
        return HotRows()
    share = 0.9 * 2 * math.sin(math.pi / (4 * threads - 2))
    needed = _VISITS_TO_REPAY_A_COPY if share > 0.75 else _VISITS_TO_SPARE / share
    fit = _COPIES_BYTES // (2 * threads * table.padded.strides[0])
    return HotRows(min(int(np.count_nonzero(visits >= needed)), fit), share)


def _refuse_beyond_memory(rows: int, stride: int) -> None:
    # The system would promise the pages, and kill the process when training touches them.
    needed = 3 * rows * stride * 4
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise MemoryError(
            f"two tables of {rows:,} rows and {stride:,} columns, and a copy of one, need "
            f"{needed / 1e9:,.1f} GB; this machine has {memory / 1e9:,.1f} GB"
        )
