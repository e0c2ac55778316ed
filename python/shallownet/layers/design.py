"""The shape of an autoencoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shallownet.engine.moments import Doubles
from shallownet.engine.sparse import Floats
from shallownet.layers.network import Layer, random_weights

_FIRST_LOG_VARIANCE = -3  # noise as large as the prior's would drown the first codes


class Design(NamedTuple):
    widths: tuple[int, ...]  # from the features to the code
    activation: str
    code_activation: str
    loss: str
    tied: bool
    variational: bool

    @property
    def depth(self) -> int:
        return len(self.widths) - 1

    def shapes(self) -> list[tuple[int, int]]:
        """The units and inputs of each layer with weights, to the code and back."""
        encoder = list(zip(self.widths[1:], self.widths, strict=False))
        decoder = [(inputs, units) for units, inputs in reversed(encoder)]
        if self.variational:
            encoder[-1] = 2 * self.widths[-1], self.widths[-2]
        return encoder + decoder

    def activations(self) -> list[str]:
        """Of the same layers. The loss stands for the last one's."""
        hidden = [self.activation] * (self.depth - 1)
        return [*hidden, self.code_activation, *hidden, "identity"]

    def start(
        self, mean: Doubles, random: np.random.Generator
    ) -> tuple[Sequence[Floats], Sequence[Floats]]:
        """Random weights and biases, with which the output is near the data's mean."""
        shapes = self.shapes()
        pairs = list(zip(shapes, self.activations(), strict=True))[
            : self.depth if self.tied else None
        ]
        weights = [random_weights(*shape, activation, random) for shape, activation in pairs]
        if self.tied:
            weights[0] *= 0.3 * min(self.widths[0] / self.widths[1], 1) ** 0.5
        else:
            weights[-1] *= 0.3
        biases = [np.zeros(units, np.float32) for units, _ in shapes]
        if self.variational:
            weights[self.depth - 1][self.widths[-1] :] = 0
            biases[self.depth - 1][self.widths[-1] :] = _FIRST_LOG_VARIANCE
        if self.loss == "logistic":
            share = mean.clip(0.01, 0.99)
            biases[-1][:] = np.log(share / (1 - share))
        return weights, biases

    def layers(
        self, weights: Sequence[Floats], biases: Sequence[Floats]
    ) -> tuple[list[Layer], list[Layer]]:
        """The encoder and the decoder."""
        matrices = [*weights, *reversed(weights)] if self.tied else weights
        layers = [
            Layer.of(*parts, tied=self.tied and index >= self.depth)
            for index, parts in enumerate(zip(matrices, biases, self.activations(), strict=True))
        ]
        return layers[: self.depth] + [Layer.gaussian()] * self.variational, layers[self.depth :]
