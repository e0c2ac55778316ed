"""What every recommender does once it has factors."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.errors import check_unchanged
from shallownet.engine.model import parameters
from shallownet.engine.sparse import NO_INDICES, Floats, Indices, SparseRows
from shallownet.engine.threads import parallel
from shallownet.engine.training import IterativeModel, Trainer
from shallownet.interactions.ids import UNKNOWN, IdIndex, Ids, encode_query
from shallownet.recommenders import inputs
from shallownet.recommenders.evaluation import Metric, evaluate
from shallownet.recommenders.factors import Factors
from shallownet.recommenders.ranking import Audience, Filters, Ranker, refuse_unknown
from shallownet.recommenders.results import Recommendations
from shallownet.recommenders.trainer import Job
from shallownet.storage.files import FilePath
from shallownet.vectors.keys import Key, is_key
from shallownet.vectors.vectors import Vectors

_Unknown = Annotated[Literal["raise", "popular"], c.one_of("raise", "popular")]


@parameters
class Recommender(IterativeModel):
    """Scores a pair as intercept + user's bias + item's bias + user's vector . item's vector.

    Parameters
    ----------
    dim
        The length of each vector.
    metric
        What `validation` data is scored by, such as "rmse" or "recall@20".
    epochs, tol, patience, warm_start, callback, random_state, deterministic, n_threads, progress
        As for every model: see docs/training.md.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
        The id of each row, sorted. Ids added later follow.
    user_factors_, item_factors_, user_biases_, item_biases_ : ndarray
    intercept_ : float
    user_vectors_, item_vectors_ : Vectors
        The factors, by id.
    seen_ : tuple of ndarray
        The training data as compressed sparse rows: offsets, item rows and values.
    history_ : list of dict
        For each epoch: "epoch", "loss", "validation_score" and "seconds".
    """

    dim: Annotated[int, c.integer(1, 4096)] = 64
    _: KW_ONLY
    metric: Metric = "ndcg@10"

    # Values are strengths of interest, which add up, and not ratings.
    _implicit: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.user_ids_: Ids
            self.item_ids_: Ids
            self.user_factors_: Floats
            self.item_factors_: Floats
            self.user_biases_: Floats
            self.item_biases_: Floats
            self.intercept_: float
            self.seen_: tuple[NDArray[np.int64], Indices, Floats]

    def fit(self, data: Any, *, validation: Any = None, checkpoint: FilePath | None = None) -> Self:
        """Train on `Interactions`, a data frame, a sparse or dense matrix, or a path.

        `validation` is held-out data in any of those forms, scored by `metric`, or a function from
        the model to a score where higher is better.

        The run is written to the file `checkpoint` after each epoch, and resumes from it. After an
        error or Ctrl-C the model is as it was before the call.
        """
        return self._train((data, False), validation, self.warm_start, checkpoint)

    def partial_fit(self, data: Any, *, validation: Any = None) -> Self:
        """Add interactions, and any new users and items, and train on the old and new together."""
        return self._train((data, True), validation, resume=True)

    def predict(self, users: Any, items: Any = None) -> Floats:
        """The score of each pair. One id stands for as many as the other argument has.

        A single argument is a table of pairs. An unknown id has a zero vector and no bias.
        """
        return self._scores(*self._pair_rows(users, items))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: Any = None,
        candidates: Any = None,
        exclude: Any = None,
        exclude_seen: bool = True,
        unknown: _Unknown = "raise",
    ) -> Recommendations:
        """The `n` best items for one user, for many, or with None for all.

        Parameters
        ----------
        history
            The whole history of some users, who need not be known, in any form that `fit` takes.
            A list of items or a dict from item to value is that of one user, called `users` or 0.
        candidates, exclude
            Only these items, and never these. Unknown ones are ignored.
        exclude_seen
            Leave out the items that the user has in the training data, or else in `history`.
        unknown
            An unknown user raises KeyError, or with "popular" gets the items with the most users.
        """
        c.check("n", n, c.Length)
        c.check("unknown", unknown, _Unknown)
        c.check("exclude_seen", exclude_seen, c.Flag)
        audience = self._audience(users, history)
        if unknown == "raise" and not audience.all_known:
            refuse_unknown(audience, from_history=history is not None)
        filters = Filters(
            None if candidates is None else self._known_items(candidates, "candidates"),
            NO_INDICES if exclude is None else self._known_items(exclude, "exclude"),
            exclude_seen,
        )
        rows, scores, lengths = self._ranker.rank(audience, int(n), filters, self._parallel())
        return Recommendations(audience.ids, lengths, self.item_ids_.take(rows), scores, int(n))

    def fold_in(self, history: Any) -> Vectors:
        """The vectors that `recommend(history=...)` uses. The model does not change."""
        audience = self._audience(None, history)
        return Vectors(audience.ids, audience.factors.vectors)

    def evaluate(self, test: Any, metrics: str | Iterable[str] | None = None) -> dict[str, float]:
        """Score held-out data by measures such as "rmse" and "ndcg@10": see `shallownet.metrics`.

        Unknown users count, with the most popular items as their lists.
        """
        if metrics is None:
            rankings = ("precision@10", "recall@10", "ndcg@10", "map@10")
            metrics = rankings if self._implicit else ("rmse", "mae")
        names = [metrics] if isinstance(metrics, str) else metrics
        return evaluate(self, inputs.read(self, test, "test data", self._ids), names)

    def similar_items(self, item: Key, n: int = 10) -> list[tuple[Key, float]]:
        """The nearest other items by cosine, as (item, cosine)."""
        return self.item_vectors_.most_similar(item, n=n)

    def similar_users(self, user: Key, n: int = 10) -> list[tuple[Key, float]]:
        """The nearest other users by cosine, as (user, cosine)."""
        return self.user_vectors_.most_similar(user, n=n)

    @cached_property
    def user_vectors_(self) -> Vectors:
        return Vectors._of_finite(self.user_ids_, self.user_factors_)

    @cached_property
    def item_vectors_(self) -> Vectors:
        return Vectors._of_finite(self.item_ids_, self.item_factors_)

    def serving_factors(self) -> tuple[Floats, Floats]:
        """New matrices of users and of items whose dot products are the unclipped scores.

        Their rows follow `user_ids_` and `item_ids_`. Biases take two more columns.
        """
        users, items = self._user_side(), self._item_side()
        if not (self.intercept_ or users.biases.any() or items.biases.any()):
            return users.vectors.copy(), items.vectors.copy()
        offsets = users.biases + np.float32(self.intercept_)
        return (
            np.column_stack([users.vectors, offsets, np.ones_like(offsets)]),
            np.column_stack([items.vectors, np.ones_like(items.biases), items.biases]),
        )

    def to_implicit(self) -> Any:
        """A model of the implicit library that has `serving_factors`.

        It takes matrices from `data.to_sparse(model.user_ids_, model.item_ids_)`.
        """
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

        users, items = self.serving_factors()
        with threadpool_limits(1, "blas"):  # its constructor warns of more
            model = AlternatingLeastSquares(users.shape[1], num_threads=self.n_threads or 0)
        model.user_factors, model.item_factors = users, items
        return model

    def _restore(self, state: dict[str, Any]) -> None:
        """The kernels take an id's position for a row of the factors."""
        for side in ("user", "item") if "seen_" in state else ():
            if len({len(state[f"{side}_{part}_"]) for part in ("ids", "factors", "biases")}) > 1:
                raise ValueError(f"the {side}s' ids, factors and biases differ in number")
        super()._restore(state)

    def _trainer_for(self, job: Job) -> Trainer:
        raise NotImplementedError

    def _fold_in(self, seen: SparseRows) -> Factors:
        raise NotImplementedError

    def _fitted_dim(self) -> int:
        return int(self.item_factors_.shape[1])

    def _make_trainer(self, data: Any, validation: Any, resume: bool, seed: int) -> Trainer:
        if resume:
            check_unchanged("dim", self._fitted_dim(), self.dim)
        source, keep_seen = data
        user_ids, item_ids, seen = inputs.training_set(self, source, resume, keep_seen)
        held_out = None
        if validation is not None:
            held_out = inputs.read(self, validation, "validation data", (user_ids, item_ids))
        return self._trainer_for(Job(user_ids, item_ids, seen, held_out, resume, seed))

    def _pair_rows(self, users: Any, items: Any) -> tuple[Indices, Indices]:
        by_user, by_item = inputs.pairs(self, users, items)
        rows = np.broadcast_arrays(self._users.rows_of(by_user), self._items.rows_of(by_item))
        return np.ascontiguousarray(rows[0]), np.ascontiguousarray(rows[1])

    def _scores(self, users: Indices, items: Indices) -> Floats:
        scores = _core.pair_products(
            self.user_factors_, users, self.item_factors_, items, self._parallel()
        )
        for biases, rows in ((self.user_biases_, users), (self.item_biases_, items)):
            scores += biases[rows] * (rows != UNKNOWN)
        scores += self.intercept_
        return scores

    def _audience(self, users: Any, history: Any) -> Audience:
        if history is None:
            ids, factors, seen = self.user_ids_, self._user_side(), self._seen
            # One known user is the call that a server makes, where microseconds count.
            if is_key(users) and (row := self._users.row_of.get(users)) is not None:
                return Audience(ids[row : row + 1], np.array([row], np.int32), factors, seen)
            rows = np.arange(len(ids) if users is None else 0, dtype=np.int32)
        else:
            self._check_params()
            ids, seen = inputs.histories(self, history, users if is_key(users) else 0)
            factors = self._fold_in(seen)
            rows = np.where(seen.row_lengths(), np.arange(len(ids)), UNKNOWN).astype(np.int32)
        if users is None:
            return Audience(ids, rows, factors, seen)
        asked = encode_query(users, "users")
        if history is None:
            rows = self._users.rows_of(asked)
        else:
            rows = np.append(rows, np.int32(UNKNOWN))[IdIndex(ids, "user").rows_of(asked)]
        return Audience(asked.ids.take(asked.codes), rows, factors, seen)

    def _known_items(self, items: Any, name: str) -> Indices:
        rows = self._items.find(encode_query(items, name).ids)
        return np.sort(rows[rows != UNKNOWN])

    @property
    def _ids(self) -> tuple[Ids, Ids]:
        return self.user_ids_, self.item_ids_

    def _user_side(self) -> Factors:
        return Factors(self.user_factors_, self.user_biases_)

    def _item_side(self) -> Factors:
        return Factors(self.item_factors_, self.item_biases_)

    def _parallel(self) -> _core.Parallel:
        c.check("n_threads", self.n_threads, c.Threads)
        return parallel(self.n_threads)

    @cached_property
    def _users(self) -> IdIndex:
        return IdIndex(self.user_ids_, "user")

    @cached_property
    def _items(self) -> IdIndex:
        return IdIndex(self.item_ids_, "item")

    @cached_property
    def _seen(self) -> SparseRows:
        """Checked on first use, as a mapped file is not read on loading."""
        (seen := SparseRows(*self.seen_)).check((len(self.user_ids_), len(self.item_ids_)))
        return seen

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._item_side(), self.intercept_, self._seen, self._implicit)
