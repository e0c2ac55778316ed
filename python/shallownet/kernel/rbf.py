"""The hidden layer of an RBF network."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.limits import check_bytes
from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import Floats
from shallownet.engine.training import seed_of
from shallownet.engine.transformer import Transformer
from shallownet.kernel import radial
from shallownet.kernel.centres import choose_centres


@parameters
class RBFFeatures(Transformer):
    """A feature exp(-gamma |x - centre|^2) for each of some centres.

    Whitened, their dot products approach the Gaussian kernel, so a linear model on them is a kernel
    machine. The features are float32.

    Parameters
    ----------
    n_components
        The number of centres. With as many as there are rows or more, the rows are the centres.
    gamma
        "auto" is 1 / the sum of the features' variances.
    centers
        "kmeans" takes a few steps of k-means on a sample, and "sample" random rows.
    whiten
        Multiply by the inverse root of the centres' own kernel matrix (Nystrom's method).
    random_state, n_threads
        As for every model: see docs/training.md.

    Attributes
    ----------
    centers_ : ndarray
    gamma_ : float
    whitening_ : ndarray or None
        Upper triangular.

    Examples
    --------
    >>> import shallownet as sn
    >>> from sklearn.pipeline import make_pipeline
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> make_pipeline(sn.RBFFeatures(), sn.LinearSVM()).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    n_components: c.Count = 100
    _: KW_ONLY
    gamma: radial.Gamma = "auto"
    centers: Annotated[Literal["kmeans", "sample"], c.one_of("kmeans", "sample")] = "kmeans"
    whiten: c.Flag = True
    random_state: c.Seed = None
    n_threads: c.Threads = None

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.centers_: Doubles
            self.gamma_: float
            self.whitening_: Floats | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the centres and the bandwidth for dense or sparse X. y is ignored."""
        with self._fitting():
            X = self._rows(X, reset=True)
            m = min(int(self.n_components), X.shape[0])
            check_bytes(32 * m * (m * self.whiten + X.shape[1]), f"{m:,} centres")
            self.gamma_ = radial.choose_gamma(self.gamma, X, self._parallel())
            random, refined = (
                np.random.default_rng(seed_of(self.random_state)),
                self.centers == "kmeans",
            )
            self.centers_ = choose_centres(X, m, refined, random, self.n_threads)
            self.whitening_ = None
            if self.whiten:
                ridge = radial.least_ridge(self.centers_, self.gamma_)
                whitening = radial.whitening(
                    radial.between(self.centers_, self.centers_, self.gamma_), ridge
                )
                self.whitening_ = np.array(whitening, np.float32, order="C")
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """A row of features for each row of X."""
        X = self._rows(X)
        return radial.features(
            X, self.centers_, self.gamma_, self.whitening_, True, self._parallel()
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.centers_)
