import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallownet as sn
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.recommenders.least_squares import FixedSide
from tests.reference import least_squares as reference
from tests.support import sparse_rows, taste_table


def random_table(rows, dim):
    table = Table(rows, dim)
    table.weights[:] = np.random.default_rng(rows).normal(scale=dim**-0.5, size=(rows, dim))
    return table


def fixed(Y, l2, threads):
    return FixedSide(Y, l2, Table(*Y.weights.shape), threads)


def random_counts(shape):
    rng = np.random.default_rng(0)
    return rng.integers(1, 5, shape) * (rng.random(shape) < np.linspace(0, 1, shape[0])[:, None])


@pytest.mark.parametrize(("rows", "dim"), [(1, 1), (70, 17), (500, 100), (30_000, 7), (5000, 65)])
def test_gram_matrix(isa, rows, dim):
    Y = random_table(rows, dim)
    expected = Y.weights.T.astype(float) @ Y.weights + 2 * np.eye(dim)
    gram = fixed(Y, 2, parallel(3)).gram
    np.testing.assert_allclose(gram, expected, atol=1e-5 * expected.max())


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(1, 130), st.integers(1, 140), st.integers(1, 3))
def test_steps_match_conjugate_gradient(isa, users, items, dim, steps):
    R, X, Y = random_counts((users, items)), random_table(users, dim), random_table(items, dim)
    G = Y.weights.T.astype(float) @ Y.weights + 3 * np.eye(dim)
    expected = [
        reference.conjugate_gradient(*reference.normal_equations(r, Y.weights, 2, 3), G, x, steps)
        * r.any()
        for r, x in zip(R, X.weights.astype(float), strict=True)
    ]
    loss = fixed(Y, 3, parallel(1)).solve(X, sparse_rows(R), 2, steps, parallel(2))
    np.testing.assert_allclose(X.weights, expected, atol=1e-3)
    assert loss == pytest.approx(reference.objective(R, X.weights, Y.weights, 2, 3), rel=1e-4)


@pytest.mark.parametrize(("shape", "dim"), [((40, 2500), 9), ((700, 30), 70)])
def test_many_steps_reach_the_exact_solve(isa, shape, dim):
    R, X, Y = random_counts(shape), random_table(shape[0], dim), random_table(shape[1], dim)
    fixed(Y, 0.5, parallel(2)).solve(X, sparse_rows(R), 10, 4 * dim, parallel(3))
    np.testing.assert_allclose(X.weights, reference.exact_rows(R, Y.weights, 10, 0.5), atol=1e-4)


@pytest.mark.parametrize("dim", [8, 100])
def test_more_factors_than_items_and_no_penalty(isa, dim):
    R = random_counts((30, 6))
    model = sn.ALS(dim, alpha=5, l2=0, random_state=0).fit(R)
    np.testing.assert_allclose(model.user_factors_ @ model.item_factors_.T, R > 0, atol=0.02)


@pytest.fixture(scope="module")
def fitted():
    data = sn.Interactions(*taste_table(2000, users=80, items=60).values())
    model = sn.ALS(6, alpha=3, l2=5, cg_steps=30, epochs=10, random_state=0).fit(data)
    return model, data, data.to_sparse().toarray()


def test_fit_solves_the_papers_objective(fitted):
    model, _, R = fitted
    U, V = model.user_factors_, model.item_factors_
    np.testing.assert_allclose(V, reference.exact_rows(R.T, U, 3, 5), atol=1e-4)
    losses = [record["loss"] for record in model.history_]
    assert losses == sorted(losses, reverse=True)
    whole = reference.objective(R, U, V, 3, 5) + 5 * (V**2).sum()
    assert losses[-1] == pytest.approx(whole / np.count_nonzero(R), rel=1e-4)


def test_fold_in_is_the_exact_solve(fitted):
    model, data, R = fitted
    expected = reference.exact_rows(R, model.item_factors_, 3, 5)
    np.testing.assert_allclose(model.fold_in(data).matrix, expected, atol=1e-4)


def test_explanations_add_up_to_the_score(fitted):
    model, data, R = fitted
    item = int(model.recommend(5, n=1).items[0])
    past, parts = zip(*model.explain(5, item, n=None), strict=True)
    assert set(past) == set(np.flatnonzero(R[5]))
    assert list(parts) == sorted(parts, reverse=True)
    assert sum(parts) == pytest.approx(model.fold_in(data)[5] @ model.item_vectors_[item], rel=1e-3)
    assert past[0] % 4 == item % 4
    history = {item: R[5, item] for item in past}
    assert model.explain(None, item, 3, history=history) == model.explain(5, item, 3)


def test_explain_names_what_is_unknown(fitted):
    model = fitted[0]
    with pytest.raises(KeyError, match="user 999"):
        model.explain(999, 0)
    with pytest.raises(KeyError, match="item 999"):
        model.explain(0, 999)
    with pytest.raises(ValueError, match="one user"):
        model.explain([0, 1], 0)


def test_auto_settings_do_not_depend_on_the_values_unit():
    user, item, value = taste_table().values()
    a, b = (sn.ALS(4, random_state=0).fit(sn.Interactions(user, item, value * k)) for k in (1, 1e4))
    assert (a.alpha_, a.l2_) == pytest.approx((b.alpha_ * 1e4, b.l2_), rel=1e-4)
    np.testing.assert_allclose(a.predict(user, item), b.predict(user, item), atol=1e-3)


def test_overflow_is_an_error(fitted):
    with pytest.raises(sn.DivergenceError, match=r"alpha=1e\+30"):
        sn.ALS(alpha=1e30, l2=1).fit(fitted[1])


def test_early_stopping_needs_no_cooling(fitted):
    scores = iter([1, 3, 2, 2])
    model = sn.ALS(patience=2).fit(fitted[1], validation=lambda model: next(scores))
    assert len(model.history_) == 4


def test_an_empty_row_gets_the_items_that_most_users_like():
    users, items = [1, 2, 3, 1, 2, 3], [0, 0, 0, 1, 1, 2]
    matrix = sn.Interactions(users, items, [0, 0, 0, 1, 1, 1]).to_sparse(range(4))
    assert sn.ALS(2).fit(matrix).recommend()[0].items.tolist() == [1, 2, 0]
