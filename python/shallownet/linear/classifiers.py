"""The linear classifiers. Each is the linear step with its own mistake function."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.linear import problem
from shallownet.linear.base import LinearClassifier, Penalty
from shallownet.linear.labels import one_hot
from shallownet.linear.problem import Loss, Targets

_Indices = NDArray[np.intp]


def _by_index(binary: Loss, multiclass: Loss, indices: _Indices, classes: int) -> Targets:
    loss, outputs = (binary, 1) if classes == 2 else (multiclass, classes)
    return Targets(loss, indices[:, None], outputs)


class WithProbabilities(LinearClassifier):
    """The scores are log-odds."""

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        return self._chances(X, special.expit, special.softmax)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`, exact even where that underflows."""
        return self._chances(X, special.log_expit, special.log_softmax)

    def _chances(self, X: Any, of_two: Any, of_more: Any) -> NDArray[np.float64]:
        scores = self.decision_function(X).astype(np.float64, copy=False)
        return np.asarray(
            of_more(scores, axis=1) if scores.ndim == 2 else of_two(np.outer(scores, [-1, 1]))
        )


@parameters
class Perceptron(LinearClassifier):
    """Updates on each row whose margin is 0 or less, and returns the mean weights of all steps.

    With more than two classes it moves the right class and its strongest rival. The parameters are
    those of `LinearModel`.
    """

    def to_sklearn(self) -> Any:
        """A scikit-learn Perceptron that predicts the same."""
        from sklearn.linear_model import Perceptron

        return self._export(Perceptron())

    def _class_targets(self, indices: _Indices, classes: int) -> Targets:
        return _by_index(problem.PERCEPTRON, problem.MULTICLASS_PERCEPTRON, indices, classes)


@parameters
class LinearSVM(LinearClassifier):
    """The loss is max(0, 1 - margin) for "hinge", and its square for "squared_hinge".

    With more than two classes it is Weston and Watkins's sum of that over the wrong classes. The
    other parameters are those of `LinearModel`.
    """

    loss: Annotated[Literal["hinge", "squared_hinge"], c.one_of("hinge", "squared_hinge")] = "hinge"
    _: KW_ONLY
    l2: Penalty = "auto"

    def to_sklearn(self) -> Any:
        """A scikit-learn LinearSVC that predicts the same."""
        from sklearn.svm import LinearSVC

        return self._export(LinearSVC(loss=self.loss))

    def _class_targets(self, indices: _Indices, classes: int) -> Targets:
        if self.loss == "hinge":
            return _by_index(problem.HINGE, problem.WESTON_WATKINS, indices, classes)
        return _by_index(problem.SQUARED_HINGE, problem.SQUARED_WESTON_WATKINS, indices, classes)


@parameters
class WidrowHoff(LinearClassifier):
    """Least squares on labels of -1 and 1 or, with more than two classes, on one-hot labels.

    The parameters are those of `LinearModel`.
    """

    def to_sklearn(self) -> Any:
        """A scikit-learn SGDClassifier that predicts the same."""
        from sklearn.linear_model import SGDClassifier

        return self._export(SGDClassifier(loss="squared_error"))

    def _class_targets(self, indices: _Indices, classes: int) -> Targets:
        labels = 2.0 * indices[:, None] - 1 if classes == 2 else one_hot(indices, classes)
        return Targets(problem.SQUARED, labels, labels.shape[1])


@parameters
class LogisticRegression(WithProbabilities):
    """The logistic loss or, with more than two classes, softmax with cross-entropy.

    The parameters are those of `LinearModel`.

    Examples
    --------
    >>> import shallownet as sn
    >>> X = [[0, 900], [1, 100], [8, 800], [9, 200]]
    >>> model = sn.LogisticRegression().fit(X, ["a", "a", "b", "b"])
    >>> model.predict([[1, 500], [8, 500]]).tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    l2: Penalty = "auto"

    def to_sklearn(self) -> Any:
        """A scikit-learn LogisticRegression that predicts the same."""
        from sklearn.linear_model import LogisticRegression

        coef, intercept = self.coef_, self.intercept_
        if len(coef) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        return self._export(LogisticRegression(), coef_=coef, intercept_=intercept)

    def _class_targets(self, indices: _Indices, classes: int) -> Targets:
        return _by_index(problem.LOGISTIC, problem.SOFTMAX, indices, classes)


@parameters
class SoftmaxRegression(LogisticRegression):
    """Softmax with cross-entropy, and a vector for each class even when there are two.

    The parameters are those of `LinearModel`.
    """

    def _class_targets(self, indices: _Indices, classes: int) -> Targets:
        return Targets(problem.SOFTMAX, indices[:, None], classes)
