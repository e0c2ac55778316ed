"""The columns of a pandas, polars or Arrow table, by role."""

from typing import Any

import narwhals

from shallownet.tabular.roles import (
    EARLIEST_TIMESTAMP,
    INTERACTIONS,
    Kind,
    Naming,
    Roles,
    assign_roles,
)


def frame_columns(frame: Any, roles: Roles, naming: Naming = INTERACTIONS) -> dict[str, Any]:
    if hasattr(frame, "reset_index"):
        frame = _with_its_index(frame, naming)
    table = narwhals.from_native(frame)
    if not isinstance(table, narwhals.DataFrame):
        raise TypeError("this data frame is lazy: collect it first")

    def kind_of(at: int) -> Kind:
        column = table[:, at]
        if column.dtype.is_numeric():
            return "time" if len(column) and (column.min() or 0) > EARLIEST_TIMESTAMP else "number"
        if column.dtype == narwhals.Boolean:
            return "number"
        return "time" if column.dtype in (narwhals.Datetime, narwhals.Date) else "text"

    positions = assign_roles(table.columns, roles, kind_of, naming)
    return {role: table[:, at].to_native() for role, at in positions.items()}


def _with_its_index(frame: Any, naming: Naming) -> Any:
    """pandas keeps columns in the index after groupby and set_index."""
    levels = [name for name in frame.index.names if name is not None]
    labelled = frame.columns.name is not None or (not levels and frame.index.dtype.kind == "O")
    if labelled and sum(map(naming.knows, frame.columns)) < 2:
        raise ValueError(
            f"this data frame looks like a matrix with a column for each {naming.nouns['item']}: "
            "pass frame.stack().dropna().reset_index()"
        )
    new = [name for name in levels if name not in frame.columns]
    return frame.reset_index(new) if new else frame
