"""The properties of implicit feedback that the default settings adapt to."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Floats


class Feedback(NamedTuple):
    """Only users and items that have entries count."""

    per_user: float  # entries, on average
    per_item: float
    density: float
    typical_value: float  # the geometric mean of the positive ones, which a few huge ones leave be

    @classmethod
    def of(
        cls, values: Floats, user_counts: NDArray[np.int64], item_counts: NDArray[np.int64]
    ) -> "Feedback":
        users, items = int(np.count_nonzero(user_counts)), int(np.count_nonzero(item_counts))
        positive = values[values > 0]
        typical = math.exp(np.log(positive, out=positive).mean(dtype=np.float64))
        entries = len(values)
        return cls(entries / users, entries / items, entries / users / items, typical)
