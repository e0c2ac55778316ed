"""The caller's rows as the kernels read them: centred and scaled on the way, and never copied."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.sparse import NO_FLOATS, Floats
from shallownet.engine.tables import Table


def float_type(X: Any) -> np.dtype[Any]:
    """Of results computed from X, which may hold bytes."""
    return np.result_type(X.dtype, np.float32)


class Rows(NamedTuple):
    """A kernel sees (x - centre) * scale. Of sparse rows it centres only the stored cells, unless
    it needs them dense."""

    X: Any
    centre: NDArray[Any] = NO_FLOATS
    scale: Floats = NO_FLOATS

    @classmethod
    def of(cls, X: Any, centre: NDArray[Any] | None, scale: float) -> "Rows":
        centre = NO_FLOATS if centre is None else centre.astype(float_type(X), copy=False)
        return cls(X, centre, np.full(X.shape[1], scale, np.float32))

    def times(self, W: Table, parallel: _core.Parallel, offset: Table | None = None) -> Floats:
        """The product with W, plus an offset of one row."""
        codes = np.empty((self.X.shape[0], width := W.weights.shape[1]), np.float32)
        _core.project_rows(self, W, offset or Table(1, width), codes, parallel)
        return codes
