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


# Every row of a matrix of scores should pick the column `target`.
TARGET_LOSSES = {loss.__name__: _on_target(loss) for loss in (squared, logistic, softmax)}

# A row of scores, and the labels of the leading ones. The rest are negatives.
LABEL_LOSSES = {loss.__name__: _on_labels(loss) for loss in (squared, logistic)} | {
    loss.__name__: _on_leading(loss) for loss in (pairwise_logistic, sampled_softmax)
}
