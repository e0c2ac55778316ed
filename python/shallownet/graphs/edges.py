"""From what users pass as a graph, to numbered nodes and the edges between them."""

import re
from typing import Any, NamedTuple

import numpy as np

from shallownet.engine.sparse import Floats, Indices
from shallownet.interactions.arrays import as_values
from shallownet.interactions.ids import Coded, Ids, encode
from shallownet.interactions.matrices import matrix_entries
from shallownet.interactions.roles import Naming, Roles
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
)


class Edges(NamedTuple):
    nodes: Ids
    sources: Indices
    targets: Indices
    weights: Floats | None
    directed: bool | None = None  # where the input says so


def between(sources: Coded, targets: Coded, weights: Any, extra: Any = None) -> Edges:
    """Numbers the nodes of both ends together, with any `extra` ones."""
    weights = None if weights is None else as_values(weights)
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
    rows, columns, values, (height, width) = matrix_entries(matrix, zeros_are_missing=True)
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
    ends = (np.fromiter((code_of[edge[side]] for edge in edges), np.int32) for side in (0, 1))
    weights = as_values([edge[2] for edge in edges])
    return Edges(nodes, next(ends), next(ends), weights, bool(graph.is_directed()))


def without_attribute_dicts(content: bytes) -> bytes:
    """NetworkX ends each line with a dict, such as {} or {'weight': 2}."""
    if not content[-1000:].rstrip().endswith(b"}"):
        return content
    if b"'weight'" not in content:
        return re.sub(rb"[ \t,;]\{.*\}", b"", content)
    weighted = re.sub(rb"\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}", rb"\1", content)
    return re.sub(rb"\{.*\}", b"1", weighted)
