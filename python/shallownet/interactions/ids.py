"""Users' own ids, and the rows that stand for them."""

import reprlib
from collections import defaultdict
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Indices, count_each
from shallownet.engine.threads import run_interruptibly
from shallownet.interactions.arrays import plain_column
from shallownet.storage import spill
from shallownet.vectors.keys import Key, is_key

Ids = NDArray[Any]  # distinct: 64-bit integers, or Python strings and integers

UNKNOWN = -1

_WORTH_ARROW = 200_000  # fewer ids do not repay its import


class Coded(NamedTuple):
    """A column of ids: `ids[codes]`."""

    ids: Ids
    codes: Indices

    def select(self, which: Any) -> "Coded":
        """Some of the entries, with only the ids that they use."""
        codes = self.codes[which]
        used = count_each(codes, len(self.ids)) > 0
        return Coded(self.ids[used], (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes])

    def as_strings(self) -> "Coded":
        return _sorted(Coded(np.fromiter(map(str, self.ids.tolist()), object), self.codes), "ids")


def encode(column: Any, name: str) -> Coded:
    """Number the distinct ids in sorted order, integers before strings."""
    array = plain_column(column, name)
    if not isinstance(array, np.ndarray):
        return _sorted(_encode_with_arrow(array), name)
    if array.dtype.kind == "f":
        array = _whole_numbers(array, name)
    if array.dtype.kind in "iu" and len(array):
        low, high = int(array.min()), int(array.max())
        if high - low < 4 * len(array) and high < 2**63:
            return _encode_close_integers(array, low, high)
        if len(array) >= _WORTH_ARROW:
            native = array.astype(array.dtype.newbyteorder("="), copy=False)
            return _sorted(_encode_with_arrow(native), name)
    if array.dtype.kind not in "iuUTO":
        raise TypeError(f"{name} must be strings or integers; got {array.dtype}")
    if len(array) >= _WORTH_ARROW and (strings := _arrow_strings(array)) is not None:
        return _sorted(_encode_with_arrow(strings), name)
    return _sorted(_encode_with_dict(array, name), name)


def _whole_numbers(array: NDArray[Any], name: str) -> NDArray[np.int64]:
    """np.loadtxt gives floats. Large ones have lost digits already."""
    sound = (array == np.floor(array)) & (np.abs(array) < 2 ** (np.finfo(array.dtype).nmant + 1))
    if not sound.all():
        position = np.argmin(sound)
        raise ValueError(
            f"{name} must be strings or integers, and a float must be exactly one; got "
            f"{array[position]} at position {position}"
        )
    return array.astype(np.int64)


def _encode_close_integers(array: NDArray[Any], low: int, high: int) -> Coded:
    pieces = list(spill.pieces(len(array)))
    present = np.zeros(high - low + 1, bool)
    for piece in pieces:
        present[np.subtract(array[piece], low, dtype=np.int64, casting="unsafe")] = True
    code_of = np.cumsum(present, dtype=np.int32) - np.int32(1)
    codes = spill.zeros(array.shape, np.int32)
    for piece in pieces:
        codes[piece] = code_of.take(
            np.subtract(array[piece], low, dtype=np.int64, casting="unsafe")
        )
    return Coded(np.flatnonzero(present) + low, codes)


def _arrow_strings(array: NDArray[Any]) -> Any:
    """None unless every entry is a string that Arrow can hold."""
    import pyarrow as pa

    try:
        pieces = (array[piece].tolist() for piece in spill.pieces(len(array)))
        strings = pa.chunked_array([pa.array(piece) for piece in pieces])
    except (pa.ArrowException, UnicodeError, OverflowError, TypeError):
        return None
    return strings if strings.type == pa.string() and not strings.null_count else None


def _encode_with_arrow(array: Any) -> Coded:
    import pyarrow as pa

    whole = pa.chunked_array([array] if isinstance(array, np.ndarray) else array)
    encoded = run_interruptibly(lambda: whole.dictionary_encode().combine_chunks())
    return Coded(encoded.dictionary.to_numpy(zero_copy_only=False), encoded.indices.to_numpy())


def _encode_with_dict(array: NDArray[Any], name: str) -> Coded:
    code_of: dict[Any, int] = {}
    codes = np.empty(len(array), np.int32)
    for piece in spill.pieces(len(array)):
        try:
            codes[piece] = [code_of.setdefault(x, len(code_of)) for x in array[piece].tolist()]
        except TypeError as error:
            raise TypeError(f"{name} must be strings or integers: {error}") from None
    return Coded(np.fromiter(code_of, object), codes)


def _sorted(coded: Coded, name: str) -> Coded:
    ids = id_array(coded.ids.tolist(), name)
    if ids.dtype == object:
        keys = ids.tolist()
        strings = np.fromiter((isinstance(key, str) for key in keys), bool)
        groups = (np.flatnonzero(kind).tolist() for kind in (~strings, strings))
        order = np.array([at for group in groups for at in sorted(group, key=keys.__getitem__)])
    else:
        order = np.argsort(ids)
    code_of = np.empty(len(ids), np.int32)
    code_of[order] = np.arange(len(ids))
    return Coded(ids[order], _recoded(coded.codes, code_of))


def _recoded(codes: Indices, code_of: Indices) -> Indices:
    new = spill.zeros(codes.shape, np.int32)
    for piece in spill.pieces(len(codes)):
        code_of.take(codes[piece], out=new[piece], mode="wrap")
    return new


def id_array(keys: list[Any], name: str) -> Ids:
    """The narrowest array that holds the ids exactly."""
    if not set(map(type, keys)) <= {str, int}:
        keys = [_plain_id(key, name) for key in keys]
    if str not in set(map(type, keys)):
        low, high = min(keys, default=0), max(keys, default=0)
        for kind in (np.int64, np.uint64):
            if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
                return np.array(keys, kind)
    return np.fromiter(keys, object)


def _plain_id(key: Any, name: str) -> Key:
    if is_key(key):
        return str(key) if isinstance(key, str) else int(key)
    if isinstance(key, float | np.floating):
        return int(_whole_numbers(np.array([key]), name)[0])
    raise TypeError(f"{name} must be strings or integers; got {reprlib.repr(key)}")


def encode_query(ids: Any, name: str) -> Coded:
    """Like `encode`, for one id or many."""
    if is_key(ids) or isinstance(ids, float | np.floating):
        return Coded(id_array([ids], name), np.zeros(1, np.int32))
    return encode(ids, name)


class GrowingIds:
    """Columns of ids joined end to end as they come."""

    def __init__(self) -> None:
        self._code_of: dict[Key, int] = defaultdict(count().__next__)
        self._codes = spill.GrowingArray()

    def append(self, column: Coded) -> None:
        codes = np.fromiter(map(self._code_of.__getitem__, column.ids.tolist()), np.int32)
        self._codes.append(codes.take(column.codes))

    def finish(self, from_text: bool) -> Coded:
        keys: list[Any] = list(self._code_of)
        if from_text and id_array(keys, "ids").dtype == object:
            keys = list(map(str, keys))
        ids, code_of = encode(id_array(keys, "ids"), "ids")
        return Coded(ids, _recoded(self._codes.finish(), code_of))


class IdIndex:
    """Finds the rows of ids. `noun` is "user" or "item"."""

    def __init__(self, ids: Ids, noun: str) -> None:
        self.ids = ids
        self._noun = noun
        keys = ids.tolist()
        self.row_of: dict[Key, int] = dict(zip(keys, range(len(keys)), strict=True))
        self._types = set(map(type, keys))

    def find(self, ids: Ids) -> Indices:
        """The row of each id, or UNKNOWN. A string among integers is a mistake, and the reverse."""
        keys = ids.tolist()
        if self._types and (strange := set(map(type, keys)) - self._types):
            key = next(key for key in keys if type(key) in strange)
            given, known = ("a string", "integers") if str in strange else ("an integer", "strings")
            raise TypeError(
                f"the {self._noun} id {reprlib.repr(key)} is {given}, but the known {self._noun} "
                f"ids are {known}, like {reprlib.repr(next(iter(self.row_of)))}"
            )
        return np.fromiter(map(self.row_of.get, keys, repeat(UNKNOWN)), np.int32, len(keys))

    def rows_of(self, column: Coded) -> Indices:
        return _recoded(column.codes, self.find(column.ids))

    def extended(self, column: Coded) -> Coded:
        """The column, coded by these ids and then its new ones."""
        rows = self.find(column.ids)
        new = rows == UNKNOWN
        rows[new] = len(self.ids) + np.arange(np.count_nonzero(new))
        ids = id_array(self.ids.tolist() + column.ids[new].tolist(), f"{self._noun}s")
        return Coded(ids, _recoded(column.codes, rows))
