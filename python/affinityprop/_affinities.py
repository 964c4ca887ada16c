"""Turns data and an affinity into a source of similarities for the core."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from . import _checks, _core
from ._types import Affinity, Floats, Indices

_METRICS = {
    "euclidean": _core.Metric.euclidean,
    "manhattan": _core.Metric.manhattan,
    "cosine": _core.Metric.cosine,
    "correlation": _core.Metric.cosine,
    "haversine": _core.Metric.great_circle,
}
DISTANCES = (*_METRICS, "levenshtein")


@dataclass(frozen=True)
class Source:
    """The similarities among all the rows of the data."""

    similarity: _core.Similarity
    kind: Literal["computed", "matrix", "graph"]
    diagonal: Floats
    # For each row, the first that is interchangeable with it, and its similarity to such a row.
    first_copy: Indices
    copy_similarity: Floats
    may_forbid_links: bool


def make_source(
    data: Any, affinity: Affinity, power: float | None, runtime: _core.Runtime
) -> Source:
    data = checked(data, affinity)
    similarity = make_similarity(data, affinity, power, runtime)
    diagonal = similarity.diagonal(runtime)
    copies = similarity.copies(runtime)
    if affinity != "precomputed":
        return Source(similarity, "computed", diagonal, *copies, callable(affinity))
    return Source(
        similarity, "graph" if sparse.issparse(data) else "matrix", diagonal, *copies, True
    )


def takes_objects(affinity: Affinity) -> bool:
    """Whether the data may be other than a table of numbers."""
    return callable(affinity) or affinity == "levenshtein"


def checked(data: Any, affinity: Affinity) -> Any:
    """The data as an array or as sparse rows, fit for this affinity."""
    if callable(affinity):
        return _checks.items(data)
    _checks.choice("affinity", affinity, (*DISTANCES, "precomputed"))
    if affinity == "levenshtein":
        return _checks.strings(data)
    if affinity == "haversine":
        return _checks.places(data)
    if sparse.issparse(data):
        return _checks.sparse_rows(data)
    return _checks.matrix(data) if affinity == "precomputed" else _checks.points(data)


def make_similarity(
    data: Any, affinity: Affinity, power: float | None, runtime: _core.Runtime
) -> _core.Similarity:
    """`data` comes from `checked`."""
    if callable(affinity) or affinity == "precomputed":
        if power is not None:
            raise ValueError(
                "power applies to distances, not to precomputed or callable affinities"
            )
        if callable(affinity):
            return _from_callable(data, affinity)
        if sparse.issparse(data):
            return _core.from_graph(*_compressed(data))
        return _core.from_matrix(data, runtime)
    usual = 2 if affinity == "euclidean" else 1
    power = usual if power is None else _checks.positive("power", power)
    if affinity == "levenshtein":
        return _from_callable(data, partial(_edit_similarities, power=power))
    metric, centred = _METRICS[affinity], affinity == "correlation"
    if sparse.issparse(data):
        return _core.from_sparse_points(*_compressed(data), metric, power, centred)
    if affinity == "haversine":
        data = _on_the_sphere(data)
    elif metric == _core.Metric.cosine:
        data = directions(data, centred)
    return _core.from_points(data, runtime, metric, power)


def _compressed(rows: sparse.csr_array) -> tuple[Indices, Indices, Floats, tuple[int, int]]:
    offsets = np.ascontiguousarray(rows.indptr, np.int64)
    indices = np.ascontiguousarray(rows.indices, np.int32)
    return offsets, indices, np.ascontiguousarray(rows.data), rows.shape


def _on_the_sphere(places: Floats) -> Floats:
    """Sines of degrees are exact at the poles and the date line, so equal places stay equal."""
    sine, cosine = special.sindg(places), special.cosdg(places)
    return np.column_stack([cosine[:, 0] * cosine[:, 1], cosine[:, 0] * sine[:, 1], sine[:, 0]])


def directions(points: Floats, centred: bool) -> Floats:
    """Unit vectors. Rows that have no direction share a new axis, at right angles to the rest."""
    rows = points.astype(np.float64)
    if centred:
        # Unlike the mean, the first value leaves a constant row exactly zero.
        rows /= 2
        rows -= rows[:, :1].copy()
    # Dividing by the largest value first avoids overflow, and makes parallel rows equal.
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    is_void = largest == 0
    rows /= (largest + is_void)[:, None]
    if centred:
        rows -= rows.mean(axis=1, keepdims=True)
    if is_void.any():
        rows = np.column_stack([rows, is_void])
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _edit_similarities(left: Any, right: Any, power: float) -> Floats:
    try:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist
    except ImportError as error:
        raise ImportError(
            'affinity="levenshtein" needs rapidfuzz: install affinityprop[text]'
        ) from error
    block: Floats = cdist(
        left.tolist(), right.tolist(), scorer=Levenshtein.distance, dtype=np.float64
    )
    if power != 1:
        block **= power
    return np.subtract(0, block, out=block)


def _from_callable(items: Any, function: Callable[[Any, Any], ArrayLike]) -> _core.Similarity:
    def block(rows: Indices, columns: Indices) -> Floats:
        returned = function(items[rows], items[columns])
        values = _checks.floats("the result of affinity(A, B)", returned)
        if values.shape != (len(rows), len(columns)):
            raise ValueError(
                "affinity(A, B) must return a similarity for each row of A and each row of B, in "
                f"shape {len(rows), len(columns)}, but it returned shape {values.shape}"
            )
        return values

    return _core.from_function(items.shape[0], block, _first_equal(items))


def _first_equal(items: Any) -> Indices:
    if sparse.issparse(items):
        spans = (slice(*ends) for ends in pairwise(items.indptr))
        items = [(items.indices[span], items.data[span]) for span in spans]
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(_key(item), row) for row, item in enumerate(items)])


def _key(item: Any) -> Hashable:
    """Equal for equal items. What can be neither hashed nor taken apart equals nothing."""
    if isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
        # Adding zero turns -0.0 into 0.0.
        values = np.add(item, 0.0) if item.dtype.kind == "f" else item
        return item.dtype, item.shape, values.tobytes()
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim):
        return tuple(map(_key, item))
    if isinstance(item, set):
        return frozenset(item)
    return item if isinstance(item, Hashable) else object()
