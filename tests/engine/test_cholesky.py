import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shallownet import _core
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel


@given(st.integers(1, 90))
def test_the_factor_and_its_inverse_are_numpys(isa, size):
    rows = np.random.default_rng(size).normal(size=(2 * size + 3, size))
    gram, factor, inverse = Table.of(rows.T @ rows), Table(size, size), Table(size, size)
    _core.cholesky(gram.padded, factor.padded, inverse.padded, parallel(1))
    expected = np.linalg.cholesky(gram.weights.astype(float))
    np.testing.assert_allclose(factor.weights, expected, atol=1e-5)
    np.testing.assert_allclose(inverse.weights, np.linalg.inv(expected), atol=1e-6)
