"""Two worker processes on loopback, against one machine."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from scipy import sparse
from sklearn.base import clone

import shallownet as sn
from shallownet.dask.cluster import Cluster
from tests.linear.support import classes_data
from tests.support import curved_rows, taste_table, topic_purity, topic_sentences


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def sorted_classes(n=6000, d=8, classes=3):
    """So that no chunk is like the whole."""
    X, y = classes_data(n, d, classes, 0)
    order = np.argsort(y)
    return X[order] * np.geomspace(1, 100, d) + 50, y[order]


def chunks(X, rows=1700):
    return da.from_array(X, (rows, *X.shape[1:]), asarray=False)


def als_job():
    frame = pd.DataFrame(taste_table()).astype({"item": str})
    expected = sn.ALS(8, epochs=4, random_state=0).fit(frame)

    def check(model):
        for name in ("user_ids_", "item_ids_", "seen_"):
            np.testing.assert_equal(getattr(model, name), getattr(expected, name))
        np.testing.assert_allclose(model.item_factors_, expected.item_factors_, atol=1e-4)
        assert model.history_[-1]["loss"] == pytest.approx(expected.history_[-1]["loss"], rel=1e-5)
        assert model.recommend(3).items.tolist() == expected.recommend(3).items.tolist()

    return clone(expected), dd.from_pandas(frame, npartitions=3), check


def linear_job():
    X, y = sorted_classes()
    expected = sn.LogisticRegression(random_state=0).fit(X, y)

    def check(model):
        assert model.history_[-1]["loss"] == pytest.approx(expected.history_[-1]["loss"], rel=0.02)
        assert np.mean(model.predict(X) == expected.predict(X)) > 0.98

    return clone(expected), (chunks(X), chunks(y, 999)), check


def kmeans_job():
    X = curved_rows(6000)
    X = X[np.argsort(X[:, 0])]
    expected = sn.KMeans(20, random_state=0).fit(X)

    def check(model):
        assert model.inertia_ < 1.02 * expected.inertia_
        assert model.inertia_ == pytest.approx(-model.score(X))
        np.testing.assert_array_equal(model.labels_, model.predict(X))

    return clone(expected), chunks(X), check


@pytest.fixture
def files(tmp_path):
    for seed in range(3):
        (tmp_path / f"{seed}.txt").write_text("\n".join(map(" ".join, topic_sentences(900, seed))))
    return sorted(tmp_path.iterdir())


@pytest.fixture(params=["als", "linear", "kmeans", "words"])
def job(request, files):
    if request.param != "words":
        return {"als": als_job, "linear": linear_job, "kmeans": kmeans_job}[request.param]()
    expected = sn.Word2Vec(16, subsample=0, random_state=0).fit(files)

    def check(model):
        assert sorted(model.counts_) == sorted(expected.counts_)
        assert topic_purity(model.vectors_) > 0.98
        assert model.history_[-1]["loss"] == pytest.approx(expected.history_[-1]["loss"], rel=0.02)

    return clone(expected), files, check


def test_the_result_is_one_machines_though_a_worker_is_killed(job, client, tmp_path):
    model, data, check = job
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:1]

    def kill(model):
        if len(model.history_) == 2:
            os.kill(victims.pop(), signal.SIGKILL)

    sn.dask.fit(model.set_params(callback=kill), data).save(tmp_path / "model")
    assert not victims
    check(sn.load(tmp_path / "model"))
    client.wait_for_workers(2)


@pytest.mark.parametrize(
    "model",
    [
        sn.LinearSVM(class_weight="balanced", random_state=0),
        sn.Perceptron(random_state=0),
        sn.FisherDiscriminant(),
        sn.LinearRegression(l1=0.01),
    ],
    ids=repr,
)
def test_linear_models_score_as_on_one_machine(model):
    X, y = sorted_classes()
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    parts = dd.from_pandas(frame.assign(y=y), npartitions=3)
    fitted = sn.dask.fit(clone(model), parts[list(frame)], parts.y)
    assert fitted.score(frame, y) > 0.98 * clone(model).fit(frame, y).score(frame, y)


@pytest.mark.parametrize(
    "model",
    [
        sn.LogisticRegression(class_weight="balanced", l2=0.1, random_state=0),
        sn.FisherDiscriminant(),
    ],
    ids=repr,
)
def test_a_class_that_one_share_lacks_counts_as_on_one_machine(model):
    X, y = classes_data(3000, 4, 2, 0)
    y[7] = 2
    fitted, expected = sn.dask.fit(clone(model), chunks(X), y), clone(model).fit(X, y)
    assert fitted.score(X, y) == pytest.approx(expected.score(X, y), rel=0.02)
    assert fitted.predict_proba(X)[7, 2] == pytest.approx(expected.predict_proba(X)[7, 2], rel=0.2)


def test_sparse_rows_reach_the_optimum():
    X = sparse.random_array((4000, 3000), density=0.005, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=3000) > 0
    model = sn.dask.fit(sn.LogisticRegression(random_state=0), chunks(sparse.csr_matrix(X)), y)
    expected = sn.LogisticRegression().fit(X, y)
    assert model.history_[-1]["loss"] == pytest.approx(expected.history_[-1]["loss"], rel=0.02)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_kmeans_with_kept_bounds_follows_the_plain_iteration(form, monkeypatch):
    monkeypatch.setattr("shallownet.dask.kmeans._ROUNDS_OF_BOUNDS", 4)
    X = np.random.default_rng(0).normal(size=(3000, 5)) + 100
    model = sn.KMeans(40, init=X[:40], epochs=7, tol=0, callback=lambda model: None)
    sn.dask.fit(model, chunks(form(X)))
    centres = X[:40]
    for epoch in model.history_:
        squares = np.square(X[:, None] - centres).sum(axis=2)
        assert epoch["loss"] == pytest.approx(squares.min(axis=1).mean())
        centres = np.array([X[squares.argmin(axis=1) == j].mean(axis=0) for j in range(40)])
    assert model.n_iter_ == 7
    np.testing.assert_allclose(model.cluster_centers_, centres)


@pytest.mark.parametrize("holders", [[0, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0]])
def test_only_a_workers_surplus_chunks_move(holders, client):
    client.wait_for_workers(2)
    cluster, workers = Cluster(client, sn.KMeans()), sorted(client.nthreads())
    pieces = [client.submit(np.ones, 9, workers=workers[at], pure=False) for at in holders]
    pieces = cluster.spread(pieces)
    found = cluster.gather(lambda _: get_worker().address, pieces, pinned=True)
    found = [workers.index(address) for address in found]
    assert sorted(found) == [0, 0, 1, 1]
    assert np.not_equal(found, holders).sum() == abs(sum(holders) - 2)


@pytest.mark.parametrize(
    "model", [sn.PCA(3), sn.PCA(0.8), sn.SVDAutoencoder(3), sn.PCA(3, solver="power")], ids=repr
)
def test_components_are_one_machines(model):
    X = curved_rows(4000) + 3
    X = X[np.argsort(X[:, 0])]
    fitted, expected = sn.dask.fit(clone(model), da.from_array(X, (1500, 25))), clone(model).fit(X)
    for name in ("singular_values_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        np.testing.assert_allclose(getattr(fitted, name), getattr(expected, name), rtol=1e-3)
    np.testing.assert_allclose(fitted.transform(X), expected.transform(X), atol=0.02)
    assert fitted.partial_fit(X).n_samples_seen_ == 8000


def test_bad_input_is_named_and_leaves_the_model_unfitted(files):
    X, y = sorted_classes()
    holed = chunks(np.where(X.max() == X, np.nan, X))
    for model, data, message in (
        (sn.BPR(), holed, "a cluster trains"),
        (sn.PCA(), X, "Dask array"),
        (sn.PCA(), holed, "NaN"),
        (sn.KMeans(), holed, "NaN"),
        (sn.KMeans(), chunks(X)[:0], "empty"),
        (sn.LinearSVM(), (holed, y), "NaN"),
        (sn.LinearSVM(), holed, "needs y"),
        (sn.LinearSVM(), (holed, y[1:]), "inconsistent"),
        (sn.Word2Vec(min_count=10**6), files, "min_count"),
        (sn.Word2Vec(), [["a", "b"]], "list of files"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            sn.dask.fit(model, data)
        assert not model._fitted_attributes()
