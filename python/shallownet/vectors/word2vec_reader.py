"""Reads the word2vec text and binary formats, and GloVe's."""

import io
import itertools
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine.threads import parallel
from shallownet.storage.files import FilePath, decode_blocks, read_blocks
from shallownet.vectors.word2vec_layout import SAMPLE_BYTES, Layout, recognize

# Some keys, and their vectors as little-endian float32.
_Batch = tuple[list[str], bytes]

_MAX_RECORD_BYTES = 1 << 24


def read_word2vec(
    path: FilePath, binary: bool | None, encoding: str, limit: int | None
) -> tuple[list[str], NDArray[np.float32]]:
    rest = read_blocks(path)
    first = next(rest, b"")
    blocks = itertools.chain([first], rest)
    try:
        layout = recognize(first[:SAMPLE_BYTES], binary, encoding)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if layout.binary:
        batches = _binary_batches(blocks, layout, encoding, path)
    else:
        batches = _text_batches(decode_blocks(blocks, encoding, path), layout, path)

    # Memory grows with what is read, whatever the header claims.
    keys: list[str] = []
    values = bytearray()
    for batch_keys, batch_values in batches:
        keys += batch_keys
        values += batch_values
        if limit is not None and len(keys) >= limit:
            del keys[limit:], values[4 * layout.dim * limit :]
            layout = layout._replace(rows=None)
            break
    if layout.rows not in (None, len(keys)):
        raise ValueError(f"{path} holds {len(keys):,} vectors, but its header says {layout.rows:,}")
    return _without_repeats(keys, np.frombuffer(values, "<f4").reshape(-1, layout.dim), path)


def _text_batches(texts: Iterator[str], layout: Layout, path: FilePath) -> Iterator[_Batch]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    first = next(texts)
    line_number = 1 + len(first[: layout.header_length].splitlines())
    unfinished = ""
    for text in itertools.chain([first[layout.header_length :]], texts, "\n"):
        lines, newline, unfinished = (unfinished + newlines.decode(text)).rpartition("\n")
        if len(unfinished) > _MAX_RECORD_BYTES:
            raise ValueError(f"{path} has a line of over {_MAX_RECORD_BYTES:,} characters")
        keys, values, bad_line = _core.parse_vector_lines(lines, layout.dim, parallel())
        if bad_line >= 0:
            line = lines.split("\n")[bad_line]
            shown = line if len(line) < 90 else f"{line[:60]} ... {line[-20:]}"
            raise ValueError(
                f"{path}, line {line_number + bad_line}: expected a key and {layout.dim} finite "
                f"numbers, but found {shown!r}"
            )
        yield keys, values
        line_number += lines.count("\n") + len(newline)


def _binary_batches(
    blocks: Iterable[bytes], layout: Layout, encoding: str, path: FilePath
) -> Iterator[_Batch]:
    """A record is a key, a space and the floats. A newline may follow it."""
    size = 4 * layout.dim
    start = layout.header_length
    data = b""
    for block in blocks:
        data += block
        keys, vectors = [], []
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            keys.append(data[start:space].lstrip(b"\n"))
            start = space + 1 + size
            vectors.append(data[space + 1 : start])
        try:
            yield [key.decode(encoding) for key in keys], b"".join(vectors)
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{path}: the key {error.object[:60]!r} is not {encoding}. The file is damaged, "
                "or needs the encoding parameter"
            ) from None
        data, start = data[start:], 0
        if len(data) > _MAX_RECORD_BYTES:
            break
    if data.strip():
        raise ValueError(f"{path} is damaged or cut short: it ends inside a binary vector")


def _without_repeats(
    keys: list[str], matrix: NDArray[np.float32], path: FilePath
) -> tuple[list[str], NDArray[np.float32]]:
    """Some published files repeat a key. The first vector is the one of the more frequent word."""
    if len(set(keys)) == len(keys):
        return keys, matrix
    first_rows: dict[str, int] = {}
    repeats = [key for row, key in enumerate(keys) if first_rows.setdefault(key, row) != row]
    warnings.warn(
        f"{path} repeats a key {len(repeats)} times, first {repeats[0]!r}; each key keeps its "
        "first vector",
        stacklevel=4,
    )
    return list(first_rows), matrix[list(first_rows.values())]
