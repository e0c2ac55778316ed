"""Batches of rows from an iterator, joined in a matrix that may lie on disk."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shallownet.storage import spill


class Gathered(NamedTuple):
    X: Any
    first: Any  # batch, as it was given, which has the features' names


def is_stream(X: Any) -> bool:
    if isinstance(X, np.ndarray | Sequence | Mapping | Set):
        return False
    return isinstance(X, Iterable) and not (hasattr(X, "shape") or hasattr(X, "__array__"))


def gather(batches: Iterable[Any], check: Callable[[Any, bool], Any]) -> tuple[Gathered, list[Any]]:
    """Each batch is X or (X, y, ...). Returns the rows, and whatever follows them, joined.

    `check` takes a batch's X, and whether it is the first.
    """
    cells, columns, lengths = (spill.GrowingArray() for _ in range(3))
    first, is_sparse, width, others = None, False, 0, []
    for number, batch in enumerate(batches, 1):
        is_tuple = isinstance(batch, tuple | list) and len(batch) and np.ndim(batch[0]) == 2
        given, *rest = batch if is_tuple else [batch]
        if np.shape(given)[:1] == (0,):
            continue
        X = check(given, first is None)
        if first is None:
            first, is_sparse, width = given, sparse.issparse(X), X.shape[1]
        others.append([np.array(column) for column in rest])
        if len(rest) != len(others[0]) or any(x.shape[:1] != X.shape[:1] for x in others[-1]):
            raise ValueError(
                f"batch {number} must have the same parts as the first, each with as many rows as X"
            )
        if is_sparse:
            X = sparse.csr_array(X)
            cells.append(X.data)
            columns.append(X.indices)
            lengths.append(np.diff(X.indptr))
        else:
            cells.append(X.toarray() if sparse.issparse(X) else X)
    if first is None:
        raise ValueError("the batches are empty. An iterator can be read only once")
    X = cells.finish()
    if is_sparse:
        X = _compressed(X, columns.finish(), lengths.finish(), width)
    return Gathered(X, first), [np.concatenate(parts) for parts in zip(*others, strict=True)]


def _compressed(values: Any, columns: Any, lengths: Any, width: int) -> Any:
    """SciPy would copy indices of two types into memory."""
    kind = np.int32 if max(len(values), width, len(lengths)) < 2**31 else np.int64
    offsets = np.zeros(len(lengths) + 1, kind)
    np.cumsum(lengths, out=offsets[1:])
    columns = columns if columns.dtype == kind else spill.converted(columns, kind)
    return sparse.csr_array((values, columns, offsets), (len(lengths), width))
