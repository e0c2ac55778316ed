"""The decomposition in float64, for singular values too far apart for the kernels."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import dense_rows
from shallownet.engine.moments import Doubles
from shallownet.engine.threads import run_interruptibly
from shallownet.engine.transformer import row_slices
from shallownet.subspace.scatter import Scatter
from shallownet.subspace.tall import descending_eigh

_FORMED = 2048  # the most dimensions, or rows, at which a dense method is the faster
_RESOLVED = 1e-5  # the share of a sum that float32 still tells from rounding, with room to spare


def is_resolved(scatter: Scatter, values: Doubles, axes: Doubles | None) -> bool:
    """Whether the eigenvalues stand clear of float32's rounding.

    `axes` are given if they come from the formed scatter matrix of centred rows alone. Its errors
    follow each feature's own scale, and otherwise they follow the largest eigenvalue.
    """
    values = values[: scatter.moments.rows - scatter.centred]  # any others are zero by right
    if not len(values) or values[-1] >= _RESOLVED * values[0]:
        return True
    if axes is None:
        return False
    sizes = scatter.moments.rows * scatter.scale**2 * scatter.moments.variance
    noise = _RESOLVED * np.einsum("j,jk->k", sizes, np.square(axes[:, : len(values)]))
    # Rows in float32 have few more digits than their products.
    return bool(scatter.X.dtype != np.float64 or (values >= noise).all())


def decompose(scatter: Scatter, width: int) -> tuple[Doubles, Doubles]:
    """The scatter's leading eigenvalues and eigenvectors, from LAPACK or ARPACK."""
    X, sketch, (n, d) = scatter.X, scatter.precise_sketch, scatter.X.shape
    centre = scatter.own_mean * scatter.centred

    def dense(part: slice) -> Doubles:
        scaled = dense_rows(X, part)
        scaled -= centre
        scaled *= scatter.scale
        return scaled

    height = max(n + len(sketch), width)
    if height * d <= _FORMED**2 / 4 or height <= min(
        d, 3 * width if sparse.issparse(X) else _FORMED
    ):
        check_bytes(32 * height * d, f"the decomposition of {height:,} rows of {d:,} features")
        stack = np.vstack([dense(slice(0, n)), sketch, np.zeros((height - n - len(sketch), d))])
        _, roots, V = run_interruptibly(
            lambda: np.linalg.svd(stack, full_matrices=False),
            cells=stack.size * min(height, d) / 50,
        )
        return roots[:width] ** 2, V[:width].T
    if d <= max(_FORMED, 3 * width):
        matrix = sketch.T @ sketch
        for part in row_slices(n, d):
            rows = dense(part)
            matrix += rows.T @ rows
        values, vectors = descending_eigh(matrix)
        return values[:width], vectors[:, :width]

    def multiply(v: Doubles) -> Doubles:
        total: Doubles = sketch.T @ (sketch @ v)
        if sparse.issparse(X):
            codes = (X @ v - centre @ v) * scatter.scale**2
            return total + X.T @ codes - centre * codes.sum()  # type: ignore[no-any-return]
        for rows in map(dense, row_slices(n, d)):
            total += rows.T @ (rows @ v)
        return total

    start = np.random.default_rng(0).normal(size=d)
    values, vectors = eigsh(
        LinearOperator((d, d), multiply, dtype=float), width, v0=start, tol=1e-6
    )
    return np.maximum(values[::-1], 0), vectors[:, ::-1]
