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


def conjugate_gradient(A, b, x, steps):
    d = e = b - A @ x
    for _ in range(steps):
        if e @ e < 1e-20:
            break
        a = (e @ e) / (d @ A @ d)
        x, e, before = x + a * d, e - a * A @ d, e
        d = e + (e @ e) / (before @ before) * d
    return x
