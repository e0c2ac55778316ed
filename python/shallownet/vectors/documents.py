"""A vector for each document: the mean of its words'."""

import reprlib
from collections.abc import Iterable
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from shallownet.engine.sparse import Floats
from shallownet.vectors.keys import is_key, missing_key
from shallownet.vectors.neighbors import unit_rows

if TYPE_CHECKING:
    from shallownet.vectors.vectors import Vectors

_AT_ONCE = 1000


def mean_vectors(vectors: "Vectors", documents: Any, normalize: bool) -> Floats:
    from scipy.sparse import csr_array

    if isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
        raise TypeError(f"documents must be a list of them; got {reprlib.repr(documents)}")
    if hasattr(documents, "columns"):
        raise TypeError("got a data frame: pass its column of documents")
    matrix, remaining = vectors.matrix, iter(documents)
    parts = [np.zeros((0, vectors.dim), np.float32)]
    while batch := list(map(_tokens, islice(remaining, _AT_ONCE))):
        tokens = list(chain.from_iterable(batch))
        rows = vectors._find(tokens)
        known = rows >= 0
        if tokens and not known.any():
            _refuse_other_kind(tokens[0], vectors)
        ends = np.cumsum([0, *map(len, batch)])
        offsets, rows = np.concatenate([[0], np.cumsum(known)])[ends], rows[known]
        lengths = np.diff(offsets)
        shares = np.repeat(1 / np.maximum(lengths, 1), lengths)
        source = matrix
        if normalize:
            used, rows = np.unique(rows, return_inverse=True)
            source = unit_rows(matrix[used]).astype(np.float32)
        means = csr_array((shares.astype(np.float32), rows, offsets), (len(batch), len(source)))
        parts.append(means @ source)
    return np.concatenate(parts)


def _tokens(document: Any) -> list[Any]:
    if isinstance(document, str):
        return document.split()
    if isinstance(document, bytes) or not isinstance(document, Iterable):
        raise TypeError(f"a document is a string or a list of tokens; got {reprlib.repr(document)}")
    return document.tolist() if isinstance(document, np.ndarray) else list(document)


def _refuse_other_kind(token: Any, vectors: "Vectors") -> None:
    """Strings among integer keys, or the reverse, would give zeros for every document."""
    if not is_key(token) or all(isinstance(key, str) != isinstance(token, str) for key in vectors):
        raise missing_key(token, vectors._rows)
