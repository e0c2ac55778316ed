"""What makes a model a scikit-learn estimator, and the checks on its X."""

import os
from functools import partial
from typing import Any

import numpy as np
import sklearn.exceptions
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from shallownet.engine import errors
from shallownet.engine.batches import Gathered, gather, is_stream
from shallownet.engine.matrices import Matrix, has_contiguous_rows
from shallownet.engine.model import Model, parameters
from shallownet.engine.sparse import check_indices
from shallownet.storage import spill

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
        if isinstance(X, str | os.PathLike):
            raise TypeError(
                f"X is the path {os.fspath(X)!r}: use TableModel, or np.load(path, mmap_mode='r')"
            )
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
        if (
            isinstance(X, np.ndarray)
            and X.ndim == 2
            and X.dtype.kind in "biuf"
            and spill.is_mapped(X)
        ):
            wanted = X.dtype if X.dtype in (*floats, *kept) else floats[0]
            if X.dtype != wanted or not has_contiguous_rows(X):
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
