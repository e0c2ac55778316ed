"""How the columns of a table become a matrix."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from shallownet.engine.limits import check_bytes

_MOST_DENSE_CATEGORIES = 64  # over all the columns
_SPELLINGS = (
    (r"\x{a0}", " "),
    (r"(?i)^true$", "True"),
    (r"(?i)^false$", "False"),
    (r"^(-?\d+|.* \d\d:\d\d:\d\d)\.0+$", r"\1"),
    (r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1"),
)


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
            values, counts = pc.value_counts(_plain_text(column)).flatten()
            recurring = sorted(values.filter(pc.greater(counts, 1)).to_pylist())
            mostly_distinct = len(values) > max(len(column) / 2, 20)  # ids, or free text
            return cls(name, recurring) if any(recurring) and not mostly_distinct else None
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


def _plain_text(column: Any) -> Any:
    """So that a category is spelled alike in a data frame and in its file."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    texts = encoded.dictionary
    for pattern, replacement in _SPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return pc.utf8_trim_whitespace(texts).take(encoded.indices)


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
        if (blank := np.isnan(column)).all() and rows > 20:
            warnings.warn(f"the column {name!r} is blank, so its mean stands in", stacklevel=4)
        row[:] = (np.where(blank, fill, column) - centre) / spread
    blocks = [_one_hot(columns[each.name], each.categories) for each in features[len(numbers) :]]
    if (width := sum(block.shape[1] for block in blocks)) > _MOST_DENSE_CATEGORIES:
        return sparse.hstack([sparse.csr_array(dense.T), *blocks], "csr")
    check_bytes(8 * rows * (len(dense) + 2 * width), f"a matrix of {rows:,} rows")
    matrix = np.empty((rows, len(dense) + width))
    return np.concatenate([dense.T, *(block.toarray() for block in blocks)], axis=1, out=matrix)


def _one_hot(column: Any, categories: Any) -> Any:
    texts, known_texts = _plain_text(column), pa.array(categories, column.type)
    codes = pc.index_in(texts, known_texts)
    if codes.null_count:
        codes = pc.coalesce(codes, pc.index_in(pc.utf8_lower(texts), pc.utf8_lower(known_texts)))
    codes = codes.fill_null(-1).to_numpy()
    known = codes >= 0
    arrays = np.ones(known.sum()), codes[known], np.append(0, known.cumsum())
    return sparse.csr_array(arrays, (len(codes), len(categories)))
