"""What every solver of a linear model is given, and what it returns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet.engine.matrices import Matrix
from shallownet.engine.sparse import Floats


class Loss(NamedTuple):
    name: str  # in cpp/losses
    curvature: float  # a typical second derivative near the optimum; 0 if there is no optimum
    smooth: bool = True


SQUARED = Loss("squared", 1.0)
LOGISTIC, SOFTMAX = Loss("logistic", 0.1), Loss("softmax", 0.1)
PERCEPTRON = Loss("perceptron", 0, smooth=False)
MULTICLASS_PERCEPTRON = Loss("multiclass_perceptron", 0, smooth=False)
HINGE, WESTON_WATKINS = (Loss(name, 0.5, smooth=False) for name in ("hinge", "weston_watkins"))
SQUARED_HINGE, SQUARED_WESTON_WATKINS = (
    Loss("squared_hinge", 1.0),
    Loss("squared_weston_watkins", 1.0),
)


class Solution(NamedTuple):
    weights: NDArray[Any]  # a row for each feature, and a column for each output
    intercepts: NDArray[np.float64]


class Targets(NamedTuple):
    loss: Loss
    labels: NDArray[Any]  # a column for each output or, for a multiclass loss, the class's index
    outputs: int


class Problem(NamedTuple):
    """Minimize the mean weighted loss of X W + b, plus l2 / 2 |W|^2 + l1 |W|_1."""

    X: Matrix
    loss: Loss
    labels: Floats
    outputs: int
    weights: Floats  # of the rows, with a mean of 1; none means ones
    l2: float
    l1: float
    fit_intercept: bool
    # The user's targets are origin + unit * labels, and their weights unit * W.
    origin: NDArray[np.float64]
    unit: float

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.X))

    @property
    def cells(self) -> int:
        return int(self.X.size)

    def objective(self, loss: float, squares: float, magnitudes: float) -> float:
        """From the sums of the losses, and of the weights' squares and magnitudes."""
        return float(loss / len(self.labels) + self.l2 / 2 * squares + self.l1 * magnitudes)

    def restated(self, origin: NDArray[np.float64], unit: float) -> "Problem":
        """The same problem, with its targets in other terms."""
        if unit == self.unit and (origin == self.origin).all():
            return self
        labels = ((self.origin - origin + self.unit * self.labels.astype(float)) / unit).astype(
            np.float32
        )
        return self._replace(labels=labels, l1=self.l1 * self.unit / unit, origin=origin, unit=unit)

    def for_user(self, solution: Solution) -> Solution:
        """The weights are changed in place."""
        weights, intercepts = solution
        if self.unit != 1:
            weights *= self.unit
        return Solution(weights, self.origin + self.unit * intercepts)

    def from_user(self, solution: Solution) -> Solution:
        intercepts = (solution.intercepts - self.origin) / self.unit
        return Solution(solution.weights / self.unit, intercepts * self.fit_intercept)
