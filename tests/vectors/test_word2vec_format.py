import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import shallownet as sn

BINARY = pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
SMALL = sn.Vectors(["the", "café", "3"], [[0.5, -1], [2e-3, 4], [0, 1e10]])
LINES = "the 0.5 -1\ncafé 2e-3 4\n3 0 1e10\n"


@pytest.fixture(scope="module")
def large():
    """More than one block of either format."""
    keys = [f"wörd{i}" for i in range(7999)] + [""]
    return sn.Vectors(keys, np.random.default_rng(0).normal(size=(8000, 37)))


def load(folder, data, **options):
    (folder / "vectors").write_bytes(data.encode() if isinstance(data, str) else data)
    return sn.Vectors.load_word2vec(folder / "vectors", **options)


def records(ending=b""):
    return b"".join(key.encode() + b" " + row.tobytes() + ending for key, row in SMALL.items())


@BINARY
@pytest.mark.parametrize("name", ["plain", "packed.gz"])
def test_both_ways_with_gensim(large, tmp_path, name, binary):
    path = tmp_path / name
    large.save_word2vec(path, binary=binary)
    theirs = KeyedVectors.load_word2vec_format(path, binary=binary)
    assert sn.Vectors(theirs.index_to_key, theirs.vectors) == large
    theirs.save_word2vec_format(str(path), binary=binary)
    assert sn.Vectors.load_word2vec(path) == large


@BINARY
@pytest.mark.parametrize("name", ["a.bz2", "a.xz"])
def test_compression_follows_the_suffix(tmp_path, name, binary):
    SMALL.save_word2vec(tmp_path / name, binary=binary)
    assert not (tmp_path / name).read_bytes().startswith(b"3 2")
    assert sn.Vectors.load_word2vec(tmp_path / name) == SMALL


@pytest.mark.parametrize(
    "data",
    [
        "3 2\n" + LINES,
        LINES,
        "\ufeff3 2\n" + LINES,
        "\ufeff" + LINES,
        ("3 2\n" + LINES).replace("\n", " \n"),
        ("3 2\n" + LINES).replace("\n", "\r\n"),
        ("3 2\n" + LINES).replace("\n", "\r"),
        ("3 2\n" + LINES).replace(" ", "\t"),
        ("3 2\n" + LINES).replace(" ", "  "),
        "\n" + ("3 2\n" + LINES).replace("\n", "\n\n"),
        LINES.rstrip(),
        LINES.replace("0.5", "+.5").replace("e10", "E+10").replace(" 0 ", " 1e-60 "),
        b"3 2\n" + records(),
        b"3 2\n" + records(b"\n"),
    ],
)
def test_the_format_is_recognized(tmp_path, data):
    assert load(tmp_path, data) == SMALL


@pytest.mark.parametrize("header", ["6 2\n", ""])
def test_keys_with_white_space_load(tmp_path, header):
    keys = ["route 66", "new york", ". . .", "\xa0", "a\u2028b", "\x85"]
    assert list(load(tmp_path, header + "".join(f"{key} 1 2\n" for key in keys))) == keys


@BINARY
@settings(max_examples=150)
@given(
    keys=st.lists(
        st.text(st.sampled_from("a1. \t\r\n\xa0\ufeff") | st.characters()), max_size=4, unique=True
    ),
    dim=st.integers(1, 3),
    data=st.data(),
)
def test_what_is_saved_reads_back_exactly(tmp_path, binary, keys, dim, data):
    floats = st.floats(allow_nan=False, allow_infinity=False, width=32)
    vectors = sn.Vectors(keys, data.draw(arrays(np.float32, (len(keys), dim), elements=floats)))
    SMALL.save_word2vec(tmp_path / "file")
    try:
        vectors.save_word2vec(tmp_path / "file", binary=binary)
    except ValueError:
        assert not all(key.isalpha() for key in keys)
        vectors = SMALL
    assert sn.Vectors.load_word2vec(tmp_path / "file") == vectors


@pytest.mark.parametrize(
    ("keys", "matrix", "binary", "message"),
    [
        (["new york"], [[1]], True, "cannot hold the key 'new york'"),
        (["a\nb"], [[1]], False, "cannot hold the key"),
        ([7, "7"], [[1], [2]], False, "written alike"),
        (["a 1", "b 2"], [[1], [2]], False, "ambiguous"),
        (["a"], np.frombuffer(b"1234", "<f4")[None], True, "ambiguous"),
    ],
)
def test_what_would_not_read_back_is_refused(tmp_path, keys, matrix, binary, message):
    with pytest.raises(ValueError, match=message):
        sn.Vectors(keys, matrix).save_word2vec(tmp_path / "file", binary=binary)
    assert not list(tmp_path.iterdir())


@BINARY
def test_integer_keys_come_back_on_request(tmp_path, binary):
    vectors = sn.Vectors([5, -1], np.eye(2))
    vectors.save_word2vec(tmp_path / "file", binary=binary)
    assert list(sn.Vectors.load_word2vec(tmp_path / "file")) == ["5", "-1"]
    assert sn.Vectors.load_word2vec(tmp_path / "file", key_type=int) == vectors


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings(tmp_path, encoding):
    data = ("3 2\n" + LINES).encode(encoding)
    assert load(tmp_path, data, encoding=encoding) == SMALL
    with pytest.raises(ValueError, match="encoding parameter"):
        load(tmp_path, data)


def test_a_repeated_key_keeps_its_first_vector(tmp_path):
    with pytest.warns(UserWarning, match="repeats a key 1 times, first 'the'"):
        assert load(tmp_path, LINES + "the 9 9\n") == SMALL


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no word vectors"),
        ("just some words\n", "no word vectors"),
        ("4 2\n" + LINES, "3 vectors, but its header says 4"),
        ("2 2\n" + LINES, "3 vectors, but its header says 2"),
        ("999999999999 2\n" + LINES, "header says 999,999,999,999"),
        ("3 999999999999\n" + LINES, "limit is 1 to"),
        ("3 1\n" + LINES, "header gives 1 dimensions, but its lines end in 2"),
        ("3 3\n" + LINES, "line 2: expected a key and 3"),
        (LINES + "\nshort 1\n", "line 5: .*'short 1'"),
        ("0.5 1 2\n-0.25 3 4\n", "each needs a key"),
        ("a 1 2 3\nb 1 2\n", "line 2: "),
        ("2 3\na [0.1 0.2 0.]\nb [0.4 0.5 0.]\n", "line 2: "),
        (LINES + "a nan 1\n", "line 4: .*finite"),
        (LINES + "a 1e99 1\n", "line 4: .*finite"),
        ("3 2\n" + LINES.replace(".", ","), "line 2"),
        (b"3 2\n" + records()[:-3], "cut short"),
        (b"4 2\n" + records(), "header says 4"),
        (b"1 1\na " + np.float32("nan").tobytes(), "NaN"),
    ],
)
def test_a_bad_file_is_named(tmp_path, data, message):
    with pytest.raises(ValueError, match=message) as error:
        load(tmp_path, data)
    assert str(tmp_path) in str(error.value)


def test_line_numbers_count_through_the_blocks(large, tmp_path):
    large.save_word2vec(tmp_path / "file")
    with pytest.raises(ValueError, match="line 8002: "):
        load(tmp_path, (tmp_path / "file").read_bytes() + b"bad\n")


@given(st.binary(max_size=60), st.sampled_from([b"", b"2 2\n", b"1 1\na "]))
def test_any_bytes_load_or_are_refused(tmp_path, data, start):
    try:
        vectors = load(tmp_path, start + data)
    except ValueError:
        return
    assert np.isfinite(vectors.matrix).all()


@pytest.mark.parametrize(("name", "binary"), [("a.bin", True), ("a.BIN.gz", True), ("bin", False)])
def test_the_name_chooses_binary(tmp_path, name, binary):
    SMALL.save_word2vec(tmp_path / name)
    assert sn.Vectors.load_word2vec(tmp_path / name, binary=binary) == SMALL
