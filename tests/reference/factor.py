"""The factor step from its formula."""

import numpy as np

OUTPUTS_AT_ONCE = 6


def factor_step(U, V, inputs, outputs, target, loss, rate, pooled):
    """Update U and V in place. Returns the summed loss and the number of predictions."""
    H = U[inputs].mean(axis=0, keepdims=True) if pooled else U[inputs]
    value, mistakes = loss(H @ V[outputs].T, target)
    G = rate * mistakes
    change = np.zeros_like(H)
    # This is U += G V and V += G^T H, but that a repeated output may meet its own earlier update.
    at_once = 1 if pooled else OUTPUTS_AT_ONCE
    for start in range(0, len(outputs), at_once):
        some = slice(start, start + at_once)
        change += G[:, some] @ V[outputs[some]]
        np.add.at(V, outputs[some], G[:, some].T @ H)
    np.add.at(U, inputs, change)
    return value, len(H)


def labelled_step(users, items, user, outputs, labels, loss, rate, frozen=False):
    """Update two Sides in place. Returns the summed loss."""
    u = users.weights[user].copy()
    value, mistakes = loss(items.weights[outputs] @ u, labels)
    change = np.zeros_like(u)
    for item, g in zip(outputs, rate * mistakes, strict=True):
        change += g * items.weights[item]
        if not frozen:
            items.weights[item] = (1 - rate * items.l2[item]) * items.weights[item] + g * u
    users.weights[user] = (1 - rate * users.l2[user] * len(outputs)) * u + change
    for side, rows in ((users, user), (items, [] if frozen else outputs)):
        side.weights[rows] = side.weights[rows].clip(*side.bounds)
    return value


class Side:
    """A FactorTable's state, in double precision."""

    def __init__(self, table):
        self.weights = table.weights.astype(float)
        self.l2 = table.l2.astype(float)
        self.bounds = table.bounds[:, : self.weights.shape[1]]
