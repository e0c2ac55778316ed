"""The cells of a text table, parsed by Arrow, and their conversion to ids or numbers."""

import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shallownet.engine.threads import count_threads
from shallownet.storage.spill import pieces
from shallownet.tabular.layout import Layout

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
_ANY_SEPARATOR = b"\x1f"  # stands in for one that Arrow does not take


class AmbiguousMarkError(ValueError):
    pass


class NotANumberError(ValueError):
    def __init__(self, row: int, share: float) -> None:
        self.row = row  # of the first such cell
        self.share = share  # of the cells that are numbers


def for_each(names: list[str], work: Callable[[str], Any], rows: int) -> dict[str, Any]:
    """Arrow's functions take one thread each, and release the GIL."""
    if rows < 30_000:
        return {name: work(name) for name in names}
    with ThreadPoolExecutor(count_threads(None)) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def parse_cells(
    content: bytes,
    skip: int,
    layout: Layout,
    positions: dict[str, int],
    floats: Collection[str] = (),
) -> dict[str, Any]:
    """The wanted columns as trimmed strings, or those in `floats` as numbers with nulls."""
    separator = layout.separator.encode()
    _refuse_open_quote(content, separator)
    if separator == b" ":
        content, skip = _single_spaces(content[skip:]), 0
    elif len(separator) > 1:
        content, skip = content[skip:].replace(separator, _ANY_SEPARATOR), 0
        separator = _ANY_SEPARATOR
    names = list(map(str, range(len(layout.names))))
    wanted = [names[at] for at in positions.values()]
    types = {
        names[at]: pa.float64() if name in floats else pa.large_string()
        for name, at in positions.items()
    }
    source = pa.py_buffer(content).slice(skip)
    parallel = count_threads(None) > 1
    block = max(1 << 19, 4096 * len(names))  # Arrow makes a piece of each column for each block

    def parse(**options: Any) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(source),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=parallel and not options, block_size=block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator.decode(), newlines_in_values=b'"' in content, **options
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=wanted, null_values=[""]
            ),
        )

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.strip(" \t\x1a" + separator.decode()) else "skip"

    try:
        table = parse()
    except pa.ArrowInvalid:
        if floats:
            raise
        # On one thread, Arrow can call Python safely, and its error names the row.
        table = parse(invalid_row_handler=skip_if_blank)
    cells = {name: table[names[at]] for name, at in positions.items()}
    if any(content.find(space, skip) >= 0 for space in {b" ", b"\t"} - {separator}):
        texts = [name for name in cells if name not in floats]
        cells |= for_each(texts, lambda name: pc.ascii_trim_whitespace(cells[name]), table.num_rows)
    return cells


def _refuse_open_quote(content: bytes, separator: bytes) -> None:
    """Arrow would take the rest of the file for one cell."""
    last = content.rfind(b'"')
    opens_a_cell = last > 0 and content.endswith(separator, 0, last)
    if opens_a_cell and content.count(b'"') % 2 and b"\n" in content[last:].rstrip():
        raise ValueError(f"the quote before {content[last + 1 : last + 30]!r} is never closed")


def filled_rows(cells: dict[str, Any]) -> Any:
    """A mask, or None if no row is empty."""
    empty = None
    for column in cells.values():
        blank = column.is_null() if column.type == pa.float64() else pc.equal(column, "")
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return None
    return pc.invert(empty)


def only(rows: Any, cells: dict[str, Any]) -> dict[str, Any]:
    return cells if rows is None else {name: each.filter(rows) for name, each in cells.items()}


def _single_spaces(content: bytes) -> bytes:
    content = content.replace(b"\t", b" ").replace(b"\r", b"\n")
    while b"  " in content:
        content = content.replace(b"  ", b" ")
    return content.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip()


def as_ids(cells: Any) -> Any:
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
        if all(
            integers[piece].cast(digits.type).equals(digits[piece]) for piece in pieces(len(cells))
        ):
            return integers
    return cells


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def points_may_group(some: list[str], semicolons: bool) -> bool:
    """As they do where files have semicolons, and in a column such as 950, 1.020, 13.883."""
    marked = [cell for cell in some if "." in cell]
    return semicolons or (2 < len(marked) < len(some) and all(map(_GROUPED.fullmatch, marked)))


def plain_numbers(cells: Any, decimal: str | None, semicolons: bool) -> Any:
    """None unless each cell is a number as a program writes it."""
    if decimal == "." or not (decimal or points_may_group(cells[:200].to_pylist(), semicolons)):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy()
    return None


def as_numbers(cells: Any, decimal: str | None, semicolons: bool) -> Any:
    if (numbers := plain_numbers(cells, decimal, semicolons)) is not None:
        return numbers
    for mark in (
        () if decimal else (",", ".")[: 1 + points_may_group(cells[:200].to_pylist(), semicolons)]
    ):
        marked = cells.filter(pc.match_substring(cells, mark))
        if len(marked) and not decimal:
            if _all_match(marked, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}(\D|$)"):
                raise AmbiguousMarkError(
                    f"the {mark!r} in the value {marked[0].as_py()!r} may mark decimals or "
                    "thousands: pass decimal=',' or decimal='.'"
                )
            decimal = mark
    with suppress(pa.ArrowInvalid):
        if decimal != "," or not pc.any(pc.match_substring(cells, ".")).as_py():
            return pc.replace_substring(cells, decimal or ".", ".").cast(pa.float64()).to_numpy()
    thousands = re.escape("." if decimal == "," else ",")
    grouped = pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+(\D|$)")
    plain = pc.if_else(grouped, pc.replace_substring_regex(cells, thousands, ""), cells)
    if decimal == ",":  # a point that is left marks neither
        plain = pc.replace_substring(plain, ".", "?")
    for pattern, replacement in (
        (",", "." if decimal == "," else ","),
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
    ):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    sound = pc.match_substring_regex(plain, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$").to_numpy()
    if not sound.all():
        raise NotANumberError(int(np.argmin(sound)), float(sound.mean()))
    return plain.cast(pa.float64()).to_numpy()
