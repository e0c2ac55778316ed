"""What the commands read, beyond the API's own tables: matrices, documents and models."""

import codecs
import io
import os
import re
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


def read_documents(
    path: str, column: str | None, keep: list[str], reading: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The lines of a file or a column of a table, and the other columns to `keep`."""
    if column is None:
        if keep or plain_suffix(path) in (".csv", ".tsv", ".jsonl", ".parquet"):
            raise click.UsageError("name the table's column of documents with --column")
        text = "".join(decode_blocks(read_blocks(path), reading.get("encoding", "utf-8"), path))
        return io.StringIO(text, newline=None), {}
    from shallownet.tabular.sources import TextFormat, blaming
    from shallownet.tabular.table import read_raw

    chosen = {name: reading[name] for name in TextFormat._fields if name in reading}
    form = TextFormat(header=True)._replace(**chosen)
    with blaming(path):
        raw = read_raw(path, form)
        [texts] = raw.texts([column]).values()
        return texts, raw.texts(keep)


def load_model(path: str) -> Any:
    """A saved model, or vectors in a word2vec format."""
    with open(path, "rb") as file:
        is_ours = file.read(9)[4:] == b"\0\0\0\0{"
    if not is_ours and plain_suffix(path) in _VECTOR_SUFFIXES:
        return sn.Vectors.load_word2vec(path)
    return sn.load(path, mmap=True)
