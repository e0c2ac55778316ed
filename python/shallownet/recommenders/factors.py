"""One side of a factorization, users or items: as fitted, and as a table in training."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import RowOrder, Table

USERS, ITEMS = 0, 1


class Factors(NamedTuple):
    vectors: Floats
    biases: Floats


class Form(NamedTuple):
    """What the tables' columns mean."""

    dim: int
    # Two more columns: [user's bias, 1] and [1, item's bias], so the score is still a dot product.
    biased: bool = False
    non_negative: bool = False
    scale: float = 1.0  # a fitted score is this many times the tables'

    @property
    def width(self) -> int:
        return self.dim + 2 * self.biased


class FactorTable(Table):
    def __init__(self, side: int, order: RowOrder, form: Form, parallel: _core.Parallel) -> None:
        super().__init__(len(order.fitted_rows), form.width)
        self.order = order
        self.l2 = np.zeros(len(self.padded), np.float32)  # of each row, for each of its scores
        self._form = form
        self._parallel = parallel
        self._bias, one = form.dim + side, form.dim + 1 - side

        # Each column's lowest and highest value.
        self.bounds = np.full((2, self.padded.shape[1]), [[-np.inf], [np.inf]], np.float32)
        if form.non_negative:
            self.bounds[0, : form.dim] = 0
        if form.biased:
            self.bounds[:, one] = self.weights[:, one] = 1

    def start_at_random(self, spread: float, seed: int, used: NDArray[np.bool_]) -> None:
        """Rows that are not `used` start at zero, as nothing would train their noise away."""
        vectors = self.weights[:, : self._form.dim]
        _core.fill_uniform(vectors, spread, seed, self._parallel)
        if self._form.non_negative:
            np.abs(vectors, out=vectors)
        vectors[self.order.training_rows[~used]] = 0

    def start_from(self, earlier: Factors) -> None:
        """Rows beyond the earlier ones stay as they are."""
        form = self._form
        self.load(earlier.vectors, self.order, self._parallel)
        rows = self.order.training_rows[: len(earlier.vectors)]
        if form.scale != 1:
            shrink = np.ones((len(self.weights), 1), np.float32)
            shrink[rows] = 1 / math.sqrt(form.scale)
            self.weights[:, : form.dim] *= shrink
        if form.biased:
            self.set_biases(earlier.biases)

    def set_biases(self, biases: NDArray[np.floating]) -> None:
        """Of the leading rows of the fitted model."""
        self.weights[self.order.training_rows[: len(biases)], self._bias] = (
            biases / self._form.scale
        )

    def fitted(self) -> Factors:
        form = self._form
        vectors = self.export(self.order, self._parallel, form.dim)
        if form.scale != 1:
            vectors *= math.sqrt(form.scale)
        if not form.biased:
            return Factors(vectors, np.zeros(len(vectors), np.float32))
        return Factors(vectors, self.weights[self.order.training_rows, self._bias] * form.scale)

    def largest_magnitude(self) -> float:
        return _core.largest_magnitude(self.weights, self._parallel)


def natural_order(rows: int) -> RowOrder:
    return RowOrder(np.arange(rows))


def fixed_items(items: Factors, form: Form, parallel: _core.Parallel) -> FactorTable:
    """The fitted items as a table, for folding users in."""
    table = FactorTable(ITEMS, natural_order(len(items.vectors)), form, parallel)
    table.start_from(items)
    return table
