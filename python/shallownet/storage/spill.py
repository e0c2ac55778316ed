"""Arrays that grow with the data. Past a size they lie in temporary files, mapped into memory.

Such a file has no name, so the system removes it with its last array, even after a kill.
"""

import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_VARIABLE = "SHALLOWNET_SPILL_MB"
_CELLS_AT_ONCE = 1 << 18  # in the cache, and soon enough for Ctrl-C


def limit_bytes() -> int:
    """The size of the largest array that stays in memory."""
    megabytes = os.environ.get(_VARIABLE) or "256"
    if not megabytes.isdecimal():
        raise ValueError(f"{_VARIABLE} must be a whole number; got {megabytes!r}")
    return min(int(megabytes), 1 << 40) << 20


def pieces(rows: int, width: int = 1) -> Iterator[slice]:
    """For NumPy work whose temporary arrays must stay small."""
    step = max(_CELLS_AT_ONCE // max(width, 1), 1)
    return (slice(first, first + step) for first in range(0, rows, step))


def row_pieces(array: NDArray[Any]) -> Iterator[slice]:
    return pieces(len(array), math.prod(array.shape[1:]))


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= limit_bytes():
        return np.zeros(shape, dtype)
    with _blaming_the_folder(size), tempfile.TemporaryFile() as file:
        # Writing to a mapped hole on a full disk would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            for piece in pieces(size):
                file.write(bytes(min(piece.stop, size) - piece.start))
        return _mapped(file, dtype).reshape(shape)


def zeros_beside(X: Any, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Working space for each of X's rows, which stays in memory if X itself does."""
    return zeros(shape, dtype) if is_mapped(X) else np.zeros(shape, dtype)


def converted(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A copy with contiguous rows."""
    copy = zeros(array.shape, dtype)
    for piece in row_pieces(array):
        copy[piece] = array[piece]
    return copy


def is_mapped(X: Any) -> bool:
    """For a dense or a sparse matrix."""
    owner = X if isinstance(X, np.ndarray) else X.data
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner.obj if isinstance(owner, memoryview) else owner, mmap.mmap)


class GrowingArray:
    """Arrays joined end to end as they come, in a type that holds them all."""

    def __init__(self) -> None:
        self._held: list[NDArray[Any]] = []
        self._file: IO[bytes] | None = None
        self._empty: NDArray[Any] | None = None  # of the whole's type and width
        self._bytes = 0

    def append(self, array: NDArray[Any]) -> None:
        if self._empty is not None and not np.can_cast(array.dtype, self._empty.dtype):
            whole = self.finish()
            self._empty = whole[:0].astype(np.result_type(whole, array))
            for piece in row_pieces(whole):
                self.append(whole[piece])
        if self._empty is None:
            self._empty = array[:0].copy()
        self._bytes += array.size * self._empty.itemsize
        spills = self._bytes > limit_bytes()
        # The caller may refill its array.
        self._held.append(array.astype(self._empty.dtype, order="C", copy=not spills))
        if spills:
            self._write()

    def finish(self) -> NDArray[Any]:
        """Hands over the whole, and starts again with nothing."""
        assert self._empty is not None
        held, file, empty = self._held, self._file, self._empty
        self._held, self._file, self._empty, self._bytes = [], None, None, 0
        if file is None:
            return held[0] if len(held) == 1 else np.concatenate([empty, *held])
        with file:
            return _mapped(file, empty.dtype).reshape(-1, *empty.shape[1:])

    def _write(self) -> None:
        with _blaming_the_folder(self._bytes):
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            for array in self._held:
                for piece in pieces(array.size, array.itemsize // 4):
                    self._file.write(array.reshape(-1)[piece].view(np.uint8).data)
            self._file.flush()
        self._held.clear()


def _mapped(file: IO[bytes], dtype: DTypeLike) -> NDArray[Any]:
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype)


@contextmanager
def _blaming_the_folder(size: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot keep {size / 1e9:,.1f} GB of data in {tempfile.gettempdir()} "
            f"({error.strerror}): set TMPDIR to a folder with room, or raise {_VARIABLE}",
        ) from None
