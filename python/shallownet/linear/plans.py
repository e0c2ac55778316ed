"""The rule, the rates and the threads of the linear step, chosen from the data."""

import math
from typing import NamedTuple

import numpy as np

from shallownet import _core
from shallownet._core import LinearRule
from shallownet.engine.moments import Moments
from shallownet.engine.sparse import NO_INDICES, Indices
from shallownet.linear.problem import Problem
from shallownet.linear.scaling import Scaling, centring, inverse_roots

_RATE = 1.2
_DUAL_CONDITION = 3
_HOT_SHARE = 0.02  # of the rows, that a hot feature is in
_WIDE_WEIGHTS = 8 << 20  # more do not fit the cache
_CELLS_PER_BLOCK = 4096
_DENSE_STRETCH = 32
_WORK_PER_THREAD = 1 << 22  # multiplications in an epoch; fewer do not repay a thread
_WORK_PER_SHARD = (1 << 21, 1 << 24)  # enough to repay a round, and short enough for Ctrl-C


class Plan(NamedTuple):
    """cpp/kernels/linear.hpp describes the fields."""

    rule: LinearRule
    rate: float
    intercept_rate: float
    l2: float
    l1: float
    longest: float = math.inf
    stretch: int = 0
    rounds: int = 1
    hot_rows: Indices = NO_INDICES
    hot_features: Indices = NO_INDICES
    shuffle: bool = True
    block: int = 1
    threads: int = 1

    @property
    def copies(self) -> int:
        return 1 if len(self.hot_rows) else self.threads


def plain_plan(problem: Problem, rate: float) -> Plan:
    """The textbook rule: the rows in order, on one thread, at a constant rate."""
    mean_square(problem)
    averaged = not problem.loss.curvature
    rule = LinearRule.AVERAGED if averaged else LinearRule.PLAIN
    stretch = len(problem.labels) * averaged
    if problem.l2 or problem.l1:
        stretch = _stretch(problem) if problem.is_sparse else 1
    plan = Plan(rule, rate, rate * problem.fit_intercept, problem.l2, problem.l1, stretch=stretch)
    return _in_rounds(plan, problem)._replace(shuffle=False)


def mean_square(problem: Problem) -> float:
    """Of the rows' norms."""
    X = problem.X
    cells = X.data[None, : X.nnz] if problem.is_sparse else X
    total, piece = 0.0, 1 << 22
    for rows in np.array_split(cells, min(len(cells), cells.size // piece + 1)):
        for part in np.array_split(rows, rows.size // (2 * piece) + 1, axis=1):
            total += float(np.einsum("ij,ij->", part, part))
    if not math.isfinite(total):
        Moments.of(X, _core.Parallel(1, None))  # names the cause, unless only float32 overflowed
    return total / len(problem.labels)


def unscaled(problem: Problem, streaming: bool) -> Scaling | None:
    """For sparse rows that need no scaling."""
    may_do = (problem.l2 and not streaming) or not problem.loss.curvature
    if not (problem.is_sparse and may_do):
        return None
    square = mean_square(problem)
    return None if _needs_scaling(problem, square) else Scaling.none(square)


def _needs_scaling(problem: Problem, square: float) -> bool:
    """For sparse X, whose moments take as long as several epochs."""
    (n, d), cells, values = problem.X.shape, problem.cells, problem.X.data
    if problem.loss.curvature:
        # Unscaled, a digit takes about curvature * |x|^2 / (l2 n) epochs.
        return bool(square * problem.loss.curvature > _DUAL_CONDITION * problem.l2 * n)
    # A perceptron does best on text as it is: very many rare features, of one order of size.
    is_wide = cells and d > 1000 and d > 20 * cells / n
    return not (
        is_wide and float(max(values.max(), -values.min())) ** 2 < 1000 * square * n / cells
    )


def dual_plan(problem: Problem, scaling: Scaling, threads: int, repeatable: bool) -> Plan:
    rate = 1 / (problem.l2 * len(problem.labels))
    intercept_rate = problem.fit_intercept / problem.loss.curvature / len(problem.labels) ** 0.5
    plan = Plan(LinearRule.REMEMBERED, rate, intercept_rate, problem.l2, 0)
    # Copies cost no further epochs while the penalty outweighs their summed curvature.
    harmless = int(0.5 / (problem.loss.curvature * scaling.square * rate + 1e-3))
    plan = _shared_out(plan, problem, threads, repeatable, harmless)
    return plan._replace(rate=rate * plan.copies)  # their mean then has the rate


def preconditioned(problem: Problem, moments: Moments) -> Scaling:
    """Each feature gets the same curvature, the penalty's included."""
    centre, squares = centring(problem.X, moments, problem.fit_intercept)
    if problem.loss.curvature:
        scale = inverse_roots(squares + problem.l2 / problem.loss.curvature)
    else:
        # With no optimum to reach, making rare features large would only fit noise.
        scale = inverse_roots(squares / np.maximum(moments.presence, 1e-30))
    parts = squares * scale * scale
    square = float(parts.sum())
    return Scaling(centre, scale, square, float((parts * scale * scale).sum()) / (square or 1))


def sgd_plan(
    problem: Problem,
    scaling: Scaling,
    rate: float | None,
    rows_seen: float | None,
    threads: int,
    repeatable: bool,
) -> Plan:
    """With `rows_seen`, the problem is one batch of a stream."""
    n, curvature, square = len(problem.labels), problem.loss.curvature, scaling.square + 1
    penalties = problem.l2, problem.l1
    if not curvature:
        rate = rate or 1.0
        stretch = max(_stretch(problem), n // 256) if any(penalties) else n
        # The intercept is a feature of a typical size.
        typical = max(scaling.square * n / max(problem.cells, 1), scaling.square / 100) or 1
        rates = rate, rate * typical * problem.fit_intercept
        plan = Plan(
            LinearRule.AVERAGED, *rates, *penalties, 9 * (scaling.square + typical), stretch
        )
        return _shared_out(plan, problem, threads, repeatable=True)
    # The best rate of Point-SAGA, for a condition number that is a small multiple of `square`.
    best = _RATE / (curvature * math.sqrt(square * (rows_seen or n)))
    # A higher rate than the dual's would only add noise.
    dual = 1 / (problem.l2 * scaling.penalty * (rows_seen or n) + 1e-300)
    given, rate = rate, rate or (min(best, dual) if len(scaling.scale) else dual)
    rule = LinearRule.IMPLICIT if rows_seen else LinearRule.REMEMBERED
    stretch = _stretch(problem) if any(penalties) or not rows_seen else 0
    plan = Plan(rule, rate, (given or best) * problem.fit_intercept, *penalties, stretch=stretch)
    plan = _shared_out(plan, problem, threads, repeatable)
    # Each copy sees only its share of the rows, and averaging takes out the added noise.
    gain = 1 if given else min(plan.copies, 8)
    return plan._replace(rate=gain * plan.rate, intercept_rate=gain * plan.intercept_rate)


def _stretch(problem: Problem) -> int:
    """Settling visits every weight, so it waits for rows that have as many non-zeros."""
    n, d = problem.X.shape
    return int(min(max(_DENSE_STRETCH, d * n // max(problem.cells, 1)), n))


def _shared_out(
    plan: Plan, problem: Problem, threads: int, repeatable: bool, harmless: int = 1
) -> Plan:
    """Up to `harmless` copies need as few epochs as one, and so pay on an eighth of the work."""
    (n, d), work = problem.X.shape, problem.cells * problem.outputs
    threads = min(threads, n // 1000)
    early = min(threads, harmless, 8 * work // _WORK_PER_THREAD, problem.cells // d)
    threads = max(min(threads, work // _WORK_PER_THREAD), 1)
    # Averaging copies must cost much less than training them.
    affordable = problem.cells // (8 * d)
    if problem.is_sparse and d * problem.outputs > _WIDE_WEIGHTS and threads > 1 and not repeatable:
        plan = _with_hot_features(plan._replace(threads=threads), problem)
    else:
        plan = plan._replace(threads=max(min(threads, affordable), early, 1))
    block = max(min(_CELLS_PER_BLOCK * n // max(problem.cells, 1), n // 2000), 1)
    return _in_rounds(
        plan._replace(stretch=min(plan.stretch, n // plan.copies), block=block), problem
    )


def _with_hot_features(plan: Plan, problem: Problem) -> Plan:
    """Hogwild, but for the features that a sample finds in many rows."""
    n, d = problem.X.shape
    step = problem.cells // 200_000 | 1
    features, counts = np.unique(problem.X.indices[: problem.cells : step], return_counts=True)
    is_hot = counts >= max(_HOT_SHARE * n / step, 3)
    # With frequent features, as in text, two threads gain less than their copies cost.
    if plan.threads == 2 and counts[is_hot].sum() > counts.sum() / 10:
        return plan._replace(threads=1)
    hot = features[is_hot].astype(np.int32)
    rows = np.full(d, -1, np.int32)
    rows[hot] = np.arange(len(hot))
    return plan._replace(hot_rows=rows, hot_features=hot)


def _in_rounds(plan: Plan, problem: Problem) -> Plan:
    n, d = problem.X.shape
    least, most = _WORK_PER_SHARD
    shard = most
    if plan.threads > 1:
        copied = len(plan.hot_features) if len(plan.hot_rows) else d
        arrays = 3 if plan.stretch and not len(plan.hot_rows) else 1
        # Averaging a weight takes as long as this many multiplications.
        averaging = (1 if problem.is_sparse else 64) * arrays * copied * problem.outputs
        shard = min(max(4 * averaging, least), most)
    work = (problem.cells + 100 * n) * problem.outputs
    return plan._replace(rounds=int(min(max(work // (shard * plan.threads), 1), n // plan.threads)))
