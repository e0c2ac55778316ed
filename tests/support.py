"""Data and helpers that several test files share."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from shallownet.engine.sparse import Entries
from shallownet.engine.threads import parallel

TOPICS = "abcd"
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


def topic_sentences(n=600, seed=0, words=12, length=10):
    """Sentences that each draw on one topic's words: "a0" to "a11", or "b0" to "b11", and so on."""
    rng = np.random.default_rng(seed)
    return [
        [f"{topic}{word}" for word in rng.integers(words, size=length)]
        for topic in rng.choice(list(TOPICS), n)
    ]


def mixed_sentences(n=600, seed=0, words=12):
    """The same with two stray words each, so that few pairs never meet."""
    own = topic_sentences(n, seed, words)
    return [[own[at - 1][1], *own[at], own[at - 2][2]] for at in range(n)]


def topic_purity(vectors):
    """The share of nearest neighbours that are of the word's own topic."""
    return np.mean([k[0] == other[0] for k in vectors for other, _ in vectors.most_similar(k, n=5)])


def taste_table(n=9000, seed=0, users=400, items=240, rated=False):
    """Columns of user, item and value. A user likes the items of the same remainder by 4.

    Ratings are about 4 for those and 2 for others. Without `rated`, users meet few others.
    """
    rng = np.random.default_rng(seed)
    user, item = rng.integers(users, size=n), rng.integers(items, size=n)
    item = np.where(rng.random(n) < (0.3 if rated else 0.95), item // 4 * 4 + user % 4, item)
    value = 2 + 2 * (item % 4 == user % 4) + rng.choice([-0.5, 0, 0.5], n)
    return {"user": user, "item": item, "value": value if rated else rng.integers(1, 4, n)}


def community_edges(n=1500, seed=0, nodes=200):
    """A row for each edge. Most join nodes of the same remainder by 4."""
    table = taste_table(n, seed, nodes, nodes)
    return np.column_stack([table["user"], table["item"]])


def curved_rows(n=2000, d=40, seed=0, noise=0.3):
    """Noisy points on one curved surface of two dimensions."""
    mixing = np.random.default_rng(d).normal(size=(3, d))
    rng = np.random.default_rng(seed)
    place = np.column_stack([rng.normal(size=(n, 2)), np.ones(n)])
    return np.sin(place @ mixing) + noise * rng.normal(size=(n, d))


def sparse_rows(matrix):
    """The cells of a dense matrix that are not zero."""
    rows, columns = (index.astype(np.int32) for index in np.nonzero(matrix))
    entries = Entries(rows, columns, matrix[rows, columns].astype(np.float32), matrix.shape)
    return entries.compress(True, parallel(1))


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


@contextmanager
def interrupted(after=0.3):
    """Expects Ctrl-C to end a block that would otherwise run for very long."""
    # A timer signal with Ctrl-C's handler. It repeats, as a finalizer may swallow one.
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, after, 1)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
