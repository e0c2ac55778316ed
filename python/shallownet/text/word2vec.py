"""Word vectors by skip-gram or CBOW."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Number
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.training import Trainer
from shallownet.storage.files import FilePath
from shallownet.text.corpus import Corpus, Text
from shallownet.text.text_trainer import Pretrained, TextTrainer
from shallownet.text.window_model import WindowModel
from shallownet.vectors.vectors import Vectors

Validation = Corpus | Text | Callable[["Word2Vec"], float] | None


@parameters
class Word2Vec(WindowModel):
    """Learn a vector for each word by predicting words from their neighbours.

    Parameters
    ----------
    dim
        The length of each vector.
    model
        "skipgram" predicts a word from each neighbour; "cbow" from the neighbours' mean.
    loss
        "negative_sampling", or "softmax" over the whole vocabulary, whose time grows with it.
    window
        The farthest neighbour. Each word draws its own reach from 1 to `window`.
    negatives
        Noise words for each prediction.
    noise_exponent
        Noise words are drawn in proportion to their counts raised to this power.
    min_count
        Words that occur less often are left out of the text.
    max_vocab
        Keep at most this many words, the most frequent.
    subsample
        Words above about this share of the text are thinned at random. 0 keeps them all.
    encoding
        The encoding of text files.
    epochs
        Passes over the text in each call of `fit` or `partial_fit`.
    learning_rate
        The starting rate, which falls linearly to zero. "auto" chooses it from the data.
    tol, patience
        With `validation`, once the score has not risen by `tol` for `patience` epochs, end with
        one epoch in which the rate falls to zero, and keep the best epoch's weights.
        `patience=None` only records the scores.
    warm_start
        Make `fit` continue from the fitted model, as `partial_fit` does.
    callback
        Called with the model after each epoch. It may return True to stop.
    random_state, deterministic
        A seed gives the same bits on each run on one thread, which `deterministic=True` selects.
    n_threads
        The most threads to use. None allows all the cores that the process may use.
    progress
        "auto" shows a bar for long work on a terminal or in a notebook.

    Attributes
    ----------
    vectors_ : Vectors
        The word vectors, most frequent word first. Words added later follow.
    output_weights_ : ndarray
        The vectors of the words as targets, in the same order.
    counts_ : ndarray
        How often each word has occurred, in the same order.
    frozen_ : ndarray
        Whether each word's vector is held as it was pretrained.
    history_ : list of dict
        For each epoch: "epoch", "loss", "validation_score" and "seconds".
    learning_rate_ : float
        The starting rate of the last fit.

    Examples
    --------
    >>> import shallownet as sn
    >>> text = [["the", "cat", "sat"], ["the", "dog", "sat"]] * 100
    >>> model = sn.Word2Vec(dim=16, subsample=0, random_state=0).fit(text)
    >>> model.vectors_.most_similar("cat", n=1)[0][0]
    'dog'
    """

    _: KW_ONLY
    model: Annotated[Literal["skipgram", "cbow"], c.one_of("skipgram", "cbow")] = "skipgram"
    loss: Annotated[
        Literal["negative_sampling", "softmax"], c.one_of("negative_sampling", "softmax")
    ] = "negative_sampling"
    min_count: c.Count = 5
    max_vocab: c.OptionalCount = None
    encoding: c.Encoding = "utf-8"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.frozen_: NDArray[np.bool_]

    def fit(
        self,
        corpus: Corpus | Text,
        *,
        validation: Validation = None,
        checkpoint: FilePath | None = None,
        pretrained: Vectors | None = None,
        freeze: bool = False,
    ) -> Self:
        """Train on a file, several files, an iterable of token lists, or a `Corpus`.

        `validation` is held-out text in any of those forms, scored by minus its mean loss, or a
        function from the model to a score where higher is better. The words that have `pretrained`
        vectors start from them, and with `freeze` keep them.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train((corpus, pretrained, freeze), validation, self.warm_start, checkpoint)

    def partial_fit(self, corpus: Corpus | Text, *, validation: Validation = None) -> Self:
        """Continue training on new text, adding the words that reach `min_count` in it."""
        return self._train((corpus, None, False), validation, resume=True)

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        text, vectors, freeze = data
        c.check("freeze", freeze, c.Flag)
        if not isinstance(vectors, Vectors) and (freeze or vectors is not None):
            raise TypeError(f"pretrained must be Vectors; got {type(vectors).__name__}")
        if isinstance(validation, Number):
            raise TypeError(f"validation must be held-out text or a function; got {validation}")
        held_out = None if validation is None else self._read(validation)
        pretrained = None if vectors is None else Pretrained(vectors, bool(freeze))
        return TextTrainer(self, self._read(text), held_out, pretrained, resume, seed)

    def _read(self, text: Corpus | Text) -> Corpus:
        if isinstance(text, Corpus):
            return text
        return Corpus(
            text, encoding=self.encoding, n_threads=self.n_threads, progress=self.progress
        )
