"""The nonlinear autoencoder."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.errors import check_unchanged
from shallownet.engine.matrices import Matrix
from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles
from shallownet.engine.reconstructor import Call, Reconstructor
from shallownet.engine.rows import Rows, float_type
from shallownet.engine.sparse import Floats
from shallownet.engine.training import GradientModel, Trainer, seed_of
from shallownet.engine.transformer import row_slices
from shallownet.layers import network
from shallownet.layers.design import Design
from shallownet.layers.network import Layer
from shallownet.layers.survey import Survey, scan_for_holes, value_range
from shallownet.layers.trainer import AutoencoderTrainer

_Weight = Annotated[float, c.number(0, below=1e6)]
_IMPUTATION_ROUNDS = 10


@parameters
class Autoencoder(Reconstructor, GradientModel):
    """Learns to rebuild each row from a code. Cells that are NaN are left out of the loss.

    X is centred, and divided by one number, `scale_`, so no default depends on its units. The
    objective is the mean over the rows of their loss, summed over the cells, plus the penalties.

    Parameters
    ----------
    layers
        The encoder's widths. The last is the code's, and the decoder mirrors the others.
    activation
        "relu", "sigmoid", "tanh" or "identity".
    code_activation
        "auto" is `activation` for a sparse code or a single layer, unless that is a ReLU narrower
        than X, and otherwise "identity".
    tied
        The decoder's weights are the encoder's, transposed.
    loss
        "squared", or "logistic" for values from 0 to 1.
    noise, masking
        Denoising: the spread of Gaussian noise that training adds to the inputs, in X's units, and
        the share of them that it sets to zero.
    sparsity
        The penalty on the sum of the code's absolute values.
    variational, kl_weight
        The code is drawn from a Gaussian, whose divergence from N(0, I) has this weight. "auto"
        makes the objective the evidence lower bound.
    l2
        The penalty l2 / 2 * |W|^2 on each matrix.
    batch_size
        "auto" is 128, or down to 32 for little data.
    epochs
        "auto" is 10, or more for little data. In `partial_fit` it is 1.
    learning_rate
        Adam's, at the start. It falls linearly to zero.
    tol, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    weights_, biases_ : tuple of ndarray
        From the input to the output, with a row for each unit. Tied layers have only biases.
    mean_ : ndarray
    scale_ : float
        The first layer takes (X - mean_) / scale_.
    history_ : list of dict
        For each epoch: "epoch", "loss" (for each cell), "validation_score" and "seconds".

    Examples
    --------
    >>> import numpy as np, shallownet as sn
    >>> angles = np.linspace(0, 4, 500)
    >>> arc = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> model = sn.Autoencoder(layers=(32, 1), random_state=0).fit(arc)
    >>> model.transform(arc).shape, model.score(arc) > -0.001
    ((500, 1), True)
    """

    layers: network.Widths = (256, 32)
    _: KW_ONLY
    activation: network.Activation = "relu"
    code_activation: Annotated[str, network.ACTIVATION, c.one_of("auto")] = "auto"
    tied: c.Flag = False
    loss: Annotated[Literal["squared", "logistic"], c.one_of("squared", "logistic")] = "squared"
    noise: Annotated[float, c.number(0, below=1e30)] = 0.0
    masking: Annotated[float, c.number(0, below=1)] = 0.0
    sparsity: _Weight = 0.0
    variational: c.Flag = False
    kl_weight: Annotated[float | Literal["auto"], c.number(0, below=1e6), c.one_of("auto")] = "auto"
    l2: _Weight = 0.0
    batch_size: network.BatchSize = "auto"
    epochs: c.AutoCount = "auto"
    tol: Annotated[float, c.number(0)] = 0.0

    _repeats_in_parallel: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.weights_: tuple[Floats, ...]
            self.biases_: tuple[Floats, ...]
            self.mean_: Doubles
            self.scale_: float
            self.design_: tuple[Any, ...]
            self.saw_missing_: bool

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def impute(self, X: Any) -> NDArray[Any]:
        """A dense copy of X in which each NaN has become its reconstruction."""
        X = self._rows(X)
        filled: NDArray[Any] = X.toarray() if sparse.issparse(X) else np.array(X, float_type(X))
        # A network that never saw a hole takes one for the mean, so its guess is fed back to it.
        rounds = 1 if self.saw_missing_ else _IMPUTATION_ROUNDS
        for part in row_slices(*filled.shape):
            holes = np.isnan(filled[part])
            holed = holes.any(axis=1)
            rows, holes = filled[part][holed], holes[holed]
            guess = np.empty_like(rows)
            for _ in range(rounds if len(rows) else 0):
                self._decode(self._encode(rows), guess)
                np.copyto(rows, guess, where=holes)
            filled[part][holed] = rows
        return filled

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """New rows from a variational model: the decoder's answers to codes from N(0, I)."""
        c.check("n_samples", n_samples, c.Count)
        if not self._design.variational:
            raise ValueError("only a model fitted with variational=True can sample")
        shape = n_samples, self._n_features_out
        codes = np.random.default_rng(seed_of(random_state)).standard_normal(shape, np.float32)
        return self.inverse_transform(codes)

    @property
    def _n_features_out(self) -> int:
        return self._design.widths[-1]

    @property
    def _design(self) -> Design:
        return Design(*self.design_)

    def _asked_design(self, features: int) -> Design:
        widths = features, *network.widths_of(self.layers)
        code = self.code_activation
        if self.variational and (self.sparsity or code not in ("auto", "identity")):
            raise ValueError("a variational code takes neither sparsity nor a code_activation")
        if code == "auto":
            # A narrow ReLU code could only lose what a linear one keeps.
            alone = len(widths) == 2 and (self.activation != "relu" or widths[1] >= features)
            shaped = (alone or self.sparsity) and not self.variational
            code = self.activation if shaped else "identity"
        flags = bool(self.tied), bool(self.variational)
        return Design(widths, self.activation, code, self.loss, *flags)

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        call: Call = data
        if not resume:
            self._set_fitted_attributes({})
        X = self._rows(call.X, reset=not resume)
        design = self._asked_design(X.shape[1])
        if resume:
            for name, was, now in zip(Design._fields, self._design, design, strict=True):
                check_unchanged(name, was, now)
        survey = Survey.of(X, self._parallel())
        if self.loss == "logistic":
            low, high = value_range(X)
            if low < -1e-6 or high > 1 + 1e-6:
                raise ValueError(
                    f"loss='logistic' needs values from 0 to 1; got {low if low < 0 else high:g}. "
                    "Scale X, or use loss='squared'"
                )
        return AutoencoderTrainer(self, design, survey, call.streaming, validation, seed)

    @property
    def _halves(self) -> tuple[list[Layer], list[Layer]]:
        encoder, decoder = self._design.layers(self.weights_, self.biases_)
        if self._design.loss == "logistic":
            decoder[-1] = decoder[-1]._replace(activation=_core.Activation.SIGMOID)
        return encoder, decoder

    def _encode(self, X: Matrix) -> Floats:
        scan_for_holes(X, parallel := self._parallel())
        rows = Rows.of(X, self.mean_, 1 / self.scale_)
        codes = _core.apply_layers(self._halves[0], rows, parallel)
        if not np.isfinite(codes).all():
            raise ValueError("X holds values too far from the training data to compute with")
        return codes

    def _decode(self, codes: NDArray[Any], out: NDArray[Any]) -> None:
        outputs = _core.apply_layers(self._halves[1], Rows(codes), self._parallel())
        if self._design.loss == "logistic":
            out[:] = outputs
        else:
            outputs *= self.scale_
            np.add(outputs, self.mean_.astype(out.dtype), out=out)
