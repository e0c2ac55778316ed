import bz2
import gzip
import io
import itertools
import lzma
import re
import sys
import weakref
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet import _core
from shallownet.storage import files
from tests.support import interrupted

TEXT = "the café is open\nthe 東京 café\nnaïve 😀 internationalization\n"
SENTENCES = [line.split() for line in TEXT.splitlines()]
SPACES = "".join(filter(str.isspace, map(chr, range(sys.maxunicode))))


def sentences_of(text, **options):
    corpus = sn.Corpus(text, **options)
    words = corpus._words(np.arange(len(corpus._counts)))
    sentences = []
    for token in corpus._tokens.tolist():
        if token & _core.STARTS_SENTENCE:
            sentences.append([])
        sentences[-1].append(words[token % _core.STARTS_SENTENCE])
    assert corpus.vocabulary() == Counter(itertools.chain(*sentences))
    return sentences


def write(folder, data, name="text.txt"):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("clean.txt", TEXT),
        ("bom.txt", "\ufeff" + TEXT),
        ("crlf.txt", TEXT.replace("\n", "\r\n")),
        ("cr.txt", TEXT.replace("\n", "\r")),
        ("tabs.txt", TEXT.replace(" ", "\t")),
        ("no-break-spaces.txt", TEXT.replace(" ", "\xa0")),
        ("unended.txt", TEXT.rstrip()),
        ("loose.txt", "\n " + TEXT.replace("\n", " \n\n").replace(" ", "  ")),
        ("text.gz", gzip.compress(TEXT.encode())),
        ("text.bz2", bz2.compress(TEXT.encode())),
        ("text.xz", lzma.compress(TEXT.encode())),
        ("TEXT.GZ", gzip.compress(("\ufeff" + TEXT).encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_file_as_users_save_it(tmp_path, name, data):
    assert sentences_of(str(write(tmp_path, data, name))) == SENTENCES


@given(
    text=st.text(st.sampled_from(SPACES + "ab\0éЖ€\u2030\u3001😀") | st.characters(codec="utf-8")),
    block=st.integers(1, 40),
)
def test_a_file_splits_as_python_does_at_any_block_size(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    text = "first " + text
    expected = [line.split() for line in re.split("[\r\n]", text) if line.split()]
    assert sentences_of(write(tmp_path, text)) == expected


def test_every_white_space_divides_and_nothing_else_does(tmp_path):
    text = "x".join(chr(code) for code in range(0x3100) if chr(code) not in "\r\n")
    assert sentences_of(write(tmp_path, text)) == [text.split()]


@pytest.mark.parametrize(
    "tokens", [st.text(st.characters(), max_size=14), st.integers(-(2**63), 2**63 - 1)]
)
@given(data=st.data())
def test_tokens_in_memory_are_kept_exactly(tokens, data):
    sentences = data.draw(st.lists(st.lists(tokens, min_size=1), min_size=1))
    assert sentences_of(sentences) == sentences


def test_words_that_differ_in_one_byte_or_in_length_differ():
    words = ["a" * n for n in range(30)] + ["\0" * n for n in range(1, 30)]
    words += ["a" * at + "b" + "a" * (n - at) for n in range(30) for at in range(n + 1)]
    assert sentences_of([words, words]) == [words, words]


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_a_large_text_on_any_number_of_threads(tmp_path, n_threads):
    rng = np.random.default_rng(0)
    words = [f"w{word}é" for word in rng.zipf(1.05, 500_000)]
    cuts = [0, *sorted(set(rng.integers(1, 200_000, 5000))), len(words)]
    sentences = [words[a:b] for a, b in itertools.pairwise(cuts)]
    path = write(tmp_path, "\n".join(map(" ".join, sentences)))
    assert sentences_of(path, n_threads=n_threads) == sentences
    assert sentences_of(sentences, n_threads=n_threads) == sentences


def test_several_files_do_not_run_together(tmp_path):
    paths = [
        write(tmp_path, "a b", "1.txt"),
        write(tmp_path, "", "2.txt"),
        write(tmp_path, "\ufeffc", "3.txt"),
    ]
    for given_as in (paths, list(map(str, paths)), iter(paths)):
        assert sentences_of(given_as) == [["a", "b"], ["c"]]
    with pytest.raises(FileNotFoundError, match=r"missing\.txt"):
        sn.Corpus([*paths, tmp_path / "missing.txt"])


def refilled_list():
    sentence = []
    for words in SENTENCES:
        sentence[:] = words
        yield sentence


@pytest.mark.parametrize(
    "make",
    [
        refilled_list,
        lambda: tuple(map(tuple, SENTENCES)),
        lambda: [iter(words) for words in SENTENCES],
        lambda: [np.array(words) for words in SENTENCES],
        lambda: [list(np.array(words)) for words in SENTENCES],
        lambda: [[], *SENTENCES, []],
        lambda: np.array(SENTENCES, dtype=object),
    ],
)
def test_any_iterable_of_token_lists(make):
    assert sentences_of(make()) == SENTENCES


def test_integer_arrays_in_any_layout():
    grid = np.arange(-6, 6, dtype=np.int16).reshape(3, 4)
    for text in (grid, np.asfortranarray(grid), list(grid), [list(row) for row in grid]):
        assert sentences_of(text) == grid.tolist()


def test_vocabulary_is_by_count_then_first_appearance():
    corpus = sn.Corpus([list("dcbbaac"), list("ae")])
    assert list(corpus.vocabulary().items()) == [("a", 3), ("c", 2), ("b", 2), ("d", 1), ("e", 1)]
    assert list(corpus.vocabulary(min_count=2)) == ["a", "c", "b"]
    assert list(corpus.vocabulary(max_vocab=2)) == ["a", "c"]
    assert corpus.n_tokens == 9


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        (["a plain string", "another"], TypeError, "split each"),
        (iter(["a plain string"]), TypeError, "split each"),
        ([["fine"], "a plain string"], TypeError, "sentence 1 is a plain string: split"),
        ([b"bytes"], TypeError, "split each"),
        ("not a path " * 100, FileNotFoundError, "split each"),
        (None, TypeError, "a corpus is"),
        ([{"text": "a b"}], TypeError, "sentence 0 is of type dict"),
        (io.StringIO("a b"), TypeError, "open file: pass its path"),
        (type("Frame", (list,), {"columns": []})(), TypeError, "data frame"),
        ("missing.txt", FileNotFoundError, r"no file missing\.txt$"),
        ([1, 2], TypeError, "sentence 0 is of type int"),
        ([["a"], None], TypeError, "sentence 1 is of type NoneType"),
        ([["a"], ["b", float("nan")]], TypeError, "sentence 1 holds nan"),
        ([[["nested"]]], TypeError, "a string or an integer"),
        ([[True]], TypeError, "a string or an integer"),
        (np.ones((2, 2)), TypeError, "a string or an integer"),
        ([["a", 1]], TypeError, "all strings or all integers"),
        ([[1], ["a"]], TypeError, "all strings or all integers"),
        ([[2**63]], ValueError, "64 signed bits"),
        ([[], []], ValueError, "empty"),
    ],
)
def test_bad_input_is_named(text, error, message):
    with pytest.raises(error, match=message):
        sn.Corpus(text)


@pytest.mark.parametrize("bad", [b"\xff rest", b"\xe2\x82 rest", b"\xe2\x82"])
@pytest.mark.parametrize("position", [0, 10, files.BLOCK_BYTES - 1, files.BLOCK_BYTES + 3])
def test_bytes_that_are_not_utf8_are_located(tmp_path, position, bad):
    with pytest.raises(
        ValueError, match=rf"text\.txt is not utf-8 text at byte {position} .*encoding"
    ):
        sn.Corpus(write(tmp_path, (b"a " * position)[:position] + bad))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_other_encodings(tmp_path, encoding):
    path = write(tmp_path, "café naïve\n".encode(encoding))
    assert sentences_of(path, encoding=encoding) == [["café", "naïve"]]


@pytest.mark.parametrize(("name", "module"), [("a.gz", gzip), ("a.bz2", bz2), ("a.xz", lzma)])
def test_a_damaged_archive_is_named(tmp_path, name, module):
    for data in (module.compress(TEXT.encode())[:-9], TEXT.encode()):
        with pytest.raises(ValueError, match=f"cannot read .*{name}"):
            sn.Corpus(write(tmp_path, data, name))


def test_an_error_in_the_iterator_propagates():
    def failing():
        yield from itertools.repeat(["a", "b"], 50_000)
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        sn.Corpus(failing())


def test_a_sentence_emptied_while_it_waits_does_no_harm():
    first = ["a", "b"]

    def vandal():
        first.clear()
        yield "c"

    assert sentences_of([first, vandal()]) == [["c"]]


@pytest.mark.parametrize("sentence", [[], ["a"] * 100])
def test_ctrl_c_stops_endless_input(sentence):
    with interrupted():
        sn.Corpus(itertools.repeat(sentence))


def test_the_builder_is_freed_when_a_bar_is_shown(monkeypatch):
    made, make = [], _core.CorpusBuilder

    def watched(*arguments):
        builder = make(*arguments)
        made.append(weakref.ref(builder))
        return builder

    monkeypatch.setattr(_core, "CorpusBuilder", watched)
    sn.Corpus(SENTENCES, progress=True)
    assert [builder() for builder in made] == [None]
