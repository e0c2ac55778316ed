"""Reading plain or compressed files in blocks, and replacing a file in one step."""

import bz2
import codecs
import gzip
import lzma
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from shallownet.engine.threads import run_interruptibly

FilePath = str | os.PathLike[str]

# Small enough to stay in the cache, and for bzip2 to finish one soon after Ctrl-C.
BLOCK_BYTES = 1 << 20

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def open_binary(path: FilePath, mode: str) -> IO[bytes]:
    """Open a file, through the compression that its suffix names."""
    file: IO[bytes] = _OPENERS.get(Path(path).suffix.lower(), open)(path, mode)
    return file


def is_plain_file(path: FilePath) -> bool:
    """Neither compressed nor a pipe."""
    return Path(path).suffix.lower() not in _OPENERS and os.path.isfile(path)


def plain_suffix(path: FilePath) -> str:
    """The suffix before that of any compression."""
    name = Path(os.fspath(path).lower())
    return (Path(name.stem) if name.suffix in _OPENERS else name).suffix


def read_blocks(path: FilePath) -> Iterator[bytes]:
    with open_binary(path, "rb") as file:
        try:
            while block := file.read(BLOCK_BYTES):
                yield block
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"cannot read {path}: {error}") from error


def decode_blocks(blocks: Iterable[bytes], encoding: str, path: FilePath) -> Iterator[str]:
    """The text of a file's blocks, without its byte-order mark."""
    bytes_read = 0

    def counted() -> Iterator[bytes]:
        nonlocal bytes_read
        for block in blocks:
            bytes_read += len(block)
            yield block

    try:
        texts = codecs.iterdecode(counted(), encoding)
        yield next(texts, "").removeprefix("\ufeff")
        yield from texts
    except UnicodeDecodeError as error:
        position = bytes_read - len(error.object) + error.start
        context = error.object[max(error.start - 20, 0) : error.end + 20]
        raise ValueError(
            f"{path} is not {encoding} text at byte {position} (near {context!r}): "
            "name its encoding with the encoding parameter. Only files named .gz, .bz2 or .xz are "
            "unpacked"
        ) from None


def check_writable(path: FilePath) -> None:
    """Fail now, and not after long work, if `replacing` would."""
    _folder_beside(path).cleanup()


def remove_drafts(path: FilePath) -> None:
    """Those that a killed process has left of this file."""
    target = Path(path).resolve()
    for folder in target.parent.glob(f"{_draft_prefix(target)}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _draft_prefix(target: Path) -> str:
    return f".shallownet-{zlib.crc32(os.fsencode(target.name)):08x}-"


def _folder_beside(path: FilePath) -> tempfile.TemporaryDirectory[str]:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    try:
        return tempfile.TemporaryDirectory(
            prefix=_draft_prefix(target), dir=target.parent, ignore_cleanup_errors=True
        )
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a new, empty file that replaces `path` if the block ends without an error."""
    target = Path(path).resolve()
    with _folder_beside(path) as folder:
        draft = Path(folder, Path(path).name)
        draft.touch()
        mode = draft.stat().st_mode  # what the umask gives; a writer may choose another
        yield draft
        run_interruptibly(lambda: _flush_to_disk(draft))
        draft.chmod(mode)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _flush_to_disk(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
