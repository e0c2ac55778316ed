"""The centre and scale of each feature, which precondition the step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet import _core
from shallownet.engine.estimator import Matrix, refuse_non_finite

Doubles = NDArray[np.float64]

_LARGEST_FEATURE = 1e30  # the step computes in float32
_ENOUGH_TO_SPOT_OUTLIERS = 50
_OUTLIER = 10  # times the root mean square of a feature's non-zeros


class Moments(NamedTuple):
    """Of each feature, over `rows` rows."""

    rows: int
    mean: Doubles
    variance: Doubles
    presence: Doubles  # the share of the rows in which it is not zero
    spike: float  # the most by which a value exceeds the typical non-zero of its feature

    @classmethod
    def of(cls, X: Matrix, parallel: _core.Parallel) -> "Moments":
        """A few huge values would make the rest look constant, so they are clipped."""
        n, is_sparse = X.shape[0], sparse.issparse(X)
        # Sums around a value of the feature lose nothing to cancellation.
        centre = np.zeros(0) if is_sparse else np.sort(X[[0, n // 2, -1]], axis=0)[1].astype(float)
        limit = unclipped = np.zeros(0)
        for _ in range(30):
            count, squares, largest, sums, centred = _core.feature_moments(
                X, centre, limit, parallel
            )
            if not (np.isfinite(squares).all() and largest.max() < _LARGEST_FEATURE**2):
                refuse_non_finite(X)
            unclipped = unclipped if len(unclipped) else largest
            allowed = squares * np.minimum(_OUTLIER**2 / np.maximum(count, 1), 1 / 9)
            dominated = (
                (count >= _ENOUGH_TO_SPOT_OUTLIERS)
                & (largest > squares / 20)
                & (largest > 2 * allowed)
            )
            if dominated.any():
                limit = np.sqrt(np.where(dominated, allowed, largest))
            elif not len(centre) and (count == n).any() and X.has_canonical_format:
                centre = np.where(count == n, sums / n, 0)
            else:
                break
        shift = sums / n
        variance = np.maximum(centred / n - shift**2, 0)
        spike = float(np.sqrt((unclipped * count / np.maximum(squares, 1e-300)).max()))
        return cls(n, centre + shift if len(centre) else shift, variance, count / n, spike)

    def merged(self, other: "Moments") -> "Moments":
        rows = self.rows + other.rows
        share, gap = other.rows / rows, other.mean - self.mean
        return Moments(
            rows,
            self.mean + share * gap,
            (1 - share) * (self.variance + share * gap**2) + share * other.variance,
            (1 - share) * self.presence + share * other.presence,
            max(self.spike, other.spike),
        )


class Scaling(NamedTuple):
    """The step sees (x - centre) * scale. An empty array does nothing."""

    centre: Doubles
    scale: Doubles
    square: float  # the mean squared norm of a row as the step sees it
    penalty: float = 1.0  # what becomes of an l2 of 1, for a typical part of that norm

    @classmethod
    def none(cls, square: float = 1.0) -> "Scaling":
        return cls(np.zeros(0), np.zeros(0), square)


def centring(X: Matrix, moments: Moments, fit_intercept: bool) -> tuple[Doubles, Doubles]:
    """The centre, and each feature's mean square around it.

    Of sparse rows, only the features that every row stores can be centred.
    """
    centred: NDArray[np.bool_] = np.full(X.shape[1], fit_intercept)
    if sparse.issparse(X):
        centred &= moments.presence == 1
        # A cell that is stored twice would be counted twice.
        if centred.any() and not X.has_canonical_format:
            centred[:] = False
    if not centred.any():
        return np.zeros(0), moments.variance + moments.mean**2
    centre = np.where(centred, moments.mean, 0).astype(X.dtype).astype(np.float64)
    return centre, moments.variance + np.where(centred, 0, moments.mean**2)


def inverse_roots(squares: Doubles) -> Doubles:
    """1 for a feature that is always zero."""
    return 1 / np.sqrt(np.where(squares > _LARGEST_FEATURE**-2, squares, 1))
