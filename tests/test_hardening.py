"""Every model among many threads, over many fits, and on a table of over 2^31 cells."""

import ctypes
import gc
import mmap
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shallownet as sn
from tests.cases import CASES, ONE_GO
from tests.support import SANITIZED, curved_rows, interrupted

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@each_case
def test_64_threads_learn_as_one_does(case):
    one, many = (case.fit(n_threads=n).history_[-1]["loss"] for n in (1, 64))
    assert many == pytest.approx(one, rel=0.1)


def test_64_threads_on_jobs_that_use_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70_000, 64)).astype(np.float32) * np.linspace(1, 4, 64, dtype=np.float32)
    vectors = sn.Vectors(range(len(X)), X)
    for ask in (
        lambda n: vectors.neighbors(range(300), n_threads=n).rows,
        lambda n: sn.PCA(2, n_threads=n).fit(X).singular_values_,
        lambda n: sn.KMeans(9, init=X[:9], epochs=2, n_threads=n).fit(X).inertia_,
        lambda n: sn.LinearRegression(n_threads=n).fit(X, X[:, :16]).score(X, X[:, :16]),
        lambda n: sn.Corpus(X.astype(int), n_threads=n)._tokens,
    ):
        np.testing.assert_allclose(ask(64), ask(1), rtol=1e-3)


@pytest.mark.parametrize("name", [*(case.name for case in CASES), *ONE_GO])
def test_concurrent_queries_on_one_model_agree(name, tmp_path):
    case = next((case for case in CASES if case.name == name), None)
    make, answer = (case.fit, case.family.answer) if case else ONE_GO[name]

    def ask(model):
        answers = [answer(model)]
        if hasattr(model, "recommend"):
            answers += [model.recommend().items, model.recommend(history={1: 2, 5: 3}).scores]
        if (vectors := getattr(model, "vectors_", None)) is not None:
            answers += [
                vectors.most_similar(next(iter(vectors))),
                vectors.neighbors(vectors.keys()).rows,
            ]
        return answers

    make().save(tmp_path / "model")
    expected, shared = ask(sn.load(tmp_path / "model")), sn.load(tmp_path / "model")
    with ThreadPoolExecutor(6) as pool:
        for answers in pool.map(ask, [shared] * 12):
            np.testing.assert_equal(answers, expected)


def allocated_bytes():
    """By malloc, which serves NumPy and C++, and roughly by Python's own allocator."""

    class Info(ctypes.Structure):
        _fields_ = [(f"f{at}", ctypes.c_size_t) for at in range(10)]

    gc.collect()
    (mallinfo := ctypes.CDLL(None).mallinfo2).restype = Info
    info = mallinfo()
    return info.f4 + info.f7 + 64 * sys.getallocatedblocks()  # mapped, and in use on the heap


@pytest.mark.skipif(SANITIZED or not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc")
def test_a_thousand_small_fits_leak_nothing():
    def small(case):
        data = case.family.data(0)
        return case.make(epochs=1, n_threads=2), [part[:200] for part in data]

    jobs = list(map(small, CASES))

    def fit_all(times):
        for _ in range(times):
            for model, data in jobs:
                model.fit(*data)
        return allocated_bytes()

    before = fit_all(5)
    assert fit_all(1000 // len(jobs) + 1) - before < 200_000


ON_ROWS = [case.make(epochs=2) for case in CASES if hasattr(case.cls, "__sklearn_tags__")]


@pytest.mark.parametrize(
    "model",
    [*ON_ROWS, sn.RBFFeatures(5, random_state=0), sn.KernelPCA(landmarks=9, random_state=0)],
    ids=repr,
)
def test_rows_past_2_to_the_31_cells_are_read(model, tmp_path):
    """The rows lie far apart in a file with holes."""
    X, y, stride = curved_rows(300).astype(np.float32), np.arange(300) % 2, 1 << 24
    with (tmp_path / "X").open("w+b") as file:
        file.truncate(4 * stride * len(X))
        (mapped := mmap.mmap(file.fileno(), 0)).madvise(mmap.MADV_RANDOM)
    spread = np.frombuffer(mapped, np.float32).reshape(len(X), stride)[:, : X.shape[1]]
    spread[:] = X
    use = "predict" if isinstance(model, sn.LinearModel) else "transform"
    expected = getattr(model.fit(X, y), use)(X)
    np.testing.assert_allclose(getattr(model.fit(spread, y), use)(spread), expected, atol=1e-3)


def test_ctrl_c_stops_endless_batches_and_the_models_without_epochs():
    def forever(batch):
        while True:
            yield batch

    for model, data in (
        (sn.RBFFeatures(), forever(np.ones((1, 1)))),
        (sn.KernelPCA(), forever(np.ones((1, 1)))),
        (sn.CooccurrenceSVD(), forever(["a", "b"])),
        (sn.ALS(), forever(sn.Interactions([1], [1]))),
    ):
        with interrupted(0.05):
            model.fit(data)
        assert not model._fitted_attributes()
