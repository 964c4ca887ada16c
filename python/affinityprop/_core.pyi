from collections.abc import Callable, Iterable
from typing import ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._types import Floats, Indices

class UnreachablePoint(ValueError): ...
class TooFewExemplars(ValueError): ...

class Runtime:
    def __init__(
        self, threads: int, max_memory: float, tick: Callable[[], None] | None = None
    ) -> None: ...
    def watch_process(self) -> None: ...
    def require_room(self, bytes: float, purpose: str, advice: str, /) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def reserved(self) -> int: ...

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...

class Metric:
    euclidean: ClassVar[Metric]
    manhattan: ClassVar[Metric]
    cosine: ClassVar[Metric]
    great_circle: ClassVar[Metric]

class Similarity:
    def __len__(self) -> int: ...
    def block(self, rows: Indices, columns: Indices, /) -> Floats: ...
    def select(self, points: Indices, /) -> Similarity: ...
    def locality_order(self, runtime: Runtime, /) -> Indices: ...
    def diagonal(self, runtime: Runtime, /) -> Floats: ...
    def copies(self, runtime: Runtime, /) -> tuple[Indices, Floats]: ...

def from_points(points: Floats, runtime: Runtime, metric: Metric, power: float) -> Similarity: ...
def from_matrix(matrix: Floats, runtime: Runtime) -> Similarity: ...
def from_graph(
    offsets: Indices, indices: Indices, values: Floats, shape: tuple[int, int]
) -> Similarity: ...
def from_sparse_points(
    offsets: Indices,
    indices: Indices,
    values: Floats,
    shape: tuple[int, int],
    metric: Metric,
    power: float,
    centred: bool,
    /,
) -> Similarity: ...
def from_function(
    size: int, block: Callable[[Indices, Indices], ArrayLike], first_equal: Indices, /
) -> Similarity: ...
def graph_of_pairs(
    rows: Indices, columns: Indices, values: Floats, size: int, directed: bool, runtime: Runtime, /
) -> tuple[Indices, Indices, Floats]: ...
def quantile(
    similarity: Similarity,
    q: float,
    weights: Floats,
    diagonal: Floats,
    seed: int,
    runtime: Runtime,
    /,
) -> float | None: ...

class Problem:
    def __init__(
        self,
        similarity: Similarity,
        preferences: Floats,
        weights: Floats,
        tie_ranks: Indices,
        runtime: Runtime,
        /,
    ) -> None: ...

class Neighbors:
    def __init__(self, problem: Problem, first_length: int = 0) -> None: ...
    @property
    def bytes(self) -> int: ...

class Engine:
    __members__: ClassVar[dict[str, Engine]]

class Convergence:
    __members__: ClassVar[dict[str, Convergence]]

class Progress:
    iteration: int
    n_exemplars: int
    n_changed: int
    damping: float
    stable: int
    window: int

class Options:
    def __init__(
        self,
        damping: float | None,
        convergence: Convergence,
        window: int | None,
        max_iterations: int | None,
        tolerance: float,
        seed: int,
        engine: Engine,
        keep_messages: bool,
        callback: Callable[[Progress], bool] | None,
        /,
    ) -> None: ...

class Run:
    converged: bool
    oscillated: bool
    history: NDArray[np.void]
    evidence: Floats
    self_responsibility: Floats
    responsibility: Floats
    availability: Floats

def propagate(problem: Problem, options: Options, neighbors: Neighbors | None, /) -> Run: ...
def run_without_messages(n: int, /) -> Run: ...

class Assignment:
    exemplars: Indices
    labels: Indices
    similarity: Floats
    second_similarity: Floats
    net_similarity: float

def exemplars_of(run: Run, /) -> Indices: ...
def assign(problem: Problem, exemplars: Indices, /) -> Assignment: ...
def medoids(problem: Problem, labels: Indices, /) -> Indices: ...
def local_search(
    problem: Problem, exemplars: Indices, neighbors: Neighbors | None, /
) -> Indices: ...
def local_search_at_count(
    problem: Problem,
    exemplars: Indices,
    count: int,
    tolerance: float,
    neighbors: Neighbors | None,
    /,
) -> tuple[Indices, float, float]: ...
def escape_local_optimum(
    problem: Problem, exemplars: Indices, neighbors: Neighbors | None, /
) -> Indices: ...
def upper_bound(
    problem: Problem, exemplars: Indices, same_count: bool, neighbors: Neighbors | None, /
) -> float: ...
def preference_range(problem: Problem, exact: bool, /) -> tuple[float, float]: ...
def agglomerate(
    similarity: Similarity, diagonal: Floats, labels: Indices, runtime: Runtime, /
) -> NDArray[np.void]: ...
def nearest(
    similarity: Similarity, rows: Indices, columns: Indices, count: int, runtime: Runtime, /
) -> tuple[Indices, Floats]: ...

class Worker:
    @overload
    def __init__(self, source: Similarity, runtime: Runtime, /) -> None: ...
    @overload
    def __init__(self, chunks: list[Floats], first_row: int, runtime: Runtime) -> None: ...
    def answer(self, shared: NDArray[np.uint8], own: NDArray[np.uint8], /) -> NDArray[np.uint8]: ...

class Team:
    def __init__(
        self,
        bounds: Callable[[], list[int]],
        exchange: Callable[
            [NDArray[np.uint8], list[NDArray[np.uint8]]], Iterable[tuple[int, NDArray[np.uint8]]]
        ],
        /,
    ) -> None: ...

def split_rows(n: int, workers: int, /) -> list[int]: ...
def uses_dense_engine(problem: Problem, options: Options, /) -> bool: ...
def from_team(team: Team, /) -> Similarity: ...
def propagate_on(
    team: Team, problem: Problem, options: Options, points: Indices, split: list[int], /
) -> Run: ...
