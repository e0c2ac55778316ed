"""Newton's method for one output, solved among the rows: for when they are few."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.linalg import lapack

from shallownet.engine.moments import Doubles
from shallownet.linear.problem import Problem

# Each loss's second derivative, from the size of its mistake.
BENDS: dict[str, Callable[[Doubles], Any]] = {
    "squared": np.ones_like,
    "squared_hinge": lambda size: 2.0 * (size > 0),
    "logistic": lambda size: size * np.maximum(1 - size, 1e-3),
}

_MOST_STEPS = 25
_FULL_STEPS = 8  # in a row that may raise the objective


class Point(NamedTuple):
    weights: Doubles
    intercepts: Doubles
    objective: float
    mistakes: Any


class RowNewton:
    """Near the scores s, a row's loss is c / 2 (s' - t)^2 with t = s + mistake / c.

    That is ridge regression, whose optimum is w = Z^T a for the centred rows Z. With K = Z Z^T,
        (K + diag(l2 / (share * c))) a + b = t,    sum(a) = 0
    Rows without curvature drop out. Neither the features' number nor their scales slow it.
    """

    def __init__(self, problem: Problem, X: Any, shift: Doubles, shares: Doubles) -> None:
        """Z is X - shift."""
        self._problem, self._X, self._shift, self._shares = problem, X, shift, shares
        products, along = X @ X.T, X @ shift - shift @ shift / 2
        self._K = products.toarray() if sparse.issparse(products) else products
        if shift.any():
            self._K -= along + along[:, None]

    def descend(
        self, point: Point, evaluate: Callable[..., tuple[float, Any]], tol: float
    ) -> tuple[Point, bool]:
        """The best point found, and whether a full step from it changes less than the share `tol`.

        A step that lets rows go often raises the objective. If all rows can be fitted at once, the
        next few mend that sooner than shorter steps would.
        """

        def at(weights: Doubles, intercepts: Doubles) -> Point:
            return Point(weights, intercepts, *evaluate(weights, intercepts))

        with suppress(np.linalg.LinAlgError):
            for _ in range(_MOST_STEPS):
                first = trial = at(*self._target(point))
                if abs(first.objective - point.objective) <= tol * point.objective:
                    return min(first, point, key=lambda each: each.objective), True
                for _ in range(_FULL_STEPS * (len(self._K) <= len(point.weights) + 1)):
                    if not trial.objective < point.objective:
                        trial = at(*self._target(trial))
                if not trial.objective < point.objective:
                    trial = _least_between(point, first, at)
                if not trial.objective < point.objective:
                    break
                point = trial
        return point, False

    def _target(self, point: Point) -> tuple[Doubles, Doubles]:
        problem, weights = self._problem, point.weights[:, 0]
        scores = self._X @ weights + (point.intercepts[0] - self._shift @ weights)
        mistakes = point.mistakes[:, 0].astype(np.float64)
        bends = BENDS[problem.loss.name](np.abs(mistakes))
        rows = np.flatnonzero(bends * self._shares > 1e-30)
        a, intercept = np.zeros(len(scores)), point.intercepts[0]
        if len(rows):
            system = self._K.take(rows, 0).take(rows, 1)
            system.flat[:: len(rows) + 1] += problem.l2 / (self._shares * bends)[rows]
            sides = np.array([scores[rows] + mistakes[rows] / bends[rows], np.ones(len(rows))]).T
            _, solved, failed = lapack.dposv(system.T, sides, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("rounding outweighs the penalty")
            intercept = problem.fit_intercept * solved[:, 0].sum() / solved[:, 1].sum()
            a[rows] = solved[:, 0] - intercept * solved[:, 1]
        return (a @ self._X - a.sum() * self._shift)[:, None], np.array([intercept])


def _least_between(start: Point, end: Point, at: Callable[[Doubles, Doubles], Point]) -> Point:
    def along(log_length: float) -> Point:
        length = math.exp(log_length)
        return at(*(a + length * (b - a) for a, b in zip(start[:2], end[:2], strict=True)))

    options = {"bounds": (-10, 0), "options": {"xatol": 0.2}}
    return along(optimize.minimize_scalar(lambda x: along(x).objective, **options).x)
