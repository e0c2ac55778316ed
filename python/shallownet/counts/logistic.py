"""Word vectors by the weighted logistic factorization that skip-gram amounts to."""

import math
from dataclasses import KW_ONLY

import numpy as np

from shallownet import _core
from shallownet.counts.base import row_sums
from shallownet.counts.trained import CountTrainer, TrainedCountModel
from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sharing import share_sparse_updates
from shallownet.engine.sparse import Floats, Indices, SparseRows
from shallownet.engine.tables import RowOrder
from shallownet.engine.training import Epoch
from shallownet.recommenders.factors import natural_order
from shallownet.recommenders.steps import Histories, Step
from shallownet.text.rates import Draws, auto_learning_rate, chance_alike
from shallownet.text.window_model import Exponent, Negatives, Subsample

_CELLS_PER_EXAMPLE = 4
_FEWEST_DRAWS = 20_000  # in an epoch


@parameters
class CooccurrenceLogistic(TrainedCountModel):
    """Word vectors by logistic factorization of all cells, each weighted by its counts.

    A cell with the count n and the score s = u . v costs
        n * log(1 + e^-s) + negatives * (its word's total) * P(its context) * log(1 + e^s).
    That is what skip-gram with negative sampling minimizes, on average. An epoch draws as many
    cells as are not zero, by their counts.

    Parameters
    ----------
    dim, negatives, noise_exponent
        As for `Word2Vec`.
    subsample
        A count is multiplied by the chances with which `Word2Vec` would keep its two words.

    The other parameters and the attributes are those of `GloVe`. The biases are zero.
    """

    _: KW_ONLY
    negatives: Negatives = 5
    noise_exponent: Exponent = 0.75
    subsample: Subsample = 1e-4
    epochs: c.Count = 10

    def _trainer_class(self) -> type[CountTrainer]:
        return _LogisticTrainer


class _LogisticTrainer(CountTrainer):
    given = ("_draws",)

    def _prepare(self, cells: SparseRows) -> None:
        model, negatives = self._model, int(self._model.negatives)
        self._keep = keep = self._words.keep_probabilities(model.subsample).astype(np.float32)
        weights = np.empty_like(cells.values)
        for piece, rows in cells.bands():
            weights[piece] = cells.values[piece] * keep.take(rows) * keep.take(cells.columns[piece])
        totals = row_sums(cells._replace(values=weights))
        self.epoch_size = max(self.epoch_size, _FEWEST_DRAWS)
        weights *= self.epoch_size / totals.sum()
        self._noise = noise = np.power(
            totals, model.noise_exponent, out=0 * totals, where=totals > 0
        )
        noise /= noise.sum()

        visits = self.epoch_size * (totals / totals.sum() + negatives * noise)
        order = RowOrder.by_visits(visits)
        columns = order.training_rows.astype(np.int32).take(cells.columns)
        labels = SparseRows(cells.offsets, columns, np.ones_like(weights))
        table = _core.alias_table(noise[order.fitted_rows])
        self._draws = Histories(
            "logistic", labels, _CELLS_PER_EXAMPLE, weights, table, negatives, False
        )
        self._make_tables(natural_order(cells.n_rows), order, biased=False)
        self._sharing = share_sparse_updates(self._outputs, visits, self.threads)
        self.threads = self._sharing.threads
        self._untrained_loss = (1 + negatives) * math.log(2)
        # A word's draws come all together, which is noisier than skip-gram's order.
        self.auto_learning_rate = 0.7 * auto_learning_rate(
            self.epoch_size * int(model.epochs),
            Draws(1, 1),
            Draws(_CELLS_PER_EXAMPLE * negatives, chance_alike(noise)),
        )

    def run_epoch(self, epoch: Epoch) -> float | None:
        hot = self._sharing.hot_rows, self._sharing.share
        step = Step.on(self._inputs, self._outputs)._replace(hot_items=hot)
        return self._draws.run_epoch(step, epoch)

    def _held_out_loss(self, rows: Indices, columns: Indices, counts: Floats) -> float:
        drawn = np.random.default_rng(0).choice(len(self._noise), len(rows), p=self._noise)
        losses = np.logaddexp(0, -self._scores(rows, columns))
        losses += self._model.negatives * np.logaddexp(
            0, self._scores(rows, drawn.astype(np.int32))
        )
        return float(np.average(losses, weights=counts * self._keep[rows] * self._keep[columns]))
