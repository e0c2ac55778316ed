"""Linear models: the whole fit at the same penalty, and predict."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.metrics import log_loss

import shallownet as sn
from bench.harness import Job, Quality, Setting, Side, Trial
from bench.table_data import Table, table

_OURS: dict[str, Any] = {
    "log_loss": sn.LogisticRegression,
    "hinge": sn.LinearSVM,
    "squared_hinge": partial(sn.LinearSVM, "squared_hinge"),
    "perceptron": sn.Perceptron,
    "squared_error": partial(sn.WidrowHoff, l2="auto"),
    "regression": sn.LinearRegression,
}
_LIBLINEAR_SOLVERS = {"log_loss": (0, 7), "hinge": (3,), "squared_hinge": (1, 2)}
_SINGLE_ROWS = 10_000


def fit(data: str, loss: str, *peers: str) -> Job:
    """The peers are "sgd", "lbfgs", "exact", "svc" and "liblinear"."""
    sides: dict[str, Side] = {
        f"scikit-learn, {peer}": partial(_sklearn, data, loss, peer)
        for peer in peers
        if peer != "liblinear"
    }
    for solver in _LIBLINEAR_SOLVERS.get(loss, ()) if "liblinear" in peers else ():
        sides[f"LIBLINEAR, -s {solver}"] = partial(_liblinear, data, solver)
    ours: dict[str, Side] = {
        f"shallownet, {solver}": partial(_ours, data, loss, solver) for solver in ("auto", "sgd")
    }
    return Job(f"{data}, {loss}", ours, sides)


def optimum(data: str) -> Job:
    loss = "regression" if data == "california" else "log_loss"
    return fit(data, loss, "exact")


def predict(data: str, one_row: bool) -> Job:
    return Job(
        f"{data}, predict "
        + (f"for one row, {_SINGLE_ROWS:,} times" if one_row else "for all rows"),
        ours={"shallownet": partial(_predict, data, one_row, False)},
        peers={"scikit-learn": partial(_predict, data, one_row, True)},
    )


def _trial(model: Any, data: Table) -> Trial:
    def assess(_: object) -> Quality:
        name = "R2" if data.y.dtype.kind == "f" else "accuracy"
        quality = {name: model.score(data.X_test, data.y_test)}
        if isinstance(model, sn.LogisticRegression | linear_model.LogisticRegression):
            loss = log_loss(data.y, model.predict_proba(data.X))
            quality["objective"] = loss + float((model.coef_**2).sum()) / 2 / len(data.y)
        return quality

    return Trial(lambda: model.fit(data.X, data.y), assess)


def _ours(name: str, loss: str, solver: str, setting: Setting) -> Trial:
    return _trial(
        _OURS[loss](solver=solver, n_threads=setting.threads, progress=False), table(name, setting)
    )


def _sklearn(name: str, loss: str, peer: str, setting: Setting) -> Trial:
    warnings.simplefilter("ignore")
    data = table(name, setting)
    if peer == "lbfgs":
        return _trial(linear_model.LogisticRegression(), data)
    if peer == "exact":
        solver = "newton-cholesky" if data.X.shape[1] < 1000 else "newton-cg"
        exact = linear_model.LogisticRegression(solver=solver, tol=1e-8)
        return _trial(linear_model.LinearRegression() if loss == "regression" else exact, data)
    if peer == "svc":
        return _trial(svm.LinearSVC(loss=loss), data)
    settings = _sgd_settings(data, loss)
    if loss == "regression":
        return _trial(linear_model.SGDRegressor(**settings), data)
    return _trial(linear_model.SGDClassifier(loss, n_jobs=setting.threads, **settings), data)


def _sgd_settings(data: Table, loss: str) -> dict[str, Any]:
    """Its default schedule diverges on the squared losses, and is slow to settle on many rows."""
    settings: dict[str, Any] = {"alpha": 1 / len(data.y), "max_iter": 10}
    if loss == "perceptron":
        return settings | {"penalty": None, "learning_rate": "constant", "eta0": 1, "average": True}
    if isinstance(data.X, np.ndarray):
        return settings | {
            "learning_rate": "constant",
            "eta0": 0.003,
            "average": True,
            "max_iter": 5,
        }
    return settings | ({"learning_rate": "constant", "eta0": 0.1} if "squared" in loss else {})


def _liblinear(name: str, solver: int, setting: Setting) -> Trial:
    """From its own copy of the data, which is made before the timing."""
    from liblinear import liblinearutil as liblinear

    data = table(name, setting)
    problem = liblinear.problem(data.y.astype(float), data.X)
    threads = "" if solver == 7 else f" -m {setting.threads}"
    options = liblinear.parameter(f"-q -B 1 -s {solver}{threads}")

    def assess(model: Any) -> Quality:
        predicted = liblinear.predict([], data.X_test, model, "-q")[0]
        return {"accuracy": float(np.mean(predicted == data.y_test))}

    problem.set_bias(1)
    return Trial(lambda: liblinear.train(problem, options), assess)


def _predict(name: str, one_row: bool, by_sklearn: bool, setting: Setting) -> Trial:
    data = table(name, setting)
    model = sn.LogisticRegression(random_state=0).fit(data.X, data.y)
    model = model.to_sklearn() if by_sklearn else model
    inputs = [data.X[at : at + 1] for at in range(_SINGLE_ROWS)] if one_row else [data.X]

    def assess(answers: Any) -> Quality:
        predicted = np.concatenate(answers)
        return {"accuracy": float(np.mean(predicted == data.y[: len(predicted)]))}

    return Trial(lambda: [model.predict(X) for X in inputs], assess)
