"""The layers step against its formulas, and those against finite differences."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.layers.design import Design
from shallownet.layers.network import Layer, Network
from shallownet.layers.trainer import Reconstruction
from shallownet.recommenders.deep import DeepFactors
from tests.reference import layers as reference
from tests.reference.random import normal_noise, uniform_noise
from tests.support import sparse_rows

VARIANTS = {
    "relu": {},
    "sigmoid": {"activation": "sigmoid"},
    "tanh": {"activation": "tanh"},
    "linear": {"activation": "identity"},
    "overcomplete": {"widths": (5, 9), "code": "relu"},
    "deep": {"widths": (5, 7, 6, 4, 2), "activation": "tanh"},
    "tied": {"tied": True},
    "logistic": {"loss": "logistic"},
    "denoising": {"noise": 0.3, "masking": 0.2},
    "sparse": {"sparsity": 0.2, "code": "tanh"},
    "variational": {"kl": 0.7},
    "missing": {"holes": 0.3},
    "l2": {"l2": 0.1},
    "outliers": {"kl": 0.7, "outlier": 15},
    "sparse outliers": {"sparsity": 0.2, "outlier": 15},
    "all": {"tied": True, "kl": 0.7, "loss": "logistic", "holes": 0.2, "masking": 0.2, "l2": 0.1},
}


def problem(n, batch, widths=(5, 7, 3), activation="relu", loss="squared", tied=False, **extra):
    rng = np.random.default_rng(0)
    X = rng.random((n, widths[0])) * (rng.random((n, widths[0])) < 0.8)
    X[rng.random(X.shape) < extra.get("holes", 0)] = np.nan
    X[::2] *= extra.get("outlier", 1)
    design = Design(widths, activation, extra.get("code", "identity"), loss, tied, "kl" in extra)
    mean = np.full(widths[0], 0.4)
    start = (
        [(a + rng.normal(0, 0.3 / a.shape[-1] ** 0.5, a.shape)).astype("f") for a in arrays]
        for arrays in design.start(mean, rng)
    )
    encoder, decoder = design.layers(*start)
    network = Network(encoder + decoder, batch)
    network.l2 = extra.get("l2", 0)
    network.change(len(encoder) - 1, penalty=extra.get("kl", extra.get("sparsity", 0)))
    zeros = Table.of(-2 * mean[None]).padded[0]
    corruption = extra.get("noise", 0), extra.get("masking", 0)
    job = Reconstruction(
        Rows.of(X, mean, 2), loss, zeros, loss == "logistic", "holes" in extra, *corruption
    )
    return network, job, (X - mean) * 2


def train(network, job, rates, parts, threads=1):
    totals = np.zeros(2)
    for first, end in parts:
        totals += _core.train_autoencoder(
            network, job, (first, end), rates=rates, seed=5, parallel=parallel(threads)
        )
        network.count_steps(end - first)
    return totals


def slopes(objective, array):
    result = np.zeros(array.shape)
    for cell in np.ndindex(array.shape):
        old = array[cell]
        for sign in (1, -1):
            array[cell] = old + sign * 1e-6
            result[cell] += sign * objective() / 2e-6
        array[cell] = old
    return result


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_gradient_is_the_objectives(isa, variant):
    network, job, x = problem(6, 6, **VARIANTS[variant])
    stack = reference.Stack(network)
    ((rows, _, random),) = reference.batches(6, 6, (0, 0), 5)

    def objective():
        return sum(reference.reconstruct(stack, job, x[rows], random)[:2]) / 6 + stack.decay()

    *totals, pulls = reference.reconstruct(stack, job, x[rows], random)
    np.testing.assert_allclose(train(network, job, (0, 0), [(0, 1)]), totals, rtol=1e-4)
    for array, pull, mean in zip(stack.arrays, pulls, network.mean_gradients, strict=True):
        np.testing.assert_allclose(pull, -slopes(objective, array), atol=1e-6, rtol=1e-6)
        np.testing.assert_allclose(10 * mean, pull, atol=3e-5, rtol=1e-4)


@settings(max_examples=30)
@given(
    # Outliers saturate tanh, and Adam would magnify the rounding of its slope.
    st.sampled_from([name for name in VARIANTS if "outliers" not in name]),
    st.lists(st.integers(1, 70) | st.just(330), min_size=2, max_size=4),
    st.integers(1, 60),
    st.integers(1, 3),
    st.booleans(),
)
def test_an_epoch_matches_the_reference(isa, variant, widths, batch, threads, is_sparse):
    # A ReLU that rounding takes across zero would change a whole step of Adam.
    options = {"activation": "tanh"} | VARIANTS[variant] | {"widths": tuple(widths)}
    n = 3 * batch - (batch > 1)
    network, job, x = problem(n, batch, **options)
    rng = np.random.default_rng(1)
    for index, layer in enumerate(network.layers):
        if layer.biases.size and not layer.tied and index != 1:
            inputs = layer.weights.shape[1]
            U = 0.9 * np.linalg.qr(rng.normal(size=(inputs, min(inputs, 16))))[0].T
            network.change(index, damper=np.array(U, "f", order="C"))
    if is_sparse:
        job = job._replace(rows=job.rows._replace(X=sparse.csr_array(job.rows.X)))
    stack, totals = reference.Stack(network), np.zeros(2)
    for rows, rate, random in reference.batches(n, batch, (0.02, 0.01), 5):
        *own, pulls = reference.reconstruct(stack, job, x[rows], random)
        stack.adam(pulls, rate)
        totals += own
    got = train(network, job, (0.02, 0.01), [(0, 1), (1, 3)], threads)
    np.testing.assert_allclose(got, totals, rtol=1e-3)
    for array, expected in zip(network.arrays, stack.arrays, strict=True):
        assert np.mean(np.abs(array - expected) > 2e-5) < 0.01
    outputs = _core.apply_layers(network.layers, job.rows, parallel(threads))
    expected = reference.Stack(network).forward(np.nan_to_num(x))[0][-1]
    np.testing.assert_allclose(outputs, expected, atol=1e-4, rtol=1e-4)


def test_the_bits_do_not_depend_on_the_threads(isa):
    results = []
    for threads in (1, 2, 5):
        network, job, _ = problem(300, 100, (90, 50, 20), **VARIANTS["all"])
        train(network, job, (0.01, 0), [(0, 3)], threads)
        results.append(network.arrays)
    np.testing.assert_equal(results[1:], results[:1] * 2)


def test_the_noise_has_its_distribution():
    keys = np.random.default_rng(0).integers(2**63, size=300).tolist()
    for noise, mean, variance in ((normal_noise, 0, 1), (uniform_noise, 0.5, 1 / 12)):
        cells = np.array([noise(key, 300) for key in keys])
        assert (cells.mean(), cells.var()) == pytest.approx((mean, variance), abs=0.015)
        assert abs(np.corrcoef(cells[:, 1:].ravel(), cells[:, :-1].ravel())[0, 1]) < 0.015


def deep_problem(users, items, widths, batch, groups, activation):
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(users, items)) * (rng.random((users, items)) < 0.7)
    ratings[0] = 0
    layers = [
        Layer.of(rng.normal(0, a**-0.5, (b, a)), rng.normal(0, 0.1, b), activation)
        for a, b in pairwise(widths)
    ]
    shapes = (users, widths[0]), (items, widths[-1]), users, items, users, items
    state = [rng.normal(0, 0.2, shape).astype("f") for shape in shapes]
    state[4:] = map(np.abs, state[4:])
    bounds = np.linspace(0, items, groups + 1).astype(np.int32)
    job = DeepFactors(sparse_rows(ratings), *map(Table.of, state[:2]), *state[2:], bounds, 20)
    doubles = [array.astype(float) for array in state]
    return Network(layers, batch), job, np.where(ratings, ratings, np.nan), doubles


@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])
def test_deep_factors_follow_the_gradient(isa, activation):
    network, job, ratings, state = deep_problem(5, 6, (3, 4, 2), 5, 1, activation)
    stack, rated = reference.Stack(network), ~np.isnan(ratings)
    rows, items, user_biases, item_biases, user_l2, item_l2 = state

    def objective():
        h = stack.forward(rows)[0][-1]
        errors = ratings - h @ items.T - user_biases[:, None] - item_biases
        penalty = rated.sum(1) * user_l2 @ ((h**2).sum(1) + user_biases**2)
        penalty += rated.sum(0) * item_l2 @ ((items**2).sum(1) + item_biases**2)
        return (np.nansum(errors**2) + penalty) / 2

    rate = 2e-4
    job.run_epoch(network, Epoch((rate, rate), 5, parallel(1)))
    for array, mean in zip(stack.arrays, network.mean_gradients, strict=True):
        np.testing.assert_allclose(10 * mean, -slopes(objective, array) / 5, atol=1e-3)
    user_rates = 20 * rate / np.maximum(rated.sum(1), 1) / (1 + user_l2)
    for moved, array, rates in (
        (job.users.weights, rows, user_rates[:, None]),
        (job.user_biases, user_biases, user_rates),
        (job.items.weights, items, rate),
        (job.item_biases, item_biases, rate),
    ):
        np.testing.assert_allclose((moved - array) / rates, -slopes(objective, array), atol=1e-2)


@settings(max_examples=20)
@given(
    st.integers(2, 50),
    st.integers(1, 40),
    st.lists(st.integers(1, 70), min_size=2, max_size=3),
    st.integers(1, 40),
    st.integers(1, 3),
)
def test_deep_factors_match_the_reference(isa, users, items, widths, batch, threads):
    network, job, ratings, state = deep_problem(users, items, widths, batch, 2, "tanh")
    stack, total = reference.Stack(network), 0
    for rows, rate, _ in reference.batches(users, batch, (0.01, 0.005), 5):
        loss, pulls = reference.rate_users(stack, ratings, state, rows, rate, 20)
        stack.adam(pulls, rate)
        total += loss
    loss = job.run_epoch(network, Epoch((0.01, 0.005), 5, parallel(threads)))
    assert loss == pytest.approx(total, rel=1e-3)
    moved = job.users.weights, job.items.weights, job.user_biases, job.item_biases
    for array, expected in zip([*moved, *network.arrays], state[:4] + stack.arrays, strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-3)
