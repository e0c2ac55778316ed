"""Text, read once and held as integer ids."""

import io
import itertools
import os
import reprlib
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.progress import progress_bar
from shallownet.engine.threads import parallel
from shallownet.storage import spill
from shallownet.storage.files import FilePath, decode_blocks, read_blocks
from shallownet.vectors.keys import Key

Text = FilePath | Iterable[FilePath] | Iterable[Iterable[Key]]

_SPLIT_ADVICE = "split each sentence into a list of tokens, as with [s.split() for s in sentences]"


class Corpus:
    """Tokenized text, at 4 bytes a token. Make one to train several models on the same text.

    Past 256 MB the tokens move to a temporary file: see docs/scale.md.

    Parameters
    ----------
    text
        A file, several files, or an iterable of sentences, which is read once. A file has a
        sentence on each line, with white space between the words, and may end in .gz, .bz2 or
        .xz. A sentence is a list or array of tokens: all strings, or all integers.
    encoding
        The encoding of the files.
    n_threads, progress
        As for `Word2Vec`.

    Examples
    --------
    >>> import shallownet as sn
    >>> sn.Corpus([["to", "be", "or"], ["not", "to", "be"]]).vocabulary(min_count=2)
    {'to': 2, 'be': 2}
    """

    def __init__(
        self,
        text: Text,
        *,
        encoding: c.Encoding = "utf-8",
        n_threads: c.Threads = None,
        progress: c.Switch = "auto",
    ) -> None:
        c.check("encoding", encoding, c.Encoding)
        c.check("n_threads", n_threads, c.Threads)
        c.check("progress", progress, c.Switch)
        paths, sentences = _paths_or_sentences(text)
        with progress_bar(progress, "Reading", "words") as bar:
            # The builder holds the function, so a strong reference back would never be freed.
            on_progress = None if bar is None else lambda _: bar.advance_to(len(weak_builder))
            workers, spilled = parallel(n_threads, on_progress), spill.GrowingArray()
            builder = _core.CorpusBuilder(workers, spill.limit_bytes() // 4, spilled.append)
            weak_builder: _core.CorpusBuilder = weakref.proxy(builder)
            self._integer_tokens = builder.add_sentences(sentences)
            tokenizer = _core.Tokenizer(builder)
            for path in paths:
                for block in decode_blocks(read_blocks(path), encoding, path):
                    tokenizer.add_block(block)
                    if on_progress is not None:
                        on_progress(0)
                tokenizer.end_text()
        if not len(builder):
            raise ValueError(f"{', '.join(map(str, paths)) or 'the corpus'} is empty: no tokens")
        n_tokens = len(builder)
        self._tokens, self._word_bytes, self._word_offsets = builder.finish()
        if len(self._tokens) < n_tokens:
            spilled.append(self._tokens)
            self._tokens = spilled.finish()
        words = len(self._word_offsets) - 1
        self._counts = _core.count_words(self._tokens, words, parallel(n_threads))

    @property
    def n_tokens(self) -> int:
        """The length of the text."""
        return len(self._tokens)

    def vocabulary(
        self, min_count: c.Count = 1, max_vocab: c.OptionalCount = None
    ) -> dict[Key, int]:
        """The words and their counts: most frequent first, and ties in order of appearance."""
        c.check("min_count", min_count, c.Count)
        c.check("max_vocab", max_vocab, c.OptionalCount)
        ids = self._frequent_ids(min_count)[:max_vocab]
        return dict(zip(self._words(ids), self._counts[ids].tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Corpus of {self.n_tokens:,} tokens and {len(self._counts):,} distinct words>"

    def _frequent_ids(self, min_count: int) -> NDArray[np.intp]:
        ids = np.flatnonzero(self._counts >= min_count)
        return ids[np.argsort(-self._counts[ids], kind="stable")]

    def _words(self, ids: NDArray[np.intp]) -> list[Key]:
        data = self._word_bytes
        if self._integer_tokens:
            return list(np.frombuffer(data, np.int64)[ids].tolist())
        starts, ends = self._word_offsets[ids].tolist(), self._word_offsets[ids + 1].tolist()
        return [
            data[a:b].decode("utf-8", "surrogatepass") for a, b in zip(starts, ends, strict=True)
        ]


def _paths_or_sentences(text: Any) -> tuple[list[FilePath], Iterable[Any]]:
    if isinstance(text, str | os.PathLike):
        return [_existing(text)], []
    if isinstance(text, bytes) or not (isinstance(text, Iterable) or hasattr(text, "__getitem__")):
        raise TypeError(
            "a corpus is a file path, several of them, or an iterable of token lists; "
            f"got {reprlib.repr(text)}"
        )
    if isinstance(text, io.IOBase):
        raise TypeError(f"got an open file: pass its path, or {_SPLIT_ADVICE}")
    if hasattr(text, "columns"):
        raise TypeError("got a data frame: pass its column of token lists")
    items = iter(text)
    first = list(itertools.islice(items, 1))
    everything = text if isinstance(text, list | tuple) else itertools.chain(first, items)
    if not first or not isinstance(first[0], str | os.PathLike):
        return [], everything
    if isinstance(first[0], str) and not os.path.exists(first[0]):
        raise TypeError(
            f"there is no file {first[0][:200]!r}. If these strings are text and not paths, "
            f"{_SPLIT_ADVICE}"
        )
    return [_existing(path) for path in everything], []


def _existing(path: Any) -> FilePath:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"a corpus of file paths also holds {reprlib.repr(path)}")
    if os.path.exists(path):
        return path
    if isinstance(path, os.PathLike) or " " not in path:
        raise FileNotFoundError(f"there is no file {path}")
    raise FileNotFoundError(f"there is no file {path[:200]!r}. If it is text, {_SPLIT_ADVICE}")
