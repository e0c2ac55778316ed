"""From users' factors to their lists."""

import reprlib
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.sparse import NO_INDICES, Floats, Indices, SparseRows, count_each
from shallownet.recommenders.factors import Factors
from shallownet.vectors.search import Exclusions, Lists, ProductIndex


class Audience(NamedTuple):
    """The users of one call of recommend."""

    ids: NDArray[Any]
    rows: Indices  # of each in `factors` and `seen`; negative for an unknown user
    factors: Factors
    seen: SparseRows

    @property
    def all_known(self) -> bool:
        return not np.count_nonzero(self.rows < 0)


class Filters(NamedTuple):
    allowed: Indices | None
    denied: Indices
    exclude_seen: bool


class Ranker:
    """One fitted model's items, ready to be searched."""

    def __init__(self, items: Factors, intercept: float, seen: SparseRows, implicit: bool) -> None:
        self._biased = bool(items.biases.any())
        self._parts = [items.vectors, items.biases[:, None]][: 1 + self._biased]
        self._intercept = intercept
        self._seen = seen
        self._implicit = implicit
        # Without biases, a user who has no entries gives every item the same score.
        self._has_ties = not self._biased and not seen.row_lengths().all()

    def rank(self, audience: Audience, n: int, filters: Filters, parallel: _core.Parallel) -> Lists:
        """An unknown user gets the most popular items."""
        if audience.all_known and not self._has_ties:
            return self._by_score(audience, audience.rows, n, filters, parallel)
        known = audience.rows >= 0
        if self._has_ties:
            known &= audience.seen.offsets[audience.rows + 1] > audience.seen.offsets[audience.rows]
        scored = self._by_score(audience, audience.rows[known], n, filters, parallel)
        if known.all():
            return scored
        popular = ProductIndex([self._popularity], filters.allowed).search(
            np.ones((1, 1), np.float32), n, Exclusions(filters.denied), parallel
        )
        lengths = np.full(len(known), popular.lengths[0])
        lengths[known] = scored.lengths
        is_scored = np.repeat(known, lengths)

        def mixed(own: NDArray[Any], shared: NDArray[Any]) -> NDArray[Any]:
            column = np.empty(len(is_scored), own.dtype)
            column[is_scored], column[~is_scored] = own, np.tile(shared, np.count_nonzero(~known))
            return column

        return Lists(
            mixed(scored.rows, popular.rows), mixed(scored.scores, popular.scores), lengths
        )

    def _by_score(
        self, audience: Audience, rows: Indices, n: int, filters: Filters, parallel: _core.Parallel
    ) -> Lists:
        vectors, biases = audience.factors
        queries = vectors.take(rows, axis=0)
        if self._biased:
            queries = np.concatenate([queries, np.ones((len(rows), 1), np.float32)], axis=1)
        index = (
            self._index if filters.allowed is None else ProductIndex(self._parts, filters.allowed)
        )
        own_rows = rows if filters.exclude_seen else NO_INDICES
        lists = index.search(
            queries, n, Exclusions(filters.denied, audience.seen, own_rows), parallel
        )
        # What all of a user's scores share stays out of the search, where it would cost precision.
        if np.count_nonzero(shared := biases.take(rows)) or self._intercept:
            lists.scores[:] += (shared + self._intercept).repeat(lists.lengths)
        return lists

    @cached_property
    def _index(self) -> ProductIndex:
        return ProductIndex(self._parts)

    @cached_property
    def _popularity(self) -> Floats:
        """The share of the users who have each item."""
        liked = self._seen.values > 0 if self._implicit else slice(None)
        counts = count_each(self._seen.columns[liked], len(self._parts[0]))
        return (counts / self._seen.n_rows).astype(np.float32)[:, None]


def refuse_unknown(audience: Audience, from_history: bool) -> None:
    unknown = audience.ids[audience.rows < 0].tolist()
    problem = "have no item that the model knows" if from_history else "are unknown"
    remedy = "" if from_history else "Pass their items as history=, or else "
    raise KeyError(
        f"{len(unknown):,} of the users {problem}: {reprlib.repr(unknown)}. "
        f"{remedy or 'Pass '}unknown='popular' to give them the most popular items"
    )
