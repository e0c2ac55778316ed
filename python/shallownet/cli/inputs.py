"""What the commands read, beyond the API's own tables: matrices, models, keys and names."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click
import numpy as np

import shallownet as sn
from shallownet.storage.files import (
    decode_blocks,
    is_plain_file,
    open_binary,
    plain_suffix,
    read_blocks,
)
from shallownet.vectors.keys import Key

FILE = click.Path(exists=True, dir_okay=False)

_SVMLIGHT_LINE = rb"(?m)^[-+.\deE]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[-+.\deE]+\s"
_VECTOR_SUFFIXES = (".txt", ".vec", ".bin")


def is_matrix(path: str) -> bool:
    """svmlight files have any name, so their lines decide."""
    if plain_suffix(path) in (".npy", ".npz", ".svm", ".svmlight", ".libsvm"):
        return True
    if not os.path.isfile(path):  # a pipe can be read only once
        return False
    sample = next(read_blocks(path), b"")[: 1 << 15].removeprefix(codecs.BOM_UTF8)
    return 2 * len(re.findall(_SVMLIGHT_LINE, sample)) > len(re.findall(rb"(?m)^[^#\s]", sample))


def read_matrix(path: str, with_target: bool, width: int | None = None) -> tuple[Any, Any]:
    """X and y. `width` is that of a fitted model."""
    suffix = plain_suffix(path)
    if with_target and suffix in (".npy", ".npz"):
        raise ValueError(f"{path} has no column to predict: give a table or an svmlight file")
    try:
        if suffix == ".npy":
            return _read_npy(path), None
        if suffix == ".npz":
            from scipy.sparse import load_npz

            return load_npz(path), None
        X, y = _read_svmlight(path)
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if width is not None:
        X.resize(X.shape[0], width)  # a feature that training never saw has no weight
    return X, y if with_target else None


def _read_npy(path: str) -> Any:
    if is_plain_file(path):
        return np.lib.format.open_memmap(path, "r")
    with open_binary(path, "rb") as file:
        return np.lib.format.read_array(file)


def _read_svmlight(path: str) -> tuple[Any, Any]:
    """Feature i is column i. A guess at where they start could differ between two files."""
    from sklearn.datasets import load_svmlight_file

    text = io.StringIO("".join(decode_blocks(read_blocks(path), "utf-8", path)), newline=None)
    X, y = load_svmlight_file(io.BytesIO(text.read().encode()), zero_based=True)
    return X, y.astype(np.int64) if (np.abs(y) < 2**53).all() and (y % 1 == 0).all() else y


def load_model(path: str) -> Any:
    """A saved model, or vectors in a word2vec format."""
    with open(path, "rb") as file:
        is_ours = file.read(9)[4:] == b"\0\0\0\0{"
    if not is_ours and plain_suffix(path) in _VECTOR_SUFFIXES:
        return sn.Vectors.load_word2vec(path)
    return sn.load(path, mmap=True)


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
        self._name_of: dict[str, str] = {}
        if path is None:
            return
        self._name_of = {str(key): name for key, name in sn.read_names(path).items()}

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
                raise ValueError(f"the model does not know {text!r}")
        return keys

    def _id_for(self, text: str) -> str:
        if text in self._name_of:
            return text
        for same in (str, str.casefold):
            found = [key for key, name in self._name_of.items() if same(name) == same(text)]
            if len(found) > 1:
                raise ValueError(f"{text!r} is the name of the ids {', '.join(found)}: give one")
            if found:
                return found[0]
        from difflib import get_close_matches

        close = get_close_matches(text, list(self._name_of.values()), 1)
        raise ValueError(f"nothing is named {text!r}" + (f"; {close[0]!r} is" if close else ""))
