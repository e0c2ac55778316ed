"""One fit of an SVD: the choice of solver, the stop, and the three-way form."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from shallownet.engine.limits import check_bytes
from shallownet.engine.moments import Doubles
from shallownet.engine.tables import Table, padded_width
from shallownet.engine.threads import blas_threads, count_threads, parallel
from shallownet.engine.training import Epoch
from shallownet.subspace.eigen import PowerIteration, leading_eigh
from shallownet.subspace.precise import decompose, is_resolved
from shallownet.subspace.scatter import Operator, Scatter, Transposed
from shallownet.subspace.stochastic import LinearAutoencoder
from shallownet.subspace.tall import Tall, descending_eigh

if TYPE_CHECKING:
    from shallownet.subspace.models import SVDAutoencoder

_ALWAYS_DIRECT = 1024  # dimensions of dense data
_SPARSE_COST = 6  # of a stored cell, against a dense one


def block_width(components: int, size: int) -> int:
    """Spare directions speed up the iteration, and catch those that rise in later batches."""
    return min(padded_width(components + max(8, components // 5)), size)


def level_of(values: Doubles, trace: float) -> float:
    """What the stop goes by. Each component counts alike, unless it is lost in rounding."""
    return float(np.log(values + 1e-10 * trace + 1e-300).mean())


class SubspaceTrainer:
    given = ("_scatter.X",)
    unit = "rows"
    auto_learning_rate = 0.0
    auto_epochs = 100
    converged = False

    def __init__(
        self,
        model: "SVDAutoencoder",
        scatter: Scatter,
        wanted: float,
        validation: Any,
        start: tuple[Any, ...],
        seed: int,
    ) -> None:
        """`wanted` is a number of components or a share of the variance. `start` holds matrices
        whose rows are directions to begin with."""
        self._model = model
        self._scatter = scatter
        self._validation = validation
        self._settled = model._fitted_attributes()
        self.threads = count_threads(model.n_threads)
        self._tall = Tall(parallel(self.threads), np.random.default_rng(seed))
        self.epoch_size, d = scatter.X.shape
        self._level = -math.inf
        self._epochs = 0
        self._wanted = wanted

        rows = self.epoch_size + len(scatter.sketch)
        is_sparse = sparse.issparse(scatter.X)
        can_turn = not len(scatter.sketch) if is_sparse else rows <= 2 * _ALWAYS_DIRECT
        turned = can_turn and wanted <= rows < d and model.solver != "sgd"
        size = rows if turned else d
        self._k = int(wanted) or size
        self._width = self._k if model.solver == "sgd" else block_width(self._k, size)
        self._name = self._choose(size) if model.solver == "auto" else model.solver
        check_bytes(20 * d * self._width, f"{self._k:,} components of {d:,} features")
        self._operator: Operator = scatter.transposed() if turned else scatter
        own = ("_exact", "_k", "_width") if self._name == "direct" else ("_solver",)
        self.changing = "_level", "_epochs", "converged", "_tall", *own
        if self._name == "direct":
            self._exact: tuple[Doubles, ...] = ()
            self.auto_epochs = 1
            return

        basis = self._tall.random(size, self._width)
        if start and not turned:
            known = np.vstack(start)[: self._width]
            basis.weights[:, : len(known)] = known.T
        with blas_threads(1):
            self._solver = (
                LinearAutoencoder(scatter, basis, model.tied, self._tall)
                if self._name == "sgd"
                else PowerIteration(self._operator, basis, self._tall)
            )

    def _choose(self, size: int) -> str:
        """By the multiplications that each takes, with a liking for the exact answer."""
        X, streaming = self._scatter.X, len(self._scatter.sketch) > 0
        is_sparse = sparse.issparse(X)
        if self._wanted < 1:
            return "direct"
        rows = (X.shape[0] + len(self._scatter.sketch)) * X.shape[1] / size
        cells = X.size * _SPARSE_COST if is_sparse else rows * size
        width = self._width
        one_step = 2 * cells * width + 4 * size * width**2 + 40 * width**3 + 2e7
        steps = (rows * size**2 / 2 + 10 * size**3) / one_step
        if streaming or is_sparse:
            return "direct" if steps <= (4 if streaming else 16) else "power"
        if steps > 16 and size > _ALWAYS_DIRECT:
            return "power"
        return "power" if steps > 10 and size == X.shape[1] and self._has_a_gap() else "direct"

    def _has_a_gap(self) -> bool:
        """Whether the components of a sample stand so far out that a few steps make them exact."""
        X = self._scatter.X
        sample = Scatter(X[:: len(X) // 1500 + 1], self._scatter.centred, None, self._tall.parallel)
        with blas_threads(1):
            power = PowerIteration(sample, self._tall.random(sample.size, self._width), self._tall)
            *_, values = (power.step() for _ in range(3))
        return bool(values[self._k - 1] > 15 * values[-1])

    def run_epoch(self, epoch: Epoch) -> float:
        scatter = self._scatter
        self._epochs += 1
        rate = self._model.learning_rate
        if isinstance(rate, str) or self._name != "sgd":
            rate = 1.0
        if self._name == "direct":
            values = self._solve_directly()
        else:
            with blas_threads(1):
                if isinstance(self._solver, PowerIteration):
                    values = self._solver.step()[: self._k]
                else:
                    values = self._solver.run_epoch(rate, epoch.seed)
        level = level_of(values, scatter.trace)
        settled = abs(level - self._level) < self._model.tol * rate
        self.converged = self._name == "direct" or settled
        self._level = level
        cells = scatter.moments.rows * scatter.size
        return max(scatter.trace - float(values.sum()), 0) / scatter.scale**2 / cells / 2

    def _solve_directly(self) -> Doubles:
        scatter = self._scatter
        size = self._operator.size
        check_bytes(
            size**2 * (32 + 12 * self.threads), f"the scatter matrix of {size:,} dimensions"
        )
        singles = scatter.X.dtype != np.float64 and size > 256
        values, vectors = leading_eigh(self._operator.formed(), self._width, self.threads, singles)
        if self._wanted < 1:
            enough = np.searchsorted(np.cumsum(values), self._wanted * scatter.trace)
            self._k = min(int(enough) + 1, self._width)
            self._width = block_width(self._k, self._width)
        self._exact = values[: self._width], np.ascontiguousarray(vectors[:, : self._width])
        return values[: self._k]

    def diverged(self, loss: float, shown: bool) -> bool:
        return False  # each step keeps the basis bounded

    def validation_score(self) -> float:
        return self._model.score(self._validation)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        scatter, k = self._scatter, self._k
        with blas_threads(1):
            raw = self._raw_units()
            values, rows, mean = self._three_way_form(last)
        plain = self._name == "direct" and self._operator is scatter and not len(scatter.sketch)
        if not is_resolved(scatter, values[:k], self._exact[1] if plain else None):
            values, rows, mean = self._split(*decompose(scatter, block_width(k, scatter.size)))
        for row in rows[0]:
            row *= 1 if row.max() >= -row.min() else -1

        moments, square = scatter.moments, scatter.scale**2
        spread = values[:k] - (0 if scatter.centred else moments.rows * mean[:k] ** 2)
        spread = np.maximum(spread, 0) / square
        singular_values = np.sqrt(values / square)
        # As in scikit-learn, PCA's variance is the unbiased one, and TruncatedSVD's is not.
        return self._settled | {
            "components_": rows[0],
            "singular_values_": singular_values[:k],
            "explained_variance_": spread / max(moments.rows - scatter.centred, 1),
            "explained_variance_ratio_": spread / (moments.rows * moments.variance.sum() or 1),
            "n_components_": k,
            "mean_": moments.mean,
            "var_": moments.variance,
            "n_samples_seen_": moments.rows,
            "centered_": scatter.centred,
            "spare_components_": rows[1],
            "spare_singular_values_": singular_values[k:],
            "raw_units_": raw,
            "solver_": self._name,
            "converged_": self.converged,
            "n_iter_": self._epochs,
        }

    def _three_way_form(self, last: bool) -> tuple[Doubles, list[Any], Doubles]:
        """The eigenvalues within the learned subspace, the components and the spare ones as rows,
        and the mean row's coordinates."""
        scatter, parts = self._scatter, (slice(self._k), slice(self._k, None))
        if self._name == "direct":
            values, vectors = self._exact
            if self._operator is scatter:
                return self._split(values, vectors)
            basis = Table.of(vectors)
        else:
            basis = self._solver.basis
        if isinstance(self._operator, Transposed):
            basis = self._operator.to_features(basis)
        elif self._name != "direct" and not last:
            basis = Table.of(basis.weights)  # as whitening may change it
        T, _ = self._tall.whitening(basis)
        within, mean = scatter.in_basis(basis)
        values, axes = descending_eigh(T.T @ within @ T)
        turn = T @ axes
        return values, [self._tall.as_rows(basis, turn[:, p]) for p in parts], mean @ turn

    def _split(self, values: Doubles, vectors: Doubles) -> tuple[Doubles, list[Any], Doubles]:
        """The same, from the scatter's own eigenvectors."""
        rows = [np.array(part, np.float32, order="C") for part in np.split(vectors.T, [self._k])]
        mean = np.einsum("j,jk->k", self._scatter.moments.mean * self._scatter.scale, vectors)
        return values, rows, mean

    def _raw_units(self) -> tuple[Any, ...]:
        if self._name == "direct" or not isinstance(solver := self._solver, LinearAutoencoder):
            return ()
        tables = dict.fromkeys([solver.decoder, solver.encoder])
        return tuple(self._tall.as_rows(table, np.ones(self._k)) for table in tables)
