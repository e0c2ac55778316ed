"""A table of vectors with keys."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.threads import parallel
from shallownet.interactions.arrays import FrameLibrary
from shallownet.storage.files import FilePath
from shallownet.storage.saving import Saveable
from shallownet.vectors import exports
from shallownet.vectors.documents import mean_vectors
from shallownet.vectors.evaluation import AnalogyScore, PairScore, score_analogies, score_pairs
from shallownet.vectors.keys import Key, index_keys, is_key, missing_key
from shallownet.vectors.neighbors import Metric, Neighbors, search, unit_rows
from shallownet.vectors.word2vec_reader import read_word2vec
from shallownet.vectors.word2vec_writer import write_word2vec

Term = Key | NDArray[np.floating[Any]]
Terms = Term | Iterable[Term]


class Vectors(Saveable, Mapping[Key, NDArray[np.float32]]):
    """A read-only mapping from keys to the rows of a matrix, in row order.

    Keys are strings or integers. An integer is always a key, never a position. A C-contiguous
    float32 matrix is used as it is, without a copy.

    Examples
    --------
    >>> import shallownet as sn
    >>> vectors = sn.Vectors(["east", "north", "west"], [[1, 0], [0, 2], [-1, 0]])
    >>> vectors["north"]
    array([0., 2.], dtype=float32)
    >>> vectors.most_similar("east")
    [('north', 0.0), ('west', -1.0)]
    """

    def __init__(self, keys: Iterable[Key], matrix: ArrayLike) -> None:
        self._restore({"keys": keys, "matrix": matrix})
        if not math.isfinite(_core.largest_magnitude(self._matrix, parallel())):
            row = int(np.argmin(np.isfinite(self._matrix).all(axis=1)))
            raise ValueError(f"the vector of {self._keys[row]!r} holds NaN or infinity")

    @classmethod
    def _of_finite(cls, keys: Iterable[Key], matrix: NDArray[np.float32]) -> Self:
        """For a trainer, which has checked its weights."""
        vectors = cls.__new__(cls)
        vectors._restore({"keys": keys, "matrix": matrix})
        return vectors

    @classmethod
    def _within(cls, source: Any) -> Any:
        """Those of a model's items, words or nodes. None if it has none."""
        if isinstance(source, cls):
            return source
        return getattr(
            source, "item_vectors_" if hasattr(source, "recommend") else "vectors_", None
        )

    @property
    def matrix(self) -> NDArray[np.float32]:
        """All the vectors, a row for each key: C-contiguous float32."""
        return self._matrix

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return int(self._matrix.shape[1])

    def index(self, key: Key) -> int:
        """The key's row in `matrix`."""
        try:
            return self._rows[key]
        except KeyError:
            raise missing_key(key, self._rows) from None

    def __getitem__(self, key: Key | Iterable[Key]) -> NDArray[np.float32]:
        """A copy of one key's vector, or a matrix for a list of keys."""
        if isinstance(key, str | bytes) or not isinstance(key, Iterable):
            return self._matrix[self.index(key)].copy()  # type: ignore[no-any-return,arg-type]
        return self._matrix[[self.index(each) for each in key]]

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vectors):
            return NotImplemented
        return self._keys == other._keys and np.array_equal(self._matrix, other._matrix)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} keys, {self.dim} dimensions>"

    def similarity(self, a: Term, b: Term) -> float:
        """The cosine between two keys or vectors; 0 if either is a zero vector."""
        return _clip(float(_unit(self._vector(a)) @ _unit(self._vector(b))))

    def most_similar(
        self, positive: Terms = (), negative: Terms = (), *, n: int = 10
    ) -> list[tuple[Key, float]]:
        """The `n` nearest keys by cosine, best first, as (key, cosine).

        `positive` and `negative` are each a key, a vector, or a list of those. The query is the
        sum of the positive terms minus the negative ones, with each key's vector at unit length.
        Keys of the query are left out of the result.
        """
        c.check("n", n, c.Length)
        terms = [(1, term) for term in _listed(positive)]
        terms += [(-1, term) for term in _listed(negative)]
        if not terms:
            raise ValueError("most_similar needs at least one positive or negative key")
        query = np.zeros(self.dim)
        own_rows = set()
        for sign, term in terms:
            vector = self._vector(term)
            if not isinstance(term, np.ndarray):
                own_rows.add(self.index(term))
                vector = _unit(vector)
            query += sign * vector
        wanted = min(int(n) + len(own_rows), len(self))
        matches = _core.nearest(self._matrix, _unit(query).astype(np.float32), wanted, parallel())
        return [(self._keys[row], _clip(cos)) for row, cos in matches if row not in own_rows][:n]

    def neighbors(
        self,
        queries: Any,
        n: int = 10,
        *,
        metric: Metric = "cosine",
        among: Iterable[Key] | None = None,
        n_threads: c.Threads = None,
    ) -> Neighbors:
        """The `n` nearest keys to each of many queries, exactly.

        Parameters
        ----------
        queries
            Keys, each of which is left out of its own list, or a matrix with a vector in each row.
        metric
            "cosine", "dot", or "euclidean", whose scores are distances.
        among
            Only these keys. Unknown ones are ignored.
        """
        c.check("n", n, c.Length)
        c.check("metric", metric, Metric)
        c.check("n_threads", n_threads, c.Threads)
        vectors, own = self._queries(queries)
        candidates = np.arange(len(self), dtype=np.int32)
        if among is not None:
            allowed = self._find(keys := _listed(among))
            if keys and (allowed < 0).all():
                raise missing_key(keys[0], self._rows)
            candidates = np.unique(allowed[allowed >= 0]).astype(np.int32)
        found = search(self._matrix, vectors, own, candidates, int(n), metric, parallel(n_threads))
        return Neighbors(self._keys, found)

    def analogy(self, a: Term, b: Term, c: Term, *, n: int = 1) -> list[tuple[Key, float]]:
        """a is to b as c is to what? The nearest keys to b - a + c, as in `most_similar`."""
        return self.most_similar([b, c], [a], n=n)

    def odd_one_out(self, keys: Iterable[Key]) -> Key:
        """The key that is least like the mean of them all, each at unit length."""
        rows = [self.index(key) for key in _listed(keys)]
        if len(rows) < 3:
            raise ValueError(f"odd_one_out needs at least three keys; got {len(rows)}")
        units = unit_rows(self._matrix[rows])
        return self._keys[rows[int(np.argmin(units @ units.sum(axis=0)))]]

    def mean_vectors(
        self, documents: Iterable[Any], *, normalize: bool = False
    ) -> NDArray[np.float32]:
        """A row for each document: the mean of its known words' vectors, or zero if it has none.

        A document is a list of tokens, or a string with white space between them. With `normalize`
        each word's vector counts at unit length.
        """
        c.check("normalize", normalize, c.Flag)
        return mean_vectors(self, documents, normalize)

    def evaluate_analogies(
        self,
        path: FilePath,
        *,
        max_vocab: c.OptionalCount = 300_000,
        ignore_case: bool = True,
        encoding: c.Encoding = "utf-8",
    ) -> AnalogyScore:
        """Score a file of lines such as "man king woman queen", in sections that start with ":".

        Only the first `max_vocab` keys take part.
        """
        _check_test_options(max_vocab, ignore_case, encoding)
        return score_analogies(self, path, max_vocab, ignore_case, encoding)

    def evaluate_word_pairs(
        self,
        path: FilePath,
        *,
        score: str | int = "auto",
        max_vocab: c.OptionalCount = 300_000,
        ignore_case: bool = True,
        encoding: c.Encoding = "utf-8",
    ) -> PairScore:
        """Correlate cosines with a table of two words and a `score`, given by name or position."""
        _check_test_options(max_vocab, ignore_case, encoding)
        return score_pairs(self, path, score, max_vocab, ignore_case, encoding)

    def to_gensim(self) -> Any:
        """A copy, as gensim's KeyedVectors."""
        return exports.to_gensim(self._keys, self._matrix)

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A copy, with the keys as pandas's index, or else as the first column."""
        return exports.to_frame(self._keys, self._matrix, library)

    def save_projector(self, folder: FilePath) -> None:
        """Write the files of TensorBoard's projector, for `tensorboard --logdir folder`."""
        exports.save_projector(folder, self._keys, self._matrix)

    def save_word2vec(self, path: FilePath, *, binary: bool | None = None) -> None:
        """Write the word2vec text or binary format, compressed if `path` ends in .gz, .bz2 or .xz.

        Unless `binary` says otherwise, a name such as "a.bin" or "a.bin.gz" means binary. Keys
        that the format cannot hold are refused before anything is written.
        """
        c.check("binary", binary, c.OptionalFlag)
        if binary is None:
            binary = ".bin" in Path(os.fspath(path).lower()).suffixes[-2:]
        write_word2vec(path, self._keys, self._matrix, binary)

    @classmethod
    def load_word2vec(
        cls,
        path: FilePath,
        *,
        binary: bool | None = None,
        encoding: c.Encoding = "utf-8",
        key_type: type[str] | type[int] = str,
        limit: c.OptionalCount = None,
    ) -> Self:
        """Read the word2vec text or binary format, GloVe's or fastText's .vec, plain or compressed.

        The format is recognized from the contents unless `binary` names it. These formats hold
        keys as text; `key_type=int` turns them back into integers. `limit` reads only so many rows.
        """
        c.check("binary", binary, c.OptionalFlag)
        c.check("encoding", encoding, c.Encoding)
        c.check("limit", limit, c.OptionalCount)
        if key_type not in (str, int):
            raise ValueError(f"key_type must be str or int; got {key_type!r}")
        keys, matrix = read_word2vec(path, binary, encoding, limit)
        try:
            return cls(map(key_type, keys), matrix)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def __sklearn_clone__(self) -> Self:
        """A search over a pipeline need not copy what no model changes."""
        return self

    def _find(self, keys: list[Any]) -> NDArray[np.int64]:
        """The row of each key, or -1."""
        return np.fromiter(map(self._rows.get, keys, repeat(-1)), np.int64, len(keys))

    def _queries(self, queries: Any) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """A vector for each query, and a column of their own rows if they are keys."""
        if getattr(queries, "ndim", 1) != 2:
            queries = _listed(queries)
            if not queries or is_key(queries[0]):
                rows = np.array([self.index(key) for key in queries], np.int64)
                return self._matrix[rows], rows[:, None]
        vectors = np.asarray(queries)
        if vectors.shape[1:] != (self.dim,) or vectors.dtype.kind not in "iuf":
            raise ValueError(
                f"queries are keys, or rows of {self.dim} numbers; got the shape {vectors.shape}"
            )
        if not (np.abs(vectors) <= np.finfo(np.float32).max).all():
            raise ValueError("a query holds NaN or infinity")
        return vectors, np.zeros((len(vectors), 0), np.int64)

    def _vector(self, term: Term) -> NDArray[np.float64]:
        if is_key(term):
            return self._matrix[self.index(term)].astype(np.float64)  # type: ignore
        if not isinstance(term, np.ndarray):
            raise TypeError(f"expected a key, or a vector as a NumPy array; got {term!r}")
        if term.shape != (self.dim,):
            raise ValueError(f"a vector must have shape ({self.dim},); got {term.shape}")
        if not np.isfinite(term).all():
            raise ValueError("the vector holds NaN or infinity")
        return term.astype(np.float64)

    def _state(self) -> dict[str, Any]:
        return {"keys": self._keys, "matrix": self._matrix}

    def _restore(self, state: dict[str, Any]) -> None:
        self._rows = index_keys(state["keys"])
        self._keys = list(self._rows)
        with np.errstate(over="ignore"):
            self._matrix = np.require(state["matrix"], np.float32, ["C", "A", "E"])
        shape = self._matrix.shape
        if len(shape) != 2 or shape[0] != len(self._keys) or shape[1] == 0:
            raise ValueError(
                f"the matrix must have a row for each of the {len(self._keys)} keys, and at least "
                f"one column; its shape is {shape}"
            )


def _check_test_options(max_vocab: int | None, ignore_case: bool, encoding: str) -> None:
    c.check("max_vocab", max_vocab, c.OptionalCount)
    c.check("ignore_case", ignore_case, c.Flag)
    c.check("encoding", encoding, c.Encoding)


def _listed(terms: Any) -> list[Any]:
    """An array of floats is one vector; one of strings or integers lists keys."""
    if isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f":
        return [terms]
    if isinstance(terms, str | bytes) or not isinstance(terms, Iterable):
        return [] if terms is None else [terms]
    return list(terms)


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / (math.sqrt(vector @ vector) or 1)


def _clip(cosine: float) -> float:
    """Rounding can carry a cosine just past 1."""
    return 1.0 if cosine > 1 else -1.0 if cosine < -1 else cosine
