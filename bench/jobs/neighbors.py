"""Queries on word vectors from one epoch of CBOW."""

from functools import partial
from typing import Any

import numpy as np
from gensim.test.utils import datapath

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.text_data import text_file

_QUERIES = 1000


def _vectors(setting: Setting) -> tuple[sn.Vectors, list[Any]]:
    path = setting.scratch / "words.sn"
    if not path.exists():
        sn.Word2Vec(model="cbow", epochs=1, progress=False).fit(text_file(setting)).vectors_.save(
            path
        )
    vectors = sn.load(path)
    return vectors, list(vectors)[:: max(len(vectors) // _QUERIES, 1)][:_QUERIES]


def _mean_cosine(lists: Any) -> Quality:
    return {"mean cosine": float(np.mean([[score for _, score in each] for each in lists]))}


def _batch(setting: Setting) -> Trial:
    vectors, keys = _vectors(setting)
    return Trial(lambda: vectors.neighbors(keys, n_threads=setting.threads), _mean_cosine)


def _one_by_one(by_gensim: bool, setting: Setting) -> Trial:
    """After a first query, in which gensim computes its norms."""
    vectors, keys = _vectors(setting)
    find = (vectors.to_gensim() if by_gensim else vectors).most_similar
    find(keys[0])
    return Trial(lambda: [find(key) for key in keys], _mean_cosine)


def _faiss(setting: Setting) -> Trial:
    """From an index of unit vectors, which is made before the timing."""
    import faiss

    faiss.omp_set_num_threads(setting.threads)
    vectors, keys = _vectors(setting)
    units = vectors.matrix / np.linalg.norm(vectors.matrix, axis=1, keepdims=True)
    index = faiss.IndexFlatIP(vectors.dim)
    index.add(units)
    queries = units[[vectors.index(key) for key in keys]]
    return Trial(
        lambda: index.search(queries, 11), lambda found: {"mean cosine": found[0][:, 1:].mean()}
    )


def _analogies(by_gensim: bool, setting: Setting) -> Trial:
    vectors, path = _vectors(setting)[0], datapath("questions-words.txt")
    if setting.data is None:
        path = str(setting.scratch / "questions.txt")
        words = np.random.default_rng(0).choice(list(vectors), (10_000, 4))
        np.savetxt(path, words, "%s", header=": random", comments="")
    score = vectors.to_gensim().evaluate_word_analogies if by_gensim else vectors.evaluate_analogies
    return Trial(lambda: score(path), lambda result: {"accuracy": result[0]})


_GENSIM = partial(_one_by_one, True)

MANY = Job(
    f"the 10 nearest to each of {_QUERIES:,} keys",
    {"shallownet": _batch},
    {"gensim": _GENSIM, "faiss": _faiss},
)
ONE = Job(
    f"the 10 nearest to one key, {_QUERIES:,} times",
    {"shallownet": partial(_one_by_one, False)},
    {"gensim": _GENSIM},
)
ANALOGIES = Job(
    "score the analogies of Mikolov et al. among all words",
    {"shallownet": partial(_analogies, False)},
    {"gensim": partial(_analogies, True)},
)
