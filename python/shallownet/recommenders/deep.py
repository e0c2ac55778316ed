"""Rating factorization with nonlinear layers between a user's row and the ratings."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shallownet import _core
from shallownet.engine.errors import check_unchanged
from shallownet.engine.model import parameters
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats, Indices, SparseRows
from shallownet.engine.tables import Table, check_memory
from shallownet.engine.training import Epoch, Trainer, falling_rates, next_seed
from shallownet.layers import network
from shallownet.layers.network import Layer, Network
from shallownet.recommenders.factors import Factors
from shallownet.recommenders.rating_base import RatingModel, Standard
from shallownet.recommenders.trainer import FactorTrainer, Job

# Multiples of the items' rate.
_USER_PACE = 40.0
_LAYER_PACE = 0.08  # over the root of the widest layer's inputs

_SPREAD = 0.28
_BATCH = 128
_RATINGS_PER_THREAD = 1000  # in a batch
_FOLD_IN_EPOCHS = 60


@parameters
class DeepMF(RatingModel):
    """Predict ratings from a user's row, passed through nonlinear layers.

    It is an autoencoder from a user's index to that user's observed ratings. The last layer's
    output is the user's vector, and the rest is as in `MatrixFactorization`.

    Parameters
    ----------
    dim
        The length of a user's row, which is the first layer's input.
    layers
        The layers' widths. The last is the length of the user's and the item's vectors.
    activation
        "tanh", "relu", "sigmoid" or "identity".
    l2, shrinkage
        As in `MatrixFactorization`, on the users' and the items' vectors.
    epochs
        "auto" is 30, or up to 200 for few users.
    learning_rate
        The items' starting rate. Those of the users and the layers are in proportion.

    The other parameters and the attributes are those of `MatrixFactorization`, with `user_rows_`
    and the layers' `weights_` and `biases_`.

    Examples
    --------
    >>> import shallownet as sn
    >>> data = sn.Interactions(["ann", "ann", "bo"], ["tea", "jam", "tea"], [5, 1, 4])
    >>> tea, jam = sn.DeepMF(layers=(8,), random_state=0).fit(data).predict("bo", ["tea", "jam"])
    >>> bool(tea > jam)
    True
    """

    _: KW_ONLY
    layers: network.Widths = (64,)
    activation: network.Activation = "tanh"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.user_rows_: Floats
            self.weights_: tuple[Floats, ...]
            self.biases_: tuple[Floats, ...]
            self.optimizer_: tuple[Any, ...]
            self.activation_: str

    def _fitted_dim(self) -> int:
        return int(self.user_rows_.shape[1])

    def _fitted_layers(self) -> list[Layer]:
        pairs = zip(self.weights_, self.biases_, strict=True)
        return [Layer.of(weights, biases, self.activation_) for weights, biases in pairs]

    def _trainer_for(self, job: Job) -> Trainer:
        return _DeepTrainer(self, job)

    @cached_property
    def _fixed_items(self) -> tuple[Table, Floats]:
        items = Table.of(self.item_factors_ / self.scale_)
        return items, self.item_biases_ / np.float32(self.scale_)

    def _fold_in(self, seen: SparseRows) -> Factors:
        """Trains new users' rows while the layers and the items stay as they are."""
        parallel, (items, item_biases) = self._parallel(), self._fixed_items
        fixed = Network(self._fitted_layers(), min(_BATCH, max(seen.n_rows, 1)))
        fixed.frozen = True
        job = DeepFactors(
            self._labels_of(seen),
            Table(seen.n_rows, self._fitted_dim()),
            items,
            np.zeros(seen.n_rows, np.float32),
            item_biases,
            self._l2_of(seen.row_lengths()).astype(np.float32),
            np.zeros_like(item_biases),
            np.array([0, len(item_biases)], np.int32),
            _USER_PACE,
        )
        for index in range(_FOLD_IN_EPOCHS if seen.n_rows else 0):
            rate = sum(falling_rates(self.learning_rate_, index, _FOLD_IN_EPOCHS)) / 2
            job.run_epoch(fixed, Epoch((rate, rate), 0, parallel))
        return job.user_side(fixed, self.scale_, parallel)


class DeepFactors(NamedTuple):
    """cpp/steps/deep_factors.hpp has the objective and the updates."""

    ratings: SparseRows
    users: Table
    items: Table
    user_biases: Floats
    item_biases: Floats
    user_l2: Floats
    item_l2: Floats
    item_groups: Indices
    user_pace: float

    @property
    def changing(self) -> tuple[str, ...]:
        return "users", "items", "user_biases", "item_biases"

    def run_epoch(self, layers: Network, epoch: Epoch) -> float:
        batches = layers.batches_in(self.ratings.n_rows)
        loss = _core.train_deep_factors(layers, self, (0, batches), **epoch._asdict())
        layers.count_steps(batches)
        return loss

    def user_side(self, layers: Network, scale: float, parallel: _core.Parallel) -> Factors:
        vectors = _core.apply_layers(layers.layers, Rows(self.users.weights), parallel)
        vectors[self.ratings.row_lengths() == 0] = 0
        return Factors(vectors, self.user_biases * np.float32(scale))


class _DeepTrainer(FactorTrainer):
    given = ("_job.seen",)
    changing = "_state", "_layers", "_first_rate"

    def __init__(self, model: DeepMF, job: Job) -> None:
        super().__init__(model, job)
        users, items = len(job.user_ids), len(job.item_ids)
        widths = [int(model.dim), *network.widths_of(model.layers)]
        batch = min(_BATCH, max(16, users // 512 * 16), users)
        network.check_size(widths, batch)
        check_memory(2 * (users + items), widths[-1])
        ratings = job.seen._replace(values=job.seen.values.copy())
        standard = Standard.apply_to(ratings.values, biases=True)
        self._scale = standard.scale
        self._settled |= standard.attributes() | {"activation_": model.activation}
        self._untrained_loss = standard.untrained_loss
        self._largest_sound_weight = 100 * standard.farthest
        self.auto_learning_rate = standard.safe_rate
        self.auto_epochs = round(min(30 * max(2000 / users, 1) ** 0.5, 200))

        self._first_rate = 0.0
        self._layers = self._network(model, widths, batch)
        per_batch = self.epoch_size * batch // users
        useful = max(per_batch // _RATINGS_PER_THREAD, self._layers.useful_threads())
        self.threads = min(self.threads, useful)
        shares = np.linspace(0, self.epoch_size, self.threads, endpoint=False)
        groups = np.append(np.searchsorted(np.cumsum(self._item_counts), shares), items)
        self._state = state = DeepFactors(
            ratings,
            Table(users, widths[0]),
            Table(items, widths[-1]),
            np.zeros(users, np.float32),
            np.zeros(items, np.float32),
            model._l2_of(self._user_counts).astype(np.float32),
            model._l2_of(self._item_counts).astype(np.float32),
            groups.astype(np.int32),
            _USER_PACE,
        )
        for table, counts in ((state.users, self._user_counts), (state.items, self._item_counts)):
            spread = _SPREAD / math.sqrt(table.weights.shape[1])
            _core.fill_uniform(table.weights, spread, next_seed(self._random), self._parallel)
            table.weights[counts == 0] = 0
        if job.resume:
            for array, fitted, scale in (
                (state.users.weights, model.user_rows_, 1),
                (state.items.weights, model.item_factors_, self._scale),
                (state.user_biases, model.user_biases_, self._scale),
                (state.item_biases, model.item_biases_, self._scale),
            ):
                array[: len(fitted)] = fitted / scale

    def _network(self, model: DeepMF, widths: list[int], batch: int) -> Network:
        if self._job.resume:
            check_unchanged("layers", [len(biases) for biases in model.biases_], widths[1:])
            check_unchanged("activation", model.activation_, model.activation)
            layers = Network(model._fitted_layers(), batch, model.optimizer_)
        else:
            matrices = (
                network.orthogonal_weights(units, inputs, model.activation, self._random)
                for inputs, units in pairwise(widths)
            )
            layers = Network(
                [Layer.of(W, np.zeros(len(W), np.float32), model.activation) for W in matrices],
                batch,
            )
        return layers

    def run_epoch(self, epoch: Epoch) -> float:
        # While rows and items are still small, the penalty would have the layers pass nothing on,
        # and then nothing is ever learned. So the layers join in half-way.
        self._first_rate = max(self._first_rate, epoch.rates[0])
        pace = _LAYER_PACE / math.sqrt(self._layers.widest_input)
        self._layers.set_pace(pace if epoch.rates[1] < self._first_rate / 2 else 0)
        return self._state.run_epoch(self._layers, epoch) / self.epoch_size * self._scale**2

    def _largest_weight(self) -> float:
        tables = self._state.users, self._state.items
        sizes = [_core.largest_magnitude(table.weights, self._parallel) for table in tables]
        return float(np.max([*sizes, self._layers.largest_magnitude(self._parallel)]))

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        state, scale = self._state, np.float32(self._scale)
        users = state.user_side(self._layers, self._scale, self._parallel)
        return (
            self._settled
            | self._layers.fitted()
            | {
                "user_rows_": state.users.weights.copy(),
                "user_factors_": users.vectors,
                "user_biases_": users.biases,
                "item_factors_": state.items.weights * scale,
                "item_biases_": state.item_biases * scale,
            }
        )
