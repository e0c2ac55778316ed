import math

import numpy as np
import pytest

import shallownet as sn
from shallownet.text.rates import Draws, auto_learning_rate
from shallownet.text.vocabulary import Vocabulary
from tests.support import topic_purity, topic_sentences

SENTENCES = topic_sentences()


def fit(text=SENTENCES, **params):
    return sn.Word2Vec(**{"dim": 20, "random_state": 0, "n_threads": 1, **params}).fit(text)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("loss", ["negative_sampling", "softmax"])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_words_of_a_topic_end_up_together(model, loss, n_threads):
    text = topic_sentences(8000)
    assert topic_purity(fit(text, model=model, loss=loss, n_threads=n_threads).vectors_) == 1


def test_every_form_of_a_text_gives_the_same_vectors(tmp_path):
    (tmp_path / "text").write_text("\n".join(map(" ".join, SENTENCES)))
    corpus = sn.Corpus(SENTENCES)
    for text in (tmp_path / "text", (words for words in SENTENCES), corpus, corpus):
        assert fit(text).vectors_ == fit().vectors_


def test_integer_tokens_are_keys():
    numbers = {word: -(10**12) * at for at, word in enumerate(fit().vectors_)}
    vectors = fit([[numbers[word] for word in words] for words in SENTENCES]).vectors_
    assert vectors == sn.Vectors(numbers.values(), fit().vectors_.matrix)


def test_min_count_and_the_cap_keep_the_most_frequent():
    text = [list("aaaabbbccd")] * 2
    assert list(fit(text, min_count=4).vectors_) == ["a", "b", "c"]
    model = fit(text, min_count=1, max_vocab=2)
    assert list(model.vectors_) == ["a", "b"]
    assert model.counts_.tolist() == [8, 6]


def test_no_word_reaches_min_count():
    with pytest.raises(ValueError, match=r"no word reaches min_count=5.* 2 times"):
        fit([["a", "b", "a"]])


@pytest.mark.parametrize("text", [[["a,b"], ["c,d"]] * 50, [["a", f"rare{i}"] for i in range(50)]])
def test_text_without_a_pair_is_refused(text):
    with pytest.raises(ValueError, match="no sentence of the text holds two words"):
        fit(text)


def test_a_toy_text_is_still_trained():
    model = fit([["cat", "say", "meow"], ["dog", "say", "woof"]], min_count=1)
    assert all(record["loss"] for record in model.history_)
    assert model.output_weights_.any(axis=1).all()


def test_every_token_of_a_line_of_a_million_is_trained(tmp_path):
    (tmp_path / "line").write_text(" ".join(map(str, range(10**6))))
    model = fit(
        tmp_path / "line", dim=4, min_count=1, epochs=1, negatives=1, noise_exponent=0, n_threads=2
    )
    assert len(model.vectors_) == 10**6
    assert model.output_weights_.any(axis=1).all()


@pytest.mark.parametrize(
    ("loss", "untrained"), [("negative_sampling", 6 * math.log(2)), ("softmax", math.log(2000))]
)
def test_the_loss_is_the_mean_for_one_prediction(loss, untrained):
    text = [list(range(2000))] * 10
    model = fit(text, loss=loss, learning_rate=1e-12, epochs=2, n_threads=2)
    assert [record["loss"] for record in model.history_] == pytest.approx([untrained] * 2, rel=2e-3)


def test_subsampling_follows_the_formula():
    vocabulary = Vocabulary(["a", "b", "c"], np.array([900_000, 99_000, 1000]))
    expected = [math.sqrt(1 / 900) + 1 / 900, math.sqrt(1 / 99) + 1 / 99, 1]
    np.testing.assert_allclose(vocabulary.keep_probabilities(1e-3), expected)
    assert vocabulary.keep_probabilities(0).tolist() == [1, 1, 1]


@pytest.mark.parametrize("exponent", [0, 0.75, 1])
def test_scores_reach_the_log_odds_against_the_noise(exponent):
    # Independent words: the best score of word w is log(p(w) / (k noise(w))), given a draw that
    # is not masked for being the target.
    p = np.array([0.4, 0.3, 0.2, 0.1])
    text = np.random.default_rng(0).choice(4, size=(2000, 50), p=p)
    model = fit(text, noise_exponent=exponent, subsample=0, negatives=3, learning_rate=0.01)
    noise = p**exponent / (p**exponent).sum()
    scores = model.vectors_.matrix @ model.output_weights_.T
    np.testing.assert_allclose(scores.mean(axis=0), np.log(p / (3 * noise * (1 - p))), atol=0.06)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("words", [1, 2, 5, 50])
@pytest.mark.parametrize(
    "params",
    [{}, {"window": 100}, {"negatives": 200}, {"dim": 1}, {"dim": 1000}, {"loss": "softmax"}],
    ids=str,
)
def test_the_default_rate_is_stable(model, words, params):
    text = np.random.default_rng(0).integers(words, size=(90, 200))
    trained = fit(text, model=model, subsample=0, epochs=2, n_threads=2, **params)
    assert np.abs(trained.vectors_.matrix).max() < 20


def test_new_text_adds_words_and_keeps_the_old_rows():
    old = [words for words in topic_sentences(3000) if words[0][0] != "d"]
    model = fit(old)
    before, counts = model.vectors_, model.counts_
    model.partial_fit([words for words in topic_sentences(3000, seed=1) if words[0][0] in "cd"])
    assert list(model.vectors_)[: len(before)] == list(before)
    assert {word[0] for word in list(model.vectors_)[len(before) :]} == {"d"}
    assert topic_purity(model.vectors_) == 1
    for row, word in enumerate(before):
        assert np.array_equal(model.vectors_[word], before[word]) == (word[0] != "c")
        assert (model.counts_[row] > counts[row]) == (word[0] == "c")


def test_new_text_obeys_min_count_and_the_cap():
    model = fit(max_vocab=49)
    model.partial_fit([["a0", "x", "y", "y"]] * 5 + [["rare", "a1"]])
    assert list(model.vectors_)[48:] == ["y"]


def test_continuing_must_fit_the_model():
    with pytest.raises(ValueError, match="dim=20 with dim=21"):
        fit().set_params(dim=21).partial_fit(SENTENCES)
    with pytest.raises(TypeError, match="words are strings, but this text's tokens are integers"):
        fit().partial_fit([[1, 2]] * 10)


def test_validation_text_must_share_words():
    with pytest.raises(ValueError, match="no sentence of the validation text"):
        sn.Word2Vec().fit(SENTENCES, validation=[["x", "y"]])


@pytest.mark.parametrize("name", ["dim", "window", "negatives", "n_threads"])
def test_an_absurd_size_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} must be an integer from 1 to"):
        fit(**{name: 10**12})


def test_a_high_loss_on_new_text_is_not_divergence():
    model = fit([[i, i + 1] for i in range(0, 40, 2)] * 3000, subsample=0, loss="softmax")
    model.set_params(learning_rate=1e-6).partial_fit([[i, i + 2] for i in range(38)] * 10)
    assert model.history_[-1]["loss"] > 3 * math.log(40)


def test_the_automatic_rate_follows_the_run_and_the_step():
    rates = [auto_learning_rate(tokens, Draws(6, 0), Draws(5, 0)) for tokens in (1e3, 2e8, 1e12)]
    assert rates == [0.1, 0.05, 0.025]
    assert auto_learning_rate(2e8, Draws(6, 0), Draws(600, 0)) == pytest.approx(0.01)
    assert auto_learning_rate(2e8, Draws(6, 1), Draws(5, 1)) == pytest.approx(0.6 / 30)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_the_default_rate_is_stable_on_runs_of_one_token(model):
    text = np.repeat(np.random.default_rng(0).integers(300, size=(500, 5)), 40, axis=1)
    trained = fit(text, model=model, window=30, epochs=2, n_threads=2)
    assert trained.learning_rate_ < 0.03
    assert np.abs(trained.vectors_.matrix).max() < 20
