"""From text to finished word vectors, vocabulary included. Each side has its default rate."""

from functools import partial
from typing import Any

import gensim

import shallownet as sn
from bench.harness import Job, Setting, Trial
from bench.text_data import sentences, text_file, word_quality


def job(model: str, dim: int, negatives: int, epochs: int) -> Job:
    shared = {"window": 5, "min_count": 5, "epochs": epochs}
    ours = shared | {"model": model, "dim": dim, "negatives": negatives, "subsample": 1e-3}
    theirs = shared | {
        "sg": model == "skipgram",
        "vector_size": dim,
        "negative": negatives,
        "sample": 1e-3,
    }
    return Job(
        f"{model}, {dim} dimensions, {negatives} negatives, {epochs} epochs",
        ours={
            "shallownet, file": partial(_ours, ours, True),
            "shallownet, list": partial(_ours, ours, False),
        },
        peers={
            "gensim, corpus_file": partial(_gensim, theirs, True),
            "gensim, list": partial(_gensim, theirs, False),
        },
    )


def _ours(params: dict[str, Any], from_file: bool, setting: Setting) -> Trial:
    text = text_file(setting) if from_file else sentences(setting)
    model = sn.Word2Vec(**params, n_threads=setting.threads, progress=False)

    return Trial(lambda: model.fit(text).vectors_, lambda v: word_quality(v.to_gensim(), setting))


def _gensim(params: dict[str, Any], from_file: bool, setting: Setting) -> Trial:
    text = (
        {"corpus_file": str(text_file(setting))} if from_file else {"sentences": sentences(setting)}
    )
    return Trial(
        lambda: gensim.models.Word2Vec(**text, **params, workers=setting.threads).wv,
        lambda vectors: word_quality(vectors, setting),
    )
