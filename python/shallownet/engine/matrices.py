"""Checks and copies of an estimator's X, dense or sparse."""

from typing import Any, NoReturn

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array

from shallownet import _core
from shallownet.engine.alignment import aligned
from shallownet.engine.limits import check_bytes
from shallownet.engine.threads import run_interruptibly

Matrix = Any  # of floats, or perhaps bytes: a NumPy matrix with contiguous rows, or a SciPy CSR one


def has_contiguous_rows(X: NDArray[Any]) -> bool:
    return X.flags.aligned and X.strides[1] == X.itemsize and X.strides[0] >= 0


def _with_contiguous_rows(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        X = aligned(X)
        arrays = X.data, X.indices, X.indptr
        if X.indices.dtype == X.indptr.dtype and all(array.flags.c_contiguous for array in arrays):
            return X
        return sparse.csr_array(tuple(map(np.ascontiguousarray, arrays)), X.shape)
    if has_contiguous_rows(X):
        return X
    return run_interruptibly(lambda: np.array(X, order="C"), cells=X.size)


def without_repeats(X: Matrix, parallel: _core.Parallel, sampled_rows: int | None = None) -> Matrix:
    """With contiguous rows, and a copy if a row, of all or of a sample, stores a cell twice."""
    X = _with_contiguous_rows(X)
    if not sparse.issparse(X):
        return X
    check_bytes(8 * X.shape[1], f"a matrix of {X.shape[1]:,} features")
    if _core.has_repeats(
        _with_contiguous_rows(X[:: X.shape[0] // sampled_rows + 1]) if sampled_rows else X, parallel
    ):
        X = X.copy()
        X.has_canonical_format = False
        run_interruptibly(X.sum_duplicates, cells=X.size)
    return X


def row_weights(sample_weight: Any, rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: NDArray[np.float64] = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape ({rows},); got {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"sample_weight cannot be negative; got {weights.min():g}")
    return weights


def dense_rows(X: Matrix, picked: Any) -> NDArray[np.float64]:
    """A copy of some rows."""
    rows = X[picked]
    return np.array(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def check_finite(X: Matrix) -> None:
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        refuse_non_finite(X)


def refuse_non_finite(X: Matrix) -> NoReturn:
    """For when a result computed from all of X is not finite."""
    with sklearn.config_context(assume_finite=False):
        assert_all_finite(X, input_name="X")
    raise ValueError("X holds values too large to compute with: scale it down")
