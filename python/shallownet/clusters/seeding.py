"""The first centres: k-means++ and a few iterations, on a weighted sample of large data."""

import numpy as np

from shallownet import _core
from shallownet.clusters.lloyd import Lloyd, Points
from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import Indices
from shallownet.engine.training import next_seed

_ROWS_PER_SEED = 16
_ROWS_PER_CENTRE = 128  # for the first iterations
_FEWEST_ROWS = 3000
_PILOTS = 64
_SAMPLE_ITERATIONS = 12


def first_centres(
    points: Points,
    k: int,
    method: str,
    tries: int,
    random: np.random.Generator,
    parallel: _core.Parallel,
) -> Doubles:
    n = points.rows.X.shape[0]
    if not len(points.weights):
        points = points._replace(weights=np.ones(n, np.float32))
    small = large = points
    seeding, iterating = (
        max(rows * k, _FEWEST_ROWS) for rows in (_ROWS_PER_SEED, _ROWS_PER_CENTRE)
    )
    if n > 2 * seeding:
        shares = _importance(points, min(k, _PILOTS), random, parallel)
        small = _coreset(points, seeding * shares, random)
        large = _coreset(points, iterating * shares, random) if n > 3 * iterating else points

    def attempt() -> tuple[float, Doubles]:
        if method == "random":
            centres = points.dense(_draw_distinct(points, k, random))
        else:
            seeds = _core.choose_seeds(*small, k, next_seed(random), parallel)
            centres = small.dense(seeds)
        if large is points and tries == 1:
            return 0, centres
        lloyd = Lloyd(large, centres, parallel)
        for _ in range(_SAMPLE_ITERATIONS * (1 if tries == 1 else 3)):
            if not lloyd.step():
                break
        return lloyd.explained(), lloyd.centres

    return max((attempt() for _ in range(tries)), key=lambda result: result[0])[1]


def _draw_distinct(points: Points, count: int, random: np.random.Generator) -> Indices:
    """By weight, without replacement."""
    with np.errstate(divide="ignore"):
        keys = random.exponential(size=len(points.weights)) / points.weights
    return np.argpartition(keys, count - 1)[:count].astype(np.int32)


def _importance(
    points: Points, pilots: int, random: np.random.Generator, parallel: _core.Parallel
) -> Doubles:
    """Each row's share of a sample: half by weight, and half by its squared distance from some
    pilot rows. So a small, distant cluster is drawn too (Bachem et al. 2018)."""
    pilot = Lloyd(points, points.dense(_draw_distinct(points, pilots, random)), parallel, False)
    pilot.assign()
    weights = points.weights.astype(np.float64)
    costs = weights * np.square(pilot.distances, dtype=np.float64)
    shares: Doubles = (weights / weights.sum() + costs / (costs.sum() or 1)) / 2
    return shares


def _coreset(points: Points, chances: Doubles, random: np.random.Generator) -> Points:
    """A sample, with weights that undo its preferences."""
    picked = np.flatnonzero(random.random(len(chances)) < chances)
    rows = points.rows._replace(X=points.rows.X[picked])
    return Points(rows, (points.weights[picked] / chances[picked].clip(max=1)).astype(np.float32))
