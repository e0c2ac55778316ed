"""The properties of implicit feedback that the default settings adapt to."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Floats
from shallownet.storage.spill import pieces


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
        logs, count = 0.0, 0
        for piece in pieces(len(values)):
            positive = values[piece][values[piece] > 0]
            logs, count = logs + np.log(positive).sum(dtype=np.float64), count + len(positive)
        typical = math.exp(logs / count)
        entries = len(values)
        return cls(entries / users, entries / items, entries / users / items, typical)
