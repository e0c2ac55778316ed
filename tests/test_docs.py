"""The examples in the docstrings and the manual run."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from tests.support import community_edges, run_python, taste_table

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "name",
    [
        "ALS",
        "Autoencoder",
        "BPR",
        "Corpus",
        "Cooccurrence",
        "CooccurrenceSVD",
        "DeepMF",
        "DeepWalk",
        "GloVe",
        "Graph",
        "KMeans",
        "KernelPCA",
        "MeanVectors",
        "RBFFeatures",
        "SparseCoding",
        "Interactions",
        "LinearRegression",
        "LogisticRegression",
        "MatrixFactorization",
        "PCA",
        "Vectors",
        "Word2Vec",
    ],
)
def test_docstring_example(name):
    result = doctest.testmod(importlib.import_module(getattr(sn, name).__module__))
    assert result.attempted > 0
    assert result.failed == 0


def test_the_first_command_prints_nearest_words():
    result = run_python((ROOT / "examples/nearest_words.py").read_text())
    assert re.search(r"^exception +.*\b(raise|except|handle)", result.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*"))]
)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("corpus.txt", "more.txt"):
        Path(name).write_text("the king is a man\nthe queen is a woman\n" * 100)
    table = taste_table(rated=True) | {"timestamp": range(9000)}
    pd.DataFrame(table).rename(columns={"value": "rating"}).to_csv("ratings.csv", index=False)
    pd.DataFrame(taste_table()).to_parquet("plays.parquet")
    Path("questions.txt").write_text(": royal\nman king woman queen\n")
    Path("pairs.tsv").write_text("king\tqueen\t8\nking\tthe\t1\n")
    np.savetxt("edges.txt", community_edges(), "%d")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
        assert names["sn"] is sn
