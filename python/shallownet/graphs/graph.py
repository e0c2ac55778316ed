"""A graph with its users' own node ids."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.sparse import NO_FLOATS, Entries, SparseRows
from shallownet.engine.threads import parallel, run_interruptibly
from shallownet.engine.training import seed_of
from shallownet.graphs import edges as inputs
from shallownet.graphs.edges import Edges
from shallownet.graphs.walks import NO_NODE, Bias, Rounds, WalkLength, Walks
from shallownet.interactions.ids import Coded, Ids
from shallownet.interactions.interactions import IdType, Interactions
from shallownet.storage.files import FilePath
from shallownet.tabular.layout import Decimal, Separator
from shallownet.tabular.roles import AUTO, Choice, Roles


class Graph:
    """Nodes, and the edges between them. Node ids are strings or integers, and are kept exactly.

    Parameters
    ----------
    sources, targets, weights
        The columns of the edges. A single argument may be a path, a data frame, a SciPy matrix, a
        NetworkX graph, or a list or array of pairs or of triples.
    directed
        None follows a matrix or a NetworkX graph, and takes a list of edges to be undirected.
    nodes
        Further nodes, which may have no edge.

    Examples
    --------
    >>> import shallownet as sn
    >>> graph = sn.Graph([("a", "b"), ("b", "c")], directed=True)
    >>> graph
    <Graph: 3 nodes, 2 directed edges>
    >>> sorted("".join(walk) for walk in graph.walks(1))
    ['abc', 'bc', 'c']
    """

    def __init__(
        self,
        sources: Any,
        targets: Any = None,
        weights: Any = None,
        *,
        directed: c.OptionalFlag = None,
        nodes: Any = None,
    ) -> None:
        if isinstance(sources, Graph):
            sources = sources._edges()
        if targets is None and weights is not None:
            raise TypeError("weights go with sources and targets")
        edges = (
            inputs.from_any(sources)
            if targets is None
            else inputs.from_columns(sources, targets, weights)
        )
        if nodes is not None:
            ends = Coded(edges.nodes, edges.sources), Coded(edges.nodes, edges.targets)
            edges = inputs.between(*ends, edges.weights, nodes)._replace(directed=edges.directed)
        self._build(edges, directed)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        source: Choice = AUTO,
        target: Choice = AUTO,
        weight: Choice = AUTO,
        directed: c.OptionalFlag = None,
    ) -> Self:
        """From a pandas or polars data frame, or an Arrow table.

        Each column is given by name or position, or as None if there is none. "auto" finds it by
        its usual names, such as "source", "from" and "weight", or else by order.
        """
        return cls(inputs.from_frame(frame, Roles(source, target, weight, None)), directed=directed)

    @classmethod
    def read(
        cls,
        path: FilePath,
        *,
        source: Choice = AUTO,
        target: Choice = AUTO,
        weight: Choice = AUTO,
        directed: c.OptionalFlag = None,
        separator: Separator = None,
        header: c.OptionalFlag = None,
        decimal: Decimal = None,
        id_type: IdType = None,
        encoding: c.Encoding = "utf-8",
    ) -> Self:
        """From a file with an edge on each line, by the rules of `Interactions.read`.

        Parameters
        ----------
        source, target, weight
            A column by name or position, or None if there is none. "auto" goes by the usual names,
            or else by this order.
        directed
            None takes the edges to be undirected.
        separator
            Between the cells. None finds it.
        header
            Whether the file names its columns. None finds out.
        decimal
            The decimal mark. None finds it.
        id_type
            With str, ids stay strings even if each is written as an integer.
        encoding
            The encoding of the text.
        """
        c.check("id_type", id_type, IdType)
        roles = Roles(source, target, weight, None)
        return cls(
            inputs.from_file(path, roles, id_type, separator, header, decimal, encoding),
            directed=directed,
        )

    def _edges(self) -> Edges:
        matrix = self._matrix
        weights = matrix.values if self._weighted else None
        return Edges(
            self._nodes, matrix.row_of_each_entry(), matrix.columns, weights, self._directed
        )

    def _build(self, edges: Edges, directed: bool | None) -> None:
        c.check("directed", directed, c.OptionalFlag)
        nodes, sources, targets, weights, given = edges
        self._nodes = nodes
        self._directed = bool(given if directed is None else directed)
        if weights is not None and (lowest := weights.min(initial=0)) < 0:
            raise ValueError(f"a weight cannot be negative; got {lowest:g}")
        if weights is not None and not weights.all():
            kept = weights > 0
            sources, targets, weights = sources[kept], targets[kept], weights[kept]
        workers, n = parallel(), len(nodes)
        matrix = Entries(sources, targets, weights, (n, n)).compress(weights is not None, workers)
        if not self._directed or (given and directed is None):
            reverse = matrix.transposed(n, workers)
            if all(np.array_equal(matrix[part], reverse[part]) for part in range(3)):
                self._directed = False
            elif not self._directed:
                matrix = _both_ways(matrix, reverse)
        self._weighted = bool((matrix.values != 1).any())
        self._matrix = matrix if self._weighted else matrix._replace(values=NO_FLOATS)

    @property
    def nodes(self) -> Ids:
        """The ids, sorted."""
        return self._nodes.copy()

    @property
    def directed(self) -> bool:
        return self._directed

    @property
    def n_edges(self) -> int:
        """An undirected edge counts once."""
        matrix = self._matrix
        if self._directed:
            return len(matrix.columns)
        return int(np.count_nonzero(matrix.row_of_each_entry() <= matrix.columns))

    def __repr__(self) -> str:
        kind = "weighted " * self._weighted + ("directed" if self._directed else "undirected")
        return f"<Graph: {len(self._nodes):,} nodes, {self.n_edges:,} {kind} edges>"

    def to_interactions(self) -> Interactions:
        """The adjacency matrix, for a recommender: sources are users, and targets are items."""
        matrix, nodes = self._matrix, self.nodes
        sources, targets = Coded(nodes, matrix.row_of_each_entry()), Coded(nodes, matrix.columns)
        return Interactions._of(sources, targets, matrix.values.copy() if self._weighted else None)

    def to_sparse(self) -> Any:
        """The adjacency matrix in SciPy's CSR form, in the order of `nodes`."""
        return self.to_interactions().to_sparse()

    def walks(
        self,
        walks: Rounds = 10,
        walk_length: WalkLength = 80,
        *,
        p: Bias = 1,
        q: Bias = 1,
        random_state: Any = None,
        n_threads: c.Threads = None,
    ) -> Iterator[NDArray[Any]]:
        """So many walks from each node, as arrays of ids, made as they are needed.

        A walk ends early at a node without edges. See `Node2Vec` for p and q.
        """
        c.check("n_threads", n_threads, c.Threads)
        workers = parallel(n_threads)
        batches = self._walks(walks, walk_length, p, q, workers).batches(
            seed_of(random_state), workers
        )
        return (walk for batch in batches for walk in self._named(batch))

    def _named(self, batch: NDArray[np.int32]) -> Iterator[NDArray[Any]]:
        lengths = (batch != NO_NODE).sum(axis=1).tolist()
        return (self._nodes[walk[:length]] for walk, length in zip(batch, lengths, strict=True))

    def _walks(
        self, rounds: int, length: int, p: float, q: float, workers: _core.Parallel
    ) -> Walks:
        c.check("walks", rounds, Rounds)
        c.check("walk_length", length, WalkLength)
        c.check("p", p, Bias)
        c.check("q", q, Bias)
        if not len(self._matrix.columns):
            raise ValueError("the graph is empty: it has no edge")
        walks = Walks.on(self._matrix, not self._directed, workers)
        return walks._replace(p=float(p), q=float(q), length=int(length), rounds=int(rounds))


def _both_ways(matrix: SparseRows, reverse: SparseRows) -> SparseRows:
    """An edge that is listed in both directions is one edge, with the larger weight."""
    one, other = (each.to_scipy(matrix.n_rows) for each in (matrix, reverse))
    both = run_interruptibly(lambda: one.maximum(other), cells=one.nnz)
    return SparseRows(
        both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False), both.data
    )
