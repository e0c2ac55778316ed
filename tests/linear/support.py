import numpy as np
from scipy import sparse

import shallownet as sn

# Each makes a model, and has the names of its losses for two classes and for more.
MODELS = {
    "perceptron": (sn.Perceptron, "perceptron", "multiclass_perceptron"),
    "hinge": (sn.LinearSVM, "hinge", "weston_watkins"),
    "squared_hinge": (
        lambda **params: sn.LinearSVM("squared_hinge", **params),
        "squared_hinge",
        "squared_weston_watkins",
    ),
    "widrow_hoff": (sn.WidrowHoff, "squared", "squared"),
    "logistic": (sn.LogisticRegression, "logistic", "softmax"),
    "softmax": (sn.SoftmaxRegression, "softmax", "softmax"),
}
CONVEX = [name for name in MODELS if name != "perceptron"]


def classes_data(n=300, d=6, classes=2, seed=0, density=1.0):
    """Noisy labels from a linear model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    truth = np.random.default_rng(d).normal(size=(d, classes)) * 2 / np.sqrt(d * density)
    y = (X @ truth + rng.gumbel(size=(n, classes))).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def documents(n, d, length, classes=2, seed=0):
    """Sparse rows of unit norm, with features whose frequencies follow a power law."""
    rng = np.random.default_rng(seed)
    columns = (d * rng.random(n * length) ** 4).astype(np.int32)
    X = sparse.csr_array(
        (np.full(n * length, length**-0.5), columns, np.arange(n + 1) * length), (n, d)
    )
    X.sum_duplicates()
    truth = np.random.default_rng(d).normal(size=(d, classes)) * 3
    return X, (X @ truth + rng.gumbel(size=(n, classes))).argmax(axis=1)


def loss_and_labels(name, y):
    """As the reference takes them."""
    classes = y.max() + 1
    loss = MODELS[name][1 + (classes > 2)]
    if loss == "squared":
        return loss, 2.0 * y[:, None] - 1 if classes == 2 else np.eye(classes)[y]
    return loss, y[:, None].astype(float)
