"""Random walks, as the kernels take them. cpp/graphs/walks.hpp has the rule."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.sparse import Indices, SparseRows, count_each

NO_NODE = -1

Bias = Annotated[float, c.number(1e-30, below=1e30)]
Rounds = Annotated[int, c.integer(1, 10**9)]
WalkLength = Annotated[int, c.integer(2, 100_000)]

_NODES_AT_ONCE = 1 << 21


class Walks(NamedTuple):
    graph: SparseRows
    cells: NDArray[np.uint32]
    totals: NDArray[np.float64]
    symmetric: bool
    p: float = 1.0
    q: float = 1.0
    length: int = 80
    rounds: int = 10

    @classmethod
    def on(cls, graph: SparseRows, symmetric: bool, parallel: _core.Parallel) -> "Walks":
        if len(graph.values):
            return cls(graph, *_core.prepare_walks(graph, parallel), symmetric)
        return cls(graph, np.zeros(0, np.uint32), np.zeros(0), symmetric)

    def batches(self, seed: int, parallel: _core.Parallel) -> Iterator[Indices]:
        """A row for each walk, padded with NO_NODE."""
        total, step = self.rounds * self.graph.n_rows, _NODES_AT_ONCE // self.length
        for first in range(0, total, step):
            yield _core.generate_walks(self, seed, first, min(step, total - first), parallel)

    def visits(self, seed: int, parallel: _core.Parallel) -> NDArray[np.int64]:
        """About how often the walks meet each node: one round tells, or a few of a small graph."""
        n = self.graph.n_rows
        rounds = min(self.rounds, _NODES_AT_ONCE // 4 // (n * self.length) + 1)
        counts = np.zeros(n + 1, np.int64)
        for nodes in self._replace(rounds=rounds).batches(seed, parallel):
            nodes -= NO_NODE
            counts += count_each(nodes.ravel(), n + 1)
        return counts[1:] * self.rounds // rounds
