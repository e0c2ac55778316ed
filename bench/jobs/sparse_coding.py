"""Sparse coding of 8 x 8 patches, centred and at unit norm, from scikit-learn's two photographs."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.feature_extraction.image import extract_patches_2d

import shallownet as sn
from bench.harness import Job, Quality, Setting, Trial
from bench.race import set_target, shortest_fit

_ATOMS, _L1, _BATCH = 256, 0.15, 512


def _patches(setting: Setting) -> tuple[Any, Any]:
    """100,000 to train on, and a tenth as many to judge by."""
    images = load_sample_images().images
    rows = np.vstack(
        [extract_patches_2d(image.mean(axis=2), (8, 8)).reshape(-1, 64) for image in images]
    )
    rows -= rows.mean(axis=1, keepdims=True)
    rows = np.random.default_rng(0).permutation(rows[rows.std(axis=1) > 1])
    n = int(100_000 * setting.scale)
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    return rows[:n], rows[n : n + n // 10]


def _objective(X: Any, atoms: Any, codes: Any = None) -> Quality:
    if codes is None:
        model = sn.SparseCoding.from_atoms(atoms, _L1)
        atoms, codes = model.components_, model.transform(X)
    errors = X - codes @ atoms.astype(float)
    return {"objective": float(((errors**2).sum() / 2 + _L1 * abs(codes).sum()) / len(X))}


def _model(setting: Setting, **params: Any) -> Any:
    return sn.SparseCoding(
        _ATOMS, l1=_L1, random_state=0, n_threads=setting.threads, progress=False, **params
    )


def _learn(setting: Setting) -> Trial:
    X, test = _patches(setting)
    return shortest_fit(
        "atoms",
        setting,
        lambda epochs: _model(setting, epochs=epochs).fit(X),
        lambda model: _objective(test, model.components_),
    )


def _learn_by_spams(setting: Setting) -> Trial:
    import spams

    X, test = _patches(setting)
    options = {"K": _ATOMS, "lambda1": _L1, "batchsize": _BATCH, "iter": 2 * len(X) // _BATCH}
    return Trial(
        lambda: spams.trainDL(X.T, numThreads=setting.threads, verbose=False, **options),
        lambda atoms: set_target("atoms", setting, _objective(test, atoms.T)),
    )


def _learn_by_sklearn(setting: Setting) -> Trial:
    """One pass by coordinate descent, which is its faster encoder."""
    warnings.simplefilter("ignore")
    X, test = _patches(setting)
    model = MiniBatchDictionaryLearning(
        _ATOMS,
        alpha=_L1,
        batch_size=_BATCH,
        max_iter=1,
        fit_algorithm="cd",
        tol=0,
        max_no_improvement=None,
    )
    return Trial(lambda: model.fit(X), lambda _: _objective(test, model.components_))


def _encode(by_spams: bool, setting: Setting) -> Trial:
    X, _ = _patches(setting)
    model = _model(setting, epochs=1).fit(X)
    assess = partial(_objective, X, model.components_)
    if not by_spams:
        return Trial(lambda: model.transform(X), assess)
    import spams

    return Trial(
        lambda: spams.lasso(X.T, D=model.components_.T, lambda1=_L1, numThreads=setting.threads).T,
        assess,
    )


LEARN = Job(
    f"{_ATOMS} atoms, to the held-out objective of two passes of SPAMS",
    {"shallownet": _learn},
    {"SPAMS": _learn_by_spams, "scikit-learn": _learn_by_sklearn},
)
ENCODE = Job(
    "the lasso for each patch",
    {"shallownet": partial(_encode, False)},
    {"SPAMS": partial(_encode, True)},
)
