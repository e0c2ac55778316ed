"""k-means: Lloyd's iteration on the sums of all chunks, seeded from each chunk's own clusters."""

import math
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from shallownet.clusters.kmeans import KMeans
from shallownet.clusters.lloyd import Lloyd, Points
from shallownet.dask.cluster import Cluster, Future
from shallownet.engine.checkpoints import restore, state_of
from shallownet.engine.matrices import check_finite, dense_rows
from shallownet.engine.moments import Doubles
from shallownet.engine.rows import Rows
from shallownet.engine.training import Epoch

_SEEDINGS = 3
# The scheduler keeps the centres of every round that the bounds depend on, to replay them.
_ROUNDS_OF_BOUNDS = 32


class _Memory(NamedTuple):
    """What a round leaves on the worker for the chunk's next one."""

    frame: Rows  # the origin and the scale, without the rows
    sum_of_squares: float
    state: dict[str, Any]


class ClusterKMeans:
    unit = "rows"
    threads = 1
    auto_epochs = 300
    converged = False

    def __init__(self, model: KMeans, cluster: Cluster, data: Any, seed: int) -> None:
        self._model, self._cluster = model, cluster
        chunks, self.epoch_size, self._settled = cluster.rows(data)
        self._chunks = cluster.spread(chunks)
        self._centres = self._first_centres(seed)
        self._rounds: list[Future] = []
        self._inertia = math.inf
        self._epochs = 0

    def _first_centres(self, seed: int) -> Doubles:
        model, k = self._model, int(self._model.n_clusters)
        if not isinstance(model.init, str):
            return model._given_centres(self._settled["n_features_in_"])
        # With two points for each centre, one chunk's mistakes can still be undone.
        size = k * (2 if len(self._chunks) < 4 else 1)
        summaries = self._cluster.gather(partial(_summary, size, seed), self._chunks, pinned=True)
        points, weights = map(np.concatenate, zip(*summaries, strict=True))
        tries = _SEEDINGS * model.n_init
        seeding = KMeans(k, init=model.init, n_init=tries, random_state=seed, progress=False)
        return seeding.fit(points, sample_weight=weights).cluster_centers_

    def _assign(self, in_full: bool) -> tuple[Doubles, Doubles, float, Any]:
        cluster = self._cluster
        fitted = cluster.with_attributes({"cluster_centers_": self._centres})
        before = self._rounds if self._epochs % _ROUNDS_OF_BOUNDS else [None] * len(self._chunks)
        rounds = cluster.map(partial(_assign, fitted, in_full), self._chunks, before, pinned=True)
        if not in_full:
            self._rounds = rounds
        results = cluster.gather(itemgetter(0), rounds, pinned=True)
        sums, counts, inertias, labels = zip(*results, strict=True)
        return np.sum(sums, axis=0), np.sum(counts, axis=0), sum(inertias), labels

    def run_epoch(self, epoch: Epoch) -> float:
        sums, counts, inertia, _ = self._assign(in_full=False)
        filled = counts[:, None] > 0
        self._centres = np.divide(sums, counts[:, None], out=self._centres.copy(), where=filled)
        self.converged = self._inertia - inertia <= self._model.tol * inertia
        self._inertia = inertia
        self._epochs += 1
        return inertia / self.epoch_size

    def diverged(self, loss: float, shown: bool) -> bool:
        return False

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        _, counts, inertia, labels = self._assign(in_full=True)
        return self._settled | {
            "cluster_centers_": self._centres,
            "labels_": np.concatenate(labels),
            "inertia_": inertia,
            "counts_": counts,
            "n_iter_": self._epochs,
        }


def _summary(size: int, seed: int, X: Any) -> tuple[Doubles, Doubles]:
    """Weighted points that stand for the chunk."""
    if X.shape[0] <= size:
        check_finite(X)
        return dense_rows(X, slice(None)), np.ones(X.shape[0])
    model = KMeans(size, epochs=1, random_state=seed, n_threads=1, progress=False).fit(X)
    return model.cluster_centers_, model.counts_


def _assign(model: KMeans, in_full: bool, X: Any, before: Any) -> tuple[Any, _Memory]:
    """`in_full` adds the labels, and takes the inertia from the differences themselves."""
    centres, workers = model.cluster_centers_, model._parallel()
    if before is None:
        lloyd = Lloyd(Points(model._among_centres(X)), centres, workers)
        total = lloyd.points.sum_of_squares(workers)
    else:
        frame, total, state = before[1]
        lloyd = Lloyd(Points(frame._replace(X=X)), centres, workers)
        restore(lloyd, state)  # a copy, as Dask may run the task again
        lloyd.move_to(centres)
    lloyd.assign()
    lloyd.count()
    found = (lloyd.inertia(), lloyd.labels) if in_full else (lloyd.inertia_from(total), None)
    memory = _Memory(lloyd.points.rows._replace(X=None), total, state_of(lloyd))
    return (lloyd.cluster_sums, lloyd.cluster_weights, *found), memory
