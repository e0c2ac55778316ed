"""The factor step on blocks and on histories against NumPy, step for step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallownet import _core
from shallownet.engine.threads import parallel
from shallownet.engine.training import Epoch
from shallownet.recommenders.blocks import Blocks
from shallownet.recommenders.factors import ITEMS, USERS, FactorTable, Form, natural_order
from shallownet.recommenders.steps import Histories, Step
from tests.reference.entries import block_examples, history_examples
from tests.reference.factor import Side, labelled_step
from tests.reference.losses import LABEL_LOSSES
from tests.support import interrupted, sparse_rows

RATES = (0.03, 0.01)

forms = st.builds(Form, st.integers(1, 180), st.booleans(), st.booleans())


def random_problem(shape, form, density=0.4, l2=0.1):
    rng = np.random.default_rng(form.dim)
    tables = []
    for side in (USERS, ITEMS):
        table = FactorTable(side, natural_order(shape[side]), form, parallel(1))
        cells = rng.normal(scale=form.dim**-0.5, size=table.weights.shape)
        table.weights[:] = cells.clip(*table.bounds[:, : form.width])
        table.l2[:] = l2 * rng.random(shape[side])
        tables.append(table)
    R = rng.random(shape) * (rng.random(shape) < density)
    R[0, 0] = 0.5
    return tables, R


def blocks_of(R, groups):
    rng = np.random.default_rng(0)
    return Blocks(sparse_rows(R), np.count_nonzero(R, axis=0), groups, rng, parallel(2))


def check(tables, examples, loss, run_kernel, frozen=False):
    sides = [Side(table) for table in tables]
    total = count = 0
    for progress, row, outputs, labels in examples:
        rate = np.interp(progress, [0, 1], RATES)
        total += labelled_step(*sides, row, outputs, labels, LABEL_LOSSES[loss], rate, frozen)
        count += len(labels)
    assert run_kernel() == (pytest.approx(total / count, rel=1e-4, abs=1e-6) if count else None)
    for table, side in zip(tables, sides, strict=True):
        np.testing.assert_allclose(table.weights, side.weights, atol=2e-5)
        assert not table.padded[:, side.weights.shape[1] :].any()


@settings(max_examples=25)
@given(forms, st.integers(1, 5), st.integers(1, 32), st.integers(1, 4), st.booleans())
def test_blocks(isa, form, groups, max_observed, threads, squared):
    tables, R = random_problem((15, 70), form)
    blocks, loss = blocks_of(R, groups), "squared" if squared else "logistic"
    examples = block_examples(blocks._blocks, blocks._rows, groups, max_observed, form.dim)
    epoch = Epoch(RATES, form.dim, parallel(threads))
    check(
        tables,
        examples,
        loss,
        lambda: blocks.run_epoch(Step.on(*tables), loss, max_observed, epoch),
    )


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 6))
def test_blocks_hold_each_entry_once_and_share_no_row(users, items, groups):
    _, R = random_problem((users, items), Form(1))
    blocks = blocks_of(R, groups)
    rows = blocks.user_order.fitted_rows[blocks._rows]
    columns = blocks.item_order.fitted_rows[blocks._blocks.columns]
    rebuilt = np.zeros(R.shape)
    np.add.at(rebuilt, (rows, columns), blocks.values)
    np.testing.assert_allclose(rebuilt, R, rtol=1e-6)
    own_groups = np.divmod(blocks._blocks.row_of_each_entry(), groups)
    for index, group in zip((rows, columns), own_groups, strict=True):
        assert len(set(zip(index, group, strict=True))) == len(set(index))


def test_the_step_is_backpropagation_through_the_row_autoencoder(isa):
    """The network maps a one-hot row index, through a linear hidden layer, to that row's values."""
    form, rate = Form(7), 0.05
    tables, R = random_problem((12, 20), form, l2=0)
    blocks = blocks_of(R, groups=1)
    R = R[np.ix_(blocks.user_order.fitted_rows, blocks.item_order.fitted_rows)]

    encoder, decoder = tables[0].weights.astype(float), tables[1].weights.T.astype(float)
    for one_hot, row in zip(np.eye(len(R)), R, strict=True):
        hidden = one_hot @ encoder
        output_gradient = (hidden @ decoder - row) * (row != 0)  # a missing cell sends nothing back
        hidden_gradient = decoder @ output_gradient
        decoder -= rate * np.outer(hidden, output_gradient)
        encoder -= rate * np.outer(one_hot, hidden_gradient)

    blocks.run_epoch(Step.on(*tables), "squared", 32, Epoch((rate, rate), 0, parallel(1)))
    np.testing.assert_allclose(tables[0].weights, encoder, atol=1e-6)
    np.testing.assert_allclose(tables[1].weights, decoder.T, atol=1e-6)


def check_histories(loss, shape, form, max_observed, negatives, weighted, frozen, hot=0):
    tables, R = random_problem(shape, form, density=np.linspace(0, 1, shape[0])[:, None] ** 2)
    labels = sparse_rows(R)
    noise = _core.alias_table(np.arange(1.0, shape[1] + 1))
    weights = (labels.values * 3)[: None if weighted else 0]
    histories = Histories(loss, labels, max_observed, weights, noise, negatives)
    step = Step.on(*tables)._replace(frozen_items=frozen, hot_items=(hot, 1))
    epoch = Epoch(RATES, form.dim, parallel(1))
    examples = history_examples(histories, form.dim, frozen)
    check(tables, examples, loss, lambda: histories.run_epoch(step, epoch), frozen)


@pytest.mark.parametrize("loss", ["squared", "logistic", "pairwise_logistic", "sampled_softmax"])
@settings(max_examples=15)
@given(forms, st.integers(1, 20), st.integers(0, 5), st.booleans(), st.booleans())
def test_histories(isa, loss, form, max_observed, negatives, weighted, frozen):
    check_histories(loss, (9, 40), form, max_observed, negatives, weighted, frozen)


def test_histories_in_several_tasks_with_hot_rows(isa):
    check_histories("pairwise_logistic", (200, 150), Form(5, True), 4, 2, False, False, hot=30)


def test_ctrl_c_reaches_threads_that_wait_for_a_block():
    tables, R = random_problem((300, 300), Form(64))
    blocks = blocks_of(R, groups=2)
    with interrupted():
        while True:
            blocks.run_epoch(Step.on(*tables), "squared", 1, Epoch((0, 0), 0, parallel(4)))
