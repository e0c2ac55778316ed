import numpy as np
import pytest
from scipy import sparse

import shallownet as sn
from tests.support import taste_table

USER, ITEM, RATING = taste_table(20_000, users=200, rated=True).values()
TRAIN, TEST = sn.Interactions(USER, ITEM, RATING).split_random(0.1, random_state=0)


def fit(data=TRAIN, **params):
    return sn.MatrixFactorization(**{"dim": 8, "random_state": 0} | params).fit(data)


@pytest.mark.parametrize("biases", [False, True])
@pytest.mark.parametrize("non_negative", [False, True])
def test_each_form_learns(biases, non_negative):
    model = fit(biases=biases, non_negative=non_negative, dim=24)
    assert model.evaluate(TEST)["rmse"] < 0.55 < 1 < TEST.values.std()
    assert (min(model.user_factors_.min(), model.item_factors_.min()) >= 0) == non_negative
    assert model.user_biases_.any() == model.item_biases_.any() == biases


def test_the_fit_is_a_stationary_point_of_the_documented_objective():
    R = np.random.default_rng(0).normal(5, 3, (12, 9))
    R[R > 8] = np.nan
    model = fit(R, dim=2, l2=0.05, shrinkage=3, epochs=3000)
    U, V = (side / model.scale_**0.5 for side in (model.user_factors_, model.item_factors_))
    users, items = model.serving_factors()
    errors = np.nan_to_num(R - users @ items.T) / model.scale_
    for own, bias, other, E, seen in (
        (U, model.user_biases_, V, errors, np.isfinite(R)),
        (V, model.item_biases_, U, errors.T, np.isfinite(R).T),
    ):
        penalty = 0.05 * (seen.sum(axis=1) + 3)
        np.testing.assert_allclose(E @ other, penalty[:, None] * own, atol=0.02)
        np.testing.assert_allclose(E.sum(axis=1), penalty * bias / model.scale_, atol=0.02)


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e9, 0), (100, -5000)])
def test_the_ratings_unit_does_not_matter(factor, shift):
    scaled = fit(sn.Interactions(TRAIN.users, TRAIN.items, TRAIN.values * factor + shift))
    np.testing.assert_allclose(
        (scaled.predict(TEST) - shift) / factor, fit().predict(TEST), atol=1e-3
    )


def test_predict_is_clipped_and_ranking_is_not():
    model = fit()
    model.item_biases_[:5] = [10, 30, 20, -10, 0]
    assert model.predict(0, [0, 1, 2, 3]).tolist() == [4.5, 4.5, 4.5, 1.5]
    top = model.recommend(0, n=3, exclude_seen=False)
    assert top.items.tolist() == [1, 2, 0]
    assert top.scores.min() > 10


@pytest.mark.parametrize("biases", [False, True])
def test_unknown_ids_get_the_mean_and_the_known_bias(biases):
    model = fit(biases=biases)
    expected = model.seen_[2].mean() + np.array([model.user_biases_[3], model.item_biases_[4], 0])
    np.testing.assert_allclose(model.predict([3, -1, -1], [-1, 4, -1]), expected, atol=0.01)


def test_zero_is_a_rating_and_the_last_repeat_counts():
    model = fit(sn.Interactions([0, 0, 1, 0], [0, 1, 1, 0], [9, 0, 2, 4]))
    assert (model.mean_, model.rating_range_) == (2, (0, 4))
    assert fit(sparse.csr_array(([0, 4], ([0, 1], [0, 1])))).mean_ == 2
    assert model.partial_fit(sn.Interactions([0], [0], [1])).mean_ == 1


def test_equal_ratings_are_predicted():
    for biases in (False, True):
        model = fit(sn.Interactions(USER, ITEM, np.full(len(USER), 3)), biases=biases)
        assert (model.predict(USER, ITEM) == 3).all()


def test_it_needs_values():
    with pytest.raises(ValueError, match="needs a rating"):
        fit(sn.Interactions(USER, ITEM))
    with pytest.raises(ValueError, match="needs a rating"):
        fit().recommend(history=[1, 2])


def test_completes_a_dense_matrix():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(120, 3)) @ rng.normal(size=(3, 80))
    holed = np.where(rng.random(full.shape) < 0.4, np.nan, full)
    missing = np.isnan(holed)
    filled = fit(holed, l2=1e-4, epochs=100).complete(holed)
    np.testing.assert_array_equal(filled[~missing], full[~missing])
    assert sn.metrics.rmse(full[missing], filled[missing]) < 0.05 * full.std()
    assert np.isnan(holed[missing]).all()
    assert sn.metrics.rmse(full, fit(holed).complete(holed)) < 0.2 * full.std()
    with pytest.raises(ValueError, match="shape"):
        fit(holed).complete(holed.T)


def test_the_latest_repeat_counts():
    assert fit(sn.Interactions([1, 1], [3, 3], [5, 1], times=[200, 100])).mean_ == 5


def test_a_toy_matrix_is_learned():
    R = np.kron([[5, 1], [1, 5]], np.ones((5, 3)))
    assert fit(R).evaluate(R)["mae"] < 0.7


def test_a_row_without_ratings_is_completed_with_the_mean():
    R = np.full((3, 5), np.nan)
    R[:2] = [[1], [5]]
    assert (fit(R, biases=False).complete(R)[2] == 3).all()
