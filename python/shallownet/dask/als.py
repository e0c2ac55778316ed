"""ALS. Each worker holds the entries of a range of users and one of items, and solves those."""

from functools import partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet.dask.cluster import Cluster, Future
from shallownet.engine.sparse import Entries, SparseRows, count_each
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.interactions.ids import Coded, GrowingIds, IdIndex, Ids
from shallownet.interactions.interactions import Interactions
from shallownet.recommenders import inputs
from shallownet.recommenders.als import ALS, AlternatingTrainer
from shallownet.recommenders.factors import ITEMS, USERS
from shallownet.recommenders.least_squares import FixedSide
from shallownet.recommenders.trainer import Job

_Bounds = NDArray[np.intp]


class ClusterALS(AlternatingTrainer):
    def __init__(self, model: ALS, cluster: Cluster, data: Any, seed: int) -> None:
        self._cluster = cluster
        chunks = cluster.chunks(data)
        chunks = cluster.map(
            partial(_read, cluster.model), list(compress(chunks, cluster.lengths(chunks)))
        )
        tallies = cluster.gather(_tallies, chunks)
        ids, self._bounds = zip(
            *(_ranges(each, cluster.size) for each in zip(*tallies, strict=True)), strict=True
        )
        entries = cluster.map(partial(_entries, ids), chunks)
        self._shares = [
            cluster.regroup(
                partial(_split, side, bounds),
                partial(_join, bounds, len(ids[1 - side]), cluster.threads),
                cluster.size,
                entries,
            )
            for side, bounds in enumerate(self._bounds)
        ]
        seen = _stacked(self._shares[USERS], cluster, len(ids[USERS]))
        inputs.check_interest(seen)
        super().__init__(model, Job(ids[USERS], ids[ITEMS], seen, None, False, seed))

    def _solve(self, side: int, X: Table, Y: Table) -> float:
        rows = [X.weights[a:b] for a, b in pairwise(self._bounds[side])]
        solve = partial(
            _solve, Y.weights, self._l2, self._alpha, self._steps, self._cluster.threads
        )
        results = self._cluster.gather(solve, self._shares[side], rows, pinned=True)
        for own, (solved, _, _) in zip(rows, results, strict=True):
            own[:] = solved
        return float(sum(objective for _, objective, _ in results) + results[0][2])


def _read(model: ALS, frame: Any) -> Interactions:
    inputs.check_entries(model, data := Interactions(frame), "")
    return data


def _tallies(data: Interactions) -> list[tuple[Ids, NDArray[np.int64]]]:
    return [(ids, count_each(codes, len(ids))) for ids, codes in (data._users, data._items)]


def _ranges(tallies: Any, count: int) -> tuple[Ids, _Bounds]:
    """All the ids of a side, and ranges of them that have as many entries each."""
    joined = GrowingIds()
    for ids, _ in tallies:
        joined.append(Coded(ids, np.arange(len(ids), dtype=np.int32)))
    ids, codes = joined.finish(from_text=False)
    ends = np.bincount(codes, np.concatenate([counts for _, counts in tallies])).cumsum()
    return ids, np.append(ends.searchsorted(np.arange(count) * ends[-1] / count), len(ids))


def _entries(ids: tuple[Ids, Ids], data: Interactions) -> Entries:
    return data._entries(IdIndex(ids[USERS], "user"), IdIndex(ids[ITEMS], "item"))


def _split(side: int, bounds: _Bounds, entries: Entries) -> list[Any]:
    rows, columns = entries[:2] if side == USERS else entries[1::-1]
    values = np.ones(len(rows), np.float32) if entries.values is None else entries.values
    masks = ((first, (first <= rows) & (rows < end)) for first, end in pairwise(bounds.tolist()))
    return [(rows[own] - first, columns[own], values[own]) for first, own in masks]


def _join(bounds: _Bounds, width: int, threads: int, index: int, parts: list[Any]) -> SparseRows:
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    shape = int(bounds[index + 1] - bounds[index]), width
    return Entries(rows, columns, values, shape).compress(True, parallel(threads))


def _stacked(shares: list[Future], cluster: Cluster, rows: int) -> SparseRows:
    """A fitted model keeps its entries, to leave them out of its lists."""
    whole = SparseRows.allocate(rows, sum(cluster.gather(lambda share: len(share.columns), shares)))
    row = 0
    for share in shares:
        offsets, columns, values = share.result()
        own = slice(start := whole.offsets[row], start + len(columns))
        whole.columns[own], whole.values[own] = columns, values
        whole.offsets[row : row + len(offsets)] = start + offsets
        row += len(offsets) - 1
    return whole


def _solve(
    Y: Any, l2: float, alpha: float, steps: int, threads: int, entries: SparseRows, X: Any
) -> tuple[Any, float, float]:
    """The new rows, their objective, and Y's penalty."""
    workers, table = parallel(threads), Table.of(X)
    fixed = FixedSide(Table.of(Y), l2, Table(*Y.shape), workers)
    objective = fixed.solve(table, entries, alpha, steps, workers) if len(X) else 0
    return table.weights, objective, fixed.penalty
