"""Tasks on the workers.

Whatever a worker holds is the result of a task, so that Dask makes it again if the worker is lost.
"""

import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from operator import getitem
from typing import Any

import numpy as np

from shallownet.engine.alignment import aligned

try:
    import dask
    import distributed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("a cluster needs Dask: install shallownet[dask]") from error

Future = Any


class Cluster:
    def __init__(self, client: Any, model: Any) -> None:
        try:
            self.client = client or distributed.get_client()
        except ValueError:
            raise ValueError("there is no cluster: start a distributed.Client first") from None
        self.client.wait_for_workers(1)
        threads = self.client.nthreads()
        self._addresses = sorted(threads)
        self.size = len(threads)
        self._homes = list(range(self.size))  # the worker of each piece of the data
        self.threads: int = model.n_threads or min(threads.values())  # of a worker's one task
        # What the workers get of the model.
        self.model = copy.copy(model).set_params(
            callback=None, progress=False, random_state=None, n_threads=self.threads
        )
        self.model._set_fitted_attributes({})

    def map(
        self, work: Callable[..., Any], *columns: Sequence[Any], pinned: bool = False
    ) -> list[Future]:
        """A task for each row of the columns. If `pinned`, the i-th runs where the i-th piece is.

        `work` is sent once, so what all the tasks share is best bound to it.
        """
        places = self._live_addresses() if pinned else None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = self.client.submit(partial(_same, work), pure=False)
            return [
                self.client.submit(
                    _call,
                    shared,
                    *row,
                    pure=False,
                    workers=places and places[self._homes[at]],
                    allow_other_workers=pinned,
                )
                for at, row in enumerate(zip(*columns, strict=True))
            ]

    def gather(
        self, work: Callable[..., Any], *columns: Sequence[Any], pinned: bool = False
    ) -> list[Any]:
        """The results of `map`."""
        return list(self.client.gather(self.map(work, *columns, pinned=pinned)))

    def chunks(self, data: Any) -> list[Future]:
        """The whole rows of a Dask array or data frame, in its own pieces."""
        if not (dask.is_dask_collection(data) and hasattr(data, "ndim")):
            raise TypeError(
                f"the data must be a Dask array or data frame; got {type(data).__name__}"
            )
        if len(getattr(data, "numblocks", ())) == 2 and data.numblocks[1] > 1:
            data = data.rechunk({1: -1})
        pieces = data.to_delayed()
        return list(
            self.client.compute(list(pieces.flat if isinstance(pieces, np.ndarray) else pieces))
        )

    def lengths(self, chunks: list[Future]) -> list[int]:
        """The number of rows in each."""
        found = [shape[0] for shape in self.gather(np.shape, chunks)]
        if not any(found):
            raise ValueError("the training data is empty")
        return found

    def rows(self, data: Any) -> tuple[list[Future], int, dict[str, Any]]:
        """Checked chunks for a transformer, their rows, and the attributes that checking gives."""
        chunks = self.chunks(data)
        chunks = list(compress(chunks, lengths := self.lengths(chunks)))
        [attributes] = self.gather(partial(_attributes, self.model), chunks[:1])
        fitted = self.with_attributes(attributes)
        return self.map(fitted._rows, chunks), sum(lengths), attributes

    def spread(self, chunks: list[Future]) -> list[Future]:
        """Moves chunks from workers with more than their share. Dask weighs such a move against
        one task, and cannot know that many rounds follow."""
        holders, places = self.client.who_has(distributed.wait(chunks).done), self._live_addresses()
        room = [-(-len(chunks) // self.size)] * self.size

        def claim(workers: Iterable[int]) -> int:
            home = max(workers, key=room.__getitem__)
            room[home] -= 1
            return home

        everyone, staying = range(self.size), {}
        for at, chunk in enumerate(chunks):
            held = holders.get(chunk.key, ())
            if free := [worker for worker in everyone if room[worker] and places[worker] in held]:
                staying[at] = claim(free)
        self._homes = [
            staying[at] if at in staying else claim(everyone) for at in range(len(chunks))
        ]
        return self.map(_same, chunks, pinned=True)

    def with_attributes(self, attributes: dict[str, Any]) -> Any:
        """For the tasks on chunks, of which a worker runs one on each of its threads."""
        model = copy.copy(self.model).set_params(n_threads=1)
        model._set_fitted_attributes(attributes)
        return model

    def regroup(
        self,
        split: Callable[..., Any],
        join: Callable[..., Any],
        groups: int,
        *columns: Sequence[Any],
    ) -> list[Future]:
        """`split` cuts each chunk into a part for each group. `join` gets a group's index and its
        parts, on that group's worker."""
        cut = self.map(split, *columns)
        parts = [self.map(getitem, cut, [group] * len(cut)) for group in range(groups)]
        return self.map(join, range(groups), parts, pinned=True)

    def _live_addresses(self) -> list[str]:
        """A new worker takes the place of a lost one."""
        live = self.client.nthreads().keys()
        spare = sorted(live - set(self._addresses))
        self._addresses = [
            spare.pop() if spare and address not in live else address for address in self._addresses
        ]
        return self._addresses


def _call(*task: Any) -> Any:
    work, *arguments = aligned(task)
    return work(*arguments)


def _same(value: Any) -> Any:
    return value


def _attributes(model: Any, X: Any) -> Any:
    model = copy.copy(model)
    model._rows(X, reset=True)
    return model._fitted_attributes()
