"""Feeds damaged files to the readers: `python -m tests.fuzz ROUNDS [SEED]`.

A reader may refuse its input, but never crash, hang or fail in another way. It finds most in a
build with sanitizers.
"""

import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

import shallownet as sn
from shallownet.storage import archive
from tests.cases import CASES, FIXTURES, ONE_GO

_PIECES = [
    *(text.encode() for text in ["\u00a0", "\u2003", "\u0085", "\ufeff", "\U0001f600", "é" * 9]),
    *(b'\0 \t \r \n \r\n \x1c \xff \xc2 \xe2\x80 - . , ; " nan 1e999 1e-999 0x1'.split(b" ")),
    *(b" ", b"9" * 30, b"a" * 70_000, b" " * 70_000),
]
_VALUES = [None, -1, 0, 2**31, 2**64, 1e300, float("nan"), "", "x", [], [[]], {}, True]


def mutated(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 8])):
        at = draw.choice([draw.randint(0, len(data)), draw.randint(0, 12)])
        copied = data[draw.randint(0, len(data)) :][: draw.randint(0, 99)]
        new = draw.choice([b"", draw.randbytes(1), draw.choice(_PIECES), copied])
        data[at : at + draw.choice([0, 1, 1, 9, len(data)])] = new
    return bytes(data)


def tokenizer(draw, path):
    path.write_bytes(data := mutated("the cat sat\né ü\u2003x\r\n".encode() * 9, draw))
    try:
        words = data.decode().removeprefix("\ufeff").split()
    except UnicodeDecodeError:
        words = []
    try:
        found = sn.Corpus(path).vocabulary()
    except ValueError:
        found = {}
    assert found == Counter(words)


def vector_files(draw, path):
    sn.Vectors(["a", "é", "7"], np.arange(12).reshape(3, 4) / 7).save_word2vec(
        path, binary=draw.random() < 0.5
    )
    data = path.read_bytes()
    path.write_bytes(mutated(draw.choice([data, data.partition(b"\n")[2]]), draw))
    with suppress(ValueError):
        assert np.isfinite(sn.Vectors.load_word2vec(path).matrix).all()


def tables(draw, path):
    path.write_bytes(mutated(b'user,item,rating\n1,"a b",2.5\n2,c,3\n1,c,4\n', draw))
    for read in (sn.read_table, sn.Interactions.read, sn.Graph.read):
        with suppress(ValueError):
            read(path)


def saved_bytes(draw, path):
    path.write_bytes(mutated(draw.choice(sorted(FIXTURES.glob("*/*.sn"))).read_bytes(), draw))
    with suppress(ValueError):
        sn.load(path, mmap=draw.random() < 0.5)


def saved_contents(draw, path):
    """With sound checksums. What loads is also used, which may fail in any way but a crash."""
    name = draw.choice([*(case.name for case in CASES), *ONE_GO])
    arrays = archive.read_archive(FIXTURES / "v1" / f"{name}.sn", mmap=False)
    if (victim := draw.choice([*arrays, "manifest", "manifest"])) == "manifest":
        manifest = _with_a_new_value(json.loads(arrays[victim].tobytes()), draw)
        arrays[victim] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    else:
        arrays[victim] = _spoiled(arrays[victim], draw)
    archive.write_archive(path, arrays)
    try:
        model = sn.load(path)
    except (ValueError, MemoryError):
        return
    case = next((case for case in CASES if case.name == name), None)
    for use in (
        case.family.answer if case else ONE_GO[name][1],
        lambda model: model.recommend(),
        lambda model: model.recommend(history={1: 2}),
        lambda model: sn.GloVe(2, epochs=1).fit(model),
        lambda model: model.set_params(epochs=1, n_threads=2).partial_fit(*case.family.data(1)),
    ):
        with suppress(Exception):
            use(model)


def _with_a_new_value(node, draw):
    if not (isinstance(node, dict | list) and node) or draw.random() < 0.05:
        return draw.choice(_VALUES)
    keys = [key for key in node if key != "class"] if isinstance(node, dict) else range(len(node))
    key = draw.choice(keys)
    node[key] = _with_a_new_value(node[key], draw)
    return node


def _spoiled(array, draw):
    cells = array.copy().reshape(-1)
    if cells.size:
        cells[draw.randrange(cells.size)] = np.array(draw.choice([-1, 0, 10**9, 3])).astype(
            cells.dtype
        )
    forms = [array[:0], array[:1], array[..., :-1], array.T, array.ravel(), array[::-1]]
    forms += [
        np.concatenate([array, array], -1),
        array.astype(draw.choice(["f4", "f8", "i4", "i8"])),
    ]
    return draw.choice(forms + [cells.reshape(array.shape)] * 4)


TARGETS = (tokenizer, vector_files, tables, saved_bytes, saved_contents)


def run(target, seed, path):
    with warnings.catch_warnings(action="ignore"):
        target(random.Random(seed), path)


if __name__ == "__main__":
    rounds, first = [*map(int, sys.argv[1:]), 0][:2]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + rounds):
            for target in TARGETS:
                print(f"\r{target.__name__:14} seed {seed}", end="", flush=True)
                run(target, seed, Path(folder, "input"))
    print("\nNothing was found.")
