"""From what users pass to a recommender, to rows of its tables."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from shallownet.engine.sparse import Entries, SparseRows, is_sparse
from shallownet.engine.threads import run_interruptibly
from shallownet.interactions.arrays import check_values
from shallownet.interactions.ids import Coded, Ids, encode_query
from shallownet.interactions.interactions import Interactions, as_interactions
from shallownet.vectors.keys import Key

if TYPE_CHECKING:
    from shallownet.recommenders.base import Recommender

KnownIds = tuple[Ids | None, Ids | None]  # of users and of items


def read(model: "Recommender", source: Any, name: str, known: KnownIds) -> Interactions:
    data = _table(model, source, known)
    if not len(data):
        raise ValueError(f"the {name} is empty")
    return data


def _table(model: "Recommender", source: Any, known: KnownIds) -> Interactions:
    data = as_interactions(source, zeros_are_missing=model._implicit)
    if is_sparse(source) or isinstance(source, np.ndarray):
        data._users, data._items = map(_as_models_rows, (data._users, data._items), known)
    return data


def _as_models_rows(side: Coded, ids: Ids | None) -> Coded:
    """A matrix's side that is exactly as long as the model's follows the model's rows."""
    if ids is None or len(ids) != len(side.ids):
        return side
    if ids.dtype != object and (ids != side.ids).any() and (np.sort(ids) == side.ids).all():
        raise ValueError(
            "the matrix's positions may be ids or the model's rows, which differ since ids were "
            "added: pass Interactions.from_matrix(matrix) if they are ids"
        )
    return Coded(ids, side.codes)


def check_entries(model: "Recommender", data: Interactions, remedy: str) -> None:
    implicit = model._implicit
    if data.values is None:
        if not implicit and len(data):
            raise ValueError(f"{type(model).__name__} needs a rating for each entry: {remedy}")
        return
    check_values(data.values, data.values)  # the array is the caller's to change
    if implicit and (lowest := data.values.min(initial=0)) < 0:
        raise ValueError(
            f"implicit feedback cannot be negative; got {lowest:g}. For ratings use "
            "MatrixFactorization, or keep the liked items with data[data.values > 0]"
        )


def training_set(
    model: "Recommender", source: Any, keep_ids: bool, keep_seen: bool
) -> tuple[Ids, Ids, SparseRows]:
    """The user ids, the item ids and the matrix. A fitted model's own may come first."""
    data = read(model, source, "training data", model._ids if keep_ids else (None, None))
    check_entries(model, data, "without them, use ALS, BPR, LogisticMF or SoftmaxMF")
    users, items = data._users, data._items
    if keep_ids:
        users, items = model._users.extended(users), model._items.extended(items)
    shape = len(users.ids), len(items.ids)
    matrix = _compress(model, Entries(users.codes, items.codes, data.values, shape), data.times)
    if keep_ids and keep_seen:
        parts = [(each.row_of_each_entry(), *each[1:]) for each in (model._seen, matrix)]
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        matrix = _compress(model, Entries(rows, columns, values, shape), None)
    if model._implicit:
        check_interest(matrix)
    return users.ids.copy(), items.ids.copy(), matrix


def check_interest(feedback: SparseRows) -> None:
    if not feedback.values.any():
        raise ValueError("every value is 0, so the training data shows no interest in any item")


def _compress(model: "Recommender", entries: Entries, times: Any) -> SparseRows:
    """Of a pair's ratings the latest counts, or without times the last."""
    matrix = entries.compress(add_up=model._implicit, parallel=model._parallel())
    rows, columns, values, shape = entries
    if model._implicit or times is None or values is None or len(matrix.values) == len(rows):
        return matrix
    order = run_interruptibly(lambda: np.argsort(times, kind="stable"))
    return _compress(model, Entries(rows[order], columns[order], values[order], shape), None)


def histories(model: "Recommender", history: Any, lone_user: Key) -> tuple[Ids, SparseRows]:
    """The users of a history, and their entries for the items that the model knows."""
    is_table = isinstance(history, Interactions | str | os.PathLike) or hasattr(history, "columns")
    if is_table or len(getattr(history, "shape", ())) == 2:
        data = _table(model, history, (None, model.item_ids_))
    else:
        data = _lone_history(history, lone_user)
        if data.values is None and (typical := getattr(model, "typical_value_", None)):
            # Beside counts in the hundreds, an item of value 1 would weigh next to nothing.
            data._values = np.full(len(data), typical, np.float32)
    check_entries(model, data, "give a history as {item: rating}")
    times = None if data.times is None else data.times[model._items.rows_of(data._items) >= 0]
    return data.user_ids, _compress(model, data._entries(items=model._items), times)


def _lone_history(history: Any, user: Key) -> Interactions:
    index = getattr(history, "index", None)
    if index is not None and hasattr(index, "dtype"):  # a pandas Series
        is_a_column = history.name is not None or hasattr(index, "step")
        if index.name is not None or index.dtype.kind != "i" or not is_a_column:
            raise TypeError(
                "this Series may list items, or map items to values: pass its tolist() or to_dict()"
            )
    items = encode_query(history, "history")
    values = list(history.values()) if isinstance(history, Mapping) else None
    rows = np.zeros(len(items.codes), np.int32)
    data = Interactions(rows, items.ids[items.codes], values)
    data._users = Coded(encode_query(user, "users").ids, rows)
    return data


def pairs(model: "Recommender", users: Any, items: Any) -> tuple[Coded, Coded]:
    if items is None:
        data = _table(model, users, model._ids)
        return data._users, data._items
    columns = encode_query(users, "users"), encode_query(items, "items")
    lengths = [len(column.codes) for column in columns]
    if lengths[0] != lengths[1] and not (np.isscalar(users) or np.isscalar(items)):
        raise ValueError(f"users and items differ in length: {lengths[0]} and {lengths[1]}")
    return columns
