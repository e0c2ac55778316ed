"""Weighted least squares on implicit feedback."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import SparseRows
from shallownet.engine.tables import Table
from shallownet.engine.training import Epoch, Trainer
from shallownet.interactions.ids import UNKNOWN, encode_query
from shallownet.recommenders.base import Recommender
from shallownet.recommenders.factors import (
    ITEMS,
    USERS,
    Factors,
    FactorTable,
    Form,
    fixed_items,
    natural_order,
)
from shallownet.recommenders.feedback import Feedback
from shallownet.recommenders.least_squares import FixedSide
from shallownet.recommenders.trainer import FactorTrainer, Job
from shallownet.vectors.keys import Key

_SPREAD = 0.1


@parameters
class ALS(Recommender):
    """Weighted least squares over all cells of implicit feedback (Hu, Koren and Volinsky).

    With the confidence c = 1 + alpha * value, and p = 1 for a positive value and 0 elsewhere, it
    minimizes the sum over all pairs of c * (p - u . v)^2, plus l2 * (|U|^2 + |V|^2).

    Parameters
    ----------
    dim
        The length of each vector.
    alpha, l2
        "auto" chooses them from the data's density and typical value.
    cg_steps
        Preconditioned conjugate-gradient steps for each row in each epoch.
    epochs
        Sweeps over the users and then the items.

    The other parameters and the attributes are those of `Recommender`, with the values used in
    `alpha_` and `l2_`.

    Examples
    --------
    >>> import shallownet as sn
    >>> data = sn.Interactions([1, 1, 2, 2, 3, 4], ["tea", "jam", "tea", "jam", "tea", "oil"])
    >>> model = sn.ALS(dim=2, random_state=0).fit(data)
    >>> model.recommend(3, n=1).items
    array(['jam'], dtype=object)
    >>> model.explain(3, "jam")[0][0]
    'tea'
    """

    alpha: Annotated[float | Literal["auto"], c.number(0), c.one_of("auto")] = "auto"
    l2: Annotated[float | Literal["auto"], c.number(0), c.one_of("auto")] = "auto"
    _: KW_ONLY
    cg_steps: Annotated[int, c.integer(1, 100_000)] = 2
    epochs: c.Count = 15

    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.alpha_: float
            self.l2_: float

    def explain(
        self, user: Key | None, item: Key, n: int | None = 10, *, history: Any = None
    ) -> list[tuple[Key, float]]:
        """The user's past items that add most to an item's score, as (item, contribution).

        With `n=None` the contributions add up to the score that the user's history gives the item
        when it is folded in. `history` is as in `recommend`; with one user, `user` may be None.
        """
        c.check("n", n, c.OptionalCount)
        audience = self._audience(user, history)
        target = self._items.rows_of(encode_query(item, "item"))
        if len(audience.rows) != 1 or len(target) != 1:
            raise ValueError("explain takes one user and one item")
        if audience.rows[0] == UNKNOWN:
            raise KeyError(f"the model knows no item of the user {audience.ids.tolist()[0]!r}")
        if target[0] == UNKNOWN:
            raise KeyError(f"the item {item!r} is unknown")
        own = slice(*audience.seen.offsets[audience.rows[0] :][:2])
        past, values = audience.seen.columns[own], audience.seen.values[own].astype(np.float64)
        Y = self.item_factors_[past].astype(np.float64)
        A = self._fixed_items.gram + (self.alpha_ * values * Y.T) @ Y
        similarities = Y @ np.linalg.lstsq(A, self.item_factors_[target[0]], rcond=None)[0]
        contributions = similarities * (1 + self.alpha_ * values) * (values > 0)
        best = np.argsort(-contributions, kind="stable")[:n]
        return list(
            zip(self.item_ids_[past[best]].tolist(), contributions[best].tolist(), strict=True)
        )

    def _trainer_for(self, job: Job) -> Trainer:
        return AlternatingTrainer(self, job)

    def _fold_in(self, seen: SparseRows) -> Factors:
        form = Form(self.item_factors_.shape[1])
        users = FactorTable(USERS, natural_order(seen.n_rows), form, self._parallel())
        # In exact arithmetic `dim` steps would do. A row stops once it is solved.
        self._fixed_items.solve(users, seen, self.alpha_, 4 * form.dim, self._parallel())
        return users.fitted()

    @cached_property
    def _fixed_items(self) -> FixedSide:
        items = fixed_items(self._item_side(), Form(self.item_factors_.shape[1]), self._parallel())
        return FixedSide(items, self.l2_, Table(*items.weights.shape), self._parallel())


def _auto_alpha(feedback: Feedback) -> float:
    """The more empty cells there are for each entry, the more weight it needs against them."""
    return 1 / math.sqrt(feedback.density) / feedback.typical_value


def _auto_l2(feedback: Feedback, alpha: float) -> float:
    """The penalty drops the directions whose singular values are below about l2 / confidence.

    Those of a random matrix reach sqrt(per_user) + sqrt(per_item), so l2 is a share of that.
    """
    noise = math.sqrt(feedback.per_user) + math.sqrt(feedback.per_item)
    return 0.35 * (1 + alpha * feedback.typical_value) * noise


class AlternatingTrainer(FactorTrainer):
    def __init__(self, model: ALS, job: Job) -> None:
        super().__init__(model, job)
        self._steps = int(model.cg_steps)
        feedback = Feedback.of(job.seen.values, self._user_counts, self._item_counts)
        self._alpha = _auto_alpha(feedback) if isinstance(model.alpha, str) else float(model.alpha)
        self._l2 = _auto_l2(feedback, self._alpha) if isinstance(model.l2, str) else float(model.l2)
        self._settled |= {"alpha_": self._alpha, "l2_": self._l2}
        orders = natural_order(len(job.user_ids)), natural_order(len(job.item_ids))
        self._make_tables(*orders, Form(int(model.dim)), _SPREAD / math.sqrt(model.dim))

    def run_epoch(self, epoch: Epoch) -> float:
        """Returns the whole objective, divided by the number of entries."""
        self._solve(USERS, self._users, self._items)
        return self._solve(ITEMS, self._items, self._users) / self.epoch_size

    def _solve(self, side: int, X: Table, Y: Table) -> float:
        """Half a sweep. Returns the objective."""
        entries, whitened = self._working_space
        fixed = FixedSide(Y, self._l2, whitened, self._parallel)
        return (
            fixed.solve(X, entries[side], self._alpha, self._steps, self._parallel) + fixed.penalty
        )

    @cached_property
    def _working_space(self) -> tuple[tuple[SparseRows, SparseRows], Table]:
        seen, items = self._job.seen, len(self._job.item_ids)
        whitened = Table(max(seen.n_rows, items), self._users.weights.shape[1])
        return (seen, seen.transposed(items, self._parallel)), whitened

    def _free_entries(self) -> None:
        vars(self).pop("_working_space", None)
