"""The factor step on a user's row and some items' rows, as the kernels take it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shallownet import _core
from shallownet.engine.sparse import NO_FLOATS, Floats, SparseRows
from shallownet.engine.training import Epoch, falling_rates
from shallownet.recommenders.factors import USERS, Factors, FactorTable, Form, natural_order

_FOLD_IN_EPOCHS = 50


class Step(NamedTuple):
    users: Floats
    items: Floats
    dim: int
    user_bounds: Floats
    item_bounds: Floats
    user_l2: Floats  # for each row
    item_l2: Floats
    hot_items: tuple[int, float] = (0, 1.0)
    frozen_items: bool = False

    @classmethod
    def on(cls, users: FactorTable, items: FactorTable) -> "Step":
        width = users.weights.shape[1]
        return cls(
            users.padded, items.padded, width, users.bounds, items.bounds, users.l2, items.l2
        )


class Histories(NamedTuple):
    """Each user's items, as a source of examples. cpp/sources/histories.hpp has the details."""

    loss: str
    labels: SparseRows
    max_observed: int
    weights: Floats = NO_FLOATS
    noise: NDArray[np.uint32] = np.zeros(0, np.uint32)
    negatives: int = 0
    drops_known: bool = True

    def run_epoch(self, step: Step, epoch: Epoch) -> float | None:
        total, count = _core.train_histories(step=step, **self._asdict(), **epoch._asdict())
        return total / count if count else None


class FoldIn(NamedTuple):
    """Trains new users against the fitted items, which do not move."""

    items: FactorTable
    form: Form
    rate: float

    def run(self, histories: Histories, l2: ArrayLike, parallel: _core.Parallel) -> Factors:
        """A user's result does not depend on who else is folded in."""
        users = FactorTable(USERS, natural_order(histories.labels.n_rows), self.form, parallel)
        users.l2[:] = l2
        step = Step.on(users, self.items)._replace(frozen_items=True)
        for index in range(_FOLD_IN_EPOCHS):
            rate = sum(falling_rates(self.rate, index, _FOLD_IN_EPOCHS)) / 2
            histories.run_epoch(step, Epoch((rate, rate), index, parallel))
        return users.fitted()
