"""Least squares on real targets."""

from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from shallownet.engine.model import parameters
from shallownet.linear.base import Call, LinearModel
from shallownet.linear.labels import real_targets
from shallownet.linear.problem import SQUARED, Solution, Targets
from shallownet.linear.trainer import Batch


@parameters
class LinearRegression(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    """Half the squared error, summed over one target or several.

    `l2` makes it ridge regression, `l1` the lasso, and both the elastic net. The parameters are
    those of `LinearModel`.

    Examples
    --------
    >>> import shallownet as sn
    >>> model = sn.LinearRegression().fit([[0, 1000], [1, 3000], [2, 2000]], [6, 10, 11])
    >>> (model.coef_ * [1, 1000]).round(3).tolist(), round(model.intercept_, 3)
    ([2.0, 1.0], 5.0)
    """

    @property
    def coef_(self) -> NDArray[Any]:
        return self.weights_[:, 0] if isinstance(self.intercept_, float) else self.weights_.T

    def partial_fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, validation: Any = None
    ) -> Self:
        """Train on one more batch."""
        call = Call(X, y, sample_weight, True, validation is not None)
        return self._train(call, validation, resume=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Shaped as y was."""
        scores = self._scores(X)
        return scores[:, 0] if isinstance(self.intercept_, float) else scores

    def to_sklearn(self) -> Any:
        """A scikit-learn LinearRegression that predicts the same."""
        from sklearn.linear_model import LinearRegression

        return self._export(LinearRegression())

    def _targets(self, call: Call, weights: Any, resume: bool) -> tuple[Any, Any, Targets]:
        y = real_targets(call.y)
        columns = y.reshape(len(y), -1)
        return y, weights, Targets(SQUARED, columns, columns.shape[1])

    def _attributes_of(
        self, solution: Solution, batch: Batch, sums: Any, earlier: dict[str, Any]
    ) -> dict[str, Any]:
        weights, intercepts = solution
        return {
            "weights_": weights,
            "intercept_": float(intercepts[0]) if batch.y.ndim == 1 else intercepts,
        }
