"""k-means: the whole fit, with each row's label, to within 0.5% of a peer's inertia."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import cluster

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.race import set_target, shortest_fit
from bench.table_data import table

_SLACK = 1.005


def race(data: str, k: int) -> Job:
    """scikit-learn's default fit sets the target."""
    return Job(
        f"{data}, k = {k:,}",
        {
            "shallownet, fewest steps": partial(_shortest, data, k, _fit_ours),
            "shallownet, defaults": partial(_whole, data, k, _fit_ours),
        },
        {
            "scikit-learn, defaults": partial(_sklearn, data, k),
            "faiss, defaults": partial(_whole, data, k, _fit_faiss),
            "faiss, all rows": partial(
                _whole, data, k, partial(_fit_faiss, max_points_per_centroid=10**6)
            ),
        },
    )


def _rows(data: str, setting: Setting) -> Any:
    if data == "fashion":
        return table(data, setting).X.astype(np.float32)
    # Clusters that overlap, of unequal sizes.
    rng, n = np.random.default_rng(0), int(1_000_000 * setting.scale)
    centres = rng.standard_normal((1000, 32), np.float32)
    return centres[(1000 * rng.random(n) ** 1.5).astype(int)] + rng.standard_normal(
        (n, 32), np.float32
    )


def _fit_ours(X: Any, k: int, setting: Setting, epochs: Any = "auto") -> float:
    model = sn.KMeans(k, epochs=epochs, random_state=0, n_threads=setting.threads, progress=False)
    return float(model.fit(X).inertia_)


def _fit_faiss(X: Any, k: int, setting: Setting, **options: Any) -> float:
    import faiss

    faiss.omp_set_num_threads(setting.threads)
    model = faiss.Kmeans(X.shape[1], k, **options)
    model.train(X)
    return float(model.index.search(X, 1)[0].sum(dtype=float))


def _quality(X: Any, inertia: float) -> Quality:
    return {"mse": inertia / len(X)}


def _sklearn(data: str, k: int, setting: Setting) -> Trial:
    X = _rows(data, setting)

    def assess(model: Any) -> Quality:
        set_target(f"kmeans-{data}", setting, _quality(X, _SLACK * model.inertia_))
        return _quality(X, model.inertia_)

    return Trial(lambda: cluster.KMeans(k, random_state=0).fit(X), assess)


def _whole(data: str, k: int, fit: Any, setting: Setting) -> Trial:
    X = _rows(data, setting)
    fit(X[:2000], 8, setting)  # imports the library
    return Trial(lambda: fit(X, k, setting), partial(_quality, X))


def _shortest(data: str, k: int, fit: Any, setting: Setting) -> Trial:
    X = _rows(data, setting)
    return shortest_fit(
        f"kmeans-{data}", setting, partial(fit, X, k, setting), partial(_quality, X)
    )
