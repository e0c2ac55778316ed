import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import shallownet as sn
from tests.linear.support import MODELS, classes_data


@pytest.mark.parametrize("solver", ["auto", "sgd", "plain"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_delta_rule_finds_fishers_direction(solver, form):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.15
    X = rng.normal(size=(2000, 4)) @ (np.eye(4) + 0.4) + np.outer(y, [1, -1, 2, 0])
    X -= X.mean(axis=0)
    scatter = sum(np.cov(X[y == c].T, bias=True) * (y == c).sum() for c in (0, 1))
    fisher = np.linalg.solve(scatter, X[y].mean(axis=0) - X[~y].mean(axis=0))
    settings = {"learning_rate": 2e-4, "epochs": 50} if solver == "plain" else {"tol": 1e-5}
    found = (
        sn.FisherDiscriminant(solver=solver, random_state=0, **settings).fit(form(X), y).coef_[0]
    )
    assert found @ fisher / np.linalg.norm(found) / np.linalg.norm(fisher) > 0.9995


@pytest.mark.parametrize("rows", [slice(None), slice(0, 70)])
def test_fisher_is_linear_discriminant_analysis(rows):
    X, y = (part[rows] for part in load_wine(return_X_y=True))
    model, exact = (
        sn.FisherDiscriminant().fit(X, y),
        LinearDiscriminantAnalysis(solver="eigen").fit(X, y),
    )
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=5e-3)
    points, theirs = model.transform(X), exact.transform(X)
    np.testing.assert_allclose(abs(points), abs(theirs - theirs.mean(axis=0)), atol=0.02)


def test_fisher_sees_a_class_between_two_others():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 2)) + 6 * y[:, None]
    assert (
        sn.FisherDiscriminant().fit(X, y).score(X, y)
        > 0.99
        > 0.9
        > sn.WidrowHoff().fit(X, y).score(X, y)
    )
    streamed = sn.FisherDiscriminant(random_state=0)
    for rows in np.split(np.arange(900), 30):
        streamed.partial_fit(X[rows], y[rows])
    assert streamed.score(X, y) > 0.95


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_two_class_softmax_is_logistic_regression_at_half_the_penalty(solver):
    X, y = classes_data()
    settings = {"solver": solver, "tol": 1e-7, "random_state": 0}
    first, second = sn.SoftmaxRegression(l2=0.1, **settings).fit(X, y).coef_
    np.testing.assert_allclose(first, -second, atol=1e-4)
    np.testing.assert_allclose(
        second - first, sn.LogisticRegression(l2=0.05, **settings).fit(X, y).coef_[0], atol=2e-3
    )


@pytest.mark.parametrize("name", MODELS)
def test_only_widrow_hoff_minds_a_far_correct_point(name):
    model = MODELS[name][0](solver="plain", learning_rate=0.01, l2=0).fit([[-1.0], [1.0]], [0, 1])
    before = model.decision_function([[1.0]])[0]
    after = model.partial_fit([[200.0]], [1]).decision_function([[1.0]])[0]
    if name == "widrow_hoff":
        assert after < before - 1
    else:
        assert after == pytest.approx(before, abs=1e-3)


def test_fisher_is_not_certain_with_more_features_than_rows():
    y = np.arange(660) % 3
    X = np.random.default_rng(0).normal(size=(660, 300)) + np.outer(y, np.arange(300) < 20)
    chances = sn.FisherDiscriminant().fit(X[:60], y[:60]).predict_proba(X[60:])
    assert -np.log(chances[np.arange(600), y[60:]]).mean() < np.log(3)
