"""A run that is cut off and resumed ends on the same bits."""

import multiprocessing
import os
import signal
import time

import numpy as np
import pytest
from scipy import sparse

import shallownet as sn
from tests.cases import CASES, ROWS, SUBSPACES, Case

SPARSE = ROWS._replace(
    data=lambda seed: (sparse.csr_array(ROWS.data(seed)[0] / 9), ROWS.data(seed)[1])
)
SOLVERS = [
    Case("lbfgs", ROWS, sn.LinearSVM, {"epochs": 3, "tol": 0}),
    Case("dual", SPARSE, sn.LinearSVM, {"epochs": 15, "tol": 0, "solver": "sgd", "l2": 1.0}),
    Case("tied", SUBSPACES, sn.PCA, {"solver": "sgd", "epochs": 4, "tol": 0}),
    Case("direct", SUBSPACES, sn.SVDAutoencoder, {"n_components": 0.5}),
]


class CutOffError(Exception):
    pass


def cut_off_in(epoch):
    def callback(model):
        if len(model.history_) == epoch:
            raise CutOffError

    return callback


def outcome(model):
    attributes = model._fitted_attributes()
    history = [record | {"seconds": 0} for record in attributes.pop("history_")]
    vectors = attributes.pop("vectors_", None)
    return attributes, history, None if vectors is None else vectors.matrix


@pytest.mark.parametrize("case", CASES + SOLVERS, ids=lambda case: case.name)
def test_a_run_resumes_after_any_epoch(case, tmp_path):
    def fit(checkpoint=None, **params):
        model = case.make(n_threads=2, deterministic=True, **params)
        return model.fit(*case.family.data(0), checkpoint=checkpoint)

    unbroken = fit()
    epochs = len(unbroken.history_)
    for epoch in sorted({2, 3, epochs}):
        if 1 < epoch <= epochs:
            with pytest.raises(CutOffError):
                fit(tmp_path / "run", callback=cut_off_in(epoch))
    seen = []
    resumed = fit(tmp_path / "run", callback=lambda model: seen.append(len(model.history_)))
    assert seen == [epochs]
    for model in (resumed, fit(tmp_path / "run")):
        np.testing.assert_equal(outcome(model), outcome(unbroken))


def test_early_stopping_and_an_unseeded_run_resume(tmp_path):
    case, scores = CASES[0], [1, 3, 2, 2, 2]

    def fit(name, **params):
        model = case.make(epochs=10, patience=2, random_state=None, **params)
        validation = lambda model: scores[len(model.history_) - 1]  # noqa: E731
        return model.fit(*case.family.data(0), validation=validation, checkpoint=tmp_path / name)

    with pytest.raises(CutOffError):
        fit("a", callback=cut_off_in(2))
    (tmp_path / "b").write_bytes((tmp_path / "a").read_bytes())
    with pytest.raises(CutOffError):
        fit("b", callback=cut_off_in(4))
    first, second = fit("a"), fit("b")
    assert len(second.history_) == 5
    np.testing.assert_equal(outcome(first), outcome(second))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["skipgram", "ratings", "autoencoder"])
def test_sigkill_at_any_moment_loses_nothing(name, tmp_path):
    case = next(case for case in CASES if case.name == name)
    model, data, path = case.make(epochs=30), case.family.data(0), tmp_path / "run"
    for pause in np.random.default_rng(0).uniform(0, 0.02, 4):
        before = path.stat().st_ino if path.exists() else None
        options = {"args": data, "kwargs": {"checkpoint": path}}
        (child := multiprocessing.get_context("fork").Process(target=model.fit, **options)).start()
        while child.is_alive() and (path.stat().st_ino if path.exists() else None) == before:
            time.sleep(0.001)
        time.sleep(pause)
        if child.is_alive():
            os.kill(child.pid, signal.SIGKILL)
        child.join()
    np.testing.assert_equal(
        outcome(model.fit(*data, checkpoint=path)), outcome(case.fit(epochs=30))
    )
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_another_runs_checkpoint_is_refused_and_kept(case, tmp_path):
    case.make(epochs=1).fit(*case.family.data(0), checkpoint=tmp_path / "run")
    saved = (tmp_path / "run").read_bytes()
    for epochs, seed, message in ((2, 0, "epochs 1 where this has 2"), (1, 1, "data checksum")):
        with pytest.raises(ValueError, match=message):
            case.make(epochs=epochs).fit(*case.family.data(seed), checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == saved


def test_other_starting_weights_or_held_out_data_are_refused(tmp_path):
    case, path = CASES[0], tmp_path / "run"
    (text,), held_out = case.family.data(0), case.family.validation
    model = case.make(epochs=1).fit(text, validation=held_out(1), checkpoint=path)
    same = {"validation": held_out(1), "checkpoint": path}
    assert case.same_weights(case.make(epochs=1).fit(text, **same), model)
    for changes in ({"validation": held_out(2)}, {"pretrained": model.vectors_}):
        with pytest.raises(ValueError, match="another run"):
            case.make(epochs=1).fit(text, **same | changes)
    model.set_params(warm_start=True).fit(text, checkpoint=tmp_path / "warm")
    with pytest.raises(ValueError, match="starting weights"):
        model.fit(text, checkpoint=tmp_path / "warm")


def test_checkpoints_and_models_are_not_mistaken_for_each_other(tmp_path):
    X = np.eye(4)
    sn.KMeans(2).fit(X, checkpoint=tmp_path / "run").save(tmp_path / "model")
    with pytest.raises(ValueError, match="is a checkpoint"):
        sn.load(tmp_path / "run")
    with pytest.raises(ValueError, match="not a checkpoint"):
        sn.KMeans(2).fit(X, checkpoint=tmp_path / "model")
    with pytest.raises(FileNotFoundError, match="no folder"):
        sn.KMeans(2).fit(X, checkpoint=tmp_path / "no" / "run")
