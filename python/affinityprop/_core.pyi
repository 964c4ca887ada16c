from collections.abc import Callable, Iterable
from typing import Any, ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._settings import Settings
from ._types import Floats, Indices

HISTORY: np.dtype[np.void]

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
    correlation: ClassVar[Metric]
    great_circle: ClassVar[Metric]

class Triangle:
    whole: ClassVar[Triangle]
    lower: ClassVar[Triangle]
    upper: ClassVar[Triangle]

class Similarity:
    def __len__(self) -> int: ...
    def block(self, rows: Indices, columns: Indices, /) -> Floats: ...
    def compared_rows(self) -> Floats: ...
    def diagonal(self, runtime: Runtime, /) -> Floats: ...
    def copies(self, runtime: Runtime, /) -> tuple[Indices, Floats]: ...

def from_points(points: Floats, runtime: Runtime, metric: Metric, power: float) -> Similarity: ...
def from_condensed(values: Floats, runtime: Runtime, distance_power: float) -> Similarity: ...
def from_matrix(
    matrix: Floats, runtime: Runtime, distance_power: float, triangle: Triangle
) -> Similarity: ...
def from_customers_by_sites(
    matrix: Floats, runtime: Runtime, distance_power: float
) -> Similarity: ...
def from_graph(
    offsets: Indices,
    indices: Indices,
    values: Floats,
    shape: tuple[int, int],
    distance_power: float,
) -> Similarity: ...
def from_sparse_points(
    offsets: Indices,
    indices: Indices,
    values: Floats,
    shape: tuple[int, int],
    runtime: Runtime,
    metric: Metric,
    power: float,
    /,
) -> Similarity: ...
def from_sets(
    offsets: Indices,
    indices: Indices,
    values: Floats,
    shape: tuple[int, int],
    runtime: Runtime,
    divisor: float,
    power: float,
    /,
) -> Similarity: ...
def from_bits(
    bits: NDArray[np.uint8], runtime: Runtime, divisor: float, power: float, /
) -> Similarity: ...
def from_strings(
    offsets: Indices, code_points: NDArray[np.uint32], runtime: Runtime, power: float, /
) -> Similarity: ...
def from_function(
    size: int, block: Callable[[Indices, Indices], ArrayLike], first_equal: Indices, /
) -> Similarity: ...
def graph_of_pairs(
    rows: Indices, columns: Indices, values: Floats, size: int, directed: bool, runtime: Runtime, /
) -> tuple[Indices, Indices, Floats]: ...

class Progress:
    iteration: int
    n_exemplars: int
    n_changed: int
    damping: float
    stable: int
    window: int

class Options:
    preference: float | Floats
    weights: Floats
    candidates: Indices
    sample_size: int | None
    sample_share: float | None
    def __init__(
        self,
        settings: Settings,
        seed: int,
        runtime: Runtime,
        on_iteration: Callable[[Progress], bool] | None,
        on_phase: Callable[[str], None] | None,
        /,
    ) -> None: ...
    def constrain(
        self,
        fixed: Indices,
        min_similarity: float | None,
        outliers: bool,
        min_size: int | None,
        max_size: int | None,
        sites: int,
        /,
    ) -> None: ...

def lowest_link(min_similarity: float, /) -> float: ...
def cluster(source: Similarity, options: Options, /) -> dict[str, Any]: ...
def cluster_path(
    source: Similarity, options: Options, preferences: Floats, /
) -> list[dict[str, Any]]: ...
def membership(
    similarity: Similarity, rows: Indices, exemplars: Indices, labels: Indices, runtime: Runtime, /
) -> tuple[Indices, Floats, Floats]: ...
def self_similarity(similarity: Similarity, runtime: Runtime, /) -> Floats: ...
def preference_range(
    source: Similarity, exact: bool, runtime: Runtime, /
) -> tuple[float, float]: ...
def agglomerate(
    similarity: Similarity, diagonal: Floats, labels: Indices, runtime: Runtime, barred: Indices, /
) -> NDArray[np.void]: ...
def nearest(
    similarity: Similarity, rows: Indices, columns: Indices, count: int, runtime: Runtime, /
) -> tuple[Indices, Floats]: ...

class Worker:
    @overload
    def __init__(self, source: Similarity, runtime: Runtime, /) -> None: ...
    @overload
    def __init__(
        self, chunks: list[Floats], first_row: int, distance_power: float, runtime: Runtime
    ) -> None: ...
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
def from_team(team: Team, /) -> Similarity: ...
def propagate_on(
    options: Options, team: Team, workers: int, rows: int, deal: Callable[[list[int]], None], /
) -> None: ...
