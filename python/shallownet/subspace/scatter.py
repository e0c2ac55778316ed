"""The scatter matrix, whose leading eigenvectors are the components. It is seldom formed."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from shallownet import _core
from shallownet.engine.matrices import Matrix
from shallownet.engine.moments import Doubles, Moments, unit_scale
from shallownet.engine.rows import Rows, float_type
from shallownet.engine.sparse import NO_FLOATS, Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import run_interruptibly
from shallownet.engine.transformer import row_slices, rows_at

ALL_ROWS = (0, 1, 0)


class Earlier(NamedTuple):
    """What is kept of the batches before this one."""

    moments: Moments
    sketch: Doubles  # a few rows with nearly the same scatter as theirs


class Operator(Protocol):
    size: int

    def multiply(self, W: Table, Y: Table) -> float: ...

    def formed(self) -> Doubles: ...


class Scatter:
    """Z^T Z + F^T F, where Z is X, less its mean if `centred`, and F stands for earlier batches.

    Both are multiplied by `scale`, which brings the rows' mean squared norm near 1.
    """

    def __init__(
        self,
        X: Matrix,
        centred: bool,
        earlier: Earlier | None,
        parallel: _core.Parallel,
        own: Moments | None = None,
    ) -> None:
        """`own` are the moments of X, if they are known."""
        self.X = X
        self.size: int = X.shape[1]
        self.centred = centred
        self._parallel = parallel
        self.moments = own = own or Moments.of(X, parallel, clip=False)
        sketch = np.zeros((0, self.size))
        if earlier is not None:
            before, sketch = earlier
            self.moments = before.merged(own)
            if centred:
                weight = math.sqrt(before.rows * own.rows / self.moments.rows)
                sketch = np.vstack([sketch, weight * (own.mean - before.mean)])
        square = float(self.moments.variance.sum())
        square += 0 if centred else float(np.square(self.moments.mean).sum())
        self.scale = unit_scale(square)
        self.trace = self.moments.rows * square * self.scale**2
        self.own_mean = own.mean
        self.precise_sketch: Doubles = sketch * self.scale
        self.sketch: Floats = self.precise_sketch.astype(np.float32)

        # What the reader cannot take from each row is taken from the products.
        exact = own.presence == 1 if sparse.issparse(X) else np.True_
        centre = np.where(exact, own.mean, 0).astype(float_type(X))
        self._centred_rows = Rows.of(X, centre if centre.any() else None, self.scale)
        self._rest = (own.mean - centre) * self.scale
        self._rows = self._centred_rows if centred else Rows.of(X, None, self.scale)
        self._shift = NO_FLOATS
        if centred and np.square(self._rest).sum() > 1e-10:
            self._shift = self._rest.astype(np.float32)

    def multiply(self, W: Table, Y: Table, batch: tuple[int, int, int] = ALL_ROWS) -> float:
        """Y = S W, estimated from one of some random parts of X: (index, count, seed).

        Returns the part's share of the rows, by which Y has been multiplied.
        """
        taken = _core.scatter_product(self._rows, self._shift, batch, W, Y, False, self._parallel)
        share: float = taken / self.X.shape[0]
        if len(self.sketch):
            rows = Rows.of(self.sketch, None, math.sqrt(share))
            _core.scatter_product(rows, NO_FLOATS, ALL_ROWS, W, Y, True, self._parallel)
        return share

    def formed(self) -> Doubles:
        mean = self.own_mean
        rows = Rows.of(self.X, mean, self.scale)
        matrix = _core.gram_matrix(rows, None, self._parallel)
        return self._completed(
            matrix, (mean - rows.centre) * self.scale, mean * self.scale, self.sketch
        )

    def in_basis(self, W: Table) -> tuple[Doubles, Doubles]:
        """W^T S W, and the mean of all rows in the same terms."""
        width = W.weights.shape[1]
        vectors = np.stack([self._rest, self.own_mean * self.scale, self.moments.mean * self.scale])
        rest, own_mean, mean = Rows(vectors).times(W, self._parallel).astype(np.float64)
        offset, matrix = Table.of(-rest[None]), np.zeros((width, width))
        for part in row_slices(self.X.shape[0], width):
            rows = self._centred_rows._replace(X=rows_at(self.X, part))
            codes = rows.times(W, self._parallel, offset)
            matrix += _core.gram_matrix(Rows(codes), None, self._parallel)
        sketch = Rows(self.sketch).times(W, self._parallel)
        return self._completed(matrix, np.zeros(width), own_mean, sketch), mean

    def _completed(self, matrix: Doubles, rest: Doubles, mean: Doubles, sketch: Floats) -> Doubles:
        """From the scatter around a point `rest` short of the mean. Far from the origin, float32
        would lose the variance in the mean, so that is added here."""
        n = self.X.shape[0]
        if np.square(rest).sum() > 1e-12:
            matrix -= np.outer(n * rest, rest)
        if not self.centred:
            matrix += np.outer(n * mean, mean)
        if len(sketch):
            matrix += _core.gram_matrix(Rows(sketch), None, self._parallel)
        return matrix

    def transposed(self) -> "Transposed":
        """A copy of the data, for when it has fewer rows than columns."""

        def transpose() -> Matrix:
            X = self.X
            if sparse.issparse(X):
                centre = self._rows.centre
                values = (X.data - centre[X.indices] if len(centre) else X.data) * self.scale
                arrays = values.astype(np.float32, copy=False), X.indices, X.indptr
                return sparse.csr_array(arrays, X.shape).T.tocsr()
            columns = np.empty((self.size, len(X) + len(self.sketch)), np.float32)
            for part in row_slices(*X.shape):
                rows = X[part] - self.own_mean if self.centred else X[part]
                columns[:, : len(X)][:, part] = rows.T * self.scale
            columns[:, len(X) :] = self.sketch.T
            return columns

        columns = run_interruptibly(transpose, cells=self.X.size)
        return Transposed(columns, self.centred and sparse.issparse(self.X), self._parallel)


class Transposed:
    """Z Z^T, which has the scatter's eigenvalues. With `centring`, Z's columns lose their means."""

    def __init__(self, columns: Matrix, centring: bool, parallel: _core.Parallel) -> None:
        self.size: int = columns.shape[1]
        self._rows = Rows(columns)
        self._centring = centring
        self._parallel = parallel

    def multiply(self, W: Table, Y: Table) -> float:
        _core.scatter_product(
            self._rows, NO_FLOATS, ALL_ROWS, self._centre(W), Y, False, self._parallel
        )
        if self._centring:
            Y.weights -= Y.weights.mean(axis=0, dtype=np.float64).astype(np.float32)
        return 1

    def formed(self) -> Doubles:
        matrix = _core.gram_matrix(self._rows, None, self._parallel)
        if self._centring:
            matrix -= matrix.mean(axis=0)
            matrix -= matrix.mean(axis=1, keepdims=True)
        return matrix

    def to_features(self, U: Table) -> Table:
        """Z^T U"""
        width = U.weights.shape[1]
        V = Table(self._rows.X.shape[0], width)
        _core.project_rows(self._rows, self._centre(U), Table(1, width), V.weights, self._parallel)
        return V

    def _centre(self, W: Table) -> Table:
        if not self._centring:
            return W
        return Table.of(W.weights - W.weights.mean(axis=0, dtype=np.float64).astype(np.float32))
