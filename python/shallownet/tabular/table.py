"""A file with any columns, as numbers and text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.threads import run_interruptibly
from shallownet.storage.files import FilePath, plain_suffix
from shallownet.tabular import cells as text_cells
from shallownet.tabular.layout import BLANKS, Decimal, Layout, Separator, detect_layout
from shallownet.tabular.roles import position_of
from shallownet.tabular.sources import TextFormat, blaming, pieces_of

_GAP = r"[\s\x{a0}\x{202f}]"
_NEGATIVE = r"^\((.*)\)$|^\x{2212}(.*)$|^(.*)-$"
_PLAIN = re.compile(r"[-+.\deE]*")
_NUMBER_TESTS = [
    getattr(pa.types, f"is_{kind}")
    for kind in ("floating", "integer", "boolean", "decimal", "null")
]
_FRACTION = re.compile(r"[-+]?\d*([.,])(\d{1,2}|\d{4,})")


def read_table(
    path: FilePath,
    *,
    text: Collection[str | int] = (),
    separator: Separator = None,
    header: c.OptionalFlag = None,
    decimal: Decimal = None,
    encoding: c.Encoding = "utf-8",
) -> Any:
    """An Arrow table, from a CSV, TSV, JSON Lines or Parquet file, plain or compressed.

    A column holds numbers, with NaN for blanks, or else text. Those that `text` gives by name or
    position stay text. The rest is as in `Interactions.read`.
    """
    (form := TextFormat(separator, header, decimal, encoding)).check()
    with blaming(path):
        raw = read_raw(path, form)
        kept = {position_of(raw.names, "text", each) for each in text}
        return pa.table(raw.converted({at: at in kept or None for at in range(len(raw.names))}))


class RawTable:
    """A table whose cells, if they come from text, are yet to be converted."""

    def __init__(
        self, table: Any, layout: Layout | None = None, decimal: Any = None, as_written: Any = None
    ) -> None:
        """`as_written` gives the text of a column that has been parsed as numbers."""
        self._as_written = as_written
        self._table, self._layout = table, layout
        self._decimal = decimal
        self.names: list[str] = table.column_names
        self.has_header = layout is None or isinstance(layout.names[0], str)
        self.first_row = [] if layout is None else layout.sample[0]
        if not table.num_rows:
            raise ValueError("the table is empty")

    def columns(self, is_text: dict[int, bool | None]) -> dict[str, Any]:
        """The columns at some positions, by name: as text, as numbers, or for None as they look.

        Numbers are NumPy's, and text is Arrow's.
        """
        found = self.converted(is_text)
        return {
            n: np.asarray(each) if each.type == pa.float64() else each for n, each in found.items()
        }

    def converted(self, is_text: dict[int, bool | None]) -> dict[str, Any]:
        """The same, all Arrow's."""
        wanted = {self.names[at]: kind for at, kind in is_text.items()}
        rows = self._table.num_rows
        return run_interruptibly(
            lambda: text_cells.for_each(list(wanted), lambda n: self._column(n, wanted[n]), rows),
            cells=rows * len(wanted),
        )

    def texts(self, names: Iterable[str | int]) -> dict[str, NDArray[Any]]:
        found = self.columns({position_of(self.names, "column", name): True for name in names})
        return {name: np.asarray(column) for name, column in found.items()}

    def _column(self, name: str, is_text: bool | None) -> Any:
        column = self._table[name]
        kind = column.type
        if pa.types.is_nested(kind):
            raise ValueError(f"the column {name!r} holds {kind}, and not numbers or text")
        is_number = any(test(kind) for test in _NUMBER_TESTS)
        if is_number and not is_text:
            column = column if kind == pa.float64() else column.cast(pa.float64(), safe=False)
            return column.fill_null(np.nan) if column.null_count else column
        if is_number and self._as_written:
            return self._as_written(name)
        if pa.types.is_floating(kind):
            column = pc.if_else(pc.is_nan(column), None, column)
        column = column.cast(pa.large_string()).fill_null("")
        if is_text or (is_text is None and self._layout is None):
            return column
        numbers = self._numbers(name, column, demanded=is_text is not None)
        return column if numbers is None else pa.array(numbers)

    def _numbers(self, name: str, cells: Any, demanded: bool) -> Any:
        """None for a column that is mostly text."""
        semicolons = self._layout is not None and self._layout.separator == ";"
        if (plain := text_cells.plain_numbers(cells, self._decimal, semicolons)) is not None:
            return plain
        present = ~pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS, cells.type)).to_numpy()
        given = cells.filter(present)
        numbers = np.full(len(cells), np.nan)
        if not len(given):
            return numbers
        bare = pc.replace_substring_regex(given, f"{_GAP}*([$€£¥]|%$){_GAP}*", "")
        for _ in range(2):  # matches cannot overlap
            bare = pc.replace_substring_regex(bare, rf"(\d)(?:'|{_GAP})(\d{{3}})\b", r"\1\2")
        bare = pc.replace_substring_regex(bare, _NEGATIVE, r"-\1\2\3")
        try:
            numbers[present] = self._parsed(bare, semicolons)
        except text_cells.NotANumberError as error:
            if error.share <= 0.5 and not demanded:
                return None
            if not error.share:
                raise ValueError(
                    f"the column {name!r} must hold numbers, but has {given[0].as_py()!r}"
                ) from None
            raise ValueError(
                f"the column {name!r} holds numbers, but row {present.nonzero()[0][error.row] + 1} "
                f"of the data has {given[error.row].as_py()!r}. Correct it"
                + ("" if demanded else f", or pass text={name!r}")
            ) from None
        numbers[present] /= np.where(pc.ends_with(given, "%").to_numpy(), 100, 1)
        return numbers

    def _parsed(self, cells: Any, semicolons: bool) -> Any:
        try:
            return text_cells.as_numbers(cells, self._decimal, semicolons)
        except text_cells.AmbiguousMarkError:
            if self._layout is None or not (mark := _decimal_mark(self._layout)):
                raise
            return text_cells.as_numbers(cells, mark, semicolons)


def read_raw(path: FilePath, form: TextFormat) -> RawTable:
    return run_interruptibly(lambda: _read_raw(path, form))


def _read_raw(path: FilePath, form: TextFormat) -> RawTable:
    [content] = pieces_of(path, form.encoding)
    if not isinstance(content, bytes):
        return RawTable(content)
    if plain_suffix(path) in (".jsonl", ".ndjson"):
        from pyarrow import json

        return RawTable(json.read_json(pa.BufferReader(content), json.ReadOptions(True, 1 << 24)))
    layout = detect_layout(content, form.separator, form.header, None)
    positions = {str(name) or f"Unnamed: {at}": at for at, name in enumerate(layout.names)}
    if len(positions) < len(layout.names):
        name = Counter(filter(None, layout.names)).most_common(1)[0][0]
        raise ValueError(f"two columns are called {name!r}")
    parse = partial(text_cells.parse_cells, content, layout.preamble, layout)
    try:
        cells = parse(
            positions, {n for n, at in positions.items() if _looks_plain(layout, at, form)}
        )
    except pa.ArrowInvalid:
        cells = parse(positions)
    rows = text_cells.filled_rows(cells)

    def as_written(name: str) -> Any:
        return text_cells.only(rows, parse({name: positions[name]}))[name]

    return RawTable(pa.table(text_cells.only(rows, cells)), layout, form.decimal, as_written)


def _looks_plain(layout: Layout, column: int, form: TextFormat) -> bool:
    """Such a column is first tried as numbers, which is twice as fast as by way of text."""
    some = [row[column] for row in layout.sample[:200]]
    if form.decimal == "," or text_cells.points_may_group(some, layout.separator == ";"):
        return False
    return bool(_PLAIN.fullmatch("".join(some)))


def _decimal_mark(layout: Layout) -> str | None:
    """By the cells that leave no doubt, among all the columns of numbers."""
    numeric = [at for at in range(len(layout.names)) if _has_only_numbers(layout, at)]
    found = (_FRACTION.fullmatch(row[at]) for row in layout.sample for at in numeric)
    marks = {match[1] for match in found if match}
    return marks.pop() if len(marks) == 1 else None


def _has_only_numbers(layout: Layout, column: int) -> bool:
    cells = (row[column] for row in layout.sample)
    return not any(cell.lower() not in BLANKS and any(map(str.isalpha, cell)) for cell in cells)
