"""The sparse coding estimator, and its online training."""

import math
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.dictionary.coder import CodeOptions, encode
from shallownet.engine import constraints as c
from shallownet.engine.errors import check_unchanged
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, dense_rows
from shallownet.engine.model import parameters
from shallownet.engine.moments import Moments, unit_scale
from shallownet.engine.reconstructor import Call, Reconstructor
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import count_threads
from shallownet.engine.training import Epoch, Trainer

_MEMORY = 8  # in the end, the sums stand for the last eighth of the rows
_STEPS = 400  # that a fit takes at least, unless that is over _MOST_EPOCHS
_MOST_EPOCHS = 50
_IDLE = 0.05  # an atom with less than this share of the median use starts afresh


@parameters
class SparseCoding(Reconstructor):
    """Learns atoms of unit norm, of which a few make up each row.

    It minimizes the mean over the rows of |x - code @ atoms|^2 / 2 + l1 * |code|_1.

    Parameters
    ----------
    n_components
        The number of atoms, which may exceed that of the features.
    l1
        In X's units. "auto" is 0.2 times the rows' typical norm, or less beyond 64 features.
    positive
        Keep the codes at zero or above.
    encoder, n_nonzero
        How `transform` finds codes: by the "lasso", as in training, or by orthogonal matching
        pursuit ("omp") with up to `n_nonzero` atoms. "auto" is a tenth of the features.
    batch_size
        "auto" is twice the atoms, and at least 256.
    epochs
        "auto" makes 400 steps or more, in up to 50 epochs. In `partial_fit` it is 1.
    tol, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features_in_)
    l1_ : float
    history_ : list of dict
        For each epoch: "epoch", "loss" (the objective), "validation_score" and "seconds".

    Examples
    --------
    >>> import shallownet as sn
    >>> model = sn.SparseCoding(2, l1=1, random_state=0).fit([[3, 0], [0, 5]])
    >>> abs(model.transform([[3, 0]])).sum().round(3).item()
    2.0
    """

    n_components: Annotated[int, c.integer(1, 65_536)] = 256
    _: KW_ONLY
    l1: Annotated[float | Literal["auto"], c.number(0, below=1e30), c.one_of("auto")] = "auto"
    positive: c.Flag = False
    encoder: Annotated[Literal["lasso", "omp"], c.one_of("lasso", "omp")] = "lasso"
    n_nonzero: c.AutoCount = "auto"
    batch_size: c.AutoCount = "auto"
    epochs: c.AutoCount = "auto"
    tol: Annotated[float, c.number(0)] = 0.0

    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.components_: Floats
            self.l1_: float
            self.scale_: float  # by which training multiplies X
            self.sums_: tuple[int, Floats, Floats]  # the rows seen, and the kernel's A and B

    @classmethod
    def from_atoms(cls, atoms: Any, l1: float, **params: Any) -> "SparseCoding":
        """A fitted model with these rows as its atoms, at unit norm."""
        model = cls(len(atoms), l1=l1, **params)
        model._check_params()
        given = np.asarray(model._checked(atoms, reset=True), np.float64)
        norms = np.linalg.norm(given, axis=1, keepdims=True)
        if not (np.isfinite(norms).all() and norms.all()):
            raise ValueError("each atom must be finite, and not zero")
        fitted = {
            "components_": np.array(given / norms, np.float32, order="C"),
            "l1_": float(l1),
            "history_": [],
        }
        model._set_fitted_attributes(model._fitted_attributes() | fitted)
        return model

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        call: Call = data
        if not resume:
            self._set_fitted_attributes({})
        else:
            check_unchanged("n_components", self._n_features_out, self.n_components)
        X = self._rows(call.X, reset=not resume)
        return _DictionaryTrainer(self, X, call.streaming, validation, seed)

    def _lasso(self, l1: float, atoms: Floats) -> CodeOptions:
        """One more atom than there are features lets one take another's place."""
        return CodeOptions(l1, min(len(atoms), atoms.shape[1]) + 2, bool(self.positive))

    def _encode(self, X: Matrix) -> Floats:
        self._check_params()
        atoms, d = self.components_, X.shape[1]
        options = self._lasso(self.l1_ if isinstance(self.l1, str) else self.l1, atoms)
        if self.encoder == "omp":
            most = max(d // 10, 1) if isinstance(self.n_nonzero, str) else int(self.n_nonzero)
            options = options._replace(most_atoms=min(most, *atoms.shape), greedy=True)
        check_bytes(4 * X.shape[0] * len(atoms), f"{X.shape[0]:,} codes of {len(atoms):,} atoms")
        return encode(Rows(X), atoms, options, self._parallel())[0]

    def _decode(self, codes: NDArray[Any], out: NDArray[Any]) -> None:
        np.matmul(codes.astype(out.dtype, copy=False), self.components_, out=out)


class _DictionaryTrainer:
    given = ("_X",)
    changing = "_atoms", "_A", "_B", "_seen", "_done", "_random"
    unit = "rows"
    auto_learning_rate = 0.0
    converged = False

    def __init__(
        self, model: SparseCoding, X: Matrix, streaming: bool, validation: Any, seed: int
    ) -> None:
        self._model, self._X, self._validation = model, X, validation
        self._random = np.random.default_rng(seed)
        self.threads = count_threads(model.n_threads)
        (n, d), k = X.shape, int(model.n_components)
        self.epoch_size = n
        check_bytes(16 * k * (k + 2 * d), f"{k:,} atoms of {d:,} features")
        moments = Moments.of(X, model._parallel(), clip=False)
        self._square = float((moments.variance + np.square(moments.mean)).sum())
        earlier = model._fitted_attributes()
        self._scale = earlier.get("scale_") or unit_scale(self._square)
        l1 = model.l1
        if isinstance(l1, str):
            l1 = earlier.get("l1_") or 0.2 * math.sqrt(self._square * min(64 / d, 1))
        self._settled = earlier | {"l1_": float(l1), "scale_": self._scale}

        self._atoms = Table.of(
            earlier["components_"] if "components_" in earlier else self._fresh_atoms(k)
        )
        self._A, self._B, self._seen = Table(k, k), Table(k, d), 0
        if "sums_" in earlier:
            self._seen, self._A.weights[:], self._B.weights[:] = model.sums_
        self._options = model._lasso(l1 * self._scale, self._atoms.weights)
        size = max(2 * k, 256) if isinstance(model.batch_size, str) else int(model.batch_size)
        self._batches = -(-n // size)
        self.auto_epochs = 1 if streaming else min(-(-_STEPS // self._batches), _MOST_EPOCHS)

        self._done, self._planned = float("sums_" in earlier), n * model._count_epochs(self)

    def _fresh_atoms(self, count: int) -> Floats:
        """Rows of X, with a little noise so that no two are alike."""
        n, d = self._X.shape
        atoms = dense_rows(self._X, self._random.choice(n, count, replace=count > n))
        for noise in (0, 0.03 / math.sqrt(d)):
            atoms += noise * self._random.standard_normal(atoms.shape)
            atoms /= np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), 1e-150)
        return atoms.astype(np.float32)

    def run_epoch(self, epoch: Epoch) -> float:
        atoms, gain, k = self._atoms, 0.0, len(self._atoms.weights)
        order = np.random.default_rng(epoch.seed).permutation(self.epoch_size)
        for picked in np.array_split(order, self._batches):
            rows = Rows.of(self._X[picked], None, self._scale)
            codes, gains = encode(rows, atoms.weights, self._options, epoch.parallel)
            gain += float(gains.sum())
            # A short memory shakes the atoms out of poor minima, and a long one lets them settle.
            self._done = min(self._done + len(picked) / self._planned, 1)
            memory = max(self._seen * self._done**2 / _MEMORY, 2 * k)
            keep = math.exp(-len(picked) / memory)
            self._seen += len(picked)
            _core.update_dictionary(rows, codes, keep, atoms, self._A, self._B, epoch.parallel)
            use = self._A.weights.diagonal()
            if self._seen > 8 * k and (idle := use < _IDLE * np.median(use)).any():
                self._restart(np.flatnonzero(idle), 4 * _IDLE * float(np.median(use)))
        return max(self._square / 2 - gain / self.epoch_size / self._scale**2, 0)

    def _restart(self, idle: NDArray[np.intp], credit: float) -> None:
        """A new atom counts as used a little, which gives it time to find its rows."""
        atoms = self._atoms.weights[idle] = self._fresh_atoms(len(idle))
        self._A.weights[idle] = self._A.weights[:, idle] = 0
        self._A.weights[idle, idle], self._B.weights[idle] = credit, credit * atoms

    def diverged(self, loss: float, shown: bool) -> bool:
        return False

    def validation_score(self) -> float:
        return self._model.score(self._validation)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        sums = self._seen, self._A.weights.copy(), self._B.weights.copy()
        return self._settled | {"components_": self._atoms.weights.copy(), "sums_": sums}
