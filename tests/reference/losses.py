"""Each loss from its formula. Every row of `scores` should pick column `target`."""

import numpy as np


def _labels(scores, target):
    return np.arange(scores.shape[1]) == target


def logistic(scores, target):
    y = _labels(scores, target)
    softplus = np.logaddexp(0, scores)
    return (softplus - y * scores).sum(), y - np.exp(scores - softplus)


def softmax(scores, target):
    log_p = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return -log_p[:, target].sum(), _labels(scores, target) - np.exp(log_p)


# Each gives the summed value and the mistakes.
LOSSES = {"logistic": logistic, "softmax": softmax}
