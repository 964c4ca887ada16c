"""Similarities that Python computes a block at a time: a caller's function, or SciPy's metrics."""

from collections.abc import Callable, Hashable
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist

from . import _checks, _core
from ._types import Floats, Indices

SCIPY_METRICS = (
    "braycurtis",
    "canberra",
    "chebyshev",
    "dice",
    "jensenshannon",
    "mahalanobis",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalsneath",
    "yule",
)


def from_callable(items: Any, function: Callable[[Any, Any], ArrayLike]) -> _core.Similarity:
    has_worked = False

    def block(rows: Indices, columns: Indices) -> Floats:
        nonlocal has_worked
        try:
            values = checked_block(function(items[rows], items[columns]), len(rows), len(columns))
        except Exception as error:
            if has_worked or not _takes_one_pair(function, items):
                raise
            raise ValueError(
                "affinity(A, B) must return a similarity for each row of A and each row of B, but "
                "this is a function of one pair. Pass "
                "affinity=lambda A, B: [[f(u, v) for v in B] for u in A], with -f for a distance"
            ) from error
        has_worked = True
        return values

    return _core.from_function(items.shape[0], block, _first_equal(items))


def checked_block(returned: Any, *shape: int) -> Floats:
    values = _checks.floats("the result of affinity(A, B)", returned)
    if values.shape != shape:
        raise ValueError(
            "affinity(A, B) must return a similarity for each row of A and each row of B, in "
            f"shape {shape}, but it returned shape {values.shape}"
        )
    return values


def _takes_one_pair(function: Callable[[Any, Any], Any], items: Any) -> bool:
    try:
        return isinstance(function(items[0], items[-1]), Real | np.bool_)
    except Exception:
        return False


def from_distances(
    items: Any, distances: Callable[[Indices, Indices], Floats], power: float
) -> _core.Similarity:
    """`distances(rows, columns)` returns a new array, and may be called on any thread."""

    def block(rows: Indices, columns: Indices) -> Floats:
        values = distances(rows, columns)
        if power != 1:
            values **= power
        return np.subtract(0, values, out=values)

    return _core.from_function(items.shape[0], block, _first_equal(items))


def scipy_points(data: Any, runtime: _core.Runtime | None, metric: str) -> Floats:
    if sparse.issparse(data):
        raise ValueError(
            f"{metric!r} is SciPy's metric, and needs dense data, not sparse: pass data.toarray()"
        )
    points = _checks.points(data, runtime)
    if metric == "jensenshannon":
        is_bad = (points.min(axis=1) < 0) | (points.max(axis=1) == 0)
        if is_bad.any():
            raise ValueError(
                f"{metric!r} compares distributions, but row {is_bad.argmax()} of data has a "
                "negative value or sums to zero"
            )
    return points


def scipy_scale(points: Floats, metric: str) -> dict[str, Floats]:
    """What `cdist` would otherwise estimate anew from each block. Constant columns count for 0."""
    variances = points.var(axis=0, ddof=min(1, len(points) - 1), dtype=np.float64)
    variances[np.ptp(points, axis=0) == 0] = 1
    if metric == "seuclidean":
        return {"V": variances}
    # Without their units, columns that depend on others can be told from columns that are small.
    units = np.sqrt(np.outer(variances, variances))
    covariance = np.cov(points, rowvar=False, ddof=min(1, len(points) - 1))
    return {"VI": np.linalg.pinv(covariance / units, 1e-12, hermitian=True) / units}


def from_scipy(
    points: Floats, metric: str, power: float, scale: dict[str, Floats]
) -> _core.Similarity:
    def distances(rows: Indices, columns: Indices) -> Floats:
        left, right = (points[part].astype(np.float64, copy=False) for part in (rows, columns))
        values: Floats = cdist(left, right, metric, **scale)
        if not values.min() >= 0:
            # Only rows that are alike give 0 / 0, or the root of a rounding error.
            values[np.isnan(values)] = 0
            if values.min() < 0:
                raise ValueError(f"{metric!r} compares booleans: pass data > 0")
        return values

    return from_distances(points, distances, power)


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
