"""One fit of word2vec: its corpus and tables, and the calls of the kernel."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.sharing import share_dense_updates, share_sparse_updates
from shallownet.engine.tables import RowOrder, Table, check_memory
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import Epoch
from shallownet.text.corpus import Corpus
from shallownet.text.rates import Draws, auto_learning_rate, chance_alike, chance_repeated
from shallownet.text.vocabulary import NO_ROW, Vocabulary
from shallownet.vectors.vectors import Vectors

if TYPE_CHECKING:
    from shallownet.text.word2vec import Word2Vec

# The changes from all of an example's inputs land on an output row at once, and too many would
# overshoot. A wider skip-gram window becomes several examples, each with negatives of its own.
_MAX_SHARING_INPUTS = 10

# Trained weights stay below 10 on prose, and near 100 in long CBOW runs on repetitive data.
_LARGEST_SOUND_WEIGHT = 1000
_LARGEST_SOUND_LOSS = 3  # as a multiple of the untrained model's


class _EncodedText(NamedTuple):
    tokens: NDArray[np.uint32]
    words: NDArray[np.uint32]  # for each distinct word: its row, and its chance in 2^31 to be kept


class WindowTrainer:
    unit = "words"
    converged = False

    def __init__(
        self, model: "Word2Vec", corpus: Corpus, held_out: Corpus | None, resume: bool, seed: int
    ) -> None:
        self._dim = int(model.dim)
        self._window = int(model.window)
        self._pooled = model.model == "cbow"
        self._max_inputs = 2 * self._window if self._pooled else _MAX_SHARING_INPUTS
        self._negatives = 0 if model.loss == "softmax" else int(model.negatives)
        self._resumed = resume
        self._seed = seed
        threads = count_threads(model._training_threads())
        self._parallel = parallel(threads)

        known = Vocabulary([], np.zeros(0, np.int64))
        if resume:
            known = Vocabulary(list(model.vectors_), model.counts_)
        self._vocabulary, rows = known.extended(corpus, model.min_count, model.max_vocab)
        counts = self._vocabulary.counts
        keep = self._vocabulary.keep_probabilities(model.subsample)
        noise = counts ** np.float64(model.noise_exponent)

        # A row is visited about as much for being drawn as noise as for its tokens.
        kept = keep * np.bincount(rows - NO_ROW, corpus._counts, len(counts) + 1)[1:]
        visits = (kept + noise * (kept.sum() / noise.sum())) / 2
        self._order = RowOrder.by_visits(visits)
        self._noise = _core.alias_table(noise[self._order.fitted_rows])
        self._text = self._encode(corpus, rows, keep, "text")
        if held_out is not None:
            rows = self._vocabulary.rows_in(held_out)
            self._held_out = self._encode(held_out, rows, keep, "validation text")

        self._make_tables(model if resume else None)
        if self._negatives:
            self._sharing = share_sparse_updates(self._input, visits, threads)
        else:
            self._sharing = share_dense_updates(self._output, threads)

        self.threads = self._sharing.threads
        self.epoch_size = corpus.n_tokens
        repeated = chance_repeated(corpus._tokens, self._text.words[:, 1] / 2**31)
        self.auto_learning_rate = auto_learning_rate(
            tokens=max(corpus.n_tokens, float(counts.sum())) * int(model.epochs),
            inputs=Draws(
                min(self._window + 1, self._max_inputs), max(chance_alike(keep * counts), repeated)
            ),
            negatives=Draws(max(self._negatives, 1), chance_alike(noise)),
        )

    def run_epoch(self, epoch: Epoch) -> float | None:
        return self._mean_loss(self._text, epoch)

    def diverged(self, loss: float, shown: bool) -> bool:
        untrained_loss = (
            (1 + self._negatives) * math.log(2)
            if self._negatives
            else math.log(len(self._noise) + 1)
        )
        # A trained model may start out much worse than that on new text.
        if not self._resumed and loss > _LARGEST_SOUND_LOSS * untrained_loss:
            return True
        return not all(
            _core.largest_magnitude(table.weights, self._parallel) < _LARGEST_SOUND_WEIGHT
            for table in (self._input, self._output)
        )

    def validation_score(self) -> float:
        # The same draws each time, so that epochs compare.
        loss = self._mean_loss(self._held_out, Epoch((0, 0), self._seed, parallel(self.threads)))
        if loss is None:
            raise ValueError("the validation text is too small: no example was drawn from it")
        return -loss

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        matrix = self._input.export(self._order, self._parallel)
        if last:
            del self._input  # before the second copy is made
        return {
            "vectors_": Vectors._of_finite(self._vocabulary.keys, matrix),
            "output_weights_": self._output.export(self._order, self._parallel),
            "counts_": self._vocabulary.counts,
        }

    def _mean_loss(self, text: _EncodedText, epoch: Epoch) -> float | None:
        total, predictions = _core.train_windows(
            input=self._input.padded,
            output=self._output.padded,
            dim=self._dim,
            hot_rows=(self._sharing.hot_rows, self._sharing.share),
            loss="logistic" if self._negatives else "softmax",
            pool_inputs=self._pooled,
            tokens=text.tokens,
            words=text.words,
            noise=self._noise,
            window=self._window,
            max_inputs=self._max_inputs,
            negatives=self._negatives,
            seed=epoch.seed,
            rates=epoch.rates,
            parallel=epoch.parallel,
        )
        return total / predictions if predictions else None

    def _make_tables(self, earlier: "Word2Vec | None") -> None:
        rows = len(self._vocabulary.keys)
        check_memory(3 * rows, self._dim)  # two tables, and a copy of one for export
        self._input, self._output = Table(rows, self._dim), Table(rows, self._dim)
        # Learning grows out of these values, and from tiny ones a short run is spent on starting.
        # CBOW needs larger ones, as its mean shrinks them.
        spread = (1 if self._pooled else 0.4) / math.sqrt(self._dim)
        _core.fill_uniform(self._input.weights, spread, self._seed, self._parallel)
        if earlier is not None:
            self._input.load(earlier.vectors_.matrix, self._order, self._parallel)
            self._output.load(earlier.output_weights_, self._order, self._parallel)

    def _encode(
        self, corpus: Corpus, rows: NDArray[np.intp], keep: NDArray[np.float64], name: str
    ) -> _EncodedText:
        known = rows != NO_ROW
        if not _has_a_pair(corpus._tokens, known):
            raise ValueError(
                f"no sentence of the {name} holds two words of the vocabulary, so there is "
                "nothing to predict. A file needs a sentence on each line, with white space "
                "between the words"
            )
        words = np.zeros((len(rows), 2), np.uint32)
        words[known, 0] = self._order.training_rows[rows[known]]
        words[known, 1] = keep[rows[known]] * 2**31
        return _EncodedText(corpus._tokens, words)


def _has_a_pair(tokens: NDArray[np.uint32], known: NDArray[np.bool_]) -> bool:
    step = 1 << 16
    sentences_before = 0
    latest = np.zeros(0, np.int64)
    for start in range(0, len(tokens), step):
        starts_sentence, ids = np.divmod(tokens[start : start + step], _core.STARTS_SENTENCE)
        sentences = sentences_before + np.cumsum(starts_sentence, dtype=np.int64)
        latest = np.concatenate([latest[-1:], sentences[known[ids]]])
        if (latest[1:] == latest[:-1]).any():
            return True
        sentences_before = sentences[-1]
    return False
