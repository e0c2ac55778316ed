"""The mean and variance of each feature."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet import _core
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, refuse_non_finite

Doubles = NDArray[np.float64]

LARGEST_FEATURE = 1e30  # the kernels compute in float32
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
    def of(cls, X: Matrix, parallel: _core.Parallel, clip: bool = True) -> "Moments":
        """A few huge values would make the rest look constant, so by default they are clipped."""
        n, is_sparse = X.shape[0], sparse.issparse(X)
        check_bytes(80 * X.shape[1], f"the moments of {X.shape[1]:,} features")
        # Sums around a value of the feature lose nothing to cancellation.
        centre = np.zeros(0) if is_sparse else np.sort(X[[0, n // 2, -1]], axis=0)[1].astype(float)
        limit = unclipped = np.zeros(0)
        for _ in range(30):
            count, squares, largest, sums, centred = _core.feature_moments(
                X, centre, limit, parallel
            )
            if not (np.isfinite(squares).all() and largest.max() < LARGEST_FEATURE**2):
                refuse_non_finite(X)
            unclipped = unclipped if len(unclipped) else largest
            allowed = squares * np.minimum(_OUTLIER**2 / np.maximum(count, 1), 1 / 9)
            dominated = (
                (count >= _ENOUGH_TO_SPOT_OUTLIERS)
                & (largest > squares / 20)
                & (largest > 2 * allowed)
            )
            far_out = (count == n) & (sums**2 > 0.999 * n * squares)
            if clip and dominated.any():
                limit = np.sqrt(np.where(dominated, allowed, largest))
            elif not len(centre) and far_out.any() and not _core.has_repeats(X, parallel):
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


def refuse_tiny(mean_square: float) -> None:
    if 0 < mean_square < LARGEST_FEATURE**-2:
        raise ValueError("X holds values too small to compute with: scale it up")


def unit_scale(mean_square: float) -> float:
    """The power of two that brings values of this mean square nearest to 1."""
    refuse_tiny(mean_square)
    return 2.0 ** -round(math.log2(mean_square or 1) / 2)
