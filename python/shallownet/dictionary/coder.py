"""Sparse codes over fixed atoms. cpp/solvers/sparse_codes.hpp has the method."""

from typing import NamedTuple

from shallownet import _core
from shallownet.engine.estimator import refuse_non_finite
from shallownet.engine.moments import LARGEST_FEATURE, Doubles
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table


class CodeOptions(NamedTuple):
    l1: float
    most_atoms: int
    positive: bool
    greedy: bool = False


class Coder:
    def __init__(self, atoms: Floats, parallel: _core.Parallel) -> None:
        self._columns = Table.of(atoms.T)
        self._gram = Table.of(Rows(atoms).times(self._columns, parallel))
        self._parallel = parallel

    def encode(self, rows: Rows, options: CodeOptions) -> tuple[Floats, Doubles]:
        """The codes, and how far each one's objective is below half its row's squared norm."""
        cells = rows.times(self._columns, self._parallel)
        if not abs(cells[:, 0]).max() < LARGEST_FEATURE:
            refuse_non_finite(rows.X)
        return cells, _core.solve_codes(cells, self._gram, options, self._parallel)
