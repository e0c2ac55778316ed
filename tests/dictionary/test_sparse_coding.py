"""Codes against their optimality conditions, and atoms against planted ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

import shallownet as sn
from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from tests.reference.codes import dictionary_step, matching_pursuit


def planted(n=6000, d=20, k=40, nonzero=3, positive=False):
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(k, d))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    codes = rng.uniform(0.5, 1.5, (n, k)) * (1 if positive else rng.choice([-1, 1], (n, k)))
    codes *= rng.random((n, k)).argsort(axis=1) < nonzero
    return codes @ atoms + rng.normal(0, 0.01, (n, d)), atoms


@settings(max_examples=50)
@given(
    st.integers(1, 40),
    st.integers(1, 100),
    st.sampled_from([1e-3, 0.05, 0.5, 30]),
    st.booleans(),
    st.sampled_from(["plain", "repeated", "alike"]),
)
def test_the_lassos_optimality_conditions(isa, d, k, l1, positive, kind):
    rng = np.random.default_rng(k)
    atoms, X = rng.normal(size=(k, d)) + 3 * (kind == "alike"), rng.normal(size=(40, d))
    X[0] = 0
    atoms = atoms[rng.integers(k, size=k)] if kind == "repeated" else atoms
    model = sn.SparseCoding.from_atoms(atoms, l1, positive=positive)
    codes, D = model.transform(X), model.components_.astype(float)
    correlations = (X - codes @ D) @ D.T
    slack = 2e-5 + 4e-6 * np.abs(codes).sum(axis=1, keepdims=True)
    assert ((correlations if positive else np.abs(correlations)) <= l1 + slack).all()
    assert (np.abs(correlations - l1 * np.sign(codes)) <= slack)[codes != 0].all()
    assert not (positive and codes.min() < 0)


@given(st.integers(8, 40), st.integers(8, 100), st.integers(1, 6))
def test_matching_pursuit(isa, d, k, count):
    rng = np.random.default_rng(k)
    model = sn.SparseCoding.from_atoms(rng.normal(size=(k, d)), 1, encoder="omp", n_nonzero=count)
    X = rng.normal(size=(4, d))
    expected = [matching_pursuit(x, model.components_.astype(float), count) for x in X]
    np.testing.assert_allclose(model.transform(sparse.csr_array(X)), expected, atol=1e-4)


def test_pursuit_stops_at_an_exact_fit_and_can_be_positive():
    X, atoms = planted(50, 30, 10)
    model = sn.SparseCoding.from_atoms(np.asfortranarray(atoms), 1, encoder="omp", n_nonzero=10)
    np.testing.assert_allclose(model.transform(3 * atoms), 3 * np.eye(10), atol=1e-5)
    assert np.count_nonzero(model.transform(3 * atoms)) == 10
    expected = [optimize.nnls(atoms.T, x)[0] for x in X]
    np.testing.assert_allclose(model.set_params(positive=True).transform(X), expected, atol=1e-4)


@given(st.integers(2, 40), st.integers(1, 40), st.integers(1, 30))
def test_the_dictionarys_update(isa, d, k, n):
    rng = np.random.default_rng(k)
    X, atoms = planted(n, d, k)
    expected = atoms, np.zeros((k, k)), np.zeros((k, d))
    tables = list(map(Table.of, expected))
    for _ in range(2):
        codes = (rng.uniform(0.5, 1, (n, k)) * (rng.random((n, k)) < 0.2)).astype("f")
        expected = dictionary_step(X, codes.astype(float), 0.7, *expected)
        _core.update_dictionary(Rows(X), codes, 0.7, *tables, parallel(2))
    for table, array in zip(tables, expected, strict=True):
        np.testing.assert_allclose(table.weights, array, atol=1e-3)


@pytest.mark.parametrize(
    ("positive", "factor"), [(False, 1), (True, 1), (False, 1e-15), (False, 1e15)]
)
def test_a_planted_dictionary_is_recovered(positive, factor):
    X, atoms = planted(positive=positive)
    model = sn.SparseCoding(40, positive=positive, random_state=0).fit(X * factor)
    matches = atoms @ model.components_.T
    assert np.mean((matches if positive else np.abs(matches)).max(axis=1) > 0.99) >= 0.95
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1, rtol=1e-5)
    codes = model.transform(X * factor)
    objective = ((X * factor - model.inverse_transform(codes)) ** 2).sum() / 2 + model.l1_ * np.abs(
        codes
    ).sum()
    assert model.history_[-1]["loss"] == pytest.approx(objective / len(X), rel=0.01, abs=0)


def test_a_stream_of_small_batches():
    X, atoms = planted(20_000)
    model = sn.SparseCoding(40, random_state=0)
    for batch in np.split(X, 1000):
        model.partial_fit(batch)
    assert np.mean(np.abs(atoms @ model.components_.T).max(axis=1) > 0.98) >= 0.9


@pytest.mark.parametrize("l1", [0, 1e-5, 1e-3])
def test_nearly_dependent_atoms_give_sound_codes(isa, l1):
    rng = np.random.default_rng(0)
    model = sn.SparseCoding.from_atoms(rng.normal(size=(128, 32)).cumsum(1).cumsum(1), l1)
    X = rng.normal(size=(200, 32))
    codes = model.transform(X)
    objectives = ((X - model.inverse_transform(codes)) ** 2).sum(1) / 2 + l1 * np.abs(codes).sum(1)
    assert (objectives < (X**2).sum(1) / 2).all()
