"""What an autoencoder must know of its data before training. Cells may be NaN."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shallownet import _core
from shallownet.engine.matrices import Matrix, dense_rows
from shallownet.engine.moments import LARGEST_FEATURE, Doubles, Moments, refuse_tiny
from shallownet.engine.threads import run_interruptibly
from shallownet.engine.transformer import row_slices


class Survey(NamedTuple):
    X: Matrix
    mean: Doubles  # of each feature's cells that are not NaN
    variance: Doubles
    cells: int  # that are not NaN

    @classmethod
    def of(cls, X: Matrix, parallel: _core.Parallel) -> "Survey":
        n, d = X.shape
        if not scan_for_holes(X, parallel):
            moments = Moments.of(X, parallel, clip=False)
            return cls(X, moments.mean, moments.variance, n * d)
        counts, mean, squares = np.zeros((3, d))
        for part in row_slices(n, 4 * d):
            rows = dense_rows(X, part) - mean
            holes = np.isnan(rows)
            rows[holes] = 0
            counts += len(rows) - holes.sum(axis=0)
            shift = rows.sum(axis=0) / np.maximum(counts, 1)
            squares += np.einsum("ij,ij->j", rows, rows) - counts * shift**2
            mean += shift
        if not counts.any():
            raise ValueError("every cell of X is NaN")
        return cls(X, mean, np.maximum(squares, 0) / np.maximum(counts, 1), int(counts.sum()))

    @property
    def has_holes(self) -> bool:
        return bool(self.cells < self.X.shape[0] * self.X.shape[1])

    @property
    def scale(self) -> float:
        """The cells' spread around their means or, without any, their size."""
        square = float(self.variance.mean()) or float(np.square(self.mean).mean()) or 1.0
        refuse_tiny(square)
        return math.sqrt(square)


def value_range(X: Matrix) -> tuple[float, float]:
    """Without NaN."""
    values = X.data if sparse.issparse(X) else X
    return run_interruptibly(
        lambda: (np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)),
        cells=values.size,
    )


def scan_for_holes(X: Matrix, parallel: _core.Parallel) -> bool:
    """Refuses infinity and huge values, and returns whether there is NaN."""
    centre = np.zeros(0 if sparse.issparse(X) else X.shape[1])
    _, squares, largest, *_ = _core.feature_moments(X, centre, np.zeros(0), parallel)
    if largest.max() >= LARGEST_FEATURE**2:
        raise ValueError("X holds infinity, or values too large to compute with")
    return bool(np.isnan(squares).any())
