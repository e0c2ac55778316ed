"""The rule behind word2vec's learning_rate="auto"."""

import math

import numpy as np
from numpy.typing import NDArray


def auto_learning_rate(
    tokens: float,
    inputs: float,
    negatives: int,
    text: NDArray[np.float64],
    noise: NDArray[np.float64],
) -> float:
    """The starting rate for a run over `tokens` tokens, with all epochs counted.

    An example has about `inputs` inputs and `negatives` negatives, drawn in proportion to the
    weights `text` and `noise`.
    """
    # A short run gains from long strides, and a long one from less noise.
    for_length = min(max(0.05 * (2e8 / tokens) ** 0.15, 0.025), 0.075)
    # An example's inputs and outputs push one another all at once, and repeats push in step.
    push = math.sqrt(_pairs_alike(inputs, text) * _pairs_alike(max(negatives, 1), noise))
    return min(for_length, 0.6 / push)


def _pairs_alike(draws: float, weights: NDArray[np.float64]) -> float:
    """The expected sum of the squared counts of each word among the draws."""
    same_word = float(np.square(weights / weights.sum()).sum())
    return draws * (1 + (draws - 1) * same_word)
