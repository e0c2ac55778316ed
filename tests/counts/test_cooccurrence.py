"""The counts, against counting by hand and in NumPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from tests.reference.counts import DECAYS, count_pairs


def test_the_textbook_example():
    text = ["I like deep learning .", "I like NLP .", "I enjoy flying ."]
    counts = sn.cooccurrence([line.split() for line in text], window=1)
    ones = "I/enjoy like/deep like/NLP enjoy/flying deep/learning learning/. NLP/. flying/."
    expected = {("I", "like"): 2} | {tuple(pair.split("/")): 1 for pair in ones.split()}
    assert len(counts.keys) == 8
    for a in counts.keys:
        for b in counts.keys:
            assert counts[a, b] == expected.get((a, b), expected.get((b, a), 0))


@given(
    st.lists(st.lists(st.integers(0, 12), max_size=20), max_size=10),
    st.integers(1, 8),
    st.sampled_from(list(DECAYS)),
    st.integers(1, 3),
    st.integers(1, 15),
)
def test_any_text(sentences, window, decay, min_count, max_vocab):
    sentences = [*sentences, [0, 0, 0]]
    counts = sn.cooccurrence(
        sentences, window, decay=decay, min_count=min_count, max_vocab=max_vocab
    )
    assert dict(zip(counts.keys, counts.counts, strict=True)) == sn.Corpus(sentences).vocabulary(
        min_count, max_vocab
    )
    expected = count_pairs(sentences, counts.keys, window, decay)
    np.testing.assert_allclose(counts.matrix.toarray(), expected, rtol=1e-6)
    assert counts.matrix.has_canonical_format
    assert counts.matrix.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("n_threads", [1, 5])
def test_one_long_line_of_many_words(n_threads):
    line = (2000 * np.random.default_rng(0).random(400_000) ** 6).astype(int).tolist()
    counts = sn.cooccurrence([line], 2, n_threads=n_threads)
    assert counts.matrix.has_sorted_indices
    assert (counts.matrix.toarray() == count_pairs([line], counts.keys, 2)).all()


def test_counts_are_saved_whole(tmp_path):
    counts = sn.cooccurrence([["a", "b", "a"]])
    counts.save(tmp_path / "counts")
    for loaded in (sn.load(tmp_path / "counts", mmap=True), pickle.loads(pickle.dumps(counts))):
        assert (loaded.keys, loaded.matrix.toarray().tolist()) == (["a", "b"], [[2, 2], [2, 0]])
    with pytest.raises(KeyError, match="'c' is not among"):
        counts["a", "c"]
