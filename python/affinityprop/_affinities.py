"""Turns data and an affinity into a source of similarities for the core."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import sparse, special

from . import _arguments, _blocks, _checks, _core, _discrete, _gower, _graphs, _matrices, _tables
from ._remedies import remedy
from ._types import Affinity, Floats

_METRICS = {
    "euclidean": _core.Metric.euclidean,
    "manhattan": _core.Metric.manhattan,
    "cosine": _core.Metric.cosine,
    "correlation": _core.Metric.correlation,
    "haversine": _core.Metric.great_circle,
}
_DISCRETE = {
    "levenshtein": _discrete.from_strings,
    "jaccard": _discrete.from_members,
    "hamming": _discrete.from_categories,
}
# SciPy's names for distances of ours, and the power of ours that they are.
_ALIASES = {
    "cityblock": ("manhattan", 1),
    "matching": ("hamming", 1),
    "minkowski": ("euclidean", 1),
    "sqeuclidean": ("euclidean", 2),
}
_READERS: dict[str, Callable[[Any, _core.Runtime | None], Any]] = {
    "precomputed": _matrices.square,
    "distances": partial(_matrices.square, distances=True),
    **dict.fromkeys([*_METRICS, *_ALIASES], _checks.features),
    "haversine": _checks.places,
    "levenshtein": _checks.strings,
    "jaccard": _discrete.members,
    "hamming": _discrete.categories,
    "matching": _discrete.categories,
    "gower": _gower.cells,
    **{name: partial(_blocks.scipy_points, metric=name) for name in _blocks.SCIPY_METRICS},
}
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
# What a distance learns from the data as a whole, such as the columns' ranges.
type Scale = dict[str, Floats]


@dataclass(frozen=True)
class Source:
    """The similarities among all the rows of the data."""

    similarity: _core.Similarity
    kind: Literal["computed", "matrix", "graph"]
    # From `checked`, unless that was never built here.
    data: Any = None


def make_source(
    data: Any, affinity: Affinity, power: float | None, runtime: _core.Runtime
) -> Source:
    if is_precomputed(affinity):
        half = _matrices.half_in_place(data, exponent(affinity, power), runtime)
        if half is not None:
            return Source(half, "matrix")
    # The core names a coordinate that is not finite.
    if not are_plain_points(data, affinity):
        data = checked(data, affinity, runtime)
    similarity = make_similarity(data, affinity, power, runtime)
    if not is_precomputed(affinity):
        return Source(similarity, "computed", data)
    return Source(similarity, "graph" if sparse.issparse(data) else "matrix", data)


def are_plain_points(data: Any, affinity: Affinity) -> bool:
    """Whether `checked` would return this very array, if its values are finite."""
    if not (isinstance(affinity, str) and affinity in _METRICS and affinity != "haversine"):
        return False
    is_table = type(data) is np.ndarray and data.ndim == 2 and data.size > 0
    return is_table and data.dtype in _FLOATS and data.flags.c_contiguous and data.flags.aligned


def is_precomputed(affinity: object) -> bool:
    return isinstance(affinity, str) and affinity in ("precomputed", "distances")


def is_computed_distance(affinity: object) -> bool:
    return isinstance(affinity, str) and affinity in _READERS and not is_precomputed(affinity)


def takes_objects(affinity: Affinity) -> bool:
    """Whether the data may be other than a table of numbers."""
    return callable(affinity) or affinity in (*_DISCRETE, "matching", "gower")


def takes_sparse(affinity: Affinity) -> bool:
    return affinity not in ("haversine", "levenshtein", "gower", *_blocks.SCIPY_METRICS)


def has_scale(affinity: Affinity) -> bool:
    return affinity in ("gower", "seuclidean", "mahalanobis")


def checked(data: Any, affinity: Affinity, runtime: _core.Runtime | None = None) -> Any:
    """The data as an array or as sparse rows, fit for this affinity. Checking twice is harmless."""
    data = _tables.gathered(data)
    if callable(affinity):
        return _checks.items(data, runtime)
    _arguments.choice("affinity", affinity, _READERS)
    try:
        if _graphs.is_networkx(data) and not is_precomputed(affinity):
            raise ValueError(f'affinity="{affinity}" takes points')
        return _READERS[affinity](data, runtime)
    except ValueError as error:
        if words := remedy(data, affinity, is_precomputed(affinity)):
            raise ValueError(f"{error}. {words[0].upper()}{words[1:]}") from None
        raise


def in_order_of(data: Any, other: Any, affinity: Affinity) -> Any:
    """`other`, with its columns matched by name to those of `data` if both are tables."""
    wanted, names = _tables.column_names(data), _tables.column_names(other)
    if affinity == "haversine" or wanted is None or names is None or wanted == names:
        return other
    if set(wanted) == set(names):
        return _tables.frame(other)[:, [names.index(name) for name in wanted]].to_native()
    moved = [
        name for name, there in zip(wanted, names, strict=False) if name != there and name in names
    ]
    if moved and not callable(affinity):
        raise ValueError(
            f"the two tables have different columns, and {moved[0]!r} in different places: give "
            "them the same columns"
        )
    return other


def exponent(affinity: Affinity, power: float | None) -> float | None:
    """The power in use, or None where there is no distance."""
    if callable(affinity) or affinity == "precomputed":
        if power is not None:
            raise ValueError(
                "power applies to distances, not to precomputed or callable affinities"
            )
        return None
    usual = 2.0 if affinity == "euclidean" else 1.0
    return usual if power is None else _arguments.positive("power", power)


def scale_of(data: Any, affinity: Affinity) -> Scale:
    """`data` comes from `checked`."""
    if not has_scale(affinity):
        return {}
    return _gower.ranges(data) if affinity == "gower" else _blocks.scipy_scale(data, str(affinity))


def make_similarity(
    data: Any,
    affinity: Affinity,
    power: float | None,
    runtime: _core.Runtime,
    scale: Scale | None = None,
) -> _core.Similarity:
    """`data` comes from `checked`, and `scale` from other data if they are to be compared."""
    power = exponent(affinity, power)
    if callable(affinity):
        return _blocks.from_callable(data, affinity)
    if power is None or affinity == "distances":
        if sparse.issparse(data):
            return _core.from_graph(*_checks.compressed(data, runtime), power or 0)
        return _core.from_matrix(data, runtime, power or 0, _core.Triangle.whole)
    if affinity in _ALIASES:
        affinity, factor = _ALIASES[affinity]
        power *= factor
    if affinity in _METRICS:
        return _from_points(data, affinity, power, runtime)
    if affinity in _DISCRETE:
        return _DISCRETE[affinity](data, power, runtime)
    scale = scale or scale_of(data, affinity)
    if affinity == "gower":
        return _gower.from_cells(data, power, **scale)
    return _blocks.from_scipy(data, affinity, power, scale)


def _from_points(
    data: Any, affinity: str, power: float, runtime: _core.Runtime
) -> _core.Similarity:
    metric = _METRICS[affinity]
    if sparse.issparse(data):
        return _core.from_sparse_points(*_checks.compressed(data, runtime), runtime, metric, power)
    if affinity == "haversine":
        data = _on_the_sphere(data)
    return _core.from_points(data, runtime, metric, power)


def _on_the_sphere(places: Floats) -> Floats:
    """Sines of degrees are exact at the poles and the date line, so equal places stay equal."""
    sine, cosine = special.sindg(places), special.cosdg(places)
    return np.column_stack([cosine[:, 0] * cosine[:, 1], cosine[:, 0] * sine[:, 1], sine[:, 0]])
