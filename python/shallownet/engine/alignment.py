"""Arrays that arrive in a message may start at any byte, which the kernels do not allow."""

from functools import partial
from typing import Any

import numpy as np

from shallownet.engine.sparse import is_sparse


def aligned(value: Any) -> Any:
    """The value, with a copy of each such array in it."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(aligned, value))
    if isinstance(value, partial):
        return partial(value.func, *aligned(value.args), **value.keywords)
    if is_sparse(value) and value.format == "csr":
        arrays = value.data, value.indices, value.indptr
        if not all(array.flags.aligned for array in arrays):
            return type(value)(aligned(arrays), value.shape)
    return value
