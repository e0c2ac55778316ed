"""Saving, loading and pickling, for every public object.

An object's state is a dict of plain values, arrays and other such objects. A file holds each
array as a tensor, and the rest as JSON in the tensor "manifest". docs/saving.md has the format.
"""

import json
from typing import Any

import numpy as np

import shallownet
from shallownet.engine.alignment import aligned
from shallownet.engine.limits import check_bytes
from shallownet.storage.archive import (
    FORMAT_VERSION,
    Arrays,
    blaming_damage,
    check_version,
    read_archive,
    write_archive,
)
from shallownet.storage.files import FilePath

CHECKPOINT = "checkpoint of"  # the key that marks one


class Saveable:
    """Gives `save` and a versioned pickle to a class whose state is its attributes."""

    def save(self, path: FilePath) -> None:
        """Write this object to one file, for `shallownet.load`.

        An earlier file at `path` is replaced only once the new one is complete.
        """
        write_value(path, self)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return FORMAT_VERSION, self._state()

    def __setstate__(self, versioned: tuple[int, dict[str, Any]]) -> None:
        version, state = versioned
        check_version(version, "the pickle")
        self._restore({name: aligned(value) for name, value in state.items()})

    def _state(self) -> dict[str, Any]:
        return vars(self)

    def _file_state(self) -> dict[str, Any]:
        """The part of the state that a file holds."""
        return self._state()

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def load(path: FilePath, *, mmap: bool = False) -> Any:
    """Open a model or `Vectors` that `save` wrote. Nothing in the file is executed.

    With `mmap=True` the arrays are read-only views of the file: they load as they are used, and
    processes share them.
    """
    value = read_value(path, mmap)
    if isinstance(value, dict) and CHECKPOINT in value:
        raise ValueError(
            f"{path} is a checkpoint, not a model: train again with checkpoint= to resume"
        )
    if not isinstance(value, Saveable):
        raise ValueError(f"{path} is not a saved shallownet model")
    return value


def write_value(path: FilePath, value: object) -> None:
    arrays: Arrays = {}
    manifest = json.dumps(_describe(value, "", arrays), ensure_ascii=False, default=_to_plain)
    arrays["manifest"] = np.frombuffer(manifest.encode(errors="surrogatepass"), np.uint8)
    write_archive(path, arrays)


def read_value(path: FilePath, mmap: bool) -> Any:
    arrays = read_archive(path, mmap)
    with blaming_damage(path):
        return _rebuild(json.loads(str(arrays["manifest"].data, "utf-8", "surrogatepass")), arrays)


def _to_plain(value: object) -> object:
    if not isinstance(value, np.generic):
        raise TypeError(f"a value of type {type(value).__name__} cannot be saved")
    return value.item()


def _describe(value: object, name: str, arrays: Arrays) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return {"labels": value.tolist(), "dtype": value.dtype.str}
        arrays[name] = value
        return {"array": name}
    # JSON would turn a tuple into a list, and a dict's keys into strings.
    if isinstance(value, dict):
        return {"dict": _describe(tuple(value.items()), name, arrays)}
    if isinstance(value, tuple):
        return {"tuple": [_describe(v, f"{name}.{i}", arrays) for i, v in enumerate(value)]}
    if not isinstance(value, Saveable):
        return {"value": value}
    # A user's subclass is saved as the class of ours that it extends.
    ours = next(cls for cls in type(value).__mro__ if cls.__module__.startswith("shallownet."))
    prefix = f"{name}." if name else ""
    state = {k: _describe(v, prefix + k, arrays) for k, v in value._file_state().items()}
    return {"class": ours.__name__, "state": state}


def _rebuild(description: dict[str, Any], arrays: Arrays) -> Any:
    if "value" in description:
        return description["value"]
    if "array" in description:
        return arrays[description["array"]]
    if "labels" in description:
        labels, dtype = description["labels"], np.dtype(description["dtype"])
        check_bytes(len(labels) * dtype.itemsize, f"an array of {len(labels):,} labels")
        return np.array(labels, dtype)
    if "dict" in description:
        return dict(_rebuild(description["dict"], arrays))
    if "tuple" in description:
        return tuple(_rebuild(item, arrays) for item in description["tuple"])
    cls = (
        getattr(shallownet, name) if (name := description["class"]) in shallownet.__all__ else None
    )
    if not (isinstance(cls, type) and issubclass(cls, Saveable)):
        raise ValueError(f"this release has no model called {name!r}")
    instance = cls.__new__(cls)
    instance._restore({k: _rebuild(v, arrays) for k, v in dict(description["state"]).items()})
    return instance
