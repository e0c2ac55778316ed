"""One fit by the linear step: its arrays, its epochs and its stop."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet._core import LinearRule
from shallownet.engine.limits import check_bytes
from shallownet.engine.sparse import NO_INDICES, Floats
from shallownet.engine.tables import LINE_FLOATS, Table, padded_width
from shallownet.engine.threads import parallel, run_interruptibly
from shallownet.engine.training import Epoch
from shallownet.linear.intercepts import intercept_shift
from shallownet.linear.plans import Plan
from shallownet.linear.problem import Problem, Solution
from shallownet.linear.scaling import Scaling
from shallownet.storage.spill import is_mapped, zeros_beside

_RECOUNT_EPOCHS = 12
_LARGEST_SOUND_LOSS = 1e4  # as a multiple of that of a score of 1


class State(NamedTuple):
    """cpp/kernels/linear.hpp describes the fields."""

    centre: NDArray[Any]
    scale: Floats
    weights: Floats
    settled: Floats
    totals: Floats
    intercepts: Floats
    memory: Floats

    @property
    def changing(self) -> tuple[str, ...]:
        return self._fields[2:]


class StochasticSolver:
    changing = "state", "_objectives"

    def __init__(
        self, problem: Problem, scaling: Scaling, plan: Plan, start: Solution | None, tol: float
    ) -> None:
        self._problem, self.plan, self._tol = problem, plan, tol
        self.threads, self.rate = plan.threads, plan.rate
        self.converged = False
        self._objectives: list[float] = []
        (n, d), k = problem.X.shape, problem.outputs
        self._stride = padded_width(d)
        self._width = k if k == 1 or not problem.is_sparse else -(-k // 4) * 4
        remembers = plan.rule == LinearRule.REMEMBERED
        has_totals = plan.stretch > 0 and (remembers or plan.rule == LinearRule.AVERAGED)
        size = self._stride * self._width + LINE_FLOATS
        check_bytes(
            4 * size * (3 * plan.copies + 2) + 4 * n * k * (not is_mapped(problem.X)),
            f"{d:,} features by {k:,} outputs",
        )

        def copies(wanted: bool) -> Floats:
            return Table(plan.copies, size * wanted).padded

        scale = np.zeros(self._stride if len(scaling.scale) else 0, np.float32)
        scale[:d] = scaling.scale
        self.state = State(
            scaling.centre.astype(problem.X.dtype),
            scale,
            weights=copies(True),
            settled=copies(has_totals and remembers),
            totals=copies(has_totals),
            intercepts=Table(plan.threads, 2 * k + 1 + LINE_FLOATS).padded,
            memory=zeros_beside(problem.X, (n * remembers, k), np.float32),
        )
        if start is not None:
            self._load(start)
            if remembers:
                self._remember(start)
        work = (problem.cells + 20 * n) * k
        self.auto_epochs = int(min(max(1e10 // work, 20), 1000))

    def run_epoch(self, epoch: Epoch) -> float:
        problem = self._problem
        if (
            self.state.settled.size
            and len(self._objectives) % _RECOUNT_EPOCHS == _RECOUNT_EPOCHS - 1
        ):
            self._recount(epoch.parallel)
        sums = _core.train_linear(problem, self.state, self.plan, epoch.seed, epoch.parallel)
        self._objectives.append(problem.objective(*sums))
        self.converged = has_converged(self._objectives, self.plan, len(problem.labels), self._tol)
        return self._objectives[-1]

    def diverged(self, shown: bool) -> bool:
        problem = self._problem
        if self.plan.rule == LinearRule.PLAIN:
            sound = _LARGEST_SOUND_LOSS * (1 + float(np.abs(problem.labels).max())) ** 2
            if self._objectives[-1] > sound * problem.outputs:
                return True
        return shown and are_huge(self.state.weights[:1], self.state.intercepts)

    def solution(self) -> Solution:
        return run_interruptibly(self._solution, cells=self.state.weights.shape[1])

    def _solution(self) -> Solution:
        state, k = self.state, self._problem.outputs
        cells, intercepts = state.weights[0], state.intercepts[0, :k].astype(np.float64)
        factors: Any = state.scale[: self._problem.X.shape[1], None] if len(state.scale) else 1.0
        if self.plan.rule == LinearRule.AVERAGED:
            steps = float(state.intercepts[0, 2 * k])
            cells, intercepts = state.totals[0], state.intercepts[0, k : 2 * k] / np.float64(steps)
            factors = factors / np.float64(steps)
        weights = np.multiply(
            self._by_feature(cells), factors, dtype=self._problem.X.dtype, order="C"
        )
        if self.plan.l1 and state.settled.size:
            # The last steps leave noise on weights that a step on their own would take to zero.
            pulls = self._problem.loss.curvature * self._by_feature(cells) + self._by_feature(
                state.totals[0]
            )
            weights[np.abs(pulls) <= 0.98 * self.plan.l1 * factors] = 0
        if len(state.centre):
            intercepts -= np.einsum("j,jk->k", state.centre, weights, dtype=np.float64)
        solution = Solution(weights, intercepts)
        if self._problem.is_sparse and self._problem.fit_intercept and len(state.memory):
            mean = state.intercepts[0, k : 2 * k]
            intercepts += intercept_shift(self._problem, solution, state.memory, mean)
        return solution

    def _by_feature(self, cells: Floats) -> Floats:
        """A view of one copy of the weights."""
        d, k = self._problem.X.shape[1], self._problem.outputs
        if self._problem.is_sparse:
            return cells[: d * self._width].reshape(d, -1)[:, :k]
        return cells[: k * self._stride].reshape(k, -1)[:, :d].T

    def _load(self, start: Solution) -> None:
        state, (weights, intercepts) = self.state, start
        if len(state.centre):
            intercepts = intercepts + np.einsum("j,jk->k", state.centre, weights, dtype=np.float64)
        if len(state.scale):
            weights = weights / state.scale[: len(weights), None]
        for cells in (*state.weights, *(state.settled if state.settled.size else ())):
            self._by_feature(cells)[:] = weights
        state.intercepts[:, : len(intercepts)] = intercepts

    def _remember(self, start: Solution) -> None:
        """The mistakes at the start, without which the first epoch would undo much of it."""
        problem, memory = self._problem, self.state.memory
        memory[:] = problem.X @ start.weights.astype(problem.X.dtype) + start.intercepts
        _core.judge_rows(problem, problem.loss.name, memory, memory, 0)
        self._recount(parallel(self.threads))

    def _recount(self, parallel: _core.Parallel) -> None:
        """The totals follow the weights' changes, and so gather those changes' rounding errors."""
        state, k = self.state, self._problem.outputs
        state.settled[:] = state.weights
        state.totals[:] = state.intercepts[:, k:] = 0
        plan = self.plan._replace(
            rule=LinearRule.RECOUNT,
            stretch=0,
            l1=0,
            l2=0,
            hot_rows=NO_INDICES,
            hot_features=NO_INDICES,
        )
        own = state._replace(intercepts=state.intercepts[: len(state.weights)])
        _core.train_linear(self._problem, own, plan, 0, parallel)
        state.intercepts[1:] = state.intercepts[0]


def are_huge(*arrays: Floats) -> bool:
    return not all(_core.largest_magnitude(array, parallel(1)) < 1e25 for array in arrays)


def has_converged(objectives: list[float], plan: Plan, rows: int, tol: float) -> bool:
    epochs = len(objectives)
    if not tol:
        return False
    if plan.rule == LinearRule.AVERAGED:
        # A perceptron's loss wanders: the fewer the rows, the later it shows a trend.
        patience = 1 + min(10_000 // rows, 30)
        gain = min(objectives[:-patience], default=math.inf) - min(objectives)
        return (epochs > 1 and objectives[-1] == 0) or gain <= 20 * tol * objectives[0]
    # A share of the run, so that slow progress is not mistaken for none. Dual steps are taken
    # only where they converge fast, and there the last change bounds what is left to gain.
    share, tol = (4, tol) if plan.stretch else (8, 3 * tol)
    recent = objectives[-2 - (epochs - 1) // share :]
    scale = recent[-1] + 1e-6 * objectives[0]
    return epochs > 1 and max(recent) - min(recent) <= tol * scale
