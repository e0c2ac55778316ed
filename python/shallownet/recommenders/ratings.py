"""Matrix factorization of ratings."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Floats, SparseRows, count_each
from shallownet.engine.training import Epoch, GradientModel, Trainer
from shallownet.interactions.matrices import dense_matrix
from shallownet.recommenders.base import Recommender
from shallownet.recommenders.blocks import Blocks, plan_grid
from shallownet.recommenders.evaluation import Metric
from shallownet.recommenders.factors import Factors, Form, fixed_items
from shallownet.recommenders.steps import FoldIn, Histories, Step
from shallownet.recommenders.trainer import FactorTrainer, Job

_RATINGS_PER_EXAMPLE = 16
_SPREAD = 0.28
_RATE = 0.03


@parameters
class MatrixFactorization(Recommender, GradientModel):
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
    l2: Annotated[float, c.number(0, below=1e6)] = 0.03
    shrinkage: Annotated[float, c.number(0, below=1e6)] = 64
    biases: c.Flag = True
    non_negative: c.Flag = False
    epochs: c.AutoCount = "auto"
    metric: Metric = "rmse"

    _implicit: ClassVar[bool] = False
    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.mean_: float
            self.scale_: float
            self.rating_range_: tuple[float, float]

    def predict(self, users: Any, items: Any = None) -> Floats:
        """The rating of each pair, within the range of the training data.

        One id stands for as many as the other argument has, and a single argument is a table of
        pairs. A pair with an unknown id gets the mean plus the other's bias.
        """
        user_rows, item_rows = self._pair_rows(users, items)
        ratings = self._scores(user_rows, item_rows)
        if self.intercept_ != self.mean_:
            rated_users, rated_items = self._rated
            ratings[~(rated_users[user_rows] & rated_items[item_rows])] += self.mean_
        return np.clip(ratings, *self.rating_range_, out=ratings)

    def complete(self, matrix: Any) -> NDArray[np.floating[Any]]:
        """A copy of the dense matrix that the model was fitted on, with each NaN predicted."""
        given = dense_matrix(matrix)
        if given.shape != (shape := (len(self.user_ids_), len(self.item_ids_))):
            raise ValueError(f"the model's matrix has the shape {shape}; got {given.shape}")
        filled = given.astype(np.result_type(given, np.float32))
        missing = np.nonzero(np.isnan(filled))
        filled[missing] = self.predict(self.user_ids_[missing[0]], self.item_ids_[missing[1]])
        return filled

    def _trainer_for(self, job: Job) -> Trainer:
        return _RatingTrainer(self, job)

    def _l2_of(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """What a row's penalty comes to for each of its ratings."""
        return self.l2 * (1 + self.shrinkage / np.maximum(counts, 1))

    def _fold_in(self, seen: SparseRows) -> Factors:
        labels = seen._replace(values=(seen.values - self.intercept_) / self.scale_)
        return self._folder.run(
            Histories("squared", labels, 1), self._l2_of(seen.row_lengths()), self._parallel()
        )

    @cached_property
    def _rated(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each user, and each item, has a rating. The last cell is for unknown ids."""
        seen = SparseRows(*self.seen_)
        counts = seen.row_lengths(), count_each(seen.columns, len(self.item_ids_))
        return np.append(counts[0], 0) > 0, np.append(counts[1], 0) > 0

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

        labels = self._blocks.values
        low, high = float(labels.min()), float(labels.max())
        mean = float(labels.mean(dtype=np.float64))
        intercept = mean if model.biases else 0.0
        labels -= intercept
        square = float(np.einsum("i,i->", labels, labels, dtype=np.float64)) / len(labels)
        # Without biases the vectors must carry the mean too, and so it counts toward the scale.
        self._scale = math.sqrt(max(square - (mean - intercept) ** 2, square / 16)) or 1.0
        labels /= self._scale
        self._settled |= {
            "intercept_": intercept,
            "mean_": mean,
            "scale_": self._scale,
            "rating_range_": (low, high),
        }

        # A rating far from the rest needs long vectors, which overshoot at the usual rate.
        farthest = max(high - intercept, intercept - low, self._scale) / self._scale
        self.auto_learning_rate = min(_RATE, 0.2 / farthest)
        # A small matrix needs more passes for its vectors to grow at all.
        self.auto_epochs = round(min(20 * max(20_000 / self.epoch_size, 1) ** 0.5, 200))
        self._untrained_loss = max(square, self._scale**2) / 2
        self._largest_sound_weight = 100 * farthest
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
