"""The products behind the SVD, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from shallownet.subspace.tall import Tall

FORMS = st.sampled_from(["float32", "float64", "uint8", "sparse"])
ROWS, COLUMNS, THREADS = st.integers(1, 200) | st.just(5000), st.integers(1, 90), st.integers(1, 3)
rng = np.random.default_rng(0)


def scaled_rows(n, d, form):
    """As a kernel gets them, and as it should see them."""
    X = rng.integers(1, 256, (n, d)) * (rng.random((n, d)) < 0.6)
    if form == "sparse":
        return Rows.of(sparse.csr_array(X.astype(float)), None, 0.01), X * 0.01
    centre = rng.integers(100, size=d)
    return Rows.of(X.astype(form), centre, 0.01), (X - centre) * 0.01


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5 * max(np.abs(expected).max(), 1))


@settings(max_examples=30)
@given(ROWS, COLUMNS | st.just(600), COLUMNS, FORMS, THREADS, st.integers(1, 3))
def test_products_with_the_rows(isa, n, d, k, form, threads, batches):
    rows, Z = scaled_rows(n, d, form)
    W, offset, Y = (Table.of(rng.normal(size=(height, k))) for height in (d, 1, d))
    assert_close(rows.times(W, parallel(threads), offset), Z @ W.weights + offset.weights)
    assert_close(_core.gram_matrix(rows, None, parallel(threads)), Z.T @ Z)

    shift = rng.normal(size=d).astype("f")
    taken = sum(
        _core.scatter_product(rows, shift, (i, batches, 7), W, Y, i > 0, parallel(threads))
        for i in range(batches)
    )
    assert taken == n
    assert_close(Y.weights, (Z - shift).T @ ((Z - shift) @ W.weights))


@settings(max_examples=30)
@given(ROWS, COLUMNS, COLUMNS, THREADS)
def test_products_of_tables(isa, n, j, k, threads):
    tall = Tall(parallel(threads), rng)
    A, B = tall.random(n, j), tall.random(n, k)
    M, weights = rng.normal(size=(j, k)), rng.normal(size=k)
    assert_close(tall.as_rows(A, M), (A.weights @ M).T)
    expected = A.weights @ M + B.weights * weights
    tall.mix(B, (A, M), (B, weights))
    assert_close(B.weights, expected)
    weighted = Table.of(A.weights * rng.random((n, 1)))
    assert_close(tall.gram(weighted, A), weighted.weights.T.astype(float) @ A.weights)


@given(st.integers(1, 60), st.integers(0, 30), st.integers(0, 60), st.integers(0, 12))
def test_any_table_becomes_orthonormal_and_keeps_its_span(k, extra, rank, decades):
    given = rng.normal(size=(k + extra, rank)) @ rng.normal(size=(rank, k))
    table = Table.of(given * np.logspace(0, -decades, k))
    Tall(parallel(1), rng).orthonormalize(table)
    Q = table.weights.astype(float)
    assert_close(Q.T @ Q, np.eye(k))
    np.testing.assert_allclose(Q @ (Q.T @ given), given, atol=0.05)


@pytest.mark.parametrize(("columns", "expected"), [([2, 0, 0, 1], False), ([2, 0, 1, 1], True)])
def test_repeats_are_found(isa, columns, expected):
    X = sparse.csr_array((np.ones(4), columns, [0, 2, 4]), (2, 3))
    assert _core.has_repeats(X, parallel(2)) is expected
