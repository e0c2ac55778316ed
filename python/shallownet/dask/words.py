"""Word2vec. Workers train copies of the tables on their own files, and merge them in rounds."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from shallownet.dask.cluster import Cluster
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.storage.spill import row_pieces
from shallownet.text.corpus import Corpus
from shallownet.text.rates import chance_repeated
from shallownet.text.trainer import Sequences, WindowStep, WindowTrainer
from shallownet.text.vocabulary import NO_ROW, Vocabulary
from shallownet.text.word2vec import Word2Vec

_TOKENS_PER_WORD = 200  # that each worker trains in a round, so that it repays moving the tables
_FEWEST_TOKENS = 2_000_000
_FIRST_SHARE = 1 / 25  # of the first round


class ClusterWords(WindowTrainer):
    unit = "words"

    def __init__(self, model: Word2Vec, cluster: Cluster, data: Any, seed: int) -> None:
        self._cluster = cluster
        read = partial(Corpus, encoding=model.encoding, n_threads=cluster.threads, progress=False)
        corpora = cluster.map(read, _dealt(cluster, data), pinned=True)
        counts: Counter[Any] = Counter()
        for each in cluster.gather(_word_counts, corpora):
            counts.update(each)
        vocabulary = Vocabulary.of(counts, model.min_count, model.max_vocab)
        pooled, softmax = model.model == "cbow", model.loss == "softmax"
        super().__init__(cluster.model, vocabulary, vocabulary.counts, False, seed, pooled, softmax)
        uses = self._uses(np.append(np.arange(len(vocabulary.keys)), NO_ROW))
        self._shares = cluster.map(partial(_encode, vocabulary, uses), corpora, pinned=True)
        self._sequences = Sequences(np.zeros(0, np.uint32), uses)
        self.epoch_size = counts.total()
        self.auto_learning_rate = self._rate(max(cluster.gather(_repeated, self._shares)))
        tokens = max(_TOKENS_PER_WORD * len(vocabulary.keys), _FEWEST_TOKENS)
        self._rounds = math.ceil(self.epoch_size / len(corpora) / tokens)
        self._started = len(corpora) == 1
        if self._started:
            self._rounds = 1

    def run_epoch(self, epoch: Epoch) -> float | None:
        cuts = np.linspace(0, 1, self._rounds + 1).tolist()
        if not self._started:
            # From random vectors each copy would settle on axes of its own.
            cuts[1:1] = np.geomspace(_FIRST_SHARE * cuts[1], cuts[1], 3)[:-1].tolist()
            self._started = True
        (first, last), totals = epoch.rates, np.zeros(2)
        for index, part in enumerate(pairwise(cuts)):
            rates = tuple(first + (last - first) * cut for cut in part)
            tables = self._input.weights, self._output.weights
            train = partial(_train, self._step(), tables, part, rates, self.threads)
            seeds = np.random.default_rng([epoch.seed, index]).integers(
                2**63, size=len(self._shares)
            )
            results = self._cluster.gather(train, self._shares, seeds.tolist(), pinned=True)
            losses, *changes = zip(*results, strict=True)
            totals += np.sum(losses, axis=0)
            for table, each in zip(tables, changes, strict=True):
                _merge(table, each)
        return float(totals[0] / totals[1]) if totals[1] else None

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        frozen = np.zeros(len(self._vocabulary.keys), bool)
        return super().fitted_attributes(last) | {"frozen_": frozen}


def _dealt(cluster: Cluster, files: Any) -> list[list[str]]:
    """The files in a group for each worker, as equal in size as they allow."""
    files = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        raise TypeError("on a cluster, Word2Vec takes a list of files")
    paths = list(map(os.path.abspath, files))
    [sizes] = cluster.gather(lambda paths: list(map(os.path.getsize, paths)), [paths])
    files = sorted(
        ((size, path) for size, path in zip(sizes, paths, strict=True) if size), reverse=True
    )
    if not files:
        raise ValueError("the files are empty")
    groups: list[list[str]] = [[] for _ in range(min(cluster.size, len(files)))]
    loads = np.zeros(len(groups))
    for size, path in files:
        groups[lightest := loads.argmin()].append(path)
        loads[lightest] += size
    return groups


def _word_counts(corpus: Corpus) -> Counter[Any]:
    """Dask would send a plain dict item by item."""
    return Counter(corpus.vocabulary())


def _encode(vocabulary: Vocabulary, uses: Any, corpus: Corpus) -> Sequences:
    return Sequences(corpus._tokens, uses[vocabulary.rows_in(corpus)])


def _repeated(text: Sequences) -> float:
    return chance_repeated(text.tokens, text.words[:, 1] / 2**31) if len(text.tokens) > 1 else 0


def _train(
    step: WindowStep, start: Any, part: Any, rates: Any, threads: int, text: Sequences, seed: int
) -> list[Any]:
    """Returns the loss and the number of predictions, and then the change of each table."""
    first, end = (round(cut * len(text.tokens)) for cut in part)
    inputs, outputs = map(Table.of, start)
    own = text._replace(tokens=text.tokens[first:end])
    loss = step.run(inputs, outputs, own, Epoch(rates, seed, parallel(threads)))
    return [loss, inputs.weights - start[0], outputs.weights - start[1]]


def _merge(table: Floats, changes: tuple[Floats, ...]) -> None:
    """A row's changes add up where they are unrelated, and are averaged where they are alike.

    The sum is multiplied by r = (the sum of their squared lengths) / (its own), up to 1. Two
    changes lean further towards their mean, which has less noise; the mean of many would crawl.
    """
    for piece in row_pieces(table):
        parts = np.stack([change[piece] for change in changes])
        total = parts.sum(axis=0)
        apart, together = np.einsum("wij,wij->i", parts, parts), np.einsum("ij,ij->i", total, total)
        ratio = apart / np.maximum(together, apart).clip(1e-30)
        total *= (np.maximum(ratio**3, 0.5) if len(changes) == 2 else ratio)[:, None]
        table[piece] += total
