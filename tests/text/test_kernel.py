"""The word2vec kernel against NumPy, step for step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallownet import _core
from shallownet.engine.tables import Table
from shallownet.engine.threads import parallel
from tests.reference.factor import factor_step
from tests.reference.losses import TARGET_LOSSES
from tests.reference.windows import window_examples
from tests.support import interrupted


class Problem:
    """Random tables and text, with some words out of the vocabulary and some subsampled."""

    def __init__(
        self, dim=7, tokens=300, rows=20, sentence=12, window=5, negatives=5, pooled=False, seed=0
    ):
        rng = np.random.default_rng(seed)
        self.ids = rng.integers(rows + 2, size=tokens)
        self.starts = rng.random(tokens) < 1 / sentence
        self.starts[0] = True
        self.words = np.zeros((rows + 2, 2), np.uint32)
        self.words[2:, 0] = rng.permutation(rows)
        self.words[2:, 1] = np.minimum(rng.random(rows) * 2, 1) * 2**31
        self.tables = Table(rows, dim), Table(rows, dim)
        for table in self.tables:
            table.weights[:] = rng.normal(scale=dim**-0.25 / 2, size=(rows, dim))
        self.loss = "logistic" if negatives else "softmax"
        self.pooled = pooled
        noise = _core.alias_table(rng.random(rows) + 0.01)
        self.source = {
            "noise": noise,
            "window": window,
            "max_inputs": 2 * window if pooled else 10,
            "negatives": negatives,
            "seed": seed,
        }

    def run_kernel(self, rates, threads=1, hot_rows=(0, 1)):
        return _core.train_windows(
            input=self.tables[0].padded,
            output=self.tables[1].padded,
            dim=self.tables[0].weights.shape[1],
            hot_rows=hot_rows,
            loss=self.loss,
            pool_inputs=self.pooled,
            tokens=(self.ids + self.starts * _core.STARTS_SENTENCE).astype(np.uint32),
            words=self.words,
            rates=rates,
            parallel=parallel(threads),
            **self.source,
        )

    def check(self, rates=(0.02, 0.005), threads=1, atol=2e-5, hot_rows=(0, 1)):
        U, V = (table.weights.astype(float) for table in self.tables)
        expected = np.zeros(2)
        for progress, *example in window_examples(
            self.ids, self.starts.cumsum(), self.words, **self.source
        ):
            rate = np.interp(progress, [0, 1], rates)
            expected += factor_step(U, V, *example, TARGET_LOSSES[self.loss], rate, self.pooled)

        total, predictions = self.run_kernel(rates, threads, hot_rows)
        assert predictions == expected[1]
        assert total == pytest.approx(expected[0], rel=max(atol, 1e-5), abs=1e-5)
        for table, weights in zip(self.tables, (U, V), strict=True):
            np.testing.assert_allclose(table.weights, weights, atol=atol)
            assert not table.padded[:, weights.shape[1] :].any()


POOLING = pytest.mark.parametrize("pooled", [False, True], ids=["skipgram", "cbow"])
NEGATIVES = pytest.mark.parametrize("negatives", [5, 15, 0])


@POOLING
@NEGATIVES
@pytest.mark.parametrize("dim", [1, 7, 16, 33, 100, 300])
def test_matches_the_reference(isa, dim, negatives, pooled):
    Problem(dim=dim, negatives=negatives, pooled=pooled).check()


@settings(max_examples=40)
@given(
    dim=st.integers(1, 40),
    tokens=st.integers(1, 200),
    rows=st.integers(1, 40),
    sentence=st.integers(1, 50),
    window=st.integers(1, 20),
    negatives=st.integers(0, 20),
    pooled=st.booleans(),
    seed=st.integers(0, 2**64 - 1),
)
def test_matches_the_reference_at_any_shape(isa, **shape):
    Problem(**shape).check()


@POOLING
@pytest.mark.parametrize("sentence", [2, 30, 10**9])
def test_windows_reach_across_tasks(isa, sentence, pooled):
    Problem(tokens=6500, rows=200, sentence=sentence, window=8, pooled=pooled).check()


@POOLING
@pytest.mark.parametrize("threads", [2, 7])
def test_threads_share_one_long_sentence_and_miss_no_example(isa, threads, pooled):
    Problem(tokens=12_000, sentence=10**9, pooled=pooled).check((0, 0), threads, atol=0)


@POOLING
@NEGATIVES
def test_one_threads_copies_of_hot_rows_change_nothing(isa, negatives, pooled):
    Problem(tokens=2000, negatives=negatives, pooled=pooled).check(hot_rows=(12, 1))


@POOLING
@pytest.mark.parametrize("hot_rows", [(0, 1), (100, 1), (300, 0.5)])
def test_threads_add_up_their_changes(isa, pooled, hot_rows):
    # At a small rate the order of the updates hardly matters, but a thread's share would.
    problem = Problem(tokens=30_000, rows=300, pooled=pooled)
    before = problem.tables[1].weights.copy()
    problem.run_kernel((1e-4, 1e-4), threads=2, hot_rows=hot_rows)
    serial = Problem(tokens=30_000, rows=300, pooled=pooled)
    serial.run_kernel((1e-4 * hot_rows[1],) * 2)
    change, expected = (p.tables[1].weights - before for p in (problem, serial))
    # Racing threads lose a few updates. A wrong share would be off by half or more.
    assert np.linalg.norm(change - expected) < 0.3 * np.linalg.norm(expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_is_heard_inside_one_long_task(threads):
    problem = Problem(dim=64, tokens=2048, rows=100_000, sentence=10**9, window=1000, negatives=0)
    with interrupted():
        problem.run_kernel((0.01, 0.01), threads)


def test_the_floating_point_mode_is_restored():
    Problem(tokens=5000).run_kernel((0.01, 0.01), threads=2)
    assert np.float32(1e-38) * np.float32(0.01) > 0


def test_rows_past_2_to_the_31_cells_are_reached():
    # Untouched pages take no memory.
    rows, dim = 2**15 + 2, 2**16
    try:
        cells = np.zeros(rows * dim + 16, np.float32)
    except MemoryError:
        pytest.skip("needs 8 GB of address space")
    table = cells[-cells.ctypes.data % 64 // 4 :][: rows * dim].reshape(rows, dim)
    table[-2:] = 1e-3
    _, predictions = _core.train_windows(
        input=table,
        output=table,
        dim=dim,
        hot_rows=(0, 1),
        loss="logistic",
        pool_inputs=False,
        tokens=np.array([_core.STARTS_SENTENCE, 1], np.uint32),
        words=np.array([[rows - 2, 2**31], [rows - 1, 2**31]], np.uint32),
        noise=_core.alias_table(np.r_[1.0, np.zeros(rows - 1)]),
        window=1,
        max_inputs=2,
        negatives=1,
        seed=0,
        rates=(0.1, 0.1),
        parallel=parallel(1),
    )
    assert predictions == 2
    assert (table[-2:] > 1e-3).all()
    assert not table[1].any()
