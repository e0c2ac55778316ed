"""Lloyd's iteration, with bounds that skip work. See cpp/solvers/assignment.hpp."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.matrices import dense_rows, refuse_non_finite
from shallownet.engine.moments import Doubles
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import NO_FLOATS, Floats, Indices
from shallownet.engine.tables import LINE_FLOATS, Table, padded_width
from shallownet.storage.spill import zeros_beside

_NO_CLUSTER = -1
_MOST_GROUPS = 64  # each takes a float for every row


class Points(NamedTuple):
    rows: Rows
    weights: Floats = NO_FLOATS

    @property
    def origin(self) -> Doubles:
        return self.rows.centre.astype(np.float64)

    def dense(self, picked: Indices) -> Doubles:
        """Some rows, as they were given."""
        return dense_rows(self.rows.X, picked)

    def sum_of_squares(self, parallel: _core.Parallel) -> float:
        """Around the origin."""
        n, d = self.rows.X.shape
        return _core.inertia(*self, np.zeros((1, d)), np.zeros(n, np.int32), parallel)


class Lloyd:
    """Holds the centres relative to the points' origin, with neighbours in the same group."""

    changing = "_order", "_centres", "_sums", "_drifts", "_labels", "_counted", "_upper", "_lower"

    def __init__(
        self,
        points: Points,
        centres: Doubles,
        parallel: _core.Parallel,
        bounded: bool = True,
        earlier_weights: Doubles | None = None,
    ) -> None:
        """With `earlier_weights`, each centre also stands for so many points of earlier batches."""
        self.points, self.parallel = points, parallel
        (n, d), k = points.rows.X.shape, len(centres)
        self._width = padded_width(-(-k // _MOST_GROUPS))
        groups = -(-k // self._width)
        self._order = _grouped(centres, np.arange(k), self._width) if bounded else np.arange(k)
        self._centres = centres[self._order] - points.origin
        self._panels = Table(groups * d, self._width)
        self._drifts = np.zeros(k, np.float32)
        self._labels = np.full(n, _NO_CLUSTER, np.int32)
        self._counted = self._labels.copy()  # the clusters in whose sums the rows are
        self._upper = np.empty(n, np.float32)
        self._lower = zeros_beside(points.rows.X, (n * bounded, padded_width(groups)), np.float32)
        # A spare line keeps two threads' clusters apart.
        self._sums = np.zeros((k, d + LINE_FLOATS))[:, : d + 1]
        self._earlier = np.zeros(k) if earlier_weights is None else earlier_weights[self._order]
        self._earlier_sums = (
            0 if earlier_weights is None else self._centres * self._earlier[:, None]
        )

    @property
    def labels(self) -> Indices:
        return self._order.astype(np.int32).take(self._labels)

    @property
    def centres(self) -> Doubles:
        return self._centres[np.argsort(self._order)] + self.points.origin

    @property
    def cluster_weights(self) -> Doubles:
        return (self._sums[:, -1] + self._earlier)[np.argsort(self._order)]

    @property
    def cluster_sums(self) -> Doubles:
        """Of the rows as they were given, when last counted."""
        sums = self._sums[np.argsort(self._order)]
        return np.asarray(sums[:, :-1] + sums[:, -1:] * self.points.origin)

    @property
    def distances(self) -> Floats:
        """Scaled. They are upper bounds, and tight after the first assignment."""
        return self._upper

    def assign(self) -> None:
        rows, width, d = self.points.rows, self._width, self._centres.shape[1]
        for group, first in enumerate(range(0, len(self._centres), width)):
            some = self._centres[first : first + width]
            panel = self._panels.weights[group * d : (group + 1) * d, : len(some)]
            np.multiply(some.T, -2 * float(rows.scale[0]), out=panel, casting="same_kind")
        _core.assign_rows(
            rows=rows,
            centres=self._centres,
            squares=np.einsum("ij,ij->i", self._centres, self._centres),
            panels=self._panels,
            drifts=self._drifts,
            labels=self._labels,
            upper=self._upper,
            lower=self._lower,
            parallel=self.parallel,
        )
        self._drifts[:] = 0
        if not np.isfinite(self._upper.max()):
            refuse_non_finite(rows.X)

    def count(self) -> int:
        """Brings the clusters' sums up to date, and returns how many rows have moved."""
        moved = _core.move_rows(
            *self.points, self._counted, self._labels, self._sums, self.parallel
        )
        self._counted[:] = self._labels
        return moved

    def inertia(self) -> float:
        """From the differences themselves."""
        return _core.inertia(*self.points, self._centres, self._labels, self.parallel)

    def explained(self) -> float:
        """By how much the inertia is below the points' sum of squares around the origin."""
        centres, sums = self._centres, self._sums
        squares = np.einsum("ij,ij->i", centres, centres)
        return float(
            2 * np.einsum("ij,ij->", centres, sums[:, :-1]) - (squares * sums[:, -1]).sum()
        )

    def inertia_from(self, sum_of_squares: float) -> float:
        """Without a pass over the rows, unless the difference has lost its digits."""
        inertia = sum_of_squares - self.explained()
        return inertia if inertia >= 1e-8 * sum_of_squares else self.inertia()

    def move_to(self, centres: Doubles) -> None:
        self._move(centres[self._order] - self.points.origin)

    def step(self) -> int:
        """One iteration. Returns how many rows and empty centres have moved."""
        self.assign()
        moved = self.count()
        weights = self._sums[:, -1] + self._earlier
        empty = weights <= 1e-12 * weights.sum()
        if empty.any():  # weights that came and went leave their rounding behind
            given = self.points.weights if len(self.points.weights) else None
            weights = np.bincount(self._labels, given, len(weights)) + self._earlier
            empty = weights == 0
        means = (self._sums[:, :-1] + self._earlier_sums) / np.where(empty, 1, weights)[:, None]
        if empty.any():
            means[empty] = self._centres[empty]
            moved += self._refill(means, np.flatnonzero(empty))
        self._move(means)
        return moved

    def _move(self, centres: Doubles) -> None:
        """The next assignment loosens the bounds by how far each centre has gone."""
        gaps = np.subtract(centres, self._centres, out=self._centres)
        drifts = np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) * float(self.points.rows.scale[0])
        self._drifts[:] = drifts * (1 + 1e-6)
        self._centres = centres

    def _refill(self, centres: Doubles, empty: NDArray[np.intp]) -> int:
        """Moves empty centres to the rows farthest from their own, unless those are on one."""
        points, origin = self.points, self.points.origin
        fresh = Lloyd(points, centres + origin, self.parallel, bounded=False)
        fresh.assign()
        distances = (
            fresh.distances * (points.weights > 0) if len(points.weights) else fresh.distances
        )
        count = min(len(empty), len(distances))
        farthest = np.argpartition(-distances, count - 1)[:count].astype(np.int32)
        rows = points.dense(farthest) - origin
        gaps = np.abs(rows - centres[fresh.labels[farthest]]).max(axis=1)
        rows = rows[(gaps > 1e-9 * np.abs(rows).max(axis=1)) & (distances[farthest] > 0)]
        centres[empty[: len(rows)]] = rows
        return len(rows)


def _grouped(centres: Doubles, members: NDArray[np.intp], width: int) -> NDArray[np.intp]:
    """An order in which each run of `width` centres is close together, by halving along an axis."""
    groups = -(-len(members) // width)
    if groups == 1:
        return members
    own = centres[members]
    own -= own.mean(axis=0)
    axis = own[np.einsum("ij,ij->i", own, own).argmax()]
    for _ in range(3):
        axis = np.einsum("i,ij->j", np.einsum("ij,j->i", own, axis), own)
        axis /= np.abs(axis).max() or 1
    halves = np.split(members[np.einsum("ij,j->i", own, axis).argsort()], [groups // 2 * width])
    return np.concatenate([_grouped(centres, half, width) for half in halves])
