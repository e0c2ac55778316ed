"""How soon things answer: a new process, and a long call after Ctrl-C."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import shallownet as sn
from bench.harness import Job, Setting, Trial


def _process(arguments: list[str], times: int, setting: Setting) -> Trial:
    matrix = np.random.default_rng(0).random((112_000, 100), np.float32)
    sn.Vectors((f"w{at}" for at in range(len(matrix))), matrix).save(setting.scratch / "vectors.sn")

    def run() -> float:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], cwd=setting.scratch, check=True, capture_output=True
        )
        return time.perf_counter() - start

    return Trial(lambda: median(run() for _ in range(times)), lambda _: {}, float)


def _delay(call: Callable[[], Any], after: float) -> float:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    due = time.perf_counter() + after
    signal.setitimer(signal.ITIMER_REAL, after)
    with suppress(KeyboardInterrupt):
        while True:
            call()
    return time.perf_counter() - due


def _interrupts(setting: Setting) -> Trial:
    rng, n = np.random.default_rng(0), int(300_000 * setting.scale)
    X, ids = rng.random((n, 200), np.float32), rng.integers(n // 5, size=(2, 20 * n))
    data = sn.Interactions(ids[0], ids[1], np.ones(20 * n))
    text = sn.Corpus(ids.reshape(-1, 100))
    calls: dict[str, Callable[[], Any]] = {}
    for arguments, models in (
        ((text,), "Word2Vec GloVe CooccurrenceSVD"),
        ((ids,), "DeepWalk"),
        ((data,), "ALS BPR MatrixFactorization DeepMF"),
        ((X, ids[0, :n] % 5), "LogisticRegression PCA KMeans Autoencoder SparseCoding KernelPCA"),
    ):
        calls |= {name: partial(getattr(sn, name)().fit, *arguments) for name in models.split()}

    def worst() -> tuple[float, str]:
        return max(
            (_delay(call, after), name) for name, call in calls.items() for after in (0.1, 0.7)
        )

    return Trial(worst, lambda found: {f"in {found[1]}": found[0]}, lambda found: float(found[0]))


START = Job(
    "a new process, from start to exit",
    {
        "import shallownet": partial(_process, ["-c", "import shallownet"], 5),
        "similar, 112,000 words": partial(
            _process, ["-m", "shallownet", "similar", "vectors.sn", "w1"], 5
        ),
        "demo": partial(_process, ["-m", "shallownet", "demo"], 1),
    },
    {},
)
INTERRUPT = Job(
    "the longest wait after Ctrl-C, in 14 kinds of fit", {"shallownet": _interrupts}, {}
)
