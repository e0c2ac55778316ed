"""What the models of ratings share."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Floats, SparseRows, count_each
from shallownet.engine.training import GradientModel
from shallownet.interactions.matrices import dense_matrix
from shallownet.recommenders.base import Recommender
from shallownet.recommenders.evaluation import Metric


class Standard(NamedTuple):
    """Training sees (rating - intercept) / scale."""

    intercept: float
    scale: float
    mean: float
    low: float
    high: float
    untrained_loss: float

    @classmethod
    def apply_to(cls, labels: Floats, biases: bool) -> Self:
        """Standardizes the ratings in place."""
        low, high = float(labels.min()), float(labels.max())
        mean = float(labels.mean(dtype=np.float64))
        intercept = mean if biases else 0.0
        labels -= intercept
        square = float(np.einsum("i,i->", labels, labels, dtype=np.float64)) / len(labels)
        # Without biases the vectors must carry the mean too, and so it counts toward the scale.
        scale = math.sqrt(max(square - (mean - intercept) ** 2, square / 16)) or 1.0
        labels /= scale
        return cls(intercept, scale, mean, low, high, max(square, scale**2) / 2)

    @property
    def farthest(self) -> float:
        return max(self.high - self.intercept, self.intercept - self.low, self.scale) / self.scale

    @property
    def safe_rate(self) -> float:
        """A rating far from the rest needs long vectors, which overshoot at the usual rate."""
        return min(0.03, 0.2 / self.farthest)

    def attributes(self) -> dict[str, Any]:
        return {
            "intercept_": self.intercept,
            "mean_": self.mean,
            "scale_": self.scale,
            "rating_range_": (self.low, self.high),
        }


@parameters
class RatingModel(Recommender, GradientModel):
    """A recommender that predicts ratings from the observed ones alone."""

    _: KW_ONLY
    l2: Annotated[float, c.number(0, below=1e6)] = 0.03
    shrinkage: Annotated[float, c.number(0, below=1e6)] = 64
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

    def _labels_of(self, seen: SparseRows) -> SparseRows:
        return seen._replace(values=(seen.values - self.intercept_) / self.scale_)

    def _l2_of(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """What a row's penalty comes to for each of its ratings."""
        return self.l2 * (1 + self.shrinkage / np.maximum(counts, 1))

    @cached_property
    def _rated(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each user, and each item, has a rating. The last cell is for unknown ids."""
        seen = self._seen
        counts = seen.row_lengths(), count_each(seen.columns, len(self.item_ids_))
        return np.append(counts[0], 0) > 0, np.append(counts[1], 0) > 0
