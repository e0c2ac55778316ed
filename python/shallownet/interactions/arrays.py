"""One column of a user's table, from whatever holds it."""

import reprlib
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shallownet.engine.sparse import Floats
from shallownet.storage import spill

FrameLibrary = Literal["pandas", "polars", "pyarrow"]

# Sums of repeats stay far inside float32.
LARGEST_VALUE = 1e18


def plain_column(column: Any, name: str) -> Any:
    """A NumPy array, or for the strings of a data frame an Arrow one."""
    if isinstance(getattr(column, "dtype", None), np.dtype):
        if np.ma.is_masked(column):
            raise ValueError(f"{name} has masked entries")
        array = np.asarray(column)
    elif hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        return _from_arrow(column, name)
    elif hasattr(column, "__array__"):
        array = np.asarray(column)
    elif isinstance(column, Iterable) and not isinstance(column, str | bytes):
        array = np.fromiter(column, object)  # np.array would turn 7 beside "a" into "7"
    else:
        raise TypeError(f"{name} must be an array or a list; got {reprlib.repr(column)}")
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension; its shape is {array.shape}")
    return array


def _from_arrow(column: Any, name: str) -> Any:
    import pyarrow as pa

    column = pa.chunked_array(column if hasattr(column, "__arrow_c_stream__") else [column])
    if column.null_count:
        position = np.argmax(column.is_null().to_numpy())
        raise ValueError(f"{name} has a missing entry at position {position}")
    if pa.types.is_dictionary(column.type):
        column = pa.chunked_array(
            [_widened(chunk.dictionary).take(chunk.indices) for chunk in column.chunks],
            _widened(pa.array([], column.type.value_type)).type,
        )
    column = _widened(column)
    return column if column.type == pa.large_string() else column.to_numpy()


def _widened(array: Any) -> Any:
    """Arrow has three kinds of string, and its functions all take this one."""
    return array.cast("large_string") if str(array.type) in ("string", "string_view") else array


def as_values(column: Any, keep_nonzero: bool = False) -> Floats:
    """A copy, checked. With `keep_nonzero`, zero has a meaning that no rounding may give."""
    array = np.asarray(plain_column(column, "values"))
    if array.dtype.kind in "cmM":
        raise TypeError(f"values must be real numbers; got {array.dtype}")
    try:
        with np.errstate(over="ignore"):
            values = spill.converted(array, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"values must be numbers: {error}") from None
    check_values(values, array)
    could_vanish = array.dtype.kind == "O" or (array.dtype.kind == "f" and array.itemsize > 4)
    if keep_nonzero and could_vanish and array[values == 0].astype(np.float64).any():
        raise ValueError("a weight is too small for float32: scale the weights up")
    return values


def check_values(values: Floats, as_given: NDArray[Any]) -> None:
    if len(values) and not -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:
        position = np.argmin(np.abs(values) <= LARGEST_VALUE)
        raise ValueError(
            f"values must be finite and at most {LARGEST_VALUE:g} in size; got "
            f"{as_given[position]} at position {position} (NaN, infinity and blanks are not values)"
        )


def as_times(column: Any) -> NDArray[Any]:
    """A copy, as numbers or datetime64."""
    times = plain_column(column, "times")
    if not isinstance(times, np.ndarray) or times.dtype.kind not in "iufM":
        times = _parse_times(times)
    if (missing := times != times).any():
        raise ValueError(f"times has a missing entry at position {np.argmax(missing)}")
    return np.array(times)


def _parse_times(column: Any) -> Any:
    import pyarrow as pa

    cause: object = None
    for kind in (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            array = pa.chunked_array([column] if isinstance(column, np.ndarray) else column)
            if str(array.type).endswith("string"):
                array = array.cast(kind)
            return array.to_numpy()
        except pa.ArrowException as error:
            cause = cause or error
    raise ValueError(f"times must be numbers, or dates such as 2024-12-31 23:59:59 ({cause})")


def make_frame(columns: dict[str, NDArray[Any]], library: FrameLibrary) -> Any:
    import narwhals

    return narwhals.from_dict(
        {k: v.copy() for k, v in columns.items()}, backend=library
    ).to_native()
