"""One fit of a linear model: from the user's data to a problem, a solver and fitted attributes."""

import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from shallownet.engine.matrices import without_repeats
from shallownet.engine.moments import Moments
from shallownet.engine.sparse import NO_FLOATS
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import Epoch
from shallownet.linear import plans
from shallownet.linear.conditioning import hinders_sgd
from shallownet.linear.problem import SQUARED, Problem, Solution, Targets
from shallownet.linear.quasi_newton import QuasiNewtonSolver, is_small
from shallownet.linear.scaling import Scaling
from shallownet.linear.stochastic import StochasticSolver

if TYPE_CHECKING:
    from shallownet.linear.base import LinearModel

_LARGEST_SPIKE = 1000
_MOST_KEPT_FEATURES = 100_000  # beyond, the moments would be most of a fitted model


class Batch(NamedTuple):
    """Checked data."""

    X: Any
    y: NDArray[Any]  # targets, or the indices of classes
    weights: NDArray[np.float64] | None
    streaming: bool  # one part of the data, from partial_fit
    validated: bool  # and so stopped early, which needs short epochs


class LinearTrainer:
    given = ("_problem",)
    changing = "_solver", "_epochs", "converged"
    unit = "rows"
    converged = False

    def __init__(
        self, model: "LinearModel", batch: Batch, targets: Targets, held_out: Any, resume: bool
    ) -> None:
        self._model, self._batch, self._held_out = model, batch, held_out
        self._earlier = model._fitted_attributes() if resume and batch.streaming else {}
        self.epoch_size = len(targets.labels)
        total = self.epoch_size if batch.weights is None else float(batch.weights.sum())
        self._seen = total + self._earlier.get("weight_seen_", 0)
        self._epochs = 0
        self._rows = self.epoch_size + self._earlier.get("n_samples_seen_", 0)
        l2 = l2_for(model, self._seen)
        self._problem = pose(model, batch, targets, l2, model._solution() if resume else None)
        # What checking the data has put on the model, and more that training does not change.
        self._settled = {
            name: value
            for name, value in model._fitted_attributes().items()
            if name in ("n_features_in_", "feature_names_in_", "classes_")
        } | {"l2_": l2, "weight_seen_": self._seen, "n_samples_seen_": self._rows}

        start = self._problem.from_user(model._solution()) if resume else None
        self._settled["solver_"], self._solver = self._choose_solver(start)
        self.threads, self.auto_learning_rate = self._solver.threads, self._solver.rate
        self.auto_epochs = self._solver.auto_epochs
        if batch.streaming or model.solver == "plain":
            self.auto_epochs = 1 if batch.streaming else 10

    def run_epoch(self, epoch: Epoch) -> float:
        objective = self._solver.run_epoch(epoch)
        self.converged = self._solver.converged
        self._epochs += 1
        return objective * self._problem.unit**2

    def diverged(self, loss: float, shown: bool) -> bool:
        return self._solver.diverged(shown)

    def validation_score(self) -> float:
        return float(self._model.score(*self._held_out))

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        solution = self._problem.for_user(self._solver.solution())
        stop = {"converged_": self.converged, "n_iter_": self._epochs}
        chose_to_stop = (
            self._batch.streaming or self._model.solver == "plain" or not self._model.tol
        )
        if last and not (self.converged or chose_to_stop):
            warn_unconverged(self._epochs)
        model, batch = self._model, self._batch
        own = model._attributes_of(solution, batch, model._sums_of(solution, batch), self._earlier)
        return self._settled | stop | own

    def _choose_solver(
        self, start: Solution | None
    ) -> tuple[str, StochasticSolver | QuasiNewtonSolver]:
        model, problem, streaming = self._model, self._problem, self._batch.streaming
        rate = given_rate(model)
        if model.solver == "plain":
            plan = plans.plain_plan(problem, rate or 0.01)
            return "plain", StochasticSolver(problem, Scaling.none(), plan, start, tol=0)

        threads = count_threads(model.n_threads)
        seeded = model.random_state is not None
        repeatable = seeded if isinstance(model.deterministic, str) else bool(model.deterministic)
        free = is_free(model, problem) and not streaming
        small = free and not self._batch.validated and is_small(problem)
        suits_dual = free and not problem.l1 and start is None
        # On wide rows L-BFGS cannot whiten, and dual steps are the faster at all but tiny sizes.
        wide = suits_dual and problem.X.shape[1] > 1000 and problem.cells > 50_000
        scaling = None if small and not wide else plans.unscaled(problem, streaming)
        if scaling is not None and suits_dual:
            plan = plans.dual_plan(problem, scaling, threads, repeatable)
            return "dual", StochasticSolver(problem, scaling, plan, None, model.tol)
        if scaling is None:
            moments = self._moments(threads)
            scaling = plans.preconditioned(problem, moments)
            # To L-BFGS a huge row is a wall, unless the loss is squared.
            walled = moments.spike > _LARGEST_SPIKE and problem.loss is not SQUARED
            allowed = free and not (self._batch.validated or walled)
            if allowed and (small or hinders_sgd(problem, moments, scaling)):
                return "lbfgs", QuasiNewtonSolver(problem, start, model.tol)
        rows_seen = self._rows if streaming else None
        plan = plans.sgd_plan(problem, scaling, rate, rows_seen, threads, repeatable)
        return "sgd", StochasticSolver(problem, scaling, plan, start, model.tol)

    def _moments(self, threads: int) -> Moments:
        """Of all the rows so far. They are kept for partial_fit."""
        problem, streaming = self._problem, self._batch.streaming
        moments = Moments.of(problem.X, parallel(threads))
        if "feature_moments_" in self._earlier:
            moments = Moments(*self._earlier["feature_moments_"]).merged(moments)
        if streaming or problem.X.shape[1] <= _MOST_KEPT_FEATURES:
            self._settled["feature_moments_"] = tuple(moments)
        return moments


def l2_for(model: "LinearModel", total_weight: float) -> float:
    return 1 / total_weight if isinstance(model.l2, str) else float(model.l2)


def given_rate(model: "LinearModel") -> float | None:
    return None if isinstance(model.learning_rate, str) else float(model.learning_rate)


def is_free(model: "LinearModel", problem: Problem) -> bool:
    """Whether any method will do that reaches the optimum."""
    return model.solver == "auto" and problem.loss.curvature > 0 and not given_rate(model)


def warn_unconverged(epochs: int) -> None:
    warnings.warn(
        f"the objective was still changing by more than tol after {epochs} epochs: "
        "raise epochs to get closer to the optimum",
        ConvergenceWarning,
        stacklevel=7,
    )


def pose(
    model: "LinearModel", batch: Batch, targets: Targets, l2: float, start: Solution | None
) -> Problem:
    X, labels, weights = batch.X, targets.labels, batch.weights
    origin, unit = np.zeros(targets.outputs), 1.0
    if weights is not None and not weights.all() and model.solver != "plain":
        # Such rows may hold anything, and would upset the scaling.
        X, labels, weights = (each[np.flatnonzero(weights)] for each in (X, labels, weights))
    if targets.loss is SQUARED and model.solver != "plain":
        # The step computes in float32, so real targets are standardized first.
        origin = np.average(labels.astype(np.float64, copy=False), 0, weights) * model.fit_intercept
        labels = labels - origin
        unit = math.sqrt(np.einsum("ij,ij->", labels, labels) / labels.size)
        if start is not None:  # one batch's targets may be all alike
            unit = max(unit, float(np.abs(start.intercepts - origin).max()))
        unit = max(unit, 1e-9 * float(np.abs(origin).max())) or 1.0
        if not math.isfinite(unit):
            raise ValueError("y holds values too large to compute with: scale it down")
        labels /= unit
    return Problem(
        # Repeats only make a row's norm look smaller than it is, so a sample is enough.
        without_repeats(X, parallel(1), sampled_rows=32),
        targets.loss,
        np.ascontiguousarray(labels, np.float32),
        targets.outputs,
        NO_FLOATS if weights is None else (weights / weights.mean()).astype(np.float32),
        l2,
        float(model.l1) / unit,
        bool(model.fit_intercept),
        origin,
        unit,
    )
