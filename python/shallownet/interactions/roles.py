"""Which column of a table holds the users, the items, the values and the times."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from shallownet.engine import constraints as c

AUTO = "auto"

# A name, a position, "auto", or None for no such column.
Choice = str | int | None
Kind = Literal["number", "time", "text"]

# Seconds from 1970 to 1979. A column that has only larger numbers holds times.
EARLIEST_TIMESTAMP = 3e8


class Roles(NamedTuple):
    user: Choice
    item: Choice
    value: Choice
    time: Choice


# In order of preference, without a final "id".
_NAMES = {
    "user": "user u uid username customer client member visitor reviewer account person reader "
    "listener player student buyer session playlist",
    "item": "item i iid movie film product article artist song track album book isbn asin sku "
    "game video joke business place venue anime recipe content stockcode title",
    "value": "rating ratings value score stars overall weight confidence count plays playcount "
    "clicks views quantity label",
    "time": "timestamp time ts datetime date createdat unixreviewtime",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


def _stem(name: object) -> str:
    letters = re.sub(r"[\W_]", "", str(name).lower())
    return letters if letters in _ROLES else letters.removesuffix("id")


def is_column_name(text: str) -> bool:
    return _stem(text) in _ROLES


def assign_roles(
    names: Sequence[object], asked: Roles, kind_of: Callable[[int], Kind]
) -> dict[str, int]:
    """The position of each role that has a column: as asked, else by name, else by position.

    A table without a header has positions for names.
    """
    choices = asked._asdict()
    taken = {
        role: _position(names, role, choice)
        for role, choice in choices.items()
        if choice != AUTO and (choice is not None or role in ("user", "item"))
    }
    if len(set(taken.values())) < len(taken):
        raise ValueError(f"one column cannot serve twice: {taken}")

    def free() -> list[int]:
        # pandas saves its index under an empty name, and reads that back as "Unnamed: 0".
        unnamed = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
        return [
            at
            for at, name in enumerate(names)
            if at not in taken.values() and not unnamed.fullmatch(str(name))
        ]

    def is_open(role: str) -> bool:
        return choices[role] == AUTO and role not in taken

    for stem, role in _ROLES.items():
        if is_open(role) and (named := [at for at in free() if _stem(names[at]) == stem]):
            taken[role] = named[0]

    headerless = list(names) == list(range(len(names)))
    if headerless or len(names) <= 4:
        for role in filter(is_open, ("user", "item")):
            # A bare "id" numbers the rows, and another name with "id" in it is the likeliest.
            others = [at for at in free() if _stem(names[at]) not in ("", "index")]
            likeliest = [at for at in others if taken and is_id_name(names[at])]
            if others:
                taken[role] = (likeliest or others)[0]
    if not {"user", "item"} <= taken.keys():
        raise ValueError(
            f"cannot tell the user and item columns among {list(names)}: name them with user= and "
            "item=, in Interactions.read or Interactions.from_frame"
        )

    kinds = {at: kind_of(at) for at in free() if not is_id_name(names[at])}
    times = [at for at, kind in kinds.items() if kind == "time"]
    values = [at for at, kind in kinds.items() if kind == "number"]
    if headerless:
        values = [at for at in kinds if at not in times]
        times, values = (times or values[is_open("value") :])[:1], values[:1]
    if is_open("value") and len(values) > 1:
        raise ValueError(
            f"cannot tell which of {[names[at] for at in values]} holds the values: name it "
            "with value=, or pass value=None, in Interactions.read or Interactions.from_frame"
        )
    found = {"value": values, "time": times}
    return taken | {role: found[role][0] for role in found if is_open(role) and found[role]}


def is_id_name(name: object) -> bool:
    return bool(re.search(r"(^|[\W_])(?i:id|index)$|[a-z]I[dD]$", str(name)))


def _position(names: Sequence[object], role: str, choice: Choice) -> int:
    if isinstance(choice, str):
        for same in (str, lambda name: str(name).strip().casefold()):
            if found := [at for at, name in enumerate(names) if same(name) == same(choice)]:
                return found[0]
    elif choice is not None and c.integer(0, len(names) - 1).accepts(choice):
        return int(choice)
    raise ValueError(f"{role}={choice!r} is not the name or position of a column of {list(names)}")
