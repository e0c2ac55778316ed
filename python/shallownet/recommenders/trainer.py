"""What the trainers of all recommenders share: the data, the two tables and their export."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import SparseRows, count_each
from shallownet.engine.tables import RowOrder, check_memory
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import has_blown_up, next_seed
from shallownet.interactions.ids import Ids
from shallownet.interactions.interactions import Interactions
from shallownet.recommenders.evaluation import ERRORS, evaluate
from shallownet.recommenders.factors import ITEMS, USERS, FactorTable, Form

if TYPE_CHECKING:
    from shallownet.recommenders.base import Recommender


class Job(NamedTuple):
    user_ids: Ids
    item_ids: Ids
    seen: SparseRows
    held_out: Interactions | None
    resume: bool
    seed: int


class FactorTrainer:
    """A subclass calls `_make_tables`, sets the limits of a sound fit, and supplies `run_epoch`."""

    given: tuple[str, ...] = "_job.seen", "_users.order.fitted_rows", "_items.order.fitted_rows"
    changing: tuple[str, ...] = "_users", "_items"
    unit = "entries"
    converged = False
    auto_learning_rate = 0.0
    _untrained_loss = np.inf
    _largest_sound_weight = np.inf

    def __init__(self, model: "Recommender", job: Job) -> None:
        self._model = model
        self._job = job
        self.epoch_size = len(job.seen.columns)
        self.threads = count_threads(model._training_threads())
        self._parallel = parallel(self.threads)
        self._user_counts: NDArray[np.int64] = job.seen.row_lengths()
        self._item_counts = count_each(job.seen.columns, len(job.item_ids))
        self._random = np.random.default_rng(job.seed)
        # Fitted attributes that training does not change.
        self._settled: dict[str, Any] = {
            "user_ids_": job.user_ids,
            "item_ids_": job.item_ids,
            "seen_": tuple(job.seen),
            "intercept_": 0.0,
        }
        check_memory(2 * (len(job.user_ids) + len(job.item_ids)), int(model.dim))

    def diverged(self, loss: float, shown: bool) -> bool:
        if has_blown_up(loss, self._untrained_loss, self._job.resume):
            return True
        suspect = shown or loss > self._untrained_loss
        return suspect and not self._largest_weight() < self._largest_sound_weight

    def _largest_weight(self) -> float:
        """NaN if there is one."""
        return float(np.max([table.largest_magnitude() for table in (self._users, self._items)]))

    def validation_score(self) -> float:
        assert self._job.held_out is not None
        name = self._model.metric
        score = evaluate(self._model, self._job.held_out, [name])[name]
        return -score if name in ERRORS else score

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        if last:
            self._free_entries()
        users = self._users.fitted()
        if last:
            del self._users  # before the second copy is made
        items = self._items.fitted()
        return self._settled | {
            "user_factors_": users.vectors,
            "user_biases_": users.biases,
            "item_factors_": items.vectors,
            "item_biases_": items.biases,
        }

    def _free_entries(self) -> None:
        """Drop the trainer's own layout of the data."""
        raise NotImplementedError

    def _make_tables(self, users: RowOrder, items: RowOrder, form: Form, spread: float) -> None:
        self._users = FactorTable(USERS, users, form, self._parallel)
        self._items = FactorTable(ITEMS, items, form, self._parallel)
        for table, counts in ((self._users, self._user_counts), (self._items, self._item_counts)):
            table.start_at_random(spread, next_seed(self._random), counts > 0)
        if self._job.resume:
            self._users.start_from(self._model._user_side())
            self._items.start_from(self._model._item_side())
