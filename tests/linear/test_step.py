"""The linear step against NumPy, step for step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import shallownet as sn
from shallownet._core import LinearRule
from shallownet.engine.moments import Moments
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.linear.plans import Plan
from shallownet.linear.problem import Loss, Problem
from shallownet.linear.scaling import Scaling
from shallownet.linear.stochastic import StochasticSolver
from tests.linear.support import CONVEX, MODELS, classes_data, documents, loss_and_labels
from tests.reference import linear as reference


def in_form(X, form):
    if form.startswith("dense"):
        return X.astype(form[-2:])
    matrix = sparse.csr_array(X.astype(form[-2:]))
    matrix.indices, matrix.indptr = (a.astype(form[:2]) for a in (matrix.indices, matrix.indptr))
    return matrix


forms = st.sampled_from(["dense f4", "dense f8", "i4 f4", "i4 f8", "i8 f4", "i8 f8"])


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=20)
@given(st.integers(1, 70), st.sampled_from([2, 3, 9, 37]), forms, st.booleans())
def test_the_plain_solver_is_the_textbook_rule(isa, name, d, classes, form, penalized):
    X, y = classes_data(60, d, classes, density=0.6)
    # Whole numbers keep a perceptron's and a hinge's ties exact.
    X, weights, rate = np.round(2 * X), 1 + (-1) ** np.arange(60) / 2, 2**-9
    penalties = {"l2": 0, "l1": 0}
    if penalized and form.startswith("dense") and name != "perceptron":
        penalties = {"l2": 0.3, "l1": 0.03}
    model = MODELS[name][0](solver="plain", learning_rate=rate, epochs=3, **penalties)
    model.fit(in_form(X, form), y, weights)

    loss, labels = loss_and_labels(name, y)
    last, mean = reference.textbook(
        loss, X, labels, len(model.intercept_), rate, 3, weights, **penalties
    )
    expected = mean if name == "perceptron" else last
    found = np.vstack([model.weights_, model.intercept_])
    np.testing.assert_allclose(found, expected, atol=2e-5 * abs(expected).max())


def test_the_plain_solver_on_several_targets(isa):
    X, Y = np.hsplit(np.random.default_rng(0).normal(size=(40, 25)), [5])
    model = sn.LinearRegression(solver="plain", learning_rate=0.05, epochs=2).fit(X, Y)
    expected = reference.textbook("squared", X, Y, 20, 0.05, 2, np.ones(40))[0]
    np.testing.assert_allclose(np.vstack([model.weights_, model.intercept_]), expected, atol=2e-6)


def pose(name, X, y, weights, l2, l1=0.0):
    loss, labels = loss_and_labels(name, y)
    outputs = y.max() + 1 if y.max() > 1 or name == "softmax" else 1
    cast = labels.astype(np.float32), int(outputs), weights.astype(np.float32)
    return Problem(X, Loss(loss, 1), *cast, l2, l1, True, np.zeros(outputs), 1.0)


@pytest.mark.parametrize("name", CONVEX)
@settings(max_examples=12)
@given(st.integers(1, 40), st.sampled_from([2, 3, 10]), forms, st.sampled_from([0, 0.02]))
def test_the_remembering_rule(isa, monkeypatch, name, d, classes, form, l1):
    monkeypatch.setattr("shallownet.linear.stochastic.intercept_shift", lambda *_: 0)
    X, y = classes_data(25, d, classes, density=0.6)
    rng = np.random.default_rng(d)
    weights, scale = rng.random(25) * 2, rng.random(d) + 0.5
    centre = rng.random(d) if form.startswith("dense") else np.zeros(0)
    problem = pose(name, in_form(X, form), y, weights, 0.1, l1)
    plan = Plan(LinearRule.REMEMBERED, 0.05, 0.1, 0.1, l1, stretch=7, rounds=3, shuffle=False)
    solver = StochasticSolver(problem, Scaling(centre, scale, 1), plan, None, tol=0)
    for seed in range(2):
        solver.run_epoch(Epoch((0, 0), seed, parallel(1)))

    seen = (X - centre if len(centre) else X) * scale
    W, b = reference.remembering(
        problem.loss.name,
        seen,
        problem.labels,
        problem.outputs,
        weights,
        plan,
        scale[:, None],
        2,
        (len(centre) > 0) / 32,
    )
    solver.plan = plan._replace(l1=0)  # the weights as they stand, with none rounded to zero
    found = solver.solution()
    np.testing.assert_allclose(X @ found.weights + found.intercepts, seen @ W + b, atol=3e-4)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("stretch", [0, 500])
@pytest.mark.parametrize("hogwild", [False, True])
def test_threads_reach_one_threads_optimum(isa, classes, stretch, hogwild):
    X, y = documents(2000, 3000, 20, classes)
    problem = pose("logistic", X, y, np.zeros(0), l2=1 / 2000)

    def optimum(**sharing):
        plan = Plan(
            LinearRule.REMEMBERED, 1, 0.01, problem.l2, 0, stretch=stretch, rounds=8, **sharing
        )
        plan = plan._replace(rate=0.7 if stretch else plan.copies)
        solver = StochasticSolver(problem, Scaling.none(), plan, None, tol=0)
        objectives = [
            solver.run_epoch(Epoch((0, 0), seed, parallel(plan.threads))) for seed in range(40)
        ]
        exact = reference.objective(
            problem.loss.name, X, problem.labels, *solver.solution(), problem.l2
        )
        assert objectives[-1] == pytest.approx(exact, rel=2e-3)
        return exact

    hot = np.arange(0, 600 * hogwild, dtype=np.int32)
    rows = np.r_[hot, np.full(2400 * hogwild, -1, np.int32)]
    assert optimum(threads=3, hot_rows=rows, hot_features=hot) == pytest.approx(optimum(), rel=2e-3)


@pytest.mark.parametrize("n", [2, 3, 64, 65, 1000])
def test_a_shuffled_epoch_takes_each_row_once(n):
    problem = pose("hinge", sparse.eye_array(n, format="csr"), np.arange(n) % 2, np.zeros(0), 0)
    plan = Plan(LinearRule.PLAIN, 0.125, 0, 0, 0, rounds=min(n, 3))
    solver = StochasticSolver(problem, Scaling.none(), plan, None, tol=0)
    solver.run_epoch(Epoch((0, 0), n, parallel(1)))
    assert (abs(solver.solution().weights) == 0.125).all()


@pytest.mark.parametrize("form", ["dense f4", "dense f8", "i4 f8", "i8 f4"])
def test_moments(isa, form):
    X = (
        (classes_data(30_000, 19, density=0.7)[0] + np.eye(19)[0] * 1e4)
        .astype(np.float32)
        .astype(float)
    )
    whole = Moments.of(in_form(X, form), parallel(3))
    parts = Moments.of(in_form(X[:999], form), parallel(1)).merged(
        Moments.of(in_form(X[999:], form), parallel(1))
    )
    for moments in (whole, parts):
        np.testing.assert_allclose(moments[1:4], [X.mean(0), X.var(0), (X != 0).mean(0)], rtol=1e-4)
    X[[5, 77]] *= 1e9
    np.testing.assert_allclose(
        Moments.of(in_form(X, form), parallel(3)).variance[1:], whole.variance[1:], rtol=0.2
    )
