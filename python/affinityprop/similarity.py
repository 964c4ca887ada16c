"""Similarity matrices, for `affinity="precomputed"`.

Entry (i, k) relates row i of `X` to row k of `Y`, which is `X` unless given. The columns of two
tables are matched by name. All but `nearest` and `from_pairs` return a dense array, so prefer an
`affinity` of `cluster` where one fits: it needs no such array.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from . import _affinities, _arguments, _checks
from ._graphs import from_pairs
from ._pairs import Pairs
from ._types import Affinity, Floats

__all__ = [
    "correlation",
    "cosine",
    "from_pairs",
    "gaussian",
    "linear",
    "nearest",
    "negative_distance",
]

# From here on a matrix product is faster than taking differences.
_MANY_FEATURES = 128


def negative_distance(
    X: Any, Y: Any = None, *, metric: Any = "euclidean", power: float = 2
) -> Floats:
    """Minus the distance to the `power`.

    `metric` is a distance that `cluster` knows, or any metric of `scipy.spatial.distance.cdist`.
    """
    power = _arguments.positive("power", power)
    if _affinities.is_computed_distance(metric):
        pairs = Pairs(X, Y, metric, power)
        by_product = metric == "euclidean" and pairs.dense_features >= _MANY_FEATURES
        return pairs.by_product(power) if by_product else pairs.matrix()
    left, right = _tables(X, Y)
    if sparse.issparse(left) or sparse.issparse(right):
        raise ValueError(f"metric {metric!r} is SciPy's, and needs dense data")
    distances: Floats = cdist(left, right, metric)
    distances **= power
    return np.subtract(0, distances, out=distances)


def gaussian(X: Any, Y: Any = None, *, sigma: float = 1, metric: Any = "euclidean") -> Floats:
    """`exp(-distance**2 / (2 * sigma**2))`."""
    sigma = _arguments.number("sigma", sigma, 1e-150, 1e150, "a positive number")
    values = negative_distance(X, Y, metric=metric)
    values /= 2 * sigma**2
    return np.exp(values, out=values)


def linear(X: Any, Y: Any = None) -> Floats:
    """Dot products."""
    left, right = _tables(X, Y)
    products = left @ right.T
    return np.asarray(products.toarray() if sparse.issparse(products) else products)


def cosine(X: Any, Y: Any = None) -> Floats:
    """Cosines of the angles between rows. Zero rows have 1 with each other, and 0 with the rest."""
    return _cosines(X, Y, "cosine")


def correlation(X: Any, Y: Any = None) -> Floats:
    """Pearson's r between rows. Constant rows have 1 with each other, and 0 with the rest."""
    return _cosines(X, Y, "correlation")


def nearest(
    X: Any, n_neighbors: int, *, affinity: Affinity = "euclidean", power: float | None = None
) -> sparse.csr_array:
    """A sparse matrix that links each point to its `n_neighbors` most similar other points.

    `affinity` and `power` are as in `cluster`. The search is exact, and needs no n x n array. Ties
    go to the lower index, and a copy's similarity of 0 is stored.
    """
    pairs = Pairs(X, None, affinity, power)
    n, count = len(pairs.rows), _arguments.count("n_neighbors", n_neighbors)
    if count is None or count >= n:
        raise ValueError(f"n_neighbors must be below the {n} points, not {n_neighbors}")
    columns, values = pairs.nearest(count)
    found = columns >= 0
    offsets = np.concatenate([[0], found.sum(axis=1).cumsum()])
    graph = sparse.csr_array((values[found], columns[found], offsets), shape=(n, n))
    graph.sort_indices()
    return graph


def _tables(X: Any, Y: Any) -> tuple[Any, Any]:
    left = _affinities.checked(X, "euclidean").astype(float, copy=False)
    Y = _affinities.in_order_of(X, Y, "euclidean")
    right = left if Y is None else _affinities.checked(Y, "euclidean").astype(float, copy=False)
    _checks.same_features(left, right)
    return left, right


def _cosines(X: Any, Y: Any, affinity: str) -> Floats:
    pairs = Pairs(X, Y, affinity, None)
    if pairs.dense_features:
        values = pairs.cosines()
    else:
        values = pairs.matrix()
        values += 1
    return np.clip(values, -1, 1, out=values)
