"""RBF networks and kernel PCA, against the exact methods that they stand for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from sklearn import datasets, decomposition, manifold, svm
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline

import shallownet as sn
from tests.support import curved_rows

each_form = pytest.mark.parametrize("form", [np.array, sparse.csr_array])
ROLL, PLACE = datasets.make_swiss_roll(800, random_state=0)


def assert_same_columns(ours, theirs, atol):
    """But for each column's sign and length."""
    ours, theirs = (each / np.linalg.norm(each, axis=0) for each in (ours, theirs))
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=atol)


@each_form
@settings(max_examples=20)
@given(st.integers(1, 300), st.integers(1, 60), st.integers(1, 330), st.sampled_from([0, 1e8]))
def test_features_match_the_formula(isa, form, n, d, m, offset):
    X = np.random.default_rng(n).normal(size=(n + m, d)) + offset
    model = sn.RBFFeatures(m, centers="sample", random_state=0).fit(form(X))
    assert model.gamma_ == pytest.approx(1 / X.var(axis=0).sum())
    kernel = np.exp(-model.gamma_ * cdist(X, model.centers_, "sqeuclidean"))
    np.testing.assert_allclose(model.transform(form(X)), kernel @ model.whitening_, atol=3e-3)
    plain = model.set_params(whiten=False).fit(form(X))
    np.testing.assert_allclose(plain.transform(form(X)), kernel, atol=1e-5)


def test_with_every_row_a_centre_the_network_is_a_kernel_svm():
    X, y = datasets.make_moons(600, noise=0.3, random_state=0)
    train, gamma = slice(300), 1.5
    features = sn.RBFFeatures(300, gamma=gamma, random_state=0).fit(X[train])
    Z = features.transform(X).astype(float)
    np.testing.assert_allclose(Z @ Z[train].T, np.exp(-gamma * cdist(X, X[train]) ** 2), atol=2e-4)
    ours = make_pipeline(features, sn.LinearSVM(tol=1e-6, random_state=0)).fit(X[train], y[train])
    theirs = svm.SVC(gamma=gamma, tol=1e-6).fit(X[train], y[train])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.03)
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.995


def test_centres_from_k_means_approach_the_kernel_better():
    X = curved_rows(1500, noise=0.05)

    def missed(centers):
        Z = sn.RBFFeatures(30, centers=centers, random_state=0).fit_transform(X)
        return 1 - np.mean((Z**2).sum(axis=1))

    assert 0 < missed("kmeans") < 0.8 * missed("sample")


@each_form
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine"])
@pytest.mark.parametrize(
    ("n", "landmarks", "atol"), [(100, "auto", 1e-7), (700, None, 1e-6), (900, 400, 1e-3)]
)
def test_kernel_pca_is_scikit_learns(form, kernel, n, landmarks, atol, tmp_path):
    X, new = curved_rows(n, 8, noise=0.1), curved_rows(50, 8, seed=1, noise=0.1)
    sn.KernelPCA(3, kernel=kernel, landmarks=landmarks, random_state=0).fit(form(X)).save(
        tmp_path / "m"
    )
    ours = sn.load(tmp_path / "m")
    theirs = decomposition.KernelPCA(3, kernel=kernel, gamma=ours.gamma_).fit(X)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=atol)
    assert_same_columns(ours.transform(form(new)), theirs.transform(new), atol)
    np.testing.assert_allclose(
        (ours.transform(form(X)) ** 2).sum(axis=0), ours.eigenvalues_, rtol=atol
    )


def test_a_narrow_kernel_gets_more_landmarks():
    X = curved_rows(2100, 8, noise=0.1)
    for gamma, counts in (("auto", [512]), (8, [1024, 2048, 2100])):
        model, exact = (
            sn.KernelPCA(5, gamma=gamma, landmarks=m, random_state=0).fit(X) for m in ("auto", None)
        )
        assert len(model.landmarks_) in counts
        assert 0.99 < model.eigenvalues_.sum() / exact.eigenvalues_.sum() < 1.0001


@pytest.mark.parametrize("n", [20, 600, 2500])
def test_components_beyond_the_rank_are_zero(n):
    line = np.outer(np.arange(n), [1.0, 2.0])
    assert not sn.KernelPCA(2, kernel="linear").fit_transform(line)[:, 1].any()
    assert not sn.KernelPCA(2).fit_transform(np.ones((n, 2))).any()


def test_a_geodesic_kernel_gives_isomap_and_unrolls_the_swiss_roll():
    geodesics = csgraph.shortest_path(kneighbors_graph(ROLL, 8, mode="distance"), directed=False)
    codes = sn.KernelPCA(2, kernel="precomputed").fit_transform(-(geodesics**2) / 2)
    assert_same_columns(codes, manifold.Isomap(n_neighbors=8).fit_transform(ROLL), 1e-7)
    flat = sn.PCA(1).fit_transform(ROLL)
    assert (
        abs(stats.spearmanr(codes[:, 0], PLACE)[0])
        > 0.99
        > 0.5
        > abs(stats.spearmanr(flat[:, 0], PLACE)[0])
    )


def test_the_laplacians_pseudo_inverse_gives_laplacian_eigenmaps():
    graph = kneighbors_graph(ROLL, 8)
    graph = graph.maximum(graph.T)
    kernel = np.linalg.pinv(csgraph.laplacian(graph).toarray(), hermitian=True, rcond=1e-12)
    codes = sn.KernelPCA(2, kernel="precomputed").fit_transform(kernel)
    assert_same_columns(codes, np.linalg.eigh(csgraph.laplacian(graph).toarray())[1][:, 1:3], 1e-7)


def test_the_reconstruction_kernel_gives_lle():
    X = ROLL[:400]
    W = np.zeros((400, 400))
    for row, near in enumerate(kneighbors_graph(X, 10).tolil().rows):
        local = (X[near] - X[row]) @ (X[near] - X[row]).T
        weights = np.linalg.solve(local + 1e-3 * local.trace() * np.eye(10), np.ones(10))
        W[row, near] = weights / weights.sum()
    M = (np.eye(400) - W).T @ (np.eye(400) - W)
    kernel = np.linalg.eigvalsh(M)[-1] * np.eye(400) - M
    codes = sn.KernelPCA(2, kernel="precomputed").fit_transform(kernel)
    expected = manifold.LocallyLinearEmbedding(n_neighbors=10, eigen_solver="dense").fit_transform(
        X
    )
    assert_same_columns(codes, expected, 1e-4)


def test_a_failed_fit_is_named_and_loses_nothing():
    model = sn.KernelPCA(kernel="precomputed").fit(np.eye(4))
    for bad, message in (
        (np.ones((3, 4)), "square"),
        (np.tri(4), "symmetric"),
        (np.eye(1), "n_samples=1"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(bad)
    assert model.transform(np.eye(4)).shape == (4, 2)


@each_form
@pytest.mark.parametrize("far", [0, slice(None, None, 2)])
def test_an_outlier_or_a_distant_cluster(isa, form, far):
    X = np.random.default_rng(0).normal(size=(200, 5))
    X[far] += 1e4
    model = sn.RBFFeatures(200, gamma=0.5, whiten=False)
    features = model.fit_transform(form(X))
    np.testing.assert_allclose(features, np.exp(-0.5 * cdist(X, model.centers_) ** 2), atol=1e-5)


def test_linear_landmarks_far_from_the_origin():
    X = curved_rows(2100, 8) * np.logspace(4, -10, 8) + 1e7
    values = sn.KernelPCA(3, kernel="linear").fit(X).eigenvalues_
    np.testing.assert_allclose(values, sn.PCA(3).fit(X).singular_values_ ** 2, rtol=1e-4)


@pytest.mark.parametrize("narrowness", [3, 7, 30, 100])
def test_whitening_does_not_magnify_rounding(narrowness):
    X = np.random.default_rng(0).normal(size=(1500, 2)) * [1, 0.01]
    Z = sn.RBFFeatures(1500, gamma=narrowness**2).fit_transform(X).astype(float)
    np.testing.assert_allclose(Z @ Z.T, np.exp(-((narrowness * cdist(X, X)) ** 2)), atol=5e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("landmarks", "empty_columns"), [(None, 0), (100, 0), (100, 5000)])
def test_rows_get_the_same_codes_in_the_other_form(kernel, landmarks, empty_columns):
    X = np.pad(curved_rows(200, 8) + 3, [(0, 0), (0, empty_columns)])
    forms = X, sparse.csr_array(X)
    for form in forms:
        model = sn.KernelPCA(kernel=kernel, landmarks=landmarks, random_state=0).fit(form)
        np.testing.assert_allclose(*map(model.transform, forms), atol=1e-4)
