"""word2vec's examples, from the whole subsampled corpus at once."""

import itertools
import math

import numpy as np

from tests.reference.random import Random, hops

TOKENS_PER_TASK = 1024
EXAMPLES_PER_LAP = 8
USES_PER_DRAW = 8


def ring_of_negatives(noise, negatives, random):
    """Negatives without end: round and round a ring, redrawing every eighth one taken."""
    ring = [random.alias(noise) for _ in range(EXAMPLES_PER_LAP * negatives + 1)]
    for taken in itertools.count():
        yield ring[taken % len(ring)]
        if taken % USES_PER_DRAW == 0:
            ring[taken % len(ring)] = random.alias(noise)


def window_examples(ids, sentences, words, noise, window, max_inputs, negatives, seed):
    """Yield (progress, inputs, outputs, target). `sentences` numbers each token's sentence."""
    root = Random(seed)
    coins = root.fork(0)
    kept = np.flatnonzero([coins.peek(at) >> 33 < words[word, 1] for at, word in enumerate(ids)])
    rows, sentences = words[ids[kept], 0].tolist(), sentences[kept]

    tasks = math.ceil(len(ids) / TOKENS_PER_TASK)
    for task, stretch in enumerate(hops(tasks, root.peek(1))):
        random = root.fork(2 + task)
        ring = ring_of_negatives(noise, negatives, Random(random.next()))
        for centre in np.flatnonzero(kept // TOKENS_PER_TASK == stretch).tolist():
            reach = 1 + random.below(window)
            context = [
                rows[at]
                for at in range(max(centre - reach, 0), min(centre + reach + 1, len(rows)))
                if at != centre and sentences[at] == sentences[centre]
            ]
            for start in range(0, len(context), max_inputs):
                if negatives:
                    drawn = itertools.islice(ring, negatives)
                    outputs = [rows[centre]] + [row for row in drawn if row != rows[centre]]
                    target = 0
                else:
                    outputs, target = list(range(len(noise))), rows[centre]
                yield (task + 0.5) / tasks, context[start : start + max_inputs], outputs, target
