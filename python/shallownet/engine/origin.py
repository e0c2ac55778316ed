"""The point from which distances are computed, so that rounding does not lose them."""

from typing import Any

import numpy as np
from scipy import sparse

from shallownet import _core
from shallownet.engine.matrices import Matrix
from shallownet.engine.moments import Doubles
from shallownet.engine.rows import float_type


def middle_of(rows: Any) -> Any:
    """The median of some dense rows. One huge row would take the mean far from all the others."""
    some = np.sort(rows[:: len(rows) // 32 + 1], axis=0)
    return some[len(some) // 2]


def origin_for(X: Matrix, wanted: Any, parallel: _core.Parallel) -> Doubles:
    """As near to `wanted` as X allows. Of sparse rows, only features that all store can move."""
    if sparse.issparse(X):
        none = np.zeros(0)
        everywhere = np.diff(X.indptr).all()
        counts = _core.feature_moments(X, none, none, parallel)[0] if everywhere else 0
        wanted = np.where(counts == X.shape[0], wanted, 0)
    origin: Doubles = wanted.astype(float_type(X)).astype(np.float64)
    return origin


def from_origin(X: Matrix, origin: Doubles) -> Matrix:
    """A copy in double precision."""
    if not sparse.issparse(X):
        return X - origin
    return sparse.csr_array((X.data - origin[X.indices], X.indices, X.indptr), X.shape)
