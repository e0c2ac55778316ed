"""The rule behind word2vec's learning_rate="auto"."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet import _core


class Draws(NamedTuple):
    """The inputs or the negatives of a typical example."""

    number: int
    alike: float  # the chance that two of them are the same word

    def push(self) -> float:
        """The expected sum of each word's squared count: repeats push in step."""
        return self.number * (1 + (self.number - 1) * self.alike)


def auto_learning_rate(tokens: float, inputs: Draws, negatives: Draws) -> float:
    """The starting rate for a run over `tokens` tokens, with all epochs counted."""
    # A short run gains from long strides, and a long one from less noise.
    for_length: float = min(max(0.05 * (2e8 / tokens) ** 0.15, 0.025), 0.1)
    # An example's inputs and outputs push one another all at once, and must not overshoot.
    return min(for_length, 0.6 / math.sqrt(inputs.push() * negatives.push()))


def chance_alike(weights: NDArray[np.float64]) -> float:
    """For two independent draws in proportion to the weights."""
    return float(np.square(weights / weights.sum()).sum())


def chance_repeated(tokens: NDArray[np.uint32], keep: NDArray[np.float64]) -> float:
    """That a token is followed by the same word, as in a log of plays. `keep` is by word id."""
    at = np.linspace(0, len(tokens) - 2, min(len(tokens), 10_000), dtype=np.intp)
    words = tokens[at] % _core.STARTS_SENTENCE
    return float(keep[words[tokens[at + 1] == words]].sum() / (keep[words].sum() or 1))
