"""The SVD and PCA estimators."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet.engine import constraints as c
from shallownet.engine.errors import check_unchanged
from shallownet.engine.matrices import Matrix, refuse_non_finite
from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles, Moments
from shallownet.engine.reconstructor import Call, Reconstructor
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.training import Trainer
from shallownet.subspace.scatter import Earlier, Scatter
from shallownet.subspace.trainer import SubspaceTrainer

_SHARE = c.Constraint(
    "a share of the variance between 0 and 1", lambda v: c.POSITIVE.accepts(v) and v < 1
)
_RATE = c.Constraint("a number above 0, up to 1", lambda v: c.POSITIVE.accepts(v) and v <= 1)
_MANY_WEIGHTS = 1 << 15
_SOLVERS = "auto", "direct", "power", "sgd"


@parameters
class SVDAutoencoder(Reconstructor):
    """A linear autoencoder, whose optimum is the truncated singular value decomposition.

    Parameters
    ----------
    n_components
        A number, a share of the variance such as 0.95, or None for all.
    tied
        With solver="sgd", the encoder is the decoder's transpose.
    center
        Subtract the mean, which makes it PCA. Sparse data stays sparse.
    whiten
        Scale each code to unit variance.
    solver
        "sgd" trains the autoencoder on minibatches. "power" is a block power iteration. "direct"
        forms the scatter matrix and is exact. "auto" takes "direct" where that is affordable, and
        "power" elsewhere.
    learning_rate
        For "sgd": the share of the full preconditioned step that it takes. "auto" is 1.
    epochs, tol
        Stop once the components' variances rise, on average, by less than the share `tol` in an
        epoch, or after `epochs`. "auto" is 100.
    patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        Orthonormal rows, in order. The largest entry of each is positive.
    singular_values_, explained_variance_, explained_variance_ratio_ : ndarray
    encoder_, decoder_ : ndarray
        The network as SGD left it: a row is reconstructed as `row @ encoder_ @ decoder_`.
    mean_, var_ : ndarray
        Of each feature, over the `n_samples_seen_` rows.
    solver_ : str
    converged_ : bool
    history_ : list of dict
        For each epoch: "epoch", "loss" (half the mean squared error), "validation_score" and
        "seconds".

    Examples
    --------
    >>> import shallownet as sn
    >>> model = sn.SVDAutoencoder(1).fit([[3, 4], [6, 8], [6, 8]])
    >>> model.singular_values_.round(3).tolist(), model.transform([[3, 4]]).round(3).tolist()
    ([15.0], [[5.0]])
    """

    n_components: Annotated[Any, c.integer(1), _SHARE, c.NONE] = 2
    _: KW_ONLY
    tied: c.Flag = True
    center: c.Flag = False
    whiten: c.Flag = False
    solver: Annotated[Literal["auto", "direct", "power", "sgd"], c.one_of(*_SOLVERS)] = "auto"
    learning_rate: Annotated[float | Literal["auto"], _RATE, c.one_of("auto")] = "auto"
    epochs: c.AutoCount = "auto"
    tol: Annotated[float, c.number(0)] = 1e-3

    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.components_: Floats
            self.singular_values_: Doubles
            self.explained_variance_: Doubles
            self.n_components_: int
            self.mean_: Doubles
            self.var_: Doubles
            self.n_samples_seen_: int
            self.centered_: bool
            self.spare_components_: Floats
            self.spare_singular_values_: Doubles
            self.raw_units_: tuple[Floats, ...]  # of SGD: the decoder, then an untied encoder

    @property
    def encoder_(self) -> Floats:
        return (self.raw_units_ or [self.components_])[-1].T

    @property
    def decoder_(self) -> Floats:
        return (self.raw_units_ or [self.components_])[0]

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        call: Call = data
        if not resume:
            self._set_fitted_attributes({})
        X = self._rows(call.X, reset=not resume)
        wanted = self._count_components(X.shape, call.streaming, resume)
        earlier = None
        start: tuple[Floats, ...] = ()
        if resume:
            if call.streaming:
                check_unchanged("center", self.centered_, self.center)
            start = (
                self.decoder_ if self.solver == "sgd" else self.components_,
                self.spare_components_,
            )
            earlier = self._earlier() if call.streaming else None
        scatter = Scatter(X, bool(self.center), earlier, self._parallel())
        return SubspaceTrainer(self, scatter, wanted, validation, start, seed)

    def _count_components(self, shape: tuple[int, int], streaming: bool, resume: bool) -> float:
        """A share of the variance is left to the trainer."""
        asked, (n, d) = self.n_components, shape
        resume &= streaming
        most = d if streaming else min(n, d)
        if resume and isinstance(asked, Integral):
            check_unchanged("n_components", self.n_components_, asked)
        count = self.n_components_ if resume else most if asked is None else asked
        if count < 1 and (streaming or self.solver not in ("auto", "direct")):
            raise ValueError(f"n_components={asked} needs `fit` and solver='direct': give a number")
        if count > most:
            raise ValueError(
                f"n_components={count} is more than X allows: n_samples={n}, n_features={d}"
            )
        return float(count)

    def _earlier(self) -> Earlier:
        values = np.concatenate([self.singular_values_, self.spare_singular_values_])
        sketch = np.vstack([self.components_, self.spare_components_]) * values[:, None]
        moments = Moments(self.n_samples_seen_, self.mean_, self.var_, np.ones(1), 0)
        return Earlier(moments, sketch)

    @property
    def _code_scales(self) -> Doubles:
        """A component without variance is left as it is."""
        spreads = np.sqrt(self.explained_variance_)
        return np.where(spreads > 1e-6 * spreads.max(), spreads, spreads.max() or 1)

    def _encode(self, X: Matrix) -> Floats:
        V, is_sparse = self.components_, sparse.issparse(X)
        mean = self.mean_ if self.centered_ else None
        # The mean's code may be too large to subtract in float32.
        far_out = is_sparse and mean is not None and (mean**2 > 1e3 * self.var_).any()
        # A few rows do not repay laying the weights out for the kernel.
        if far_out or V.size > max(_MANY_WEIGHTS, 8 * X.size):
            codes = _plain_product(X, V, mean)
        elif is_sparse and mean is not None:
            offset = Table.of(-np.einsum("kj,j->k", V, mean)[None])
            codes = Rows(X).times(Table.of(V.T), self._parallel(), offset)
        else:
            rows = Rows(X) if mean is None else Rows.of(X, mean, 1)
            codes = rows.times(Table.of(V.T), self._parallel())
        if self.whiten:
            codes /= self._code_scales
        # NaN or infinity in X reaches its row's codes, which are far fewer to look through.
        if not np.isfinite(codes[:, 0]).all():
            refuse_non_finite(X)
        return codes

    def _decode(self, codes: NDArray[Any], out: NDArray[Any]) -> None:
        codes = codes * self._code_scales if self.whiten else codes
        np.matmul(codes.astype(out.dtype, copy=False), self.components_, out=out)
        if self.centered_:
            out += self.mean_.astype(out.dtype)

    def _scoring_width(self, X: Matrix) -> int:
        return self.n_components_ if self._scores_sparsely(X) else int(X.shape[1])

    def _scores_sparsely(self, X: Matrix) -> bool:
        return bool(sparse.issparse(X) and X.nnz < X.shape[0] * X.shape[1] / 20)

    def _errors(self, X: Matrix) -> Doubles:
        """A sparse row's error is what its code leaves of its squared length."""
        if not self._scores_sparsely(X):
            return super()._errors(X)
        codes = self._encode(X) * (self._code_scales if self.whiten else np.ones(1))
        squares = np.asarray(X.astype(float).power(2).sum(axis=1)).ravel()
        if self.centered_:
            squares += np.square(self.mean_).sum() - 2 * (X @ self.mean_)
        errors: Doubles = np.maximum(squares - np.square(codes).sum(axis=1), 0) / X.shape[1]
        return errors


def _plain_product(X: Matrix, V: Floats, mean: Doubles | None) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            used = np.unique(X.indices)
            codes = X[:, used] @ V[:, used].T.astype(float)
            codes -= 0 if mean is None else np.einsum("kj,j->k", V, mean)
        else:
            codes = (X if mean is None else X - mean).astype(np.float32) @ V.T
        return np.asarray(codes, np.float32)


@parameters
class PCA(SVDAutoencoder):
    """Principal components: `SVDAutoencoder` on centred rows, with the same parameters.

    Examples
    --------
    >>> import shallownet as sn
    >>> sn.PCA(1).fit_transform([[0, 1], [3, 5], [6, 9]]).round(3).ravel().tolist()
    [-5.0, 0.0, 5.0]
    """

    _: KW_ONLY
    center: c.Flag = True
