"""Recognizes, from its first bytes, how a file of word vectors is laid out."""

import re
from typing import NamedTuple

SAMPLE_BYTES = 1 << 20
MAX_DIM = 65_536

_SAMPLE_LINES = 20
_HEADER = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*(?:\r\n?|\n|$)")
# Loose, so that a text file with a bad number is reported as one and not read as binary.
_NUMBER = re.compile(r"[-+]?(?:[0-9.,]+(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)", re.IGNORECASE)
_FRACTION = re.compile(r"\s*[-+]?[0-9]*\.[0-9]+(?:e[-+]?[0-9]+)?\s", re.IGNORECASE)
_PRINTABLE = re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\ufffd]*")


class Layout(NamedTuple):
    binary: bool
    rows: int | None  # None where there is no header
    dim: int
    header_length: int  # in characters, after any byte-order mark


def recognize(sample: bytes, binary: bool | None, encoding: str) -> Layout:
    """`sample` is the file's first SAMPLE_BYTES; `binary` is None if the caller did not say."""
    text = sample.decode(encoding, "replace").removeprefix("\ufeff")
    header = _HEADER.match(text)
    lines = re.split(r"[\r\n]", text[header.end() if header else 0 :], maxsplit=1000)
    if len(lines) > 1 and (len(lines) > 1000 or len(sample) >= SAMPLE_BYTES):
        lines.pop()  # not one whole line
    lines = [line for line in lines if line.strip(" \t")][:_SAMPLE_LINES]
    numbers = [_count_trailing_numbers(line) for line in lines]

    if header is None:
        if binary:
            raise ValueError("a binary word2vec file starts with its numbers of rows and columns")
        if not any(numbers):
            raise ValueError(
                f"no word vectors: read as {encoding} (the encoding parameter), no line is a key "
                "followed by numbers. shallownet.load opens what Vectors.save wrote"
            )
        if all(_FRACTION.match(line) for line in lines):
            raise ValueError("its lines are numbers only: each needs a key first")
        # The commonest count, as a key may end in a number. Of equals, the one that guesses less.
        return Layout(
            False, None, max(sorted(numbers, reverse=True), key=numbers.count) or max(numbers), 0
        )

    rows, dim = int(header[1]), int(header[2])
    if not 1 <= dim <= MAX_DIM:
        raise ValueError(f"its header gives {dim:,} dimensions, and the limit is 1 to {MAX_DIM:,}")
    if binary is None:
        # Several floats all but never spell printable text.
        printable = rows * dim >= 4 and _PRINTABLE.fullmatch("".join(lines))
        binary = 2 * numbers.count(0) > len(numbers) and not printable
    if not binary and len(numbers) > 1 and min(numbers) > dim:
        raise ValueError(
            f"its header gives {dim} dimensions, but its lines end in {min(numbers)} numbers"
        )
    return Layout(binary, rows, dim, header.end())


def _count_trailing_numbers(line: str) -> int:
    after_first = re.split(r"[ \t]+", line.rstrip(" \t"))[1:]
    for count, field in enumerate(reversed(after_first)):
        if not _NUMBER.fullmatch(field):
            return count
    return len(after_first)
