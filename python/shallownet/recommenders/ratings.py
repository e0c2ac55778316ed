"""Matrix factorization of ratings."""

import math
from dataclasses import KW_ONLY
from functools import cached_property

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import SparseRows
from shallownet.engine.training import Epoch, Trainer
from shallownet.recommenders.blocks import Blocks, plan_grid
from shallownet.recommenders.factors import Factors, Form, fixed_items
from shallownet.recommenders.rating_base import RatingModel, Standard
from shallownet.recommenders.steps import FoldIn, Histories, Step
from shallownet.recommenders.trainer import FactorTrainer, Job

_RATINGS_PER_EXAMPLE = 16
_SPREAD = 0.28


@parameters
class MatrixFactorization(RatingModel):
    """Predict ratings from the observed ones alone.

    The ratings are standardized. It then minimizes half the squared error over the observed
    entries, plus l2 / 2 * (its ratings + shrinkage) * (|vector|^2 + bias^2) for each user and item.

    Parameters
    ----------
    dim
        The length of each vector.
    l2
        The penalty for each rating.
    shrinkage
        Each user and item is penalized as if it had this many more ratings, which holds back those
        that have few.
    biases
        Add the mean, a bias for each user and one for each item to the score.
    non_negative
        Keep the vectors at zero or above. With `biases=False` too, this is NMF.
    epochs
        "auto" is 20, or up to 200 for fewer than 20,000 ratings.
    learning_rate
        The starting rate, which falls linearly to zero.

    The other parameters and the attributes are those of `Recommender`, with the ratings' `mean_`,
    `scale_` and `rating_range_`.

    Examples
    --------
    >>> import shallownet as sn
    >>> data = sn.Interactions(["ann", "ann", "bo"], ["tea", "jam", "tea"], [5, 1, 4])
    >>> tea, jam = sn.MatrixFactorization(random_state=0).fit(data).predict("bo", ["tea", "jam"])
    >>> bool(tea > jam)
    True
    """

    _: KW_ONLY
    biases: c.Flag = True
    non_negative: c.Flag = False

    def _trainer_for(self, job: Job) -> Trainer:
        return _RatingTrainer(self, job)

    def _fold_in(self, seen: SparseRows) -> Factors:
        labels = self._labels_of(seen)
        return self._folder.run(
            Histories("squared", labels, 1), self._l2_of(seen.row_lengths()), self._parallel()
        )

    @cached_property
    def _folder(self) -> FoldIn:
        form = Form(self.item_factors_.shape[1], self.biases, self.non_negative, self.scale_)
        items = fixed_items(self._item_side(), form, self._parallel())
        return FoldIn(items, form, self.learning_rate_)


class _RatingTrainer(FactorTrainer):
    def __init__(self, model: MatrixFactorization, job: Job) -> None:
        super().__init__(model, job)
        groups, self.threads = plan_grid(self.epoch_size, self.threads)
        self._blocks = Blocks(job.seen, self._item_counts, groups, self._random, self._parallel)

        standard = Standard.apply_to(self._blocks.values, model.biases)
        self._scale = standard.scale
        self._settled |= standard.attributes()
        self.auto_learning_rate = standard.safe_rate
        # A small matrix needs more passes for its vectors to grow at all.
        self.auto_epochs = round(min(20 * max(20_000 / self.epoch_size, 1) ** 0.5, 200))
        self._untrained_loss = standard.untrained_loss
        self._largest_sound_weight = 100 * standard.farthest
        form = Form(int(model.dim), model.biases, model.non_negative, self._scale)
        spread = _SPREAD / math.sqrt(form.dim)
        self._make_tables(self._blocks.user_order, self._blocks.item_order, form, spread)
        for table, counts in ((self._users, self._user_counts), (self._items, self._item_counts)):
            table.l2[:] = model._l2_of(counts[table.order.fitted_rows])

    def run_epoch(self, epoch: Epoch) -> float:
        step = Step.on(self._users, self._items)
        return self._blocks.run_epoch(step, "squared", _RATINGS_PER_EXAMPLE, epoch) * self._scale**2

    def _free_entries(self) -> None:
        del self._blocks
