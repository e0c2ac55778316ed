"""SVD and PCA: the whole fit, to a share of the variance that the best components keep."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn import decomposition

import shallownet as sn
from bench.harness import Job, Quality, Setting, Side, Trial
from bench.race import shortest_fit
from bench.table_data import table

_TARGET = 0.995
_BATCH = 2000


def race(data: str, k: int) -> Job:
    """Each side stops as soon as it reaches the target, but for those with default settings."""
    ours: dict[str, Side] = {
        f"shallownet, {solver}": partial(_shortest, data, k, False, solver)
        for solver in ("sgd", "auto")
    }
    ours["shallownet, sgd, defaults"] = partial(_whole, data, k, sn.SVDAutoencoder, solver="sgd")
    ours["shallownet, defaults"] = partial(_whole, data, k, sn.SVDAutoencoder)
    peers: dict[str, Side] = {
        "TruncatedSVD, fewest steps": partial(_shortest, data, k, False, None),
        "TruncatedSVD, defaults": partial(_whole, data, k, decomposition.TruncatedSVD),
    }
    return Job(f"{data}, {k} components", ours, peers)


def incremental(data: str, k: int) -> Job:
    ours: dict[str, Side] = {
        "shallownet, sgd": partial(_shortest, data, k, True, "sgd"),
        "shallownet, partial_fit": partial(_stream, data, k),
    }
    peer = partial(_whole, data, k, decomposition.IncrementalPCA)
    return Job(f"{data}, {k} centred components", ours, {"IncrementalPCA": peer})


def pca(data: str, k: int) -> Job:
    return Job(
        f"{data}, PCA({k}) with defaults",
        {"shallownet": partial(_whole, data, k, sn.PCA)},
        {"scikit-learn": partial(_whole, data, k, decomposition.PCA)},
    )


def _assessor(data: str, k: int, centred: bool, setting: Setting) -> Callable[[Any], Quality]:
    """The variance of the codes, against that of the exact components' codes."""

    def assess(model: Any) -> Quality:
        X = table(data, setting).X.astype(float)
        path = setting.scratch / f"{data}-{k}-{centred}.npy"
        if not path.exists():
            if sparse.issparse(X):
                best = svds(X, k)[2].T
            else:
                best = np.linalg.eigh(np.cov(X.T) if centred else X.T @ X)[1][:, -k:]
            np.save(path, (X @ best).var(axis=0).sum())
        return {"share": float((X @ model.components_.T).var(axis=0).sum() / np.load(path))}

    return assess


def _shortest(data: str, k: int, centred: bool, solver: Any, setting: Setting) -> Trial:
    X = table(data, setting).X

    def fit(epochs: int) -> Any:
        if solver is None:
            return decomposition.TruncatedSVD(k, n_iter=epochs, random_state=0).fit(X)
        model = sn.SVDAutoencoder(k, center=centred, solver=solver, epochs=epochs, random_state=0)
        return model.set_params(n_threads=setting.threads, progress=False).fit(X)

    return shortest_fit(_TARGET, setting, fit, _assessor(data, k, centred, setting))


def _whole(data: str, k: int, cls: Any, setting: Setting, **params: Any) -> Trial:
    X, model = table(data, setting).X, cls(k, **params)
    if isinstance(model, sn.SVDAutoencoder):
        model.set_params(n_threads=setting.threads, progress=False)
    return Trial(lambda: model.fit(X), _assessor(data, k, "PCA" in cls.__name__, setting))


def _stream(data: str, k: int, setting: Setting) -> Trial:
    X, model = table(data, setting).X, sn.PCA(k, n_threads=setting.threads, progress=False)
    return Trial(
        lambda: [model.partial_fit(X[at : at + _BATCH]) for at in range(0, len(X), _BATCH)][-1],
        _assessor(data, k, True, setting),
    )
