import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallownet import _core
from shallownet.engine.tables import RowOrder, Table, check_memory
from shallownet.engine.threads import parallel


@pytest.mark.parametrize("dim", [1, 15, 16, 100])
def test_rows_are_whole_cache_lines_and_export_drops_the_padding(dim):
    table = Table(9000, dim)
    assert table.padded.ctypes.data % 64 == table.padded.strides[0] % 64 == 0
    _core.fill_uniform(table.weights, 0.5, 1, parallel(3))
    assert not table.padded[:, dim:].any()
    exported = table.export(RowOrder.by_visits(np.ones(9000)), parallel(3))
    assert exported.flags.c_contiguous
    np.testing.assert_array_equal(exported, table.weights)


def test_training_puts_the_most_visited_rows_first_and_export_puts_them_back():
    table, order = Table(4, 1), RowOrder.by_visits(np.array([2.0, 1, 3, 9]))
    table.load(np.array([[10], [11], [12]], np.float32), order, parallel())
    assert table.weights.ravel().tolist() == [0, 12, 10, 11]
    assert table.export(order, parallel()).ravel().tolist() == [10, 11, 12, 0]


def test_fill_is_uniform_and_independent_of_threads():
    one, many = np.empty((2, 5000, 100), np.float32)
    _core.fill_uniform(one, 2, 7, parallel(1))
    _core.fill_uniform(many, 2, 7, parallel(5))
    np.testing.assert_array_equal(one, many)
    np.testing.assert_allclose(np.quantile(one, [0, 0.25, 0.5, 1]), [-2, -1, 0, 2], atol=0.01)
    assert len(np.unique(one, axis=0)) == len(one)


@pytest.mark.parametrize("value", [-7, np.inf, np.nan])
def test_largest_magnitude_misses_nothing(value):
    matrix = np.ones((5000, 99), np.float32)
    matrix[4321, 98] = value
    np.testing.assert_equal(_core.largest_magnitude(matrix, parallel(2)), abs(value))


def test_a_table_beyond_memory_is_refused_by_size():
    with pytest.raises(MemoryError, match="1,000,000,000 rows"):
        check_memory(10**9, 60_000)


@given(st.lists(st.floats(0, 1e12), min_size=1, max_size=50).filter(lambda w: sum(w) > 0))
def test_alias_table_holds_the_exact_distribution(weights):
    thresholds, aliases = _core.alias_table(np.array(weights)).T
    own = thresholds / 2**32
    mass = own + np.bincount(aliases, 1 - own, len(weights))
    np.testing.assert_allclose(mass / len(weights), np.divide(weights, sum(weights)), atol=1e-9)


@pytest.mark.parametrize("weights", [[], [0.0], [2.0, -1.0], [np.nan], [np.inf]])
def test_alias_table_refuses_what_is_no_distribution(weights):
    with pytest.raises(ValueError, match="weights must be"):
        _core.alias_table(np.array(weights))
