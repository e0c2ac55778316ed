"""The one entry point."""

from functools import partial
from typing import Any, TypeVar

import shallownet as sn
from shallownet.dask.als import ClusterALS
from shallownet.dask.cluster import Cluster
from shallownet.dask.kmeans import ClusterKMeans
from shallownet.dask.linear import ClusterLinear
from shallownet.dask.subspace import subspace_trainer
from shallownet.dask.words import ClusterWords
from shallownet.engine.training import IterativeModel

_Model = TypeVar("_Model", bound=IterativeModel)

_TRAINERS: dict[type, Any] = {
    sn.ALS: ClusterALS,
    sn.LinearModel: ClusterLinear,
    sn.SVDAutoencoder: subspace_trainer,
    sn.KMeans: ClusterKMeans,
    sn.Word2Vec: ClusterWords,
}


def fit(model: _Model, data: Any, y: Any = None, *, client: Any = None) -> _Model:
    """Fit the model on the workers of a `distributed.Client`, by default the current one.

    Parameters
    ----------
    model
        `ALS`, a linear model, `PCA`, `SVDAutoencoder`, `KMeans` or `Word2Vec`. It is returned.
    data
        For `ALS` a Dask data frame. For `Word2Vec` a list of files that the workers can read. For
        the others a Dask array or data frame.
    y
        The targets of a linear model. `data` may also be the pair (X, y).
    """
    make = next((each for cls, each in _TRAINERS.items() if isinstance(model, cls)), None)
    if make is None:
        raise TypeError(
            "a cluster trains ALS, the linear models, PCA, SVDAutoencoder, KMeans and Word2Vec; "
            f"got {type(model).__name__}"
        )
    model._check_params()
    if model.warm_start and model._fitted_attributes():
        raise ValueError("a cluster trains afresh: set warm_start=False")
    if y is not None and issubclass(type(model), sn.LinearModel):
        data = data, y
    return model._train_with(partial(make, model, Cluster(client, model), data))
