"""Weight tables in training: float32 rows that are whole, aligned cache lines."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.limits import check_bytes

LINE_FLOATS = _core.CACHE_LINE_BYTES // 4


class RowOrder:
    """The order of a table's rows in training, whatever it is in the fitted model."""

    def __init__(self, fitted_rows: NDArray[np.intp]) -> None:
        self.fitted_rows = fitted_rows  # of each row in training
        self.training_rows = np.empty_like(fitted_rows)  # of each fitted row
        self.training_rows[fitted_rows] = np.arange(len(fitted_rows))

    @classmethod
    def by_visits(cls, visits: NDArray[np.float64]) -> Self:
        """The most visited rows first."""
        return cls(np.argsort(-visits, kind="stable"))


class Table:
    """A table of zeros. Kernels take `padded`; `weights` is a view without the padding."""

    changing = ("padded",)

    def __init__(self, rows: int, dim: int) -> None:
        stride = padded_width(dim)
        cells = np.zeros(rows * stride + LINE_FLOATS, np.float32)
        start = -cells.ctypes.data % _core.CACHE_LINE_BYTES // 4
        self.padded = cells[start : start + rows * stride].reshape(rows, stride)
        self.weights = self.padded[:, :dim]

    @staticmethod
    def of(matrix: NDArray[Any]) -> "Table":
        table = Table(*matrix.shape)
        # In pieces, a transposed matrix is read from the cache.
        for first in range(0, len(matrix), 1024):
            table.weights[first : first + 1024] = matrix[first : first + 1024]
        return table

    def load(self, fitted: NDArray[np.float32], order: RowOrder, parallel: _core.Parallel) -> None:
        """Copy an earlier fit's weights to the leading columns. Newer rows stay as they are."""
        rows = np.where(order.fitted_rows < len(fitted), order.fitted_rows, -1)
        _core.take_rows(fitted, rows, self.weights[:, : fitted.shape[1]], parallel)

    def export(
        self, order: RowOrder, parallel: _core.Parallel, columns: int | None = None
    ) -> NDArray[np.float32]:
        """A contiguous copy of the weights' leading columns, in the fitted model's order."""
        weights = self.weights[:, :columns]
        fitted = np.empty(weights.shape, np.float32)
        _core.take_rows(weights, order.training_rows, fitted, parallel)
        return fitted


def check_memory(rows: int, dim: int) -> None:
    """Refuse tables that cannot fit."""
    check_bytes(rows * padded_width(dim) * 4, f"training {rows:,} rows of dim={dim:,} in all")


def padded_width(dim: int) -> int:
    return -(-dim // LINE_FLOATS) * LINE_FLOATS
