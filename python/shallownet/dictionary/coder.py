"""Sparse codes over fixed atoms. cpp/solvers/sparse_codes.hpp has the method."""

from typing import NamedTuple

from shallownet import _core
from shallownet.engine.matrices import refuse_non_finite
from shallownet.engine.moments import LARGEST_FEATURE, Doubles
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table


class CodeOptions(NamedTuple):
    l1: float
    most_atoms: int
    positive: bool
    greedy: bool = False


def encode(
    rows: Rows, atoms: Floats, options: CodeOptions, parallel: _core.Parallel
) -> tuple[Floats, Doubles]:
    """The codes, and how far each one's objective is below half its row's squared norm."""
    columns = Table.of(atoms.T)
    gram, cells = Table.of(Rows(atoms).times(columns, parallel)), rows.times(columns, parallel)
    if not abs(cells[:, 0]).max() < LARGEST_FEATURE:
        refuse_non_finite(rows.X)
    return cells, _core.solve_codes(cells, gram, options, parallel)
