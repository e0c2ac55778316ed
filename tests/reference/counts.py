"""Co-occurrence counts, and the objectives on them, from their formulas."""

import numpy as np

DECAYS = {
    "none": lambda d, window: 1,
    "linear": lambda d, window: 1 - (d - 1) / window,
    "harmonic": lambda d, window: 1 / d,
}


def count_pairs(sentences, keys, window, decay="none"):
    row_of = {key: row for row, key in enumerate(keys)}
    counts = np.zeros((len(keys), len(keys)))
    for sentence in sentences:
        rows = [row_of[word] for word in sentence if word in row_of]
        for d in range(1, window + 1):
            np.add.at(counts, (rows[:-d], rows[d:]), DECAYS[decay](d, window))
    return counts + counts.T


def pmi(counts, exponent=1):
    noise = counts.sum(axis=0) ** exponent
    with np.errstate(divide="ignore"):
        return np.log(counts / counts.sum(axis=1, keepdims=True) * noise.sum() / noise)


def logistic_pulls(U, V, positive, negative):
    """Minus the gradients of the sum of positive log(1 + e^-s) + negative log(1 + e^s)."""
    chances = 1 / (1 + np.exp(-U @ V.T))
    mistakes = positive * (1 - chances) - negative * chances
    return mistakes @ V, mistakes.T @ U
