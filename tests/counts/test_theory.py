"""What each factorization of the counts finds, and how skip-gram relates to them."""

import numpy as np
import pytest

import shallownet as sn
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.recommenders.blocks import Blocks
from shallownet.recommenders.factors import ITEMS, USERS, FactorTable, Form
from shallownet.recommenders.steps import Step
from tests.reference.counts import logistic_pulls, pmi
from tests.support import mixed_sentences, sparse_rows, topic_purity, topic_sentences

WORDS, K = 30, 3
PLAIN = {"window": 1, "negatives": K, "noise_exponent": 1, "subsample": 0, "random_state": 0}


@pytest.fixture(scope="module")
def text():
    """Sentences of two words, in which every pair occurs."""
    rng = np.random.default_rng(0)
    chances = np.exp(rng.normal(0, 0.7, (WORDS, WORDS)) + rng.normal(0, 0.4, (WORDS, 1))).ravel()
    pairs = rng.choice(WORDS**2, 150_000, p=chances / chances.sum())
    return sn.Corpus(np.column_stack(np.divmod(pairs, WORDS)).tolist())


@pytest.fixture(scope="module")
def counts(text):
    matrix = sn.cooccurrence(text, 1).matrix.toarray().astype(float)
    assert matrix.all()
    return matrix


def tables(model):
    inputs = getattr(model, "input_weights_", model.vectors_.matrix)
    return inputs.astype(float), model.output_weights_.astype(float)


def test_skip_grams_expected_gradient_is_that_of_weighted_logistic_factorization():
    rng = np.random.default_rng(0)
    line, (U, V) = rng.integers(4, size=40), rng.normal(size=(2, 4, 3))
    counted = sn.cooccurrence([line], 2)
    rows, counts = [counted.keys.index(word) for word in line], counted.matrix.toarray()
    noise = counts.sum(axis=0) / counts.sum()
    expected = np.zeros((2, 4, 3))
    for at, word in enumerate(rows):
        for centre in rows[max(at - 2, 0) : at] + rows[at + 1 : at + 3]:
            draws = [(centre, 1, 1), *((other, 0, K * noise[other]) for other in range(4))]
            for output, label, times in draws:
                mistake = times * (label - 1 / (1 + np.exp(-U[word] @ V[output])))
                expected[0, word] += mistake * V[output]
                expected[1, output] += mistake * U[word]
    pulls = logistic_pulls(U, V, counts, K * np.outer(counts.sum(axis=1), noise))
    np.testing.assert_allclose(pulls, expected, atol=1e-4)


@pytest.mark.parametrize("cls", [sn.Word2Vec, sn.CooccurrenceLogistic])
def test_the_kernels_follow_that_gradient(isa, text, counts, cls):
    model = cls(6, epochs=1, n_threads=1, **PLAIN).fit(text)
    rng = np.random.default_rng(0)
    for table in (getattr(model, "input_weights_", model.vectors_.matrix), model.output_weights_):
        table[:] = rng.normal(0, 0.5, table.shape)
    before = tables(model)
    epochs, draws = (1, counts.sum()) if cls is sn.Word2Vec else (80, 20_000)
    model.set_params(learning_rate=2e-6, epochs=epochs).partial_fit(text)
    # Skip-gram drops a draw that is the word to be predicted.
    others = counts.sum(axis=1, keepdims=True) - counts * (cls is sn.Word2Vec)
    pulls = logistic_pulls(*before, counts, K * others * counts.sum(axis=0) / counts.sum())
    for new, old, pull in zip(tables(model), before, pulls, strict=True):
        moved = (new - old) / 1e-6 * counts.sum() / (epochs * draws)
        assert np.linalg.norm(moved - pull) < 0.06 * np.linalg.norm(pull)


@pytest.mark.parametrize(("cls", "epochs"), [(sn.Word2Vec, 10), (sn.CooccurrenceLogistic, 150)])
def test_at_full_rank_the_scores_approach_shifted_pmi(text, counts, cls, epochs):
    U, V = tables(
        cls(WORDS + 10, epochs=epochs, learning_rate=0.03, n_threads=1, **PLAIN).fit(text)
    )
    errors = U @ V.T - (pmi(counts) - np.log(K))
    assert np.abs(errors).mean() < 0.07 < 0.3 < pmi(counts).std()


@pytest.mark.parametrize("cells", ["counts", "log", "ppmi"])
@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_svd_is_the_best_fit_to_all_cells(cells, power):
    counted = sn.cooccurrence(topic_sentences(), 2)
    N = counted.matrix.toarray().astype(float)
    target = {"counts": N, "log": np.log1p(N), "ppmi": np.maximum(pmi(N, 0.75) - np.log(2), 0)}
    U, S, Vt = np.linalg.svd(target[cells])
    model = sn.CooccurrenceSVD(4, cells=cells, shift=2, power=power).fit(counted)
    inputs, outputs = tables(model)
    np.testing.assert_allclose(inputs @ outputs.T, U[:, :4] * S[:4] @ Vt[:4], atol=1e-4 * S[0])
    np.testing.assert_allclose(np.linalg.norm(inputs, axis=0), S[:4] ** power, rtol=1e-4)


def test_a_weight_multiplies_an_entrys_loss_and_mistake(isa):
    rng = np.random.default_rng(0)
    R = rng.random((9, 40)) * (rng.random((9, 40)) < 0.7)
    blocks = Blocks(sparse_rows(R), np.count_nonzero(R, axis=0), 2, rng, parallel(1))
    blocks.add_weights()[:] = 3 * blocks.values**2
    orders = {USERS: blocks.user_order, ITEMS: blocks.item_order}
    sides = [FactorTable(side, order, Form(5), parallel(1)) for side, order in orders.items()]
    for table in sides:
        table.weights[:] = rng.normal(0, 0.3, table.weights.shape)
    U, V = (table.fitted().vectors.astype(float) for table in sides)
    loss = blocks.run_epoch(Step.on(*sides), "squared", 16, Epoch((1e-4, 1e-4), 0, parallel(2)))
    errors = R - U @ V.T
    assert loss == pytest.approx((3 * R**2 * errors**2).sum() / 2 / np.count_nonzero(R), rel=0.01)
    np.testing.assert_allclose(
        (sides[0].fitted().vectors - U) / 1e-4, 3 * R**2 * errors @ V, atol=0.03
    )


def test_at_full_rank_glove_fits_the_logarithms(text, counts):
    model = sn.GloVe(WORDS + 10, window=1, epochs=600, random_state=0).fit(text)
    U, V = tables(model)
    errors = U @ V.T + model.input_biases_[:, None] + model.output_biases_ - np.log(counts)
    assert np.abs(errors).mean() < 0.03
    np.testing.assert_allclose(model.vectors_.matrix, U + V, atol=1e-6)


@pytest.mark.parametrize("cls", [sn.GloVe, sn.CooccurrenceLogistic, sn.CooccurrenceSVD])
def test_words_of_a_topic_end_up_together(cls, tmp_path):
    cls(4, random_state=0).fit(mixed_sentences()).save(tmp_path / "model")
    assert topic_purity(sn.load(tmp_path / "model").vectors_) > 0.95
    assert cls(50, min_count=1).fit([["a", "b"], ["c"]]).vectors_.matrix.shape == (3, 50)
    with pytest.raises(ValueError, match="no sentence holds two words"):
        cls(min_count=1).fit([["a"], ["b"]])
