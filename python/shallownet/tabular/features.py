"""How the columns of a table become a matrix."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from shallownet.engine.limits import check_bytes

_MOST_DENSE_CATEGORIES = 64  # over all the columns


class Feature(NamedTuple):
    """A column of numbers becomes (x - centre) / spread. One of text has a 0 or 1 by category."""

    name: str
    categories: list[str] | None = None
    fill: float = 0.0  # for blanks
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, name: str, column: Any, standardize: bool) -> "Feature | None":
        """None for a column with nothing to learn from."""
        if not isinstance(column, np.ndarray):
            values, counts = pc.value_counts(_plain_spaces(column)).flatten()
            recurring = sorted(values.filter(pc.greater(counts, 1)).to_pylist())
            return cls(name, recurring) if any(recurring) else None
        known = _finite(name, column)[~np.isnan(column)]
        if not len(known):
            return None
        mean = float(known.mean())
        if standardize:
            return cls(name, None, mean, mean, float(known.std()) or 1.0)
        return cls(name, None, mean)

    @property
    def outputs(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories]


def _plain_spaces(column: Any) -> Any:
    return pc.utf8_trim_whitespace(pc.replace_substring(column, "\xa0", " "))


def _finite(name: str, column: NDArray[np.float64]) -> NDArray[np.float64]:
    if (infinite := np.isinf(column)).any():
        raise ValueError(f"the column {name!r} has infinity in row {infinite.argmax() + 1}")
    return column


def feature_matrix(features: list[Feature], columns: dict[str, Any]) -> Any:
    """The features of numbers must come first. An unknown category has only zeros."""
    rows = len(columns[features[0].name])
    numbers = [each for each in features if each.categories is None]
    dense = np.empty((len(numbers), rows))
    for row, (name, _, fill, centre, spread) in zip(dense, numbers, strict=True):
        column = _finite(name, columns[name])
        row[:] = (np.where(np.isnan(column), fill, column) - centre) / spread
    blocks = [_one_hot(columns[each.name], each.categories) for each in features[len(numbers) :]]
    if (width := sum(block.shape[1] for block in blocks)) > _MOST_DENSE_CATEGORIES:
        return sparse.hstack([sparse.csr_array(dense.T), *blocks], "csr")
    check_bytes(8 * rows * (len(dense) + 2 * width), f"a matrix of {rows:,} rows")
    matrix = np.empty((rows, len(dense) + width))
    return np.concatenate([dense.T, *(block.toarray() for block in blocks)], axis=1, out=matrix)


def _one_hot(column: Any, categories: Any) -> Any:
    codes = (
        pc.index_in(_plain_spaces(column), pa.array(categories, column.type))
        .fill_null(-1)
        .to_numpy()
    )
    known = codes >= 0
    arrays = np.ones(known.sum()), codes[known], np.append(0, known.cumsum())
    return sparse.csr_array(arrays, (len(codes), len(categories)))
