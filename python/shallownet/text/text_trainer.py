"""One fit of word2vec: its corpus, its vocabulary and any pretrained vectors."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.text.corpus import Corpus
from shallownet.text.rates import chance_repeated
from shallownet.text.trainer import Sequences, WindowTrainer
from shallownet.text.vocabulary import NO_ROW, Vocabulary
from shallownet.vectors.vectors import Vectors

if TYPE_CHECKING:
    from shallownet.text.word2vec import Word2Vec

_USUAL_SQUARE = 12  # of a trained vector's length


class Pretrained(NamedTuple):
    vectors: Vectors
    frozen: bool


class TextTrainer(WindowTrainer):
    given = "_sequences", "_pretrained"
    unit = "words"
    _pretrained: tuple[Any, ...] = ()

    def __init__(
        self,
        model: "Word2Vec",
        corpus: Corpus,
        held_out: Corpus | None,
        pretrained: Pretrained | None,
        resume: bool,
        seed: int,
    ) -> None:
        known = Vocabulary([], np.zeros(0, np.int64))
        if resume:
            known = Vocabulary(list(model.vectors_), model.counts_)
        vocabulary, rows = known.extended(corpus, model.min_count, model.max_vocab)
        size = len(vocabulary.keys)
        occurrences = np.bincount(rows - NO_ROW, corpus._counts, size + 1)[1:]
        pooled, softmax = model.model == "cbow", model.loss == "softmax"
        super().__init__(model, vocabulary, occurrences, resume, seed, pooled, softmax)
        self._sequences = self._encode(corpus, rows, "text")
        if held_out is not None:
            self._held_out = self._encode(held_out, vocabulary.rows_in(held_out), "validation text")
        self.epoch_size = corpus.n_tokens
        repeated = chance_repeated(corpus._tokens, self._sequences.words[:, 1] / 2**31)
        self.auto_learning_rate = self._rate(repeated)

        self._frozen_words = np.zeros(size, bool)
        if resume:
            self._frozen_words[: len(model.frozen_)] = model.frozen_
        if pretrained is not None:
            self._start_from(*pretrained)
        if self._frozen_words.any():
            self._frozen = self._frozen_words[self._order.fitted_rows]
        if resume or pretrained is not None:
            self._allow_for_long_vectors()

    def _start_from(self, vectors: Vectors, frozen: bool) -> None:
        if vectors.dim != self._dim:
            raise ValueError(f"the pretrained vectors need dim={vectors.dim}; got dim={self._dim}")
        keys = self._vocabulary.keys
        rows = vectors._find(keys)
        if (rows == NO_ROW).all():
            raise ValueError(f"the pretrained vectors have none of the words, such as {keys[0]!r}")
        _core.take_rows(
            vectors.matrix, rows[self._order.fitted_rows], self._input.weights, self._parallel
        )
        self._frozen_words[rows != NO_ROW] = frozen
        self._resumed = True
        self._pretrained = vectors.matrix, rows, self._frozen_words

    def _allow_for_long_vectors(self) -> None:
        """A step moves a score by the rate times the input's squared length."""
        commonest = self._input.weights[:10_000]
        square = float(np.einsum("ij,ij->", commonest, commonest, dtype=float)) / len(commonest)
        self.auto_learning_rate *= min(2 * _USUAL_SQUARE / (square or 1), 1)
        self._largest_sound_weight += _core.largest_magnitude(self._input.weights, self._parallel)

    def validation_score(self) -> float:
        # The same draws each time, so that epochs compare.
        loss = self._mean_loss(self._held_out, Epoch((0, 0), self._seed, parallel(self.threads)))
        if loss is None:
            raise ValueError("the validation text is too small: no example was drawn from it")
        return -loss

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        return super().fitted_attributes(last) | {"frozen_": self._frozen_words}

    def _encode(self, corpus: Corpus, rows: NDArray[np.intp], name: str) -> Sequences:
        if not _has_a_pair(corpus._tokens, rows != NO_ROW):
            raise ValueError(
                f"no sentence of the {name} holds two words of the vocabulary, so there is "
                "nothing to predict. A file needs a sentence on each line, with white space "
                "between the words"
            )
        return Sequences(corpus._tokens, self._uses(rows))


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
