"""Lists of recommended items."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Floats, Indices
from shallownet.interactions.arrays import FrameLibrary, make_frame
from shallownet.vectors.keys import Key

_COLUMNS = ("user", "item", "score", "rank")


class Recommendations:
    """A row for each recommended item: user by user as they were asked for, and best first.

    `users`, `items`, `scores` and `ranks` are flat arrays, and ranks start at 1. `top[user]` is
    one user's part, and iterating gives (user, item, score, rank). `n` is the length asked for.
    """

    def __init__(
        self, asked: NDArray[Any], lengths: Indices, items: NDArray[Any], scores: Floats, n: int
    ) -> None:
        self.n = n
        self._asked = asked
        self._lengths = lengths
        self.items = items
        self.scores = scores

    @cached_property
    def users(self) -> NDArray[Any]:
        return np.repeat(self._asked, self._lengths)

    @cached_property
    def ranks(self) -> NDArray[np.int64]:
        return np.arange(1, len(self) + 1) - np.repeat(self._starts, self._lengths)

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A data frame with the columns user, item, score and rank."""
        return make_frame(self._columns(), library)

    def __len__(self) -> int:
        return len(self.items)

    def __contains__(self, user: object) -> bool:
        return user in self._position_of

    def __getitem__(self, user: Key) -> "Recommendations":
        if user not in self:
            raise KeyError(f"these recommendations were not asked for the user {user!r}")
        at = self._position_of[user]
        own, rows = slice(at, at + 1), slice(self._starts[at], self._starts[at] + self._lengths[at])
        return Recommendations(
            self._asked[own], self._lengths[own], self.items[rows], self.scores[rows], self.n
        )

    def __iter__(self) -> Iterator[tuple[Key, Key, float, int]]:
        columns, step = self._columns().values(), 1024
        for start in range(0, len(self), step):
            yield from zip(*(each[start : start + step].tolist() for each in columns), strict=True)

    def __repr__(self) -> str:
        shown = 10
        lines = [f"<Recommendations: {len(self):,} items for {len(self._asked):,} users>"]
        lines += [
            f"{user!r:>12} {rank:4} {item!r:>12} {score:10.4g}"
            for user, item, score, rank in islice(self, shown)
        ]
        return "\n".join(lines + ["..."] * (len(self) > shown))

    def _columns(self) -> dict[str, NDArray[Any]]:
        return dict(zip(_COLUMNS, (self.users, self.items, self.scores, self.ranks), strict=True))

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self._lengths, dtype=np.int64) - self._lengths

    @cached_property
    def _position_of(self) -> dict[object, int]:
        return {user: at for at, user in enumerate(self._asked.tolist())}
