"""What all linear models share, and what all linear classifiers do."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from shallownet.engine import constraints as c
from shallownet.engine.batches import is_stream
from shallownet.engine.estimator import Estimator
from shallownet.engine.matrices import refuse_non_finite, row_weights
from shallownet.engine.model import parameters
from shallownet.engine.training import GradientModel, Trainer
from shallownet.linear import labels
from shallownet.linear.problem import Solution, Targets
from shallownet.linear.trainer import Batch, LinearTrainer
from shallownet.storage.files import FilePath

Penalty = Annotated[float | Literal["auto"], c.number(0, below=1e30), c.one_of("auto")]


class Call(NamedTuple):
    """The arguments of fit or partial_fit, unchecked."""

    X: Any
    y: Any
    sample_weight: Any
    streaming: bool
    validated: bool
    classes: Any = None


@parameters
class LinearModel(GradientModel, Estimator):
    """Minimizes the mean loss of X W + b, plus l2 / 2 * |W|^2 + l1 * |W|_1.

    Parameters
    ----------
    l2, l1
        The penalties, on the features as given. "auto" is 1 / n, which is scikit-learn's C=1.
    fit_intercept
        The intercept is not penalized.
    solver
        "sgd" is preconditioned, variance-reduced SGD. "auto" takes dual coordinate steps or L-BFGS
        where they reach the optimum sooner. "plain" is the textbook rule at a constant rate.
    epochs
        The most passes. "auto" allows more for smaller data, and makes one in `partial_fit`.
    tol
        Stop once the objective changes by less than this share. 0 runs all the epochs.
    learning_rate, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        Shaped as in scikit-learn.
    weights_ : ndarray
        The same coefficients, with a row for each feature and a column for each output.
    solver_ : str
        "lbfgs", "dual", "sgd" or "plain".
    l2_ : float
    converged_ : bool
        Whether `tol` ended the fit.
    n_iter_ : int
        The epochs of the last call.
    history_ : list of dict
        For each epoch: "epoch", "loss" (the objective), "validation_score" and "seconds".
    """

    _: KW_ONLY
    l2: Penalty = 0.0
    l1: Annotated[float, c.number(0, below=1e30)] = 0.0
    fit_intercept: c.Flag = True
    solver: Annotated[Literal["auto", "sgd", "plain"], c.one_of("auto", "sgd", "plain")] = "auto"
    epochs: c.AutoCount = "auto"
    tol: Annotated[float, c.number(0)] = 3e-3

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.weights_: NDArray[Any]
            self.intercept_: Any
            self.solver_: str
            self.l2_: float

    @property
    def coef_(self) -> NDArray[Any]:
        return self.weights_.T

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        validation: Any = None,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Train on dense or sparse X, a memory map, or an iterator of batches (X, y).

        `validation` is a pair (X, y), judged by `score`, or a function from the model to a score
        where higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        call = Call(X, y, sample_weight, False, validation is not None)
        return self._train(call, validation, self.warm_start, checkpoint)

    def _targets(self, call: Call, weights: Any, resume: bool) -> tuple[Any, Any, Targets]:
        """The checked y, the rows' final weights, and what the step is to learn."""
        raise NotImplementedError

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        call: Call = data
        if validation is not None and not (
            isinstance(validation, tuple | list) and len(validation) in (2, 3)
        ):
            raise TypeError("validation must be a pair (X, y) or a function of the model")
        return LinearTrainer(self, *self._batch_of(call, resume), validation, resume)

    def _batch_of(self, call: Call, resume: bool) -> tuple[Batch, Targets]:
        if is_stream(call.X):
            if call.y is not None or call.sample_weight is not None:
                raise ValueError("batches bring their own y: each is (X, y) or (X, y, weights)")
            rows, others = self._gathered(call.X)
            call = call._replace(X=rows, **dict(zip(("y", "sample_weight"), others, strict=False)))
        if call.y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Batches of (X, y) must come from an iterator, such as iter(batches)"
            )
        X = self._checked(call.X, reset=not resume)
        weights = row_weights(call.sample_weight, X.shape[0])
        y, weights, targets = self._targets(call, weights, resume)
        if len(y) != X.shape[0]:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(y)}"
            )
        if weights is not None and not weights.any():
            raise ValueError("the sample weights are all zero")
        if resume and targets.outputs != (outputs := len(self._solution().intercepts)):
            raise ValueError(f"cannot continue a model of {outputs} outputs with {targets.outputs}")
        return Batch(X, y, weights, call.streaming, call.validated), targets

    def _solution(self) -> Solution:
        """What training continues from."""
        return Solution(self.weights_, np.atleast_1d(self.intercept_))

    def _sums_of(self, solution: Solution, batch: Batch) -> tuple[Any, ...]:
        """What `_attributes_of` needs of the rows. Those of several batches add up."""
        return ()

    def _attributes_of(
        self, solution: Solution, batch: Batch, sums: Any, earlier: dict[str, Any]
    ) -> dict[str, Any]:
        return {"weights_": solution.weights, "intercept_": solution.intercepts}

    def _scores(self, X: Any) -> NDArray[Any]:
        return self._product(X, self.weights_, self.intercept_)

    def _product(self, X: Any, weights: NDArray[Any], offsets: Any) -> NDArray[Any]:
        X = self._checked(X, reset=False)
        with np.errstate(over="ignore", invalid="ignore"):
            scores: NDArray[Any] = X @ weights.astype(X.dtype, copy=False)
            scores += offsets
        # NaN or infinity in X reaches its row's scores, which are far fewer to look through.
        if not np.isfinite(scores).all():
            refuse_non_finite(X)
        return scores

    def _export(self, estimator: Any, **attributes: Any) -> Any:
        names = ("n_features_in_", "feature_names_in_", "classes_", "coef_", "intercept_")
        own = {name: getattr(self, name) for name in names if hasattr(self, name)}
        for name, value in (own | attributes).items():
            setattr(estimator, name, value.copy() if isinstance(value, np.ndarray) else value)
        return estimator


@parameters
class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """`class_weight` is a dict from class to weight, or "balanced" to give each class the same."""

    _: KW_ONLY
    class_weight: labels.ClassWeight = None

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.classes_: NDArray[Any]

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        validation: Any = None,
    ) -> Self:
        """Train on one more batch. The first call names the `classes`, unless y has them all."""
        call = Call(X, y, sample_weight, True, validation is not None, classes)
        return self._train(call, validation, resume=True)

    def decision_function(self, X: Any) -> NDArray[Any]:
        """A score for each class or, with two classes, the second's lead."""
        scores = self._scores(X)
        if scores.shape[1] > 2:
            return scores
        return scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of highest score."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _class_targets(self, indices: NDArray[np.intp], classes: int) -> Targets:
        raise NotImplementedError

    def _targets(self, call: Call, weights: Any, resume: bool) -> tuple[Any, Any, Targets]:
        known = self.classes_ if resume else None
        self.classes_, indices = labels.encode_classes(call.y, call.classes, known)
        if self.class_weight is not None and (weights is None or len(weights) == len(indices)):
            if call.streaming and isinstance(self.class_weight, str):
                raise ValueError(
                    "one batch cannot tell what is 'balanced': give class_weight as a dict"
                )
            weights = labels.with_class_weights(self.class_weight, self.classes_, indices, weights)
        return indices, weights, self._class_targets(indices, len(self.classes_))
