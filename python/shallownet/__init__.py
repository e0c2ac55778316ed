"""Fast training of shallow neural models on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shallownet.engine.config import choose_isa as _choose_isa
from shallownet.engine.config import show_config
from shallownet.engine.errors import DivergenceError, NotFittedError

if TYPE_CHECKING:
    from shallownet import dask as dask
    from shallownet import metrics as metrics
    from shallownet import plot as plot
    from shallownet.clusters.kmeans import KMeans as KMeans
    from shallownet.counts.cooccurrence import Cooccurrence as Cooccurrence
    from shallownet.counts.cooccurrence import cooccurrence as cooccurrence
    from shallownet.counts.glove import GloVe as GloVe
    from shallownet.counts.logistic import CooccurrenceLogistic as CooccurrenceLogistic
    from shallownet.counts.svd import CooccurrenceSVD as CooccurrenceSVD
    from shallownet.dictionary.sparse_coding import SparseCoding as SparseCoding
    from shallownet.graphs.graph import Graph as Graph
    from shallownet.graphs.node2vec import DeepWalk as DeepWalk
    from shallownet.graphs.node2vec import Node2Vec as Node2Vec
    from shallownet.interactions.interactions import Interactions as Interactions
    from shallownet.kernel.kernel_pca import KernelPCA as KernelPCA
    from shallownet.kernel.rbf import RBFFeatures as RBFFeatures
    from shallownet.layers.autoencoder import Autoencoder as Autoencoder
    from shallownet.linear.base import LinearModel as LinearModel
    from shallownet.linear.classifiers import LinearSVM as LinearSVM
    from shallownet.linear.classifiers import LogisticRegression as LogisticRegression
    from shallownet.linear.classifiers import Perceptron as Perceptron
    from shallownet.linear.classifiers import SoftmaxRegression as SoftmaxRegression
    from shallownet.linear.classifiers import WidrowHoff as WidrowHoff
    from shallownet.linear.fisher import FisherDiscriminant as FisherDiscriminant
    from shallownet.linear.regression import LinearRegression as LinearRegression
    from shallownet.recommenders.als import ALS as ALS
    from shallownet.recommenders.base import Recommender as Recommender
    from shallownet.recommenders.deep import DeepMF as DeepMF
    from shallownet.recommenders.ratings import MatrixFactorization as MatrixFactorization
    from shallownet.recommenders.results import Recommendations as Recommendations
    from shallownet.recommenders.sampled import BPR as BPR
    from shallownet.recommenders.sampled import LogisticMF as LogisticMF
    from shallownet.recommenders.sampled import SoftmaxMF as SoftmaxMF
    from shallownet.storage.saving import load as load
    from shallownet.subspace.models import PCA as PCA
    from shallownet.subspace.models import SVDAutoencoder as SVDAutoencoder
    from shallownet.tabular.model import TableModel as TableModel
    from shallownet.tabular.names import read_names as read_names
    from shallownet.tabular.table import read_table as read_table
    from shallownet.text.corpus import Corpus as Corpus
    from shallownet.text.word2vec import Word2Vec as Word2Vec
    from shallownet.vectors.transformer import MeanVectors as MeanVectors
    from shallownet.vectors.vectors import Vectors as Vectors

# A family is imported when first used, so that no program pays for another's dependencies.
_HOMES = {
    "ALS": "recommenders.als",
    "Autoencoder": "layers.autoencoder",
    "BPR": "recommenders.sampled",
    "Cooccurrence": "counts.cooccurrence",
    "CooccurrenceLogistic": "counts.logistic",
    "CooccurrenceSVD": "counts.svd",
    "Corpus": "text.corpus",
    "DeepMF": "recommenders.deep",
    "DeepWalk": "graphs.node2vec",
    "FisherDiscriminant": "linear.fisher",
    "GloVe": "counts.glove",
    "Graph": "graphs.graph",
    "Interactions": "interactions.interactions",
    "KMeans": "clusters.kmeans",
    "KernelPCA": "kernel.kernel_pca",
    "LinearModel": "linear.base",
    "LinearRegression": "linear.regression",
    "LinearSVM": "linear.classifiers",
    "LogisticMF": "recommenders.sampled",
    "LogisticRegression": "linear.classifiers",
    "MatrixFactorization": "recommenders.ratings",
    "MeanVectors": "vectors.transformer",
    "Node2Vec": "graphs.node2vec",
    "PCA": "subspace.models",
    "Perceptron": "linear.classifiers",
    "RBFFeatures": "kernel.rbf",
    "Recommendations": "recommenders.results",
    "Recommender": "recommenders.base",
    "SVDAutoencoder": "subspace.models",
    "SoftmaxMF": "recommenders.sampled",
    "SoftmaxRegression": "linear.classifiers",
    "SparseCoding": "dictionary.sparse_coding",
    "TableModel": "tabular.model",
    "Vectors": "vectors.vectors",
    "WidrowHoff": "linear.classifiers",
    "Word2Vec": "text.word2vec",
    "cooccurrence": "counts.cooccurrence",
    "load": "storage.saving",
    "read_names": "tabular.names",
    "read_table": "tabular.table",
}

__all__ = ["DivergenceError", "NotFittedError", "metrics", "show_config"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("dask", "metrics", "plot"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)


_choose_isa()
