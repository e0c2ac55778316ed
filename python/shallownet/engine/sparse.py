"""Compressed sparse rows, as the kernels take them."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.storage import spill

Indices = NDArray[np.int32]
Floats = NDArray[np.float32]

NO_INDICES: Indices = np.zeros(0, np.int32)
NO_FLOATS: Floats = np.zeros(0, np.float32)


class SparseRows(NamedTuple):
    offsets: NDArray[np.int64]  # row r has the entries offsets[r] up to offsets[r + 1]
    columns: Indices
    values: Floats

    @classmethod
    def allocate(cls, rows: int, entries: int, spare_values: int = 0) -> "SparseRows":
        return cls(
            np.zeros(rows + 1, np.int64),
            spill.zeros((int(entries),), np.int32),
            spill.zeros((int(entries) + spare_values,), np.float32),
        )

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def check(self, shape: tuple[int, int]) -> None:
        """For arrays from a file. The kernels trust them."""
        offsets, columns, values = self
        if not (
            [array.dtype.name for array in self] == ["int64", "int32", "float32"]
            and offsets.shape == (shape[0] + 1,)
            and offsets[0] == 0
            and columns.shape == values.shape == (offsets[-1],)
            and (offsets[1:] >= offsets[:-1]).all()
            and columns.view(np.uint32).max(initial=0) < shape[1]
        ):
            raise ValueError(f"the saved entries are not those of a matrix of the shape {shape}")

    def row_lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def row_of_each_entry(self) -> Indices:
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.row_lengths())

    def bands(self) -> Iterator[tuple[slice, Indices]]:
        """Pieces of the entries, and the row of each."""
        size = len(self.columns)
        for piece in spill.pieces(size):
            ends = [piece.start, min(piece.stop, size) - 1]
            first, last = self.offsets.searchsorted(ends, "right") - 1
            lengths = np.diff(self.offsets[first : last + 2].clip(piece.start, piece.stop))
            yield piece, np.repeat(np.arange(first, last + 1, dtype=np.int32), lengths)

    def to_scipy(self, n_columns: int) -> Any:
        """A CSR array that shares the columns and the values."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if len(self.columns) < 2**31 else self.offsets
        return csr_array((self.values, self.columns, offsets), (self.n_rows, n_columns))

    def transposed(self, n_columns: int, parallel: _core.Parallel) -> "SparseRows":
        result = SparseRows.allocate(n_columns, len(self.columns))
        _core.transpose(self, result, parallel)
        return result


class Entries(NamedTuple):
    """Cells of a matrix, in any order and with repeats."""

    rows: Indices
    columns: Indices
    values: Floats | None  # None means ones
    shape: tuple[int, int]

    def compress(self, add_up: bool, parallel: _core.Parallel) -> SparseRows:
        """Rows in order of column. A repeated cell has the sum of its values, or else the last."""
        by_column = SparseRows.allocate(self.shape[1], len(self.rows))
        values = NO_FLOATS if self.values is None else self.values
        _core.group_by_row(self.columns, self.rows, values, by_column, parallel)
        matrix = by_column.transposed(self.shape[0], parallel)
        _core.merge_repeats(matrix, add_up, parallel)
        kept = matrix.offsets[-1]
        return SparseRows(matrix.offsets, matrix.columns[:kept], matrix.values[:kept])


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def count_each(indices: Indices, size: int) -> NDArray[np.int64]:
    """np.bincount in pieces, as it would make a 64-bit copy of the whole."""
    counts = np.zeros(size, np.int64)
    piece = max(size, 1 << 20)
    for start in range(0, len(indices), piece):
        counts += np.bincount(indices[start : start + piece], minlength=size)
    return counts


def pair_keys(
    rows: NDArray[np.integer[Any]], columns: NDArray[np.integer[Any]]
) -> NDArray[np.int64]:
    """One number for each cell, in order of row and then of column. The row is `key >> 32`."""
    return rows.astype(np.int64) << 32 | columns


def check_indices(matrix: Any) -> None:
    """Of a SciPy sparse matrix. Its own conversions and products trust them, as the kernels do."""
    sides = []
    if matrix.format == "coo":
        sides = list(zip(matrix.coords, matrix.shape, strict=True))
    elif matrix.format in ("csr", "csc", "bsr") and matrix.ndim == 2:
        lines, size = np.floor_divide(matrix.shape, getattr(matrix, "blocksize", 1))[
            :: -1 if matrix.format == "csc" else 1
        ]
        offsets = matrix.indptr
        in_order = (
            len(offsets) == lines + 1 and offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all()
        )
        if not in_order or offsets[-1] > len(matrix.indices):
            raise ValueError("the sparse matrix's indptr is out of range or out of order")
        sides = [(matrix.indices, size)]
    for index, size in sides:
        # Unsigned, a negative index is a huge one.
        if len(index) != len(matrix.data) or (
            len(index) and index.view(f"u{index.itemsize}").max() >= size
        ):
            raise ValueError(f"a sparse index is out of range for the shape {matrix.shape}")
