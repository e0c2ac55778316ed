"""Matrix factorization of ratings."""

import shutil
import subprocess
import time
from functools import partial
from typing import Any

import numpy as np

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.interaction_data import split
from bench.race import set_target, shortest_fit

_TIMED_ITERATIONS = 30


def whole_fit(data: str, dim: int) -> Job:
    return Job(
        f"{data}, {dim} factors, 20 epochs, default settings",
        ours={
            "shallownet": partial(_ours, data, dim, None),
            "shallownet, seeded": partial(_ours, data, dim, 0),
        },
        peers={"Surprise": partial(_surprise, data, dim)},
    )


def race(data: str, dim: int, libmf_l2: float, **params: Any) -> Job:
    """LIBMF takes part if its mf-train is on the PATH."""
    return Job(
        f"{data}, {dim} factors, time to LIBMF's lowest test RMSE",
        ours={"shallownet": partial(_ours_to_target, data, dim, params)},
        peers={"LIBMF": partial(_libmf, data, dim, libmf_l2)} if shutil.which("mf-train") else {},
    )


def deep(data: str) -> Job:
    models = "MatrixFactorization", "DeepMF"
    return Job(f"{data}, default settings", {m: partial(_defaults, data, m) for m in models}, {})


def _defaults(data: str, name: str, setting: Setting) -> Trial:
    train, test = split(data, True, setting)
    model = getattr(sn, name)(n_threads=setting.threads, progress=False)
    return Trial(lambda: model.fit(train), lambda m: m.evaluate(test, "rmse"))


def _ours(data: str, dim: int, seed: int | None, setting: Setting) -> Trial:
    """From arrays of raw ids."""
    train, test = split(data, True, setting)
    columns = train.users, train.items, train.values
    model = sn.MatrixFactorization(
        dim, epochs=20, random_state=seed, n_threads=setting.threads, progress=False
    )
    return Trial(lambda: model.fit(sn.Interactions(*columns)), lambda m: m.evaluate(test, "rmse"))


def _surprise(data: str, dim: int, setting: Setting) -> Trial:
    """From its own Trainset, which is made before the timing."""
    import pandas
    import surprise

    train, test = split(data, True, setting)
    frame = pandas.DataFrame({"user": train.users, "item": train.items, "rating": train.values})
    reader = surprise.Reader(rating_scale=(frame.rating.min(), frame.rating.max()))
    trainset = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()

    def assess(model: Any) -> Quality:
        pairs = zip(test.users.tolist(), test.items.tolist(), strict=True)
        predicted = [model.predict(*pair).est for pair in pairs]
        return {"rmse": sn.metrics.rmse(np.asarray(test.values), predicted)}

    return Trial(lambda: surprise.SVD(n_factors=dim, n_epochs=20).fit(trainset), assess)


def _ours_to_target(data: str, dim: int, params: dict[str, Any], setting: Setting) -> Trial:
    train, test = split(data, True, setting)
    params = params | {"random_state": 0, "n_threads": setting.threads, "progress": False}
    return shortest_fit(
        f"libmf-{data}-{dim}",
        setting,
        lambda epochs: sn.MatrixFactorization(dim, epochs=epochs, **params).fit(train),
        lambda model: model.evaluate(test, "rmse"),
    )


def _libmf(data: str, dim: int, l2: float, setting: Setting) -> Trial:
    """Only its iterations count, up to the best of 20: neither loading nor its set-up."""
    files = [setting.scratch / f"{data}.{part}" for part in ("train", "test")]
    for path, part in zip(files, split(data, True, setting), strict=True):
        if not path.exists():
            np.savetxt(path, np.c_[part.users, part.items, part.values], "%d %d %g")

    def run(*options: object) -> str:
        command = ["mf-train", "-k", dim, "-l2", l2, "-s", setting.threads, *options]
        return subprocess.check_output([*map(str, command), files[0], "/dev/null"], text=True)

    def seconds_per_iteration() -> float:
        times = []
        for iterations in (1, 1 + _TIMED_ITERATIONS):
            start = time.perf_counter()
            run("--quiet", "-t", iterations)
            times.append(time.perf_counter() - start)
        return (times[1] - times[0]) / _TIMED_ITERATIONS

    errors = [float(line.split()[2]) for line in run("-t", 20, "-p", files[1]).splitlines()[1:]]
    epochs = 1 + int(np.argmin(errors))
    quality = set_target(f"libmf-{data}-{dim}", setting, {"rmse": min(errors), "epochs": epochs})
    return Trial(seconds_per_iteration, lambda _: quality, lambda seconds: epochs * seconds)
