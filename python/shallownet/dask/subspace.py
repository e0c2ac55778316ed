"""SVD and PCA. The chunks' scatter matrices add up, to the whole one or to its products.

Its leading eigenvectors then stand for all rows but one, as earlier batches do in `partial_fit`.
"""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from shallownet.dask.cluster import Cluster, Future
from shallownet.engine.limits import check_bytes
from shallownet.engine.moments import Doubles, Moments, unit_scale
from shallownet.engine.tables import Table
from shallownet.engine.threads import count_threads, parallel
from shallownet.subspace.eigen import PowerIteration, leading_eigh
from shallownet.subspace.models import SVDAutoencoder
from shallownet.subspace.scatter import Earlier, Scatter
from shallownet.subspace.tall import Tall, descending_eigh
from shallownet.subspace.trainer import SubspaceTrainer, block_width, level_of

_MOST_FORMED = 1024  # dimensions


def subspace_trainer(model: SVDAutoencoder, cluster: Cluster, data: Any, seed: int) -> Any:
    if model.solver == "sgd":
        raise ValueError("a cluster takes solver='auto', 'direct' or 'power'")
    chunks, _, attributes = cluster.rows(data)
    model._set_fitted_attributes(attributes)
    whole = _WholeScatter(cluster, chunks, bool(model.center))
    (n, mean, variance, *_), d = whole.moments, whole.size
    wanted = model._count_components((n, d), streaming=False, resume=False)
    width = block_width(int(wanted) or d, d)
    if model.solver == "direct" or (model.solver == "auto" and d <= max(_MOST_FORMED, 4 * width)):
        values, vectors = leading_eigh(whole.formed(), width, count_threads(None), singles=False)
    else:
        whole.spread()
        values, vectors = _iterate(whole, width, int(wanted), model, seed)
    before = Moments(n - 1, mean, variance * n / max(n - 1, 1), np.ones(1), 0)
    sketch = np.ascontiguousarray((vectors * np.sqrt(values)).T / whole.scale)
    scatter = Scatter(mean[None], bool(model.center), Earlier(before, sketch), parallel())
    return SubspaceTrainer(model, scatter, wanted, None, (vectors.T,), seed)


class _WholeScatter:
    """Of all the rows, but for one copy of their mean, and times `scale` squared."""

    def __init__(self, cluster: Cluster, chunks: list[Future], centred: bool) -> None:
        self._cluster, self._chunks = cluster, chunks
        self._own = cluster.map(lambda X: Moments.of(X, parallel(1), clip=False), chunks)
        each = cluster.client.gather(self._own)
        n, mean, variance, *_ = self.moments = reduce(Moments.merged, each)
        self.size = len(mean)
        square = float((variance + (0 if centred else mean**2)).sum())
        self.scale = unit_scale(square)
        self.trace = n * square * self.scale**2
        # What a chunk's scatter around its own mean lacks.
        gaps = [math.sqrt(own.rows) * (own.mean - mean) for own in each]
        self._rest = np.array(gaps + [math.sqrt(n - 1) * mean] * (not centred))

    def spread(self) -> None:
        self._chunks = self._cluster.spread(self._chunks)

    def formed(self) -> Doubles:
        check_bytes(48 * self.size**2, f"the scatter matrix of {self.size:,} dimensions")
        return self._added(_formed, self._rest.T @ self._rest)

    def multiply(self, W: Table, Y: Table) -> float:
        rest = self._rest.T @ (self._rest @ W.weights)
        Y.weights[:] = self._added(partial(_product, W.weights), rest)
        return 1

    def _added(self, work: Any, total: Doubles) -> Doubles:
        """One result at a time, as each is large."""
        futures = self._cluster.map(work, self._chunks, self._own)[::-1]
        while futures:
            matrix, scale = futures.pop().result()
            total += matrix / np.float64(scale) ** 2
        return total * self.scale**2


def _iterate(whole: _WholeScatter, width: int, k: int, model: Any, seed: int) -> tuple[Any, Any]:
    tall = Tall(parallel(), np.random.default_rng(seed))
    power, level = PowerIteration(whole, tall.random(whole.size, width), tall), -math.inf
    for _ in range(model._count_epochs(SubspaceTrainer)):
        before, level = level, level_of(power.step()[:k], whole.trace)
        if abs(level - before) < model.tol:
            break
    tall.orthonormalize(basis := power.basis)
    whole.multiply(basis, product := Table(whole.size, width))
    values, axes = descending_eigh(tall.gram(product, basis))
    return values, basis.weights @ axes


def _formed(X: Any, own: Moments) -> tuple[Doubles, float]:
    scatter = Scatter(X, True, None, parallel(1), own)
    return scatter.formed(), scatter.scale


def _product(W: Any, X: Any, own: Moments) -> tuple[Any, float]:
    scatter, Y = Scatter(X, True, None, parallel(1), own), Table(*W.shape)
    scatter.multiply(Table.of(W), Y)
    return Y.weights, scatter.scale
