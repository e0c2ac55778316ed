"""Models of implicit feedback that set a user's items against sampled ones."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sharing import share_sparse_updates
from shallownet.engine.sparse import NO_FLOATS, Floats, SparseRows
from shallownet.engine.tables import RowOrder
from shallownet.engine.training import Epoch, GradientModel, Trainer
from shallownet.recommenders.base import Recommender
from shallownet.recommenders.factors import Factors, Form, fixed_items, natural_order
from shallownet.recommenders.feedback import Feedback
from shallownet.recommenders.steps import FoldIn, Histories, Step
from shallownet.recommenders.trainer import FactorTrainer, Job

# The pull of all of an example's entries lands on the user's row at once, and more would overshoot.
_ENTRIES_PER_EXAMPLE = 4
_SPREAD = 0.3
_UPDATES_PER_ROW = 1000


class _Loss(NamedTuple):
    name: str
    rate: float
    l2: float  # for a full matrix; it falls slowly with the density


@parameters
class SampledRecommender(Recommender, GradientModel):
    """The sum, over the entries, of weight * (loss against sampled negatives + penalty).

    An entry's weight is log2(1 + value / typical value), so a huge count cannot drown the rest. Its
    penalty is l2 / 2 times the squares of its user, its item and an item drawn at random.
    Negatives are drawn uniformly, and dropped if the user has them.

    Parameters
    ----------
    dim
        The length of each vector.
    negatives
        Draws for each entry. A few entries of a user share all of theirs.
    l2, epochs
        "auto" chooses them from the data's density and the entries that a row has.
    biases
        Add a bias for each item to the score, and one for each user where the loss has use for it.
    learning_rate
        The starting rate, which falls linearly to zero.

    The other parameters and the attributes are those of `Recommender`, with `l2_` and
    `typical_value_`, the geometric mean of the positive values.
    """

    _: KW_ONLY
    negatives: Annotated[int, c.integer(1, 1000)] = 4
    l2: Annotated[float | Literal["auto"], c.number(0, below=1e6), c.one_of("auto")] = "auto"
    biases: c.Flag = True
    epochs: c.AutoCount = "auto"

    _loss: ClassVar[_Loss]

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.l2_: float
            self.typical_value_: float

    def _trainer_for(self, job: Job) -> Trainer:
        return _SamplingTrainer(self, job)

    def _histories(self, seen: SparseRows, typical: float, noise: NDArray[np.uint32]) -> Histories:
        weights = NO_FLOATS
        if typical != 1 or not (seen.values == 1).all():
            weights = self._weights(seen.values, typical)
            seen = seen._replace(values=np.sign(seen.values))
        negatives = int(self.negatives)
        return Histories(self._loss.name, seen, _ENTRIES_PER_EXAMPLE, weights, noise, negatives)

    def _weights(self, values: Floats, typical: float) -> Floats:
        with np.errstate(over="ignore"):
            weights: Floats = values / np.float32(typical)
        weights += 1
        return np.log2(weights.clip(max=2**32, out=weights), out=weights)

    def _user_l2(self, l2: float) -> float:
        """The kernel penalizes a row for each score, of which an entry has 1 + negatives."""
        return l2 / (1 + int(self.negatives))

    def _untrained_loss(self) -> float:
        raise NotImplementedError

    def _fold_in(self, seen: SparseRows) -> Factors:
        histories = self._histories(seen, self.typical_value_, self._noise)
        return self._folder.run(histories, self._user_l2(self.l2_), self._parallel())

    @cached_property
    def _noise(self) -> NDArray[np.uint32]:
        return _uniform_noise(len(self.item_ids_))

    @cached_property
    def _folder(self) -> FoldIn:
        form = Form(self.item_factors_.shape[1], self.biases)
        items = fixed_items(self._item_side(), form, self._parallel())
        return FoldIn(items, form, self.learning_rate_)


@parameters
class BPR(SampledRecommender):
    """Bayesian personalized ranking (Rendle et al.): a user's items should outscore the others.

    An entry's loss is the mean of -log sigmoid(its score - a negative's score). For the rest of
    the objective and the parameters, see `SampledRecommender`.

    Examples
    --------
    >>> import shallownet as sn
    >>> data = sn.Interactions([1, 1, 2, 2, 3, 4], ["tea", "jam", "tea", "jam", "tea", "oil"])
    >>> sn.BPR(random_state=0).fit(data).recommend(history=["jam"], n=1).items
    array(['tea'], dtype=object)
    """

    _loss: ClassVar[_Loss] = _Loss("pairwise_logistic", rate=0.4, l2=0.02)

    def _untrained_loss(self) -> float:
        return math.log(2)


@parameters
class LogisticMF(SampledRecommender):
    """The score is the log-odds that a pair is an entry, and not a negative.

    An entry's loss is the logistic loss of its label, plus that of label 0 for each negative. The
    label is 1 for a positive value. A value of 0 is an observed label 0, of weight 1, and with
    `negatives=0` only the observed labels train. For the rest of the objective and the parameters,
    see `SampledRecommender`.
    """

    _: KW_ONLY
    negatives: Annotated[int, c.integer(0, 1000)] = 4

    _loss: ClassVar[_Loss] = _Loss("logistic", rate=0.13, l2=0.1)

    def predict_proba(self, users: Any, items: Any = None) -> Floats:
        """The sigmoid of `predict`: with `negatives=0`, the chance that the label is 1."""
        chances: Floats = np.exp(-np.logaddexp(np.float32(0), -self.predict(users, items)))
        return chances

    def _weights(self, values: Floats, typical: float) -> Floats:
        weights = super()._weights(values, typical)
        weights[values == 0] = 1
        return weights

    def _untrained_loss(self) -> float:
        return (1 + int(self.negatives)) * math.log(2)


@parameters
class SoftmaxMF(SampledRecommender):
    """A user's items are draws from a softmax over the scores, trained as a sampled softmax.

    An entry's loss is minus the log of its probability among itself and the negatives. For the
    rest of the objective and the parameters, see `SampledRecommender`.
    """

    _: KW_ONLY
    negatives: Annotated[int, c.integer(1, 1000)] = 8

    _loss: ClassVar[_Loss] = _Loss("sampled_softmax", rate=0.08, l2=0.17)

    def _untrained_loss(self) -> float:
        return math.log(1 + _ENTRIES_PER_EXAMPLE * int(self.negatives))


def _uniform_noise(items: int) -> NDArray[np.uint32]:
    return _core.alias_table(np.ones(items))


class _SamplingTrainer(FactorTrainer):
    _largest_sound_weight = 100

    def __init__(self, model: SampledRecommender, job: Job) -> None:
        super().__init__(model, job)
        feedback = Feedback.of(job.seen.values, self._user_counts, self._item_counts)
        l2 = model._loss.l2 * feedback.density**0.15 if isinstance(model.l2, str) else model.l2
        self._settled |= {"l2_": float(l2), "typical_value_": feedback.typical_value}
        self.auto_learning_rate = model._loss.rate
        per_row = math.sqrt(feedback.per_user * feedback.per_item)
        self.auto_epochs = round(min(max(_UPDATES_PER_ROW / per_row, 20), 200))
        self._untrained_loss = model._untrained_loss()

        draws_per_item = self.epoch_size / len(job.item_ids)  # for each of `negatives`
        visits = self._item_counts.astype(np.float64) + int(model.negatives) * draws_per_item
        order = RowOrder.by_visits(visits)
        columns = order.training_rows.astype(np.int32)[job.seen.columns]
        self._histories = model._histories(
            job.seen._replace(columns=columns), feedback.typical_value, _uniform_noise(len(visits))
        )
        form = Form(int(model.dim), model.biases)
        spread = _SPREAD / math.sqrt(form.dim)
        self._make_tables(natural_order(len(job.user_ids)), order, form, spread)
        self._users.l2[:] = model._user_l2(l2)
        penalties = l2 * (self._item_counts + draws_per_item)
        self._items.l2[:] = (penalties / np.maximum(visits, 1e-9))[order.fitted_rows]
        self._sharing = share_sparse_updates(self._items, visits, self.threads)
        self.threads = self._sharing.threads

    def run_epoch(self, epoch: Epoch) -> float | None:
        hot_items = (self._sharing.hot_rows, self._sharing.share)
        step = Step.on(self._users, self._items)._replace(hot_items=hot_items)
        return self._histories.run_epoch(step, epoch)

    def _free_entries(self) -> None:
        del self._histories
