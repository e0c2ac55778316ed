"""Runs over every registered loss, with each kind of example that it takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shallownet import _core
from tests.reference.losses import LABEL_LOSSES, TARGET_LOSSES

EACH_USE = pytest.mark.parametrize(
    ("name", "labelled"),
    [(name, False) for name in TARGET_LOSSES] + [(name, True) for name in LABEL_LOSSES],
)


def judge(name, labelled, scores, choice):
    """The kernel's value and mistakes, and the formula's. `choice` picks the target or labels."""
    mistakes = np.array(scores, np.float32)
    if labelled:
        mistakes = mistakes.ravel()
        labels = np.resize([1, 0, 1], 1 + choice % min(mistakes.size, 32))
        expected = LABEL_LOSSES[name](mistakes.astype(float), labels)
        return _core.judge_labels(name, mistakes, len(labels), labels), mistakes, *expected
    target = choice % mistakes.shape[1]
    expected = TARGET_LOSSES[name](mistakes.astype(float), target)
    return _core.judge_target(name, mistakes, target), mistakes, *expected


def test_every_loss_has_a_formula():
    assert set(_core.loss_names()) == TARGET_LOSSES.keys() | LABEL_LOSSES.keys()


def test_a_step_refuses_a_loss_of_another_kind():
    with pytest.raises(ValueError, match="no loss called sampled_softmax"):
        _core.judge_target("sampled_softmax", np.zeros((1, 2), np.float32), 0)


@EACH_USE
@given(
    scores=arrays(
        np.float32,
        st.tuples(st.integers(1, 5), st.integers(1, 40)),
        # On a grid, so that both sides agree on which side of a kink a score lies.
        elements=st.integers(-30 * 64, 30 * 64).map(lambda score: score / 64),
    ),
    choice=st.integers(0, 100),
)
def test_matches_the_formula(isa, name, labelled, scores, choice):
    value, mistakes, expected_value, expected_mistakes = judge(name, labelled, scores, choice)
    assert value == pytest.approx(expected_value, rel=1e-5, abs=1e-5)
    np.testing.assert_allclose(mistakes, expected_mistakes, rtol=1e-5, atol=2e-6)


@EACH_USE
def test_mistake_is_minus_the_derivative(isa, name, labelled):
    scores = np.random.default_rng(0).normal(size=(2, 5))
    mistakes = judge(name, labelled, scores, 2)[1].reshape(scores.shape)
    step = 1e-2
    for at in np.ndindex(scores.shape):
        nudge = np.zeros_like(scores)
        nudge[at] = step
        above, below = (judge(name, labelled, scores + sign * nudge, 2)[0] for sign in (1, -1))
        assert mistakes[at] == pytest.approx((below - above) / (2 * step), abs=1e-3)


@EACH_USE
def test_extreme_scores_stay_exact(isa, name, labelled):
    huge = 1e15 if "squared" in name else 1e30
    scores = [[-huge, 0, huge], [-200, 200, 90]]
    value, mistakes, expected_value, expected_mistakes = judge(name, labelled, scores, 0)
    assert value == pytest.approx(expected_value, rel=1e-6)
    np.testing.assert_allclose(mistakes, expected_mistakes, rtol=1e-6, atol=1e-6)
