"""A table's file, as pieces of text that end with a row, or as Parquet."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from shallownet.engine import constraints as c
from shallownet.storage.files import FilePath, decode_blocks, is_plain_file, read_blocks
from shallownet.tabular.layout import Decimal, Separator

_ROW_BYTES = 16  # about, by which a piece of Parquet is measured


class TextFormat(NamedTuple):
    """None is for what the file itself is to tell."""

    separator: Separator = None
    header: c.OptionalFlag = None
    decimal: Decimal = None
    encoding: c.Encoding = "utf-8"

    def check(self) -> None:
        for name, annotation in TextFormat.__annotations__.items():
            c.check(name, getattr(self, name), annotation)


@contextmanager
def blaming(path: FilePath) -> Iterator[None]:
    """Any error about the table comes to name the file."""
    try:
        yield
    except (ValueError, pa.ArrowException) as error:
        named = os.fspath(path) in str(error)
        raise ValueError(error if named else f"cannot read {path}: {error}") from None


def pieces_of(path: FilePath, encoding: str, size: float = math.inf) -> Iterator[Any]:
    """At least one piece of about `size` bytes: UTF-8 text, or of Parquet an Arrow table."""
    rest = read_blocks(path)
    first = next(rest, b"")
    blocks = chain([first], rest)
    if first.startswith(b"PAR1\x15"):
        source = os.fspath(path) if is_plain_file(path) else pa.BufferReader(b"".join(blocks))
        yield from _parquet_pieces(source, size / _ROW_BYTES)
        return
    content, enough = io.BytesIO(), size
    for text in decode_blocks(blocks, encoding, path):
        block = text.encode()
        if content.tell() >= enough and (end := block.find(b"\n") + 1):
            content.write(block[:end])
            block, piece = block[end:], content.getvalue()
            if piece.count(b'"') % 2:  # the line break may be inside a cell
                enough += size / 4
            else:
                content, enough = io.BytesIO(), size
                yield piece
        content.write(block)
    yield content.getvalue()


def _parquet_pieces(source: Any, rows: float) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(source, pre_buffer=False) as file:
        if file.metadata.num_rows <= rows:
            yield file.read()
        else:
            yield from (pa.table(batch) for batch in file.iter_batches(int(rows)))
