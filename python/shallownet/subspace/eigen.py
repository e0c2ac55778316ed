"""The solvers that take all rows at each step."""

import numpy as np
from scipy import linalg

from shallownet.engine.moments import Doubles
from shallownet.engine.tables import Table
from shallownet.engine.threads import blas_threads
from shallownet.subspace.scatter import Operator
from shallownet.subspace.tall import Tall, descending_eigenvalues, descending_eigh

_WORTH_BLAS_THREADS = 1100


def leading_eigh(
    matrix: Doubles, width: int, threads: int, singles: bool
) -> tuple[Doubles, Doubles]:
    """The leading eigenvalues and eigenvectors, from LAPACK.

    With `singles` it works in float32 where that resolves all the values asked for.
    """
    size = len(matrix)
    with blas_threads(threads if size > _WORTH_BLAS_THREADS else 1):
        # SciPy can find a few alone, but does not hear Ctrl-C meanwhile.
        if 6 * width < size <= _WORTH_BLAS_THREADS:
            for dtype in (np.float32, np.float64) if singles else (np.float64,):
                values, vectors = linalg.eigh(
                    matrix.astype(dtype).T,
                    subset_by_index=(size - width, size - 1),
                    overwrite_a=True,
                    check_finite=False,
                )
                # It can miss some of many equal values.
                if len(values) == width and (dtype is np.float64 or values[0] > 1e-4 * values[-1]):
                    return np.maximum(values[::-1], 0, dtype=float), vectors[:, ::-1]
        values, vectors = descending_eigh(matrix)
    return values[:width], vectors[:, :width]


class PowerIteration:
    """Multiplies a block W by S again and again, and keeps it orthonormal.

    With c the smallest eigenvalue in the block, the Chebyshev recurrence
        W' = (S - c / 2) W - (c / 4)^2 W_before
    damps all that lies below c, in about the square root of the plain iteration's steps.
    """

    changing = "basis", "_before", "_floor", "_momentum"

    def __init__(self, operator: Operator, start: Table, tall: Tall) -> None:
        self._operator = operator
        self._tall = tall
        self.basis = start
        tall.mix(start, (start, tall.whitening(start, worst=1e3)[0]))
        self._product, self._before = (Table(*start.weights.shape) for _ in range(2))
        self._floor = 0.0
        self._momentum = False

    def step(self) -> Doubles:
        """Returns the eigenvalues within the block that it started from."""
        tall, W, Y = self._tall, self.basis, self._product
        self._operator.multiply(W, Y)
        values = descending_eigenvalues(tall.gram(Y, W))
        c = self._floor = max(self._floor, float(values[-1]))
        ones = np.ones(len(values))
        before = [(self._before, -((c / 4) ** 2) * ones)] * self._momentum
        tall.mix(Y, (Y, ones), (W, -c / 2 * ones), *before)
        T, replaced = tall.whitening(Y, worst=1e3)
        self._momentum = not replaced
        tall.mix(self._before, (W, T))
        tall.mix(W, (Y, T))
        return values
