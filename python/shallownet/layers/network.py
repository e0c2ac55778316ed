"""A stack of layers, as fitted and as the layers step trains it. See cpp/steps/layers.hpp."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.limits import check_bytes
from shallownet.engine.sparse import NO_FLOATS, Floats
from shallownet.engine.tables import LINE_FLOATS, Table, padded_width
from shallownet.engine.threads import blas_threads, run_interruptibly

_ACTIVATIONS = "identity", "relu", "sigmoid", "tanh"
_WIDTH = c.integer(1, 1 << 20)
_PRODUCTS_PER_THREAD = 1 << 20  # in a batch's way forward; fewer do not repay the meetings
_NARROW = 32  # layers of fewer inputs learn no faster than those of so many

NO_MATRIX = NO_FLOATS.reshape(0, 0)
ACTIVATION = c.one_of(*_ACTIVATIONS)
Activation = Annotated[Literal["identity", "relu", "sigmoid", "tanh"], ACTIVATION]
Widths = Annotated[
    int | Sequence[int],
    c.Constraint(
        "a tuple of 1 to 100 widths, such as (256, 32)",
        lambda value: (
            isinstance(value, tuple | list)
            and 0 < len(value) <= 100
            and all(map(_WIDTH.accepts, value))
        ),
    ),
    _WIDTH,
]
BatchSize = Annotated[int | Literal["auto"], c.integer(1, 1 << 16), c.one_of("auto")]


def widths_of(layers: Any) -> list[int]:
    return [int(width) for width in ([layers] if isinstance(layers, Integral) else layers)]


class Layer(NamedTuple):
    weights: Floats  # units x inputs
    biases: Floats
    activation: _core.Activation
    tied: bool = False  # the weights are an earlier layer's, and are used transposed
    penalty: float = 0.0
    pace: float = 1.0
    damper: Floats = NO_MATRIX

    @classmethod
    def of(cls, weights: Floats, biases: Floats, activation: str, tied: bool = False) -> "Layer":
        return cls(weights, biases, getattr(_core.Activation, activation.upper()), tied)

    @classmethod
    def gaussian(cls) -> "Layer":
        return cls.of(NO_MATRIX, NO_FLOATS, "gaussian")


class Network:
    """Copies of the layers in one block of memory, followed by two of Adam's moments."""

    changing = "_state", "steps", "recent_steps", "dampers"
    frozen = False
    l2 = 0.0

    def __init__(self, layers: Sequence[Layer], batch_size: int, memory: Any = None) -> None:
        self.batch_size = batch_size
        self.steps = self.recent_steps = 0
        own = {id(array): array for layer in layers for array in layer[:2] if array.size}
        shapes = [
            (len(a), _stride(a.shape[1])) if a.ndim == 2 else (padded_width(len(a)),)
            for a in own.values()
        ]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        # The three copies of a weight must not compete for one set of the cache.
        self.size = (int(ends[-1]) // 1024 + 1) * 1024 + 21 * LINE_FLOATS
        self._state = Table(3, self.size).padded
        self._views = [
            [
                block[end - np.prod(shape) : end].reshape(shape)[..., : array.shape[-1]]
                for array, shape, end in zip(own.values(), shapes, ends, strict=True)
            ]
            for block in self._state
        ]
        for view, array in zip(self.arrays, own.values(), strict=True):
            view[:] = array
        placed = dict(zip(own, self.arrays, strict=True))
        self.widest_input = max(_NARROW, *(layer.weights.shape[1] for layer in layers))
        self.layers = [
            layer._replace(
                weights=placed[id(layer.weights)],
                biases=placed[id(layer.biases)],
            )
            if layer.biases.size
            else layer
            for layer in layers
        ]
        self.set_pace(1)
        if memory is not None:
            self.steps, squares, self.dampers = memory
            for view, saved in zip(self._views[2], squares, strict=True):
                view[:] = saved

    def change(self, index: int, **fields: Any) -> None:
        self.layers[index] = self.layers[index]._replace(**fields)

    def set_pace(self, pace: float) -> None:
        """Of the widest layer. A score moves by the sum of its weights' steps, so narrower layers
        take longer ones."""
        for index, layer in enumerate(self.layers):
            inputs = max(layer.weights.shape[1], _NARROW)
            self.change(index, pace=pace * (self.widest_input / inputs) ** 0.5)

    @property
    def dampers(self) -> Sequence[Floats]:
        return tuple(layer.damper for layer in self.layers)

    @dampers.setter
    def dampers(self, dampers: Sequence[Floats]) -> None:
        for index, damper in enumerate(dampers):
            self.change(index, damper=damper)

    @property
    def arrays(self) -> list[Floats]:
        """Each matrix and bias once, in order of first use."""
        return self._views[0]

    @property
    def mean_gradients(self) -> list[Floats]:
        return self._views[1]

    def batches_in(self, rows: int) -> int:
        return -(-rows // self.batch_size)

    def count_steps(self, steps: int) -> None:
        self.steps += steps
        self.recent_steps += steps

    def useful_threads(self) -> int:
        products = self.batch_size * sum(layer.weights.size for layer in self.layers)
        widest = max(len(layer.biases) for layer in self.layers)
        return max(min(products // _PRODUCTS_PER_THREAD, widest // LINE_FLOATS), 1)

    def largest_magnitude(self, parallel: _core.Parallel) -> float:
        return _core.largest_magnitude(self._state[0].reshape(-1, LINE_FLOATS), parallel)

    def fitted(self) -> dict[str, Any]:
        """Tied layers have no entry among the weights."""
        dense = [layer for layer in self.layers if layer.biases.size]
        squares = tuple(view.copy() for view in self._views[2])
        return {
            "weights_": tuple(layer.weights.copy() for layer in dense if not layer.tied),
            "biases_": tuple(layer.biases.copy() for layer in dense),
            "optimizer_": (self.steps, squares, self.dampers),
        }


def random_weights(units: int, inputs: int, activation: str, random: np.random.Generator) -> Floats:
    """They keep the size of a signal that passes through (He et al. 2015)."""
    limit = (3 * {"relu": 2, "sigmoid": 4}.get(activation, 1) / inputs) ** 0.5
    weights: Floats = (random.random((units, inputs), np.float32) - 0.5) * (2 * limit)
    return weights


def orthogonal_weights(
    units: int, inputs: int, activation: str, random: np.random.Generator
) -> Floats:
    """They pass every direction of a small signal alike."""
    with blas_threads(1):
        noise = random.standard_normal((max(units, inputs), min(units, inputs)))
        tall = run_interruptibly(lambda: np.linalg.qr(noise)[0], cells=16 * noise.size)
    gain = {"relu": 2**0.5, "sigmoid": 4}.get(activation, 1)
    return np.array(gain * (tall if units >= inputs else tall.T), np.float32, order="C")


def check_size(widths: Sequence[int], batch_size: int) -> None:
    """Refuse a network that cannot fit, before any of it is made."""
    weights = sum(a * b for a, b in pairwise(widths))
    needed = 4 * (7 * weights + 4 * (batch_size + 2 * LINE_FLOATS) * sum(widths))
    check_bytes(needed, f"a network of the widths {list(widths)} with batch_size={batch_size}")


def _stride(columns: int) -> int:
    """An odd number of cache lines, as the way back reads a matrix by columns."""
    return padded_width(columns) | LINE_FLOATS
