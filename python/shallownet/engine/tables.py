"""Weight tables in training: float32 rows that are whole, aligned cache lines."""

import os

import numpy as np
from numpy.typing import NDArray

from shallownet import _core

_LINE_FLOATS = _core.CACHE_LINE_BYTES // 4


class RowOrder:
    """Training wants the most visited rows first, whatever their order in the fitted model."""

    def __init__(self, visits: NDArray[np.float64]) -> None:
        self.fitted_rows = np.argsort(-visits, kind="stable")  # of each row in training
        self.training_rows = np.argsort(self.fitted_rows, kind="stable")  # of each fitted row


class Table:
    """A table of zeros. Kernels take `padded`; `weights` is a view without the padding."""

    def __init__(self, rows: int, dim: int) -> None:
        stride = _stride(dim)
        cells = np.zeros(rows * stride + _LINE_FLOATS, np.float32)
        start = -cells.ctypes.data % _core.CACHE_LINE_BYTES // 4
        self.padded = cells[start : start + rows * stride].reshape(rows, stride)
        self.weights = self.padded[:, :dim]

    def load(self, fitted: NDArray[np.float32], order: RowOrder, parallel: _core.Parallel) -> None:
        """Copy in an earlier fit's weights. Rows added since then stay as they are."""
        rows = np.where(order.fitted_rows < len(fitted), order.fitted_rows, -1)
        _core.take_rows(fitted, rows, self.weights, parallel)

    def export(self, order: RowOrder, parallel: _core.Parallel) -> NDArray[np.float32]:
        """A contiguous copy of the weights, in the fitted model's order."""
        fitted = np.empty(self.weights.shape, np.float32)
        _core.take_rows(self.weights, order.training_rows, fitted, parallel)
        return fitted


def check_memory(rows: int, dim: int) -> None:
    """Refuse tables that cannot fit. The system would promise the pages, and then kill us."""
    needed = rows * _stride(dim) * 4
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise MemoryError(
            f"training needs {needed / 1e9:,.1f} GB, for {rows:,} rows of dim={dim:,} in all; "
            f"this machine has {memory / 1e9:,.1f} GB"
        )


def _stride(dim: int) -> int:
    return -(-dim // _LINE_FLOATS) * _LINE_FLOATS
