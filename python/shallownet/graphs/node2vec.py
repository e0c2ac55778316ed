"""Node vectors by skip-gram on random walks."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.model import parameters
from shallownet.engine.sparse import Floats
from shallownet.engine.threads import parallel
from shallownet.engine.training import Trainer
from shallownet.graphs.graph import Graph
from shallownet.graphs.walks import Bias, WalkLength
from shallownet.interactions.ids import UNKNOWN, Coded, IdIndex, id_array
from shallownet.storage.files import FilePath
from shallownet.text.trainer import Sequences, WindowTrainer
from shallownet.text.vocabulary import Vocabulary
from shallownet.text.window_model import Dim, Window, WindowModel

_RATE, _USUAL_DEGREE, _USUAL_VISITS = 0.04, 64, 800
_ROUNDS = 10
_MOST_HELD_OUT = 200_000


@parameters
class DeepWalk(WindowModel):
    """Learn a vector for each node by predicting nodes from their neighbours on random walks.

    Parameters
    ----------
    dim
        The length of each vector.
    walks, walk_length
        Each epoch makes so many new walks from each node, of so many nodes. "auto" is 10 walks, or
        up to 300 if dead ends cut them short.
    directed
        As in `Graph`.
    window, negatives, noise_exponent, subsample
        As in `Word2Vec`, with walks for sentences.
    learning_rate
        The starting rate, which falls linearly to zero. "auto" follows the mean degree.
    epochs, tol, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    vectors_ : Vectors
        The sum of each node's two vectors, in order of id. Nodes added later follow.
    output_weights_ : ndarray
        The vectors of the nodes as targets, in the same order.
    counts_ : ndarray
        About how often an epoch's walks meet each node.
    history_ : list of dict
        For each epoch: "epoch", "loss", "validation_score" and "seconds".

    Examples
    --------
    >>> import shallownet as sn
    >>> edges = [("a", "b"), ("b", "c"), ("c", "a"), ("x", "y")]
    >>> sn.DeepWalk(dim=8, random_state=0).fit(edges).vectors_.most_similar("x", n=1)[0][0]
    'y'
    """

    dim: Dim = 128
    _: KW_ONLY
    walks: Annotated[Any, c.integer(1, 10**9), c.one_of("auto")] = "auto"
    walk_length: WalkLength = 80
    directed: c.OptionalFlag = None
    window: Window = 10
    epochs: c.Count = 1

    def fit(
        self, graph: Any, *, validation: Any = None, checkpoint: FilePath | None = None
    ) -> Self:
        """Train on a `Graph`, or on anything that `Graph` takes as its one argument.

        `validation` is held-out edges in any of those forms, scored by the chance that the ends of
        one are more alike than two random nodes, or a function from the model to a score where
        higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train(graph, validation, self.warm_start, checkpoint)

    def partial_fit(self, graph: Any, *, validation: Any = None) -> Self:
        """Continue on a changed graph, adding its new nodes. Walks follow only its own edges."""
        return self._train(graph, validation, resume=True)

    def _biases(self) -> tuple[float, float]:
        return 1, 1

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        held_out = None if validation is None else self._graph(validation)
        return _WalkTrainer(self, self._graph(data), held_out, resume, seed)

    def _graph(self, data: Any) -> Graph:
        if isinstance(data, Graph) and self.directed in (None, data.directed):
            return data
        return Graph(data, directed=self.directed)


@parameters
class Node2Vec(DeepWalk):
    """`DeepWalk` with biased walks (Grover and Leskovec 2016), and the same other parameters.

    Parameters
    ----------
    p
        The way back to the last node is 1 / p times as likely as one to a neighbour of that node.
    q
        The way to any other node is 1 / q times as likely. Below 1, walks stray farther.
    """

    _: KW_ONLY
    p: Bias = 1.0
    q: Bias = 1.0

    def _biases(self) -> tuple[float, float]:
        return self.p, self.q


class _WalkTrainer(WindowTrainer):
    unit = "nodes"

    def __init__(
        self, model: DeepWalk, graph: Graph, held_out: Graph | None, resume: bool, seed: int
    ) -> None:
        self._model = model
        workers = parallel(model.n_threads)
        rounds = _ROUNDS if isinstance(model.walks, str) else model.walks
        walks = graph._walks(rounds, model.walk_length, *model._biases(), workers)
        own_visits = walks.visits(seed, workers)
        if isinstance(model.walks, str) and graph.directed:
            whole = rounds * walks.length * len(own_visits)
            times = min(round(whole / own_visits.sum()), 30)
            walks, own_visits = walks._replace(rounds=rounds * times), own_visits * times
        ids, rows = nodes = Coded(graph._nodes, np.arange(len(graph._nodes), dtype=np.int32))
        if resume:
            ids, rows = IdIndex(id_array(list(model.vectors_), "nodes"), "node").extended(nodes)
        visits = np.zeros(len(ids), np.int64)
        visits[rows] = own_visits
        counts = visits.copy()
        if resume:
            counts[: len(model.counts_)] += model.counts_
        super().__init__(model, Vocabulary(ids.tolist(), counts), visits, resume, seed)
        self._sequences = Sequences(np.zeros(0, np.uint32), self._uses(rows), walks)
        # Among many neighbours a walk soon forgets where it was, and its faint signal needs longer
        # steps. So does a short run.
        degree = len(walks.graph.columns) / np.count_nonzero(walks.graph.row_lengths())
        shortness = _USUAL_VISITS * len(rows) / (self.epoch_size * self._epochs)
        rate = _RATE * min(degree / _USUAL_DEGREE, 2) ** 0.45 * min(shortness, 30) ** 0.3
        self.auto_learning_rate = min(float(rate), self._rate(repeated=0))
        if held_out is not None:
            matrix = held_out._matrix
            known = IdIndex(ids, "node").find(held_out._nodes)
            ends = known[np.stack([matrix.row_of_each_entry(), matrix.columns])]
            ends = ends[:, (ends != UNKNOWN).all(axis=0)]
            if not ends.size:
                raise ValueError("no validation edge joins two nodes of the graph")
            self._held_out = np.ascontiguousarray(ends[:, :: ends.shape[1] // _MOST_HELD_OUT + 1])

    def _fitted_inputs(self, model: WindowModel) -> Floats:
        return model.vectors_.matrix - model.output_weights_

    def fitted_attributes(self, last: bool) -> dict[str, Any]:
        attributes = super().fitted_attributes(last)
        matrix = attributes["vectors_"].matrix
        matrix += attributes["output_weights_"]
        return attributes

    def validation_score(self) -> float:
        matrix, (sources, targets) = self._model.vectors_.matrix, self._held_out
        others = np.random.default_rng(0).integers(len(matrix), size=len(sources), dtype=np.int32)

        def product(a: Any, b: Any) -> Any:
            return _core.pair_products(matrix, a, matrix, b, self._parallel)

        true, random = (product(sources, e) / np.sqrt(product(e, e)) for e in (targets, others))
        return float(np.mean(true > random))
