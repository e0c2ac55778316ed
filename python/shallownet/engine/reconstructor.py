"""The base of the transformers that turn a row into a code, and a code back into a row."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix
from shallownet.engine.model import parameters
from shallownet.engine.rows import float_type
from shallownet.engine.sparse import Floats
from shallownet.engine.training import IterativeModel
from shallownet.engine.transformer import Transformer, row_slices, rows_at
from shallownet.storage.files import FilePath


class Call(NamedTuple):
    X: Any
    streaming: bool


@parameters
class Reconstructor(Transformer, IterativeModel):
    """A subclass supplies `_encode`, `_decode` and `_n_features_out`."""

    def fit(
        self, X: Any, y: Any = None, *, validation: Any = None, checkpoint: FilePath | None = None
    ) -> Self:
        """Train on dense or sparse X, a memory map, or an iterator of batches. y is ignored.

        `validation` is held-out rows, judged by `score`, or a function from the model to a score
        where higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train(Call(X, streaming=False), validation, self.warm_start, checkpoint)

    def partial_fit(self, X: Any, y: Any = None, *, validation: Any = None) -> Self:
        """Train on one more batch of rows, of any size."""
        return self._train(Call(X, streaming=True), validation, resume=True)

    def transform(self, X: Any) -> NDArray[Any]:
        """The code of each row."""
        X = self._rows(X)
        return self._encode(X).astype(float_type(X), copy=False)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """The row that each code stands for."""
        width = self._n_features_out
        codes = check_array(X, dtype=(np.float64, np.float32), order="C")
        if codes.shape[1] != width:
            raise ValueError(f"a code has {width} columns; got {codes.shape[1]}")
        return self._decoded(codes, codes.dtype)

    def reconstruct(self, X: Any) -> NDArray[Any]:
        """Each row as it comes back from its code."""
        X = self._rows(X)
        return self._decoded(self._encode(X), float_type(X))

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Minus each row's mean squared reconstruction error: the lower, the more unusual."""
        X = self._rows(X)
        parts = row_slices(X.shape[0], self._scoring_width(X))
        return -np.concatenate([self._errors(rows_at(X, part)) for part in parts])

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(np.nanmean(self.score_samples(X)))

    def _encode(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _decode(self, codes: NDArray[Any], out: NDArray[Any]) -> None:
        raise NotImplementedError

    def _decoded(self, codes: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
        check_bytes(len(codes) * self.n_features_in_ * dtype.itemsize, f"{len(codes):,} dense rows")
        rows = np.empty((len(codes), self.n_features_in_), dtype)
        for part in row_slices(*rows.shape):
            self._decode(codes[part], rows[part])
        return rows

    def _scoring_width(self, X: Matrix) -> int:
        return int(X.shape[1])

    def _errors(self, X: Matrix) -> NDArray[np.float64]:
        """Over the cells that are not NaN. A row without any gets NaN."""
        errors = np.empty(X.shape, float_type(X))
        self._decode(self._encode(X), errors)
        errors -= X.toarray() if sparse.issparse(X) else X
        sums: NDArray[np.float64] = np.einsum("ij,ij->i", errors, errors, dtype=np.float64)
        holed = np.isnan(sums)
        sums /= X.shape[1]
        if holed.any():
            squares = np.square(errors[holed], dtype=np.float64)
            with np.errstate(invalid="ignore"):
                sums[holed] = np.nansum(squares, axis=1) / (squares == squares).sum(axis=1)
        return sums
