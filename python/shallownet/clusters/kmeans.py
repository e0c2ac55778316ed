"""The k-means estimator."""

import math
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from shallownet.clusters.lloyd import Lloyd, Points
from shallownet.clusters.seeding import first_centres
from shallownet.engine import constraints as c
from shallownet.engine.errors import check_unchanged
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, refuse_non_finite, row_weights
from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles, Moments, unit_scale
from shallownet.engine.origin import from_origin, middle_of, origin_for
from shallownet.engine.rows import Rows, float_type
from shallownet.engine.sparse import NO_FLOATS, Indices
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import Epoch, IterativeModel, Trainer
from shallownet.engine.transformer import Transformer, rows_at
from shallownet.storage.files import FilePath
from shallownet.storage.spill import pieces

_ARRAY = c.Constraint("an array of centres", lambda value: np.ndim(value) == 2)


class _Call(NamedTuple):
    X: Any
    sample_weight: Any
    streaming: bool


@parameters
class KMeans(ClusterMixin, Transformer, IterativeModel):  # type: ignore[misc]
    """Finds centres that minimize the inertia: the sum of the rows' squared distances from theirs.

    Parameters
    ----------
    n_clusters
    init
        "k-means++", "random", or the first centres themselves.
    n_init
        Starts to try, on a sample if X is large. The best one goes on.
    epochs, tol
        Stop once an iteration lowers the inertia by less than the share `tol`, or after `epochs`.
        "auto" is 300, and 1 for a further batch.
    patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features_in_)
    labels_, inertia_
        Of the rows of the last call.
    counts_ : ndarray
        Each cluster's weight, over all batches.
    n_iter_ : int
    history_ : list of dict
        For each epoch: "epoch", "loss" (the mean squared distance), "validation_score" and
        "seconds".

    Examples
    --------
    >>> import shallownet as sn
    >>> model = sn.KMeans(2).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> model.cluster_centers_[model.predict([[8, 8]])].tolist(), model.inertia_
    ([[9.0, 1.0]], 4.0)
    """

    n_clusters: c.Count = 8
    _: KW_ONLY
    init: Annotated[Any, c.one_of("k-means++", "random"), _ARRAY] = "k-means++"
    n_init: c.Count = 1
    epochs: c.AutoCount = "auto"

    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.cluster_centers_: Doubles
            self.counts_: Doubles
            self.labels_: Indices

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        validation: Any = None,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Cluster dense or sparse X, a memory map, or an iterator of batches. y is ignored.

        `validation` is held-out rows, judged by `score`, or a function from the model to a score
        where higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train(_Call(X, sample_weight, False), validation, self.warm_start, checkpoint)

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, validation: Any = None
    ) -> Self:
        """Move each centre to the mean of its rows so far. The first batch is clustered in full."""
        return self._train(_Call(X, sample_weight, True), validation, resume=True)

    def predict(self, X: Any) -> Indices:
        """The nearest centre of each row."""
        return self._assigned(self._rows(X), NO_FLOATS).labels

    def transform(self, X: Any) -> NDArray[Any]:
        """Each row's distance from each centre."""
        X, centres = self._rows(X), self.cluster_centers_
        distances = np.empty((X.shape[0], len(centres)), float_type(X))
        origin = origin_for(X, middle_of(centres), self._parallel())
        shifted = centres - origin
        columns, squares = (
            np.ascontiguousarray(-2 * shifted.T),
            np.einsum("ij,ij->i", shifted, shifted),
        )
        for part in pieces(X.shape[0], min(4 * (len(centres) + X.size // X.shape[0]), 1024)):
            rows = from_origin(rows_at(X, part), origin)
            if not np.isfinite(lengths := row_norms(rows, squared=True)).all():
                refuse_non_finite(rows)
            gaps = rows @ columns
            gaps += squares
            gaps += lengths[:, None]
            np.sqrt(np.maximum(gaps, 0, out=gaps), out=distances[part], casting="same_kind")
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X."""
        X = self._rows(X)
        return -self._assigned(X, _weights_of(sample_weight, X)).inertia()

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _among_centres(self, X: Matrix) -> Rows:
        """With an origin and a scale that suit the centres."""
        centres = self.cluster_centers_
        origin = origin_for(X, middle_of(centres), self._parallel())
        spread = float(np.abs(centres - origin).max()) or float(np.abs(origin).max())
        return Rows.of(X, origin, unit_scale(max(spread, 1e-29) ** 2 if spread else 1))

    def _assigned(self, X: Matrix, weights: Any) -> Lloyd:
        points = Points(self._among_centres(X), weights)
        lloyd = Lloyd(points, self.cluster_centers_, self._parallel(), bounded=False)
        lloyd.assign()
        return lloyd

    def _given_centres(self, features: int) -> Doubles:
        centres: Doubles = check_array(self.init, dtype=np.float64, input_name="init")
        if centres.shape != (shape := (self.n_clusters, features)):
            raise ValueError(f"init must be of the shape {shape}; got {centres.shape}")
        return centres

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        call: _Call = data
        if not resume:
            self._set_fitted_attributes({})
        X, k, workers = self._rows(call.X, reset=not resume), int(self.n_clusters), self._parallel()
        (n, d), weights = X.shape, _weights_of(call.sample_weight, X)
        if resume:
            check_unchanged("n_clusters", self._n_features_out, k)
        if n < k and not (resume and call.streaming) and isinstance(self.init, str):
            raise ValueError(f"n_samples={n} is fewer than n_clusters={k}")
        check_bytes(48 * k * d, f"{k:,} centres of {d:,} features")
        moments = Moments.of(X, workers, clip=False)
        middle = moments.mean if sparse.issparse(X) else middle_of(X)
        origin = origin_for(X, middle, workers)
        square = float((moments.variance + np.square(moments.mean - origin)).sum())
        points = Points(Rows.of(X, origin, unit_scale(square)), weights)
        total = points.sum_of_squares(workers) if len(weights) else n * square

        if resume:
            centres = self.cluster_centers_
        elif isinstance(self.init, str):
            random = np.random.default_rng(seed)
            centres = first_centres(points, k, self.init, int(self.n_init), random, workers)
        else:
            centres = self._given_centres(d)
        earlier = self.counts_ if resume and call.streaming else None
        lloyd = Lloyd(points, centres, workers, earlier_weights=earlier)
        return _ClusterTrainer(self, lloyd, total, validation, further_batch=earlier is not None)


class _ClusterTrainer:
    given = ("_lloyd.points",)
    changing = "_lloyd", "_inertia", "_epochs"
    unit = "rows"
    auto_learning_rate = 0.0
    converged = False

    def __init__(
        self, model: KMeans, lloyd: Lloyd, total: float, validation: Any, further_batch: bool
    ) -> None:
        self._model, self._lloyd, self._total, self._validation = model, lloyd, total, validation
        self._settled = model._fitted_attributes()
        rows, weights = lloyd.points
        self.epoch_size = rows.X.shape[0]
        self._weight = float(weights.sum(dtype=float)) if len(weights) else self.epoch_size
        self.threads = count_threads(model.n_threads)
        self.auto_epochs = 1 if further_batch else 300
        self._inertia = math.inf
        self._epochs = 0

    def run_epoch(self, epoch: Epoch) -> float:
        self._lloyd.parallel = epoch.parallel
        moved = self._lloyd.step()
        before, self._inertia = self._inertia, self._lloyd.inertia_from(self._total)
        self.converged = not moved or 0 <= before - self._inertia < self._model.tol * self._inertia
        self._epochs += 1
        return self._inertia / self._weight

    def diverged(self, loss: float, shown: bool) -> bool:
        return False

    def validation_score(self) -> float:
        return self._model.score(self._validation)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        lloyd = self._lloyd
        lloyd.parallel = parallel(self.threads)
        counts = lloyd.cluster_weights
        if not last:  # the next step must still see the rows that move
            lloyd = Lloyd(lloyd.points, lloyd.centres, lloyd.parallel, bounded=False)
        lloyd.assign()
        return self._settled | {
            "cluster_centers_": self._lloyd.centres,
            "labels_": lloyd.labels,
            "inertia_": lloyd.inertia(),
            "counts_": counts,
            "n_iter_": self._epochs,
        }


def _weights_of(sample_weight: Any, X: Matrix) -> Any:
    weights = row_weights(sample_weight, X.shape[0])
    if weights is None:
        return NO_FLOATS
    if not 1e-30 < weights.max() < 1e30:
        raise ValueError("the sample weights are all zero, or too small or large to compute with")
    return weights.astype(np.float32)
