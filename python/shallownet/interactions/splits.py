"""Which entries a split holds out. Each function returns a mask."""

from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Entries, pair_keys

Mask = NDArray[np.bool_]


def _pairs(entries: Entries) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The row of each distinct pair, in order, and the pair of each entry."""
    keys = pair_keys(entries.rows, entries.columns)
    distinct, pair_of_entry = np.unique(keys, return_inverse=True)
    return distinct >> 32, pair_of_entry


def random_pairs(entries: Entries, share: float, random: np.random.Generator) -> Mask:
    rows, pair_of_entry = _pairs(entries)
    held_out = np.arange(len(rows)) < round(share * len(rows))
    return random.permutation(held_out)[pair_of_entry]


def k_of_each_row(
    entries: Entries, k: int, times: NDArray[Any] | None, random: np.random.Generator
) -> Mask:
    """The latest k pairs if there are times, else random ones. A row keeps at least one."""
    rows, pair_of_entry = _pairs(entries)
    if times is None:
        lateness = random.permutation(len(rows))
    else:
        # A pair counts from its first entry, which is when the model could have learned of it.
        lateness = np.full(len(rows), len(times))
        np.minimum.at(
            lateness, pair_of_entry[np.argsort(times, kind="stable")], np.arange(len(times))
        )
    order = np.argsort(rows * len(pair_of_entry) + lateness)
    lengths = np.bincount(rows)
    from_the_end = np.cumsum(lengths)[rows] - np.arange(len(rows))
    held_out = np.empty(len(rows), bool)
    held_out[order] = (from_the_end <= k) & (lengths[rows] > k)
    return held_out[pair_of_entry]


def latest(times: NDArray[Any], share: float, at: Any) -> Mask:
    """From the time `at`, or else from the time that leaves about `share` of the entries."""
    if at is None:
        position = min(round((1 - share) * len(times)), len(times) - 1)
        at = np.partition(times, position)[position]
    elif isinstance(at, str | date | np.datetime64) != (times.dtype.kind == "M"):
        raise TypeError(
            f"at={at!r} is not of the same kind as the times, like {times[0]}. For seconds since "
            "1970, pass datetime(...).timestamp()"
        )
    elif times.dtype.kind == "M":
        zoned = isinstance(at, datetime) and at.tzinfo is not None
        at = np.datetime64(at.astimezone(UTC).replace(tzinfo=None) if zoned else at)
    held_out: Mask = times >= at
    return held_out
