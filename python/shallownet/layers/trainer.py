"""One fit of an autoencoder."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shallownet import _core
from shallownet.engine.matrices import dense_rows
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats
from shallownet.engine.tables import Table
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import Epoch
from shallownet.layers.damping import dampers
from shallownet.layers.design import Design
from shallownet.layers.network import Network, check_size
from shallownet.layers.survey import Survey

if TYPE_CHECKING:
    from shallownet.layers.autoencoder import Autoencoder

_RATE = 0.14  # over the root of the widest layer's inputs
_STEPS = 3000  # that a fit takes at least, unless that is over _MOST_EPOCHS
_MOST_EPOCHS = 500
_SAMPLE_ROWS = 64, 512  # the fewest and the most from which the dampers are estimated
_LEAST_KL_WEIGHT = 0.01
_LARGEST_SOUND_LOSS = 10  # as a multiple of that of always answering with the mean


class Reconstruction(NamedTuple):
    """cpp/kernels/layers.hpp describes the fields."""

    rows: Rows
    loss: str
    zeros: Floats
    unscaled_labels: bool
    has_holes: bool
    noise: float
    masking: float


class AutoencoderTrainer:
    given = ("_survey.X",)
    changing = "_network", "_random", "_kl_weight"
    unit = "rows"
    converged = False

    def __init__(
        self,
        model: "Autoencoder",
        design: Design,
        survey: Survey,
        streaming: bool,
        validation: Any,
        seed: int,
    ) -> None:
        self._model, self._design, self._survey = model, design, survey
        self._validation = validation
        self._random = np.random.default_rng(seed)
        n = self.epoch_size = survey.X.shape[0]
        earlier = model._fitted_attributes()
        self._resumed = "weights_" in earlier
        mean, scale = (model.mean_, model.scale_) if self._resumed else (survey.mean, survey.scale)
        self._settled = earlier | {
            "design_": tuple(design),
            "mean_": mean,
            "scale_": scale,
            "saw_missing_": survey.has_holes or earlier.get("saw_missing_", False),
        }
        rows = Rows.of(survey.X, mean, 1 / scale)
        zeros = Table.of(-rows.centre[None] / scale).padded[0]
        logistic = design.loss == "logistic"
        self._job = Reconstruction(
            rows, design.loss, zeros, logistic, survey.has_holes, model.noise / scale, model.masking
        )
        self._units = 1 if logistic else scale**2
        square = (survey.variance + np.square(survey.mean - mean)).mean() / scale**2
        square += self._job.noise**2 + model.masking * np.square(zeros, dtype=float).mean()
        self._plain_loss = max(float(square), 1) / 2

        batch = model.batch_size
        batch = min(min(128, max(32, n // 256 * 16)) if isinstance(batch, str) else int(batch), n)
        check_size([*design.widths, *design.widths[-2::-1]], batch)
        start = (
            (model.weights_, model.biases_) if self._resumed else design.start(mean, self._random)
        )
        encoder, decoder = design.layers(*start)
        network = self._network = Network(encoder + decoder, batch, earlier.get("optimizer_"))
        network.l2 = model.l2
        network.change(design.depth - 1, penalty=model.sparsity)
        self._kl_weight = earlier.get("kl_weight_", 1.0 if logistic else 0.1)
        self.threads = min(count_threads(model.n_threads), network.useful_threads())

        self.auto_learning_rate = _RATE / math.sqrt(network.widest_input)
        self.auto_epochs = min(max(10, math.ceil(_STEPS / network.batches_in(n))), _MOST_EPOCHS)
        if streaming:
            self.auto_epochs = 1
            self.auto_learning_rate /= math.sqrt(1 + network.steps / 200)

    def run_epoch(self, epoch: Epoch) -> float:
        model, design, network = self._model, self._design, self._network
        if design.variational:
            if not isinstance(model.kl_weight, str):
                self._kl_weight = model.kl_weight
            network.change(design.depth, penalty=self._kl_weight)
        batches, done, totals = network.batches_in(self.epoch_size), 0, np.zeros(2)
        while done < batches:
            # The layers' inputs change ever more slowly.
            interval = max(16, 1 << max(network.steps.bit_length() - 2, 0))
            if network.steps % interval == 0:
                self._renew_dampers()
            end = min(done + interval - network.steps % interval, batches)
            totals += _core.train_autoencoder(network, self._job, (done, end), **epoch._asdict())
            network.count_steps(end - done)
            done = end
        self._loss, penalty = totals / self._survey.cells
        if design.variational and isinstance(model.kl_weight, str) and design.loss == "squared":
            # The likeliest variance of the decoder's Gaussian is its mean squared error.
            variance = min(max(2 * self._loss, _LEAST_KL_WEIGHT), 1)
            self._kl_weight += min(batches / 50, 1) * float(variance - self._kl_weight)
        return float(self._loss + penalty) * self._units

    def _renew_dampers(self) -> None:
        X, centre, scale = self._job.rows
        (n, d), (fewest, most) = X.shape, _SAMPLE_ROWS
        if n < fewest:
            return
        picked = np.sort(self._random.integers(n, size=np.clip((1 << 21) // d, fewest, most)))
        sample = (dense_rows(X, picked) - centre) * scale
        if self._survey.has_holes:
            sample[np.isnan(sample)] = 0
        inputs, layers = np.asarray(sample, np.float32), self._network.layers
        self._network.dampers = dampers(layers, inputs, self._random, parallel(self.threads))

    def diverged(self, loss: float, shown: bool) -> bool:
        # A trained model may start out much worse than an untrained one on new data.
        if self._loss > _LARGEST_SOUND_LOSS * self._plain_loss * (1000 if self._resumed else 1):
            return True
        return shown and not self._network.largest_magnitude(parallel(self.threads)) < 1e4

    def validation_score(self) -> float:
        return self._model.score(self._validation)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        variational = {"kl_weight_": self._kl_weight} if self._design.variational else {}
        return self._settled | self._network.fitted() | variational
