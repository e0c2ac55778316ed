"""Measures of a recommender's quality.

A ranking measure is a mean over the users in `test`, for whom each item there is relevant. A user
without a list scores 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shallownet.engine import constraints as c
from shallownet.engine.threads import parallel
from shallownet.interactions.ids import UNKNOWN, IdIndex, encode
from shallownet.interactions.interactions import as_interactions
from shallownet.recommenders.results import Recommendations

__all__ = ["mae", "map_at_k", "ndcg_at_k", "precision_at_k", "recall_at_k", "rmse"]


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(np.mean(_errors(actual, predicted) ** 2)))


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error."""
    return float(np.mean(np.abs(_errors(actual, predicted))))


def precision_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The hits among the first k, divided by k."""
    return Hits.find(test, top).precision(k)


def recall_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The hits among the first k, divided by the number of relevant items."""
    return Hits.find(test, top).recall(k)


def ndcg_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The sum of 1 / log2(1 + rank) over the hits among the first k, divided by its best value."""
    return Hits.find(test, top).ndcg(k)


def map_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The sum of the precisions at each hit among the first k, divided by min(k, relevant)."""
    return Hits.find(test, top).map(k)


def _errors(actual: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    a, b = np.asarray(actual, np.float64), np.asarray(predicted, np.float64)
    if a.shape != b.shape or not a.size:
        raise ValueError(f"the shapes must be equal and not empty; got {a.shape} and {b.shape}")
    if not np.isfinite(errors := a - b).all():
        raise ValueError("the values hold NaN or infinity")
    return errors


class Hits(NamedTuple):
    """The recommended items that are relevant, by user and then by rank."""

    ranks: NDArray[np.int64]
    ordinals: NDArray[np.int64]  # 1 for a user's first hit, and so on
    relevant: NDArray[np.int64]  # how many relevant items the hit's user has
    users: int

    @classmethod
    def find(cls, test: Any, top: Recommendations) -> "Hits":
        if not isinstance(top, Recommendations):
            raise TypeError(f"top must be a result of recommend; got {type(top).__name__}")
        test = as_interactions(test, zeros_are_missing=True)
        if not len(test):
            raise ValueError("the test set is empty")
        truth = test._entries().compress(add_up=False, parallel=parallel())
        rows = IdIndex(test.user_ids, "user").rows_of(encode(top.users, "users"))
        columns = IdIndex(test.item_ids, "item").rows_of(encode(top.items, "items"))
        wanted = truth.row_of_each_entry().astype(np.int64) << 32 | truth.columns
        given = rows.astype(np.int64) << 32 | columns
        found = wanted[np.minimum(np.searchsorted(wanted, given), len(wanted) - 1)] == given
        found &= (rows != UNKNOWN) & (columns != UNKNOWN)
        # A user who was asked for twice counts once.
        hits = np.unique(rows[found].astype(np.int64) << 32 | top.ranks[found])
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
        c.check("k", k, c.Count)
        return np.minimum(self.relevant, min(k, 2**32))

    def _mean(self, credits: NDArray[np.float64], k: int) -> float:
        c.check("k", k, c.Count)
        return float(credits[self.ranks <= k].sum() / self.users)
