import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallownet.engine.sparse import Entries
from shallownet.engine.threads import parallel


def check(size, shape, add_up, threads, seed):
    rng = np.random.default_rng(seed)
    rows, columns = (rng.integers(side, size=size, dtype=np.int32) for side in shape)
    values = rng.integers(-3, 4, size).astype(np.float32)
    cells = {}
    for *cell, value in zip(rows.tolist(), columns.tolist(), values.tolist(), strict=True):
        cells[tuple(cell)] = value + add_up * cells.get(tuple(cell), 0)

    matrix = Entries(rows, columns, values, shape).compress(add_up, parallel(threads))
    found = zip(matrix.row_of_each_entry(), matrix.columns, matrix.values, strict=True)
    assert list(found) == sorted((*cell, value) for cell, value in cells.items())
    flipped = matrix.transposed(shape[1], parallel(threads))
    found = zip(flipped.row_of_each_entry(), flipped.columns, flipped.values, strict=True)
    assert list(found) == sorted((c, r, value) for (r, c), value in cells.items())


@given(st.integers(0, 200), st.integers(1, 20), st.integers(1, 20), st.booleans())
def test_compress_sorts_and_merges(size, height, width, add_up):
    check(size, (height, width), add_up, 1, size)


@pytest.mark.parametrize("add_up", [False, True])
def test_threads_keep_the_order_of_repeats(add_up):
    check(300_000, (700, 600), add_up, 3, 0)


@pytest.mark.parametrize("index", [-1, 2])
def test_an_index_out_of_range_is_refused(index):
    good, bad = np.zeros(1, np.int32), np.array([index], np.int32)
    for pair in ((good, bad), (bad, good)):
        with pytest.raises(IndexError, match="out of range"):
            Entries(*pair, None, (2, 2)).compress(True, parallel(1))
