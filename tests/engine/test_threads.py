"""The parallel loop among other threads and libraries. Each case needs a process of its own."""

import sys

import pytest

from shallownet import _core
from shallownet.engine.threads import count_threads
from tests.support import run_python

SETUP = """
import os, threading, time, numpy as np, shallownet as sn
corpus = sn.Corpus(np.random.default_rng(0).integers(5000, size=(5000, 100)), n_threads=1)
"""


@pytest.mark.parametrize(
    "work",
    [
        "while True: vectors.most_similar(1)",
        "sn.Word2Vec(epochs=10**6, progress=True).fit(corpus)",
    ],
)
def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_kernel(work):
    result = run_python(
        f"""{SETUP}
vectors = sn.Vectors(range(50_000), np.ones((50_000, 100)))
def work():
    {work}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
"""
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_one_thread_means_one():
    result = run_python(
        f"""{SETUP}
before = len(os.listdir("/proc/self/task"))
sn.Word2Vec(epochs=1, n_threads=1).fit(corpus)
print(len(os.listdir("/proc/self/task")) - before)
"""
    )
    assert result.stdout.strip() == "0"


@pytest.mark.skipif(_core.THREADING != "openmp" or "Clang" in _core.COMPILER, reason="libgomp")
def test_fork_after_another_library_has_used_openmp():
    result = run_python(
        f"""{SETUP}
import ctypes, signal
body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL(sn._core.__file__).GOMP_parallel(body, None, 2, 0)
if os.fork() == 0:
    signal.alarm(60)
    sn.Word2Vec(epochs=1, n_threads=2).fit(corpus)
    os._exit(0)
print(os.wait()[1])
"""
    )
    assert result.stdout.strip() == "0"


@pytest.mark.skipif(_core.THREADING != "openmp" or "Clang" in _core.COMPILER, reason="libgomp")
def test_fork_after_another_copy_of_openmp_is_loaded(tmp_path):
    """As PyTorch loads its own, for all to see."""
    result = run_python(
        f"""{SETUP}
import ctypes, shutil, signal, threadpoolctl
[ours] = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
ctypes.CDLL(shutil.copy(ours["filepath"], {str(tmp_path / "other.so")!r}), ctypes.RTLD_GLOBAL)
sn.Word2Vec(epochs=1, n_threads=2).fit(corpus)
if os.fork() == 0:
    signal.alarm(20)
    sn.Word2Vec(epochs=1, n_threads=2).fit(corpus)
    os._exit(0)
print(os.wait()[1])
"""
    )
    assert result.stdout.strip() == "0", result.stderr


@pytest.mark.parametrize(
    ("setting", "most"), [("1", 1), ("4,2", None), ("0", None), ("9999", None)]
)
def test_the_default_keeps_within_omp_num_threads(monkeypatch, setting, most):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = count_threads(None)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert (count_threads(None), count_threads(3)) == (most or cores, 3)
