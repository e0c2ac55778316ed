"""Implicit ALS from its formulas, on a dense matrix R."""

import numpy as np


def objective(R, X, Y, alpha, l2):
    """Without Y's penalty."""
    return ((1 + alpha * R) * ((R > 0) - X @ Y.T) ** 2).sum() + l2 * (X**2).sum()


def normal_equations(r, Y, alpha, l2):
    weighted = (1 + alpha * r) * Y.T
    return weighted @ Y + l2 * np.eye(Y.shape[1]), weighted @ (r > 0)


def exact_rows(R, Y, alpha, l2):
    return np.array([np.linalg.solve(*normal_equations(r, Y, alpha, l2)) for r in R])


def conjugate_gradient(A, b, G, x, steps):
    """Preconditioned by G."""
    e = b - A @ x
    d = z = np.linalg.solve(G, e)
    for _ in range(steps):
        if (before := e @ z) < 1e-20:
            break
        a = before / (d @ A @ d)
        x, e = x + a * d, e - a * A @ d
        z = np.linalg.solve(G, e)
        d = z + (e @ z) / before * d
    return x
