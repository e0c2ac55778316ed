"""Which recommended items are relevant, and the ranking measures that follow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.sparse import pair_keys
from shallownet.engine.threads import parallel
from shallownet.interactions.ids import UNKNOWN, IdIndex, encode
from shallownet.interactions.interactions import Interactions, as_interactions
from shallownet.recommenders.results import Recommendations


def relevant_part(test: Any) -> Interactions:
    """The entries with a value above 0, or all if there are no values."""
    data = as_interactions(test, zeros_are_missing=True)
    if data.values is not None and data.values.min(initial=1) <= 0:
        data = data[data.values > 0]
    if not len(data):
        raise ValueError("the test data is empty, or has no value above 0")
    return data


class Hits(NamedTuple):
    """The recommended items that are relevant, by user and then by rank."""

    ranks: NDArray[np.int64]
    ordinals: NDArray[np.int64]  # 1 for a user's first hit, and so on
    relevant: NDArray[np.int64]  # how many relevant items the hit's user has
    users: int

    @classmethod
    def find(cls, test: Any, top: Recommendations, k: int) -> "Hits":
        if not isinstance(top, Recommendations):
            raise TypeError(f"top must be a result of recommend; got {type(top).__name__}")
        c.check("k", k, c.Count)
        if k > top.n:
            raise ValueError(f"a measure at k={k} needs lists of that length; these have n={top.n}")
        test = relevant_part(test)
        truth = test._entries().compress(add_up=False, parallel=parallel())
        rows = IdIndex(test.user_ids, "user").rows_of(encode(top.users, "users"))
        columns = IdIndex(test.item_ids, "item").rows_of(encode(top.items, "items"))
        wanted = pair_keys(truth.row_of_each_entry(), truth.columns)
        given = pair_keys(rows, columns)
        found = wanted[np.minimum(np.searchsorted(wanted, given), len(wanted) - 1)] == given
        found &= (rows != UNKNOWN) & (columns != UNKNOWN)
        # A user who was asked for twice counts once.
        hits = np.unique(pair_keys(rows[found], top.ranks[found]))
        users, ranks = np.divmod(hits, 2**32)
        ordinals = np.arange(1, len(hits) + 1) - np.searchsorted(users, users)
        lengths = truth.row_lengths()
        return cls(ranks, ordinals, lengths[users], int(np.count_nonzero(lengths)))

    def precision(self, k: int) -> float:
        return self._mean(np.ones(len(self.ranks)), k) / k

    def recall(self, k: int) -> float:
        return self._mean(1 / self.relevant, k)

    def ndcg(self, k: int) -> float:
        best = np.cumsum(1 / np.log2(2 + np.arange(self.relevant.max(initial=0))))
        return self._mean(1 / np.log2(1 + self.ranks) / best[self._possible(k) - 1], k)

    def map(self, k: int) -> float:
        return self._mean(self.ordinals / self.ranks / self._possible(k), k)

    def _possible(self, k: int) -> NDArray[np.int64]:
        return np.minimum(self.relevant, min(k, 2**32))

    def _mean(self, credits: NDArray[np.float64], k: int) -> float:
        return float(credits[self.ranks <= k].sum() / self.users)
