"""The benchmarks' graphs, real or generated, and the quality of node vectors."""

import lzma
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

import shallownet as sn
from bench.harness import Quality, Setting

_COMMUNITIES = 20
_SPLITS = 5


def edge_file(name: str, setting: Setting) -> Path:
    """Plain text. Without the data folder, a generated graph stands in for a real one."""
    path = setting.scratch / f"{name}.tsv"
    if path.exists():
        return path
    if _is_real(name, setting):
        path.write_bytes(
            lzma.decompress(Path(f"{setting.data}/graphs/{name}-edges.tsv.xz").read_bytes())
        )
        return path
    # Degrees follow a power law, and most edges stay within a community: a remainder.
    nodes = int((1_000_000 if name == "large" else 10_000) * setting.scale) + 100
    rng = np.random.default_rng(0)
    a, b = (nodes * rng.random((2, 20 * nodes)) ** 2.5).astype(np.int32)
    b += (a - b) % _COMMUNITIES * (rng.random(len(a)) < 0.6)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    pyarrow.csv.write_csv(pa.table({"a": a, "b": b}), path, options)
    return path


def _is_real(name: str, setting: Setting) -> bool:
    return setting.data is not None and name != "large"


def node_quality(name: str, setting: Setting, vectors: sn.Vectors) -> Quality:
    """One-vs-rest logistic regression on half the nodes. A node gets as many labels as it has."""
    warnings.simplefilter("ignore")
    if _is_real(name, setting):
        pairs = np.loadtxt(f"{setting.data}/graphs/{name}-labels.tsv.xz", int)
        pairs = pairs[[node in vectors for node in pairs[:, 0].tolist()]]
    else:
        some = np.array(list(vectors)[:: len(vectors) // 10_000 * 2 + 1])
        pairs = np.column_stack([some, some % _COMMUNITIES])
    nodes, rows = np.unique(pairs[:, 0], return_inverse=True)
    X, Y = vectors[nodes.tolist()], np.zeros((len(nodes), pairs[:, 1].max() + 1), bool)
    Y[rows, pairs[:, 1]] = True

    def scores(seed: int) -> list[Any]:
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(X)), 2)
        model = OneVsRestClassifier(LogisticRegression()).fit(X[train], Y[train])
        ranks = (-model.decision_function(X[test])).argsort(axis=1).argsort(axis=1)
        predicted = ranks < Y[test].sum(axis=1, keepdims=True)
        return [f1_score(Y[test], predicted, average=mean) for mean in ("macro", "micro")]

    with threadpool_limits(1):
        macro, micro = np.mean([scores(seed) for seed in range(_SPLITS)], axis=0)
    return {"Macro-F1": float(macro), "Micro-F1": float(micro)}
