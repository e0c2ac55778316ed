"""A safetensors file of named arrays, with a format version and checksums."""

import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from shallownet.engine.threads import run_interruptibly
from shallownet.storage.files import BLOCK_BYTES, FilePath, replacing

Arrays = dict[str, NDArray[Any]]

FORMAT_VERSION = 1

# Mapped arrays above this size go unchecked: checking would read what mapping is meant to skip.
_LARGEST_CHECKED_MAP = 1 << 24


_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SafetensorError,
    SyntaxError,
    TypeError,
    ValueError,
)


def check_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this shallownet reads up to "
            f"{FORMAT_VERSION}: upgrade shallownet"
        )


def write_archive(path: FilePath, arrays: Arrays) -> None:
    # safetensors saves the wrong values from a strided view.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    contents = {
        name: {"dtype": array.dtype.str, "shape": array.shape, "crc32": _checksum(name, array)}
        for name, array in arrays.items()
    }
    metadata = {"shallownet": json.dumps({"format_version": FORMAT_VERSION, "arrays": contents})}
    with replacing(path) as draft:
        try:
            run_interruptibly(lambda: save_file(arrays, draft, metadata))
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error


def read_archive(path: FilePath, mmap: bool) -> Arrays:
    """Read every array, or with `mmap` map it read-only."""
    with open(path, "rb") as file:
        with blaming_damage(path), safe_open(path, "numpy") as tensors:
            names = tensors.offset_keys()
            header = json.loads((tensors.metadata() or {})["shallownet"])
            version = int(header["format_version"])
        if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            return read_archive(path, mmap)  # a save replaced it between the two opens
        check_version(version, path)
        with blaming_damage(path):
            mapped = np.asarray(np.memmap(file, mode="r"))
            return _take_arrays(mapped, names, header["arrays"], mmap)


@contextmanager
def blaming_damage(path: FilePath) -> Iterator[None]:
    """Turn a failure to make sense of a file's contents into an error that names the file."""
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise ValueError(
            f"{path} is damaged, cut short or not a saved shallownet model ({error}). "
            "For word2vec and GloVe files, use Vectors.load_word2vec"
        ) from error


def _take_arrays(
    mapped: NDArray[np.uint8], names: list[str], contents: dict[str, Any], mmap: bool
) -> Arrays:
    # safetensors has checked that the arrays lie end to end, up to the end of the file.
    arrays = {}
    end = len(mapped)
    for name in reversed(names):
        dtype, shape = np.dtype(contents[name]["dtype"]), contents[name]["shape"]
        if not 0 <= (size := dtype.itemsize * math.prod(map(int, shape))) <= end:
            raise ValueError(f"it claims {size:,} bytes for {name}, and has {len(mapped):,} in all")
        start = end - size
        array = mapped[start:end].view(dtype).reshape(shape)
        copy = None if mmap else np.empty_like(array)
        checked = not mmap or array.nbytes <= _LARGEST_CHECKED_MAP
        if checked and _checksum(name, array, copy) != contents[name]["crc32"]:
            raise ValueError(f"the checksum of {name} is wrong")
        arrays[name] = array if copy is None else copy
        end = start
    return arrays


def _checksum(name: str, array: NDArray[Any], copy_to: NDArray[Any] | None = None) -> int:
    """CRC-32 of the array's name, type, shape and bytes, in blocks so that Ctrl-C is heard."""
    checksum = zlib.crc32(f"{name} {array.dtype.str} {list(array.shape)}".encode())
    data = array.reshape(-1).view(np.uint8)
    for start in range(0, len(data), BLOCK_BYTES):
        block = slice(start, start + BLOCK_BYTES)
        checksum = zlib.crc32(data[block].data, checksum)
        if copy_to is not None:
            copy_to.reshape(-1).view(np.uint8)[block] = data[block]
    return checksum
