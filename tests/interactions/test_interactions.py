import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import shallownet as sn


def rows(data):
    values = [None] * len(data) if data.values is None else data.values.tolist()
    return list(zip(data.users.tolist(), data.items.tolist(), values, strict=True))


@given(st.lists(st.one_of(st.integers(-3, 3), st.integers(), st.text(max_size=3))))
def test_ids_are_kept_exactly(ids):
    data = sn.Interactions(ids, iter(ids))
    assert data.users.tolist() == data.items.tolist() == ids
    assert data.user_ids.tolist() == sorted(set(ids), key=lambda x: (isinstance(x, str), x))


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i4", "i8", "u8"])
@pytest.mark.parametrize("size", [100, 300_000])
def test_integer_arrays_of_every_range(dtype, size):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for pool in ([low, high, 0, 5], [high, high - 9], [low, low + 9]):
        ids = np.random.default_rng(0).choice(np.array(pool, dtype), 2 * size)[::2]
        data = sn.Interactions(ids, ids)
        assert data.user_ids.tolist() == sorted(set(pool))
        assert data.users.tolist() == ids.tolist()


@pytest.mark.parametrize("ids", [["b", "007", "NA", "b", "7"], [2**62, -4, 0, -4]])
@pytest.mark.parametrize(
    "make",
    [
        np.array,
        pd.Series,
        pd.Index,
        pl.Series,
        pa.array,
        lambda x: pd.Series(x, dtype=object),
        lambda x: pd.Series(x).convert_dtypes(),
        lambda x: pd.Series([*x, x[0] * 0], dtype="category")[:-1],
        lambda x: pl.Series(x, dtype=pl.Categorical if isinstance(x[0], str) else None),
        lambda x: pa.chunked_array([pa.array(part).dictionary_encode() for part in (x[:2], x[2:])]),
    ],
)
def test_columns_of_every_library(ids, make):
    data = sn.Interactions(make(ids), make(ids))
    assert data.users.tolist() == ids
    assert data.user_ids.tolist() == sorted(set(ids))


def test_the_columns_are_copied():
    ids, values = np.arange(3), np.ones(3, np.float32)
    data = sn.Interactions(ids, ids.astype(float), values, ids)
    ids[:] = values[:] = 9
    assert rows(data) == [(0, 0, 1), (1, 1, 1), (2, 2, 1)]
    assert data.times.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1, 2], [1]), "differ in length"),
        (([1], [1], [1, 2]), "differ in length"),
        (([1, None], [1, 2]), "users must be strings or integers; got None"),
        (([1], [1.5]), "items must be strings or integers"),
        (([1], np.array([np.nan])), "got nan at position 0"),
        (([1], np.array([1e17])), "exactly"),
        (([True], [1]), "got True"),
        (([[1]], [1]), "users must be strings or integers"),
        ((np.zeros((1, 1), int), [1]), "one dimension"),
        (("ab", "ab"), "must be an array or a list"),
        ((pd.Series(["a", None]), [1, 2]), "missing entry at position 1"),
        ((pl.Series([None, 1]), [1, 2]), "missing entry at position 0"),
        (([1, 2], [1, 2], [1, np.inf]), "got inf at position 1"),
        (([1], [1], [None]), "finite"),
        (([1], [1], [1e300]), "at most"),
        (([1], [1], ["good"]), "must be numbers"),
        (([1], [1], None, ["01/02/2024"]), "times must be"),
        (([[1, 2, 3]],), "expected Interactions"),
        ((np.array([[1, 2, 3.5]]),), "may be a table or a matrix"),
        ((np.array([[0.5, np.inf]]),), "finite"),
        ((sparse.coo_array((2**31, 1)),), "at most"),
    ],
)
def test_bad_input_names_the_cause(columns, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sn.Interactions(*columns)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(make):
    day = datetime.datetime(2024, 1, 2)
    named = {"Date": [day], "Rating": [4], "movieId": [2], "note": ["x"], "User ID": ["u"]}
    data = sn.Interactions(make(named))
    assert (rows(data), data.times.tolist()) == ([("u", 2, 4)], [day])
    assert rows(sn.Interactions(make({"a": [1], "b": [2], "c": [3]}))) == [(1, 2, 3)]
    assert rows(sn.Interactions(make({"order_id": [9], "user": [1], "sku": [2]}))) == [(1, 2, None)]

    wide = make({name: [at] for at, name in enumerate("abcde")})
    assert rows(sn.Interactions.from_frame(wide, user="e", item=0, value="C")) == [(4, 0, 2)]
    for choice, message in [
        ({}, "user and item columns"),
        ({"user": "a", "item": "b"}, "which of .* holds the values"),
        ({"user": "z"}, "user='z' is not"),
        ({"user": 0, "item": 0}, "twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            sn.Interactions.from_frame(wide, **choice)


DENSE = np.array([[0, 2, 0], [0, 0, 0], [3, 0, 1]])
CELLS = [(0, 1, 2), (2, 0, 3), (2, 2, 1)]


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_sparse_format(layout, kind):
    data = sn.Interactions(getattr(sparse, f"{layout}_{kind}")(DENSE))
    assert rows(data) == CELLS
    np.testing.assert_array_equal(data.to_sparse().toarray(), DENSE)


def test_unsorted_repeated_read_only_64_bit_indices():
    arrays = np.array([2.0, 0.5, 3, 0.5]), np.array([1, 2, 0, 2]), np.array([0, 1, 1, 4])
    matrix = sparse.csr_array(arrays, shape=(3, 3))
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    assert rows(sn.Interactions(matrix)) == CELLS


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("index", [-1, 10**6])
def test_a_damaged_sparse_matrix_is_refused(part, index):
    matrix = sparse.csr_array(DENSE)
    getattr(matrix, part)[1] = index
    with pytest.raises(ValueError, match=r"ind(ex|ptr)"):
        sn.Interactions(matrix)


def test_dense_matrices():
    read = sn.Interactions.from_matrix
    assert len(read(DENSE)) == 9
    assert rows(read(np.asfortranarray(DENSE), zeros_are_missing=True)) == CELLS
    assert rows(read(np.where(DENSE, DENSE, np.nan))) == CELLS
    assert rows(read(np.ma.masked_equal(DENSE, 0))) == CELLS


def test_to_sparse_follows_the_ids_given():
    data = sn.Interactions(["a", "b", "a", "c"], [5, 6, 5, 5])
    assert data.to_sparse().toarray().tolist() == [[2, 0], [0, 1], [1, 0]]
    assert data.to_sparse(["b", "z", "a"], [6, 5]).toarray().tolist() == [[1, 0], [0, 0], [0, 2]]


def test_a_selection_has_only_its_own_ids():
    data = sn.Interactions(["a", "b", "c"], [5, 6, 7], [1, 2, 3])
    assert rows(data[data.values > 1]) == rows(data[1:]) == [("b", 6, 2), ("c", 7, 3)]
    assert data[[2]].item_ids.tolist() == [7]


def test_a_pandas_index_counts_as_columns():
    frame = pd.DataFrame({"u": [5, 6], "i": [1, 2], "clicked": [True, False]})
    expected = [(5, 1, 1), (6, 2, 0)]
    for form in (frame, frame.set_index("u"), frame.groupby(["u", "i"]).sum()):
        assert rows(sn.Interactions(sn.Interactions(form).to_frame())) == expected
    wide = pd.DataFrame([[5, 0, 3]], index=["ann"], columns=["x", "y", "z"])
    for matrix in (wide, frame.pivot(index="u", columns="i", values="clicked")):
        with pytest.raises(ValueError, match="stack"):
            sn.Interactions(matrix)
    assert len(sn.Interactions(wide.stack().dropna().reset_index())) == 3


@pytest.mark.parametrize("odd", ["z", 7, "\ud800"])
def test_many_python_strings(odd):
    ids = ["b", "a"] * 150_000 + [odd]
    assert sn.Interactions(ids, ids).users.tolist() == ids
