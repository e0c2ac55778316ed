from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

COMPILER: str
THREADING: str
CACHE_LINE_BYTES: int
STARTS_SENTENCE: int

class Parallel:
    def __init__(self, threads: int, poll: Callable[[float], object] | None, /) -> None: ...

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def use_isa(name: str, /) -> None: ...
def fill_uniform(
    matrix: NDArray[np.float32], spread: float, seed: int, parallel: Parallel, /
) -> None: ...
def take_rows(
    source: NDArray[np.float32],
    rows: NDArray[np.int64],
    destination: NDArray[np.float32],
    parallel: Parallel,
    /,
) -> None: ...
def largest_magnitude(matrix: NDArray[np.float32], parallel: Parallel, /) -> float: ...
def alias_table(weights: NDArray[np.float64], /) -> NDArray[np.uint32]: ...
def loss_names() -> list[str]: ...
def judge(loss: str, scores: NDArray[np.float32], target: int, /) -> float: ...

class CorpusBuilder:
    def __init__(self, parallel: Parallel, /) -> None: ...
    def __len__(self) -> int: ...
    def add_sentences(self, sentences: Iterable[Any], /) -> bool: ...
    def finish(self) -> tuple[NDArray[np.uint32], NDArray[np.int64], bytes, NDArray[np.uint64]]: ...

class Tokenizer:
    def __init__(self, builder: CorpusBuilder, /) -> None: ...
    def add_block(self, text: str, /) -> None: ...
    def end_text(self) -> None: ...

def train_windows(
    *,
    input: NDArray[np.float32],
    output: NDArray[np.float32],
    dim: int,
    hot_rows: tuple[int, float],
    loss: str,
    pool_inputs: bool,
    tokens: NDArray[np.uint32],
    words: NDArray[np.uint32],
    noise: NDArray[np.uint32],
    window: int,
    max_inputs: int,
    negatives: int,
    seed: int,
    rates: tuple[float, float],
    parallel: Parallel,
) -> tuple[float, int]: ...
def nearest(
    matrix: NDArray[np.float32], direction: NDArray[np.float32], n: int, parallel: Parallel, /
) -> list[tuple[int, float]]: ...
def parse_vector_lines(
    text: str, dim: int, parallel: Parallel, /
) -> tuple[list[str], bytes, int]: ...
def format_vector_lines(
    keys: Sequence[bytes], matrix: NDArray[np.float32], parallel: Parallel, /
) -> bytes: ...
