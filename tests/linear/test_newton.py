"""The exact linear algebra behind the solver for small problems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import shallownet as sn
from shallownet.linear.whitening import whitening_basis

LOSSES = {
    "logistic": (
        sn.LogisticRegression,
        lambda m: (np.logaddexp(0, -m), -np.exp(-np.logaddexp(0, m))),
    ),
    "squared_hinge": (
        lambda **params: sn.LinearSVM("squared_hinge", **params),
        lambda m: (np.maximum(1 - m, 0) ** 2, -2 * np.maximum(1 - m, 0)),
    ),
}


@given(st.integers(1, 30), st.integers(0, 40))
def test_whitening_gives_the_pseudo_inverse(size, rows):
    A = np.random.default_rng([size, rows]).normal(size=(rows, size))
    hessian = A.T @ A
    basis = whitening_basis(hessian.copy(), 1e-10)
    np.testing.assert_allclose(basis.T @ hessian @ basis, np.eye(min(size, rows)), atol=1e-7)
    expected = np.linalg.pinv(hessian, 1e-12)
    np.testing.assert_allclose(basis @ basis.T, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "fit_intercept"), [(60, True), (200, False), (300, True)])
def test_few_rows_of_many_features_reach_the_optimum(name, form, n, fit_intercept):
    rng, (make, loss) = np.random.default_rng(n), LOSSES[name]
    X = rng.lognormal(0, 0.5, (n, 120)) * np.geomspace(1, 10, 120) * (rng.random((n, 120)) < 0.7)
    signs, weights = rng.choice([-1, 1], n), rng.integers(3, size=n)

    def objective(point):
        w, b = point[:-1], point[-1] * fit_intercept
        values, slopes = loss(signs * (X @ w + b))
        pulls = weights * signs * slopes
        return weights @ values + w @ w / 2, np.append(pulls @ X + w, pulls.sum() * fit_intercept)

    model = make(fit_intercept=fit_intercept).fit(form(X), signs, weights)
    found = np.append(model.coef_, model.intercept_)
    best = optimize.minimize(objective, found, jac=True, method="BFGS").fun
    assert model.n_iter_ == 1
    assert objective(found)[0] == pytest.approx(best, rel=1e-4)
