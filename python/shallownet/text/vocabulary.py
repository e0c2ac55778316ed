"""A model's words, and how a corpus maps onto them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.text.corpus import Corpus
from shallownet.vectors.keys import Key

NO_ROW = -1

# Subsampling never aims below this count. On a tiny text it would leave nothing to learn from.
_LOWEST_SUBSAMPLING_COUNT = 10


class Vocabulary(NamedTuple):
    keys: list[Key]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, counts: Counter[Key], min_count: int, max_vocab: int | None) -> "Vocabulary":
        _check_reached(min_count, max(counts.values()))
        kept = {key: count for key, count in counts.most_common(max_vocab) if count >= min_count}
        return cls(list(kept), np.fromiter(kept.values(), np.int64))

    def rows_in(self, corpus: Corpus) -> NDArray[np.intp]:
        """The row of each of the corpus's distinct words, or NO_ROW."""
        rows = np.full(len(corpus._counts), NO_ROW, np.intp)
        if not self.keys:
            return rows
        if corpus._integer_tokens == isinstance(self.keys[0], str):
            ours, theirs = ("strings", "integers")[:: 1 if corpus._integer_tokens else -1]
            raise TypeError(f"the model's words are {ours}, but this text's tokens are {theirs}")
        row_of: Mapping[Key, int] = {key: row for row, key in enumerate(self.keys)}
        step = 1 << 16  # rare words are many, and need not all be strings at once
        for start in range(0, len(rows), step):
            ids = np.arange(start, min(start + step, len(rows)))
            rows[ids] = [row_of.get(word, NO_ROW) for word in corpus._words(ids)]
        return rows

    def extended(
        self, corpus: Corpus, min_count: int, max_vocab: int | None
    ) -> tuple["Vocabulary", NDArray[np.intp]]:
        """Add the corpus's counts, and its frequent new words at the end. Also gives `rows_in`."""
        rows = self.rows_in(corpus)
        frequent = corpus._frequent_ids(min_count)
        room = None if max_vocab is None else max(max_vocab - len(self.keys), 0)
        new = frequent[rows[frequent] == NO_ROW][:room]
        if not self.keys:
            _check_reached(min_count, corpus._counts.max())
        rows[new] = len(self.keys) + np.arange(len(new))
        counts = np.concatenate([self.counts, np.zeros(len(new), np.int64)])
        known = rows != NO_ROW
        counts[rows[known]] += corpus._counts[known]
        return Vocabulary(self.keys + corpus._words(new), counts), rows

    def keep_probabilities(self, subsample: float | None) -> NDArray[np.float64]:
        """word2vec's rule: sqrt(t / count) + t / count, where t is `subsample` of all tokens."""
        if not subsample:
            return np.ones(len(self.counts))
        ratio = max(subsample * float(self.counts.sum()), _LOWEST_SUBSAMPLING_COUNT) / self.counts
        return np.minimum(np.sqrt(ratio) + ratio, 1)


def _check_reached(min_count: int, highest: int) -> None:
    if highest < min_count:
        raise ValueError(
            f"no word reaches min_count={min_count}: the most frequent occurs {highest} times. "
            "Lower min_count, or give more text"
        )
