"""The tables of one fit on windows over sequences, and the calls of the kernel."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.errors import check_unchanged
from shallownet.engine.sharing import share_dense_updates, share_sparse_updates
from shallownet.engine.tables import RowOrder, Table, check_memory
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import Epoch, has_blown_up
from shallownet.text.rates import Draws, auto_learning_rate, chance_alike
from shallownet.text.vocabulary import NO_ROW, Vocabulary
from shallownet.text.window_model import WindowModel
from shallownet.vectors.vectors import Vectors

if TYPE_CHECKING:
    from shallownet.graphs.walks import Walks

# The changes from all of an example's inputs land on an output row at once, and too many would
# overshoot. A wider skip-gram window becomes several examples, each with negatives of its own.
_MAX_SHARING_INPUTS = 10

# Trained weights stay below 10 on prose, and near 100 in long CBOW runs on repetitive data.
_LARGEST_SOUND_WEIGHT = 1000


class Sequences(NamedTuple):
    tokens: NDArray[np.uint32]
    words: NDArray[np.uint32]  # for each distinct word: its row, and its chance in 2^31 to be kept
    walks: "Walks | None" = None  # in place of the tokens


class WindowStep(NamedTuple):
    """The kernel's settings."""

    dim: int
    hot_rows: tuple[int, float]
    loss: str
    pool_inputs: bool
    frozen: NDArray[np.bool_] | None
    noise: NDArray[np.uint32]
    window: int
    max_inputs: int
    negatives: int

    def run(self, input: Table, output: Table, text: Sequences, epoch: Epoch) -> tuple[float, int]:
        """Returns the sum of the losses, and the number of predictions."""
        options = self._asdict() | text._asdict() | epoch._asdict()
        return _core.train_windows(input=input.padded, output=output.padded, **options)


class WindowTrainer:
    """A subclass sets `_sequences` and the rate, and supplies `validation_score`."""

    given: tuple[str, ...] = ("_sequences",)
    changing = "_input", "_output"
    converged = False
    auto_learning_rate: float
    _sequences: Sequences
    _frozen: NDArray[np.bool_] | None = None  # for each row of the input table
    _largest_sound_weight: float = _LARGEST_SOUND_WEIGHT

    def __init__(
        self,
        model: WindowModel,
        vocabulary: Vocabulary,
        occurrences: NDArray[Any],
        resume: bool,
        seed: int,
        pooled: bool = False,
        softmax: bool = False,
    ) -> None:
        """`occurrences` are each word's in one epoch."""
        if resume:
            check_unchanged("dim", model.vectors_.dim, model.dim)
        self._dim = int(model.dim)
        self._window = int(model.window)
        self._epochs = int(model.epochs)
        self._pooled = pooled
        self._max_inputs = 2 * self._window if pooled else _MAX_SHARING_INPUTS
        self._negatives = 0 if softmax else int(model.negatives)
        self._resumed = resume
        self._seed = seed
        self._vocabulary = vocabulary
        self.epoch_size = int(occurrences.sum())
        threads = count_threads(model._training_threads())
        self._parallel = parallel(threads)

        self._keep = vocabulary.keep_probabilities(model.subsample)
        noise = vocabulary.counts ** np.float64(model.noise_exponent)
        self._negatives_alike = chance_alike(noise)
        # A row is visited about as much for being drawn as noise as for its tokens.
        kept = self._keep * occurrences
        visits = (kept + noise * (kept.sum() / noise.sum())) / 2
        self._order = RowOrder.by_visits(visits)
        self._noise = _core.alias_table(noise[self._order.fitted_rows])

        self._make_tables(model if resume else None)
        if self._negatives:
            self._sharing = share_sparse_updates(self._input, visits, threads)
        else:
            self._sharing = share_dense_updates(self._output, threads)
        self.threads = self._sharing.threads

    def _rate(self, repeated: float) -> float:
        """`repeated` is the chance that two tokens of a window are alike, beyond their counts."""
        counts = self._vocabulary.counts
        alike = max(chance_alike(self._keep * counts), repeated)
        return auto_learning_rate(
            tokens=max(self.epoch_size, float(counts.sum())) * self._epochs,
            inputs=Draws(min(self._window + 1, self._max_inputs), alike),
            negatives=Draws(max(self._negatives, 1), self._negatives_alike),
        )

    def _uses(self, rows: NDArray[np.integer[Any]]) -> NDArray[np.uint32]:
        """`Sequences.words`, for words with these rows in the vocabulary."""
        known = rows != NO_ROW
        words = np.zeros((len(rows), 2), np.uint32)
        words[known, 0] = self._order.training_rows[rows[known]]
        words[known, 1] = self._keep[rows[known]] * 2**31
        return words

    def run_epoch(self, epoch: Epoch) -> float | None:
        return self._mean_loss(self._sequences, epoch)

    def diverged(self, loss: float, shown: bool) -> bool:
        untrained_loss = (
            (1 + self._negatives) * math.log(2)
            if self._negatives
            else math.log(len(self._noise) + 1)
        )
        if has_blown_up(loss, untrained_loss, self._resumed):
            return True
        return not all(
            _core.largest_magnitude(table.weights, self._parallel) < self._largest_sound_weight
            for table in (self._input, self._output)
        )

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        # Each is freed before the next copy is made.
        if last:
            del self._sequences
        matrix = self._input.export(self._order, self._parallel)
        if last:
            del self._input
        outputs = self._output.export(self._order, self._parallel)
        if last:
            del self._output
        return {
            "vectors_": Vectors._of_finite(self._vocabulary.keys, matrix),
            "output_weights_": outputs,
            "counts_": self._vocabulary.counts,
        }

    def _mean_loss(self, sequences: Sequences, epoch: Epoch) -> float | None:
        total, predictions = self._step().run(self._input, self._output, sequences, epoch)
        return total / predictions if predictions else None

    def _step(self) -> WindowStep:
        return WindowStep(
            dim=self._dim,
            hot_rows=(self._sharing.hot_rows, self._sharing.share),
            loss="logistic" if self._negatives else "softmax",
            pool_inputs=self._pooled,
            frozen=self._frozen,
            noise=self._noise,
            window=self._window,
            max_inputs=self._max_inputs,
            negatives=self._negatives,
        )

    def _make_tables(self, earlier: WindowModel | None) -> None:
        rows = len(self._vocabulary.keys)
        check_memory(3 * rows, self._dim)  # two tables, and a copy of one for export
        self._input, self._output = Table(rows, self._dim), Table(rows, self._dim)
        # Learning grows out of these values, and from tiny ones a short run is spent on starting.
        # CBOW needs larger ones, as its mean shrinks them.
        spread = (1 if self._pooled else 0.4) / math.sqrt(self._dim)
        _core.fill_uniform(self._input.weights, spread, self._seed, self._parallel)
        if earlier is not None:
            self._input.load(self._fitted_inputs(earlier), self._order, self._parallel)
            self._output.load(earlier.output_weights_, self._order, self._parallel)

    def _fitted_inputs(self, model: WindowModel) -> NDArray[np.float32]:
        return model.vectors_.matrix
