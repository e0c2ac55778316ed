"""Every solver finds LAPACK's decomposition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import decomposition

import shallownet as sn

WAYS = {
    "direct": {"solver": "direct"},
    "power": {"solver": "power"},
    "tied": {"solver": "sgd"},
    "untied": {"solver": "sgd", "tied": False},
}
each_way = pytest.mark.parametrize("way", WAYS)
each_centring = pytest.mark.parametrize("center", [False, True])


def decaying(n, d, seed=0, decay=0.8):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return rng.normal(size=(n, d)) * decay ** np.arange(d) @ axes + rng.normal(size=d) / 4


def fit(X, k, way, **params):
    return sn.SVDAutoencoder(k, **{"random_state": 0} | WAYS[way] | params).fit(X)


def lapack(X, k, center):
    _, values, V = np.linalg.svd(X - center * X.mean(axis=0), full_matrices=False)
    signs = np.sign(np.take_along_axis(V, np.abs(V).argmax(axis=1)[:, None], 1))
    return values[:k], (V * signs)[:k]


@each_way
@each_centring
@pytest.mark.parametrize("shape", [(3000, 50), (40, 300)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_three_way_form_is_lapacks(isa, way, center, shape, form):
    X = decaying(*shape)
    model = fit(form(X), 5, way, center=center, tol=1e-7)
    values, V = lapack(X, 5, center)
    np.testing.assert_allclose(model.singular_values_, values, rtol=1e-4)
    np.testing.assert_allclose(model.components_, V, atol=3e-3)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-5)
    codes = model.transform(form(X))
    np.testing.assert_allclose(model.explained_variance_, codes.var(0, ddof=center), rtol=1e-4)
    errors = ((model.inverse_transform(codes) - X) ** 2).mean(axis=1)
    np.testing.assert_allclose(model.score_samples(form(X)), -errors, rtol=1e-4)
    assert model.history_[-1]["loss"] == pytest.approx(errors.mean() / 2, rel=1e-3)


def test_the_untied_encoder_ends_as_the_decoders_pseudo_inverse():
    X = decaying(3000, 20)
    model = fit(X, 4, "untied", tol=1e-7)
    np.testing.assert_allclose(model.encoder_, np.linalg.pinv(model.decoder_), atol=1e-5)
    assert not np.allclose(model.decoder_ @ model.decoder_.T, np.eye(4), atol=0.01)
    V = lapack(X, 4, False)[1]
    np.testing.assert_allclose(model.encoder_ @ model.decoder_, V.T @ V, atol=1e-3)


def test_tied_weights_become_orthonormal():
    X = decaying(300, 20)
    early, late = (fit(X, 4, "tied", epochs=epochs, tol=0).decoder_ for epochs in (2, 40))
    assert np.abs(early @ early.T - np.eye(4)).max() > 0.01
    np.testing.assert_allclose(late @ late.T, np.eye(4), atol=1e-5)


@each_way
@each_centring
def test_full_rank_gives_zero_error(way, center):
    X = decaying(500, 12)
    model = fit(X, 12, way, center=center)
    np.testing.assert_allclose(model.reconstruct(X), X, atol=1e-5)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)


@each_way
@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 6), st.booleans(), st.booleans())
def test_more_components_than_the_rank(way, n, d, rank, center, is_sparse):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (n, rank)) @ rng.integers(-1, 2, (rank, d)) * 1.0
    k = min(n, d, 9)
    model = fit(sparse.csr_array(X) if is_sparse else X, k, way, center=center)
    values, _ = lapack(X, k, center)
    np.testing.assert_allclose(model.singular_values_, values, atol=2e-3 * np.linalg.norm(X))
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-5)


@each_way
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_unscaled_features_far_from_the_origin(way, form):
    scales = np.r_[1e4, 300, 20, 1, 0.5, [0.05] * 35]
    X = np.random.default_rng(0).normal(size=(2000, 40)) * scales + 1e9
    model = fit(form(X), 5, way, center=True)
    values, V = lapack(X, 5, True)
    np.testing.assert_allclose(model.singular_values_, values, rtol=1e-3)
    np.testing.assert_allclose(model.components_, V, atol=0.01)
    np.testing.assert_allclose(model.transform(form(X)).std(axis=0), values / 2000**0.5, rtol=1e-3)


@each_way
@pytest.mark.parametrize("factor", [1e-20, 255, 1e20])
def test_units_do_not_matter(way, factor):
    X = decaying(500, 30)
    scaled, plain = (fit(X * f, 3, way).singular_values_ / f for f in (factor, 1))
    np.testing.assert_allclose(scaled, plain, rtol=1e-4)


@each_way
@each_centring
@pytest.mark.parametrize(
    ("size", "form"), [(3, np.array), (100, np.array), (100, sparse.csr_array)]
)
def test_a_sorted_stream_gives_the_whole_datas_result(way, center, size, form):
    X = decaying(600, 40, decay=0.7)
    X = X[np.argsort(X[:, 0])]
    if WAYS[way]["solver"] == "sgd":  # without spare directions, it needs larger batches
        size = 100
    model = sn.SVDAutoencoder(4, center=center, random_state=0, **WAYS[way])
    for first in range(0, len(X), size):
        model.partial_fit(form(X[first : first + size]))
    values, V = lapack(X, 4, center)
    slack = 0.05 if WAYS[way]["solver"] == "sgd" else 1e-3
    np.testing.assert_allclose(model.singular_values_, values, rtol=slack)
    assert np.linalg.svd(model.components_ @ V.T)[1].min() > 1 - slack
    np.testing.assert_allclose([model.mean_, model.var_], [X.mean(axis=0), X.var(axis=0)])


@pytest.mark.parametrize(
    "params", [{"n_components": k} for k in (3, 0.9, None)] + [{"n_components": 3, "whiten": True}]
)
@pytest.mark.parametrize("shape", [(200, 8), (30, 400)])
def test_pca_agrees_with_scikit_learns(params, shape):
    X = decaying(*shape, decay=0.9)
    ours, theirs = sn.PCA(**params).fit(X), decomposition.PCA(**params, svd_solver="full").fit(X)
    for name in ("n_components_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-3)
    np.testing.assert_allclose(
        ours.reconstruct(X), theirs.inverse_transform(theirs.transform(X)), atol=1e-4
    )


def test_single_precision_rows_of_many_features():
    X = decaying(2000, 400, decay=0.97).astype(np.float32)
    model = sn.PCA(20).fit(X)
    np.testing.assert_allclose(model.components_, lapack(X.astype(float), 20, True)[1], atol=1e-3)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(20), atol=1e-5)


@each_centring
def test_large_sparse_data_stays_sparse(center):
    X = sparse.random_array((50_000, 200_000), density=2e-5, format="csr", rng=0)
    X = X @ sparse.diags_array(np.r_[np.linspace(300, 100, 10), np.ones(199_990)])
    model = sn.SVDAutoencoder(3, center=center).fit(X)
    expected = np.linalg.svd(X[:, :10].toarray(), compute_uv=False)[:3]
    np.testing.assert_allclose(model.singular_values_, expected, rtol=1e-3)
    assert model.score(X) == pytest.approx(-2 * model.history_[-1]["loss"], rel=1e-3)


def test_what_cannot_work_is_named():
    X = decaying(5, 8)
    with pytest.raises(ValueError, match="n_components=6 is more than X allows: n_samples=5"):
        sn.PCA(6).fit(X)
    with pytest.raises(ValueError, match="needs `fit`"):
        sn.PCA(0.9).partial_fit(X)
    with pytest.raises(ValueError, match=r"learning_rate must be .* up to 1"):
        sn.PCA(solver="sgd", learning_rate=5).fit(X)
    with pytest.raises(ValueError, match="cannot continue a model of n_components=2 with"):
        sn.PCA().fit(X).set_params(n_components=3).partial_fit(X)
    for factor, word in ((1e-40, "small"), (1e40, "large")):
        with pytest.raises(ValueError, match=f"too {word}"):
            sn.PCA().fit(X * factor)


@each_way
@each_centring
@pytest.mark.parametrize(("shape", "batches"), [((100, 500), 1), ((900, 20), 1), ((900, 20), 3)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_timestamp_among_the_features(way, center, shape, batches, form):
    X = decaying(*shape)
    X[:, 0] = 1.7e9 + np.random.default_rng(0).uniform(0, 3e7, len(X))
    model = sn.SVDAutoencoder(4, center=center, random_state=0, **WAYS[way])
    for batch in np.array_split(X, batches):
        model.partial_fit(form(batch))
    values, V = lapack(X, 4, center)
    np.testing.assert_allclose(model.singular_values_, values, rtol=1e-3)
    np.testing.assert_allclose(model.components_, V, atol=0.02)


@pytest.mark.parametrize(
    ("shape", "form"), [((20_000, 60), np.array), ((3000, 2100), sparse.csr_array)]
)
def test_large_data_beyond_single_precision(shape, form):
    rng = np.random.default_rng(0)
    X = np.zeros(shape)
    X[:, :30] = decaying(len(X), 30) + 1e5 * rng.normal(size=(len(X), 1))
    values = sn.PCA(4).fit(form(X)).singular_values_
    np.testing.assert_allclose(values, lapack(X[:, :30], 4, True)[0], rtol=1e-3)


def test_a_low_rate_is_not_taken_for_convergence():
    assert not fit(decaying(300, 20), 3, "tied", learning_rate=1e-5).converged_


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_few_rows_get_the_same_codes(form):
    X = decaying(300, 600, decay=0.98)
    model = sn.PCA(60, whiten=True).fit(X)
    np.testing.assert_allclose(model.transform(form(X[:2])), model.transform(X)[:2], atol=1e-4)


@pytest.mark.parametrize(("decay", "solver"), [(0.8, "power"), (0.999, "direct")])
def test_a_few_components_of_tall_data_are_exact_either_way(decay, solver):
    X = decaying(3000, 700, decay=decay)
    model = sn.PCA(2).fit(X)
    assert model.solver_ == solver
    np.testing.assert_allclose(model.components_, lapack(X, 2, True)[1], atol=2e-5)
