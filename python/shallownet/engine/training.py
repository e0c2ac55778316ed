"""The one training loop: schedule, history, callback, early stopping, progress and divergence."""

import math
import time
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    TypedDict,
)

import numpy as np

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.checkpoints import Checkpoint
from shallownet.engine.errors import DivergenceError
from shallownet.engine.model import Model, parameters
from shallownet.engine.progress import Bar, progress_bar
from shallownet.engine.threads import parallel
from shallownet.storage.files import FilePath


class EpochRecord(TypedDict):
    """One entry of `history_`."""

    epoch: int  # from 1, and on through later calls of partial_fit
    loss: float | None  # the mean over the epoch's predictions; None if it drew none
    validation_score: float | None  # higher is better
    seconds: float  # of training, without validation and callback


class Epoch(NamedTuple):
    """What a kernel needs to know of one epoch."""

    rates: tuple[float, float]  # at its start and at its end
    seed: int
    parallel: _core.Parallel


class Trainer(Protocol):
    """One fit's data and working weights: all that a family supplies to the loop.

    For a checkpoint it also lists attributes in `given` and `changing`: see checkpoints.py.
    """

    epoch_size: int
    unit: str  # what epoch_size counts
    auto_learning_rate: float  # read only for a GradientModel
    converged: bool  # further epochs would gain nothing
    threads: int  # as many as the model allows and the job can use

    def run_epoch(self, epoch: Epoch) -> float | None:
        """Train once over the data, and return the mean loss, or None if there was no example."""

    def diverged(self, loss: float, shown: bool) -> bool:
        """Whether the weights, or this finite loss, are beyond anything that learning gives.

        Unless the weights are about to be `shown` to the user, the loss alone may decide.
        """

    def validation_score(self) -> float:
        """The score on the held-out data that the trainer was made with."""

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        """Copies of the weights as they stand. After the `last`, the trainer may free its own."""


@parameters
class IterativeModel(Model):
    """A model that trains in epochs. A subclass supplies `_make_trainer`.

    Parameters
    ----------
    epochs
        Passes over the data in each call.
    tol, patience
        With validation, stop once the score has not risen by `tol` for `patience` epochs.
    warm_start
        Make `fit` continue from the fitted model.
    callback
        Called with the model after each epoch. It may return True to stop.
    random_state
        The seed.
    deterministic
        True makes a seed give the same bits on each run, even if that takes one thread.
    n_threads
        The most threads to use.
    progress
        "auto" shows a bar for long work on a terminal or in a notebook.
    """

    _: KW_ONLY
    epochs: c.Count = 5
    tol: Annotated[float, c.number(0)] = 1e-4
    patience: c.OptionalCount = 3
    warm_start: c.Flag = False
    callback: Annotated[Callable[[Any], object] | None, c.CALLABLE, c.NONE] = None
    random_state: c.Seed = None
    deterministic: c.Switch = "auto"
    n_threads: c.Threads = None
    progress: c.Switch = "auto"

    _repeats_in_parallel: ClassVar[bool] = False

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.history_: list[EpochRecord]

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        """Read the data and set up the weights, from the fitted ones if `resume` is set."""
        raise NotImplementedError

    def _count_epochs(self, trainer: Any) -> int:
        """A model that allows epochs="auto" has a trainer with `auto_epochs`."""
        return int(trainer.auto_epochs if isinstance(self.epochs, str) else self.epochs)

    def _training_threads(self) -> int | None:
        """Lock-free updates repeat only on one thread."""
        demanded = self.deterministic != "auto" and self.deterministic
        return 1 if demanded and not self._repeats_in_parallel else self.n_threads

    def _train(
        self, data: Any, validation: Any, resume: bool, checkpoint: FilePath | None = None
    ) -> Self:
        resume = resume and bool(self._fitted_attributes())
        held_out = None if callable(validation) else validation
        make = partial(self._make_trainer, data, held_out, resume)
        return self._train_with(make, validation, resume, checkpoint)

    def _train_with(
        self,
        make_trainer: Callable[[int], Trainer],
        validation: Any = None,
        resume: bool = False,
        path: FilePath | None = None,
    ) -> Self:
        """`make_trainer` takes a seed."""
        self._check_params()
        history, entropy = self.history_ if resume else [], _entropy(self.random_state)
        start = self._fitted_attributes() if resume and path is not None else {}
        checkpoint = None if path is None else Checkpoint(path, entropy, start)
        # Continued training must not repeat the draws of the call before.
        seeds = np.random.default_rng([checkpoint.entropy if checkpoint else entropy, len(history)])
        with self._restored_on_error():
            trainer = make_trainer(next_seed(seeds))
            total = self._count_epochs(trainer) * trainer.epoch_size
            with progress_bar(self.progress, type(self).__name__, trainer.unit, total) as bar:
                run = _Run(self, trainer, validation, history, bar, seeds)
                if checkpoint is not None:
                    checkpoint.attach(run, self, trainer, validation is not None)
                run.train(checkpoint)
        return self


@parameters
class GradientModel(IterativeModel):
    """An iterative model with a learning rate.

    Parameters
    ----------
    learning_rate
        The starting rate. "auto" chooses it from the data.
    """

    _: KW_ONLY
    learning_rate: Annotated[float | Literal["auto"], c.POSITIVE, c.one_of("auto")] = "auto"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.learning_rate_: float


def has_blown_up(loss: float, untrained_loss: float, continued: bool) -> bool:
    """A trained model may start out much worse than an untrained one on new data."""
    return not continued and loss > 3 * untrained_loss


def falling_rates(rate: float, index: int, epochs: int) -> tuple[float, float]:
    """An epoch's part of a straight line from `rate` to zero."""
    return rate * (1 - index / epochs), rate * (1 - (index + 1) / epochs)


def _entropy(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(16))
    return next_seed(np.random.default_rng(random_state))


def seed_of(random_state: Any) -> int:
    """For a function that draws once."""
    c.check("random_state", random_state, c.Seed)
    return _entropy(random_state) % 2**63


def next_seed(seeds: np.random.Generator) -> int:
    return int(seeds.integers(2**63))


class _EarlyStopping:
    """Keeps the best epoch's weights, and counts the epochs since the score last rose by `tol`."""

    changing = "_best_score", "_idle_epochs", "best"

    def __init__(self, tol: float, patience: int) -> None:
        self._tol = tol
        self._patience = patience
        self._best_score = -math.inf
        self._idle_epochs = 0
        self.best: dict[str, Any] | None = None

    @property
    def exhausted(self) -> bool:
        return self._idle_epochs >= self._patience

    def record(self, score: float, attributes: dict[str, Any]) -> None:
        self._idle_epochs = 0 if score > self._best_score + self._tol else self._idle_epochs + 1
        if score > self._best_score:
            self._best_score, self.best = score, attributes


class _Run:
    """The epochs of one call of fit."""

    changing = "_seeds", "_done", "_ended", "_history", "_stopping", "_trainer"

    def __init__(
        self,
        model: IterativeModel,
        trainer: Trainer,
        validation: Any,
        history: list[EpochRecord],
        bar: Bar | None,
        seeds: np.random.Generator,
    ) -> None:
        self._seeds = seeds
        self._done = 0
        self._ended = False
        self._model = model
        self._trainer = trainer
        self._validation = validation
        self._history = list(history)
        self._bar = bar
        self._epochs = model._count_epochs(trainer)
        self._observed = validation is not None or model.callback is not None
        self._rate = 0.0  # for a model that has none
        if isinstance(model, GradientModel):
            rate = model.learning_rate
            self._rate = trainer.auto_learning_rate if isinstance(rate, str) else float(rate)
        self._stopping = None
        if validation is not None and model.patience is not None:
            self._stopping = _EarlyStopping(model.tol, model.patience)

    def train(self, checkpoint: Checkpoint | None) -> None:
        stopping, published = self._stopping, False
        if checkpoint is not None and self._done:
            self._check_held_out_data(checkpoint)
        while not self._ended:
            # A score often stalls only for the noise of a high rate, so an early stop also ends
            # with the rate falling to zero.
            cooling = stopping is not None and stopping.exhausted
            if cooling and not self._rate:
                break
            first, last = falling_rates(self._rate, self._done, self._epochs)
            self._run_epoch(self._done, (first, 0 if cooling else last), next_seed(self._seeds))
            self._done += 1
            stopped = (published := self._observed) and self._observe()
            self._ended = (
                stopped or cooling or self._trainer.converged or self._done == self._epochs
            )
            if checkpoint is not None:
                checkpoint.write()
        if self._bar is not None:
            self._bar.finish()
        if all(record["loss"] is None for record in self._history[-self._done :]):
            raise ValueError("no training example was drawn: the data is too small to learn from")
        if stopping is not None and stopping.best is not None:
            self._publish(stopping.best)
        elif not published:
            self._publish(self._trainer.fitted_attributes(last=not self._observed))

    def _check_held_out_data(self, checkpoint: Checkpoint) -> None:
        """Whatever its form, the same data gives the restored weights the same score."""
        if self._validation is None or callable(self._validation):
            return
        self._publish(self._trainer.fitted_attributes(last=False))
        earlier, score = self._history[-1]["validation_score"], self._score()
        if not math.isclose(earlier or 0, score, rel_tol=1e-4):
            checkpoint.refuse("validation data that scored", earlier, score)

    def _run_epoch(self, index: int, rates: tuple[float, float], seed: int) -> None:
        bar, size = self._bar, self._trainer.epoch_size
        on_progress = None if bar is None else lambda done: bar.advance_to((index + done) * size)
        start = time.perf_counter()
        loss = self._trainer.run_epoch(
            Epoch(rates, seed, parallel(self._trainer.threads, on_progress))
        )
        number = len(self._history) + 1
        shown = self._observed or self._trainer.converged or index + 1 == self._epochs
        if loss is not None and (not math.isfinite(loss) or self._trainer.diverged(loss, shown)):
            cause = f"learning_rate={self._rate:g}: use a lower one"
            raise DivergenceError(
                f"training diverged in epoch {number} (mean loss {loss:.3g}) with "
                + (cause if self._rate else f"{self._model!r}: its numbers overflow float32")
            )
        seconds = time.perf_counter() - start
        self._history.append(
            EpochRecord(epoch=number, loss=loss, validation_score=None, seconds=seconds)
        )
        if bar is not None:
            bar.set_note(f"epoch {number}" + ("" if loss is None else f" loss {loss:.4f}"))
            bar.advance_to((index + 1) * size)

    def _observe(self) -> bool:
        """Show the model to the validation and the callback. True if the callback says to stop."""
        self._model._set_fitted_attributes({})  # frees the copies of the epoch before
        attributes = self._trainer.fitted_attributes(last=False)
        self._publish(attributes)
        if self._bar is not None:
            self._bar.make_way()
        if self._validation is not None:
            score = self._history[-1]["validation_score"] = self._score()
            if self._stopping is not None:
                self._stopping.record(score, attributes)
        if self._model.callback is None:
            return False
        # Only a real True stops, not whatever the callback's last expression returned.
        answer = self._model.callback(self._model)
        return c.BOOLEAN.accepts(answer) and bool(answer)

    def _score(self) -> float:
        if not callable(self._validation):
            return self._trainer.validation_score()
        score = self._validation(self._model)
        if not c.number(-math.inf).accepts(score):
            raise ValueError(f"the validation function must return a number; got {score!r}")
        return float(score)

    def _publish(self, attributes: dict[str, Any]) -> None:
        rate = {"learning_rate_": self._rate} if self._rate else {}
        self._model._set_fitted_attributes(attributes | {"history_": self._history} | rate)
