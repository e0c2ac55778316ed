"""Generated files that spill to disk, against the same fit held in memory."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

import shallownet as sn
from bench.harness import Job, Setting, Trial

_TOKENS, _WORDS, _LINE = 1_000_000_000, 500_000, 100
_RATINGS, _USERS, _ITEMS = 200_000_000, 1_000_000, 50_000
_AT_ONCE = 10_000_000


def _write_text(path: Path, scale: float) -> None:
    """Zipf's law. A word is four letters."""
    rng, size = np.random.default_rng(0), min(_AT_ONCE, int(_TOKENS * scale))
    spellings = np.full((_WORDS, 5), ord(" "), np.uint8)
    spellings[:, :4] = ord("0") + np.arange(_WORDS)[:, None] // 32 ** np.arange(4) % 32
    with path.open("wb") as file:
        for _ in range(int(_TOKENS * scale) // size):
            ranks = (_WORDS ** rng.random(size // _LINE * _LINE, np.float32)).astype(np.int32) - 1
            lines = spellings.take(ranks, axis=0, mode="clip").reshape(-1, 5 * _LINE)
            lines[:, -1] = ord("\n")
            file.write(lines.data)


def _write_ratings(path: Path, scale: float) -> None:
    """In no order, from a model of rank 1 with noise."""
    rng, size = np.random.default_rng(0), min(_AT_ONCE, int(_RATINGS * scale))
    tastes, traits = rng.normal(size=int(_USERS * scale) + 1), rng.normal(size=_ITEMS)
    with path.open("wb") as file:
        for _ in range(int(_RATINGS * scale) // size):
            users, items = (
                rng.integers(len(tastes), size=size),
                (_ITEMS * rng.random(size) ** 2).astype(int),
            )
            stars = (
                (3 + tastes[users] * traits[items] + rng.normal(0, 0.5, size)).round().clip(1, 5)
            )
            table = pa.table([users, items, stars.astype(np.int8)], ["user", "item", "rating"])
            pyarrow.csv.write_csv(
                table, file, pyarrow.csv.WriteOptions(include_header=not file.tell())
            )


def _side(
    write: Callable[[Path, float], None], model: Any, spills: bool, setting: Setting
) -> Trial:
    if not (path := setting.scratch / write.__name__).exists():
        write(path, setting.scale)
        os.sync()
    if not spills:
        os.environ["SHALLOWNET_SPILL_MB"] = str(10**9)

    def assess(model: Any) -> dict[str, float]:
        seconds = sum(record["seconds"] for record in model.history_)
        return {"loss": model.history_[-1]["loss"], "seconds in epochs": seconds}

    model.set_params(n_threads=setting.threads, progress=False)
    return Trial(partial(model.fit, path), assess, maps_files=True)


def _job(about: str, write: Callable[[Path, float], None], model: Any) -> Job:
    return Job(
        about,
        {"on disk": partial(_side, write, model, True)},
        {"in memory": partial(_side, write, model, False)},
    )


TOKENS = _job(
    "CBOW, one epoch of 1B tokens in a file", _write_text, sn.Word2Vec(model="cbow", epochs=1)
)
RATINGS = _job(
    "MatrixFactorization of 200M ratings in a CSV file", _write_ratings, sn.MatrixFactorization()
)
