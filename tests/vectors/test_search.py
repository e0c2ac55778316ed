"""The fused product and top-k against a full sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallownet import _core
from shallownet.engine.threads import parallel
from shallownet.vectors.search import Exclusions, ProductIndex
from tests.support import interrupted, sparse_rows


def check(queries, items, dim, n, threads=1, filtered=True):
    # Small integers make every product exact, and ties common.
    rng = np.random.default_rng(items + dim)
    V = (rng.integers(-2, 3, (items, dim)) * rng.integers(0, 9, (items, 1))).astype(np.float32)
    Q = rng.integers(-2, 3, (queries, dim)).astype(np.float32)
    allowed, denied = rng.random((2, items)) < [[1 - 0.3 * filtered], [0.2 * filtered]]
    own = rng.random((queries, items)) < rng.random((queries, 1)) * 1.2 * filtered
    exclusions = Exclusions(
        np.flatnonzero(denied).astype(np.int32),
        sparse_rows(own[::-1]),
        np.arange(queries, dtype=np.int32)[::-1].copy(),
    )
    index = ProductIndex(np.hsplit(V, [1]), np.flatnonzero(allowed).astype(np.int32))
    lists = index.search(Q, n, exclusions, parallel(threads))

    expected = []
    for scores, open_items in zip(Q @ V.T, allowed & ~denied & ~own, strict=True):
        order = np.lexsort([-(V**2).sum(axis=1), -scores])
        expected.append(order[open_items[order]][:n])
    assert lists.lengths.tolist() == list(map(len, expected))
    assert lists.rows.tolist() == [row for rows in expected for row in rows]
    users = np.repeat(np.arange(queries), lists.lengths)
    np.testing.assert_array_equal(lists.scores, (Q[users] * V[lists.rows]).sum(axis=1))


@given(
    st.integers(0, 20), st.integers(1, 300), st.integers(1, 40), st.integers(0, 70), st.booleans()
)
def test_matches_a_full_sort(isa, queries, items, dim, n, filtered):
    check(queries, items, dim, n, filtered=filtered)


@pytest.mark.parametrize(("queries", "items"), [(300, 1000), (1, 90_000), (14, 40_000)])
def test_threads_share_out_queries_or_items(isa, queries, items):
    check(queries, items, 27, 10, threads=3)


def test_parallel_vectors_survive_the_bound(isa):
    direction = np.random.default_rng(0).normal(size=(1, 50)).astype(np.float32)
    V = direction * (1 + np.arange(500, dtype=np.float32)[:, None] * 1e-8)
    found = ProductIndex([V]).search(direction, 500, Exclusions(), parallel(1))
    best = ProductIndex([V]).search(direction, 3, Exclusions(), parallel(1))
    assert best.rows.tolist() == found.rows[:3].tolist()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c(threads):
    ones = np.ones((1_000_000, 8), np.float32)
    index = ProductIndex([ones])
    with interrupted():
        index.search(ones, 1, Exclusions(), parallel(threads))


@given(st.integers(1, 70), st.integers(0, 50))
def test_pair_products(isa, dim, pairs):
    rng = np.random.default_rng(dim)
    U, V = rng.normal(size=(2, 9, dim)).astype(np.float32)
    a, b = rng.integers(-1, 9, (2, pairs), dtype=np.int32)
    expected = (U[a] * V[b]).sum(axis=1) * (a >= 0) * (b >= 0)
    np.testing.assert_allclose(_core.pair_products(U, a, V, b, parallel(1)), expected, atol=1e-5)
