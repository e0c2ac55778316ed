"""Models of implicit feedback, from a CSR matrix, and their top-n lists."""

import importlib
from functools import partial
from typing import Any

import numpy as np

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.interaction_data import matrices, recall
from bench.race import set_target, shortest_fit

Models = dict[str, tuple[str, dict[str, Any]]]  # by label: the class and its parameters

_ALPHA, _L2, _SWEEPS = 40, 60, 15
_SINGLE_QUERIES = 1000

_IMPLICIT_CLASSES = {
    "ALS": ("als", "AlternatingLeastSquares"),
    "BPR": ("bpr", "BayesianPersonalizedRanking"),
    "LogisticMF": ("lmf", "LogisticMatrixFactorization"),
}


def als(data: str, dim: int) -> Job:
    ours = {"dim": dim, "alpha": _ALPHA, "l2": _L2, "epochs": _SWEEPS}
    # implicit's confidence is alpha * value.
    theirs = {"factors": dim, "alpha": 1 + _ALPHA, "regularization": _L2, "iterations": _SWEEPS}
    return Job(
        f"{data}, {dim} factors, {_SWEEPS} sweeps, each side's default conjugate-gradient steps",
        ours={
            "shallownet": partial(_ours, data, "ALS", ours),
            "shallownet, seeded": partial(_ours, data, "ALS", ours | {"random_state": 0}),
        },
        peers={
            "implicit": partial(_implicit, data, "ALS", theirs),
            "irspack": partial(_irspack, data, dim),
        },
    )


def race(data: str, model: str, dim: int, **theirs: Any) -> Job:
    return Job(
        f"{data}, {model}, {dim} factors, time to implicit's recall",
        ours={"shallownet": partial(_ours_to_target, data, model, dim)},
        peers={"implicit": partial(_implicit, data, model, theirs | {"factors": dim})},
    )


def quality(data: str, models: Models) -> Job:
    sides: dict[str, Any] = {label: partial(_ours, data, *model) for label, model in models.items()}
    return Job(f"{data}, recall", ours=sides | {"popularity": partial(_popularity, data)}, peers={})


def lists(data: str, dim: int, everyone: bool) -> Job:
    what = "top 20 for all users" if everyone else f"top 10 for one user, {_SINGLE_QUERIES} times"
    return Job(
        f"{data}, {what}, from the same {dim} ALS factors",
        ours={"shallownet": partial(_lists, data, dim, everyone, False)},
        peers={"implicit": partial(_lists, data, dim, everyone, True)},
    )


def _make(model: str, setting: Setting, **params: Any) -> Any:
    return getattr(sn, model)(**params, n_threads=setting.threads, progress=False)


def _recall_of(train: Any, test: Any, model: Any) -> Quality:
    users, items = model.serving_factors()
    return recall(users, items, train, test)


def _ours(data: str, model: str, params: dict[str, Any], setting: Setting) -> Trial:
    train, test = matrices(data, setting)
    return Trial(
        partial(_make(model, setting, **params).fit, train), partial(_recall_of, train, test)
    )


def _popularity(data: str, setting: Setting) -> Trial:
    train, test = matrices(data, setting)
    ones = np.ones((train.shape[0], 1))
    return Trial(
        lambda: train.getnnz(axis=0)[:, None], lambda counts: recall(ones, counts, train, test)
    )


def _ours_to_target(data: str, model: str, dim: int, setting: Setting) -> Trial:
    train, test = matrices(data, setting)
    return shortest_fit(
        f"{model}-{data}-{dim}",
        setting,
        lambda epochs: _make(model, setting, dim=dim, epochs=epochs).fit(train),
        partial(_recall_of, train, test),
    )


def _implicit(data: str, name: str, params: dict[str, Any], setting: Setting) -> Trial:
    from threadpoolctl import threadpool_limits

    train, test = matrices(data, setting)
    module, cls = _IMPLICIT_CLASSES[name]
    make = getattr(importlib.import_module(f"implicit.cpu.{module}"), cls)
    threadpool_limits(1, "blas")  # as its manual asks
    model = make(**params, num_threads=setting.threads)

    def assess(_: None) -> Quality:
        reached = recall(model.user_factors, model.item_factors, train, test)
        return set_target(f"{name}-{data}-{params['factors']}", setting, reached)

    return Trial(lambda: model.fit(train, show_progress=False), assess)


def _irspack(data: str, dim: int, setting: Setting) -> Trial:
    from contextlib import redirect_stdout

    from irspack import IALSRecommender

    train, test = matrices(data, setting)
    objective = {"alpha0": 1, "reg": _L2, "nu": 0, "loss_type": "ORIGINAL"}
    weighted = train * _ALPHA

    def fit() -> Any:
        with (setting.scratch / "progress").open("w") as bar, redirect_stdout(bar):
            return IALSRecommender(
                weighted, dim, train_epochs=_SWEEPS, n_threads=setting.threads, **objective
            ).learn()

    return Trial(fit, lambda m: recall(m.get_user_embedding(), m.get_item_embedding(), train, test))


def _lists(data: str, dim: int, everyone: bool, by_implicit: bool, setting: Setting) -> Trial:
    """Our first call also builds the search index, within the timing."""
    train, _ = matrices(data, setting)
    model = _make("ALS", setting, dim=dim, random_state=0).fit(train)
    users = np.random.default_rng(0).integers(train.shape[0], size=_SINGLE_QUERIES).tolist()

    def assess(scores: Any) -> Quality:
        return {"mean score": float(np.mean(scores))}

    if not by_implicit:
        if everyone:
            return Trial(lambda: model.recommend(n=20).scores, assess)
        return Trial(lambda: [model.recommend(user).scores for user in users], assess)
    theirs = model.to_implicit()
    if everyone:
        return Trial(lambda: theirs.recommend(np.arange(train.shape[0]), train, N=20)[1], assess)
    rows = {user: train[user] for user in users}
    return Trial(lambda: [theirs.recommend(user, rows[user])[1] for user in users], assess)
