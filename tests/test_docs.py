"""The examples in the docstrings and the manual run."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from bench import page as benchmarks
from shallownet.cli.main import main
from tests.support import community_edges, taste_table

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
        "TableModel",
        "Vectors",
        "Word2Vec",
    ],
)
def test_docstring_example(name):
    result = doctest.testmod(importlib.import_module(getattr(sn, name).__module__))
    assert result.attempted > 0
    assert result.failed == 0


PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    for name in ("corpus.txt", "more.txt"):
        Path(name).write_text("the king is a man\nthe queen is a woman\n" * 100)
    table = taste_table(rated=True) | {"timestamp": range(9000)}
    pd.DataFrame(table).rename(columns={"value": "rating"}).to_csv("ratings.csv", index=False)
    pd.DataFrame(taste_table()).to_parquet("plays.parquet")
    Path("artists.tsv").write_text("id\tname\n" + "".join(f"{i}\tArtist {i}\n" for i in range(240)))
    Path("houses.csv").write_text("area,town,price\n50,a,1\n,b,3\n70,a,2\n90,b,4\n")
    posts = {"text": ["The King!", "A queen."], "label": ["m", "f"]}
    pd.DataFrame(posts).to_json("posts.jsonl", orient="records", lines=True)
    Path("questions.txt").write_text(": royal\nman king woman queen\n")
    Path("pairs.tsv").write_text("king\tqueen\t8\nking\tthe\t1\n")
    np.savetxt("edges.txt", community_edges(), "%d")


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_code_runs(page, users_files):
    text, names = (ROOT / page).read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
        assert names["sn"] is sn
    for line in re.findall(r"(?m)^\$ shallownet (.*)", text):
        assert main(shlex.split(line)) == 0, line


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\(([\w./-]+)(?:#([\w-]+))?\)", (ROOT / page).read_text("utf-8")
    ):
        target = (ROOT / page).parent / path
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [heading.replace(" ", "-") for heading in headings], path


def test_the_benchmarks_page_is_what_the_harness_saved():
    for text in (path.read_text("utf-8") for path in benchmarks.PAGES):
        assert benchmarks.rewritten(text) == text
