"""The faults of other libraries, in the models and calls that the contract suite leaves out."""

import multiprocessing

import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from shallownet import _core
from shallownet.engine.sparse import SparseRows
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.recommenders.steps import Histories, Step
from tests.cases import CASES, ONE_GO, RECOMMENDERS, ROWS, SUBSPACES
from tests.support import curved_rows, interrupted, mixed_sentences, taste_table

TEXT_MODELS = sn.Word2Vec, sn.GloVe, sn.CooccurrenceLogistic, sn.CooccurrenceSVD


def each(cases):
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case.name)


def answer_of(name):
    make, answer = ONE_GO[name]
    return answer(make())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ONE_GO)
def test_fit_fork_fit(name):
    expected = answer_of(name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(
            pool.apply_async(answer_of, [name]).get(120), expected, atol=1e-3
        )


@each(case for case in CASES if case.family in (ROWS, SUBSPACES))
@pytest.mark.parametrize("solver", ["sgd", "plain"])
def test_a_huge_rate_is_named_or_does_no_harm(case, solver):
    """Implicit steps cannot overshoot, and the perceptron's scale means nothing."""
    model = case.make(solver="sgd" if case.family is SUBSPACES else solver, learning_rate=1e30)
    try:
        outcome = np.abs(model.fit(*case.family.data(0)).weights_).max() < 1e25
    except ValueError as error:
        outcome = "learning_rate" in str(error)
    assert outcome


@each(case for case in CASES if case in RECOMMENDERS or hasattr(case.cls, "__sklearn_tags__"))
def test_an_error_among_the_batches_propagates(case):
    def batches():
        data = case.family.data(0)
        yield from [data if len(data) > 1 else data[0]] * 2
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        case.make().fit(batches())


@pytest.mark.parametrize("cls", TEXT_MODELS)
def test_each_text_model_takes_text_alike(cls, tmp_path):
    model = cls(4, n_threads=1).set_params(**{"epochs": 1} if hasattr(cls, "epochs") else {})
    sentences = mixed_sentences(200)
    text = "\ufeff" + "\r\n".join(map("\t".join, sentences))
    (tmp_path / "text").write_bytes(text.encode())
    (tmp_path / "latin").write_bytes(b"caf\xe9 noir")
    assert list(model.fit(iter(sentences)).vectors_) == list(model.fit(tmp_path / "text").vectors_)
    for data, message in (
        (["a plain string"], "split"),
        ([["a", "b"]], "no word reaches min_count"),
        (tmp_path / "latin", "byte 3.*encoding"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            model.fit(data)


@pytest.mark.parametrize(
    "model",
    [
        sn.MatrixFactorization(1, l2=0, learning_rate=1e-9),
        sn.BPR(1, l2=0, learning_rate=1e-9),
        sn.Word2Vec(1, window=1, negatives=1, subsample=0, learning_rate=1e-20),
        sn.LinearRegression(solver="plain", learning_rate=1e-20),
        sn.KMeans(1, init=[[0]]),
        sn.Autoencoder((1,), batch_size=1024, learning_rate=1e-20),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_loss_of_a_long_epoch_keeps_its_digits(model, tmp_path):
    """Nothing is learned, so a short epoch has the same mean. A sum in float32 would stall."""

    def loss(n):
        signs = np.resize(np.array([1, -1], np.float32), n)
        data = [signs[:, None], signs]
        if isinstance(model, sn.Recommender):
            users, items = np.divmod(np.arange(n, dtype=np.int32), 1024)
            values = signs if isinstance(model, sn.MatrixFactorization) else None
            data = [sn.Interactions(users, items + 1024 * (users % 4), values)]
        elif isinstance(model, sn.Word2Vec):
            (tmp_path / "text").write_bytes(b"a b " * (n // 2))
            data = [tmp_path / "text"]
        return model.set_params(epochs=1, random_state=0).fit(*data).history_[0]["loss"]

    assert loss(2**24 + 2**22) == pytest.approx(loss(2**18), rel=5e-3)


def test_factors_past_2_to_the_31_cells_are_trained(tmp_path):
    """The recommenders and the count models share this step."""

    def trained(rows):
        table = np.memmap(tmp_path / str(rows), np.float32, "w+", shape=(rows, 1024))
        table[-1] = user = np.full(1024, 0.01, np.float32)
        users, bounds = Table.of(user[None]), np.full((2, 1024), [[-np.inf], [np.inf]], np.float32)
        step = Step(users.padded, table, 1024, bounds, bounds, user[:1], np.zeros(rows, np.float32))
        entry = SparseRows(np.array([0, 1]), np.array([rows - 1], np.int32), np.ones(2, "f"))
        Histories("squared", entry, 1).run_epoch(step, Epoch((0.1, 0.1), 0, parallel(1)))
        return table[-1]

    assert (trained(2**21 + 2) == trained(1)).all()
    assert (trained(1) > 0.0105).all()


def test_factors_past_2_to_the_31_cells_are_read(tmp_path):
    """The recommenders, the count models and `Vectors` share these kernels."""
    rows = np.array([0, 2**25 + 5], np.int32)
    matrix = np.memmap(tmp_path / "holes", np.float32, "w+", shape=(rows[1] + 1, 64))
    matrix[rows] = [[1], [2]]
    assert _core.pair_products(matrix, rows, matrix, rows, parallel()).tolist() == [64, 256]
    _core.take_rows(
        matrix, rows.astype(np.int64), taken := np.zeros((2, 64), np.float32), parallel()
    )
    assert taken[:, 0].tolist() == [1, 2]


def test_ctrl_c_reaches_the_calls_without_epochs(tmp_path):
    X, frame = curved_rows(3000), pd.DataFrame(taste_table())
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    pca, counts = sn.PCA().fit(X), sn.cooccurrence(mixed_sentences())
    pca.save(tmp_path / "model")
    for call in (
        lambda: sn.RBFFeatures(500).fit_transform(X),
        lambda: sn.KernelPCA().fit(X),
        lambda: sn.CooccurrenceSVD(4).fit(counts),
        lambda: sn.TableModel(sn.KMeans()).fit(path),
        lambda: sn.Interactions.read(path),
        lambda: pca.transform(X),
        lambda: (pca.save(tmp_path / "model"), sn.load(tmp_path / "model")),
    ):
        with interrupted(0.05):
            while True:
                call()
    assert sn.load(tmp_path / "model").n_components_ == 2
