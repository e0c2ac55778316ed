"""The benchmarks' interactions, real or generated, and the quality of factors trained on them."""

import lzma
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

import shallownet as sn
from bench.harness import Quality, Setting
from shallownet.engine.sparse import SparseRows
from shallownet.engine.threads import parallel
from shallownet.vectors.search import Exclusions, ProductIndex

Split = tuple[sn.Interactions, sn.Interactions]

_GENERATED_ENTRIES = 20_000_000
_STAND_IN_ENTRIES = 1_000_000  # for a real set, without the data folder
_TASTES = 50
_SCORED_USERS = 30_000


def split(name: str, rated: bool, setting: Setting) -> Split:
    """Train and test. Gowalla has its published split; the rest hold out a random tenth."""
    path = setting.scratch / f"{name}-{rated}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(_make_split(name, rated, setting)))
    parts: Split = pickle.loads(path.read_bytes())
    return parts


def matrices(name: str, setting: Setting) -> tuple[Any, Any]:
    """A split of implicit feedback, as CSR matrices of one shape."""
    train, test = split(name, False, setting)
    return train.to_sparse(), test.to_sparse(train.user_ids, train.item_ids)


def recall(users: NDArray[Any], items: NDArray[Any], train: Any, test: Any) -> Quality:
    """Recall@20 of any side's factors, by exact search."""
    scored = np.flatnonzero(np.diff(test.indptr))[:_SCORED_USERS].astype(np.int32)
    seen = SparseRows(train.indptr.astype(np.int64), train.indices.astype(np.int32), train.data)
    top = ProductIndex([items.astype(np.float32)]).search(
        users[scored].astype(np.float32), 20, Exclusions(own=seen, own_rows=scored), parallel()
    )
    rows = np.repeat(scored, top.lengths)
    hits = np.asarray(test[rows, top.rows]).ravel() > 0
    return {"recall@20": float((hits / np.diff(test.indptr)[rows]).sum() / len(scored))}


def _make_split(name: str, rated: bool, setting: Setting) -> Split:
    if name == "generated" or setting.data is None:
        entries = _GENERATED_ENTRIES if name == "generated" else _STAND_IN_ENTRIES
        data = _generate(int(entries * setting.scale), rated)
    elif name == "gowalla":
        train, test = (
            _read_lists(setting.data / f"implicit/gowalla-{p}.txt.xz") for p in ("train", "test")
        )
        return train, test
    elif name == "lastfm":
        data = sn.Interactions.read(setting.data / "implicit/lastfm-plays.tsv.xz")
    else:
        data = sn.Interactions.read(setting.data / f"ratings/{name}.tsv.xz")
        data = data[_last_of_each_pair(data.users, data.items)]
    return data.split_random(0.1, random_state=0)


def _read_lists(path: Any) -> sn.Interactions:
    with lzma.open(path) as lines:
        pairs = [(int(ids[0]), int(item)) for ids in map(bytes.split, lines) for item in ids[1:]]
    return sn.Interactions(*np.transpose(pairs))


def _last_of_each_pair(users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.intp]:
    """Their positions, shuffled."""
    last = len(users) - 1 - np.unique((users << 32 | items)[::-1], return_index=True)[1]
    return np.random.default_rng(0).permutation(last)


def _generate(entries: int, rated: bool) -> sn.Interactions:
    """Users' activity and items' popularity follow power laws. A user picks within three tastes,
    and rates by a model of rank 8 with noise."""
    rng = np.random.default_rng(0)
    n_users, per_taste = max(entries // 100, 50), max(entries // 400 // _TASTES, 20)
    draws = int(1.5 * entries)
    users = rng.permutation(n_users)[(n_users * rng.random(draws) ** 2).astype(int)]
    tastes = rng.integers(_TASTES, size=(n_users, 3))[users, rng.integers(3, size=draws)]
    ranks = (per_taste * rng.random(draws) ** 3).astype(int)
    items = rng.permutation(per_taste * _TASTES)[ranks * _TASTES + tastes]
    kept = _last_of_each_pair(users, items)[:entries]
    users, items = users[kept], items[kept]
    if not rated:
        return sn.Interactions(users, items)
    ratings = 3.5 + rng.normal(0, 0.7, len(kept))
    for weight in 0.5 / np.sqrt(np.arange(1, 9)):
        ratings += (
            weight * rng.normal(size=n_users)[users] * rng.normal(size=items.max() + 1)[items]
        )
    return sn.Interactions(users, items, ratings.round().clip(1, 5))
