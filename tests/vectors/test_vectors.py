import pickle

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet import _core
from shallownet.engine.threads import parallel


@pytest.fixture
def vectors():
    return sn.Vectors(
        [f"w{i}" for i in range(200)], np.random.default_rng(0).normal(size=(200, 23))
    )


def test_is_a_mapping_in_row_order():
    vectors = sn.Vectors(["b", "a"], [[1, 2], [3, 4]])
    assert list(vectors.keys()) == list(vectors) == ["b", "a"]
    assert (len(vectors), vectors.dim, vectors.index("a")) == (2, 2, 1)
    assert "a" in vectors
    assert vectors.get("c") is None
    assert vectors["a"].tolist() == [3, 4]
    assert vectors[["a", "b", "a"]].tolist() == [[3, 4], [1, 2], [3, 4]]
    assert pickle.loads(pickle.dumps(vectors)) == vectors != sn.Vectors(["b", "a"], np.eye(2))
    with pytest.raises(KeyError, match="no vector for 'c'"):
        vectors["c"]


def test_changing_a_looked_up_vector_leaves_the_table(vectors):
    vectors["w0"][:] = 0
    assert vectors["w0"].all()


def test_integer_keys_are_never_positions():
    vectors = sn.Vectors(np.array([2, 0, -5]), [[1, 0], [0, 1], [1, 1]])
    assert vectors[0].tolist() == [0, 1]
    assert vectors[np.int64(2)].tolist() == [1, 0]
    assert [key for key, _ in vectors.most_similar(0)] == [-5, 2]
    assert [key for key, _ in vectors.most_similar(np.array([0, 2]))] == [-5]
    with pytest.raises(KeyError):
        vectors[1]
    with pytest.raises(KeyError, match="the keys are integers"):
        vectors["2"]


@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.float64, lambda m: np.repeat(m, 2, 1)[:, ::2], np.ndarray.tolist]
)
def test_any_matrix_layout(vectors, form):
    other = sn.Vectors(vectors.keys(), form(vectors.matrix))
    assert other == vectors
    assert other.matrix.flags.c_contiguous
    assert other.matrix.dtype == np.float32


@pytest.mark.parametrize(
    ("keys", "matrix", "error", "message"),
    [
        (["a", "a"], np.eye(2), ValueError, "'a' occurs more than once"),
        (["a"], np.eye(2), ValueError, "a row for each of the 1 keys"),
        (["a"], [1.0], ValueError, "shape"),
        (["a"], [[]], ValueError, "at least one column"),
        (["a", "b"], [[0], [np.nan]], ValueError, "'b' holds NaN"),
        (["a"], [[1e300]], ValueError, "infinity"),
        ([1.5], [[0]], TypeError, "string or an integer"),
        ("ab", np.eye(2), TypeError, "not one string"),
    ],
)
def test_bad_input_is_named(keys, matrix, error, message):
    with pytest.raises(error, match=message):
        sn.Vectors(keys, matrix)


@given(rows=st.integers(1, 50), dim=st.integers(1, 70), scale=st.sampled_from([1e-30, 1, 1e30]))
def test_nearest_kernel_matches_the_formula(isa, rows, dim, scale):
    rng = np.random.default_rng(dim)
    matrix = (scale * rng.normal(size=rows * dim + 1)).astype(np.float32)[1:].reshape(rows, dim)
    matrix.flags.writeable = False
    direction = rng.normal(size=dim)
    direction /= np.linalg.norm(direction)
    expected = matrix @ direction / np.linalg.norm(matrix.astype(float), axis=1)
    for n in (1, rows // 3 + 1, rows):
        found, cosines = zip(
            *_core.nearest(matrix, direction.astype(np.float32), n, parallel()), strict=True
        )
        assert len(set(found)) == n
        np.testing.assert_allclose(cosines, expected[list(found)], atol=1e-6)
        np.testing.assert_allclose(cosines, np.sort(expected)[::-1][:n], atol=1e-6)


def test_queries_agree_with_gensim(isa):
    vectors = sn.Vectors(
        [f"w{i}" for i in range(9000)], np.random.default_rng(0).normal(size=(9000, 50))
    )
    theirs = KeyedVectors(vectors.dim)
    theirs.add_vectors(list(vectors), vectors.matrix)
    for query in [
        {"positive": "w1"},
        {"positive": ["w1", "w2"], "negative": ["w3"]},
        {"negative": "w3"},
        {"positive": vectors["w5"]},
        {"positive": [vectors["w5"], "w6"]},
    ]:
        ours, expected = (
            dict(vectors.most_similar(**query, n=7)),
            dict(theirs.most_similar(**query, topn=7)),
        )
        assert list(ours) == list(expected)
        assert ours == pytest.approx(expected, abs=1e-6)
    assert vectors.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)


def test_zero_vectors_give_no_nan_and_ties_keep_row_order(isa):
    vectors = sn.Vectors(["zero", "x", "y"], [[0, 0], [1, 0], [-1, 0]])
    assert vectors.most_similar("zero") == [("x", 0), ("y", 0)]
    assert vectors.most_similar("zero", n=1) == [("x", 0)]
    assert vectors.most_similar("x") == [("zero", 0), ("y", -1)]
    assert vectors.similarity("zero", "x") == 0


def test_n_is_a_limit(vectors):
    assert len(vectors.most_similar(["w0", "w1"], n=10**20)) == 198
    assert vectors.most_similar("w0", n=0) == []
    assert sn.Vectors([], np.zeros((0, 2))).most_similar(np.ones(2)) == []


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ({}, ValueError, "at least one"),
        ({"positive": "missing"}, KeyError, "missing"),
        ({"positive": "w0", "n": -1}, ValueError, "n must be"),
        ({"positive": np.ones(3)}, ValueError, r"shape \(23,\)"),
        ({"positive": np.full(23, np.nan)}, ValueError, "NaN"),
        ({"positive": [0.5] * 23}, TypeError, "NumPy array"),
    ],
)
def test_a_bad_query_is_named(vectors, query, error, message):
    with pytest.raises(error, match=message):
        vectors.most_similar(**query)
