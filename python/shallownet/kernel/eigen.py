"""The leading eigenpairs of a kernel matrix."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import blas
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, dense_rows
from shallownet.engine.moments import Doubles
from shallownet.engine.rows import float_type
from shallownet.engine.threads import blas_threads, count_threads
from shallownet.subspace.eigen import leading_eigh

_DENSE_SOLVER = 250  # rows; above it, ARPACK is faster


def leading_pairs(
    K: Matrix, k: int, n_threads: int | None, mean: Doubles | None = None
) -> tuple[Doubles, Doubles]:
    """Of a symmetric matrix: centred, if its columns' `mean` is given."""
    if (n := K.shape[0]) > max(_DENSE_SOLVER, 15 * k):
        # It fails on values that lie close together, as in LLE. NumPy's threads are still spinning.
        with suppress(ArpackNoConvergence), blas_threads(1):
            return _by_arpack(K, k, centre=mean is not None)
    check_bytes(32 * n * n, f"decomposing a kernel matrix of {n:,} rows")
    matrix = dense_rows(K, slice(None))
    if mean is not None:
        matrix += mean.mean() - mean - mean[:, None]
    return leading_eigh(matrix, k, count_threads(n_threads), singles=False)


def _by_arpack(K: Matrix, k: int, centre: bool) -> tuple[Doubles, Doubles]:
    n = K.shape[0]
    is_plain = isinstance(K, np.ndarray) and K.dtype == np.float64 and K.flags.c_contiguous

    def centred(v: Any) -> Any:
        return v - v.mean() if centre else v

    def multiply(v: Doubles) -> Doubles:
        v = centred(v).astype(float_type(K))
        return np.asarray(centred(blas.dsymv(1, K.T, v) if is_plain else K @ v), np.float64)

    start = np.random.default_rng(0).normal(size=n)
    if not multiply(start).any():
        return np.zeros(k), np.zeros((n, k))
    operator = LinearOperator((n, n), multiply, dtype=np.float64)
    values, vectors = eigsh(operator, k, which="LA", v0=start, tol=1e-10, maxiter=n // 10)
    return np.maximum(values[::-1], 0), vectors[:, ::-1]
