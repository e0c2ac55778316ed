"""Word vectors by weighted least squares on the logarithms of the counts."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

import numpy as np

from shallownet.counts.base import row_sums
from shallownet.counts.cooccurrence import Decay
from shallownet.counts.trained import CountTrainer, TrainedCountModel
from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Floats, Indices, SparseRows
from shallownet.engine.training import Epoch
from shallownet.recommenders.blocks import Blocks, plan_grid
from shallownet.recommenders.steps import Step
from shallownet.storage.spill import pieces

_CELLS_PER_EXAMPLE = 4
_QUANTILE = 0.97


@parameters
class GloVe(TrainedCountModel):
    """Word vectors by weighted least squares over the counts that are not zero (Pennington et al.).

    For each count n it minimizes min(n / x_max, 1)^alpha * (u . v + two biases - log n)^2 / 2.

    Parameters
    ----------
    dim
        The length of each vector.
    x_max, alpha
        Of the weights. "auto" is the count that 3% of the cells reach, up to 100.
    window, decay, min_count, max_vocab, encoding
        As for `cooccurrence`. They are not used if `fit` is given counts.
    epochs
        "auto" is 15, or up to 200 for fewer than 100,000 cells.
    learning_rate
        The starting rate, which falls linearly to zero.
    tol, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    vectors_ : Vectors
        Each word's u + v, most frequent word first. Words added later follow.
    input_weights_, output_weights_, input_biases_, output_biases_, counts_ : ndarray
        u, v, their biases and the words' counts, in the same order.
    x_max_ : float
    history_ : list of dict
        For each epoch: "epoch", "loss", "validation_score" and "seconds".

    Examples
    --------
    >>> import shallownet as sn
    >>> text = [["the", "cat", "sat"], ["the", "dog", "sat"]] * 5
    >>> sn.GloVe(dim=8).fit(text).vectors_
    <Vectors: 4 keys, 8 dimensions>
    """

    _: KW_ONLY
    x_max: Annotated[Any, c.POSITIVE, c.one_of("auto")] = "auto"
    alpha: Annotated[float, c.number(0, below=10)] = 0.75
    decay: Decay = "harmonic"
    epochs: c.AutoCount = "auto"

    _repeats_in_parallel: ClassVar[bool] = True

    def _trainer_class(self) -> type[CountTrainer]:
        return _GloVeTrainer


class _GloVeTrainer(CountTrainer):
    given = "_blocks.values", "_inputs.order.fitted_rows", "_outputs.order.fitted_rows"

    def _prepare(self, cells: SparseRows) -> None:
        self._x_max = self._model.x_max
        if isinstance(self._x_max, str):
            sample = cells.values[:: len(cells.values) // 100_000 + 1]
            self._x_max = min(float(np.quantile(sample, _QUANTILE)), 100)
        groups, self.threads = plan_grid(self.epoch_size, self.threads)
        # The matrix is symmetric, so a column has as many cells as its row.
        blocks = self._blocks = Blocks(
            cells, cells.row_lengths(), groups, self._random, self._parallel
        )
        labels, weights, total = blocks.values, blocks.add_weights(), 0.0
        for piece in pieces(len(labels)):
            weights[piece] = self._weights(labels[piece])
            np.log(labels[piece], out=labels[piece])
            total += float(np.einsum("i,i,i->", weights[piece], labels[piece], labels[piece]))
        # The largest counts need long vectors, which overshoot at a high rate.
        self.auto_learning_rate = 0.6 / max(float(labels.max() - labels.min()), 10)
        # A small matrix needs more passes for its vectors to grow at all.
        self.auto_epochs = round(min(15 * max(1e5 / self.epoch_size, 1) ** 0.5, 200))
        self._untrained_loss = total / len(labels) / 2 + 0.01
        self._make_tables(blocks.user_order, blocks.item_order, biased=True)
        if not self._resumed:
            self._start_biases(cells)

    def _start_biases(self, cells: SparseRows) -> None:
        """At what the words' totals alone predict. The first errors are then small enough for a
        high rate."""
        sizes = np.log(np.maximum(row_sums(cells), 1e-3))
        some = np.arange(0, len(cells.values), len(cells.values) // 100_000 + 1)
        x = sizes[cells.offsets.searchsorted(some, "right") - 1] + sizes[cells.columns[some]]
        y, weights = np.log(cells.values[some]), self._weights(cells.values[some])
        mean_x, mean_y = (np.average(each, weights=weights) for each in (x, y))
        spread = np.average((x - mean_x) ** 2, weights=weights)
        slope = np.average((x - mean_x) * y, weights=weights) / (spread + 0.01)
        for table in (self._inputs, self._outputs):
            table.set_biases(slope * (sizes - mean_x / 2) + mean_y / 2)

    def _weights(self, counts: Floats) -> Floats:
        weights: Floats = np.minimum(counts / self._x_max, 1) ** self._model.alpha
        return weights

    def run_epoch(self, epoch: Epoch) -> float:
        step = Step.on(self._inputs, self._outputs)
        return self._blocks.run_epoch(step, "squared", _CELLS_PER_EXAMPLE, epoch)

    def _held_out_loss(self, rows: Indices, columns: Indices, counts: Floats) -> float:
        """A text of another length has all its logarithms shifted, which is not held against it."""
        errors, weights = self._scores(rows, columns) - np.log(counts), self._weights(counts)
        return float(np.mean(weights * (errors - np.average(errors, weights=weights)) ** 2) / 2)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        return super().fitted_attributes(last) | {"x_max_": float(self._x_max)}
