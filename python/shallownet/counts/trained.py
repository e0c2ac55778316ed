"""The base of the count models that train on the factor step."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.counts.base import CountModel
from shallownet.counts.cooccurrence import Cooccurrence
from shallownet.engine.errors import check_unchanged
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Entries, Floats, Indices, SparseRows
from shallownet.engine.tables import RowOrder, check_memory
from shallownet.engine.threads import count_threads, parallel
from shallownet.engine.training import GradientModel, Trainer, has_blown_up, next_seed
from shallownet.interactions.ids import UNKNOWN, Coded, IdIndex, id_array
from shallownet.recommenders.factors import ITEMS, USERS, Factors, FactorTable, Form
from shallownet.storage.files import FilePath
from shallownet.text.vocabulary import Vocabulary
from shallownet.vectors.vectors import Vectors

_MOST_HELD_OUT = 500_000
_LARGEST_SOUND_WEIGHT = 1000


@parameters
class TrainedCountModel(CountModel, GradientModel):
    """A subclass supplies `_trainer_class`."""

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.input_biases_: Floats
            self.output_biases_: Floats

    def fit(
        self, corpus: Any, *, validation: Any = None, checkpoint: FilePath | None = None
    ) -> Self:
        """Train on the result of `cooccurrence`, or on any text that `Word2Vec` takes.

        `validation` is held-out text or counts, scored by minus their mean loss, or a function from
        the model to a score where higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train(corpus, validation, self.warm_start, checkpoint)

    def partial_fit(self, corpus: Any, *, validation: Any = None) -> Self:
        """Continue on the counts of new text alone, adding its new words."""
        return self._train(corpus, validation, resume=True)

    def _trainer_class(self) -> type["CountTrainer"]:
        raise NotImplementedError

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        if resume:
            check_unchanged("dim", self.vectors_.dim, self.dim)
        held_out = None if validation is None else self._counted(validation, min_count=1)
        return self._trainer_class()(self, self._counted(data), held_out, resume, seed)


class CountTrainer:
    """A subclass supplies `given`, `_prepare`, `run_epoch` and `_held_out_loss`."""

    changing = "_inputs", "_outputs"
    unit = "cells"
    converged = False
    auto_learning_rate: float
    _untrained_loss: float

    def __init__(
        self,
        model: Any,
        counted: Cooccurrence,
        held_out: Cooccurrence | None,
        resume: bool,
        seed: int,
    ) -> None:
        self._model, self._resumed = model, resume
        self._random = np.random.default_rng(seed)
        self.threads = count_threads(model._training_threads())
        self._parallel = parallel(self.threads)
        self._words, cells = Vocabulary(counted.keys, counted.counts), counted._cells
        if resume:
            self._words, cells = self._after_known_words(counted)
        check_memory(5 * cells.n_rows, int(model.dim))
        self.epoch_size = len(cells.values)
        if held_out is not None:
            self._held_out = self._sample_of(held_out)
        self._prepare(cells)

    def _prepare(self, cells: SparseRows) -> None:
        raise NotImplementedError

    def run_epoch(self, epoch: Any) -> float | None:
        raise NotImplementedError

    def _held_out_loss(self, rows: Indices, columns: Indices, counts: Floats) -> float:
        raise NotImplementedError

    def _after_known_words(self, counted: Cooccurrence) -> tuple[Vocabulary, SparseRows]:
        model, cells = self._model, counted._cells
        new = Coded(id_array(counted.keys, "words"), np.arange(cells.n_rows, dtype=np.int32))
        ids, rows = IdIndex(id_array(list(model.vectors_), "words"), "word").extended(new)
        counts = np.pad(model.counts_, (0, len(ids) - len(model.counts_)))
        counts[rows] += counted.counts
        ends = rows[cells.row_of_each_entry()], rows[cells.columns]
        entries = Entries(*ends, cells.values, (len(ids), len(ids)))
        return Vocabulary(ids.tolist(), counts), entries.compress(True, self._parallel)

    def _sample_of(self, held_out: Cooccurrence) -> tuple[Indices, Indices, Floats]:
        cells = held_out._cells
        index = IdIndex(id_array(self._words.keys, "words"), "word")
        known = index.find(id_array(held_out.keys, "words"))
        some = slice(None, None, len(cells.values) // _MOST_HELD_OUT + 1)
        rows, columns = known[cells.row_of_each_entry()[some]], known[cells.columns[some]]
        if not (kept := (rows != UNKNOWN) & (columns != UNKNOWN)).any():
            raise ValueError("the validation text has no pair of known words")
        return rows[kept], columns[kept], cells.values[some][kept]

    def _make_tables(self, inputs: RowOrder, outputs: RowOrder, biased: bool) -> None:
        model, form = self._model, Form(int(self._model.dim), biased)
        self._inputs = FactorTable(USERS, inputs, form, self._parallel)
        self._outputs = FactorTable(ITEMS, outputs, form, self._parallel)
        everyone = np.ones(len(self._words.keys), bool)
        for table in (self._inputs, self._outputs):
            table.start_at_random(0.4 / math.sqrt(form.dim), next_seed(self._random), everyone)
        if self._resumed:
            self._inputs.start_from(Factors(model.input_weights_, model.input_biases_))
            self._outputs.start_from(Factors(model.output_weights_, model.output_biases_))

    def _scores(self, rows: Indices, columns: Indices) -> NDArray[np.float32]:
        model = self._model
        scores = _core.pair_products(
            model.input_weights_, rows, model.output_weights_, columns, self._parallel
        )
        scores += model.input_biases_[rows] + model.output_biases_[columns]
        return scores

    def diverged(self, loss: float, shown: bool) -> bool:
        if has_blown_up(loss, self._untrained_loss, self._resumed):
            return True
        return not all(
            table.largest_magnitude() < _LARGEST_SOUND_WEIGHT
            for table in (self._inputs, self._outputs)
        )

    def validation_score(self) -> float:
        return -self._held_out_loss(*self._held_out)

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        inputs, outputs = self._inputs.fitted(), self._outputs.fitted()
        return {
            "vectors_": Vectors._of_finite(self._words.keys, inputs.vectors + outputs.vectors),
            "input_weights_": inputs.vectors,
            "input_biases_": inputs.biases,
            "output_weights_": outputs.vectors,
            "output_biases_": outputs.biases,
            "counts_": self._words.counts,
        }
