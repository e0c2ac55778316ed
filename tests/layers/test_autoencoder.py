"""What each kind of autoencoder is for."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import shallownet as sn
from tests.support import curved_rows

X, HELD_OUT = curved_rows(noise=0.05), curved_rows(500, seed=1, noise=0.05)
DIGITS, LABELS = load_digits(return_X_y=True)


def fit(data=X, layers=(64, 2), **params):
    return sn.Autoencoder(layers, **{"random_state": 0, "epochs": 40} | params).fit(data)


def error(a, b):
    return np.mean((a - b) ** 2)


@pytest.mark.parametrize("seed", range(3))
def test_an_arc_unrolls_into_one_dimension_where_pca_cannot(seed):
    angles = np.linspace(0, 1.5 * np.pi, 1000)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    model, pca = fit(arc, (32, 1), epochs="auto", random_state=seed), sn.PCA(1).fit(arc)
    order = [abs(stats.spearmanr(m.transform(arc)[:, 0], angles)[0]) for m in (model, pca)]
    assert order[0] > 0.9999 > 0.99 > order[1]
    assert -model.score(arc) < 1e-3 < 0.1 < -pca.score(arc)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
@pytest.mark.parametrize("tied", [False, True])
def test_a_curved_surface_fits_better_than_by_pca(activation, tied):
    model = fit(activation=activation, tied=tied)
    assert model.score(HELD_OUT) > 0.6 * sn.PCA(2).fit(X).score(HELD_OUT)
    assert len(model.weights_) == (2 if tied else 4)


@pytest.mark.parametrize("tied", [False, True])
def test_without_an_activation_plain_gradients_find_the_linear_theory(tied):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(256, 6)) * [3, 2.5, 2, 1, 0.7, 0.5] @ stats.ortho_group(6, rng).rvs()
    model = fit(data, 3, activation="identity", tied=tied, batch_size=256, epochs=3000)
    encoder = model.weights_[0]
    decoder = encoder.T if tied else model.weights_[1]
    V = np.linalg.svd(data - data.mean(axis=0))[2][:3]
    np.testing.assert_allclose(decoder @ encoder, V.T @ V, atol=2e-3)
    np.testing.assert_allclose(encoder, np.linalg.pinv(decoder), atol=2e-3)
    assert np.allclose(encoder @ encoder.T, np.eye(3), atol=2e-3) == tied


@pytest.mark.parametrize(("factor", "offset"), [(255, 0), (1e-12, 0), (1e15, 0), (1, 1e9)])
def test_units_do_not_matter(factor, offset):
    moved = fit(X * factor + offset).score(HELD_OUT * factor + offset) / factor**2
    assert moved == pytest.approx(fit().score(HELD_OUT), rel=0.25)


@pytest.mark.parametrize("corruption", [{"noise": 0.7}, {"masking": 0.5}])
def test_a_denoiser_restores_the_clean_rows(corruption):
    rng = np.random.default_rng(0)
    noisy = HELD_OUT + corruption.get("noise", 0) * rng.normal(size=HELD_OUT.shape)
    noisy *= rng.random(noisy.shape) >= corruption.get("masking", 0)
    plain, denoised = (fit(layers=(64, 32), **p).reconstruct(noisy) for p in ({}, corruption))
    assert error(denoised, HELD_OUT) < min(error(noisy, HELD_OUT) / 3, error(plain, HELD_OUT) / 2)


def test_sparsity_silences_most_of_an_overcomplete_code():
    plain, penalized = (fit(layers=100, sparsity=s).transform(X) for s in (0, 0.5))
    assert np.mean(penalized > 0) < 0.2 < 0.4 < np.mean(plain > 0)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_samples_look_like_the_data(loss):
    data = DIGITS / 16
    model = fit(data, (64, 6), variational=True, loss=loss, epochs=80)
    samples = model.sample(2000, random_state=0)
    np.testing.assert_array_equal(samples, model.sample(2000, random_state=0))
    assert np.abs(samples.mean(axis=0) - data.mean(axis=0)).mean() < 0.03
    assert np.corrcoef(np.cov(samples.T).ravel(), np.cov(data.T).ravel())[0, 1] > 0.8
    assert 0.5 < model.transform(data).std(axis=0).max() < 1.6


@pytest.mark.parametrize("holes_in_training", [False, True])
def test_missing_cells_are_imputed(holes_in_training):
    holes = np.random.default_rng(0).random(X.shape) < 0.3
    holed = np.where(holes, np.nan, X)
    holed[0] = np.nan
    model = fit(holed if holes_in_training else X)
    filled = model.impute(holed)
    assert np.isnan(holed[0]).all()
    np.testing.assert_array_equal(filled[1:][~holes[1:]], X[1:][~holes[1:]])
    assert error(filled[holes], X[holes]) < X.var(axis=0).mean() / 5
    squares = (model.reconstruct(holed) - holed)[1:] ** 2
    np.testing.assert_allclose(model.score_samples(holed), [np.nan, *-np.nanmean(squares, axis=1)])


def test_a_column_of_nan_and_the_mean_of_the_rest():
    holed = np.where(np.random.default_rng(0).random((60_000, 40)) < 0.5, np.nan, 1e6 + X[0])
    holed[:, 0], holed[:40_000, 1] = np.nan, np.nan
    model = fit(holed + np.arange(60_000)[:, None], epochs=1)
    expected = (holed + np.arange(60_000)[:, None])[:, 1:]
    np.testing.assert_allclose(model.mean_[1:], np.nanmean(expected, axis=0))
    assert model.scale_**2 == pytest.approx(np.nanvar(expected, axis=0).sum() / 40)
    assert np.isfinite(model.impute(holed[:5])).all()


def test_a_class_left_out_scores_low():
    model = fit(DIGITS[::2][LABELS[::2] != 4], (64, 8), epochs=100)
    assert roc_auc_score(LABELS[1::2] != 4, model.score_samples(DIGITS[1::2])) > 0.9


@pytest.mark.parametrize("size", [10, 100])
def test_a_stream_learns_nearly_as_well(size):
    model = sn.Autoencoder((64, 2), random_state=0)
    for first in range(0, 700 * size, size):
        model.partial_fit(X[first % len(X) :][:size])
    assert model.score(HELD_OUT) > 0.6 * sn.PCA(2).fit(X).score(HELD_OUT)
    with pytest.raises(ValueError, match="cannot continue a model of tied=False with tied=True"):
        model.set_params(tied=True).partial_fit(X)


def test_changed_parameters_leave_a_fitted_model_alone():
    model = fit(epochs=1)
    before = model.reconstruct(X)
    model.set_params(activation="tanh", loss="logistic", layers=5, tied=True)
    np.testing.assert_array_equal(model.reconstruct(X), before)


def test_what_cannot_work_is_named():
    with pytest.raises(ValueError, match="from 0 to 1; got 16"):
        fit(DIGITS, loss="logistic")
    with pytest.raises(ValueError, match="every cell of X is NaN"):
        fit(X * np.nan)
    with pytest.raises(ValueError, match="variational=True"):
        fit(epochs=1).sample()
    with pytest.raises(ValueError, match="neither sparsity"):
        fit(variational=True, sparsity=1)
    with pytest.raises(MemoryError, match="1000000, 1000000"):
        fit(layers=(10**6, 10**6))
    for form in (np.array, sparse.csr_array):
        with pytest.raises(ValueError, match="infinity"):
            fit(form([[np.nan, 1], [np.inf, 2], [np.nan, 3]]))


@pytest.mark.parametrize("variational", [False, True])
def test_a_few_huge_rows_do_not_upset_training(variational):
    rng = np.random.default_rng(0)
    heavy = np.exp(rng.normal(size=(4000, 5)) @ rng.normal(size=(5, 60)) * 0.7)
    model = fit(heavy, (256, 32), epochs=10, variational=variational)
    assert -model.score(heavy) < 0.3 * model.scale_**2


def test_one_narrow_layer_is_as_good_as_pca():
    assert fit(layers=3).score(X) == pytest.approx(sn.PCA(3).fit(X).score(X), rel=0.02)
