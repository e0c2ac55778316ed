"""Algebra on tall tables, whose columns are a few directions in a space of many dimensions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from shallownet import _core
from shallownet.engine.moments import Doubles
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import run_interruptibly
from shallownet.engine.training import next_seed

Term = tuple[Table, NDArray[Any]]  # a table times a matrix, or times a diagonal given as a vector


class Tall:
    """Products run in the kernels, in float32. Square results are float64."""

    changing = ("_random",)

    def __init__(self, parallel: _core.Parallel, random: np.random.Generator) -> None:
        self.parallel = parallel
        self._random = random

    def random(self, rows: int, columns: int) -> Table:
        table = Table(rows, columns)
        _core.fill_uniform(table.weights, 1, next_seed(self._random), self.parallel)
        return table

    def gram(self, left: Table, right: Table | None = None) -> Doubles:
        """left^T right, which must be symmetric."""
        return _core.gram_matrix(Rows(left.weights), right, self.parallel)

    def mix(self, out: Table, *terms: Term) -> None:
        """out = the sum of the terms, which may hold it."""
        self._mix(terms, out.weights, transposed=False)

    def as_rows(self, table: Table, factor: Doubles) -> Floats:
        """The transpose of table @ factor."""
        rows = np.empty((factor.shape[-1], len(table.weights)), np.float32)
        if len(rows):
            self._mix([(table, factor)], rows, transposed=True)
        return rows

    def whitening(self, table: Table, worst: float = 10) -> tuple[Doubles, bool]:
        """An upper triangular T for which table @ T is orthonormal, and whether the table changed.

        If T would magnify rounding errors more than `worst` times, the table is first replaced by
        a better basis of its span, with random columns for those that depend on earlier ones.
        """
        for attempt in range(20):
            gram = self.gram(table)
            lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-36))
            cosines = gram / lengths / lengths[:, None]
            T = _inverse_root(cosines)
            if T is not None and np.square(T).sum(axis=0).max() <= worst:
                return T / lengths[:, None], attempt > 0
            lost = lengths < (1e-3 if attempt else 2e-18)
            if lost.any():
                table.weights[:, lost] = self.random(len(table.weights), int(lost.sum())).weights
                continue
            # The shift leaves a dependent column short, which the next attempt sees.
            shifts = (1e-6 * 4**power * np.eye(len(gram)) for power in range(12))
            T = next(T for shift in shifts if (T := _inverse_root(cosines + shift)) is not None)
            self.mix(table, (table, T / lengths[:, None]))
        raise ArithmeticError("no orthonormal basis was found")

    def orthonormalize(self, table: Table) -> None:
        self.mix(table, (table, self.whitening(table)[0]))

    def _mix(self, terms: Any, out: Floats, transposed: bool) -> None:
        pairs = [(table, Table.of(np.atleast_2d(factor))) for table, factor in terms]
        _core.mix_tables(pairs, out, transposed, self.parallel)


def _inverse_root(matrix: Doubles) -> Doubles | None:
    upper, failed = lapack.dpotrf(matrix)
    return None if failed else lapack.dtrtri(upper)[0]


def descending_eigh(matrix: Doubles) -> tuple[Doubles, Doubles]:
    values, vectors = run_interruptibly(lambda: np.linalg.eigh(matrix), len(matrix) ** 3 / 100)
    return np.maximum(values[::-1], 0), vectors[:, ::-1]


def descending_eigenvalues(matrix: Doubles) -> Doubles:
    values = run_interruptibly(lambda: np.linalg.eigvalsh(matrix), len(matrix) ** 3 / 200)
    return np.array(np.maximum(values[::-1], 0))
