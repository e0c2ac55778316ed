"""The benchmarks' tables, real or generated."""

import gzip
import json
import lzma
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bench.harness import Setting

_FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


class Table(NamedTuple):
    X: Any
    y: Any
    X_test: Any
    y_test: Any


def table(name: str, setting: Setting) -> Table:
    """Without the data folder, generated data stands in for a real set."""
    path = setting.scratch / f"{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(_make(name, setting)))
    return Table(*pickle.loads(path.read_bytes()))


def _make(name: str, setting: Setting) -> Table:
    rows = int(1_000_000 * setting.scale)
    if name == "fashion-raw":
        X, y, X_test, y_test = table("fashion", setting)
        return Table((X * 255).round(), y, (X_test * 255).round(), y_test)
    if name == "fashion" and setting.data is not None:
        return Table(*_fashion("train"), *_fashion("t10k"))
    if name.startswith("news") and setting.data is not None:
        X, y, X_test, y_test = _news(setting.data, 1 if name == "news-words" else 2)
        return (
            Table(X, y < 10, X_test, y_test < 10)
            if name == "news2"
            else Table(X, y, X_test, y_test)
        )
    if name in ("a9a", "covtype", "california") and setting.data is not None:
        return Table(*_small_table(name, setting.data / "tables") * 2)
    rng = np.random.default_rng(0)
    classes = {"fashion": 10, "news": 20}.get(name, 2)
    n = rows + rows // 10
    if name in ("dense", "regression", "fashion", "covtype", "california"):
        X = rng.normal(size=(n, 100)) @ (np.eye(100) + rng.normal(size=(100, 100)) / 20)
        spread = 0.2
    else:
        length = 50
        columns = np.sort((rows * rng.random((n, length)) ** 4).astype(np.int32))
        values = rng.random(n * length) * (3 / length) ** 0.5
        X = sparse.csr_matrix((values, columns.ravel(), np.arange(n + 1) * length), (n, rows))
        X.sum_duplicates()
        spread = 3
    scores = X @ rng.normal(0, spread, (X.shape[1], classes)) + rng.gumbel(size=(n, classes))
    y = scores[:, 0] if name in ("regression", "california") else scores.argmax(axis=1)
    return Table(X[:rows], y[:rows], X[rows:], y[rows:])


def _small_table(name: str, folder: Path) -> tuple[Any, Any]:
    """Unscaled, and scored on the training rows."""
    import pandas
    from sklearn.datasets import load_svmlight_file

    if name == "a9a":
        with lzma.open(folder / "a9a-train.svm.xz") as file:
            X, y = load_svmlight_file(file)
        return X, y > 0
    if name == "covtype":
        frame = pandas.read_csv(folder / "covtype.csv.xz").drop(columns="Id")
    else:
        frame = pandas.read_csv(folder / "california-housing.csv.xz").iloc[:, :9].dropna()
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()


def _fashion(part: str) -> tuple[Any, Any]:
    images, labels = (
        np.frombuffer(
            gzip.decompress((_FASHION / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8
        )
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 784) / np.float32(255), labels[8:]


def _news(data: Path, longest_gram: int) -> Table:
    from sklearn.feature_extraction.text import TfidfVectorizer

    parts = []
    vectorizer = TfidfVectorizer(ngram_range=(1, longest_gram))
    for part, encode in (("train", vectorizer.fit_transform), ("test", vectorizer.transform)):
        with lzma.open(data / f"tables/20news-{part}.jsonl.xz") as lines:
            posts = list(map(json.loads, lines))
        parts += [encode(post["text"] for post in posts)]
        parts += [np.unique([post["label"] for post in posts], return_inverse=True)[1]]
    return Table(*parts)
