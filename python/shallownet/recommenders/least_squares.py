"""Half a sweep of ALS. cpp/solvers/least_squares.hpp has the formulas."""

import numpy as np

from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import SparseRows
from shallownet.engine.tables import Table


class FixedSide:
    """The side Y that is held still. Its whitened rows go to Z, which has at least as many."""

    def __init__(self, Y: Table, l2: float, Z: Table, parallel: _core.Parallel) -> None:
        dim = Y.weights.shape[1]
        gram, self._L, self._inverse, upper = (Table(dim, dim) for _ in range(4))
        gram.weights[:] = _core.gram_matrix(Rows(Y.weights), None, parallel)
        squares = float(np.trace(gram.weights, dtype=np.float64))
        self.penalty = l2 * squares  # Y's own
        self.gram = gram.weights
        # Only a matrix that is singular to within rounding gets more than l2.
        least = max(1e-6 * squares, 1e-30)
        for addition in (l2, least):
            self.gram[np.diag_indices(dim)] += addition
            _core.cholesky(gram.padded, self._L.padded, self._inverse.padded, parallel)
            if _core.largest_magnitude(self._inverse.weights, parallel) <= least**-0.5:
                break
        upper.weights[:] = self._inverse.weights.T
        _core.whiten(Y.padded, upper.padded, Z.padded, parallel)
        self._Z = Z

    def solve(
        self, X: Table, entries: SparseRows, alpha: float, steps: int, parallel: _core.Parallel
    ) -> float:
        """Improve X in place, and return the objective without Y's penalty."""
        return _core.solve_least_squares(
            X=X.padded,
            Z=self._Z.padded,
            L=self._L.padded,
            inverse=self._inverse.padded,
            entries=entries,
            alpha=alpha,
            steps=steps,
            parallel=parallel,
        )
