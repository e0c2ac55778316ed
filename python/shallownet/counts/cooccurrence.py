"""How often each word occurs near each other."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.sparse import SparseRows
from shallownet.engine.threads import parallel
from shallownet.storage.saving import Saveable
from shallownet.text.corpus import Corpus, Text
from shallownet.text.vocabulary import Vocabulary
from shallownet.text.window_model import Window
from shallownet.vectors.keys import Key, index_keys

Decay = Annotated[Literal["none", "linear", "harmonic"], c.one_of("none", "linear", "harmonic")]


class Cooccurrence(Saveable):
    """What `cooccurrence` returns. `counts["a", "b"]` is one cell.

    Attributes
    ----------
    keys : list
        The word of each row and column, most frequent first.
    counts : ndarray
        How often each word occurs.
    matrix : scipy.sparse.csr_array
        Symmetric, of float32.
    """

    def __init__(self, keys: list[Key], counts: NDArray[np.int64], cells: tuple[Any, ...]) -> None:
        self._restore({"keys": keys, "counts": counts, "cells": cells})

    @property
    def matrix(self) -> Any:
        return self._cells.to_scipy(len(self.keys))

    def __getitem__(self, pair: tuple[Key, Key]) -> float:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise TypeError(f"a cell is named by two words; got {pair!r}")
        if unknown := [key for key in pair if key not in self._rows]:
            raise KeyError(f"{unknown[0]!r} is not among the counted words")
        row, column = map(self._rows.__getitem__, pair)
        stored = slice(*self._cells.offsets[row : row + 2])
        return float(self._cells.values[stored][self._cells.columns[stored] == column].sum())

    def __repr__(self) -> str:
        return f"<Cooccurrence: {len(self.keys):,} words, {len(self._cells.values):,} cells>"

    def _state(self) -> dict[str, Any]:
        return {"keys": self.keys, "counts": self.counts, "cells": tuple(self._cells)}

    def _restore(self, state: dict[str, Any]) -> None:
        self._rows = index_keys(state["keys"])
        self.keys: list[Key] = list(self._rows)
        self.counts: NDArray[np.int64] = state["counts"]
        self._cells = SparseRows(*state["cells"])
        self._cells.check((len(self.keys),) * 2)


def cooccurrence(
    corpus: Corpus | Text,
    window: Window = 5,
    *,
    min_count: c.Count = 1,
    max_vocab: c.OptionalCount = None,
    decay: Decay = "none",
    encoding: c.Encoding = "utf-8",
    n_threads: c.Threads = None,
    progress: c.Switch = "auto",
) -> Cooccurrence:
    """Count the pairs of words that are at most `window` apart in a sentence.

    Parameters
    ----------
    corpus, min_count, max_vocab, encoding, n_threads, progress
        As for `Word2Vec`. Words outside the vocabulary are dropped first, and the gaps close.
    decay
        What a pair at the distance d counts: 1 for "none", 1 - (d - 1) / window for "linear", as in
        word2vec, or 1 / d for "harmonic", as in GloVe.

    Examples
    --------
    >>> import shallownet as sn
    >>> counts = sn.cooccurrence([["I", "like", "NLP"], ["I", "like", "tea"]], window=1)
    >>> counts["I", "like"], counts["like", "tea"], counts["I", "tea"]
    (2.0, 1.0, 0.0)
    """
    c.check("window", window, Window)
    c.check("min_count", min_count, c.Count)
    c.check("max_vocab", max_vocab, c.OptionalCount)
    c.check("decay", decay, Decay)
    c.check("n_threads", n_threads, c.Threads)
    if not isinstance(corpus, Corpus):
        corpus = Corpus(corpus, encoding=encoding, n_threads=n_threads, progress=progress)
    words, rows = Vocabulary([], np.zeros(0, np.int64)).extended(corpus, min_count, max_vocab)
    distances = np.arange(1, int(window) + 1)
    weights = {
        "none": np.ones(len(distances)),
        "linear": distances[::-1] / len(distances),
        "harmonic": 1 / distances,
    }[decay]
    cells = _core.count_cooccurrences(
        corpus._tokens, rows, len(words.keys), weights, parallel(n_threads)
    )
    return Cooccurrence(words.keys, words.counts, cells)
