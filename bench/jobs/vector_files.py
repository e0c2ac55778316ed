"""Writing and reading the word2vec text format, for random vectors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

import shallownet as sn
from bench.harness import Job, Setting, Trial


def _vectors(setting: Setting) -> sn.Vectors:
    matrix = np.random.default_rng(0).normal(size=(int(100_000 * setting.scale) + 1, 100))
    return sn.Vectors([f"w{row}" for row in range(len(matrix))], matrix)


def _save(ours: bool, setting: Setting) -> Trial:
    vectors, path = _vectors(setting), str(setting.scratch / "vectors.txt")
    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(list(vectors), vectors.matrix)
    keyed.expandos["count"] = np.arange(len(keyed), 0, -1)
    return Trial(
        partial(vectors.save_word2vec if ours else keyed.save_word2vec_format, path),
        lambda _: {"exact": sn.Vectors.load_word2vec(path) == vectors},
    )


def _load(load: Callable[[str], Any], setting: Setting) -> Trial:
    vectors, path = _vectors(setting), str(setting.scratch / "vectors.txt")
    vectors.save_word2vec(path)
    return Trial(
        partial(load, path),
        lambda loaded: {"exact": np.array_equal(loaded[list(vectors)], vectors.matrix)},
    )


SAVE = Job(
    "write 100-dimensional vectors as text",
    ours={"shallownet": partial(_save, True)},
    peers={"gensim": partial(_save, False)},
)
LOAD = Job(
    "read 100-dimensional vectors from text",
    ours={"shallownet": partial(_load, sn.Vectors.load_word2vec)},
    peers={"gensim": partial(_load, KeyedVectors.load_word2vec_format)},
)
