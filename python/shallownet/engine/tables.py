"""Weight tables in training: float32 rows that are whole, aligned cache lines."""

import os

import numpy as np
from numpy.typing import NDArray

from shallownet import _core

_LINE_FLOATS = _core.CACHE_LINE_BYTES // 4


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


def _refuse_beyond_memory(rows: int, stride: int) -> None:
    # The system would promise the pages, and kill the process when training touches them.
    needed = 3 * rows * stride * 4
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise MemoryError(
            f"two tables of {rows:,} rows and {stride:,} columns, and a copy of one, need "
            f"{needed / 1e9:,.1f} GB; this machine has {memory / 1e9:,.1f} GB"
        )
