"""The linear autoencoder, trained by minibatch SGD with a Gauss-Newton preconditioner."""

import numpy as np

from shallownet.engine.moments import Doubles
from shallownet.engine.tables import Table
from shallownet.subspace.scatter import Scatter
from shallownet.subspace.tall import Tall, descending_eigenvalues, descending_eigh

_MOST_BATCHES = 16
_GROWTH = 4  # of the batches, from one epoch to the next
_MEMORY = 4  # the rate is at most this many batches' share of the rows seen
_WORST_CONDITION = 100


class LinearAutoencoder:
    """Minimizes the mean of |x - D E^T x|^2 / 2, for an encoder E and a decoder D.

    With G = D^T D, the codes are taken at E = D G^-1, where Newton's step for an untied encoder
    lands whatever the batch. A batch with the scatter S gives Y = S E and B = E^T Y. Minus the
    gradient by D is Y - D B, and its curvature is B:
        D += rate (Y - D B) B^-1
    Tied weights are their own encoder, and the path through it adds rate (D G^-1 - D) / 2.
    No step depends on the data's scale, and weak directions are learned as fast as strong ones.
    """

    changing = "decoder", "_dual", "_gram", "_batches", "_epochs"

    def __init__(self, scatter: Scatter, start: Table, tied: bool, tall: Tall) -> None:
        self._scatter = scatter
        self._tall = tall
        self.basis = self.decoder = start
        self._tied = tied
        self._dual = Table(*start.weights.shape)
        self.encoder = start if tied else self._dual
        self._product = Table(*start.weights.shape)
        self._settle()

        # A batch must repay the step's products with the tables, and span the codes many times.
        X, (d, k) = scatter.X, start.weights.shape
        cells = X.size * (1 if isinstance(X, np.ndarray) else 8)
        batches = min(cells / (8 * d * k), X.shape[0] / max(16 * k, 256), _MOST_BATCHES)
        self._batches = max(int(batches), 1)
        self._epochs = 0

    def run_epoch(self, rate: float, seed: int) -> Doubles:
        """Returns the variances of the codes, each batch's before its step, summed."""
        count = self._batches
        totals = np.zeros(self.decoder.weights.shape[1])
        for index in range(count):
            share = self._scatter.multiply(self._dual, self._product, (index, count, seed))
            allowed = _MEMORY / (self._epochs * count + index + 1) if count > 1 else 1
            if share:
                totals += self._step(rate * min(allowed, 1), whole=count == 1)
        self._batches = max(count // _GROWTH, 1)
        self._epochs += 1
        return totals

    def _step(self, rate: float, whole: bool) -> Doubles:
        tall, D, Y, G = self._tall, self.decoder, self._product, self._gram
        B = tall.gram(Y, self._dual)
        values, axes = descending_eigh(B)
        noise = 1e-5 * np.square(axes).T @ np.abs(B.diagonal()) + 1e-12 * values[0] + 1e-30
        # Without sampling noise, a longer step hastens the directions that barely stand out.
        curvature = values - 0.45 * values[-1] * whole + noise
        inverse = rate * (axes / curvature) @ axes.T
        eye = np.eye(len(G))
        own = eye - B @ inverse
        if self._tied:
            rescaling = rate * (np.linalg.inv(G) - eye) / 2
            own += rescaling
            undone = np.linalg.inv(eye + rescaling)
            _, axes = descending_eigh(undone @ B @ undone)
        # Turning the hidden units to the codes' axes changes no reconstruction, and keeps weak
        # codes clear of the rounding errors of strong ones.
        tall.mix(D, (Y, inverse @ axes), (D, own @ axes))
        self._settle()
        root = np.linalg.cholesky(G)
        return descending_eigenvalues(root.T @ B @ root)

    def _settle(self) -> None:
        tall, D = self._tall, self.decoder
        self._gram = tall.gram(D)
        least, *_, most = np.linalg.eigvalsh(self._gram)[[0, -1]]
        # After a step far outside the subspace, the units are nearly parallel.
        if max(most, 1) > _WORST_CONDITION * min(least, 1):
            tall.orthonormalize(D)
            self._gram = np.eye(len(self._gram))
        tall.mix(self._dual, (D, np.linalg.inv(self._gram)))
