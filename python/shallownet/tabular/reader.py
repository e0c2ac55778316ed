"""The columns of a CSV, TSV, MovieLens or Parquet file, by role."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shallownet.engine.threads import run_interruptibly
from shallownet.storage.files import FilePath
from shallownet.tabular import cells as text_cells
from shallownet.tabular.layout import Layout, detect_layout
from shallownet.tabular.roles import AUTO, Naming, Roles, assign_roles
from shallownet.tabular.sources import TextFormat, pieces_of


def read_columns(
    path: FilePath,
    roles: Roles,
    naming: Naming,
    form: TextFormat,
    rewrite: Callable[[bytes], bytes] = bytes,
    piece_bytes: float = math.inf,
) -> Iterator[tuple[Any, Roles]]:
    """For each piece an Arrow table, and the roles of its columns as far as they are settled.

    `rewrite` gets the text before it is parsed.
    """
    reader = _TextReader(roles, naming, form)
    pieces = pieces_of(path, form.encoding, piece_bytes)

    def read_next() -> tuple[Any, Roles] | None:
        for piece in pieces:
            if not isinstance(piece, bytes):
                return piece, roles
            if columns := reader.columns_of(rewrite(piece)):
                settled = {role: role if role in columns else None for role in Roles._fields}
                times = {"time": AUTO} if roles.time == AUTO else {}
                return pa.table(columns), Roles(**settled | times)
        return None

    return iter(partial(run_interruptibly, read_next), None)


def without_comments(content: bytes) -> bytes:
    """A comment starts with # or % and a blank, so that "#tag" can be an id."""
    if b"#" not in content and b"%" not in content:
        return content
    return re.sub(rb"(?m)^(?:#|%+)(?:[ \t][^\r\n]*|(?=[\r\n]))", b"", content)


class _TextReader:
    """The first piece settles the layout for all."""

    def __init__(self, roles: Roles, naming: Naming, form: TextFormat) -> None:
        self._roles, self._naming, self._form = roles, naming, form
        self._layout: Layout | None = None
        self._rows_before = 0

    def columns_of(self, content: bytes) -> dict[str, Any]:
        skip = 0
        if self._layout is None:
            named = any(isinstance(choice, str) and choice != AUTO for choice in self._roles)
            header = True if named else self._form.header
            self._layout = layout = detect_layout(
                content, self._form.separator, header, self._naming
            )
            self._positions = assign_roles(layout.names, self._roles, layout.kind_of, self._naming)
            skip = layout.preamble
        elif not content.strip():
            return {}
        cells = text_cells.parse_cells(content, skip, self._layout, self._positions)
        cells = text_cells.only(text_cells.filled_rows(cells), cells)
        self._refuse_blanks(cells)
        semicolons = self._layout.separator == ";"

        def convert(role: str) -> Any:
            if role == "value":
                return self._values(cells[role], semicolons)
            return cells[role] if role == "time" else text_cells.as_ids(cells[role])

        columns = text_cells.for_each(list(cells), convert, len(cells["user"]))
        self._rows_before += len(cells["user"])
        return columns

    def _refuse_blanks(self, cells: dict[str, Any]) -> None:
        nouns = self._naming.nouns
        for role, column in cells.items():
            if role != "time" and (at := pc.index(pc.equal(column, ""), True).as_py()) >= 0:
                row = ", ".join(
                    f"{nouns[name]} {each[at].as_py()!r}" for name, each in cells.items()
                )
                raise ValueError(
                    f"row {self._rows_before + at + 1} of the data has no {nouns[role]}: {row}"
                )

    def _values(self, cells: Any, semicolons: bool) -> Any:
        try:
            return text_cells.as_numbers(cells, self._form.decimal, semicolons)
        except text_cells.NotANumberError as error:
            noun = self._naming.nouns["value"]
            raise ValueError(
                f"the {noun} in row {self._rows_before + error.row + 1} of the data is not a "
                f"number: {cells[error.row].as_py()!r}. Correct it, name another column with "
                f"{noun}=, or pass {noun}=None"
            ) from None
