"""Life among scikit-learn's tools, and with the data that users have."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.exceptions
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import shallownet as sn
from tests.linear.support import classes_data, documents

CLASSIFIERS = [
    sn.Perceptron,
    sn.LinearSVM,
    sn.WidrowHoff,
    sn.LogisticRegression,
    sn.SoftmaxRegression,
    sn.FisherDiscriminant,
]
SOLVERS = pytest.mark.parametrize("solver", ["auto", "sgd", "plain"])
X, Y = classes_data(classes=3, density=0.7)

# scikit-learn's own SGD estimators fail these too: they demand the same result to 1e-7.
INEXACT = {
    f"check_sample_weight_equivalence_on_{kind}_data": "stops at tol"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [cls() for cls in (*CLASSIFIERS, sn.LinearRegression)]
    + [sn.LinearSVM(solver="sgd"), sn.LinearRegression(solver="sgd")],
    expected_failed_checks=lambda _: INEXACT,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_search_and_a_calibration():
    pipeline = make_pipeline(sn.FisherDiscriminant(), sn.LinearSVM())
    search = GridSearchCV(pipeline, {"linearsvm__l2": [1e3, 1e-3]}, n_jobs=2, cv=3).fit(X, Y)
    assert search.best_params_ == {"linearsvm__l2": 1e-3}
    calibrated = CalibratedClassifierCV(sn.Perceptron(random_state=0)).fit(X, Y)
    assert calibrated.predict_proba(X)[np.arange(len(Y)), Y].mean() > 0.5


@pytest.mark.parametrize("cls", [*CLASSIFIERS, sn.LinearRegression])
@pytest.mark.parametrize("classes", [2, 3])
def test_to_sklearn(cls, classes):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = cls().fit(frame, Y % classes)
    exported = model.to_sklearn()
    assert type(exported).__module__.startswith("sklearn.")
    for method in ("predict", "decision_function", "predict_proba", "transform"):
        if hasattr(model, method):
            np.testing.assert_allclose(
                *(getattr(m, method)(frame) for m in (model, exported)), atol=1e-9
            )


def _with_repeats(X):
    matrix = sparse.csr_array(X[:, ::-1] / 2)
    return sparse.csr_array(
        (matrix.data.repeat(2), 5 - matrix.indices.repeat(2), 2 * matrix.indptr), X.shape
    )


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@SOLVERS
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=0)[::2],
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(">f8"),
        lambda X: X.tolist(),
        _read_only,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        _with_repeats,
    ],
)
def test_every_form_of_x(solver, form):
    whole = np.round(2 * X)
    fit = sn.LogisticRegression(
        solver=solver, l2=0 if solver == "plain" else 0.01, tol=1e-7, random_state=0
    ).fit
    expected, given = fit(whole, Y).predict_proba(whole), form(whole)
    np.testing.assert_allclose(fit(given, Y).predict_proba(given), expected, atol=2e-3)
    np.testing.assert_array_equal(given.toarray() if sparse.issparse(given) else given, whole)


@pytest.mark.parametrize("names", [["b", "a", "NA"], [True, False], [-5, 2**62, 0], [2.0, 1.0]])
@pytest.mark.parametrize(
    "make", [list, np.array, pd.Series, pl.Series, pd.Categorical, lambda y: np.array(y, object)]
)
def test_labels_come_back_as_given(names, make, tmp_path):
    y = [names[label % len(names)] for label in Y]
    sn.LogisticRegression().fit(X, make(y)).save(tmp_path / "model")
    model = sn.load(tmp_path / "model")
    assert model.classes_.tolist() == sorted(names)
    assert np.mean(model.predict(X).astype(object) == np.array(y, object)) > 0.65


def test_balanced_classes():
    y = np.arange(len(X)) < 20
    chances = [
        sn.LogisticRegression(class_weight=w, l2=10).fit(X, y).predict_proba(X)[:, 1].mean()
        for w in (None, "balanced")
    ]
    assert chances == pytest.approx([20 / 300, 0.5], abs=0.01)


@pytest.mark.parametrize(
    "data", [lambda: classes_data(30_000, 100), lambda: documents(30_000, 5000, 100)]
)
def test_x_is_not_copied(data):
    X, y = data()
    tracemalloc.start()
    sn.LogisticRegression().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 2


@SOLVERS
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("bad", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "too large")]
)
def test_values_that_are_not_finite(solver, form, bad, message):
    spoiled = X.copy()
    spoiled[17, 2] = bad
    with pytest.raises(ValueError, match=message):
        sn.LinearSVM(solver=solver).fit(form(spoiled), Y)
    if not np.isfinite(bad):
        with pytest.raises(ValueError, match=message):
            sn.LinearSVM(l1=10).fit(X, Y).predict(form(spoiled))


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("index", [-1, 10**7])
def test_a_sparse_index_out_of_range(layout, index):
    matrix = layout(X)
    matrix.indices[3] = index
    model = sn.LinearSVM().fit(X, Y)
    for call in (lambda: model.fit(matrix, Y), lambda: model.predict(matrix)):
        with pytest.raises(ValueError, match="index is out of range"):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(X, Y[1:]), "inconsistent numbers of samples: 300 and 299"),
        (lambda m: m.fit(X, Y * 0), "only 1 class"),
        (lambda m: m.fit(X, Y + 0.5), "continuous"),
        (lambda m: m.fit(X, np.where(Y, Y, np.nan)), "NaN"),
        (lambda m: m.fit(X, ["a", None, "b"] * 100), "missing"),
        (lambda m: m.fit(X, Y, -np.ones(300)), "negative"),
        (lambda m: m.fit(X, Y, validation=0.1), "a pair"),
        (lambda m: m.set_params(class_weight={"0": 2}).fit(X, Y), "names '0'"),
        (lambda m: m.partial_fit(X, Y + 1), "has the class 3"),
        (lambda m: m.partial_fit(X[:, 1:], Y), "5 features"),
    ],
)
def test_bad_input_names_the_cause_and_loses_nothing(call, message):
    model = sn.LogisticRegression().fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises((TypeError, ValueError), match=message):
        call(model)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_not_fitted_is_both_libraries_error():
    for error in (sn.NotFittedError, sklearn.exceptions.NotFittedError):
        with pytest.raises(error):
            sn.LinearSVM().predict(X)


@pytest.mark.parametrize("rate", [5, 1e3, 1e30, 1e300])
def test_divergence_names_the_rate(isa, rate):
    with pytest.raises(sn.DivergenceError, match=r"epoch 1 .*learning_rate=") as error:
        sn.WidrowHoff(solver="plain", learning_rate=rate).fit(X, Y)
    assert f"{rate:g}" in str(error.value)


def test_early_stopping_keeps_the_best_epoch():
    X, y = classes_data(400, 150)
    model = sn.LogisticRegression(l2=0, random_state=0).fit(
        X[:200], y[:200], validation=(X[200:], y[200:])
    )
    scores = [record["validation_score"] for record in model.history_]
    assert model.score(X[200:], y[200:]) == max(scores)
    assert (
        len(scores)
        <= np.argmax(scores) + 6
        < len(sn.LogisticRegression(l2=0, solver="sgd").fit(X[:200], y[:200]).history_)
    )


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_a_warm_start_begins_near_the_optimum(solver):
    model = sn.LogisticRegression(solver=solver, warm_start=True, random_state=0).fit(
        1e3 * X + 1e4, Y
    )
    best = model.history_[-1]["loss"]
    assert model.set_params(epochs=1).fit(1e3 * X + 1e4, Y).history_[-1]["loss"] == pytest.approx(
        best, rel=0.1
    )
