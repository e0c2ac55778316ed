"""What the models that factorize co-occurrence counts share."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shallownet.counts.cooccurrence import Cooccurrence, Decay, cooccurrence
from shallownet.engine import constraints as c
from shallownet.engine.model import Model, parameters
from shallownet.engine.sparse import Floats, SparseRows
from shallownet.text.window_model import Dim, Window
from shallownet.vectors.vectors import Vectors


@parameters
class CountModel(Model):
    dim: Dim = 100
    _: KW_ONLY
    window: Window = 5
    decay: Decay = "linear"
    min_count: c.Count = 5
    max_vocab: c.OptionalCount = None
    encoding: c.Encoding = "utf-8"
    n_threads: c.Threads = None
    progress: c.Switch = "auto"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.vectors_: Vectors
            self.input_weights_: Floats
            self.output_weights_: Floats
            self.counts_: NDArray[np.int64]

    def _counted(self, data: Any, **changes: Any) -> Cooccurrence:
        if not isinstance(data, Cooccurrence):
            names = "window", "decay", "min_count", "max_vocab", "encoding", "n_threads", "progress"
            data = cooccurrence(data, **{name: getattr(self, name) for name in names} | changes)
        if not len(data._cells.values):
            raise ValueError(
                "no sentence holds two words of the vocabulary, so the counts are empty"
            )
        counted: Cooccurrence = data
        return counted


def row_sums(cells: SparseRows) -> NDArray[np.float64]:
    sums = np.zeros(cells.n_rows)
    for piece, rows in cells.bands():
        sums[rows[0] : rows[-1] + 1] += np.bincount(rows - rows[0], cells.values[piece])
    return sums
