"""Linear models. Workers stand in for the threads of one machine, and average after each epoch.

The rows are first dealt out at random, as averaging fails on shares that differ. Each row's
remembered mistake stays with its share, so the optimum is the whole problem's.
"""

import copy
from functools import partial, reduce
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from shallownet import _core
from shallownet.dask.cluster import Cluster, Future
from shallownet.engine.moments import Moments
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.linear import plans
from shallownet.linear.base import Call, LinearModel
from shallownet.linear.labels import distinct_labels
from shallownet.linear.problem import Problem, Solution
from shallownet.linear.scaling import Scaling
from shallownet.linear.stochastic import StochasticSolver, are_huge, has_converged
from shallownet.linear.trainer import Batch, given_rate, is_free, l2_for, pose, warn_unconverged

_FEWEST_ROWS = 1000  # of a share
_AVERAGED = ("weights", "settled", "totals", "intercepts")


class _Share(NamedTuple):
    problem: Problem
    batch: Batch
    attributes: dict[str, Any]  # that checking the data gives the model


class _Method(NamedTuple):
    """What all the shares have in common."""

    name: str
    scaling: Scaling
    plan: plans.Plan

    def solver(self, problem: Problem, arrays: Any, last_round: Any) -> StochasticSolver:
        solver = StochasticSolver(problem, self.scaling, self.plan, None, tol=0)
        for name, array in zip(_AVERAGED, arrays or (), strict=False):
            getattr(solver.state, name)[:] = array
        if last_round is not None:
            solver.state.memory[:] = last_round[1]
        return solver


class ClusterLinear:
    unit = "rows"
    threads = 1
    converged = False

    def __init__(self, model: LinearModel, cluster: Cluster, data: Any, seed: int) -> None:
        if not (isinstance(data, tuple | list) and len(data) == 2):
            raise ValueError(f"{type(model).__name__} needs y: call fit(model, X, y)")
        if model.solver == "plain":
            raise ValueError("solver='plain' takes the rows in order, which a cluster cannot")
        self._model, self._cluster = model, cluster
        shares = _deal(cluster, data[0], data[1], seed)
        sizes, totals, origins, units = zip(*cluster.gather(_sizes, shares), strict=True)
        self._totals, self.epoch_size = totals, sum(sizes)
        l2 = l2_for(model, sum(totals))
        self._unit = max(units)
        self._shares = cluster.map(
            partial(_restate, l2, origins[0], self._unit), shares, pinned=True
        )
        each = cluster.gather(partial(_moments, cluster.threads), self._shares)
        moments, smallest = reduce(Moments.merged, each), self._shares[int(np.argmin(sizes))]
        [(self._method, self.auto_epochs)] = cluster.gather(
            partial(_choose, cluster.model, moments), [smallest]
        )
        self.auto_learning_rate = self._method.plan.rate
        self._settled = {
            "l2_": l2,
            "weight_seen_": sum(totals),
            "n_samples_seen_": self.epoch_size,
            "solver_": self._method.name,
            "feature_moments_": tuple(moments),
        }
        self._arrays: list[Any] | None = None
        self._rounds: list[Future] = [None] * len(shares)
        self._objectives: list[float] = []

    def run_epoch(self, epoch: Epoch) -> float:
        cluster, train = self._cluster, partial(_train, self._method, self._arrays, epoch.seed)
        self._rounds = cluster.map(train, self._shares, self._rounds, pinned=True)
        results = cluster.gather(itemgetter(0), self._rounds, pinned=True)
        *arrays, objective = (
            np.average(each, 0, self._totals) for each in zip(*results, strict=True)
        )
        self._arrays = [array.astype(np.float32) for array in arrays]
        self._objectives.append(float(objective))
        self.converged = has_converged(
            self._objectives, self._method.plan, self.epoch_size, self._model.tol
        )
        return float(objective * self._unit**2)

    def diverged(self, loss: float, shown: bool) -> bool:
        return are_huge(*(array[None] for array in self._arrays or () if array.size))

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        cluster = self._cluster
        solve, first = partial(_solution, self._method, self._arrays), self._shares[:1]
        solution = cluster.map(solve, first, self._rounds[:1], pinned=True)
        each = cluster.gather(
            partial(_sums, cluster.model), solution * len(self._shares), self._shares, pinned=True
        )
        sums = [np.sum(parts, axis=0) for parts in zip(*each, strict=True)]
        finish = partial(_attributes, cluster.model, sums, self.epoch_size)
        [attributes] = cluster.gather(finish, solution, first, pinned=True)
        epochs = len(self._objectives)
        if last and self._model.tol and not self.converged:
            warn_unconverged(epochs)
        return self._settled | {"converged_": self.converged, "n_iter_": epochs} | dict(attributes)


def _deal(cluster: Cluster, X: Any, y: Any, seed: int) -> list[Future]:
    rows = cluster.chunks(X)
    lengths = cluster.lengths(rows)
    labels = cluster.chunks(_in_chunks_of(lengths, y))
    rows, labels = list(compress(rows, lengths)), list(compress(labels, lengths))
    classes = None
    if is_classifier(cluster.model):
        found = cluster.gather(lambda y: distinct_labels(np.ravel(y)), labels)
        classes = distinct_labels(np.concatenate(found))
        if isinstance(cluster.model.class_weight, str):  # a share cannot tell what is balanced
            counts = np.sum(cluster.gather(partial(_count, classes), labels), axis=0)
            weights = counts.mean() / counts
            cluster.model.class_weight = dict(zip(classes.tolist(), weights.tolist(), strict=True))
    groups = max(min(cluster.size, sum(lengths) // _FEWEST_ROWS), 1)
    split, join = partial(_split, groups, seed), partial(_join, cluster.model, classes)
    return cluster.regroup(split, join, groups, range(len(rows)), rows, labels)


def _count(classes: Any, y: Any) -> Any:
    return np.bincount(np.searchsorted(classes, np.ravel(y)), minlength=len(classes))


def _in_chunks_of(lengths: list[int], y: Any) -> Any:
    import dask.array

    y = y.to_dask_array() if hasattr(y, "to_dask_array") else dask.array.asarray(y)
    y = y.copy().compute_chunk_sizes() if np.isnan(y.shape).any() else y
    if len(y) != sum(lengths):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {sum(lengths)} and {len(y)}"
        )
    return y.rechunk((tuple(lengths), *y.shape[1:]))


def _split(groups: int, seed: int, index: int, X: Any, y: Any) -> list[tuple[Any, Any]]:
    """Each class is spread evenly."""
    y = np.asarray(y)
    order = np.random.default_rng([seed, index]).permutation(len(y))
    order = order[np.argsort(y.reshape(len(y), -1)[order, 0], kind="stable")]
    rows = X.iloc if hasattr(X, "iloc") else X.tocsr() if sparse.issparse(X) else X
    picks = (np.sort(order[(group + index) % groups :: groups]) for group in range(groups))
    return [(rows[picked], y[picked]) for picked in picks]


def _join(model: LinearModel, classes: Any, index: int, parts: list[Any]) -> _Share:
    model = copy.copy(model)
    rows, (y,) = model._gathered(parts)
    batch, targets = model._batch_of(Call(rows, y, None, False, False, classes), resume=False)
    return _Share(pose(model, batch, targets, 0, None), batch, model._fitted_attributes())


def _sizes(share: _Share) -> tuple[int, float, Any, float]:
    problem, weights = share.problem, share.batch.weights
    rows = len(problem.labels)
    return rows, rows if weights is None else float(weights.sum()), problem.origin, problem.unit


def _restate(l2: float, origin: Any, unit: float, share: _Share) -> _Share:
    return share._replace(problem=share.problem.restated(origin, unit)._replace(l2=l2))


def _moments(threads: int, share: _Share) -> Moments:
    return Moments.of(share.problem.X, parallel(threads))


def _choose(model: Any, moments: Moments, share: _Share) -> tuple[_Method, int]:
    """Also gives the automatic number of epochs."""
    problem, threads, rate = share.problem, model.n_threads, given_rate(model)
    scaling = plans.unscaled(problem, streaming=False)
    if scaling and is_free(model, problem) and not problem.l1:
        method = _Method("dual", scaling, plans.dual_plan(problem, scaling, threads, True))
    else:
        scaling = scaling or plans.preconditioned(problem, moments)
        method = _Method(
            "sgd", scaling, plans.sgd_plan(problem, scaling, rate, None, threads, True)
        )
    return method, method.solver(problem, None, None).auto_epochs


def _train(method: _Method, arrays: Any, seed: int, share: _Share, before: Any) -> tuple[Any, Any]:
    """Returns what is to be averaged, and the remembered mistakes."""
    problem, plan = share.problem, method.plan
    state = method.solver(problem, arrays, before).state
    sums = _core.train_linear(problem, state, plan, seed, parallel(plan.threads))
    return [
        *(getattr(state, name)[0] for name in _AVERAGED),
        problem.objective(*sums),
    ], state.memory


def _solution(method: _Method, arrays: Any, share: _Share, last_round: Any) -> Solution:
    return share.problem.for_user(method.solver(share.problem, arrays, last_round).solution())


def _sums(model: LinearModel, solution: Solution, share: _Share) -> tuple[Any, ...]:
    return model._sums_of(solution, share.batch)


def _attributes(model: LinearModel, sums: Any, rows: int, solution: Solution, share: _Share) -> Any:
    others = {"n_samples_seen_": rows - len(share.batch.y)}
    return share.attributes | model._attributes_of(solution, share.batch, sums, others)
