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
    for start in range(0, len(outputs), OUTPUTS_AT_ONCE):
        some = slice(start, start + OUTPUTS_AT_ONCE)
        change += G[:, some] @ V[outputs[some]]
        np.add.at(V, outputs[some], G[:, some].T @ H)
    np.add.at(U, inputs, change)
    return value, len(H)
