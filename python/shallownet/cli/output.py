"""Tables of results, to standard output or a file."""

import csv
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from io import TextIOWrapper
from typing import IO, Any

import click
import numpy as np

from shallownet.storage.files import check_writable, open_binary, plain_suffix, replacing
from shallownet.storage.spill import pieces

Columns = dict[str, Any]  # of one length: arrays or lists

_FORMATS = ("tsv", "csv", "jsonl", "parquet", "npy")
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d*\Z)|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def check_output(path: str, sources: Iterable[str | None]) -> None:
    check_writable(path)
    for source in filter(None, sources):
        if os.path.realpath(source) == os.path.realpath(path):
            raise click.UsageError(f"the output {path} is also an input: name another file")


def writes_a_table(compute: Callable[..., Columns]) -> Callable[..., None]:
    """Gives a command --output and --format, and writes the columns that it returns."""

    @click.option("-o", "--output", metavar="FILE", help="In place of standard output.")
    @click.option(
        "--format", "form", type=click.Choice(_FORMATS), help="By the file's suffix, or else tsv."
    )
    @wraps(compute)
    def run(output: str | None, form: str | None, **values: Any) -> None:
        if output is not None:
            check_output(output, (values.get(name) for name in ("model", "data", "names")))
            form = form or plain_suffix(output)[1:]
        elif form in ("parquet", "npy"):
            raise click.UsageError(f"{form} is not text: name a file with --output")
        columns = compute(**values)
        if form in ("parquet", "npy"):
            with replacing(str(output)) as draft, open_binary(draft, "wb") as file:
                _write_binary(columns, form, file)
            return
        with _text_file(output) as text:
            _write_lines(columns, form, text)

    return run


@contextmanager
def _text_file(path: str | None) -> Iterator[IO[str]]:
    if path is None:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        yield sys.stdout
        return
    with (
        replacing(path) as draft,
        TextIOWrapper(open_binary(draft, "wb"), "utf-8", newline="") as text,
    ):
        yield text


def _write_binary(columns: Columns, form: str, file: IO[bytes]) -> None:
    if form == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table(columns), file)
        return
    arrays = [np.asarray(column) for column in columns.values()]
    if any(array.dtype.kind not in "biuf" for array in arrays):
        raise ValueError("this result holds text, which .npy does not: name a .csv file")
    if len(arrays) > 1 and any(a.dtype.kind in "iu" and (abs(a) > 2**53).any() for a in arrays):
        raise ValueError("this result holds ids too large for a matrix of floats: name a .csv file")
    np.save(file, np.column_stack(arrays) if len(arrays) > 1 else arrays[0])


def _write_lines(columns: Columns, form: str | None, file: IO[str]) -> None:
    writer = csv.writer(file, delimiter="," if form == "csv" else "\t", lineterminator="\n")
    on_screen = file.isatty()
    if form != "jsonl":
        writer.writerow(_shown(name, on_screen) for name in columns)
    for piece in pieces(len(next(iter(columns.values()))), len(columns)):
        if form == "jsonl":
            rows = zip(*(_plain(column[piece]) for column in columns.values()), strict=True)
            file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
        else:
            cells = (_cells(column[piece], on_screen) for column in columns.values())
            writer.writerows(zip(*cells, strict=True))


def _plain(column: Any) -> Any:
    return column.tolist() if isinstance(column, np.ndarray) else column


def _cells(column: Any, on_screen: bool) -> Any:
    kind = getattr(column, "dtype", np.dtype(object))
    if kind == np.float32:
        return column.astype(str).tolist()  # the fewest digits that keep it
    if kind.kind in "biuf":
        return column.tolist()
    return [_shown(cell, on_screen) if isinstance(cell, str) else cell for cell in _plain(column)]


def _shown(text: str, on_screen: bool) -> str:
    """So that neither a terminal nor a spreadsheet takes it for a command."""
    if on_screen:
        return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return f"'{text}" if _FORMULA.match(text) else text
