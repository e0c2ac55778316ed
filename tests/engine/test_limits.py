"""What a container, `ulimit` and threadpoolctl allow is all that is used."""

import math
import os
import sys

import pytest
from threadpoolctl import threadpool_limits

from shallownet import _core
from shallownet.engine import limits
from shallownet.engine.threads import count_threads, run_interruptibly
from tests.support import SANITIZED, run_python


@pytest.fixture
def container(tmp_path, monkeypatch):
    def forget():
        limits.cpu_quota.cache_clear()
        limits._memory.cache_clear()

    def enter(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        forget()

    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    yield enter
    forget()


V1 = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/docker/x", V1 | {"cpu/cpu.cfs_quota_us": "100000"}, 1),
        ("3:cpu,cpuacct:/", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, math.inf),
    ],
)
def test_a_cpu_quota_caps_the_default(container, membership, files, cores):
    container(membership, files)
    assert limits.cpu_quota() == cores
    assert count_threads(None) <= cores
    assert count_threads(4) == 4


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_memory_is_the_limit(container, name):
    container("0::/", {name: "500000000"})
    with pytest.raises(MemoryError, match=r"this needs 0\.6 GB; this process may use 0\.5 GB"):
        limits.check_bytes(600_000_000, "this")


@pytest.mark.skipif(_core.THREADING != "openmp", reason="threadpoolctl finds only OpenMP")
def test_threadpoolctl_caps_the_default():
    before = count_threads(None)
    with threadpool_limits(1):
        assert count_threads(None) == run_interruptibly(lambda: count_threads(None)) == 1
    assert count_threads(None) == before


ABSURD = """
import re, resource, numpy as np, pathlib, shallownet as sn
from scipy import sparse
rows = np.random.default_rng(0).normal(size=(30_000, 4))
wide = sparse.eye_array(9, 10**9, format="csr")
words = np.arange(20_000).reshape(-1, 10)
pairs = sn.Interactions(*[np.arange(10**5)] * 2, np.ones(10**5))
def vectors(header):
    (path := pathlib.Path(FOLDER, "v")).write_bytes(header + b"\\na 1 2\\n")
    sn.Vectors.load_word2vec(path)
als, pca = sn.ALS(1, epochs=1).fit(pairs), sn.PCA(1).fit(sparse.eye_array(3, 10**5))
recommenders = sn.ALS, sn.BPR, sn.MatrixFactorization, sn.DeepMF
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
for call in (
    lambda: sn.Word2Vec(60_000, min_count=1).fit(words),
    lambda: sn.GloVe(60_000, min_count=1).fit(words),
    lambda: sn.CooccurrenceLogistic(60_000, min_count=1).fit(words),
    lambda: sn.CooccurrenceSVD(15_000, min_count=1).fit(words),
    lambda: sn.DeepWalk(60_000).fit(words.reshape(-1, 2)),
    *(lambda cls=cls: cls(4096).fit(pairs) for cls in recommenders),
    lambda: als.recommend(n=10**5),
    lambda: als.item_vectors_.neighbors(als.item_factors_, n=10**5),
    lambda: sn.ALS().fit(sparse.coo_array(([1], ([0], [0])), (10**9, 10**9))),
    lambda: sn.LogisticRegression().fit(wide, np.arange(9)),
    lambda: sn.Autoencoder((10**5, 10**5)).fit(rows),
    lambda: sn.PCA(5).fit(wide),
    lambda: pca.inverse_transform(rows[:, :1]),
    lambda: sn.KMeans(5).fit(wide),
    lambda: sn.SparseCoding(60_000).fit(rows),
    lambda: sn.RBFFeatures(30_000).fit_transform(rows),
    lambda: sn.KernelPCA(landmarks=None).fit(rows),
    lambda: vectors(b"999999999999 2"),
    lambda: vectors(b"1 999999999999"),
):
    try:
        print("accepted", call())
    except (MemoryError, ValueError) as error:
        print("named" if re.search(r"\\d Gi?B|999,999", str(error)) else repr(error))
sn.Word2Vec(2, min_count=1, epochs=1, n_threads=1024).fit(words)
als.item_vectors_.neighbors(range(20_000), n_threads=1024)
sn.KMeans(n_threads=1024).fit(np.tile(rows, (100, 1)))
"""


@pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs ulimit -v")
def test_absurd_sizes_are_refused_by_name_under_ulimit(tmp_path):
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "2")
    result = run_python(f"FOLDER = {os.fspath(tmp_path)!r}\n{ABSURD}", **threads)
    assert result.returncode == 0, result.stderr
    assert dict(enumerate(result.stdout.splitlines())) == dict.fromkeys(range(22), "named")
