"""Measures of a recommender's quality.

A ranking measure is a mean over the users in `test`, whose items there are relevant unless their
value is 0 or less. A user without a list scores 0.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shallownet.recommenders.hits import Hits
from shallownet.recommenders.results import Recommendations

__all__ = ["mae", "map_at_k", "ndcg_at_k", "precision_at_k", "recall_at_k", "rmse"]


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(np.mean(_errors(actual, predicted) ** 2)))


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error."""
    return float(np.mean(np.abs(_errors(actual, predicted))))


def precision_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The hits among the first k, divided by k."""
    return Hits.find(test, top, k).precision(k)


def recall_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The hits among the first k, divided by the number of relevant items."""
    return Hits.find(test, top, k).recall(k)


def ndcg_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The sum of 1 / log2(1 + rank) over the hits among the first k, divided by its best value."""
    return Hits.find(test, top, k).ndcg(k)


def map_at_k(test: Any, top: Recommendations, k: int = 10) -> float:
    """The sum of the precisions at each hit among the first k, divided by min(k, relevant)."""
    return Hits.find(test, top, k).map(k)


def _errors(actual: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    a, b = np.asarray(actual, np.float64), np.asarray(predicted, np.float64)
    if a.shape != b.shape or not a.size:
        raise ValueError(f"the shapes must be equal and not empty; got {a.shape} and {b.shape}")
    if not np.isfinite(errors := a - b).all():
        raise ValueError("the values hold NaN or infinity")
    return errors
