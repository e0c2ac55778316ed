"""What makes a model a scikit-learn estimator, and the checks on its X."""

from functools import partial
from typing import Any, NoReturn

import numpy as np
import sklearn.exceptions
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import validate_data

from shallownet import _core
from shallownet.engine import errors
from shallownet.engine.batches import Gathered, gather, is_stream
from shallownet.engine.limits import check_bytes
from shallownet.engine.model import Model, parameters
from shallownet.engine.sparse import check_indices
from shallownet.engine.threads import run_interruptibly
from shallownet.storage import spill

Matrix = Any  # of floats, or perhaps bytes: a NumPy matrix with contiguous rows, or a SciPy CSR one

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class NotFittedError(errors.NotFittedError, sklearn.exceptions.NotFittedError):  # type: ignore[misc]
    """Both libraries' error."""


@parameters
class Estimator(Model, BaseEstimator):  # type: ignore[misc]
    """Takes dense or sparse X."""

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._fitted_attributes())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _not_fitted(self) -> errors.NotFittedError:
        return NotFittedError(*super()._not_fitted().args)

    def _checked(self, X: Any, reset: bool, keep_bytes: bool = False) -> Matrix:
        """Copies X only if it is of another type or layout. Finding NaN is left to the caller,
        who reads all of X anyway."""
        if not reset and self._is_plain(X):
            return X
        if is_stream(X):
            X, others = self._gathered(X, keep_bytes)
            if len(others) > 1:
                raise ValueError("a batch is X or (X, y): only linear models take weights with it")
        if isinstance(X, Gathered):
            self._checked(X.first, reset, keep_bytes)
            return X.X
        if sparse.issparse(X):
            check_indices(X)
        # Small integers, such as pixels, fit float32 exactly.
        is_narrow = isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype.itemsize <= 2
        floats = _FLOATS[::-1] if is_narrow else _FLOATS
        kept = (np.uint8,) if keep_bytes and isinstance(X, np.ndarray) else ()
        if isinstance(X, np.memmap) and X.ndim == 2 and X.dtype.kind in "biuf":
            wanted = X.dtype if X.dtype in (*floats, *kept) else floats[0]
            if X.dtype != wanted or X.strides[1] != X.itemsize:
                X = spill.converted(X, wanted)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[*floats, *kept],
            ensure_all_finite=False,
        )

    @staticmethod
    def _gathered(batches: Any, keep_bytes: bool = False) -> tuple[Gathered, list[Any]]:
        return gather(batches, partial(Estimator()._checked, keep_bytes=keep_bytes))

    def _is_plain(self, X: Any) -> bool:
        """scikit-learn's checks take ten times as long as a prediction for one row."""
        return (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype in _FLOATS
            and len(X) > 0
            and "feature_names_in_" not in vars(self)
        )


def _with_contiguous_rows(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        arrays = X.data, X.indices, X.indptr
        if X.indices.dtype == X.indptr.dtype and all(array.flags.c_contiguous for array in arrays):
            return X
        return sparse.csr_array(tuple(map(np.ascontiguousarray, arrays)), X.shape)
    if X.flags.aligned and X.strides[1] == X.itemsize and X.strides[0] >= 0:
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
