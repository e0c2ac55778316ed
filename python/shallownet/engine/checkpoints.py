"""The state of a run between two epochs, in a file.

A trainer is set up alike each time from the same data and seed. So a checkpoint holds only what
the epochs change, which each object lists in `changing`, and a checksum of the trainer's `given`.
"""

import os
import zlib
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

import shallownet
from shallownet.engine.sparse import is_sparse
from shallownet.storage.files import FilePath, check_writable, remove_drafts
from shallownet.storage.saving import CHECKPOINT, read_value, write_value
from shallownet.storage.spill import row_pieces

_WITHOUT_EFFECT = ("callback", "progress", "n_threads")


class Checkpoint:
    def __init__(self, path: FilePath, entropy: int, start: dict[str, Any]) -> None:
        """A run that has no seed of its own goes on with the file's `entropy`. `start` has
        the fitted attributes that it continues from."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a path; got {path!r}")
        check_writable(path)
        remove_drafts(path)
        self._start = _checksum(tuple(start.values()), 0)
        self._path, self.entropy = path, entropy
        self._saved: dict[str, Any] | None = None
        if os.path.exists(path) and os.path.getsize(path):
            saved = read_value(path, mmap=False)
            if not (isinstance(saved, dict) and CHECKPOINT in saved):
                raise ValueError(
                    f"{path} is not a checkpoint, and is left as it is: name another file"
                )
            self._saved, self.entropy = saved, saved["entropy"]

    def attach(self, run: Any, model: Any, trainer: Any, validated: bool) -> None:
        """Brings the run to the saved state, if there is one."""
        self._run = run
        self._identity = {
            "model": type(model).__name__,
            "shallownet": shallownet.__version__,
            **{k: repr(v) for k, v in model._saved_params().items() if k not in _WITHOUT_EFFECT},
            "validation": validated,
            "starting weights": self._start,
            "threads": trainer.threads,
            "data checksum": _checksum(attrgetter(*trainer.given)(trainer), 0),
        }
        saved, self._saved = self._saved, None
        if saved is None:
            return
        for name, value in self._identity.items():
            if (earlier := saved[CHECKPOINT].get(name)) != value:
                self.refuse(name, earlier, value)
        restore(run, saved["state"])

    def refuse(self, name: str, earlier: object, value: object) -> NoReturn:
        raise ValueError(
            f"{self._path} is the checkpoint of another run, which had {name} {earlier} where this "
            f"has {value}: delete it, or name another file"
        )

    def write(self) -> None:
        state = state_of(self._run)
        write_value(
            self._path, {CHECKPOINT: self._identity, "entropy": self.entropy, "state": state}
        )


def state_of(root: Any) -> dict[str, Any]:
    """What it lists in `changing`. The arrays are not copied."""
    return {path: _get(owner, name) for path, owner, name in _places(root)}


def restore(root: Any, state: dict[str, Any]) -> None:
    """Copies the state of an object that was set up alike."""
    for path, owner, name in _places(root):
        _put(owner, name, state[path])


def _places(owner: Any, prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    """The path, the owner and the name of each value that changes."""
    for name in owner.changing:
        if hasattr(value := getattr(owner, name), "changing"):
            yield from _places(value, f"{prefix}{name}.")
        else:
            yield prefix + name, owner, name


def _get(owner: Any, name: str) -> Any:
    value = getattr(owner, name)
    return value.bit_generator.state if isinstance(value, np.random.Generator) else value


def _put(owner: Any, name: str, saved: Any) -> None:
    """In place, as kernels' arguments and other views share the arrays."""
    value = getattr(owner, name)
    if isinstance(value, np.ndarray):
        value[...] = saved
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = saved
    else:
        setattr(owner, name, saved)


def _checksum(value: Any, checksum: int) -> int:
    """Of the arrays in nested tuples."""
    if is_sparse(value):
        value = value.data, value.indices, value.indptr
    if isinstance(value, tuple):
        for part in value:
            checksum = _checksum(part, checksum)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        for piece in row_pieces(value):
            checksum = zlib.crc32(np.ascontiguousarray(value[piece]).data, checksum)
    return checksum
