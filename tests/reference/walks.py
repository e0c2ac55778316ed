"""node2vec's transition probabilities, from the formula."""

import numpy as np


def transitions(W, p, q):
    """P[t, v, x], the chance of x after t and v, for a dense matrix of weights."""
    n = len(W)
    bias = np.where(np.eye(n), 1 / p, np.where(W > 0, 1, 1 / q))
    chances = W[None] * bias[:, None]
    totals = chances.sum(axis=2, keepdims=True)
    return chances / np.where(totals, totals, 1)
