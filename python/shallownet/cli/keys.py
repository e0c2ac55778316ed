"""From arguments to a model's keys, perhaps by way of their names."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import shallownet as sn
from shallownet.vectors.keys import Key


def as_keys(texts: Iterable[str], example: object) -> list[Key]:
    """Arguments, as integers if the `example` of the known keys is one."""
    if isinstance(example, str):
        return list(texts)
    try:
        return [int(text) for text in texts]
    except ValueError as error:
        given = str(error).rpartition(": ")[2]
        raise ValueError(f"{given} is unknown: the ids are integers, like {example}") from None


class Names:
    """What a table calls each id. Without a table, an id is its own name."""

    def __init__(self, path: str | None) -> None:
        names = {} if path is None else sn.read_names(path)
        self._name_of = {str(key): name for key, name in names.items()}

    def column_for(self, keys: Sequence[Any]) -> dict[str, list[str]]:
        if not self._name_of:
            return {}
        return {"name": [self._name_of.get(str(key), "") for key in keys]}

    def keys_for(self, texts: Sequence[str], known: Any) -> list[Key]:
        """Each text is an id among the `known` vectors' keys, or else a name in any letter case."""
        ids = [self._id_for(text) for text in texts] if self._name_of else texts
        keys = as_keys(ids, next(iter(known), ""))
        for text, key in zip(texts, keys, strict=True):
            if key not in known:
                raise ValueError(f"the model does not know {text!r}{_hint(text, known)}")
        return keys

    def _id_for(self, text: str) -> str:
        if text.startswith("id:") and text[3:] in self._name_of:
            return text[3:]
        for same in (str, str.casefold):
            found = [
                key
                for key, name in self._name_of.items()
                if key == text or same(name) == same(text)
            ]
            if len(found) > 1:
                raise ValueError(
                    f"{text!r} may be {' or '.join(f'id:{key}' for key in found)}: give one"
                )
            if found:
                return found[0]
        raise ValueError(f"nothing is named {text!r}{_hint(text, self._name_of.values())}")


def _hint(text: str, known: Iterable[Any]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(
        text, [key for key in islice(known, 50_000) if isinstance(key, str)], 1
    )
    return f". Did you mean {close[0]!r}?" if close else ""
