"""k-means, matching pursuit and the dictionary's update, from their formulas."""

import numpy as np
from scipy.spatial.distance import cdist

from tests.reference.random import Random


def lloyd(X, centres, weights, iterations):
    """The centres, and then each row's nearest and the inertia. An empty centre is an error."""
    for _ in range(iterations):
        members = np.eye(len(centres))[cdist(X, centres).argmin(axis=1)] * weights[:, None]
        if not members.any(axis=0).all():
            return None
        centres = X[0] + members.T @ (X - X[0]) / members.sum(axis=0)[:, None]
    squares = cdist(X, centres, "sqeuclidean")
    return centres, squares.argmin(axis=1), weights @ squares.min(axis=1)


def greedy_seeds(X, weights, count, seed):
    random, nearest, seeds = Random(seed), np.full(len(X), np.inf), []
    for _ in range(count):
        mass = np.cumsum(weights * nearest if seeds else weights)
        draws = [random.uniform() for _ in range(16)][: 16 if seeds else 1]
        trials = mass.searchsorted(np.multiply(draws, mass[-1]), "right")
        options = np.minimum(cdist(X[trials], X, "sqeuclidean"), nearest)
        best = (options @ weights).argmin()
        seeds.append(trials[best])
        nearest = options[best]
    return seeds


def matching_pursuit(x, atoms, count):
    active, code = [], np.zeros(len(atoms))
    for _ in range(count):
        active.append(np.abs(atoms @ (x - code @ atoms)).argmax())
        code[active] = np.linalg.lstsq(atoms[active].T, x, rcond=None)[0]
    return code


def dictionary_step(X, codes, keep, atoms, A, B):
    atoms, A, B = atoms.copy(), keep * A + codes.T @ codes, keep * B + codes.T @ X
    for j in np.flatnonzero(A.diagonal()):
        direction = B[j] - A[j] @ atoms + A[j, j] * atoms[j]
        atoms[j] = direction / np.linalg.norm(direction)
    return atoms, A, B
