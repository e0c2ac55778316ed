"""k-means against plain Lloyd iterations, and on awkward data."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import shallownet as sn
from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.threads import parallel
from tests.reference.codes import greedy_seeds, lloyd

each_form = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


def blobs(n, d, k, spread=10, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    return spread * np.random.default_rng(k).normal(size=(k, d))[labels] + rng.normal(
        size=(n, d)
    ), labels


def check_against_lloyd(X, form, start, weights, iterations, **params):
    expected = lloyd(X, start, weights, iterations)
    model = sn.KMeans(len(start), init=start, epochs=iterations, tol=0, **params)
    model.fit(form(X), sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, expected[1])
    np.testing.assert_allclose(model.cluster_centers_, expected[0], atol=1e-5, rtol=1e-12)
    assert model.inertia_ == pytest.approx(expected[2], rel=1e-6, abs=1e-9)
    np.testing.assert_array_equal(model.predict(form(X)), expected[1])
    assert model.score(form(X), sample_weight=weights) == pytest.approx(
        -expected[2], rel=1e-6, abs=1e-9
    )


@each_form
@settings(max_examples=25)
@given(
    st.integers(1, 70), st.integers(1, 100), st.integers(1, 12), st.integers(1, 3), st.booleans()
)
def test_the_bounds_change_nothing(isa, form, d, k, iterations, n_threads, weighted):
    rng = np.random.default_rng(d)
    X = blobs(20 * k + d, d, 7, spread=1)[0]
    X[:, 1:] *= rng.random((len(X), d - 1)) < 0.6
    weights = rng.integers(1, 1 + 4**weighted, len(X)).astype(float)
    assume(lloyd(X, X[:k], weights, iterations))
    check_against_lloyd(X, form, X[:k], weights, iterations, n_threads=n_threads)


def test_more_centres_than_fit_the_narrowest_groups(isa):
    X = blobs(5000, 3, 20, spread=3)[0]
    check_against_lloyd(X, np.array, X[:1100], np.ones(len(X)), 4, n_threads=2)


@each_form
@pytest.mark.parametrize("shift", ["all", "half", "one"])
def test_far_from_the_origin(isa, form, shift):
    X = blobs(600, 5, 6, spread=2)[0]
    far = 1e9 if shift == "all" else 1e7 if form is np.array else 3e3
    X[{"all": slice(None), "half": slice(None, None, 2), "one": 0}[shift]] += far
    check_against_lloyd(X, form, X[:20], np.ones(len(X)), 8)
    model = sn.KMeans(4, random_state=0).fit(form(X))
    np.testing.assert_allclose(
        model.transform(form(X)),
        cdist(X, model.cluster_centers_),
        atol=1e-7 * (far if shift != "all" else 1),
    )


@each_form
def test_seeds_match_the_reference(isa, form):
    X = blobs(300, 20, 9)[0]
    weights = np.random.default_rng(0).integers(3, size=len(X)).astype("f")
    seeds = _core.choose_seeds(Rows.of(form(X), np.zeros(20), 1), weights, 9, 5, parallel(2))
    assert seeds.tolist() == greedy_seeds(X, weights, 9, 5)


@pytest.mark.parametrize("factor", [1e-20, 1, 1e20])
@each_form
def test_blobs_are_found_with_a_tiny_distant_one(factor, form):
    X, labels = blobs(20_000, 8, 30)
    X[:3], labels[:3] = X[:3] * 0.01 + 500, 30
    model = sn.KMeans(31, random_state=0).fit(form(X * factor))
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert model.counts_.tolist() == np.bincount(model.labels_).tolist()


def test_weights_are_repeats():
    X, weights = blobs(200, 3, 4, spread=2)[0], np.arange(200) % 4
    model = sn.KMeans(5, init=X[1:6], tol=0)
    repeated = model.fit(X.repeat(weights, axis=0)).cluster_centers_
    np.testing.assert_allclose(model.fit(X, sample_weight=weights).cluster_centers_, repeated)


def test_an_empty_cluster_takes_the_farthest_row():
    model = sn.KMeans(3, init=[[0], [1e4], [10]]).fit([[0], [1], [10], [11], [30], [31]])
    assert model.cluster_centers_.ravel().tolist() == [0.5, 30.5, 10.5]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(init):
    model = sn.KMeans(5, init=init).fit(np.eye(2).repeat(10, axis=0) / 3)
    assert (len(set(model.labels_)), model.n_iter_ < 10) == (2, True)
    assert model.inertia_ < 1e-20


def test_more_starts_find_a_lower_inertia():
    X = blobs(500, 2, 30, spread=8)[0]
    few, many = (sn.KMeans(30, init="random", n_init=n, random_state=0).fit(X) for n in (1, 20))
    assert many.inertia_ < few.inertia_


def test_a_stream_keeps_running_means():
    X, labels = blobs(3000, 4, 5)
    model = sn.KMeans(5, random_state=0).partial_fit(X[:200])
    for batch in np.split(X[200:], [1, 3, 100, 1500]):
        model.partial_fit(batch)
    means = [X[labels == label].mean(axis=0) for label in range(5)]
    np.testing.assert_allclose(model.cluster_centers_[model.predict(means)], means)
    assert model.counts_.sum() == len(X)


def test_what_cannot_work_is_named():
    X = blobs(5, 2, 2)[0]
    with pytest.raises(ValueError, match="n_samples=5 is fewer than n_clusters=8"):
        sn.KMeans().fit(X)
    with pytest.raises(ValueError, match=r"shape \(2, 2\); got \(3, 2\)"):
        sn.KMeans(2, init=X[:3]).fit(X)
    with pytest.raises(ValueError, match="all zero"):
        sn.KMeans(2).fit(X, sample_weight=0)


def test_extreme_weights_and_rows():
    model = sn.KMeans(2, init=[[0], [9]]).fit(
        [[0], [1], [9], [11]], sample_weight=[1e13, 1e13, 1, 1]
    )
    assert model.cluster_centers_.ravel().tolist() == [0.5, 10]
    model = sn.KMeans(4, tol=0).fit(np.vstack([blobs(300, 2, 3)[0], [1e9, 0]]))
    assert model.history_[-1]["loss"] == pytest.approx(model.inertia_ / 301)


def test_seeds_within_two_distant_groups(isa):
    X, labels = blobs(1500, 2, 15, spread=100)
    model = sn.KMeans(30, random_state=0).fit(np.vstack([X, X + 1e7]))
    assert adjusted_rand_score(np.r_[labels, labels + 15], model.labels_) > 0.99
