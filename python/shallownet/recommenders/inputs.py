"""From what users pass to a recommender, to rows of its tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from shallownet.engine.sparse import Entries, SparseRows
from shallownet.interactions.ids import Coded, Ids, encode_query
from shallownet.interactions.interactions import Interactions, as_interactions

if TYPE_CHECKING:
    from shallownet.recommenders.base import Recommender


def read(source: Any, implicit: bool, name: str) -> Interactions:
    data = as_interactions(source, zeros_are_missing=implicit)
    if not len(data):
        raise ValueError(f"the {name} is empty")
    return data


def _check_values(data: Interactions, implicit: bool) -> None:
    if data.values is None:
        if not implicit and len(data):
            raise ValueError(
                "MatrixFactorization needs a rating for each entry. For data without values, use "
                "ALS, BPR, LogisticMF or SoftmaxMF"
            )
    elif implicit and (lowest := data.values.min(initial=0)) < 0:
        raise ValueError(
            f"implicit feedback cannot be negative; got {lowest:g}. For ratings use "
            "MatrixFactorization, or keep the liked items with data[data.values > 0]"
        )


def training_set(
    model: "Recommender", source: Any, keep_ids: bool, keep_seen: bool
) -> tuple[Ids, Ids, SparseRows]:
    """The user ids, the item ids and the matrix. A fitted model's own may come first."""
    data = read(source, model._implicit, "training data")
    _check_values(data, model._implicit)
    users, items, values = data._users, data._items, data.values
    if keep_ids:
        users, items = model._users.extended(users), model._items.extended(items)
    rows, columns = users.codes, items.codes
    if keep_ids and keep_seen:
        seen = SparseRows(*model.seen_)
        values = np.concatenate(
            [seen.values, np.ones(len(rows), "f") if values is None else values]
        )
        rows = np.concatenate([seen.row_of_each_entry(), rows])
        columns = np.concatenate([seen.columns, columns])
    entries = Entries(rows, columns, values, (len(users.ids), len(items.ids)))
    matrix = entries.compress(add_up=model._implicit, parallel=model._parallel())
    if model._implicit and not matrix.values.any():
        raise ValueError("every value is 0, so the training data shows no interest in any item")
    return users.ids.copy(), items.ids.copy(), matrix


def histories(model: "Recommender", history: Any) -> tuple[Ids, SparseRows]:
    """The users of a history, and their entries for the items that the model knows."""
    one_user = isinstance(history, list | tuple | set | Mapping) or (
        (len(getattr(history, "shape", ())) == 1 or hasattr(history, "null_count"))
        and not hasattr(history, "columns")
    )
    if one_user:
        items = encode_query(history, "history")
        values = list(history.values()) if isinstance(history, Mapping) else None
        user = np.zeros(len(items.codes), np.int32)
        data = Interactions(user, items.ids[items.codes], values)
        data._users = Coded(np.zeros(1, np.int64), user)
    else:
        data = as_interactions(history, zeros_are_missing=model._implicit)
    _check_values(data, model._implicit)
    entries = data._entries(items=model._items)
    return data.user_ids, entries.compress(add_up=model._implicit, parallel=model._parallel())


def pairs(users: Any, items: Any, implicit: bool) -> tuple[Coded, Coded]:
    if items is None:
        data = as_interactions(users, zeros_are_missing=implicit)
        return data._users, data._items
    columns = encode_query(users, "users"), encode_query(items, "items")
    lengths = [len(column.codes) for column in columns]
    if lengths[0] != lengths[1] and not (np.isscalar(users) or np.isscalar(items)):
        raise ValueError(f"users and items differ in length: {lengths[0]} and {lengths[1]}")
    return columns
