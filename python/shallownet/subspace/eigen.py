"""The solvers that take all rows at each step."""

import numpy as np
from scipy import linalg

from shallownet.engine.moments import Doubles
from shallownet.engine.tables import Table, check_bytes
from shallownet.engine.threads import blas_threads, run_interruptibly
from shallownet.subspace.scatter import Operator
from shallownet.subspace.tall import Tall, descending_eigenvalues

_WORTH_BLAS_THREADS = 1500


def direct(operator: Operator, width: int, threads: int, singles: bool) -> tuple[Doubles, Doubles]:
    """The leading eigenvalues and eigenvectors, from LAPACK.

    With `singles` it works in float32 where that resolves all the values asked for.
    """
    size = operator.size
    check_bytes(size**2 * (32 + 12 * threads), f"the scatter matrix of {size:,} dimensions")
    matrix = operator.formed()
    few = {"subset_by_index": (size - width, size - 1)} if 6 * width < size else {}

    def solve(dtype: type) -> tuple[Doubles, Doubles]:
        driver = "evr" if few else "evd"
        with blas_threads(threads if size > _WORTH_BLAS_THREADS else 1):
            values, vectors = linalg.eigh(
                matrix.astype(dtype).T, overwrite_a=True, check_finite=False, driver=driver, **few
            )
        if len(values) < width:  # it can miss some of many equal ones
            values, vectors = np.linalg.eigh(matrix)
        return np.maximum(values[::-1][:width], 0, dtype=float), vectors[:, ::-1][:, :width]

    if singles and few and size > 256:
        values, vectors = run_interruptibly(lambda: solve(np.float32), cells=size**3 / 100)
        if values[-1] > 1e-4 * values[0]:
            return values, vectors
    return run_interruptibly(lambda: solve(np.float64), cells=size**3 / 100)


class PowerIteration:
    """Multiplies a block W by S again and again, and keeps it orthonormal.

    With c the smallest eigenvalue in the block, the Chebyshev recurrence
        W' = (S - c / 2) W - (c / 4)^2 W_before
    damps all that lies below c, in about the square root of the plain iteration's steps.
    """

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
