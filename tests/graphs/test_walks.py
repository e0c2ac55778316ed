"""Walks against their exact probabilities, and as a source of the skip-gram step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import shallownet as sn
from shallownet import _core
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from tests.reference.counts import count_pairs, logistic_pulls
from tests.reference.walks import transitions

BIASES = [1e-9, 0.25, 1, 3, 1e9]


def weights(seed, n, density, directed, weighted):
    rng = np.random.default_rng(seed)
    W = (rng.random((n, n)) < density) * (2.0 ** rng.integers(-4, 5, (n, n)) if weighted else 1.0)
    W[0, 1] = 1
    return W if directed else np.triu(W) + np.triu(W, 1).T


def all_walks(W, rounds, length, p=1, q=1, seed=0, threads=2):
    walks = sn.Graph(sparse.csr_array(W))._walks(rounds, length, p, q, parallel(1))
    return walks, np.concatenate(list(walks.batches(seed, parallel(threads))))


def assert_frequencies(W, p, q):
    nodes = all_walks(W, 1500, 12, p, q)[1]
    triples = np.stack([nodes[:, :-2].ravel(), nodes[:, 1:-1].ravel(), nodes[:, 2:].ravel()])
    triples = triples[:, triples[1] >= 0]
    ended = triples[2] < 0
    np.testing.assert_array_equal(ended, ~W.any(axis=1)[triples[1]])
    seen = np.zeros((len(W),) * 3)
    np.add.at(seen, tuple(triples[:, ~ended]), 1)
    chances = transitions(W, p, q)
    expected = chances * seen.sum(axis=2, keepdims=True)
    assert not seen[chances == 0].any()
    assert (np.abs(seen - expected) <= 5 * np.sqrt(expected * (1 - chances)) + 3).all()


@pytest.mark.parametrize("q", BIASES)
@pytest.mark.parametrize("p", BIASES)
def test_transitions_have_their_exact_probabilities(p, q):
    for directed in (False, True):
        for weighted in (False, True):
            assert_frequencies(weights(0, 8, 0.5, directed, weighted), p, q)


@settings(max_examples=40)
@given(
    st.integers(2, 25),
    st.floats(0.1, 1),
    st.booleans(),
    st.booleans(),
    *[st.sampled_from(BIASES)] * 2,
)
def test_on_any_graph(n, density, directed, weighted, p, q):
    assert_frequencies(weights(n, n, density, directed, weighted), p, q)


def test_each_round_starts_at_every_node_and_the_first_step_follows_the_weights():
    W = weights(1, 11, 0.6, True, True)
    nodes = all_walks(W, 4000, 2, p=0.1, q=9)[1]
    assert (np.sort(nodes[:, 0].reshape(-1, 11)) == np.arange(11)).all()
    seen = np.zeros(W.shape)
    np.add.at(seen, tuple(nodes.T), 1 / 4000)
    np.testing.assert_allclose(seen, W / W.sum(axis=1, keepdims=True), atol=0.03)


def test_walks_depend_on_the_seed_alone():
    W = weights(0, 30, 0.2, False, True)
    one, three, other = (all_walks(W, 50, 20, 0.5, 2, *s)[1] for s in ((0, 1), (0, 3), (1, 3)))
    assert (one == three).all()
    assert (one != other).any()


@pytest.mark.parametrize(("p", "q"), [(1, 1), (1e9, 1e-9), (1, 1e9), (1e-9, 1)])
def test_a_hub_with_a_million_edges(p, q):
    leaves = np.arange(1, 1_000_001)
    walks = sn.Graph(0 * leaves, leaves)._walks(1, 10, p, q, parallel(2))
    nodes = _core.generate_walks(walks, 0, 0, 20_000, parallel(2))
    nodes = nodes[nodes[:, 0] > 0]
    assert (nodes[:, 1::2] == 0).all()
    back = 1 / p / (1 / p + 999_999 / q)
    assert np.mean(nodes[:, 0] == nodes[:, 2]) == pytest.approx(back, abs=0.002)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_step_trains_on_exactly_those_walks(isa, threads):
    walks, nodes = all_walks(weights(2, 12, 0.25, True, True), 40, 9, 0.5, 2, seed=3)
    rng = np.random.default_rng(0)
    rows = rng.permutation(12)
    # All draws are of a spare row, whose zero vector pulls on nothing.
    U, V = (np.vstack([rng.normal(size=(12, 5)), np.zeros(5)]) for _ in range(2))
    inputs, outputs, rate = Table.of(U * 1e-3), Table.of(V), 1e-7
    _, predictions = _core.train_windows(
        input=inputs.padded,
        output=outputs.padded,
        dim=5,
        hot_rows=(13, 1),
        loss="logistic",
        pool_inputs=False,
        tokens=np.zeros(0, np.uint32),
        words=np.column_stack([rows, np.full(12, 2**31)]).astype(np.uint32),
        walks=walks,
        noise=_core.alias_table(np.eye(13)[12]),
        window=1,
        max_inputs=10,
        negatives=1,
        seed=3,
        rates=(rate, rate),
        parallel=parallel(threads),
    )
    counts = count_pairs(nodes.tolist(), [*np.argsort(rows), "spare"], 1)
    assert predictions == counts.sum()
    if threads > 1:  # without locks, an update may be lost
        return
    pulls = logistic_pulls(U * 1e-3, V, counts, 0)[0]
    np.testing.assert_allclose(
        (inputs.weights - U * 1e-3) / rate, pulls, atol=0.02 * abs(pulls).max()
    )


def test_a_hub_with_one_heavy_edge():
    leaves = np.arange(1, 300_001)
    walks = sn.Graph(0 * leaves, leaves, np.where(leaves == 1, 3e7, 1))._walks(
        1, 5, 4, 1, parallel(2)
    )
    nodes = _core.generate_walks(walks, 0, 0, 300_000, parallel(2))
    after_the_heavy_edge = nodes[nodes[:, 2] == 1, 4]
    assert np.mean(after_the_heavy_edge > 1) == pytest.approx(1 / 26, abs=0.003)
