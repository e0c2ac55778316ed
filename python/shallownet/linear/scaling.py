"""The centre and scale of each feature, which precondition the step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet.engine.matrices import Matrix
from shallownet.engine.moments import LARGEST_FEATURE, Doubles, Moments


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
    return 1 / np.sqrt(np.where(squares > LARGEST_FEATURE**-2, squares, 1))
