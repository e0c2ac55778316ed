"""Whether SGD would crawl on a problem, and seem to have converged when it has not."""

import math

import numpy as np

from shallownet.engine.moments import Moments
from shallownet.engine.threads import blas_threads
from shallownet.linear.problem import Problem
from shallownet.linear.scaling import Scaling

_MOST_FEATURES = 500
_SAMPLE_ROWS = 2000
_LEAST_PROGRESS = 0.02  # in an epoch, along the flattest direction


def hinders_sgd(problem: Problem, moments: Moments, scaling: Scaling) -> bool:
    """If a few rows have most of the weight, or some scaled features are nearly collinear.

    Of very many features, only those that an offset dominates are looked at.
    """
    n, d = problem.X.shape
    if len(problem.weights) and problem.weights.max() > math.sqrt(n):
        return True
    centre = scaling.centre if len(scaling.centre) else np.zeros(d)
    features = np.arange(d)
    if d > _MOST_FEATURES:
        offset = (moments.mean - centre) ** 2 > 10 * moments.variance
        features = np.flatnonzero(offset & (moments.variance > 0))[:_MOST_FEATURES]
    if not len(features):
        return False
    sample = problem.X[:: n // _SAMPLE_ROWS + 1][:, features]
    scale = scaling.scale[features]
    rows = ((sample.toarray() if problem.is_sparse else sample) - centre[features]) * scale
    rows = np.column_stack([rows, np.full(len(rows), float(problem.fit_intercept))])
    penalties = np.append(problem.l2 * scale * scale / problem.loss.curvature, 0)
    with blas_threads(1):
        values, directions = np.linalg.eigh(rows.T @ rows / len(rows))
        curvatures = values + penalties @ directions**2
    # Exact collinearity, as among one-hot columns, has nothing to learn.
    flattest = curvatures[values > 1e-12 * values[-1]].min(initial=1)
    return bool(flattest * math.sqrt(n / (scaling.square + 1)) < _LEAST_PROGRESS)
