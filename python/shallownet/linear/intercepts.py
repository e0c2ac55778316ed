"""A last step for the intercepts.

Sparse rows cannot be centred. So where many share features, the noise of the last few steps moves
all the scores together, which can cost several percent of the objective.
"""

import numpy as np

from shallownet import _core
from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import Floats
from shallownet.linear.problem import Problem, Solution

_SAMPLE_ROWS = 2000
_STANDARD_ERRORS = 3


def intercept_shift(problem: Problem, solution: Solution, memory: Floats, mean: Floats) -> Doubles:
    """By a line search on a sample. The remembered mistakes, and their `mean` over all rows, take
    out its noise: at the optimum the shift is zero."""
    n = len(problem.labels)
    rows = np.sort(np.random.default_rng(0).choice(n, min(n, _SAMPLE_ROWS), replace=False))
    weights = problem.weights[rows] if len(problem.weights) else problem.weights
    sample = problem._replace(labels=problem.labels[rows], weights=weights)
    scores = problem.X[rows] @ solution.weights + solution.intercepts
    column = weights[:, None] if len(weights) else 1.0
    bias = np.mean(column * memory[rows], axis=0, dtype=np.float64) - mean

    def judge(shift: Doubles) -> tuple[float, Floats]:
        mistakes = np.ascontiguousarray(scores + shift, np.float32)
        loss = _core.judge_rows(sample, problem.loss.name, mistakes, mistakes, 0)
        return loss / len(rows) + float(bias @ shift), mistakes

    best = np.zeros(problem.outputs)
    lowest, mistakes = judge(best)
    changes = column * (mistakes - memory[rows])
    pull = changes.mean(axis=0, dtype=np.float64) + mean
    if pull @ pull <= _STANDARD_ERRORS**2 * changes.var(axis=0).sum() / len(rows):
        return best
    for length in np.geomspace(0.5, 64, 15):
        if (value := judge(length * pull)[0]) >= lowest:
            break
        lowest, best = value, length * pull
    return best
