"""Mean vectors as a step of a scikit-learn pipeline."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from shallownet.engine import constraints as c
from shallownet.engine.estimator import Estimator
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Floats
from shallownet.vectors.vectors import Vectors


@parameters
class MeanVectors(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Turns each document into the mean of its words' vectors. See `Vectors.mean_vectors`.

    Examples
    --------
    >>> import shallownet as sn
    >>> vectors = sn.Vectors(["east", "north"], [[1, 0], [0, 2]])
    >>> sn.MeanVectors(vectors).fit_transform(["north by east", ["east"]]).tolist()
    [[0.5, 1.0], [1.0, 0.0]]
    """

    vectors: Annotated[Vectors, c.Constraint("Vectors", lambda v: isinstance(v, Vectors))]
    _: KW_ONLY
    normalize: c.Flag = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = tags.requires_fit = False
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """There is nothing to learn."""
        self._check_params()
        self._set_fitted_attributes({"dim_": self.vectors.dim})
        return self

    def transform(self, X: Any) -> Floats:
        """A row for each document: a list of tokens, or a string with white space between them."""
        self._check_params()
        return self.vectors.mean_vectors(X, normalize=self.normalize)

    @property
    def _n_features_out(self) -> int:
        return self.vectors.dim
