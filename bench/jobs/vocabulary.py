"""From text to its words and their counts. Neither side sets up weights."""

from collections.abc import Sized
from functools import partial

import gensim

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.text_data import sentences, text_file


def _size(words: Sized) -> Quality:
    return {"thousand words": len(words) / 1000}


def _ours(from_file: bool, setting: Setting) -> Trial:
    text = text_file(setting) if from_file else sentences(setting)
    corpus = partial(sn.Corpus, n_threads=setting.threads, progress=False)
    return Trial(lambda: corpus(text).vocabulary(min_count=5), _size)


def _gensim(from_file: bool, setting: Setting) -> Trial:
    text = (None, str(text_file(setting))) if from_file else (sentences(setting), None)
    model = gensim.models.Word2Vec(min_count=5, workers=setting.threads)

    def build() -> Sized:
        model.scan_vocab(*text)
        model.prepare_vocab()
        return list(model.wv.index_to_key)

    return Trial(build, _size)


JOB = Job(
    "tokenize, count, and keep the words that occur 5 times",
    ours={"shallownet, file": partial(_ours, True), "shallownet, list": partial(_ours, False)},
    peers={"gensim, corpus_file": partial(_gensim, True), "gensim, list": partial(_gensim, False)},
)
