"""L-BFGS on a copy of the whole problem: for a small one, or one on which SGD would crawl."""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import optimize, sparse

from shallownet import _core
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import refuse_non_finite
from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import count_each
from shallownet.engine.threads import blas_threads
from shallownet.engine.training import Epoch
from shallownet.engine.transformer import row_slices, rows_at
from shallownet.linear.newton import BENDS, Point, RowNewton
from shallownet.linear.problem import SQUARED, Problem, Solution
from shallownet.linear.scaling import inverse_roots
from shallownet.linear.whitening import whitening_basis
from shallownet.storage import spill

_MOST_CELLS = 2_000_000
_MOST_WORK = 20_000_000
_MOST_WEIGHTS = 50_000
_MOST_WHITENED_FEATURES = 500
_FEW_FEATURES = 100
_ITERATIONS_PER_EPOCH = 100
_SMOOTHING = 0.3
_NEWTON_ROWS = 400, 3000  # Newton's steps are taken from the start, or once L-BFGS has crawled


def is_small(problem: Problem) -> bool:
    k = problem.outputs
    return (
        problem.cells <= _MOST_CELLS
        and (problem.cells + 10 * len(problem.labels)) * k <= _MOST_WORK
        and problem.X.shape[1] * k <= _MOST_WEIGHTS
    )


def _copy_on_disk(X: Any) -> Any:
    if not sparse.issparse(X):
        return spill.converted(X, np.float64)
    arrays = spill.converted(X.data, np.float64), spill.converted(X.indices, X.indices.dtype)
    return sparse.csr_array((*arrays, X.indptr.copy()), X.shape)


class QuasiNewtonSolver:
    """It works on centred features, whitened or, with l1 or when they are many, only scaled.

    Whitened least squares needs only Newton's step. With l1, each weight is the difference of two
    that stay at 0 or above. A hinge is smoothed by the augmented Lagrangian, whose multipliers each
    epoch updates, so its optimum is exact too.
    """

    changing = "_weights", "_intercepts", "_memory", "_mistakes", "_objective", "_crawls"
    threads = 1
    rate = 0.0
    auto_epochs = 30

    def __init__(self, problem: Problem, start: Solution | None, tol: float) -> None:
        self._problem, self._tol = problem, tol
        self.converged = False
        (n, d), k = problem.X.shape, problem.outputs
        self._shares = (
            problem.weights.astype(np.float64) if len(problem.weights) else np.ones(n)
        ) / n
        on_disk = spill.is_mapped(problem.X)
        check_bytes(32 * problem.cells * (not on_disk) + 400 * d * k, "L-BFGS")
        X: Any = _copy_on_disk(problem.X) if on_disk else problem.X.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"), self._blas():
            self._centre = self._shares @ X * problem.fit_intercept
            # What sparse rows cannot lose of the centre, the products subtract.
            self._left = np.zeros(d)
            if problem.is_sparse:
                X.sum_duplicates()
                self._left = self._centre * (count_each(X.indices, d) < n)
                stored = self._centre - self._left
                for piece in spill.pieces(X.nnz if stored.any() else 0):
                    X.data[piece] -= stored[X.indices[piece]]
            else:
                X -= self._centre
            self._X, self._XT = X, X.T
            self._basis = self._choose_basis()
        self._weights, self._intercepts = np.zeros((d, k)), np.zeros(k)
        if start is not None:
            self._weights = start.weights.astype(np.float64)
            self._intercepts = start.intercepts + self._centre @ self._weights
        self._smoothing = 0.0 if problem.loss.smooth else _SMOOTHING
        self._memory = np.zeros((n, k), np.float32)
        self._is_quadratic = problem.loss is SQUARED and self._whitened
        self._crawls = n <= _NEWTON_ROWS[0] and d > _FEW_FEATURES and not self._whitened
        with self._blas():
            self._objective, self._mistakes = self._evaluate(self._weights, self._intercepts, 0)
        self._first = self._objective

    def run_epoch(self, epoch: Epoch) -> float:
        problem, before = self._problem, self._objective
        with self._blas():
            if self._crawls and self._row_newton and self._descend_by_rows(self._row_newton):
                self.converged = self._tol > 0
                return self._objective
            point, promised = self._newton_step() if self._is_quadratic else self._search()
            self._weights, self._intercepts = self._unpack(point)
            if self._smoothing:
                self._memory = self._evaluate(self._weights, self._intercepts, self._smoothing)[1]
            self._objective, self._mistakes = self._evaluate(self._weights, self._intercepts, 0)
        # SciPy also stops at a single short step, so a fresh start has to confirm it.
        now = self._objective
        stall = self._tol / (30 if problem.loss.smooth else 3) * now
        exact = abs(before - now - promised) <= stall / 100 and now > 1e-3 * before
        settled = exact or abs(before - now) <= stall or now < 1e-12 * self._first
        self.converged = self._tol > 0 and settled
        return now

    def _newton_step(self) -> tuple[Doubles, float]:
        """In the whitening basis the Hessian is the identity. Also gives the gain to expect."""
        slope = self._gradient(self._weights, self._mistakes)
        return -slope, float(slope @ slope) / 2

    @cached_property
    def _row_newton(self) -> RowNewton | None:
        problem = self._problem
        suits = problem.loss.name in BENDS and problem.outputs == 1 and not problem.l1
        if not (suits and problem.l2 and len(self._shares) <= _NEWTON_ROWS[1]):
            return None
        return RowNewton(problem, self._X, self._left, self._shares)

    def _descend_by_rows(self, newton: RowNewton) -> bool:
        """Whether it has reached the optimum."""
        point = Point(self._weights, self._intercepts, self._objective, self._mistakes)
        point, ended = newton.descend(point, partial(self._evaluate, smoothing=0), 1e-3 * self._tol)
        self._weights, self._intercepts, self._objective, self._mistakes = point
        return ended

    def _search(self) -> tuple[Doubles, float]:
        problem, start = self._problem, self._pack()
        # SciPy's tolerance is relative only for values above 1.
        gain = 10 / max(self._objective, 1e-300)

        def value_and_gradient(point: Doubles) -> tuple[float, Doubles]:
            weights, intercepts = self._unpack(point)
            value, mistakes = self._evaluate(weights, intercepts, self._smoothing)
            if problem.l1:
                halves = point[: -problem.outputs].reshape(2, *weights.shape)
                value += problem.l1 * float((halves * self._basis).sum() - np.abs(weights).sum())
            return gain * value, gain * self._gradient(weights, mistakes)

        lowest = np.where(np.arange(len(start)) < len(start) - problem.outputs, 0, -np.inf)
        result = optimize.minimize(
            value_and_gradient,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lowest) if problem.l1 else None,
            options={
                "maxiter": _ITERATIONS_PER_EPOCH,
                "maxcor": 20,
                "maxls": 12,
                "gtol": 1e-9,
                "ftol": self._tol * (1e-2 if self._smoothing else 1e-7 if problem.l1 else 3e-5),
            },
        )
        self._crawls |= bool(result.nit == _ITERATIONS_PER_EPOCH)
        return result.x, math.nan

    def _gradient(self, weights: Doubles, mistakes: Any) -> Doubles:
        """By the coordinates of a point."""
        problem, pulls = self._problem, mistakes.astype(np.float64)
        total = self._shares @ pulls
        pulls *= self._shares[:, None] if len(problem.weights) else self._shares[0]
        slope = problem.l2 * weights - self._XT @ pulls + self._left[:, None] * total
        if problem.l1:
            parts = [(problem.l1 + sign * slope) * self._basis for sign in (1, -1)]
        else:
            parts = [self._basis.T @ slope if self._whitened else self._basis * slope]
        return np.concatenate([*parts, -total * self._intercept_scale], axis=None)

    def _blas(self) -> AbstractContextManager[None]:
        """On a small problem, NumPy's and SciPy's threads only wait for one another."""
        problem = self._problem
        # One Newton's step on a few features wakes none of SciPy's, and ends before they are found.
        is_brief = problem.loss is SQUARED and not problem.l1 and problem.X.shape[1] <= 32
        return blas_threads(1) if is_small(problem) and not is_brief else nullcontext()

    def diverged(self, shown: bool) -> bool:
        return False

    def solution(self) -> Solution:
        weights = self._weights.astype(self._problem.X.dtype)
        return Solution(weights, self._intercepts - self._centre @ weights)

    def _choose_basis(self) -> Doubles:
        """A matrix that whitens, or else a column of scales."""
        problem, X, d = self._problem, self._X, self._problem.X.shape[1]
        curvature, shares = problem.loss.curvature, self._shares
        self._intercept_scale = problem.fit_intercept / math.sqrt(curvature)
        # With few rows for each feature most are soon fitted, and the penalty sets the curvature.
        repays = problem.loss is SQUARED or len(shares) >= 3 * d or d <= _FEW_FEATURES
        self._whitened = not problem.l1 and d <= _MOST_WHITENED_FEATURES and repays
        products: Any = 0
        for part in row_slices(len(shares), problem.cells // len(shares) + 1):
            rows = rows_at(X, part)
            if len(problem.weights):
                roots = np.sqrt(problem.weights[part, None], dtype=np.float64)
                rows = rows.multiply(roots).tocsr() if problem.is_sparse else rows * roots
            if self._whitened:
                products = products + rows.T @ rows
            elif problem.is_sparse:
                products = products + np.bincount(rows.indices, rows.data**2, d)
            else:
                products = products + np.einsum("ij,ij->j", rows, rows)
        products = products / len(shares)
        if self._whitened:
            gram = products.toarray() if problem.is_sparse else products
            if self._left.any():
                gram -= np.outer(self._left, self._left)
        variances = gram.diagonal() if self._whitened else products - self._left**2
        if not np.isfinite(variances).all():
            refuse_non_finite(problem.X)
        # What centring leaves of a constant feature is rounding.
        varies = variances > 1e-28 * self._centre**2
        scales: Doubles = inverse_roots(curvature * variances * varies + problem.l2)[:, None]
        if not self._whitened:
            return scales
        factors = math.sqrt(curvature) * scales * varies[:, None]
        gram *= factors
        gram *= factors.T
        gram.flat[:: d + 1] += problem.l2 * scales.ravel() ** 2
        return scales * whitening_basis(gram, 1e-12 if problem.X.dtype == np.float64 else 1e-10)

    def _pack(self) -> Doubles:
        """Without l1, a point is a change from the present weights."""
        k = self._problem.outputs
        if self._problem.l1:
            halves = [np.maximum(sign * self._weights, 0) / self._basis for sign in (1, -1)]
            return np.concatenate([*halves, np.zeros(k)], axis=None)
        return np.zeros((self._basis.shape[1 if self._whitened else 0] + 1) * k)

    def _unpack(self, point: Doubles) -> tuple[Doubles, Doubles]:
        rows = point.reshape(-1, self._problem.outputs)
        intercepts = self._intercepts + self._intercept_scale * rows[-1]
        if self._problem.l1:
            d = len(self._basis)
            return (rows[:d] - rows[d:-1]) * self._basis, intercepts
        change = self._basis @ rows[:-1] if self._whitened else self._basis * rows[:-1]
        return self._weights + change, intercepts

    def _evaluate(
        self, weights: Doubles, intercepts: Doubles, smoothing: float
    ) -> tuple[float, Any]:
        """The objective, and the mistakes."""
        problem = self._problem
        products = self._X @ weights
        products += intercepts - self._left @ weights
        scores = np.ascontiguousarray(products, np.float32)
        loss = _core.judge_rows(problem, problem.loss.name, scores, self._memory, smoothing)
        magnitudes = np.abs(weights).sum() if problem.l1 else 0
        return problem.objective(loss, float(np.vdot(weights, weights)), magnitudes), scores
