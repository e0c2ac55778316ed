"""`shallownet demo`: a model of each family, on data that Python and scikit-learn ship."""

import re
import time
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

import shallownet as sn

_AISLES = (
    "flour sugar butter eggs yeast vanilla cocoa cream",
    "tent stove lantern compass boots rope canteen map",
    "easel canvas brush palette charcoal varnish pastel ink",
    "spade seeds compost hose gloves shears trellis rake",
)


@click.command()
def demo() -> None:
    """Train a model of each family on built-in data."""
    for family in (_words, _nodes, _recommender, _ratings, _linear, _codes, _clusters, _kernel):
        start = time.perf_counter()
        title, *lines = family()
        click.echo(f"{click.style(title, bold=True)} ({time.perf_counter() - start:.1f} s)")
        click.echo("".join(f"  {line}\n" for line in lines))
    click.echo("On a file of your own: shallownet train --help")


def _nearest(vectors: Any, key: str, n: int) -> str:
    return ", ".join(str(other) for other, _ in vectors.most_similar(key, n=n))


def _words() -> Iterator[str]:
    from pydoc_data.topics import topics

    yield "Word2Vec and GloVe, on Python's language reference"
    paragraphs = {part for text in topics.values() for part in text.lower().split("\n\n")}
    corpus = sn.Corpus(re.findall(r"[a-z_]+", paragraph) for paragraph in sorted(paragraphs))
    # The text is short, so it takes many passes.
    vectors = sn.Word2Vec(50, epochs=40, progress=False).fit(corpus).vectors_
    for word in ("integer", "exception", "loop"):
        yield f"near {word}: {_nearest(vectors, word, 5)}"
    glove = sn.GloVe(50, epochs=100, progress=False).fit(corpus).vectors_
    yield f"near keyword, by GloVe: {_nearest(glove, 'keyword', 5)}"


def _nodes() -> Iterator[str]:
    yield "Node2Vec, on a knight's moves over a chessboard"
    squares = {(x, y): f"{'abcdefgh'[x]}{y + 1}" for x in range(8) for y in range(8)}
    moves = [
        (squares[a], squares[b])
        for a in squares
        for b in squares
        if abs((a[0] - b[0]) * (a[1] - b[1])) == 2
    ]
    vectors = sn.Node2Vec(32, walks=50, window=3, progress=False).fit(moves).vectors_
    yield f"near the corner a1: {_nearest(vectors, 'a1', 2)} (a knight there can go to b3 and c2)"


def _baskets() -> tuple[Any, Any, Any]:
    """Shoppers, goods, and whether each is from the shopper's own aisle."""
    random = np.random.default_rng(0)
    goods = np.array([aisle.split() for aisle in _AISLES])
    shoppers = random.integers(500, size=5000)
    aisles = np.where(random.random(5000) < 0.7, shoppers % 4, random.integers(4, size=5000))
    return shoppers, goods[aisles, random.integers(8, size=5000)], aisles == shoppers % 4


def _recommender() -> Iterator[str]:
    yield "ALS, on generated shopping baskets"
    model = sn.ALS(4, progress=False).fit(sn.Interactions(*_baskets()[:2]))
    for basket in (["tent", "rope"], ["flour", "eggs"]):
        yield f"for {' and '.join(basket)}: {', '.join(model.recommend(history=basket, n=3).items)}"


def _ratings() -> Iterator[str]:
    yield "MatrixFactorization, on the same shoppers' stars"
    shoppers, goods, liked = _baskets()
    stars = 2 + 2 * liked + np.random.default_rng(1).choice([-1, 0, 0, 0, 1], len(liked))
    train, test = sn.Interactions(shoppers, goods, stars).split_random(0.2, random_state=0)
    model = sn.MatrixFactorization(8, shrinkage=0, progress=False).fit(train)
    error, spread = model.evaluate(test)["rmse"], np.asarray(test.values).std()
    yield f"held-out RMSE {error:.2f}; the mean alone gives {spread:.2f}"


def _digits() -> tuple[Any, Any, Any, Any]:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X[::2], y[::2], X[1::2], y[1::2]


def _linear() -> Iterator[str]:
    yield "LogisticRegression, on 8 x 8 handwritten digits"
    X, y, X_test, y_test = _digits()
    accuracy = sn.LogisticRegression(progress=False).fit(X, y).score(X_test, y_test)
    yield f"held-out accuracy {accuracy:.1%}"


def _codes() -> Iterator[str]:
    yield "PCA, Autoencoder and SparseCoding, rebuilding held-out digits"
    X, _, X_test, _ = _digits()
    for model in (sn.PCA(4), sn.Autoencoder((64, 4)), sn.SparseCoding(64)):
        kept = 1 + model.set_params(progress=False).fit(X).score(X_test) / X_test.var(axis=0).mean()
        numbers = np.count_nonzero(model.transform(X_test), axis=1).mean()
        yield f"{type(model).__name__} keeps {kept:.0%} of the variance in {numbers:.0f} numbers"


def _clusters() -> Iterator[str]:
    yield "KMeans, on the digits without their labels: the ten centres"
    centres = sn.KMeans(10, n_init=5, progress=False).fit(_digits()[0]).cluster_centers_
    shades = np.array(list("  .+#"))[(centres / 3.3).astype(int).clip(0, 4)].reshape(10, 8, 8)
    for row in range(8):
        yield " ".join("".join(image[row, 1:]) for image in shades).rstrip()


def _kernel() -> Iterator[str]:
    from sklearn.datasets import make_circles

    yield "KernelPCA, on two rings that no line can part"
    X, inner = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    for name, rows in (("as given", X), ("on one code", sn.KernelPCA(1, gamma=4).fit_transform(X))):
        accuracy = sn.LogisticRegression(progress=False).fit(rows, inner).score(rows, inner)
        yield f"a linear model's accuracy {name}: {accuracy:.0%}"
