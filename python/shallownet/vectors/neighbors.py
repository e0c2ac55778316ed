"""The nearest rows to many queries at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.sparse import Floats, Indices, SparseRows
from shallownet.interactions.arrays import FrameLibrary, make_frame
from shallownet.interactions.ids import id_array
from shallownet.storage.spill import pieces
from shallownet.vectors.keys import Key
from shallownet.vectors.search import Lists, check_lists

Metric = Annotated[Literal["cosine", "dot", "euclidean"], c.one_of("cosine", "dot", "euclidean")]

_LARGEST = 1e16  # products stay within float32


def unit_rows(matrix: NDArray[Any]) -> NDArray[np.float64]:
    """A zero row stays zero."""
    rows = matrix.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.where(lengths, lengths, 1)[:, None]
    return rows


def search(
    matrix: Floats,
    queries: NDArray[Any],
    own: NDArray[np.integer[Any]],
    candidates: Indices,
    n: int,
    metric: str,
    parallel: _core.Parallel,
) -> Lists:
    """`own` has a row for each query, of the rows that it must not get. `candidates` are sorted."""
    n = min(n, len(candidates))
    check_lists(len(queries), n)
    if metric != "cosine" and np.abs(queries).max(initial=0) > _LARGEST:
        raise ValueError(f"metric={metric!r} takes values of up to {_LARGEST:g}: scale them down")
    centre = np.zeros(matrix.shape[1], np.float32)
    prepared = unit_rows(queries) if metric == "cosine" else queries
    if metric == "euclidean" and n:
        # Far from the origin, rounding would leave many rows in doubt.
        centre[:] = np.median(matrix[candidates[:: len(candidates) // 100 + 1]], axis=0)
    if metric == "euclidean":
        prepared = np.column_stack([queries - centre, np.ones(len(queries), np.float32)])
    columns = np.sort(own, axis=1).astype(np.int32).ravel()
    offsets = np.arange(len(own) + 1) * own.shape[1]
    found = _core.top_rows(
        np.ascontiguousarray(prepared, np.float32),
        matrix,
        candidates,
        getattr(_core.Metric, metric.upper()),
        centre,
        n,
        SparseRows(offsets, columns, np.zeros(len(columns), np.float32)),
        np.arange(len(own), dtype=np.int32),
        parallel,
    )
    lists = Lists.without_gaps(*found)
    if metric == "cosine":
        lists.scores.clip(-1, 1, out=lists.scores)
    return _with_distances(lists, matrix, queries) if metric == "euclidean" else lists


def _with_distances(lists: Lists, matrix: Floats, queries: NDArray[Any]) -> Lists:
    """From the differences, so that equal vectors are at 0."""
    owners = np.repeat(np.arange(len(queries)), lists.lengths)
    distances = lists.scores
    for part in pieces(len(owners), matrix.shape[1]):
        gaps = np.subtract(matrix[lists.rows[part]], queries[owners[part]], dtype=np.float64)
        distances[part] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    order = np.lexsort((distances, owners))
    return Lists(lists.rows[order], distances[order], lists.lengths)


class Neighbors(Sequence[list[tuple[Key, float]]]):
    """For each query, a list of (key, score), best first.

    The flat arrays `queries` (positions), `keys`, `rows` and `scores` hold the lists end to end.
    """

    def __init__(self, all_keys: list[Key], lists: Lists) -> None:
        self._all_keys = all_keys
        self.rows, self.scores, self._lengths = lists
        self._offsets = np.concatenate([[0], np.cumsum(lists.lengths)])

    @property
    def queries(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self)), self._lengths)

    @cached_property
    def keys(self) -> NDArray[Any]:
        return np.fromiter(map(self._all_keys.__getitem__, self.rows.tolist()), object)

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A data frame with the columns query, key and score."""
        keys = id_array(self.keys.tolist(), "keys")
        return make_frame({"query": self.queries, "key": keys, "score": self.scores}, library)

    def __len__(self) -> int:
        return len(self._lengths)

    @overload
    def __getitem__(self, query: int) -> list[tuple[Key, float]]: ...
    @overload
    def __getitem__(self, query: slice) -> list[list[tuple[Key, float]]]: ...
    def __getitem__(self, query: Any) -> Any:
        at = range(len(self))[query]
        if isinstance(at, range):
            return [self[each] for each in at]
        part = slice(self._offsets[at], self._offsets[at + 1])
        keys = map(self._all_keys.__getitem__, self.rows[part].tolist())
        return list(zip(keys, self.scores[part].tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Neighbors of {len(self):,} queries, first {self[0] if len(self) else []}>"
