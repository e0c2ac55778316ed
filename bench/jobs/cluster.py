"""Two Dask workers of one thread against one, with the data already on them."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.interaction_data import split
from bench.table_data import table
from bench.text_data import text_file, word_quality

# The model, its data for one machine, a function that makes it Dask's, and one for its quality.
Work = tuple[Any, tuple[Any, ...], Callable[[], Any], Callable[[Any], Quality]]

_CHUNKS = 8


def _loss(model: Any) -> Quality:
    return {"objective": model.history_[-1]["loss"]}


def _als(setting: Setting) -> Work:
    import dask.dataframe

    frame = split("generated", False, setting)[0].to_frame()
    spread = partial(dask.dataframe.from_pandas, frame, npartitions=_CHUNKS)
    return sn.ALS(160, random_state=0), (frame,), lambda: spread().persist(), _loss


def _words(setting: Setting) -> Work:
    lines = text_file(setting).read_bytes().splitlines(keepends=True)
    paths, step = [setting.scratch / f"part{at}.txt" for at in range(2)], len(lines) // 2 + 1
    for at, path in enumerate(paths):
        path.write_bytes(b"".join(lines[at * step : (at + 1) * step]))
    model = sn.Word2Vec()
    return model, (paths,), lambda: paths, lambda m: word_quality(m.vectors_.to_gensim(), setting)


def _rows(model: Any, copies: int, assess: Any, setting: Setting) -> Work:
    """Fashion-MNIST, several times over."""
    import dask.array

    X, y, *_ = table("fashion", setting)
    X, y = np.tile(X, (copies, 1)), np.tile(y, copies)

    def spread() -> Any:
        rows, labels = (dask.array.from_array(a[: len(a) // copies], -1) for a in (X, y))
        rows, labels = (
            dask.array.concatenate([a] * copies).map_blocks(np.copy).persist()
            for a in (rows, labels)
        )
        return (rows, labels) if isinstance(model, sn.LinearModel) else rows

    return model, (X, y), spread, assess


def _variance(model: Any) -> Quality:
    return {"variance": float(model.explained_variance_ratio_.sum())}


def _side(prepare: Callable[[Setting], Work], workers: int, setting: Setting) -> Trial:
    import distributed

    model, local, spread, assess = prepare(setting)
    model.set_params(progress=False, n_threads=1)
    if not workers:
        return Trial(partial(model.fit, *local), assess)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "memory_limit": 0,
        "silence_logs": 50,
    }
    cluster = distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **options)
    client = distributed.Client(cluster)
    client.run(lambda: import_module("shallownet.dask").__name__)
    distributed.wait(data := spread())

    def finish(model: Any) -> Quality:
        client.close()
        cluster.close()
        return assess(model)

    return Trial(partial(sn.dask.fit, model, data), finish)


def _job(about: str, prepare: Callable[[Setting], Work]) -> Job:
    ours = {
        "two workers": partial(_side, prepare, 2),
        "no cluster, one thread": partial(_side, prepare, 0),
    }
    return Job(about, dict(ours), {"one worker": partial(_side, prepare, 1)})


JOBS = {
    "dask-als": _job("ALS, 160 factors, 18M generated entries", _als),
    "dask-words": _job("skip-gram, 5 epochs", _words),
    "dask-softmax": _job(
        "softmax, fashion 32 times over", partial(_rows, sn.LogisticRegression(), 32, _loss)
    ),
    "dask-kmeans": _job(
        "k = 128, fashion 24 times over", partial(_rows, sn.KMeans(128, random_state=0), 24, _loss)
    ),
    "dask-pca": _job(
        "64 components, fashion 16 times over", partial(_rows, sn.PCA(64), 16, _variance)
    ),
}
