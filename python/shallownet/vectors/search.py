"""Exact search for the highest dot products."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.limits import check_bytes
from shallownet.engine.sparse import NO_INDICES, Floats, Indices, SparseRows

_CELLS_AT_ONCE = 1 << 18  # in the cache, and soon enough for Ctrl-C
_NO_ROWS = SparseRows.allocate(0, 0)


class Lists(NamedTuple):
    """Each query's matches, best first, end to end."""

    rows: Indices
    scores: Floats
    lengths: Indices

    @staticmethod
    def without_gaps(rows: Indices, scores: Floats, lengths: Indices) -> "Lists":
        """From a row of slots for each query, of which the leading ones are filled."""
        n = rows.shape[1]
        if not np.count_nonzero(lengths < n):
            return Lists(rows.ravel(), scores.ravel(), lengths)
        filled = np.arange(n) < lengths[:, None]
        return Lists(rows[filled], scores[filled], lengths)


def check_lists(queries: int, n: int) -> None:
    if queries * n > _CELLS_AT_ONCE:
        check_bytes(32 * queries * n, f"a list of {n:,} for each of {queries:,}")


class Exclusions(NamedTuple):
    denied: Indices = NO_INDICES  # sorted rows that no query gets
    own: SparseRows = _NO_ROWS  # query q gets none of the columns of row own_rows[q]
    own_rows: Indices = NO_INDICES


class ProductIndex:
    """A copy of some rows of matrices that stand side by side, laid out for the search kernel.

    The longest rows come first. Of equal scores, the earlier one in that order wins.
    """

    def __init__(self, parts: list[Floats], rows: Indices | None = None) -> None:
        size = _core.PANEL_ITEMS
        rows = np.arange(len(parts[0]), dtype=np.int32) if rows is None else rows
        dim = sum(part.shape[1] for part in parts)
        step = (_CELLS_AT_ONCE // (dim * size) + 1) * size
        pieces = [slice(start, start + step) for start in range(0, len(rows), step)]

        def gather(some: Indices) -> Floats:
            return np.hstack([part[some] for part in parts])

        norms: NDArray[np.float64] = np.empty(len(rows))
        for piece in pieces:
            vectors = gather(rows[piece]).astype(np.float64)
            norms[piece] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        order = np.argsort(-norms, kind="stable")
        self._rows = rows[order]
        self._longest = norms[order[::size]].astype(np.float32)
        self._panels = np.empty((len(self._longest), dim, size), np.float32)
        padded = np.resize(self._rows, len(self._longest) * size)
        for piece in pieces:
            panels = gather(padded[piece]).reshape(-1, size, dim).transpose(0, 2, 1)
            self._panels[piece.start // size : piece.stop // size] = panels

    def search(
        self, queries: Floats, n: int, exclusions: Exclusions, parallel: _core.Parallel
    ) -> Lists:
        n = min(n, len(self._rows))
        check_lists(len(queries), n)
        found = _core.top_products(
            queries, self._panels, self._longest, self._rows, n, *exclusions, parallel
        )
        return Lists.without_gaps(*found)
