"""From an edge file to node vectors: 128 dimensions, 10 walks of 80, window 10, one epoch."""

import os
import subprocess
from functools import partial
from typing import Any

import numpy as np

import shallownet as sn
from bench.graph_data import edge_file, node_quality
from bench.harness import Job, Quality, Setting, Side, Trial

# PecanPy needs NumPy 1, so it runs in an environment of its own.
_PYTHON = os.environ.get("PECANPY_PYTHON")
_PECANPY = """
import sys, time, numba, numpy
from pecanpy import pecanpy
mode, bias, threads, edges, out = sys.argv[1:]
numba.set_num_threads(int(threads))
start = time.perf_counter()
graph = getattr(pecanpy, mode)(p=float(bias), q=float(bias), workers=int(threads))
graph.read_edg(edges, weighted=False, directed=False)
vectors = graph.embed()
numpy.savez(out, seconds=time.perf_counter() - start, nodes=graph.nodes, vectors=vectors)
"""


def race(data: str, bias: float) -> Job:
    """PecanPy takes part if PECANPY_PYTHON names an interpreter that has it."""
    modes = ["FirstOrderUnweighted"] if bias == 1 else ["SparseOTF"]
    peers: dict[str, Side] = {f"PecanPy, {m}": partial(_pecanpy, data, bias, m) for m in modes}
    return Job(
        f"{data}, p = q = {bias}",
        {"shallownet": partial(_ours, data, bias, 10)},
        peers if _PYTHON else {},
    )


def _ours(data: str, bias: float, walks: int, setting: Setting) -> Trial:
    path = edge_file(data, setting)
    model = sn.Node2Vec(p=bias, q=bias, walks=walks, n_threads=setting.threads, progress=False)
    return Trial(lambda: model.fit(path).vectors_, partial(node_quality, data, setting))


def _pecanpy(data: str, bias: float, mode: str, setting: Setting) -> Trial:
    """Its start and imports are not charged, and its memory is not measured."""
    out = setting.scratch / "pecanpy.npz"
    arguments = _PYTHON, "-c", _PECANPY, mode, bias, setting.threads, edge_file(data, setting), out

    def assess(_: Any) -> Quality:
        saved = np.load(out)
        return node_quality(data, setting, sn.Vectors(saved["nodes"].astype(int), saved["vectors"]))

    return Trial(
        lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True),
        assess,
        lambda _: float(np.load(out)["seconds"]),
    )


LARGE = Job(
    "generated, 1M nodes and 20M edges, p = q = 0.25, one walk from each node",
    {"shallownet": partial(_ours, "large", 0.25, 1)},
    {},
)
