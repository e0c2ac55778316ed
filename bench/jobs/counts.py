"""Counting co-occurrences, and the word vectors that come from the counts."""

from functools import partial
from typing import Any

import shallownet as sn
from bench.harness import Job, Setting, Trial
from bench.text_data import text_file, word_quality

_WORDS = {"window": 5, "min_count": 5, "max_vocab": 50_000, "progress": False}


def _count(setting: Setting) -> Trial:
    path, options = text_file(setting), dict[str, Any](_WORDS)
    return Trial(
        lambda: sn.cooccurrence(path, n_threads=setting.threads, **options),
        lambda counts: {"million cells": counts.matrix.nnz / 1e6},
    )


def _fit(name: str, params: dict[str, Any], setting: Setting) -> Trial:
    path, model = (
        text_file(setting),
        getattr(sn, name)(n_threads=setting.threads, **_WORDS | params),
    )
    return Trial(lambda: model.fit(path).vectors_, lambda v: word_quality(v.to_gensim(), setting))


COUNTS = Job(
    "from the file, 50,000 words, window 5",
    {"cooccurrence": _count},
    {"one skip-gram epoch of ours": partial(_fit, "Word2Vec", {"epochs": 1})},
)
VECTORS = Job(
    "from the file, 50,000 words, window 5, 100 dimensions",
    {
        "skip-gram": partial(_fit, "Word2Vec", {}),
        "GloVe": partial(_fit, "GloVe", {}),
        "logistic": partial(_fit, "CooccurrenceLogistic", {}),
        **{
            f"SVD of {cells}": partial(_fit, "CooccurrenceSVD", {"cells": cells})
            for cells in ("ppmi", "log", "counts")
        },
    },
    {},
)
