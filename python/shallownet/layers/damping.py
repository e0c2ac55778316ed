"""A preconditioner for each layer, which damps the few strongest directions of its inputs.

They hold most of a gradient's noise, and set the highest stable rate. For inputs with the second
moment C, the gradient is multiplied by C^-1 along them, as in K-FAC (Martens and Grosse 2015).
"""

import numpy as np

from shallownet import _core
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import LINE_FLOATS
from shallownet.engine.threads import blas_threads
from shallownet.layers.network import Layer

_FLOOR = 0.1  # of the mean eigenvalue, added to each


def dampers(
    layers: list[Layer], inputs: Floats, random: np.random.Generator, parallel: _core.Parallel
) -> list[Floats]:
    """For each layer a matrix U, from a sample of the first one's inputs. Its gradient is to be
    multiplied by I - U^T U."""
    found = []
    for index, layer in enumerate(layers):
        if index:
            inputs = _core.apply_layers([layers[index - 1]], Rows(inputs), parallel)
        has_own_weights = layer.biases.size and not layer.tied
        # The data's weakest directions are often noise, so they are favoured less.
        power = 1 if index else 0.5
        found.append(_damper(inputs, power, random) if has_own_weights else layer.damper)
    return found


def _damper(inputs: Floats, power: float, random: np.random.Generator) -> Floats:
    width = inputs.shape[1]
    total = float(np.einsum("ij,ij->", inputs, inputs))
    if not 1e-12 < total < 1e18:
        return np.zeros((0, width), np.float32)
    with blas_threads(1):
        basis = random.standard_normal((width, min(LINE_FLOATS + 4, width)), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(inputs.T @ (inputs @ basis))[0]
        codes = (inputs @ basis).astype(np.float64)
        values, axes = np.linalg.eigh(codes.T @ codes)
        values = values[-LINE_FLOATS - 1 :] + _FLOOR * total / width
        strengths = np.sqrt(1 - (values[0] / values[1:]) ** power)
        directions = basis @ axes[:, len(axes) - len(strengths) :]
    return np.array((directions * strengths).T, np.float32, order="C")
