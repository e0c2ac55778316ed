"""Runs over every registered loss."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shallownet import _core
from tests.reference.losses import LOSSES

pytestmark = pytest.mark.parametrize("name", _core.loss_names())


def judge(name, scores, target):
    mistakes = np.array(scores, np.float32)
    return _core.judge(name, mistakes, target), mistakes


@given(
    scores=arrays(
        np.float32,
        st.tuples(st.integers(1, 5), st.integers(1, 40)),
        elements=st.floats(-30, 30, width=32),
    ),
    target=st.integers(0, 100),
)
def test_matches_the_formula(isa, name, scores, target):
    target %= scores.shape[1]
    value, mistakes = judge(name, scores, target)
    expected_value, expected_mistakes = LOSSES[name](scores.astype(float), target)
    assert value == pytest.approx(expected_value, rel=1e-5, abs=1e-5)
    np.testing.assert_allclose(mistakes, expected_mistakes, atol=2e-6)


def test_mistake_is_minus_the_derivative(isa, name):
    scores = np.random.default_rng(0).normal(size=(2, 5))
    step = 1e-2
    for at in np.ndindex(scores.shape):
        nudge = np.zeros_like(scores)
        nudge[at] = step
        slope = (judge(name, scores + nudge, 1)[0] - judge(name, scores - nudge, 1)[0]) / (2 * step)
        assert judge(name, scores, 1)[1][at] == pytest.approx(-slope, abs=1e-3)


def test_extreme_scores_stay_exact(isa, name):
    scores = np.array([[1e30, -1e30, 0], [-200, 200, 90]])
    value, mistakes = judge(name, scores, 1)
    expected_value, expected_mistakes = LOSSES[name](scores, 1)
    assert value == pytest.approx(expected_value, rel=1e-6)
    np.testing.assert_allclose(mistakes, expected_mistakes, atol=1e-6)
