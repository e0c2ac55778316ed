from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallownet.dictionary.coder import CodeOptions
from shallownet.engine.rows import Rows
from shallownet.engine.sparse import Floats, Indices, SparseRows
from shallownet.engine.tables import Table
from shallownet.graphs.walks import Walks
from shallownet.layers.network import Layer, Network
from shallownet.layers.trainer import Reconstruction
from shallownet.linear.plans import Plan
from shallownet.linear.problem import Problem
from shallownet.linear.stochastic import State
from shallownet.recommenders.deep import DeepFactors
from shallownet.recommenders.steps import Step

COMPILER: str
THREADING: str
CACHE_LINE_BYTES: int
STARTS_SENTENCE: int
PANEL_ITEMS: int

class Parallel:
    def __init__(self, threads: int, poll: Callable[[float], object] | None, /) -> None: ...

def supported_isas() -> list[str]: ...
def active_isa() -> str: ...
def use_isa(name: str, /) -> None: ...
def openmp_limit() -> int: ...
def set_openmp_limit(threads: int, /) -> None: ...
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
def judge_target(loss: str, scores: Floats, target: int, /) -> float: ...
def judge_labels(loss: str, scores: Floats, observed: int, labels: Sequence[float], /) -> float: ...

class CorpusBuilder:
    def __init__(
        self, parallel: Parallel, most_held: int, spill: Callable[[NDArray[np.uint32]], None], /
    ) -> None: ...
    def __len__(self) -> int: ...
    def add_sentences(self, sentences: Iterable[Any], /) -> bool: ...
    def finish(self) -> tuple[NDArray[np.uint32], bytes, NDArray[np.uint64]]: ...

def count_words(
    tokens: NDArray[np.uint32], words: int, parallel: Parallel, /
) -> NDArray[np.int64]: ...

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
    walks: Walks | None = None,
    frozen: NDArray[np.bool_] | None = None,
) -> tuple[float, int]: ...
def count_cooccurrences(
    tokens: NDArray[np.uint32],
    rows: NDArray[np.int64],
    size: int,
    weights: NDArray[np.float64],
    parallel: Parallel,
    /,
) -> tuple[NDArray[np.int64], Indices, Floats]: ...
def prepare_walks(
    graph: SparseRows, parallel: Parallel, /
) -> tuple[NDArray[np.uint32], NDArray[np.float64]]: ...
def generate_walks(
    walks: Walks, seed: int, first: int, count: int, parallel: Parallel, /
) -> Indices: ...
def nearest(
    matrix: NDArray[np.float32], direction: NDArray[np.float32], n: int, parallel: Parallel, /
) -> list[tuple[int, float]]: ...
def parse_vector_lines(
    text: str, dim: int, parallel: Parallel, /
) -> tuple[list[str], bytes, int]: ...
def format_vector_lines(
    keys: Sequence[bytes], matrix: NDArray[np.float32], parallel: Parallel, /
) -> bytes: ...
def group_by_row(
    rows: Indices, columns: Indices, values: Floats, out: SparseRows, parallel: Parallel, /
) -> None: ...
def transpose(matrix: SparseRows, out: SparseRows, parallel: Parallel, /) -> None: ...
def merge_repeats(matrix: SparseRows, add_up: bool, parallel: Parallel, /) -> None: ...
def cut_into_blocks(
    *,
    matrix: SparseRows,
    groups: int,
    old_rows: NDArray[np.intp],
    new_columns: NDArray[np.intp],
    row_groups: Indices,
    column_groups: Indices,
    blocks: SparseRows,
    rows: Indices,
    parallel: Parallel,
) -> None: ...
def train_blocks(
    *,
    step: Step,
    loss: str,
    blocks: SparseRows,
    rows: Indices,
    weights: Floats,
    groups: int,
    max_observed: int,
    seed: int,
    rates: tuple[float, float],
    parallel: Parallel,
) -> tuple[float, int]: ...
def train_histories(
    *,
    step: Step,
    loss: str,
    labels: SparseRows,
    weights: Floats,
    noise: NDArray[np.uint32],
    max_observed: int,
    negatives: int,
    drops_known: bool,
    seed: int,
    rates: tuple[float, float],
    parallel: Parallel,
) -> tuple[float, int]: ...
def cholesky(G: Floats, L: Floats, inverse: Floats, parallel: Parallel, /) -> None: ...
def whiten(Y: Floats, T: Floats, Z: Floats, parallel: Parallel, /) -> None: ...
def solve_least_squares(
    *,
    X: Floats,
    Z: Floats,
    L: Floats,
    inverse: Floats,
    entries: SparseRows,
    alpha: float,
    steps: int,
    parallel: Parallel,
) -> float: ...
def pair_products(
    left: Floats, left_rows: Indices, right: Floats, right_rows: Indices, parallel: Parallel, /
) -> Floats: ...
def top_products(
    queries: Floats,
    panels: Floats,
    longest: Floats,
    items: Indices,
    n: int,
    denied: Indices,
    excluded: SparseRows,
    excluded_rows: Indices,
    parallel: Parallel,
    /,
) -> tuple[Indices, Floats, Indices]: ...

class Metric:
    DOT: Metric
    COSINE: Metric
    EUCLIDEAN: Metric

def top_rows(
    queries: Floats,
    matrix: Floats,
    items: Indices,
    metric: Metric,
    centre: Floats,
    n: int,
    excluded: SparseRows,
    excluded_rows: Indices,
    parallel: Parallel,
    /,
) -> tuple[Indices, Floats, Indices]: ...

class LinearRule:
    PLAIN: LinearRule
    AVERAGED: LinearRule
    IMPLICIT: LinearRule
    REMEMBERED: LinearRule
    RECOUNT: LinearRule

def feature_moments(
    X: Any, centre: NDArray[np.float64], limit: NDArray[np.float64], parallel: Parallel, /
) -> NDArray[np.float64]: ...
def judge_rows(
    problem: Problem, loss: str, scores: Floats, memory: Floats, smoothing: float, /
) -> float: ...
def train_linear(
    problem: Problem, state: State, plan: Plan, seed: int, parallel: Parallel, /
) -> tuple[float, float, float]: ...
def has_repeats(X: Any, parallel: Parallel, /) -> bool: ...
def gram_matrix(left: Rows, right: Table | None, parallel: Parallel, /) -> NDArray[np.float64]: ...
def project_rows(
    rows: Rows, W: Table, offset: Table, codes: Floats, parallel: Parallel, /
) -> None: ...
def scatter_product(
    rows: Rows,
    shift: Floats,
    batch: tuple[int, int, int],
    W: Table,
    Y: Table,
    adds: bool,
    parallel: Parallel,
    /,
) -> int: ...
def mix_tables(
    terms: Sequence[tuple[Table, Table]], out: Floats, transposed: bool, parallel: Parallel, /
) -> None: ...

class Activation:
    IDENTITY: Activation
    RELU: Activation
    SIGMOID: Activation
    TANH: Activation
    GAUSSIAN: Activation

def apply_layers(layers: list[Layer], rows: Rows, parallel: Parallel, /) -> Floats: ...
def train_autoencoder(
    network: Network,
    job: Reconstruction,
    batches: tuple[int, int],
    *,
    rates: tuple[float, float],
    seed: int,
    parallel: Parallel,
) -> tuple[float, float]: ...
def train_deep_factors(
    network: Network,
    job: DeepFactors,
    batches: tuple[int, int],
    *,
    rates: tuple[float, float],
    seed: int,
    parallel: Parallel,
) -> float: ...
def assign_rows(
    *,
    rows: Rows,
    centres: NDArray[np.float64],
    squares: NDArray[np.float64],
    panels: Table,
    drifts: Floats,
    labels: Indices,
    upper: Floats,
    lower: Floats,
    parallel: Parallel,
) -> None: ...
def move_rows(
    rows: Rows,
    weights: Floats,
    before: Indices,
    after: Indices,
    sums: NDArray[np.float64],
    parallel: Parallel,
    /,
) -> int: ...
def inertia(
    rows: Rows,
    weights: Floats,
    centres: NDArray[np.float64],
    labels: Indices,
    parallel: Parallel,
    /,
) -> float: ...
def choose_seeds(
    rows: Rows, weights: Floats, count: int, seed: int, parallel: Parallel, /
) -> Indices: ...
def solve_codes(
    cells: Floats, gram: Table, options: CodeOptions, parallel: Parallel, /
) -> NDArray[np.float64]: ...
def update_dictionary(
    rows: Rows, codes: Floats, keep: float, atoms: Table, A: Table, B: Table, parallel: Parallel, /
) -> None: ...
def radial_features(
    rows: Rows,
    centres: Table,
    offsets: Table,
    exact: NDArray[np.float64],
    squares: NDArray[np.float64],
    mixer: Table | None,
    triangular: bool,
    parallel: Parallel,
    /,
) -> Floats: ...
