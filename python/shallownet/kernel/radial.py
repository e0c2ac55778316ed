"""The Gaussian kernel between many rows and a few centres."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from scipy import linalg

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.estimator import Matrix, refuse_non_finite
from shallownet.engine.moments import Doubles, Moments, refuse_tiny
from shallownet.engine.origin import origin_for
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table, check_bytes
from shallownet.engine.threads import run_interruptibly

Gamma = Annotated[float | Literal["auto"], c.POSITIVE, c.one_of("auto")]

_RIDGE = 1e-6  # of the mean diagonal; below it, whitening would magnify float32's rounding


def choose_gamma(gamma: Any, X: Matrix, parallel: _core.Parallel) -> float:
    """With "auto", two rows at the typical distance have the kernel e^-2. X is checked too."""
    variance = float(Moments.of(X, parallel, clip=False).variance.sum())
    refuse_tiny(variance)
    return 1 / (variance or 1) if isinstance(gamma, str) else float(gamma)


def among(centres: Doubles, gamma: float) -> Doubles:
    """The kernel matrix of the centres, in double precision."""
    scaled = (centres - centres.mean(axis=0)) * math.sqrt(gamma)
    matrix: Doubles = run_interruptibly(
        lambda: scaled @ scaled.T, len(centres) * centres.size / 500
    )
    squares = matrix.diagonal().copy()
    matrix *= 2
    matrix -= squares
    matrix -= squares[:, None]
    return np.exp(np.minimum(matrix, 0, out=matrix), out=matrix)


def whitening(matrix: Doubles) -> Doubles:
    """An upper triangular T for which T^T K T is nearly I. It overwrites K."""
    matrix[np.diag_indices(len(matrix))] += _RIDGE * (matrix.diagonal().mean() or 1)

    def invert() -> Doubles:
        lower = np.linalg.cholesky(matrix)
        inverse: Doubles = linalg.lapack.dtrtri(lower.T, overwrite_c=True)[0]
        return inverse

    try:
        return run_interruptibly(invert, cells=len(matrix) ** 3 / 500)
    except np.linalg.LinAlgError:
        raise ValueError("the kernel is not positive semi-definite, which landmarks need") from None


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
    origin = origin_for(X, centres.mean(axis=0), parallel)
    rows = Rows.of(X, origin, math.sqrt(gamma))
    scaled = (centres - origin) * float(rows.scale[0])
    offsets = Table.of(-np.einsum("ij,ij->i", scaled, scaled)[None])
    scaled *= 2
    table = None if mixer is None else Table.of(mixer)
    result = _core.radial_features(rows, Table.of(scaled.T), offsets, table, triangular, parallel)
    if not np.isfinite(result[:, 0]).all():
        refuse_non_finite(X)
    return result
