"""The columns of a CSV, TSV, MovieLens or Parquet file, read by Arrow."""

import io
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from shallownet.engine import constraints as c
from shallownet.engine.threads import count_threads, run_interruptibly
from shallownet.interactions.layout import Layout, detect_layout
from shallownet.interactions.roles import AUTO, INTERACTIONS, Naming, Roles, assign_roles
from shallownet.storage.files import FilePath, decode_blocks, read_blocks

_SAMPLE_BYTES = 1 << 15
_ROWS_AT_ONCE = 1 << 18
_ANY_SEPARATOR = b"\x1f"  # stands in for one that Arrow does not take


_Separator = Annotated[
    str | None, c.Constraint("a string", lambda x: isinstance(x, str) and x != ""), c.NONE
]


class TextOptions(NamedTuple):
    separator: str | None
    header: bool | None
    decimal: str | None
    encoding: str
    naming: Naming = INTERACTIONS
    rewrite: Callable[[bytes], bytes] = bytes  # the whole text, before it is parsed


@contextmanager
def reading(path: FilePath, roles: Roles, options: TextOptions) -> Iterator[tuple[Any, Roles]]:
    """Yields what `_read_table` returns. Any error about the table comes to name the file."""
    c.check("separator", options.separator, _Separator)
    c.check("header", options.header, c.OptionalFlag)
    c.check("decimal", options.decimal, Annotated[Any, c.one_of(".", ","), c.NONE])
    c.check("encoding", options.encoding, c.Encoding)
    try:
        yield run_interruptibly(lambda: _read_table(path, roles, options))
    except (ValueError, pa.ArrowException) as error:
        named = os.fspath(path) in str(error)
        raise ValueError(error if named else f"cannot read {path}: {error}") from None


def _read_table(path: FilePath, roles: Roles, options: TextOptions) -> tuple[Any, Roles]:
    """An Arrow table, and the roles of its columns as far as they are settled."""
    blocks = read_blocks(path)
    first = next(blocks, b"")
    content = io.BytesIO()
    if first.startswith(b"PAR1\x15"):
        for block in chain([first], blocks):
            content.write(block)
        source = pa.BufferReader(content.getvalue())
        return pyarrow.parquet.ParquetFile(source).read(), roles
    for text in decode_blocks(chain([first], blocks), options.encoding, path):
        content.write(text.encode())
    columns = _text_columns(options.rewrite(content.getvalue()), roles, options)
    settled = {role: role if role in columns else None for role in Roles._fields}
    return pa.table(columns), Roles(**settled | ({"time": AUTO} if roles.time == AUTO else {}))


def without_comments(content: bytes) -> bytes:
    """A comment starts with # or % and a blank, so that "#tag" can be an id."""
    if b"#" not in content and b"%" not in content:
        return content
    return re.sub(rb"(?m)^(?:#|%+)(?:[ \t][^\r\n]*|(?=[\r\n]))", b"", content)


def _text_columns(content: bytes, roles: Roles, options: TextOptions) -> dict[str, Any]:
    start = re.match(rb"\s*", content).end()  # type: ignore[union-attr]
    lines = content[: start + _SAMPLE_BYTES].splitlines(keepends=True)
    if len(content) > start + _SAMPLE_BYTES and len(lines) > 1:
        lines.pop()
    texts = [line.decode(errors="ignore").rstrip("\r\n") for line in lines]
    named = any(isinstance(choice, str) and choice != AUTO for choice in roles)
    layout = detect_layout(
        texts, options.separator, True if named else options.header, options.naming
    )
    if not layout.sample:
        raise ValueError("it is empty below its header")
    positions = assign_roles(layout.names, roles, layout.kind_of, options.naming)
    nouns = options.naming.nouns
    cells = _parse(content, sum(map(len, lines[: layout.preamble])), layout, positions, nouns)

    def convert(role: str) -> Any:
        if role == "value":
            return _numbers(cells[role], options.decimal, layout.separator == ";", nouns[role])
        return cells[role] if role == "time" else _ids(cells[role])

    return _for_each(list(cells), convert)


def _for_each(roles: list[str], work: Callable[[str], Any]) -> dict[str, Any]:
    """Arrow's functions take one thread each, and release the GIL."""
    with ThreadPoolExecutor(count_threads(None)) as pool:
        return dict(zip(roles, pool.map(work, roles), strict=True))


def _parse(
    content: bytes, skip: int, layout: Layout, positions: dict[str, int], nouns: dict[str, Any]
) -> dict[str, Any]:
    """The wanted columns as trimmed strings, without the rows that have nothing in them."""
    separator = layout.separator.encode()
    if separator == b" ":
        content, skip = _single_spaces(content[skip:]), 0
    elif len(separator) > 1:
        content, skip = content[skip:].replace(separator, _ANY_SEPARATOR), 0
        separator = _ANY_SEPARATOR
    names = list(map(str, range(len(layout.names))))
    wanted = [names[at] for at in positions.values()]
    source = pa.py_buffer(content).slice(skip)

    def parse(**options: Any) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(source),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=not options),
            pyarrow.csv.ParseOptions(
                delimiter=separator.decode(), newlines_in_values=b'"' in content, **options
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.large_string()), include_columns=wanted
            ),
        )

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.strip(" \t\x1a" + separator.decode()) else "skip"

    try:
        table = parse()
    except pa.ArrowInvalid:
        # On one thread, Arrow can call Python safely, and its error names the row.
        table = parse(invalid_row_handler=skip_if_blank)
    cells = {role: table[names[at]] for role, at in positions.items()}
    if any(content.find(space, skip) >= 0 for space in {b" ", b"\t"} - {separator}):
        cells = _for_each(list(cells), lambda role: pc.ascii_trim_whitespace(cells[role]))
    blanks = {role: pc.equal(column, "") for role, column in cells.items()}
    if not any(pc.any(each).as_py() for each in blanks.values()):
        return cells
    blank = {role: each.to_numpy() for role, each in blanks.items()}
    empty = np.logical_and.reduce(list(blank.values()))
    for role in cells.keys() - {"time"}:
        if (lacking := blank[role] & ~empty).any():
            at = int(np.argmax(lacking))
            row = ", ".join(
                f"{nouns[name]} {column[at].as_py()!r}" for name, column in cells.items()
            )
            raise ValueError(f"row {at + 1} of the data has no {nouns[role]}: {row}")
    return {role: column.filter(~empty) for role, column in cells.items()}


def _single_spaces(content: bytes) -> bytes:
    content = content.replace(b"\t", b" ").replace(b"\r", b"\n")
    while b"  " in content:
        content = content.replace(b"  ", b" ")
    return content.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip()


def _ids(cells: Any) -> Any:
    """Integers if each cell is exactly how one is written, so that "007" stays apart from "7"."""
    # pandas writes "7.0" in a column that once had a blank.
    floats = len(cells) and cells[0].as_py().endswith(".0") and _all_match(cells, r"\.0$")
    digits = pc.utf8_slice_codeunits(cells, 0, -2) if floats else cells
    for kind in (pa.int64(), pa.uint64()):
        try:
            integers = digits.cast(kind)
        except pa.ArrowInvalid:
            continue
        # In pieces, as all of it as text again would double the memory.
        pieces = (
            slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(cells), _ROWS_AT_ONCE)
        )
        if all(integers[piece].cast(digits.type).equals(digits[piece]) for piece in pieces):
            return integers
    return cells


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _numbers(cells: Any, decimal: str | None, semicolons: bool, noun: str) -> Any:
    """Files with semicolons come from places where a point may mark thousands."""
    if decimal != "," and not semicolons:
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy()
    for mark in () if decimal else (",", ".")[: 1 + semicolons]:
        marked = cells.filter(pc.match_substring(cells, mark))
        if len(marked) and not decimal:
            if _all_match(marked, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}(\D|$)"):
                raise ValueError(
                    f"the {mark!r} in the value {marked[0].as_py()!r} may mark decimals or "
                    "thousands: pass decimal=',' or decimal='.'"
                )
            decimal = mark
    with suppress(pa.ArrowInvalid):
        if decimal != "," or not pc.any(pc.match_substring(cells, ".")).as_py():
            return pc.replace_substring(cells, decimal or ".", ".").cast(pa.float64()).to_numpy()
    thousands = re.escape("." if decimal == "," else ",")
    grouped = pc.match_substring_regex(cells, rf"^[-+]?\d{{1,3}}({thousands}\d{{3}})+(\D|$)")
    plain = pc.if_else(grouped, pc.replace_substring_regex(cells, thousands, ""), cells)
    for pattern, replacement in (
        (",", "." if decimal == "," else ","),
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
    ):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    sound = pc.match_substring_regex(plain, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$").to_numpy()
    if not sound.all():
        at = int(np.argmin(sound))
        raise ValueError(
            f"the {noun} in row {at + 1} of the data is not a number: {cells[at].as_py()!r}. "
            f"Correct it, name another column with {noun}=, or pass {noun}=None"
        )
    return plain.cast(pa.float64()).to_numpy()
