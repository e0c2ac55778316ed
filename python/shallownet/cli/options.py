"""Options made from the parameters of a model or a function, so that each is defined once."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import click

from shallownet.engine import constraints as c

_WORDS = {"none": None, "true": True, "false": False, "str": str}
_ESCAPES = {r"\t": "\t", "tab": "\t"}


class Constrained(click.ParamType[Any]):
    """Takes the first reading of the text that a parameter's constraints accept."""

    name = "value"

    def __init__(self, annotation: Any) -> None:
        self.constraints: tuple[c.Constraint, ...] = annotation.__metadata__
        self.description = " or ".join(each.description for each in self.constraints)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        for reading in _readings(value) if isinstance(value, str) else [value]:
            if any(constraint.accepts(reading) for constraint in self.constraints):
                return reading
        self.fail(f"it must be {self.description}; got {value!r}", param, ctx)


def _readings(text: str) -> Iterator[Any]:
    if text.lower() in _WORDS:
        yield _WORDS[text.lower()]
    for kind in (int, float):
        with suppress(ValueError):
            yield kind(text)
    yield _ESCAPES.get(text, text)
    parts = [part.strip() for part in text.strip("()[],").split(",")]
    yield tuple(int(part) if part.isdecimal() else part for part in parts)


def options_of(source: Callable[..., Any], without: Collection[str] = ()) -> list[click.Option]:
    """One for each parameter that has a default and declared constraints."""
    notes = _notes_on(source)
    parameters = inspect.signature(source).parameters
    order = [*notes, *parameters]
    return [
        _option(parameter, notes.get(name, ""))
        for name, parameter in sorted(parameters.items(), key=lambda item: order.index(item[0]))
        if parameter.default is not parameter.empty
        and hasattr(parameter.annotation, "__metadata__")
        and name not in without
    ]


def given(options: list[click.Option], values: dict[str, Any]) -> dict[str, Any]:
    """The values of those options that the user has set. The rest keep the API's defaults."""
    context = click.get_current_context()
    chosen = {
        option: values[name]
        for option in options
        if context.get_parameter_source(name := str(option.name))
        is click.core.ParameterSource.COMMANDLINE
    }
    return {str(o.name): sum(value, ()) if o.multiple else value for o, value in chosen.items()}


def _option(parameter: inspect.Parameter, note: str) -> click.Option:
    flag, default = "--" + parameter.name.replace("_", "-"), parameter.default
    kind = Constrained(parameter.annotation)
    if kind.constraints == (c.BOOLEAN,):
        note += f"  [default: {'on' if default else 'off'}]"
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=default, help=note)
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    note += f"  [{kind.description}" + ("]" if default == () else f"; default: {shown}]")
    return click.Option([flag], type=kind, multiple=default == (), help=note)


def _notes_on(source: Callable[..., Any]) -> dict[str, str]:
    """From the Parameters sections of a docstring, and of those of a class's bases."""
    notes: dict[str, str] = {}
    for owner in getattr(source, "__mro__", [source]):
        text = inspect.cleandoc(owner.__doc__ or "").partition("Parameters\n----------\n")[2]
        for names, note in re.findall(r"(?m)^(\S.*)\n((?: +.*\n?)+)", text.split("\n\n")[0]):
            if not note.strip().startswith("As for every"):
                for name in names.split(", "):
                    notes.setdefault(name, " ".join(note.replace("`", "").split()))
    return notes
