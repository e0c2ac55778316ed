"""The entries of a SciPy or NumPy matrix with a row for each user."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.limits import check_bytes
from shallownet.engine.sparse import Entries, check_indices, is_sparse
from shallownet.engine.threads import parallel
from shallownet.interactions.arrays import as_values

_LARGEST_SIDE = 2**31 - 1


def matrix_entries(matrix: Any, zeros_are_missing: bool, keep_nonzero: bool = False) -> Entries:
    """`zeros_are_missing` applies to a dense matrix in which no NaN marks the missing cells."""
    if not is_sparse(matrix):
        matrix = dense_matrix(matrix)
    if len(matrix.shape) != 2:
        raise ValueError(f"a matrix must have two dimensions; its shape is {matrix.shape}")
    shape = (int(matrix.shape[0]), int(matrix.shape[1]))
    if max(shape) > _LARGEST_SIDE:
        raise ValueError(f"a matrix's sides may be at most {_LARGEST_SIDE:,}; its shape is {shape}")
    check_bytes(64 * sum(shape), f"a matrix of shape {shape}")
    if is_sparse(matrix):
        return _sparse_entries(matrix, shape, keep_nonzero)
    observed = ~np.isnan(matrix)
    if zeros_are_missing and observed.all():
        observed = matrix != 0
    rows, columns = (
        np.broadcast_to(index, shape)[observed]
        for index in np.indices(shape, np.int32, sparse=True)
    )
    return Entries(rows, columns, as_values(matrix[observed], keep_nonzero), shape)


def dense_matrix(matrix: Any) -> NDArray[Any]:
    """With NaN in the cells that a mask hides."""
    if np.ma.is_masked(matrix):
        matrix = matrix.astype(np.float64).filled(np.nan)
    array = np.asarray(matrix)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"a matrix must hold real numbers; got {array.dtype}")
    return array


def looks_like_a_table(array: NDArray[Any]) -> bool:
    """Whether a dense array may hold a user id and an item id in each row, and not be a matrix."""
    if array.ndim != 2 or not 2 <= array.shape[1] <= 4:
        return False
    return array.dtype.kind not in "bf" or bool((array[:, :2] == np.floor(array[:, :2])).all())


def _sparse_entries(matrix: Any, shape: tuple[int, int], keep_nonzero: bool) -> Entries:
    check_indices(matrix)
    cells = matrix.tocoo(copy=False)
    values = as_values(cells.data, keep_nonzero)
    entries = Entries(cells.row.astype(np.int32), cells.col.astype(np.int32), values, shape)
    if matrix.format == "csr" and _in_order(entries):
        return entries
    # In a sparse matrix, a cell that is stored twice holds the sum.
    merged = entries.compress(add_up=True, parallel=parallel())
    return Entries(merged.row_of_each_entry(), merged.columns, merged.values, shape)


def _in_order(entries: Entries) -> bool:
    rows, columns = entries.rows, entries.columns
    return bool(((rows[1:] > rows[:-1]) | (columns[1:] > columns[:-1])).all())
