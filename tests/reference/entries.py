"""The recommenders' examples. Each generator yields (progress, row, outputs, labels)."""

import itertools
import math

import numpy as np

from tests.reference.random import Random, hops
from tests.reference.windows import ring_of_negatives

ENTRIES_PER_TASK = 4096


def block_examples(blocks, rows, groups, max_observed, seed):
    """The grid's diagonals in turn, one block after another."""
    for task, (turn, row_group) in enumerate(itertools.product(range(groups), repeat=2)):
        block = row_group * groups + (row_group + turn + seed) % groups
        entries = range(blocks.offsets[block], blocks.offsets[block + 1])
        for row, run in itertools.groupby(entries, rows.__getitem__):
            run = list(run)
            for start in range(0, len(run), max_observed):
                some = run[start : start + max_observed]
                yield (task + 0.5) / groups**2, row, blocks.columns[some], blocks.values[some]


def history_examples(histories, seed, independent_rows):
    _, matrix, max_observed, weights, noise, negatives, drops_known = histories
    order = hops(matrix.n_rows, Random(seed).peek(0))
    per_task = (
        1 if independent_rows else ENTRIES_PER_TASK * len(order) // (len(matrix.values) + 1) + 1
    )
    tasks = math.ceil(len(order) / per_task)
    for task in range(tasks):
        random = Random(seed).fork(1 if independent_rows else 1 + task)
        ring = iter(())
        if negatives:
            ring = ring_of_negatives(noise, max_observed * negatives, Random(random.next()))
        for row in order[task * per_task : (task + 1) * per_task]:
            own = range(matrix.offsets[row], matrix.offsets[row + 1])
            listed = []
            for at in own:
                times = int(weights[at] + np.float32(random.uniform())) if len(weights) else 1
                for _ in range(times):
                    listed.append(at)
                    other = random.below(len(listed))
                    listed[-1], listed[other] = listed[other], listed[-1]
            for left in range(math.ceil(len(listed) / max_observed), 0, -1):
                some, listed = listed[: len(listed) // left], listed[len(listed) // left :]
                drawn = itertools.islice(ring, len(some) * negatives)
                known = matrix.columns[own] if drops_known else ()
                kept = [column for column in drawn if column not in known]
                yield (task + 0.5) / tasks, row, [*matrix.columns[some], *kept], matrix.values[some]
