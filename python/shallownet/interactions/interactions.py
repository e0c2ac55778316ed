"""A table of user, item and perhaps a value and a time."""

import os
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.sparse import Entries, Floats, Indices, is_sparse
from shallownet.engine.threads import parallel, run_interruptibly
from shallownet.interactions import splits
from shallownet.interactions.arrays import FrameLibrary, as_times, as_values, make_frame
from shallownet.interactions.ids import UNKNOWN, Coded, GrowingIds, IdIndex, Ids, encode, id_array
from shallownet.interactions.matrices import looks_like_a_table, matrix_entries
from shallownet.storage.files import FilePath
from shallownet.storage.spill import GrowingArray
from shallownet.tabular.layout import Decimal, Separator
from shallownet.tabular.roles import AUTO, INTERACTIONS, Choice, Roles

_PIECE_BYTES = 32 << 20

_Share = Annotated[
    float, c.Constraint("a number between 0 and 1", lambda x: c.POSITIVE.accepts(x) and x < 1)
]
IdType = Annotated[type[str] | None, c.Constraint("str", lambda x: x is str), c.NONE]


class Interactions:
    """Who met what: an entry for each row of the columns given, in their order.

    Ids are strings or integers, and are kept exactly. The columns may be lists, NumPy or Arrow
    arrays, or pandas or polars series, and are copied. A single argument may be a data frame, a
    matrix, a path or an iterator of those: see `from_frame`, `from_matrix` and `read`.

    Examples
    --------
    >>> import shallownet as sn
    >>> data = sn.Interactions(["ann", "ann", "bo"], [7, 9, 7], values=[5, 3, 4])
    >>> data
    <Interactions: 3 entries, 2 users, 2 items, with values>
    >>> data[data.values > 3].users
    array(['ann', 'bo'], dtype=object)
    """

    # Few programs need the times, so an unreadable column is reported only when one does.
    _why_no_times = "pass times=, or name their column with time="

    def __init__(
        self, users: Any, items: Any = None, values: Any = None, times: Any = None
    ) -> None:
        if items is None and values is None and times is None:
            vars(self).update(vars(as_interactions(users)))
            return
        self._users, self._items = encode(users, "users"), encode(items, "items")
        self._values = None if values is None else as_values(values)
        self._times = None if times is None else as_times(times)
        columns = {
            "users": self._users.codes,
            "items": self._items.codes,
            "values": self._values,
            "times": self._times,
        }
        lengths = {name: len(column) for name, column in columns.items() if column is not None}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns differ in length: {lengths}")

    @classmethod
    def _of(
        cls, users: Coded, items: Coded, values: Floats | None, times: NDArray[Any] | None = None
    ) -> Self:
        data = cls.__new__(cls)
        data._users, data._items, data._values, data._times = users, items, values, times
        return data

    @classmethod
    def _joined(cls, parts: Iterator[Self], from_text: bool = False) -> Self:
        """`from_text` takes a column's integers as strings if another part has strings in it."""
        leading = list(islice(parts, 2))
        if len(leading) < 2:
            return leading[0] if leading else cls([], [])
        users, items, values, times = GrowingIds(), GrowingIds(), GrowingArray(), GrowingArray()
        has_values, why_no_times = leading[0].values is not None, None
        for part in chain(leading, parts):
            users.append(part._users)
            items.append(part._items)
            if has_values != (part.values is not None):
                raise ValueError("some batches of the interactions have values, and some have none")
            if part.values is not None:
                values.append(part.values)
            if part.times is None or why_no_times:
                why_no_times = why_no_times or part._why_no_times
            else:
                times.append(part.times)
        data = cls._of(
            users.finish(from_text),
            items.finish(from_text),
            values.finish() if has_values else None,
            None if why_no_times else times.finish(),
        )
        data._why_no_times = why_no_times or cls._why_no_times
        return data

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        user: Choice = AUTO,
        item: Choice = AUTO,
        value: Choice = AUTO,
        time: Choice = AUTO,
    ) -> Self:
        """From a pandas or polars data frame, or an Arrow table.

        Each column is given by name or position, or as None if there is none. "auto" finds it by
        its usual names, such as "userId", "movie_id", "rating" and "timestamp", or else by order.
        """
        from shallownet.tabular.frames import frame_columns

        columns = frame_columns(frame, Roles(user, item, value, time))
        data = cls(columns["user"], columns["item"], columns.get("value"))
        try:
            data._times = as_times(columns["time"]) if "time" in columns else None
        except ValueError as error:
            if time != AUTO:
                raise
            data._why_no_times = f"their time column was unreadable, as {error}"
        return data

    @classmethod
    def from_matrix(cls, matrix: Any, *, zeros_are_missing: bool = False) -> Self:
        """From a matrix whose row numbers are the users and whose column numbers are the items.

        The entries of a SciPy sparse matrix are its stored cells, zeros too. Those of a dense one
        are its cells that are not NaN or, with `zeros_are_missing` and no NaN, that are not zero.
        """
        rows, columns, values, shape = matrix_entries(matrix, zeros_are_missing)
        return cls._of(
            Coded(np.arange(shape[0]), rows), Coded(np.arange(shape[1]), columns), values
        )

    @classmethod
    def read(
        cls,
        path: FilePath,
        *,
        user: Choice = AUTO,
        item: Choice = AUTO,
        value: Choice = AUTO,
        time: Choice = AUTO,
        separator: Separator = None,
        header: c.OptionalFlag = None,
        decimal: Decimal = None,
        id_type: IdType = None,
        encoding: c.Encoding = "utf-8",
    ) -> Self:
        """From a CSV, TSV, MovieLens or Parquet file, plain or in .gz, .bz2 or .xz.

        Parameters
        ----------
        user, item, value, time
            A column by name or position, or None if there is none. "auto" goes by the usual names,
            or else by this order.
        separator
            Between the cells. None finds it.
        header
            Whether the file names its columns. None finds out.
        decimal
            The decimal mark. None finds it.
        id_type
            With str, ids stay strings even if each is written as an integer.
        encoding
            The encoding of the text.
        """
        from shallownet.tabular.reader import read_columns
        from shallownet.tabular.sources import TextFormat, blaming

        c.check("id_type", id_type, IdType)
        (form := TextFormat(separator, header, decimal, encoding)).check()
        asked = Roles(user, item, value, time)
        with blaming(path):
            pieces = read_columns(path, asked, INTERACTIONS, form, piece_bytes=_PIECE_BYTES)
            parts = (cls.from_frame(table, **roles._asdict()) for table, roles in pieces)
            data = cls._joined(parts, from_text=True)
        if id_type is str:
            data._users, data._items = data._users.as_strings(), data._items.as_strings()
        return data

    @property
    def users(self) -> NDArray[Any]:
        """The user of each entry."""
        return self._users.ids[self._users.codes]

    @property
    def items(self) -> NDArray[Any]:
        """The item of each entry."""
        return self._items.ids[self._items.codes]

    @property
    def values(self) -> Floats | None:
        """The value of each entry, as float32."""
        return self._values

    @property
    def times(self) -> NDArray[Any] | None:
        """The time of each entry, as numbers or datetime64."""
        return self._times

    @property
    def user_ids(self) -> Ids:
        """The distinct users."""
        return self._users.ids

    @property
    def item_ids(self) -> Ids:
        """The distinct items."""
        return self._items.ids

    def __len__(self) -> int:
        return len(self._users.codes)

    def __getitem__(self, which: Any) -> Self:
        """The entries that a mask, a slice or an array of positions picks."""
        if not isinstance(which, slice) and np.ndim(which) != 1:
            raise TypeError(f"pick entries with a mask, a slice or positions; got {which!r}")
        values, times = (x if x is None else x[which].copy() for x in (self._values, self._times))
        return self._of(self._users.select(which), self._items.select(which), values, times)

    def __repr__(self) -> str:
        extras = [name for name in ("values", "times") if getattr(self, name) is not None]
        return (
            f"<Interactions: {len(self):,} entries, {len(self.user_ids):,} users, "
            f"{len(self.item_ids):,} items{', with ' if extras else ''}{' and '.join(extras)}>"
        )

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A data frame with the columns user and item, and value and time if there are any."""
        columns = {"user": self.users, "item": self.items, "value": self.values, "time": self.times}
        return make_frame({k: v for k, v in columns.items() if v is not None}, library)

    def to_sparse(self, user_ids: Any = None, item_ids: Any = None) -> Any:
        """A SciPy CSR matrix, in which repeats add up.

        Its rows and columns are `user_ids` and `item_ids`, such as a model's; entries with other
        ids are left out. By default they are this table's own.
        """
        from scipy.sparse import csr_matrix

        entries = self._entries(_index_of(user_ids, "user"), _index_of(item_ids, "item"))
        offsets, columns, values = entries.compress(add_up=True, parallel=parallel())
        return csr_matrix((values, columns, offsets), entries.shape)

    def split_random(
        self, test_size: float = 0.2, *, random_state: Any = None
    ) -> tuple[Self, Self]:
        """Train and test, with that share of the pairs in test. A pair's repeats stay together."""
        c.check("test_size", test_size, _Share)
        random = np.random.default_rng(random_state)
        return self._split(splits.random_pairs, self._entries(), test_size, random)

    def split_leave_k_out(
        self, k: int = 1, *, latest: bool = False, random_state: Any = None
    ) -> tuple[Self, Self]:
        """Train and test, with `k` random or `latest` items of each user in test.

        A user with `k` items or fewer stays whole in train. A pair's repeats stay together.
        """
        c.check("k", k, c.Count)
        times = self._known_times() if latest else None
        random = np.random.default_rng(random_state)
        return self._split(splits.k_of_each_row, self._entries(), k, times, random)

    def split_by_time(self, test_size: float = 0.2, *, at: Any = None) -> tuple[Self, Self]:
        """Train and test, with the entries from the time `at` in test, or else the latest share."""
        c.check("test_size", test_size, _Share)
        return self._split(splits.latest, self._known_times(), test_size, at)

    def _split(self, choose: Callable[..., splits.Mask], *arguments: Any) -> tuple[Self, Self]:
        held_out = run_interruptibly(lambda: choose(*arguments))
        if held_out.all() or not held_out.any():
            side = "train" if held_out.all() else "test"
            raise ValueError(f"this split of {self!r} leaves the {side} set empty")
        return run_interruptibly(lambda: (self[~held_out], self[held_out]))

    def _known_times(self) -> NDArray[Any]:
        if self._times is None or not len(self):
            raise ValueError(f"these interactions have no times: {self._why_no_times}")
        return self._times

    def _entries(self, users: IdIndex | None = None, items: IdIndex | None = None) -> Entries:
        """By the rows of the indexes given, and without the entries whose ids they lack."""

        def side(own: Coded, index: IdIndex | None) -> tuple[Indices, int]:
            return (
                (own.codes, len(own.ids)) if index is None else (index.rows_of(own), len(index.ids))
            )

        (rows, height), (columns, width) = side(self._users, users), side(self._items, items)
        known = slice(None) if users is items is None else (rows != UNKNOWN) & (columns != UNKNOWN)
        values = None if self._values is None else self._values[known]
        return Entries(rows[known], columns[known], values, (height, width))


def _index_of(ids: Any, noun: str) -> IdIndex | None:
    return None if ids is None else IdIndex(id_array(list(ids), f"{noun}_ids"), noun)


def as_interactions(data: Any, zeros_are_missing: bool = False) -> Interactions:
    """From anything that `fit` takes."""
    if isinstance(data, Interactions):
        return data
    if isinstance(data, str | os.PathLike):
        return Interactions.read(data)
    if isinstance(data, np.ndarray) and looks_like_a_table(data):
        raise ValueError(
            f"an array of shape {data.shape} may be a table or a matrix: pass "
            "Interactions(a[:, 0], a[:, 1], ...) or Interactions.from_matrix(a)"
        )
    if isinstance(data, np.ndarray) or is_sparse(data):
        return Interactions.from_matrix(data, zeros_are_missing=zeros_are_missing)
    if hasattr(data, "columns"):
        return Interactions.from_frame(data)
    if isinstance(data, Iterator):
        return Interactions._joined(as_interactions(batch, zeros_are_missing) for batch in data)
    raise TypeError(
        "expected Interactions(users, items, values), a data frame, a matrix, a path or an "
        f"iterator of those; got {type(data).__name__}"
    )
