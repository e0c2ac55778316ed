"""Which column of a table holds the users, the items, the values and the times."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

from shallownet.engine import constraints as c

AUTO = "auto"

# A name, a position, "auto", or None for no such column.
Choice = Annotated[
    str | int | None,
    c.integer(0),
    c.NONE,
    c.Constraint("a column's name", lambda x: isinstance(x, str)),
]
Kind = Literal["number", "time", "text", "empty"]

# Seconds from 1970 to 1979. A column that has only larger numbers holds times.
EARLIEST_TIMESTAMP = 3e8


class Roles(NamedTuple):
    user: Choice
    item: Choice
    value: Choice
    time: Choice


class Naming:
    """What a kind of table calls its columns."""

    def __init__(self, nouns: Roles, names: Roles, readers: str, guesses: bool = True) -> None:
        """`nouns` are the parameters of the `readers`. `names` lists each role's usual ones, in
        order of preference and without a final "id". If it `guesses`, a lone column of numbers
        holds the values, whatever its name."""
        self.nouns = nouns._asdict()
        self.readers = readers
        self.guesses = guesses
        self.roles = {name: role for role, text in names._asdict().items() for name in text.split()}

    def stem(self, name: object) -> str:
        letters = re.sub(r"[\W_]", "", str(name).lower())
        return letters if letters in self.roles else letters.removesuffix("id")

    def knows(self, name: str) -> bool:
        return self.stem(name) in self.roles


INTERACTIONS = Naming(
    Roles("user", "item", "value", "time"),
    Roles(
        "user u uid username customer client member visitor reviewer account person reader "
        "listener player student buyer session playlist",
        "item i iid movie film product article artist song track album book isbn asin sku "
        "game video joke business place venue anime recipe content stockcode title",
        "rating ratings value score stars overall weight confidence count plays playcount "
        "clicks views quantity label",
        "timestamp time ts datetime date createdat unixreviewtime",
    ),
    "Interactions.read or Interactions.from_frame",
)


def assign_roles(
    names: Sequence[object], asked: Roles, kind_of: Callable[[int], Kind], naming: Naming
) -> dict[str, int]:
    """The position of each role that has a column: as asked, else by name, else by position.

    A table without a header has positions for names.
    """
    choices, (user, item, value, _) = asked._asdict(), naming.nouns.values()
    taken = {
        role: position_of(names, naming.nouns[role], choice)
        for role, choice in choices.items()
        if choice != AUTO and (choice is not None or role in ("user", "item"))
    }
    if len(set(taken.values())) < len(taken):
        raise ValueError(f"one column cannot serve twice: {taken}")

    def free() -> list[int]:
        return [
            at for at, name in enumerate(names) if at not in taken.values() and not is_unnamed(name)
        ]

    def is_open(role: str) -> bool:
        return choices[role] == AUTO and role not in taken

    for stem, role in naming.roles.items():
        if is_open(role) and (named := [at for at in free() if naming.stem(names[at]) == stem]):
            taken[role] = named[0]

    headerless = list(names) == list(range(len(names)))
    if headerless or len(names) <= 4:
        for role in filter(is_open, ("user", "item")):
            # A bare "id" numbers the rows, and another name with "id" in it is the likeliest.
            others = [at for at in free() if naming.stem(names[at]) not in ("", "index")]
            likeliest = [at for at in others if taken and is_id_name(names[at])]
            if others:
                taken[role] = (likeliest or others)[0]
    if not {"user", "item"} <= taken.keys():
        remedy = f"name them with {user}= and {item}=, in {naming.readers}"
        raise ValueError(
            f"cannot tell the {user} and {item} columns among {list(names)}"
            + f": {remedy}" * user.isidentifier()
        )

    kinds = {at: kind_of(at) for at in free() if not is_id_name(names[at])}
    times = [at for at, kind in kinds.items() if kind == "time"]
    values = [at for at, kind in kinds.items() if kind == "number" and naming.guesses]
    if headerless:
        values = [at for at in kinds if at not in times and kinds[at] != "empty"]
        times, values = (times or values[is_open("value") :])[:1], values[:1]
    if is_open("value") and len(values) > 1:
        raise ValueError(
            f"cannot tell which of {[names[at] for at in values]} holds the {value}s: name it "
            f"with {value}=, or pass {value}=None, in {naming.readers}"
        )
    found = {"value": values, "time": times}
    return taken | {role: found[role][0] for role in found if is_open(role) and found[role]}


def is_unnamed(name: object) -> bool:
    """pandas saves its index under an empty name, and reads that back as "Unnamed: 0"."""
    return bool(re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", str(name)))


def is_id_name(name: object) -> bool:
    return bool(re.search(r"(^|[\W_])(?i:id|index)$|[a-z]I[dD]$", str(name)))


def position_of(names: Sequence[object], role: str, choice: Choice) -> int:
    if isinstance(choice, str):
        for same in (str, lambda name: str(name).strip().casefold()):
            if found := [at for at, name in enumerate(names) if same(name) == same(choice)]:
                return found[0]
    elif choice is not None and c.integer(0, len(names) - 1).accepts(choice):
        return int(choice)
    elif choice is not None and str(choice) in names:
        return names.index(str(choice))
    raise ValueError(f"{role}={choice!r} is not the name or position of a column of {list(names)}")
