"""From what users pass as a graph, to numbered nodes and the edges between them."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from shallownet.engine.sparse import Floats, Indices, is_sparse
from shallownet.interactions.arrays import as_values
from shallownet.interactions.ids import Coded, Ids, encode
from shallownet.interactions.matrices import matrix_entries
from shallownet.storage.files import FilePath, open_binary, plain_suffix
from shallownet.tabular.roles import AUTO, Naming, Roles
from shallownet.vectors.keys import is_key

EDGES = Naming(
    Roles("source", "target", "weight", "time"),
    Roles(
        "source src from fromnode sourcenode node1 nodea id1 start head u",
        "target tgt dst dest destination to tonode targetnode node2 nodeb id2 end tail v",
        "weight weights w value count strength score",
        "timestamp time date",
    ),
    "Graph.read or Graph.from_frame",
    guesses=False,
)


class Edges(NamedTuple):
    nodes: Ids
    sources: Indices
    targets: Indices
    weights: Floats | None
    directed: bool | None = None  # where the input says so


def between(sources: Coded, targets: Coded, weights: Any, extra: Any = None) -> Edges:
    """Numbers the nodes of both ends together, with any `extra` ones."""
    if weights is not None:
        weights = as_values(weights, keep_nonzero=True)
    lengths = [len(each) for each in (sources.codes, targets.codes, weights) if each is not None]
    if len(set(lengths)) > 1:
        raise ValueError(f"the sources, targets and weights differ in length: {lengths}")
    parts = [sources.ids, targets.ids, *([] if extra is None else [encode(extra, "nodes").ids])]
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    nodes, codes = encode(np.concatenate(parts), "nodes")
    return Edges(nodes, codes[sources.codes], codes[len(sources.ids) :][targets.codes], weights)


def from_columns(sources: Any, targets: Any, weights: Any = None, extra: Any = None) -> Edges:
    return between(encode(sources, "sources"), encode(targets, "targets"), weights, extra)


def from_pairs(pairs: Any) -> Edges:
    rows = list(pairs)
    if not all(isinstance(row, tuple | list | np.ndarray) for row in rows):
        raise TypeError("a list of edges holds pairs (source, target), or triples with a weight")
    if (widths := set(map(len, rows)) or {2}) not in ({2}, {3}):
        raise ValueError(f"each edge must have 2 items, or each 3; got {sorted(widths)}")
    return from_columns(*([row[at] for row in rows] for at in range(max(widths))))


def from_array(array: Any) -> Edges:
    """A square array is an adjacency matrix. Another has a row, or a column, for each edge."""
    height, width = array.shape if array.ndim == 2 else (0, 0)
    if height == width > 3:
        return from_matrix(array)
    if width in (2, 3) and height != width and (height, width) != (2, 3):
        return from_columns(*array.T)
    if height == 2 and width > 3:
        return from_columns(*array)
    raise ValueError(
        f"an array of shape {array.shape} is not clearly an adjacency matrix or a list of edges: "
        "pass a SciPy sparse matrix, or Graph(sources, targets)"
    )


def from_matrix(matrix: Any) -> Edges:
    rows, columns, values, (height, width) = matrix_entries(
        matrix, zeros_are_missing=True, keep_nonzero=True
    )
    if height != width:
        raise ValueError(f"an adjacency matrix must be square; its shape is {(height, width)}")
    return Edges(np.arange(height), rows, columns, values, directed=True)


def from_networkx(graph: Any) -> Edges:
    """A node that is neither a string nor an integer goes by its `str`."""
    nodes, codes = encode([node if is_key(node) else str(node) for node in graph], "nodes")
    if len(nodes) < len(codes):
        raise ValueError("two nodes are written alike: relabel them with strings or integers")
    code_of = dict(zip(graph, codes.tolist(), strict=True))
    edges = list(graph.edges(data="weight", default=1))
    if not graph.is_directed():
        edges += [(target, source, weight) for source, target, weight in edges if source != target]
    ends = (np.fromiter((code_of[edge[side]] for edge in edges), np.int32) for side in (0, 1))
    weights = as_values([edge[2] for edge in edges], keep_nonzero=True)
    return Edges(nodes, next(ends), next(ends), weights, bool(graph.is_directed()))


def from_neighbours(neighbours: Mapping[Any, Any]) -> Edges:
    """A node's neighbours may be a dict, to weights or to NetworkX's attributes."""

    def weight(others: Any, other: Any) -> Any:
        given = others[other] if isinstance(others, Mapping) else 1
        return given.get("weight", 1) if isinstance(given, Mapping) else given

    rows = [(a, b, weight(others, b)) for a, others in neighbours.items() for b in others]
    sources, targets, weights = ([row[at] for row in rows] for at in range(3))
    weighted = any(each != 1 for each in weights)
    return from_columns(sources, targets, weights if weighted else None, list(neighbours))


def without_attribute_dicts(content: bytes) -> bytes:
    """NetworkX ends each line with a dict, such as {} or {'weight': 2}."""
    if not content[-1000:].rstrip().endswith(b"}"):
        return content
    if b"'weight'" not in content:
        return re.sub(rb"[ \t,;]\{.*\}", b"", content)
    weighted = re.sub(rb"\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}", rb"\1", content)
    return re.sub(rb"\{.*\}", b"1", weighted)


def from_any(data: Any) -> Edges:
    if isinstance(data, Edges):
        return data
    if isinstance(data, str | os.PathLike):
        return from_file(data, Roles(AUTO, AUTO, AUTO, None), None, None, None, None, "utf-8")
    if hasattr(data, "is_multigraph"):
        return from_networkx(data)
    if is_sparse(data):
        return from_matrix(data)
    if _is_labelled_matrix(data):
        nodes, codes = encode(data.index, "nodes")
        _, rows, columns, weights, _ = from_matrix(data.to_numpy())
        return Edges(nodes, codes[rows], codes[columns], weights, directed=True)
    if isinstance(data, Mapping):
        return from_neighbours(data)
    if hasattr(data, "columns"):
        return from_frame(data, Roles(AUTO, AUTO, AUTO, None))
    if hasattr(data, "shape"):
        return from_array(np.asarray(data))
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return from_pairs(data)
    raise TypeError(
        "a graph is a path, a data frame, a matrix, a NetworkX graph or a list of edges; got "
        + type(data).__name__
    )


def _is_labelled_matrix(data: Any) -> bool:
    """A pandas frame with the same nodes along both sides."""
    if not (hasattr(data, "reset_index") and data.ndim == 2 and len(data) == data.shape[1]):
        return False
    if list(data.columns) == list(data.index) == [0, 1, 2, 3] and not data.isin([0, 1]).all(
        axis=None
    ):
        raise ValueError(
            "a 4 x 4 frame without labels may list edges or be an adjacency matrix: pass "
            "Graph.from_frame(frame) or frame.to_numpy()"
        )
    return list(data.index) == list(data.columns) and (
        len(data) > 3 or data.index.dtype.kind != "i"
    )


def from_frame(frame: Any, roles: Roles) -> Edges:
    from shallownet.tabular.frames import frame_columns

    columns = frame_columns(frame, roles, EDGES)
    return from_columns(columns["user"], columns["item"], columns.get("value"))


def from_file(path: FilePath, roles: Roles, id_type: Any, *text: Any) -> Edges:
    """`text` holds the separator, header, decimal mark and encoding."""
    import pyarrow

    from shallownet.tabular.frames import frame_columns
    from shallownet.tabular.reader import read_columns, without_comments
    from shallownet.tabular.sources import TextFormat, blaming

    if plain_suffix(path) == ".mtx":
        from scipy.io import mmread

        with open_binary(path, "rb") as file:
            return from_matrix(mmread(file))
    (form := TextFormat(*text)).check()
    with blaming(path):
        [(table, settled)] = read_columns(
            path, roles, EDGES, form, lambda text: without_attribute_dicts(without_comments(text))
        )
        columns = frame_columns(table, settled, EDGES)
        ends = [encode(columns[role], "nodes") for role in ("user", "item")]
        # A node is the same at either end, even if only one column holds names.
        if id_type is str or any(isinstance(end.ids[0], str) for end in ends):
            ends = [end.as_strings() for end in ends]
        edges = between(ends[0], ends[1], columns.get("value"))
    del table, columns
    pyarrow.default_memory_pool().release_unused()
    return edges
