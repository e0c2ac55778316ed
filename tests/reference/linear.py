"""The linear step and its objective, from their formulas."""

import numpy as np

from tests.reference.losses import ELEMENT_WISE, ROW_WISE


def judge(loss, scores, labels):
    """The summed value and the mistakes. A row-wise loss's label is the right index."""
    if loss in ROW_WISE:
        return ROW_WISE[loss](scores, labels == np.arange(scores.shape[-1]))
    return ELEMENT_WISE[loss](scores, labels)


def objective(loss, X, labels, W, b, l2, l1=0):
    return (
        judge(loss, X @ W + b, labels)[0] / len(labels) + l2 / 2 * (W**2).sum() + l1 * abs(W).sum()
    )


def shrink(W, length, l2, l1):
    return np.sign(W) * np.maximum(abs(W) - length * l1, 0) / (1 + length * l2)


def textbook(loss, X, labels, outputs, rate, epochs, weights, l2=0, l1=0):
    """W += rate * mistake * x. Returns the last weights and their mean, intercepts below."""
    W = np.zeros((X.shape[1] + 1, outputs))
    total = W.copy()
    for _ in range(epochs):
        for x, label, weight in zip(np.c_[X, np.ones(len(X))], labels, weights, strict=True):
            W += rate * weight * np.outer(x, judge(loss, x @ W, label)[1])
            total += W
            W[:-1] = shrink(W[:-1], rate, l2, l1)
    return W, total / epochs / len(X)


def implicit_step(loss, s, label, a, q):
    g = judge(loss, s, label)[1]
    if loss == "logistic":
        p = np.clip(0.5, *sorted([abs(g[0]), abs(a[0])]))
        return (g - a) / (1 + q * p * (1 - p))
    if loss == "softmax":
        p = min(max(g[int(label[0])], a[int(label[0])]), 0.5)
        return (g - a) / (1 + 2 * q * p * (1 - p))
    if loss == "squared":
        return (g - a) / (1 + q)
    # A hinge's is the exact maximum of its dual, here by coordinate ascent over the pairs.
    if loss in ROW_WISE:
        right, units = int(label[0]), np.eye(len(s))
        pairs = units[right] - np.delete(units, right, axis=0)
        pulls = -np.delete(a, right)
    else:
        pairs = 2 * label[None] - 1
        pulls = pairs @ a
    stiffness, most = (0.5, np.inf) if "squared" in loss else (0, 1)
    for _ in range(100):
        before = pulls.copy()
        for j, pair in enumerate(pairs):
            slope = 1 - pair @ (s + q * (pulls @ pairs - a)) - stiffness * pulls[j]
            pulls[j] = np.clip(pulls[j] + slope / (q * pair @ pair + stiffness), 0, most)
        if abs(pulls - before).max() < 1e-9:
            break
    return pulls @ pairs - a


def remembering(loss, X, labels, outputs, weights, plan, scale, epochs, small):
    """Point-SAGA on the rows in order, settled after each stretch if there is l1, else before."""
    n, rate = len(X), plan.rate
    W, G, settled = np.zeros((3, X.shape[1], outputs))
    b, b_totals, memory = np.zeros(outputs), np.zeros(outputs), np.zeros((n, outputs))

    def settle(steps):
        G[:] += (W - settled) / (rate * n)
        W[:] = settled[:] = shrink(
            W + steps * rate * G, steps * rate, plan.l2 * scale**2, plan.l1 * scale
        )

    for _ in range(epochs):
        for first in range(0, n, plan.stretch):
            rows = range(first, min(first + plan.stretch, n))
            if not plan.l1:
                settle(plan.stretch)
            for i in rows:
                q = weights[i] * (rate * X[i] @ X[i] + plan.intercept_rate)
                d = implicit_step(loss, X[i] @ W + b, labels[i], memory[i], q)
                d *= abs(d) > small * abs(d).max()
                memory[i] += d
                W += rate * weights[i] * np.outer(X[i], d)
                b += plan.intercept_rate * (weights[i] * d + b_totals)
                b_totals += weights[i] * d / n
            if plan.l1:
                settle(len(rows))
    return W, b
