"""The Gaussian kernel between many rows and a few centres."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from scipy import linalg

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, refuse_non_finite
from shallownet.engine.moments import Doubles, Moments, refuse_tiny
from shallownet.engine.origin import middle_of, origin_for
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import run_interruptibly

Gamma = Annotated[float | Literal["auto"], c.POSITIVE, c.one_of("auto")]


def choose_gamma(gamma: Any, X: Matrix, parallel: _core.Parallel) -> float:
    """With "auto", two rows at the typical distance have the kernel e^-2. X is checked too."""
    variance = float(Moments.of(X, parallel, clip=False).variance.sum())
    refuse_tiny(variance)
    return 1 / (variance or 1) if isinstance(gamma, str) else float(gamma)


def between(rows: Doubles, centres: Doubles, gamma: float) -> Doubles:
    """The kernel matrix, in double precision."""
    origin = middle_of(centres)
    left, right = ((each - origin) * math.sqrt(2 * gamma) for each in (rows, centres))
    matrix: Doubles = run_interruptibly(lambda: left @ right.T, len(rows) * centres.size / 500)
    matrix -= np.einsum("ij,ij->i", right, right) / 2
    matrix -= np.einsum("ij,ij->i", left, left)[:, None] / 2
    return np.exp(np.minimum(matrix, 0, out=matrix), out=matrix)


def least_ridge(centres: Doubles, gamma: float) -> float:
    """Below this, whitening would magnify the rounding of `features`. That grows with the rows'
    distance from the middle, up to where the kernel turns to float64."""
    gaps = centres - middle_of(centres)
    square = gamma * float(np.quantile(np.einsum("ij,ij->i", gaps, gaps), 0.9))
    return 1e-6 * min(max(square / 3, 1), 16) ** 2


def whitening(matrix: Doubles, ridge: float) -> Doubles:
    """An upper triangular T with T^T K T = I, after K gains `ridge` times its mean diagonal."""
    matrix[np.diag_indices(len(matrix))] += ridge * (matrix.diagonal().mean() or 1)
    try:
        return run_interruptibly(
            lambda: _inverse(np.linalg.cholesky(matrix).T), len(matrix) ** 3 / 500
        )
    except np.linalg.LinAlgError:
        raise ValueError("the kernel is not positive semi-definite, which landmarks need") from None


def _inverse(upper: Any) -> Doubles:
    """By halves, as SciPy's own does not hear Ctrl-C."""
    half = len(upper) // 2
    if half < 700:
        return np.asarray(linalg.lapack.dtrtri(upper)[0])
    first, second = _inverse(upper[:half, :half]), _inverse(upper[half:, half:])
    corner = -first @ upper[:half, half:] @ second
    return np.block([[first, corner], [np.zeros(corner.T.shape), second]])


def features(
    X: Matrix,
    centres: Doubles,
    gamma: float,
    mixer: Any,
    triangular: bool,
    parallel: _core.Parallel,
) -> Floats:
    """exp(-gamma |x - c|^2) for each row and centre, times the `mixer` unless that is None."""
    width = len(centres) if mixer is None else mixer.shape[1]
    check_bytes(4 * X.shape[0] * width, f"{X.shape[0]:,} rows of {width:,} features")
    origin = origin_for(X, middle_of(centres), parallel)
    rows, exact = Rows.of(X, origin, math.sqrt(gamma)), centres - origin
    scale, squares = float(rows.scale[0]), np.einsum("ij,ij->i", exact, exact)
    tables = Table.of(exact.T * (2 * scale)), Table.of(squares[None] * -(scale**2))
    table = None if mixer is None else Table.of(mixer)
    result = _core.radial_features(rows, *tables, exact, squares, table, triangular, parallel)
    if not np.isfinite(result[:, 0]).all():
        refuse_non_finite(X)
    return result
