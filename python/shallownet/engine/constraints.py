"""Declared limits on parameters, written as `Annotated[type, constraint, ...]`."""

import codecs
import math
import reprlib
from collections.abc import Callable
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np


class Constraint(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]


def check(name: str, value: object, annotation: Any) -> None:
    """Raise unless the value meets at least one of the annotation's constraints."""
    constraints: tuple[Constraint, ...] = annotation.__metadata__
    for constraint in constraints:
        if constraint.accepts(value):
            return
    allowed = " or ".join(constraint.description for constraint in constraints)
    raise ValueError(f"{name} must be {allowed}; got {reprlib.repr(value)}")


def _is_number(value: object, kind: type) -> bool:
    return type(value) is int or (isinstance(value, kind) and not isinstance(value, bool))


def integer(low: int, high: float = math.inf) -> Constraint:
    return Constraint(
        f"an integer of at least {low}" if high == math.inf else f"an integer from {low} to {high}",
        lambda value: _is_number(value, Integral) and low <= value <= high,
    )


def number(low: float, below: float = math.inf) -> Constraint:
    return Constraint(
        f"a finite number of at least {low}" + (f" and below {below}" if below < math.inf else ""),
        lambda value: _is_number(value, Real) and low <= value < below,
    )


def one_of(*options: str) -> Constraint:
    return Constraint(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


def _is_text_encoding(value: Any) -> bool:
    try:
        "".encode(value)
        codecs.getincrementaldecoder(value)
    except (LookupError, TypeError):
        return False
    return True


NONE = Constraint("None", lambda value: value is None)
BOOLEAN = Constraint("a boolean", lambda value: isinstance(value, bool | np.bool_))
CALLABLE = Constraint("a function", callable)
POSITIVE = Constraint(
    "a finite positive number", lambda value: _is_number(value, Real) and 0 < value < math.inf
)
GENERATOR = Constraint(
    "a NumPy generator",
    lambda value: isinstance(value, np.random.Generator | np.random.RandomState),
)

Count = Annotated[int, integer(1)]
AutoCount = Annotated[Any, integer(1), one_of("auto")]
OptionalCount = Annotated[int | None, integer(1), NONE]
Encoding = Annotated[str, Constraint("the name of a text encoding", _is_text_encoding)]
Threads = Annotated[int | None, integer(1, 1024), Constraint("None, for all cores", NONE.accepts)]
Flag = Annotated[bool, BOOLEAN]
OptionalFlag = Annotated[bool | None, BOOLEAN, NONE]
Length = Annotated[int, integer(0)]
Switch = Annotated[bool | Literal["auto"], BOOLEAN, one_of("auto")]
Seed = Annotated[Any, integer(0), GENERATOR, NONE]
