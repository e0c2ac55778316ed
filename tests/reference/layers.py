"""The layers step, from its formulas, with a row for each example."""

import numpy as np

from tests.reference.random import Random, normal_noise, shuffled, uniform_noise

ACTIVATIONS = {
    "IDENTITY": (lambda s: s, np.ones_like),
    "RELU": (lambda s: np.maximum(s, 0), lambda a: a > 0),
    "SIGMOID": (lambda s: 1 / (1 + np.exp(-s)), lambda a: a * (1 - a)),
    "TANH": (np.tanh, lambda a: 1 - a * a),
}
LOSSES = {
    "squared": (lambda s, y: (y - s) ** 2 / 2, lambda s, y: y - s),
    "logistic": (lambda s, y: np.logaddexp(0, s) - y * s, lambda s, y: y - 1 / (1 + np.exp(-s))),
}


class Stack:
    """A double-precision twin of a Network. `arrays` are in the same order."""

    def __init__(self, network):
        self.arrays = [array.astype(float) for array in network.arrays]
        self.place = {id(array): index for index, array in enumerate(network.arrays)}
        self.layers, self.l2 = network.layers, network.l2
        self.moments = [np.zeros((2, *array.shape)) for array in self.arrays]
        self.steps = 0

    def _matrix(self, layer, inputs):
        W = self.arrays[self.place[id(layer.weights)]]
        return W[:inputs].T if layer.tied else W

    def forward(self, x, key=None, weights=1):
        """Every level, and the penalties' sum over the examples."""
        levels, penalty = [x], 0
        for layer in self.layers:
            a = levels[-1]
            if layer.activation.name == "GAUSSIAN":
                m, log_v = np.split(a, 2, axis=1)
                keys = [Random(key or 0).peek(unit) for unit in range(m.shape[1])]
                noise = np.column_stack([normal_noise(key, len(a)) for key in keys])
                levels.append(m + np.exp(log_v.clip(max=2) / 2) * noise * (key is not None))
                v = np.exp(log_v.clip(max=2)) * (1 + (log_v - 2).clip(min=0))
                penalty += layer.penalty * (weights * (m**2 + v - log_v - 1)).sum() / 2
                continue
            scores = a @ self._matrix(layer, a.shape[1]).T
            scores += self.arrays[self.place[id(layer.biases)]]
            levels.append(ACTIVATIONS[layer.activation.name][0](scores))
            penalty += layer.penalty * np.abs(weights * levels[-1]).sum()
        return levels, penalty

    def decay(self):
        return sum(self.l2 / 2 * (array**2).sum() for array in self.arrays if array.ndim == 2)

    def backward(self, levels, e, weights=1):
        """From the outputs' mistakes e: minus the mean gradients, and the inputs' mistakes."""
        pulls = [-self.l2 * array * (array.ndim == 2) for array in self.arrays]
        for layer, a, out in reversed([*zip(self.layers, levels, levels[1:], strict=False)]):
            penalty = layer.penalty * weights
            if layer.activation.name == "GAUSSIAN":
                m, log_v = np.split(a, 2, axis=1)
                by_log_v = e * (out - m) * (log_v <= 2) - penalty * (np.exp(log_v.clip(max=2)) - 1)
                e = np.hstack([e - penalty * m, by_log_v / 2])
                continue
            e = (e - penalty * np.sign(out)) * ACTIVATIONS[layer.activation.name][1](out)
            mean = (a.T @ e if layer.tied else e.T @ a) / len(a)
            pulls[self.place[id(layer.weights)]][: len(mean)] += mean
            pulls[self.place[id(layer.biases)]] += e.mean(axis=0)
            e = e @ self._matrix(layer, a.shape[1])
        return pulls, e

    def adam(self, pulls, rate):
        t = self.steps = self.steps + 1
        for layer in (layer for layer in self.layers if layer.biases.size):
            for array in [layer.biases] if layer.tied else layer[:2]:
                at = self.place[id(array)]
                g, (m, v), U = pulls[at], self.moments[at], layer.damper
                g = g - g @ U.T @ U if array.ndim == 2 and len(U) else g
                m += 0.1 * (g - m)
                v += 0.01 * (g * g - v)
                step = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.99**t)) + 1e-8)
                self.arrays[at] += rate * layer.pace * min(1, t / 50) * step


def batches(rows, batch_size, rates, seed):
    """Each batch's rows, rate and generator."""
    parts = np.array_split(shuffled(rows, seed), -(-rows // batch_size))
    for index, part in enumerate(parts):
        rate = rates[0] + (index + 0.5) / len(parts) * (rates[1] - rates[0])
        yield part, rate, Random(~seed % 2**64).fork(index + 1)


def reconstruct(stack, job, x, random):
    """For scaled rows x: the summed loss, the summed penalty, and minus the mean gradients."""
    d, seen = x.shape[1], x.copy()
    for index, row in enumerate(seen):
        keys = random.fork(index + 1)
        row += job.noise * normal_noise(keys.next(), d)
        np.copyto(row, job.zeros[:d], where=uniform_noise(keys.next(), d) < job.masking)
    weights = 1 / np.maximum(np.nansum(x**2, axis=1, keepdims=True) / d / 8, 1)
    levels, penalty = stack.forward(np.where(np.isnan(x), 0, seen), random.peek(0), weights)
    labels = (x - job.zeros[:d]) / job.rows.scale if job.unscaled_labels else x
    value, mistake = (weights * np.nan_to_num(f(levels[-1], labels)) for f in LOSSES[job.loss])
    return value.sum(), penalty, stack.backward(levels, mistake, weights)[0]


def rate_users(stack, ratings, state, users, rate, pace):
    """One batch of DeepMF. `ratings` has NaN where there is none, and `state` is changed in place.

    Returns the summed squared loss, and minus the network's mean gradients.
    """
    rows, items, user_biases, item_biases, user_l2, item_l2 = state
    levels, _ = stack.forward(rows[users])
    loss, pulls, sums = 0, np.zeros_like(levels[-1]), np.zeros(len(users))
    for at, (user, h) in enumerate(zip(users, levels[-1], strict=True)):
        for item in np.flatnonzero(~np.isnan(ratings[user])):
            e = ratings[user, item] - h @ items[item] - user_biases[user] - item_biases[item]
            loss, sums[at] = loss + e * e / 2, sums[at] + e
            pulls[at] += e * items[item] - user_l2[user] * h
            items[item] += rate * (e * h - item_l2[item] * items[item])
            item_biases[item] += rate * (e - item_l2[item] * item_biases[item])
    gradients, row_pulls = stack.backward(levels, pulls)
    for user, pull, total in zip(users, row_pulls, sums, strict=True):
        if count := (~np.isnan(ratings[user])).sum():
            l2, step = user_l2[user], rate * pace
            pull = pull / count / (1 + l2)
            rows[user] += step * pull / max(np.linalg.norm(pull), 1)
            user_biases[user] += min(step, 1) * (total / count - l2 * user_biases[user]) / (1 + l2)
    return loss, gradients
