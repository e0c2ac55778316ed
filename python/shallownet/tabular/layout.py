"""How a text table is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from shallownet.engine import constraints as c
from shallownet.tabular.roles import EARLIEST_TIMESTAMP, Kind, Naming, is_id_name

Separator = Annotated[
    str | None, c.Constraint("a string", lambda x: isinstance(x, str) and x != ""), c.NONE
]
Decimal = Annotated[Literal[".", ","] | None, c.one_of(".", ","), c.NONE]

BLANKS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none")  # among numbers

_SAMPLE_BYTES = 1 << 15
_SAMPLE_LINES = 250
_LONGEST_TITLE = 10  # in lines
# In order of preference. " " stands for any run of spaces and tabs.
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_NO_NUMBER = re.compile("|".join([r"(?i)[-+]?inf(inity)?|#\S+[!?]", *map(re.escape, BLANKS[1:])]))


class Layout(NamedTuple):
    separator: str
    preamble: int  # bytes before the data: any title, and the header
    names: list[str] | list[int]  # positions, if there is no header
    sample: list[list[str]]  # the first rows of data

    def kind_of(self, column: int) -> Kind:
        """By most of its cells, so that a bad one is reported and does not hide the column."""
        cells = [row[column] for row in self.sample if row[column]]
        kinds = Counter(map(_kind_of_cell, cells))
        if kinds["time"] and kinds["number"]:
            return "number"
        return max(("time", "number", "text"), key=kinds.__getitem__) if cells else "empty"


def _kind_of_cell(cell: str) -> Kind:
    if _DATE.match(cell) or (
        re.fullmatch(r"\d+(\.\d*)?", cell) and float(cell) > EARLIEST_TIMESTAMP
    ):
        return "time"
    return "number" if _NUMBER.fullmatch(cell) or cell.lower() in ("true", "false") else "text"


def detect_layout(
    content: bytes, separator: str | None, header: bool | None, naming: Naming | None
) -> Layout:
    """Without a `naming`, the table has any columns, and not a pair of ids in each row."""
    raw = _first_lines(content)
    lines = [line.decode(errors="ignore").rstrip("\r\n") for line in raw]
    if not any(map(str.strip, lines)):
        raise ValueError("it is empty")
    separator, rows, width = _divided(lines, separator, naming)
    full = [at for at, row in enumerate(rows) if len(row) == width and _is_full(row, naming)]
    if not full:
        raise ValueError("no line has two cells with something in them")
    first = full[0]
    if naming is not None and header is not False:
        first = next((at for at in full[:20] if sum(map(naming.knows, rows[at])) >= 2), first)
    below = [rows[at] for at in full if at > first]
    for at, row in enumerate(rows[:first]):
        is_row = _filled(row) >= (1 if len(row) == width else 2)
        is_short_header = naming is None and _filled(row) >= max(width - 1, 3)
        if is_short_header or (is_row and _is_data(row, rows[first], below)):
            raise ValueError(
                f"line {at + 1} does not match the columns of the lines below it: give every "
                "line the same ones"
            )
    if header is None:
        row = rows[first]
        header = _names_features(row, below) if naming is None else _is_header(row, below, naming)
    if header and not below:
        raise ValueError("it is empty below its header")
    preamble = sum(map(len, raw[: first + header]))
    if header:
        return Layout(separator, preamble, rows[first], below)
    return Layout(separator, preamble, list(range(width)), [rows[first], *below])


def _divided(
    lines: list[str], separator: str | None, naming: Naming | None
) -> tuple[str, list[list[str]], int]:
    """The separator, each line's cells, and the table's width."""
    text = "".join(lines)
    present = [each for each in _SEPARATORS if each in text or each == " "]
    tables = {each: _split(lines, each) for each in ([separator] if separator else present)}
    fit = {each: _usual_width(rows, 2 if naming else 1) for each, rows in tables.items()}
    most = max(count for _, count in fit.values())
    if most == 0 and naming is not None:
        found = next(line for line in lines if line.strip())
        pair = " and ".join(naming.nouns[role] for role in ("user", "item"))
        raise ValueError(f"no separator divides a line like {found[:60]!r} into {pair}")
    # Cells of free text may hold a preferred separator on most lines.
    enough = most * (0.6 if naming else 1)
    separator = next(each for each, (_, count) in fit.items() if count >= enough)
    rows, width = tables[separator], fit[separator][0]
    if naming is None and 2 * most < sum(map(any, rows)) - _LONGEST_TITLE * (most > 1):
        separator, width = "\t", 1
        rows = _split(lines, separator)
    return separator, rows, width


def _is_full(row: list[str], naming: Naming | None) -> bool:
    if naming is not None or _filled(row) != 1:
        return _filled(row) >= 2
    # A lone cell is a title, unless it is a number, or all there is beside pandas's index.
    return len(row) - (row[0] == "") == 1 or any(map(_NUMBER.fullmatch, row))


def _first_lines(content: bytes) -> list[bytes]:
    end = re.match(rb"\s*(?:[^\r\n]*[\r\n]+){0,20}", content).end()  # type: ignore[union-attr]
    end += _SAMPLE_BYTES
    lines = content[:end].splitlines(keepends=True)
    lines = lines[:-1] if len(content) > end and len(lines) > 1 else lines
    filled = (at for at, line in enumerate(lines) if line.strip(b" \t\r\n,;"))
    return lines[: next(islice(filled, _SAMPLE_LINES, None), None)]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    def cells(line: str) -> list[str]:
        if separator == " ":
            line = " ".join(line.split())
        if len(separator) > 1:
            return line.split(separator)
        if '"' not in line:
            return line.split(separator) if line else []
        try:
            return next(csv.reader([line], delimiter=separator), [])
        except csv.Error:  # a cell of over 128 kB
            return []

    return [[cell.strip() for cell in cells(line)] for line in lines]


def _filled(row: list[str]) -> int:
    return 0 if row and row[0].startswith(("# ", "% ", "%%")) else sum(map(bool, row))


def _usual_width(rows: list[list[str]], fewest: int) -> tuple[int, int]:
    """The commonest number of cells in a row that could be an entry, and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1 and _filled(row) >= fewest)
    return widths.most_common(1)[0] if widths else (0, 0)


def _all_numbers(rows: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in rows if row[column]]
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def _is_data(row: list[str], first: list[str], below: list[list[str]]) -> bool:
    """Whether a row above the `first` has numbers where the rows below do, or one of their ids."""
    rows = below or [first]
    numeric = [at for at in range(min(len(row), len(first))) if _all_numbers(rows, at)]
    if numeric:
        cells = [row[at] for at in numeric if row[at]]
        return bool(cells) and all(map(_NUMBER.fullmatch, cells))
    return _recurs(row, [first, *below]) and not _all_numbers(below, 0)


def _recurs(row: list[str], below: list[list[str]]) -> bool:
    """Whether one of a row's first two cells is among those of the rows below."""
    return any(cell and cell in other[:2] for other in below for cell in row[:2])


def _is_header(row: list[str], below: list[list[str]], naming: Naming) -> bool:
    recurs = _recurs(row, below)
    has_number = any(_NUMBER.fullmatch(cell) or _NO_NUMBER.fullmatch(cell) for cell in row)
    tops_numbers = any(_all_numbers(below, at) for at, cell in enumerate(row) if cell)
    if sum(map(naming.knows, row)) >= 2 and (not recurs or (tops_numbers and not has_number)):
        return True
    if recurs or has_number:
        return False
    if tops_numbers:
        return True
    # Such as gene1 and gene2, unless the ids below are spelled like that too.
    stem = row[0][:-1]
    paired = len(stem) > 1 and row[:2] in ([f"{stem}1", f"{stem}2"], [f"{stem}A", f"{stem}B"])
    paired = paired and not any(other[0].startswith(stem) for other in below)
    return paired or any(map(is_id_name, row))


def _names_features(row: list[str], below: list[list[str]]) -> bool:
    if len(row) > 2 and row[:-1] == list(map(str, range(len(row) - 1))):
        # As pandas names them, perhaps with a named target.
        numbered = row[-1] == str(len(row) - 1)
        if numbered or not _NUMBER.fullmatch(row[-1]):
            same = slice(0, -1) if numbered else slice(-1, None)
            return not any(other[same] == row[same] for other in below)
    if _has_years(row) and not any(map(_has_years, below)):
        return True
    words = [at for at, cell in enumerate(row) if cell and _kind_of_cell(cell) == "text"]
    words = [at for at in words if not _NO_NUMBER.fullmatch(row[at])]
    for at in words:
        if 2 * sum(_kind_of_cell(other[at]) != "text" for other in below) > len(below):
            return True
    recurs = any(row[at] == other[at] for at in words for other in below)
    return len(words) >= len(row) - (row[0] == "") and not recurs


def _has_years(row: list[str]) -> bool:
    """Whether its numbers are consecutive years."""
    years = [cell for cell in row if _NUMBER.fullmatch(cell)]
    if len(years) < 2 or not re.fullmatch(r"(19|20)\d\d", years[0]):
        return False
    return years == [str(int(years[0]) + step) for step in range(len(years))]
