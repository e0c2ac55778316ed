"""What the models that learn from windows over sequences share."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.typing import NDArray

from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.training import GradientModel
from shallownet.vectors.vectors import Vectors

Dim = Annotated[int, c.integer(1, 65_536)]
Window = Annotated[int, c.integer(1, 10_000)]
Negatives = Annotated[int, c.integer(1, 1000)]
Exponent = Annotated[float, c.number(-10, below=10)]
Subsample = Annotated[float | None, c.number(0, below=1), c.NONE]


@parameters
class WindowModel(GradientModel):
    dim: Dim = 100
    _: KW_ONLY
    window: Window = 5
    negatives: Negatives = 5
    noise_exponent: Exponent = 0.75
    subsample: Subsample = 1e-3

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.vectors_: Vectors
            self.output_weights_: NDArray[np.float32]
            self.counts_: NDArray[np.int64]
