"""Centres that stand for the data."""

import numpy as np

from shallownet.clusters.kmeans import KMeans
from shallownet.engine.matrices import Matrix, dense_rows
from shallownet.engine.moments import Doubles

_ROWS_PER_CENTRE = 16
_FEWEST_ROWS = 5000
_ITERATIONS = 2


def choose_centres(
    X: Matrix, count: int, refined: bool, random: np.random.Generator, n_threads: int | None
) -> Doubles:
    """Random rows, which a few steps of k-means on a sample move if `refined` is set."""
    n = X.shape[0]
    picked = random.choice(n, min(max(_ROWS_PER_CENTRE * count, _FEWEST_ROWS), n), replace=False)
    centres = dense_rows(X, picked[:count])
    if not refined or count == n:
        return centres
    # Random rows follow the data's density, where k-means++ would spend centres on outliers.
    kmeans = KMeans(count, init=centres, epochs=_ITERATIONS, n_threads=n_threads, progress=False)
    return kmeans.fit(X[np.sort(picked)]).cluster_centers_
