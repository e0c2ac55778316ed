"""What every model promises."""

import copy
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone

import shallownet as sn
from tests.cases import CASES, FIXTURES, WITH_A_FALLING_RATE
from tests.support import interrupted


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request):
    return request.param


each_with_a_rate = pytest.mark.parametrize("case", WITH_A_FALLING_RATE, ids=lambda case: case.name)


def losses(model):
    return [record["loss"] for record in model.history_]


def assert_unfitted(model):
    with pytest.raises(sn.NotFittedError, match="call fit"):
        _ = model.history_


def test_constructor_only_stores(case):
    model = case.make(epochs="many")
    assert vars(model) == model.get_params()
    assert "epochs='many'" in repr(model)
    assert clone(model).get_params() == model.get_params()
    assert model.set_params(epochs=2).epochs == 2
    with pytest.raises(ValueError, match="no parameter 'epoch'"):
        model.set_params(epoch=2)


def test_unfitted_model_says_so(case, tmp_path):
    assert_unfitted(case.make())
    with pytest.raises(sn.NotFittedError):
        case.family.answer(case.make())
    with pytest.raises(sn.NotFittedError):
        case.make().save(tmp_path / "model")


@pytest.mark.parametrize("bad", [-1e3, float("nan"), float("inf"), "nonsense", [-1]])
def test_each_bad_parameter_is_named(case, bad):
    for name in case.make().get_params():
        with pytest.raises(ValueError, match=f"^{name} must be"):
            case.fit(**{name: bad})


def test_numpy_scalars_are_parameters_too(case, tmp_path):
    model = case.fit(epochs=np.int64(2), tol=np.float32(0.01), random_state=np.uint8(1))
    model.save(tmp_path / "model")
    assert sn.load(tmp_path / "model").get_params() == model.get_params()


def test_empty_data_is_refused(case):
    with pytest.raises(ValueError, match=r"empty|0 sample"):
        case.make().fit(*case.family.empty)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_fit_learns_and_keeps_a_history(case, isa, n_threads):
    model = case.make(epochs=4, n_threads=n_threads)
    data = case.family.data(0)
    params = model.get_params()
    assert model.fit(*data) is model
    assert model.get_params() == params
    np.testing.assert_equal([*map(np.asarray, data)], [*map(np.asarray, case.family.data(0))])
    assert [record["epoch"] for record in model.history_] == [1, 2, 3, 4]
    assert all(r["seconds"] > 0 and r["validation_score"] is None for r in model.history_)
    assert 0 < losses(model)[-1] < losses(model)[0]
    for weights in case.family.weights(model):
        assert weights.flags.c_contiguous
        assert np.isfinite(weights).all()


def test_a_seed_fixes_the_bits(case, isa):
    assert case.same_weights(case.fit(), case.fit())
    assert not case.same_weights(case.fit(), case.fit(random_state=1))
    assert not case.same_weights(case.fit(random_state=None), case.fit(random_state=None))
    assert case.same_weights(*(case.fit(n_threads=4, deterministic=True) for _ in range(2)))


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_a_seed(case, generator):
    assert case.same_weights(*(case.fit(random_state=generator(3)) for _ in range(2)))


def test_watching_does_not_change_the_result(case):
    watched = case.fit(case.family.validation(1), patience=None, callback=repr, progress=True)
    assert case.same_weights(watched, case.fit())


def test_fit_starts_afresh_unless_warm(case):
    cold = case.fit().fit(*case.family.data(0))
    assert case.same_weights(cold, case.fit())
    warm = case.fit(epochs=3, warm_start=True).fit(*case.family.data(0))
    assert [record["epoch"] for record in warm.history_] == [1, 2, 3, 4, 5, 6]
    assert losses(warm)[3] < losses(warm)[0]


def test_partial_fit_starts_and_continues(case):
    model = case.make().partial_fit(*case.family.data(0))
    before = copy.deepcopy(model)
    handed_out = case.family.weights(model)
    model.partial_fit(*case.family.data(1))
    assert model.history_[: len(before.history_)] == before.history_
    assert losses(model)[len(before.history_)] < losses(model)[0]
    assert not case.same_weights(model, before)
    np.testing.assert_equal(handed_out, case.family.weights(before))


def test_callback_sees_each_epoch_and_can_stop(case):
    answers = []

    def callback(model):
        answers.append(case.family.answer(model))
        return model.history_[-1]["epoch"] == 3 or "only True stops"

    model = case.fit(epochs=10, callback=callback)
    assert len(model.history_) == len(answers) == 3
    assert answers[0] != answers[2] == case.family.answer(model)


def test_held_out_score_rises(case):
    model = case.fit(case.family.validation(1), patience=None)
    scores = [record["validation_score"] for record in model.history_]
    assert scores[-1] > scores[0]


@each_with_a_rate
@pytest.mark.parametrize(
    ("scores", "best"), [([1, 3, 2, 2, 2], 1), ([1, 3, 2, 3.05, 2], 3), ([1, 3, 2, 2, 9], 4)]
)
def test_early_stopping_cools_down_and_keeps_the_best_epoch(case, scores, best):
    answers = []

    def validation(model):
        answers.append(tuple(case.family.answer(model)))
        return scores[len(answers) - 1]

    model = case.fit(validation, epochs=10, patience=2, tol=0.1)
    assert [record["validation_score"] for record in model.history_] == scores
    assert answers.index(tuple(case.family.answer(model))) == best
    unstopped = losses(case.fit(epochs=10))
    assert losses(model)[:4] == unstopped[:4]
    assert losses(model)[4] != unstopped[4]


@pytest.mark.parametrize("score", [None, float("nan"), (1, 2)])
def test_validation_must_return_a_number(case, score):
    with pytest.raises(ValueError, match="must return a number"):
        case.fit(lambda model: score)


@each_with_a_rate
@pytest.mark.parametrize("rate", [5, 1e3, 1e30, 1e300])
def test_divergence_names_the_rate_in_that_epoch(case, isa, rate):
    model = case.make(learning_rate=rate)
    with pytest.raises(sn.DivergenceError, match=r"epoch 1 .*learning_rate=") as error:
        model.fit(*case.family.data(0))
    assert f"{rate:g}" in str(error.value)
    assert_unfitted(model)


def test_a_failed_fit_loses_nothing(case):
    model = case.fit()
    with pytest.raises(ZeroDivisionError):
        model.set_params(callback=lambda model: 1 / 0).partial_fit(*case.family.data(1))
    if case in WITH_A_FALLING_RATE:
        with pytest.raises(sn.DivergenceError):
            model.set_params(callback=None, learning_rate=1e6).partial_fit(*case.family.data(1))
    assert case.same_weights(model, case.fit())
    assert losses(model) == losses(case.fit())


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_leaves_the_model_as_it_was(case, n_threads):
    endless = "n_init" if case.cls is sn.KMeans else "epochs"  # Lloyd's iteration ends by itself
    model = case.make(n_threads=n_threads, **{endless: 10**9})
    with interrupted():
        model.fit(*case.family.data(0))
    assert_unfitted(model)


def fit_in_parallel(name):
    return losses(next(case for case in CASES if case.name == name).fit(n_threads=2))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_train_fork_train(case):
    fit_in_parallel(case.name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(fit_in_parallel, [case.name]).get(timeout=120)
    assert in_child[-1] == pytest.approx(fit_in_parallel(case.name)[-1], rel=0.1)


def test_fits_in_python_threads_do_not_interfere(case):
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: case.fit(), range(3)))
    assert all(case.same_weights(model, case.fit()) for model in models)


def test_progress_is_silent_in_a_pipe(case, capfd):
    case.fit()
    assert capfd.readouterr() == ("", "")
    case.fit(progress=True)
    out, err = capfd.readouterr()
    assert out == ""
    assert all(part in err for part in ("100%", "<00:00", "/s", "loss"))


@pytest.mark.parametrize("way", ["file", "mmap", "pickle"])
def test_a_saved_model_is_whole(case, way, tmp_path):
    model = case.fit(case.family.validation(1))
    model.save(tmp_path / "model")
    if way == "pickle":
        loaded = pickle.loads(pickle.dumps(model))
    else:
        loaded = sn.load(tmp_path / "model", mmap=way == "mmap")
    assert type(loaded) is type(model)
    np.testing.assert_equal(vars(loaded), model._state())
    assert case.family.answer(loaded) == case.family.answer(model)
    assert all(w.flags.writeable != (way == "mmap") for w in case.family.weights(loaded))

    more = case.family.data(1)
    assert case.same_weights(loaded.partial_fit(*more), model.partial_fit(*more))


def test_a_callback_and_a_generator_are_not_saved(case, tmp_path):
    case.fit(callback=lambda model: None, random_state=np.random.default_rng(0)).save(
        tmp_path / "m"
    )
    loaded = sn.load(tmp_path / "m")
    assert (loaded.callback, loaded.random_state) == (None, None)


def test_an_unfitted_model_pickles(case):
    assert pickle.loads(pickle.dumps(case.make())).get_params() == case.make().get_params()


@pytest.mark.parametrize("mmap", [False, True])
def test_files_of_every_format_version_open(case, mmap):
    paths = sorted(FIXTURES.glob(f"v*/{case.name}.sn"))
    assert paths, "run: python -m tests.fixtures.write"
    for path in paths:
        model, expected = (
            sn.load(path, mmap=mmap),
            json.loads(path.with_suffix(".json").read_text()),
        )
        assert json.loads(json.dumps(model.get_params())).items() >= expected["params"].items()
        assert losses(model) == expected["losses"]
        sums = [weights.sum(dtype=float) for weights in case.family.weights(model)]
        np.testing.assert_allclose(sums, expected["weight_sums"], rtol=1e-12)
        np.testing.assert_allclose(case.family.answer(model), expected["answer"], rtol=1e-5)
        assert losses(model.partial_fit(*case.family.data(1)))[-1] < expected["losses"][0]
