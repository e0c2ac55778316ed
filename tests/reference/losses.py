"""Each loss from its formula. Each gives the summed value and the mistakes."""

import numpy as np


def squared(s, y):
    return ((y - s) ** 2).sum() / 2, y - s


def logistic(s, y):
    softplus = np.logaddexp(0, s)
    return (softplus - y * s).sum(), y - np.exp(s - softplus)


def softmax(s, y):
    log_p = s - np.logaddexp.reduce(s, axis=-1, keepdims=True)
    return -np.where(y, log_p, 0).sum(), y - np.exp(log_p)


def perceptron(s, label):
    y = 2.0 * label - 1
    return np.maximum(0, -y * s).sum(), y * (y * s <= 0)


def hinge(s, label):
    y = 2.0 * label - 1
    return np.maximum(0, 1 - y * s).sum(), y * (y * s < 1)


def squared_hinge(s, label):
    y = 2.0 * label - 1
    return (np.maximum(0, 1 - y * s) ** 2).sum(), 2 * y * np.maximum(0, 1 - y * s)


def _gaps(s, y):
    """The right score's lead over each other one."""
    return np.where(y, 1e30, np.where(y, s, 0).sum(axis=-1, keepdims=True) - s)


def _from_gaps(y, value, pulls):
    return value, y * pulls.sum(axis=-1, keepdims=True) - pulls


def multiclass_perceptron(s, y):
    gaps = _gaps(s, y)
    strongest = np.arange(s.shape[-1]) == np.where(y, -np.inf, s).argmax(axis=-1, keepdims=True)
    return _from_gaps(y, *perceptron(np.where(strongest, gaps, 1), 1))


def weston_watkins(s, y):
    return _from_gaps(y, *hinge(_gaps(s, y), 1))


def squared_weston_watkins(s, y):
    return _from_gaps(y, *squared_hinge(_gaps(s, y), 1))


def pairwise_logistic(s, leading):
    value, mistakes = logistic(s[:leading, None] - s[leading:], 1)
    rivals = max(len(s) - leading, 1)
    return value / rivals, np.r_[mistakes.sum(axis=1), -mistakes.sum(axis=0)] / rivals


def sampled_softmax(s, leading):
    value, mistakes = 0, np.zeros(len(s))
    for i in range(leading):
        own = np.r_[i, leading : len(s)].astype(int)
        part, own_mistakes = softmax(s[own], own == i)
        value += part
        mistakes[own] += own_mistakes
    return value, mistakes


def _on_target(loss):
    return lambda scores, target: loss(scores, np.arange(scores.shape[1]) == target)


def _on_labels(loss):
    return lambda scores, labels: loss(scores, np.r_[labels, np.zeros(len(scores) - len(labels))])


def _on_leading(loss):
    return lambda scores, labels: loss(scores, len(labels))


ELEMENT_WISE = {f.__name__: f for f in (squared, logistic, perceptron, hinge, squared_hinge)}
ROW_WISE = {
    f.__name__: f for f in (softmax, multiclass_perceptron, weston_watkins, squared_weston_watkins)
}

# Every row of a matrix of scores should pick the column `target`.
TARGET_LOSSES = {name: _on_target(loss) for name, loss in (ELEMENT_WISE | ROW_WISE).items()}

# A row of scores, and the labels of the leading ones. The rest are negatives.
LABEL_LOSSES = {name: _on_labels(loss) for name, loss in ELEMENT_WISE.items()} | {
    loss.__name__: _on_leading(loss) for loss in (pairwise_logistic, sampled_softmax)
}
