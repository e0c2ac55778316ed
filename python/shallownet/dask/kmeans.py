"""k-means: Lloyd's iteration on the sums of all chunks, seeded from each chunk's own clusters."""

import math
from functools import partial
from typing import Any

import numpy as np

from shallownet.clusters.kmeans import KMeans
from shallownet.dask.cluster import Cluster
from shallownet.engine.matrices import check_finite, dense_rows
from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import NO_FLOATS
from shallownet.engine.training import Epoch

_SEEDINGS = 3


class ClusterKMeans:
    unit = "rows"
    threads = 1
    auto_epochs = 300
    converged = False

    def __init__(self, model: KMeans, cluster: Cluster, data: Any, seed: int) -> None:
        self._model, self._cluster = model, cluster
        self._chunks, self.epoch_size, self._settled = cluster.rows(data)
        self._centres = self._first_centres(seed)
        self._inertia = math.inf
        self._epochs = 0

    def _first_centres(self, seed: int) -> Doubles:
        model, k = self._model, int(self._model.n_clusters)
        if not isinstance(model.init, str):
            return model._given_centres(self._settled["n_features_in_"])
        # With two points for each centre, one chunk's mistakes can still be undone.
        size = k * (2 if len(self._chunks) < 4 else 1)
        summaries = self._cluster.gather(partial(_summary, size, seed), self._chunks)
        points, weights = map(np.concatenate, zip(*summaries, strict=True))
        tries = _SEEDINGS * model.n_init
        seeding = KMeans(k, init=model.init, n_init=tries, random_state=seed, progress=False)
        return seeding.fit(points, sample_weight=weights).cluster_centers_

    def _assign(self, with_labels: bool) -> tuple[Doubles, Doubles, float, Any]:
        fitted = self._cluster.with_attributes({"cluster_centers_": self._centres})
        results = self._cluster.gather(partial(_assign, fitted, with_labels), self._chunks)
        sums, counts, inertias, labels = zip(*results, strict=True)
        return np.sum(sums, axis=0), np.sum(counts, axis=0), sum(inertias), labels

    def run_epoch(self, epoch: Epoch) -> float:
        sums, counts, inertia, _ = self._assign(with_labels=False)
        filled = counts[:, None] > 0
        self._centres = np.divide(sums, counts[:, None], out=self._centres.copy(), where=filled)
        self.converged = self._inertia - inertia <= self._model.tol * inertia
        self._inertia = inertia
        self._epochs += 1
        return inertia / self.epoch_size

    def diverged(self, loss: float, shown: bool) -> bool:
        return False

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        _, counts, inertia, labels = self._assign(with_labels=True)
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


def _assign(model: KMeans, with_labels: bool, X: Any) -> tuple[Doubles, Doubles, float, Any]:
    lloyd = model._assigned(X, NO_FLOATS)
    lloyd.count()
    labels = lloyd.labels if with_labels else None
    return lloyd.cluster_sums, lloyd.cluster_weights, lloyd.inertia(), labels
