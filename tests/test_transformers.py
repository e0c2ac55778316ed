"""The transformers among scikit-learn's tools, and with the data that users have."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import shallownet as sn

MODELS = [
    sn.SVDAutoencoder(random_state=0),
    sn.SVDAutoencoder(solver="sgd", tied=False, random_state=0),
    sn.PCA(solver="power", random_state=0),
    sn.Autoencoder((8, 2), activation="tanh", epochs=3, random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)
X = np.random.default_rng(0).poisson(np.linspace(0.1, 6, 12) ** 2 / 6, (300, 12)).astype(float)


@parametrize_with_checks([*MODELS, sn.PCA(), sn.Autoencoder(4, variational=True, epochs=3)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def forms(folder):
    np.save(folder / "X.npy", X)
    csr = sparse.csr_array(X)
    wide = sparse.csr_array((csr.data, csr.indices.astype("i8"), csr.indptr.astype("i8")))
    flipped = sparse.csr_array(X[:, ::-1])
    unsorted = sparse.csr_array((flipped.data, 11 - flipped.indices, flipped.indptr))
    halves = (csr.data.repeat(2) / 2, csr.indices.repeat(2), 2 * csr.indptr)
    dense = [X.astype(t) for t in ("f4", "u1", "i8", ">f8")] + [X.tolist(), np.asfortranarray(X)]
    dense += [X.repeat(2, 1)[:, ::2], X.repeat(2, 0)[::2], np.load(folder / "X.npy", mmap_mode="r")]
    return [
        *dense,
        csr,
        csr.tocsc(),
        csr.tocoo(),
        csr.astype("u1"),
        wide,
        unsorted,
        sparse.csr_matrix(halves),
    ]


@each_model
def test_every_form_gives_the_same_result_and_is_left_alone(model, tmp_path):
    clean = clone(model).fit(X)
    for form in forms(tmp_path):
        stored = form.data.copy() if sparse.issparse(form) else None
        fitted = clone(model).fit(form)
        np.testing.assert_allclose(fitted.transform(form), clean.transform(X), atol=2e-3)
        np.testing.assert_allclose(fitted.score_samples(form), clean.score_samples(X), atol=2e-3)
        assert stored is None or (stored == form.data).all()


@each_model
def test_frames_come_out_as_frames(model):
    frame = pd.DataFrame(X, range(5, 305), list("abcdefghijkl"))
    model = clone(model).set_output(transform="pandas")
    codes = model.fit_transform(frame)
    assert list(codes.columns) == [f"{type(model).__name__.lower()}{i}" for i in range(2)]
    assert codes.index.equals(frame.index)
    np.testing.assert_array_equal(model.inverse_transform(codes), model.reconstruct(frame))
    with pytest.raises(ValueError, match="a code has 2 columns; got 12"):
        model.inverse_transform(frame)


@each_model
@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_a_memory_map_is_never_copied(model, dtype, tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, (300_000, 48))
    mapped[:] = np.tile(X, (1000, 4))
    model = clone(model).set_params(epochs=1)
    clone(model).fit(X)
    tracemalloc.start()
    model.fit(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.size * 4 / 3


@each_model
def test_a_sparse_index_out_of_range_is_refused(model):
    bad = sparse.csr_array(X)
    bad.indices[5] = 12
    for call in (clone(model).fit, clone(model).fit(X).transform):
        with pytest.raises(ValueError, match="out of range"):
            call(bad)


@each_model
def test_constant_rows_and_a_single_row(model):
    assert clone(model).fit(np.full((50, 3), 7.0)).score(np.full((1, 3), 7.0)) > -1e-6
    assert np.isfinite(clone(model).partial_fit(X[:1]).partial_fit(X[1:]).score(X))
