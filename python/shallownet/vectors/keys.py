"""The keys of vectors: strings or integers."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

Key = str | int


def is_key(value: object) -> bool:
    return isinstance(value, (int, str, Integral)) and not isinstance(value, bool)


def index_keys(keys: Iterable[Any]) -> dict[Key, int]:
    """Map each key, as a plain string or integer, to its position."""
    if isinstance(keys, str):
        raise TypeError("keys must be a list of keys, not one string")
    listed = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
    if not set(map(type, listed)) <= {str, int}:
        listed = [_plain(key) for key in listed]
    rows = dict(zip(listed, range(len(listed)), strict=True))
    if len(rows) < len(listed):
        raise ValueError(f"the key {Counter(listed).most_common(1)[0][0]!r} occurs more than once")
    return rows


def missing_key(key: object, rows: dict[Key, int]) -> KeyError:
    """The error for an unknown key. It points out a string given for an integer, or the reverse."""
    first = next(iter(rows), key)
    hint = ""
    if isinstance(first, str) != isinstance(key, str):
        hint = (
            f": the keys are {'strings' if isinstance(first, str) else 'integers'}, like {first!r}"
        )
    return KeyError(f"there is no vector for {reprlib.repr(key)}{hint}")


def _plain(key: Any) -> Key:
    if not is_key(key):
        raise TypeError(f"a key must be a string or an integer; got {reprlib.repr(key)}")
    return str(key) if isinstance(key, str) else int(key)
