"""The transformers among scikit-learn's tools, and with the data that users have."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import shallownet as sn
from tests.cases import FIXTURES, ONE_GO

RECONSTRUCTORS = [
    sn.SVDAutoencoder(random_state=0),
    sn.SVDAutoencoder(solver="sgd", tied=False, random_state=0),
    sn.PCA(solver="power", random_state=0),
    sn.Autoencoder((8, 2), activation="tanh", epochs=3, random_state=0),
    sn.SparseCoding(2, epochs=3, random_state=0),
]
MODELS = [
    *RECONSTRUCTORS,
    sn.KMeans(2, random_state=0),
    sn.RBFFeatures(2, random_state=0),
    sn.KernelPCA(),
    sn.KernelPCA(landmarks=20, random_state=0),
]
each_reconstructor = pytest.mark.parametrize("model", RECONSTRUCTORS, ids=repr)
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)
X = np.random.default_rng(0).poisson(np.linspace(0.1, 6, 12) ** 2 / 6, (300, 12)).astype(float)


# scikit-learn's own KMeans fails these too: weights and repeats lead to other random seeds.
SEEDS_DIFFER = {
    f"check_sample_weight_equivalence_on_{kind}_data": "other seeds" for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [
        *MODELS,
        sn.PCA(),
        sn.Autoencoder(4, variational=True, epochs=3),
        sn.KMeans(),
        sn.RBFFeatures(),
    ],
    expected_failed_checks=lambda _: SEEDS_DIFFER,
)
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
        if hasattr(model, "score"):
            assert fitted.score(form) == pytest.approx(clean.score(X), rel=1e-3)
        assert stored is None or (stored == form.data).all()


@each_model
def test_frames_come_out_as_frames(model):
    frame = pd.DataFrame(X, range(5, 305), list("abcdefghijkl"))
    model = clone(model).set_output(transform="pandas")
    codes = model.fit_transform(frame)
    assert list(codes.columns) == [f"{type(model).__name__.lower()}{i}" for i in range(2)]
    assert codes.index.equals(frame.index)
    if not hasattr(model, "reconstruct"):
        return
    np.testing.assert_array_equal(model.inverse_transform(codes), model.reconstruct(frame))
    with pytest.raises(ValueError, match="a code has 2 columns; got 12"):
        model.inverse_transform(frame)


@each_reconstructor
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


@each_reconstructor
def test_constant_rows_and_a_single_row(model):
    slack = 2 if isinstance(model, sn.SparseCoding) else 1e-6  # the lasso shrinks its codes
    assert clone(model).fit(np.full((50, 3), 7.0)).score(np.full((1, 3), 7.0)) > -slack
    assert np.isfinite(clone(model).partial_fit(X[:1]).partial_fit(X[1:]).score(X))


@pytest.mark.parametrize("name", ONE_GO)
def test_saved_files_of_models_without_epochs_open(name):
    make, answer = ONE_GO[name]
    for path in FIXTURES.glob(f"v*/{name}.sn"):
        expected = json.loads(path.with_suffix(".json").read_text())
        np.testing.assert_allclose(answer(sn.load(path)), expected, atol=1e-4)
    np.testing.assert_allclose(answer(make()), expected, atol=1e-3)
