"""Entries cut into a grid of blocks, so that threads never train the same row at once."""

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.sparse import NO_FLOATS, Floats, Indices, SparseRows, pair_keys
from shallownet.engine.tables import LINE_FLOATS, RowOrder
from shallownet.engine.training import Epoch
from shallownet.recommenders.steps import Step
from shallownet.storage import spill

_ENTRIES_PER_BLOCK = 1000  # fewer do not repay handing the rows to another thread
_RARE = 4  # ratings of an item


def plan_grid(entries: int, threads: int) -> tuple[int, int]:
    """How many groups the grid's sides have, and how many threads can work on it.

    With two groups for each thread, a thread seldom has to wait for another's block.
    """
    threads = max(min(threads, int((entries / _ENTRIES_PER_BLOCK) ** 0.5) // 2), 1)
    return 2 * max(threads, 2), threads


class Blocks:
    """A group is a range of a table's rows, which are chosen at random, and has its share of the
    entries. cpp/sources/blocks.hpp has the schedule."""

    def __init__(
        self,
        matrix: SparseRows,
        item_counts: NDArray[np.int64],
        groups: int,
        random: np.random.Generator,
        parallel: _core.Parallel,
    ) -> None:
        self.user_order = RowOrder(random.permutation(matrix.n_rows))
        shuffled = random.permutation(len(item_counts))
        item_groups = np.empty(len(shuffled), np.int32)
        item_groups[shuffled] = _equal_groups(item_counts[shuffled], groups)
        self.item_order = _in_order_of_use(matrix, self.user_order, item_groups, item_counts)
        self._groups = groups
        self._weights = NO_FLOATS
        self._blocks = SparseRows.allocate(groups**2, len(matrix.columns), spare_values=LINE_FLOATS)
        self._rows = spill.zeros(matrix.columns.shape, np.int32)
        self.values = self._blocks.values[: len(self._rows)]
        _core.cut_into_blocks(
            matrix=matrix,
            groups=groups,
            old_rows=self.user_order.fitted_rows,
            new_columns=self.item_order.training_rows,
            row_groups=_equal_groups(matrix.row_lengths()[self.user_order.fitted_rows], groups),
            column_groups=item_groups,
            blocks=self._blocks,
            rows=self._rows,
            parallel=parallel,
        )

    def add_weights(self) -> Floats:
        """Gives each entry's loss a weight, for the caller to fill in beside `values`."""
        self._weights = spill.zeros(self._blocks.values.shape, np.float32)
        return self._weights[: len(self.values)]

    def run_epoch(self, step: Step, loss: str, max_observed: int, epoch: Epoch) -> float:
        total, count = _core.train_blocks(
            step=step,
            loss=loss,
            blocks=self._blocks,
            rows=self._rows,
            weights=self._weights,
            groups=self._groups,
            max_observed=max_observed,
            **epoch._asdict(),
        )
        return total / count


def _in_order_of_use(
    matrix: SparseRows, users: RowOrder, groups: Indices, counts: NDArray[np.int64]
) -> RowOrder:
    """Within a group, rare items follow one of their users, so that they stream from memory."""
    places = np.zeros(len(counts), np.int32)
    rare = counts <= _RARE
    if counts[rare].sum() > len(matrix.columns) / 20:
        for piece, rows in matrix.bands():
            places[matrix.columns[piece]] = users.training_rows.take(rows)
    bands = groups * np.int32(_RARE + 1) + np.where(rare, counts, 0)
    return RowOrder(np.argsort(pair_keys(bands, places)))


def _equal_groups(counts: NDArray[np.int64], groups: int) -> Indices:
    middles = np.cumsum(counts) - counts / 2
    return np.array(np.minimum(middles * (groups / counts.sum()), groups - 1), np.int32)
