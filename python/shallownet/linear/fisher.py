"""Fisher's discriminant, by the delta rule."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles
from shallownet.linear.classifiers import WithProbabilities
from shallownet.linear.labels import one_hot
from shallownet.linear.problem import SQUARED, Solution, Targets
from shallownet.linear.trainer import Batch

_LEAST_VARIANCE = 1e-6  # as a share of the largest


@parameters
class FisherDiscriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, WithProbabilities):  # type: ignore[misc]
    """Least squares on centred features and centred one-hot labels, which finds Fisher's subspace.

    Within it the classes are taken as Gaussians of one covariance, so the thresholds allow for
    unequal classes, and the result is linear discriminant analysis. `transform` projects onto the
    subspace: the best-separating direction first, and with unit variance within a class.

    The parameters are those of `LinearModel`. `regression_` has the least-squares weights and
    intercepts, and `scalings_` and `offsets_` the projection.
    """

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.regression_: tuple[NDArray[Any], Doubles]
            self.scalings_: NDArray[Any]
            self.offsets_: Doubles

    def transform(self, X: Any) -> NDArray[Any]:
        """A column for each class but one, or for each feature if those are fewer."""
        return self._product(X, self.scalings_, self.offsets_)

    def to_sklearn(self) -> Any:
        """A scikit-learn LinearDiscriminantAnalysis that predicts and transforms the same."""
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        xbar = np.linalg.lstsq(self.scalings_.T.astype(np.float64), -self.offsets_, rcond=None)[0]
        sizes = dict.fromkeys(("_max_components", "_n_features_out"), self._n_features_out)
        return self._export(
            LinearDiscriminantAnalysis(), scalings_=self.scalings_, xbar_=xbar, **sizes
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return int(self.scalings_.shape[1])

    def _class_targets(self, indices: NDArray[np.intp], classes: int) -> Targets:
        labels = one_hot(indices, classes)[:, int(classes == 2) :]
        return Targets(SQUARED, labels, labels.shape[1])

    def _solution(self) -> Solution:
        return Solution(*self.regression_)

    def _sums_of(self, solution: Solution, batch: Batch) -> tuple[Any, ...]:
        """Each class's weight and sum of scores, and the sum of the scores' outer products."""
        scores, classes = (
            batch.X @ solution.weights + solution.intercepts,
            max(len(solution.intercepts), 2),
        )
        weighted = scores if batch.weights is None else scores * batch.weights[:, None]
        sums = np.column_stack([np.bincount(batch.y, column, classes) for column in weighted.T])
        return np.bincount(batch.y, batch.weights, classes).astype(float), sums, weighted.T @ scores

    def _attributes_of(
        self, solution: Solution, batch: Batch, sums: Any, earlier: dict[str, Any]
    ) -> dict[str, Any]:
        W, b = solution
        counts, sums, products = sums
        totals = counts
        if "class_moments_" in earlier:
            # The weights have moved since, so earlier scores count for less as they age.
            seen, *older = earlier["class_moments_"]
            totals = seen + counts
            fading = (seen.sum() / totals.sum()) ** 2
            counts, sums, products = (
                fading * old + new for old, new in zip(older, (counts, sums, products), strict=True)
            )

        means = sums / np.maximum(counts, 1e-300)[:, None]
        centre = sums.sum(axis=0) / counts.sum()
        within = (products - means.T @ sums) / counts.sum()
        size = min(len(counts) - 1, len(W))
        # With nearly as many features as rows, the training scores part the classes perfectly, and
        # say little of how new ones will spread.
        crowding = min(len(W) / (len(batch.y) + earlier.get("n_samples_seen_", 0)), 1)
        least = max(_LEAST_VARIANCE, crowding**4 / 2)
        axes = _discriminant_axes(
            within, products / counts.sum() - np.outer(centre, centre), size, least
        )
        points = (means - centre) @ axes  # the classes, where each has unit variance
        signs = np.where(points[-1] < 0, -1, 1)
        axes, points = axes * signs, points * signs
        scalings, offsets = W @ axes.astype(W.dtype), (b - centre) @ axes

        priors = np.log(np.maximum(totals / totals.sum(), 1e-30))
        biases = points @ offsets - (points**2).sum(axis=1) / 2 + priors
        if len(points) == 2:
            points, biases = np.diff(points, axis=0), np.diff(biases)
        return {
            "weights_": scalings @ points.T.astype(W.dtype),
            "intercept_": biases,
            "regression_": (W, b),
            "scalings_": scalings,
            "offsets_": offsets,
            "class_moments_": (totals, counts, sums, products),
        }


def _discriminant_axes(within: Doubles, total: Doubles, size: int, least: float) -> Doubles:
    """Those of least variance within the classes for their total variance, scaled to make it 1."""
    variances, directions = np.linalg.eigh(total)
    kept = variances > max(_LEAST_VARIANCE * variances[-1], 1e-30)
    kept[:-size] = False
    whitening = directions[:, kept] / np.sqrt(variances[kept])
    shares, rotation = np.linalg.eigh(whitening.T @ within @ whitening)
    axes = np.zeros((len(total), size))
    axes[:, : len(shares)] = whitening @ rotation / np.sqrt(np.maximum(shares, least))
    return axes
