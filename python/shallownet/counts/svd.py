"""Word vectors by the SVD of the counts, or of their positive mutual information."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shallownet.counts.base import CountModel, row_sums
from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import SparseRows
from shallownet.subspace.models import SVDAutoencoder
from shallownet.text.window_model import Exponent
from shallownet.vectors.vectors import Vectors


@parameters
class CooccurrenceSVD(CountModel):
    """Word vectors by least squares over all cells of a word-context matrix, zeros included.

    Parameters
    ----------
    dim
        The length of each vector.
    cells
        What is factorized, for the counts n: "counts" is n, "log" is log(1 + n), and "ppmi" is
        max(PMI - log(shift), 0), where PMI = log(P(context | word) / P(context)).
    shift, noise_exponent
        For "ppmi". They stand for skip-gram's `negatives` and `noise_exponent`: P(context) follows
        the context's count raised to that power.
    power
        With the SVD U S V^T, the words' vectors are U S^power.
    window, decay, min_count, max_vocab, encoding
        As for `cooccurrence`. They are not used if `fit` is given counts.
    tol, random_state, n_threads, progress
        As for `SVDAutoencoder`.

    Attributes
    ----------
    vectors_ : Vectors
        The word vectors, most frequent word first.
    output_weights_ : ndarray
        The contexts' vectors V S^(1 - power). Their products with the words' are the best fit.
    singular_values_, counts_ : ndarray

    Examples
    --------
    >>> import shallownet as sn
    >>> text = [["the", "cat", "sat"], ["the", "dog", "sat"]] * 5
    >>> sn.CooccurrenceSVD(dim=2).fit(text).vectors_.most_similar("cat", n=1)[0][0]
    'dog'
    """

    _: KW_ONLY
    cells: Annotated[Literal["ppmi", "log", "counts"], c.one_of("ppmi", "log", "counts")] = "ppmi"
    shift: Annotated[float, c.POSITIVE] = 1.0
    noise_exponent: Exponent = 0.75
    power: Annotated[
        float, c.Constraint("a number from 0 to 1", lambda v: c.number(0).accepts(v) and v <= 1)
    ] = 0.5
    tol: Annotated[float, c.number(0)] = 3e-3
    random_state: c.Seed = None

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.singular_values_: NDArray[np.float64]

    def fit(self, corpus: Any) -> Self:
        """Factorize the result of `cooccurrence`, or count any text that `Word2Vec` takes."""
        self._check_params()
        counted = self._counted(corpus)
        size, dim = len(counted.keys), int(self.dim)
        matrix = self._transformed(counted._cells).to_scipy(size)
        names = "tol", "random_state", "n_threads", "progress"
        svd = SVDAutoencoder(min(dim, size), **{name: getattr(self, name) for name in names})
        codes, values = svd.fit_transform(matrix), svd.singular_values_
        # With fewer words than dimensions, or too low a rank, the last columns are zero.
        real = values > 1e-6 * values[0]
        share = np.where(real, values, 1) ** (1 - self.power)
        inputs, outputs = np.zeros((2, size, dim), np.float32)
        inputs[:, : len(values)] = codes * (real / share)
        outputs[:, : len(values)] = svd.components_.T * (real * share)
        self._set_fitted_attributes(
            {
                "vectors_": Vectors(counted.keys, inputs),
                "output_weights_": outputs,
                "singular_values_": values,
                "counts_": counted.counts,
            }
        )
        return self

    def _transformed(self, counts: SparseRows) -> SparseRows:
        if self.cells == "counts":
            return counts
        if self.cells == "log":
            return counts._replace(values=np.log1p(counts.values))
        totals = np.maximum(row_sums(counts), 1e-30)
        noise = np.where(totals > 1e-30, totals, 1) ** self.noise_exponent
        by_row = (1 / totals).astype(np.float32)
        by_column = (noise[totals > 1e-30].sum() / noise / self.shift).astype(np.float32)
        result, filled = SparseRows.allocate(counts.n_rows, len(counts.values)), 0
        for piece, rows in counts.bands():
            columns = counts.columns[piece]
            ratios = counts.values[piece] * by_row.take(rows) * by_column.take(columns)
            kept = np.flatnonzero(ratios > 1)
            place = slice(filled, filled := filled + len(kept))
            result.columns[place], result.values[place] = (
                columns.take(kept),
                np.log(ratios.take(kept)),
            )
            lengths = np.bincount(rows.take(kept) - rows[0])
            result.offsets[1 + rows[0] :][: len(lengths)] += lengths
        if not filled:
            raise ValueError(
                f"no pair's PMI is above log(shift), with shift={self.shift}: lower it"
            )
        return SparseRows(result.offsets.cumsum(), result.columns[:filled], result.values[:filled])
