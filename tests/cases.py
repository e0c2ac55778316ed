"""The models that the contract suite runs on. A new model adds one line to CASES."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import shallownet as sn
from tests.linear.support import classes_data
from tests.support import (
    community_edges,
    curved_rows,
    mixed_sentences,
    taste_table,
    topic_sentences,
)

FIXTURES = Path(__file__).parent / "fixtures"


class Family(NamedTuple):
    data: Callable  # from a seed, the arguments of fit
    validation: Callable  # from a seed, held-out data
    empty: tuple  # arguments of fit that hold no data
    weights: Callable  # from a fitted model, its learned arrays
    answer: Callable  # from a fitted model, the result of a typical query, as numbers


WORDS = Family(
    data=lambda seed: (topic_sentences(2500, seed=seed, words=50),),
    validation=lambda seed: topic_sentences(100, seed=seed, words=50),
    empty=([],),
    weights=lambda model: [model.vectors_.matrix, model.output_weights_],
    answer=lambda model: [model.vectors_.similarity("a0", key) for key in ("a1", "b1", "c2")],
)

COUNTS = WORDS._replace(
    data=lambda seed: (mixed_sentences(2500, seed, 30),),
    validation=lambda seed: mixed_sentences(2500, seed, 30),
    weights=lambda model: [model.input_weights_, model.output_weights_],
)
GRAPHS = Family(
    data=lambda seed: (community_edges(seed=seed),),
    validation=lambda seed: community_edges(300, seed=seed),
    empty=([],),
    weights=WORDS.weights,
    answer=lambda model: [model.vectors_.similarity(0, node) for node in (1, 2, 4)],
)


def _tastes(rated):
    return Family(
        data=lambda seed: (pa.table(taste_table(20_000, seed, 300, 400, rated)),),
        validation=lambda seed: pa.table(taste_table(3000, seed, 300, 400, rated)),
        empty=(sn.Interactions([], [], []),),
        weights=lambda model: [model.user_factors_, model.item_factors_, model.item_biases_],
        answer=lambda model: [
            *model.predict(0, [0, 1]).tolist(),
            *model.recommend(1).scores.tolist(),
        ],
    )


RATINGS, FEEDBACK = _tastes(rated=True), _tastes(rated=False)


ROWS = Family(
    data=lambda seed: classes_data(2000, 8, 3, seed),
    validation=lambda seed: classes_data(2000, 8, 3, seed),
    empty=(np.zeros((0, 8)), []),
    weights=lambda model: [model.weights_],
    answer=lambda model: model._scores(np.eye(8)[:2]).ravel().tolist(),
)
_STEPS = {"solver": "sgd", "epochs": 5, "tol": 0}


def _unlabelled(weights):
    return Family(
        data=lambda seed: (curved_rows(2000, seed=seed),),
        validation=lambda seed: curved_rows(500, seed=seed),
        empty=(np.zeros((0, 40)),),
        weights=weights,
        answer=lambda model: model.transform(curved_rows(2)).ravel().tolist(),
    )


SUBSPACES = _unlabelled(lambda model: [model.components_, model.singular_values_])
CODES = _unlabelled(lambda model: [*model.weights_, *model.biases_])
CLUSTERS = _unlabelled(lambda model: [model.cluster_centers_])
ATOMS = _unlabelled(lambda model: [model.components_])
_ITERATE = {"n_components": 3, "epochs": 5, "tol": 0}


class Case(NamedTuple):
    name: str
    family: Family
    cls: type
    params: dict

    def make(self, **params):
        return self.cls(**{"random_state": 0, "n_threads": 1, **self.params, **params})

    def fit(self, validation=None, **params):
        return self.make(**params).fit(*self.family.data(0), validation=validation)

    def same_weights(self, a, b):
        pairs = zip(self.family.weights(a), self.family.weights(b), strict=True)
        return all(np.array_equal(*pair) for pair in pairs)


CASES = [
    Case("skipgram", WORDS, sn.Word2Vec, {"dim": 13, "subsample": 0.01}),
    Case("cbow", WORDS, sn.Word2Vec, {"dim": 13, "model": "cbow", "subsample": 0}),
    Case("skipgram-softmax", WORDS, sn.Word2Vec, {"dim": 13, "loss": "softmax"}),
    Case(
        "node2vec",
        GRAPHS,
        sn.Node2Vec,
        {"dim": 13, "p": 0.5, "q": 2, "walks": 2, "walk_length": 30, "epochs": 4},
    ),
    Case("glove", COUNTS, sn.GloVe, {"dim": 13, "epochs": 5}),
    Case("count-logistic", COUNTS, sn.CooccurrenceLogistic, {"dim": 13, "epochs": 5}),
    Case("ratings", RATINGS, sn.MatrixFactorization, {"dim": 5, "epochs": 8}),
    Case("nmf", RATINGS, sn.MatrixFactorization, {"dim": 5, "biases": False, "non_negative": True}),
    Case("deep-mf", RATINGS, sn.DeepMF, {"dim": 5, "layers": (7, 5), "epochs": 8}),
    Case("als", FEEDBACK, sn.ALS, {"dim": 5, "epochs": 5}),
    Case("bpr", FEEDBACK, sn.BPR, {"dim": 5, "epochs": 5}),
    Case("logistic-mf", FEEDBACK, sn.LogisticMF, {"dim": 5, "epochs": 5}),
    Case("softmax-mf", FEEDBACK, sn.SoftmaxMF, {"dim": 5, "epochs": 5}),
    Case("perceptron", ROWS, sn.Perceptron, _STEPS),
    Case("svm", ROWS, sn.LinearSVM, _STEPS),
    Case("widrow-hoff", ROWS, sn.WidrowHoff, _STEPS),
    Case("regression", ROWS, sn.LinearRegression, _STEPS),
    Case("logistic", ROWS, sn.LogisticRegression, _STEPS),
    Case("softmax", ROWS, sn.SoftmaxRegression, _STEPS | {"l1": 0.001}),
    Case("fisher", ROWS, sn.FisherDiscriminant, _STEPS),
    Case("svd", SUBSPACES, sn.SVDAutoencoder, _ITERATE | {"solver": "sgd", "tied": False}),
    Case("pca", SUBSPACES, sn.PCA, _ITERATE | {"solver": "power"}),
    Case("kmeans", CLUSTERS, sn.KMeans, {"n_clusters": 20, "epochs": 5, "tol": 0}),
    Case("sparse-coding", ATOMS, sn.SparseCoding, {"n_components": 20, "epochs": 4}),
    Case("autoencoder", CODES, sn.Autoencoder, {"layers": (20, 3), "epochs": 4}),
    Case(
        "variational",
        CODES,
        sn.Autoencoder,
        {"layers": (20, 3), "epochs": 4, "variational": True, "tied": True, "noise": 0.1},
    ),
]

WITH_A_FALLING_RATE = [
    case
    for case in CASES
    if "learning_rate" in case.make().get_params() and case.family not in (ROWS, SUBSPACES)
]
RECOMMENDERS = [case for case in CASES if case.family in (RATINGS, FEEDBACK)]


def _codes(model):
    return model.transform(curved_rows(2)).tolist()


_HOUSES = pa.table({"area": [50, None, 70, 90], "town": list("abab"), "price": [1, 3, 2, 4]})

# What is fitted in one go: how to make it, and how to ask it a typical question.
ONE_GO = {
    "rbf": (lambda: sn.RBFFeatures(5, random_state=0).fit(curved_rows(100)), _codes),
    "kernel-pca": (lambda: sn.KernelPCA().fit(curved_rows(30)), _codes),
    "table": (
        lambda: sn.TableModel(sn.LinearRegression(), "price").fit(_HOUSES),
        lambda model: model.predict(_HOUSES).tolist(),
    ),
    "count-svd": (lambda: sn.CooccurrenceSVD(4).fit(mixed_sentences()), WORDS.answer),
    "counts": (lambda: sn.cooccurrence(mixed_sentences()), lambda counts: counts["a0", "a1"]),
}
