"""Writes the word2vec text and binary formats, and only files that read back."""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.threads import parallel
from shallownet.storage.files import BLOCK_BYTES, FilePath, open_binary, read_blocks, replacing
from shallownet.vectors.keys import Key
from shallownet.vectors.word2vec_layout import SAMPLE_BYTES, recognize

_ADVICE = "Vectors.save keeps any vectors exactly"

# Lone surrogates have no UTF-8.
_UNFIT_FOR_TEXT = re.compile(r"\A[ \t]|[ \t]\Z|[\n\r\ud800-\udfff]")
_UNFIT_FOR_BINARY = re.compile(r"[ \n\ud800-\udfff]")


def write_word2vec(
    path: FilePath, keys: list[Key], matrix: NDArray[np.float32], binary: bool
) -> None:
    encoded = _encode_keys(keys, binary)
    if not math.isfinite(_core.largest_magnitude(matrix, parallel())):
        raise ValueError("the vectors hold NaN or infinity")
    with replacing(path) as draft:
        with open_binary(draft, "wb") as file:
            file.write(b"%d %d\n" % matrix.shape)
            for block in _blocks(encoded, matrix, binary):
                file.write(block)
        _check_recognized(next(read_blocks(draft))[:SAMPLE_BYTES], binary)


def _encode_keys(keys: list[Key], binary: bool) -> list[bytes]:
    unfit = _UNFIT_FOR_BINARY if binary else _UNFIT_FOR_TEXT
    encoded: dict[bytes, None] = {}
    for key in map(str, keys):
        if unfit.search(key):
            kind = "binary" if binary else "text"
            raise ValueError(f"the word2vec {kind} format cannot hold the key {key!r}. {_ADVICE}")
        encoded[key.encode()] = None
    if len(encoded) < len(keys):
        raise ValueError(f"an integer key and a string key would be written alike. {_ADVICE}")
    return list(encoded)


def _blocks(keys: list[bytes], matrix: NDArray[np.float32], binary: bool) -> Iterator[bytes]:
    step = BLOCK_BYTES // (8 * matrix.shape[1]) + 1
    for start in range(0, len(keys), step):
        some_keys, rows = keys[start : start + step], matrix[start : start + step]
        if binary:
            records = rows.astype("<f4", copy=False).view(f"V{4 * rows.shape[1]}").ravel().tolist()
            yield b"".join(map(b"%b %b\n".__mod__, zip(some_keys, records, strict=True)))
        else:
            yield _core.format_vector_lines(some_keys, rows, parallel())


def _check_recognized(sample: bytes, binary: bool) -> None:
    """Keys that end in numbers, or floats whose bytes spell digits, can mislead a reader."""
    try:
        recognized = recognize(sample, None, "utf-8")
    except ValueError as error:
        raise ValueError(f"the file would be ambiguous: {error}. {_ADVICE}") from None
    if recognized.rows and recognized.binary != binary:
        raise ValueError(f"the file would be ambiguous between text and binary. {_ADVICE}")
