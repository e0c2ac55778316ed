"""Each family yields a name, our call and the peer's. threadpoolctl sets their threads."""

import pickle
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import gensim
import numpy as np
import pandas
from implicit import evaluation
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from scipy import sparse
from sklearn import cluster, decomposition, linear_model, neural_network, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import shallownet as sn
from shallownet.engine.threads import count_threads

Calls = Iterator[tuple[str, Callable[[], Any], Callable[[], Any]]]


class Shape(NamedTuple):
    rows: int
    dim: int
    skewed: bool
    scratch: Path

    def ids(self, distinct: int, size: Any, seed: int = 0) -> Any:
        draws = np.random.default_rng(seed).random(size)
        return (distinct * draws ** (4 if self.skewed else 1)).astype(np.int64)

    def matrix(self) -> tuple[Any, Any]:
        """Five overlapping classes. Skewed rows have heavy tails, and features of many sizes."""
        rng, y = np.random.default_rng(0), self.ids(5, self.rows)
        X = rng.normal(size=(5, self.dim))[y] * 2 / self.dim**0.5 + rng.normal(
            size=(self.rows, self.dim)
        )
        if self.skewed:
            X = np.exp(X / 2) * np.geomspace(1, 30, self.dim)
        return X, y

    def sparse_matrix(self) -> tuple[Any, Any]:
        """`dim` non-zeros in a row, among as many features as rows."""
        n, d = self.rows, self.dim
        arrays = np.full(n * d, d**-0.5), self.ids(n, n * d), np.arange(n + 1) * d
        X = sparse.csr_matrix(arrays, (n, n))
        X.sum_duplicates()
        scores = X @ np.random.default_rng(1).normal(size=n)
        return X, scores > np.median(scores)


def _estimators(name: str, ours: Any, peer: Any, X: Any, y: Any, *methods: str) -> Calls:
    fitted = cache(lambda model: model.fit(X, y))
    yield f"{name}.fit", partial(ours.fit, X, y), partial(peer.fit, X, y)
    for method in methods:

        def use(model: Any, method: str = method) -> Any:
            return getattr(model if hasattr(model, "n_features_in_") else fitted(model), method)(X)

        yield f"{name}.{method}", partial(use, ours), partial(use, peer)


def linear(shape: Shape) -> Calls:
    X, y = shape.matrix()
    logistic = sn.LogisticRegression(), linear_model.LogisticRegression()
    yield from _estimators("LogisticRegression", *logistic, X, y, "predict", "predict_proba")
    yield from _estimators("LinearSVM", sn.LinearSVM("squared_hinge"), svm.LinearSVC(), X, y > 0)
    yield from _estimators("Perceptron", sn.Perceptron(), linear_model.Perceptron(), X, y)
    yield from _estimators("WidrowHoff", sn.WidrowHoff(), linear_model.RidgeClassifier(), X, y)
    fisher = sn.FisherDiscriminant(), LinearDiscriminantAnalysis()
    yield from _estimators("FisherDiscriminant", *fisher, X, y, "transform")
    regression = sn.LinearRegression(), linear_model.LinearRegression()
    yield from _estimators("LinearRegression", *regression, X, y * 1.5, "predict")
    streams = sn.LinearSVM(), linear_model.SGDClassifier()
    yield "LinearSVM.partial_fit", *(partial(m.partial_fit, X, y, np.unique(y)) for m in streams)  # type: ignore[misc]
    X, y = shape.sparse_matrix()
    # At its default, scikit-learn takes the gradient on many sparse rows for zero and stops.
    logistic = sn.LogisticRegression(), linear_model.LogisticRegression(tol=min(1e-4, 1 / len(y)))
    yield from _estimators("sparse LogisticRegression", *logistic, X, y, "predict")
    yield from _estimators("sparse LinearSVM", sn.LinearSVM(), svm.LinearSVC(loss="hinge"), X, y)


def codes(shape: Shape) -> Calls:
    X, _ = shape.matrix()
    yield from _estimators("PCA", sn.PCA(5), decomposition.PCA(5), X, None, "transform")
    yield (
        "PCA.partial_fit",
        lambda: sn.PCA(5).partial_fit(X),
        lambda: decomposition.IncrementalPCA(5).partial_fit(X),
    )
    means = sn.KMeans(20, random_state=0), cluster.KMeans(20, random_state=0)
    yield from _estimators("KMeans", *means, X, None, "predict", "transform")
    features = sn.RBFFeatures(100, centers="sample"), Nystroem(n_components=100)
    yield from _estimators("RBFFeatures", *features, X, None, "transform")
    network = neural_network.MLPRegressor(
        hidden_layer_sizes=(32, 4, 32), batch_size=128, max_iter=2
    )
    yield (
        "Autoencoder.fit",
        partial(sn.Autoencoder((32, 4), epochs=2).fit, X),
        partial(network.fit, X, X),
    )
    few = X[: max(shape.rows // 20, 300)]
    kernel = (
        sn.KernelPCA(5),
        decomposition.KernelPCA(5, kernel="rbf", gamma=1 / few.var(axis=0).sum()),
    )
    yield from _estimators("KernelPCA", *kernel, few, None, "transform")
    few = few / np.linalg.norm(few, axis=1).mean()
    learner = decomposition.MiniBatchDictionaryLearning(
        20, alpha=0.2, max_iter=1, fit_algorithm="cd", transform_algorithm="lasso_cd"
    )
    yield from _estimators(
        "SparseCoding", sn.SparseCoding(20, l1=0.2, epochs=1), learner, few, None, "transform"
    )
    svd = sn.SVDAutoencoder(5), decomposition.TruncatedSVD(5)
    yield from _estimators(
        "sparse SVDAutoencoder", *svd, shape.sparse_matrix()[0], None, "transform"
    )


def recommenders(shape: Shape) -> Calls:
    import surprise

    n, dim = 4 * shape.rows, shape.dim
    users, items = shape.ids(n // 20, n), shape.ids(n // 40, n, 1)
    frame = pandas.DataFrame({"user": users, "item": items, "rating": (users + items) % 5 + 1.0})
    matrix = (data := sn.Interactions(frame)).to_sparse()

    def theirs(cls: Any) -> Any:
        threads = count_threads(None)
        with threadpool_limits(1, "blas"):
            (model := cls(dim, iterations=3, num_threads=threads)).fit(matrix, show_progress=False)
        return model

    for cls, peer in (
        (sn.ALS, AlternatingLeastSquares),
        (sn.BPR, BayesianPersonalizedRanking),
        (sn.LogisticMF, LogisticMatrixFactorization),
    ):
        yield f"{cls.__name__}.fit", partial(cls(dim, epochs=3).fit, matrix), partial(theirs, peer)
    trainset = cache(
        lambda: surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    )
    rater, svd = sn.MatrixFactorization(dim, epochs=3), surprise.SVD(dim, 3)
    yield "MatrixFactorization.fit", partial(rater.fit, data), lambda: svd.fit(trainset())
    model = sn.ALS(dim, epochs=2).fit(matrix)
    other, everyone = model.to_implicit(), np.arange(matrix.shape[0])
    yield "recommend", model.recommend, partial(other.recommend, everyone, matrix)
    yield (
        "recommend(history=)",
        partial(model.recommend, history=matrix),
        partial(other.recommend, everyone, matrix, recalculate_user=True),
    )
    yield (
        "similar_items",
        lambda: [model.similar_items(0) for _ in range(100)],
        lambda: [other.similar_items(0) for _ in range(100)],
    )
    rows = data._users.codes, data._items.codes
    yield (
        "Recommender.predict",
        partial(model.predict, *rows),
        lambda: np.einsum("ij,ij->i", other.user_factors[rows[0]], other.item_factors[rows[1]]),
    )
    yield (
        "split_random",
        data.split_random,
        lambda: train_test_split(frame.groupby(["user", "item"]).sum()),
    )
    yield (
        "split_leave_k_out",
        data.split_leave_k_out,
        partial(evaluation.leave_k_out_split, matrix),
    )
    train, test = evaluation.train_test_split(matrix)
    yield (
        "evaluate",
        partial(model.evaluate, test),
        partial(evaluation.ranking_metrics_at_k, other, train, test, show_progress=False),
    )
    frame.to_csv(path := shape.scratch / "ratings.csv", index=False)
    yield (
        "Interactions.read",
        partial(sn.Interactions.read, path),
        lambda: pandas.read_csv(path, dtype={"user": "category", "item": "category"}),
    )


def words(shape: Shape) -> Calls:
    tokens = shape.ids(shape.rows // 10, (shape.rows // 5, 20))
    text = [[f"w{token}" for token in line] for line in tokens.tolist()]

    def theirs(skipgram: bool) -> Any:
        options = {"vector_size": shape.dim, "epochs": 1, "workers": count_threads(None)}
        return gensim.models.Word2Vec(text, sg=skipgram, **options)

    for name in ("skipgram", "cbow"):
        ours = sn.Word2Vec(shape.dim, epochs=1).set_params(model=name)
        yield f"Word2Vec.fit, {name}", partial(ours.fit, text), partial(theirs, name != "cbow")
    vectors = sn.Vectors((f"w{at}" for at in range(shape.rows)), shape.matrix()[0])
    keyed, keys = vectors.to_gensim(), list(vectors)[:100]
    yield (
        "most_similar",
        lambda: list(map(vectors.most_similar, keys)),
        lambda: list(map(keyed.most_similar, keys)),
    )
    yield "neighbors", partial(vectors.neighbors, keys), lambda: list(map(keyed.most_similar, keys))
    yield (
        "mean_vectors",
        partial(vectors.mean_vectors, text[:2000]),
        lambda: [keyed.get_mean_vector(line, pre_normalize=False) for line in text[:2000]],
    )
    ours_at, theirs_at = shape.scratch / "ours", str(shape.scratch / "theirs")
    for name, save, load, save_theirs, load_theirs in (
        ("{}", vectors.save, sn.load, keyed.save, keyed.load),
        (
            "{}_word2vec, binary",
            partial(vectors.save_word2vec, binary=True),
            sn.Vectors.load_word2vec,
            partial(keyed.save_word2vec_format, binary=True),
            partial(keyed.load_word2vec_format, binary=True),
        ),
    ):
        save(ours_at), save_theirs(theirs_at)
        yield name.format("save"), partial(save, ours_at), partial(save_theirs, theirs_at)
        yield name.format("load"), partial(load, ours_at), partial(load_theirs, theirs_at)
    yield (
        "pickle",
        lambda: pickle.loads(pickle.dumps(vectors)),
        lambda: pickle.loads(pickle.dumps(keyed)),
    )


def graphs(shape: Shape) -> Calls:
    """No peer for walks works with NumPy 2, so gensim gets ours, ready made."""
    graph = sn.Graph(shape.ids(shape.rows // 10, (shape.rows, 2)))
    walks = cache(lambda: [list(map(str, walk)) for walk in graph.walks(1, 20)])

    def theirs() -> Any:
        options = {"vector_size": shape.dim, "window": 10, "workers": count_threads(None)}
        return gensim.models.Word2Vec(walks(), sg=1, epochs=1, min_count=0, sample=0, **options)

    for cls, bias in ((sn.DeepWalk, {}), (sn.Node2Vec, {"p": 0.5, "q": 2})):
        model = cls(shape.dim, walks=1, walk_length=20, epochs=1).set_params(**bias)
        yield f"{cls.__name__}.fit", partial(model.fit, graph), theirs


def counts(shape: Shape) -> Calls:
    distinct = max(shape.rows // 10, 2 * shape.dim)
    tokens = shape.ids(distinct, (max(shape.rows // 5, distinct), 20))
    text = [[f"w{token}" for token in line] for line in tokens.tolist()]

    def by_scipy() -> Any:
        left = np.concatenate([tokens[:, :-gap] for gap in range(1, 6)], axis=None)
        right = np.concatenate([tokens[:, gap:] for gap in range(1, 6)], axis=None)
        half = sparse.csr_array((np.ones(len(left), np.float32), (left, right)), (distinct,) * 2)
        return half + half.T

    count = partial(sn.cooccurrence, text, window=5, min_count=1)
    yield "cooccurrence", count, by_scipy
    found = count()
    svd = sn.CooccurrenceSVD(shape.dim, cells="log"), decomposition.TruncatedSVD(shape.dim)
    yield (
        "CooccurrenceSVD.fit",
        partial(svd[0].fit, found),
        lambda: svd[1].fit_transform(found.matrix.log1p()),
    )


def files(shape: Shape) -> Calls:
    import networkx

    pandas.DataFrame(shape.matrix()[0].round(4)).add_prefix("x").to_csv(
        path := shape.scratch / "a.csv", index=False
    )
    yield "read_table", partial(sn.read_table, path), partial(pandas.read_csv, path)
    np.savetxt(path := shape.scratch / "edges", shape.ids(shape.rows // 10, (shape.rows, 2)), "%d")
    yield "Graph.read", partial(sn.Graph.read, path), partial(networkx.read_edgelist, path)


FAMILIES = linear, codes, recommenders, words, graphs, counts, files
