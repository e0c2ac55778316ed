"""Vectors in the forms that other tools take."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from shallownet import _core
from shallownet.engine.sparse import Floats
from shallownet.engine.threads import parallel
from shallownet.interactions.arrays import FrameLibrary
from shallownet.interactions.ids import id_array
from shallownet.storage.files import BLOCK_BYTES, FilePath, replacing
from shallownet.vectors.keys import Key

_PROJECTOR_CONFIG = (
    'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)
# The projector would take these for a new column or row, or skip the row.
_UNFIT_LABEL = re.compile(r"\A[\s\ufeff]*\Z|[\t\n\r\ud800-\udfff]")


def to_gensim(keys: list[Key], matrix: Floats) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(matrix.shape[1])
    keyed.vectors, keyed.index_to_key = np.array(matrix), list(keys)
    keyed.key_to_index = {key: row for row, key in enumerate(keys)}
    keyed.next_index = len(keys)
    return keyed


def to_frame(keys: list[Key], matrix: Floats, library: FrameLibrary) -> Any:
    import narwhals

    ids = id_array(keys, "keys")
    if library == "pandas":
        import pandas

        return pandas.DataFrame(matrix, pandas.Index(ids, name="key"), copy=True)
    columns = {str(at): column for at, column in enumerate(np.array(matrix.T, order="C"))}
    return narwhals.from_dict({"key": ids} | columns, backend=library).to_native()


def save_projector(folder: FilePath, keys: list[Key], matrix: Floats) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    labels = (ascii(key) if _UNFIT_LABEL.search(key) else key for key in map(str, keys))
    with ExitStack() as drafts:
        vectors, metadata, config = (
            drafts.enter_context(replacing(Path(folder, name)))
            for name in ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
        )
        config.write_text(_PROJECTOR_CONFIG)
        metadata.write_bytes("".join(f"{label}\n" for label in labels).encode())
        step = BLOCK_BYTES // (8 * matrix.shape[1]) + 1
        with vectors.open("wb") as file:
            for rows in (matrix[first : first + step] for first in range(0, len(keys), step)):
                lines = _core.format_vector_lines([b"#"] * len(rows), rows, parallel())
                file.write(lines.replace(b"# ", b"").replace(b" ", b"\t"))
