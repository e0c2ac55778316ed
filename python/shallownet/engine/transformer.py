"""The base of the scikit-learn transformers on dense or sparse rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.estimator import Estimator
from shallownet.engine.matrices import Matrix, without_repeats
from shallownet.engine.model import parameters
from shallownet.engine.threads import parallel

_CELLS_AT_ONCE = 1 << 21


def row_slices(rows: int, width: int) -> Iterator[slice]:
    """Pieces that need little memory, and between which Ctrl-C is heard."""
    step = max(_CELLS_AT_ONCE // width, 256 if width < 1 << 16 else 16)
    return (slice(first, first + step) for first in range(0, rows, step))


def rows_at(X: Matrix, rows: slice) -> Matrix:
    """Slicing a sparse matrix would copy it."""
    return X if rows.start == 0 and rows.stop >= X.shape[0] else X[rows]


@parameters
class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A subclass has the parameter `n_threads`, and supplies `_n_features_out`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """For a model that is fitted in one go. After an error it is as it was."""
        self._check_params()
        with self._restored_on_error():
            self._set_fitted_attributes({})
            yield

    def _rows(self, X: Any, reset: bool = False) -> Matrix:
        if not (reset or self.__sklearn_is_fitted__()):
            raise self._not_fitted()
        return without_repeats(self._checked(X, reset, keep_bytes=True), self._parallel())

    def _parallel(self) -> _core.Parallel:
        c.check("n_threads", self.n_threads, c.Threads)
        return parallel(self.n_threads)
