"""Default settings reach the optimum of the documented objective."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

import shallownet as sn
from tests.linear.support import CONVEX, MODELS, classes_data, documents, loss_and_labels
from tests.reference.linear import objective

SOLVERS = pytest.mark.parametrize("solver", ["auto", "sgd"])


def reached(name, X, y, sample_weight=None, **params):
    model = MODELS[name][0](random_state=0, **params).fit(X, y, sample_weight)
    return value_of(name, X, y, model.weights_, model.intercept_, model.l2_, model.l1)


def value_of(name, X, y, W, b, l2, l1=0):
    loss, labels = loss_and_labels(name, y)
    return objective(loss, X, labels, W.astype(float), b, l2, l1)


@SOLVERS
@pytest.mark.parametrize(
    ("name", "classes", "exact"),
    [
        ("logistic", 2, linear_model.LogisticRegression(tol=1e-10)),
        ("logistic", 4, linear_model.LogisticRegression(tol=1e-10)),
        ("hinge", 2, svm.SVC(kernel="linear", tol=1e-6)),
        ("squared_hinge", 2, svm.LinearSVC(intercept_scaling=100, tol=1e-10)),
        ("widrow_hoff", 2, linear_model.RidgeClassifier(alpha=0)),
    ],
)
def test_the_objective_is_scikit_learns(solver, name, classes, exact):
    X, y = classes_data(classes=classes)
    exact.fit(X + 1, y)
    l2 = 0 if name == "widrow_hoff" else 1 / len(y)
    best = value_of(name, X + 1, y, np.atleast_2d(exact.coef_).T, exact.intercept_, l2)
    assert reached(name, X + 1, y, solver=solver) == pytest.approx(best, rel=5e-3)


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("l1", [0, 0.01])
def test_any_scale_sparse_or_dense(name, classes, l1):
    X, y = classes_data(600, 8, classes, density=0.7)
    X = X * np.logspace(-4, 6, 8)
    X[:, 5] += 1e7
    best = reached(name, X, y, l1=l1, tol=1e-5, epochs=100)
    for form in (X, sparse.csr_array(X)):
        for solver in ("auto", "sgd"):
            assert reached(name, form, y, l1=l1, solver=solver) == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("classes", [2, 3])
def test_dual_steps_agree_with_sgd(name, classes):
    X, y = documents(3000, 60_000, 30, classes)
    assert MODELS[name][0](l2="auto").fit(X, y).solver_ == "dual"
    best = reached(name, X, y, l2="auto", solver="sgd", tol=0, epochs=200)
    assert reached(name, X, y, l2="auto") == pytest.approx(best, rel=0.01)


def test_dual_steps_on_two_copies_need_no_more_epochs():
    X, y = documents(20_000, 400_000, 60, 2)
    one, two = (sn.LogisticRegression(n_threads=n, random_state=0).fit(X, y) for n in (1, 2))
    assert (two.solver_, two.n_iter_ <= one.n_iter_ + 1) == ("dual", True)
    assert (one.coef_ != two.coef_).any()
    values = [value_of("logistic", X, y, m.weights_, m.intercept_, m.l2_) for m in (one, two)]
    assert values[1] == pytest.approx(values[0], rel=1e-3)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_small_raw_tables(load):
    X, y = load(return_X_y=True)
    exact = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    model = sn.LogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=0.01)
    assert sn.LinearSVM().fit(X, y).score(X, y) >= exact.score(X, y) - 0.01
    assert sn.Perceptron(random_state=0).fit(X, y).score(X, y) >= exact.score(X, y) - 0.03


@SOLVERS
@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
@pytest.mark.parametrize("targets", [(), (3,)])
def test_regression_at_any_scale(solver, unit, targets):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5))
    y = unit * (X @ rng.normal(size=(5, *targets)) + rng.normal(size=(500, *targets)) + 1e4)
    X = (X + 50) * np.logspace(-8, 8, 5)
    model = sn.LinearRegression(solver=solver, random_state=0).fit(X, y)
    ones = np.c_[X / X.std(axis=0), np.ones(500)]
    exact = ones @ np.linalg.lstsq(ones, y, rcond=None)[0]
    assert model.coef_.shape == (*targets, 5)
    np.testing.assert_allclose(
        model.predict(X), exact, rtol=0, atol=unit * (1e-3 if solver == "auto" else 0.1)
    )


@SOLVERS
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_elastic_net_has_exact_zeros(solver, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 60)) * (rng.random((400, 60)) < 0.3)
    y = 30 * (X[:, :5].sum(axis=1) + rng.normal(size=400) / 3)
    exact = linear_model.ElasticNet(alpha=1.1, l1_ratio=1 / 1.1, tol=1e-10).fit(X, y)
    model = sn.LinearRegression(l1=1, l2=0.1, solver=solver, tol=1e-5, random_state=0).fit(
        form(X), y
    )
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=0.05)
    assert np.count_nonzero(model.coef_) == np.count_nonzero(exact.coef_) < 15


@pytest.mark.parametrize("name", ["perceptron", "hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [150, 3000])
@SOLVERS
def test_one_huge_row_does_no_harm(name, form, n, solver):
    X, y = classes_data(n)
    clean = sn.LogisticRegression().fit(X, y)
    X[np.argmax(clean.decision_function(X) * (y == 1))] *= 1e8
    model = MODELS[name][0](solver=solver, random_state=0).fit(form(X), y)
    assert model.score(X, y) > clean.score(X, y) - 0.01 - 5 / n


@SOLVERS
@pytest.mark.parametrize("name", CONVEX)
def test_a_weight_is_a_repeat(solver, name):
    X, y = classes_data(classes=3)
    times = np.random.default_rng(0).integers(0, 4, len(y))
    make = MODELS[name][0]
    repeated = make(tol=1e-6).fit(
        X.repeat(times * (1 + (y == 2)), axis=0), y.repeat(times * (1 + (y == 2)))
    )
    weighted = make(solver=solver, class_weight={2: 2}, tol=1e-6, random_state=0).fit(X, y, times)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=0.03)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("size", [1, 100])
def test_a_stream_of_raw_batches(name, size):
    X, y = classes_data(1500 if size == 1 else 6000, classes=3)
    X = (X + 20) * np.logspace(-1, 4, 6)
    model = MODELS[name][0](random_state=0)
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], classes=[0, 1, 2])
    assert model.score(X, y) > MODELS[name][0](random_state=0).fit(X, y).score(X, y) - 0.04


@pytest.mark.parametrize("name", ["perceptron", "hinge", "logistic"])
@pytest.mark.parametrize("n_threads", [2, 9])
@pytest.mark.parametrize(
    "data", [lambda: classes_data(30_000, 120, 3), lambda: documents(90_000, 2000, 50, 3)]
)
def test_threads_repeat_and_lose_nothing(name, n_threads, data):
    X, y = data()
    fits = [
        MODELS[name][0](random_state=0, n_threads=n).fit(X, y) for n in (n_threads, n_threads, 1)
    ]
    np.testing.assert_array_equal(fits[0].coef_, fits[1].coef_)
    assert not np.array_equal(fits[0].coef_, fits[2].coef_)
    assert fits[0].score(X, y) == pytest.approx(fits[2].score(X, y), abs=0.01)


@pytest.mark.parametrize("name", MODELS)
def test_a_stream_of_documents(name):
    X, y = documents(12_000, 20_000, 30)
    whole = MODELS[name][0](l2=0 if name == "perceptron" else "auto", random_state=0)
    streamed = MODELS[name][0]().set_params(**whole.get_params())
    for start in range(0, 8000, 500):
        streamed.partial_fit(X[start : start + 500], y[start : start + 500])
    best = whole.fit(X[:8000], y[:8000]).score(X[8000:], y[8000:])
    assert streamed.score(X[8000:], y[8000:]) > best - 0.06


def test_large_problems_that_hinder_sgd():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 50))
    y = X @ rng.normal(size=50)
    assert (
        sn.LinearRegression(fit_intercept=False).fit(X + 100, y + 100).score(X + 100, y + 100) > 0.9
    )
    assert sn.LinearRegression().fit(X, y, np.r_[1e8, np.ones(49_999)]).score(X, y) > 0.999


@SOLVERS
def test_a_sparse_column_of_timestamps(solver):
    X, y = classes_data()
    dated = sparse.csr_array(X * 30 + np.eye(6)[0] * 1.7e9)
    assert reached("logistic", dated, y, solver=solver) == pytest.approx(
        reached("logistic", X * 30, y), rel=5e-3
    )


def test_the_lasso_on_correlated_raw_features():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    exact = linear_model.Lasso(tol=1e-12, max_iter=100_000).fit(X, y)
    np.testing.assert_allclose(sn.LinearRegression(l1=1).fit(X, y).coef_, exact.coef_, atol=0.1)


def test_running_out_of_epochs_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="after 2 epochs") as caught:
        model = sn.LogisticRegression(solver="sgd", epochs=2).fit(*load_wine(return_X_y=True))
    assert (model.converged_, model.n_iter_, caught[0].filename) == (False, 2, __file__)


def zeros_for_missing(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    y = X.sum(axis=1) + rng.normal(size=n) / 2
    X[:, :3] += 1000
    X[: n // 100, :3] = 0
    return X, y, linear_model.LinearRegression().fit(X, y).score(X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_large_and_nearly_collinear(form):
    X, y, best = zeros_for_missing(300_000)
    assert sn.LinearRegression().fit(form(X), y).score(X, y) > best - 1e-3


def test_rounding_does_not_build_up_over_a_long_run():
    X, y, _ = zeros_for_missing(100_000)
    model = sn.LinearRegression(solver="sgd", tol=0, epochs=500, random_state=0).fit(X, y)
    losses = [record["loss"] for record in model.history_]
    assert losses[-1] < 1.01 * min(losses)


@SOLVERS
def test_rows_of_weight_zero_may_hold_anything(solver):
    X = classes_data()[0]
    y, kept = X.sum(axis=1), np.arange(300) % 5 > 0
    X[~kept, 0], y[~kept] = -99999, -1e9
    assert sn.LinearRegression(solver=solver).fit(X, y, kept).score(X[kept], y[kept]) > 0.999


def test_a_batch_of_equal_targets():
    X = classes_data()[0]
    model = sn.LinearRegression(random_state=0).fit(X, 1e4 * X[:, 0])
    assert model.partial_fit(X[:3], [0.1] * 3).score(X, 1e4 * X[:, 0]) > 0.9


def test_sgd_with_a_small_l1_ends_on_the_lassos_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90_000, 100))
    y = X[:, :5].sum(axis=1) + rng.normal(size=len(X)) / 10
    assert np.count_nonzero(sn.LinearRegression(l1=1e-3, random_state=0).fit(X, y).coef_) <= 8


def test_repeated_indices_in_dual_steps():
    X, y = documents(3000, 60_000, 30)
    split = sparse.csr_array((X.data.repeat(8) / 8, X.indices.repeat(8), 8 * X.indptr), X.shape)
    assert reached("hinge", split, y) == pytest.approx(reached("hinge", X, y), rel=1e-3)


def test_very_wide_weights_are_shared_unless_seeded():
    X, y = documents(20_000, 1_200_000, 60, classes=8)
    shared, first, second = (
        sn.LogisticRegression(n_threads=3, random_state=seed).fit(X, y) for seed in (None, 0, 0)
    )
    np.testing.assert_array_equal(first.coef_, second.coef_)
    values = [value_of("logistic", X, y, m.weights_, m.intercept_, m.l2_) for m in (shared, first)]
    assert values[0] == pytest.approx(values[1], rel=0.01)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_one_hot_rows_end_near_the_optimum_with_any_seed(solver, monkeypatch):
    """Their frequent features let the last steps' noise move every score."""
    rng = np.random.default_rng(0)
    columns = (6 * rng.random((8000, 12)) ** 3).astype(int) + 6 * np.arange(12)
    X = sparse.csr_array((np.ones(columns.size), columns.ravel(), np.arange(8001) * 12))
    y = X @ rng.normal(size=72) + rng.logistic(size=8000) > 0

    def reached(model):
        losses = np.logaddexp(0, -(2 * y - 1) * model.fit(X, y).decision_function(X))
        return losses.mean() + np.square(model.coef_).sum() / 2 / len(y)

    optimum = reached(sn.LogisticRegression())
    monkeypatch.setattr("shallownet.linear.trainer.is_small", lambda problem: False)
    for seed in range(8):
        assert reached(sn.LogisticRegression(solver=solver, random_state=seed)) < 1.02 * optimum
