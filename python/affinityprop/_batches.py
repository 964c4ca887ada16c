"""From new points to the exemplars, a few rows at a time, so that little is copied at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from . import _affinities, _checks, _matrices, _resources
from ._pairs import Pairs
from ._types import Affinity, Floats, Indices

_BATCH_BYTES = 2e7


def _height(row_bytes: float, limit: float | None) -> int:
    return 1 + int(min(_BATCH_BYTES, (limit or np.inf) / 8) / row_bytes)


def _in_batches(
    nearest: Callable[[Any], tuple[Indices, Floats]], X: Any, height: int
) -> tuple[Indices, Floats]:
    batches = (nearest(X[top : top + height]) for top in range(0, X.shape[0], height))
    found, best = zip(*batches, strict=True)
    return np.concatenate(found), np.concatenate(best)


class Batches:
    """From the points `X` to the exemplars `Y`."""

    def __init__(
        self,
        X: Any,
        Y: Any,
        affinity: Affinity,
        power: float | None,
        n_threads: int | None,
        scale: _affinities.Scale | None,
        limit: float | None,
    ) -> None:
        Y = _affinities.in_order_of(X, Y, affinity)
        self._X = X = _affinities.checked(X, affinity)
        self._pairs: Callable[[Any], Pairs] = lambda rows: Pairs(
            rows, Y, affinity, power, n_threads, scale, limit
        )
        row_bytes = 100 + 8 * (2 * X.nnz if sparse.issparse(X) else X.size) / X.shape[0]
        # Each batch arranges the exemplars anew.
        self._height = max(_height(row_bytes, limit), Y.shape[0])

    def matrix(self) -> Floats:
        return self._pairs(self._X).matrix()

    def nearest(self, count: int) -> tuple[Indices, Floats]:
        return _in_batches(lambda rows: self._pairs(rows).nearest(count), self._X, self._height)


class Links:
    """Some columns of precomputed similarities, or with a `power` of distances.

    `has_same_points` says that row k and column k are one point.
    """

    def __init__(
        self,
        block: Any,
        columns: Indices,
        power: float | None,
        has_same_points: bool,
        limit: float | None,
    ) -> None:
        read = _checks.sparse_rows if sparse.issparse(block) else _checks.table
        block = read(block, _resources.runtime(0, 1, limit))
        if power:
            _matrices.require_distances(block)
        elif not (block.data if sparse.issparse(block) else block).max(initial=0) < np.inf:
            raise ValueError("X has a similarity of NaN or +inf; use -inf to forbid a link")
        self._block, self._power = block, power
        self.columns, self.has_same_points = columns, has_same_points
        row_bytes = 40 * block.nnz / block.shape[0] if sparse.issparse(block) else 8 * len(columns)
        self._height = _height(100 + row_bytes, limit)

    def has_empty_diagonal(self) -> bool:
        return bool(np.isin(self._block.diagonal(), [0, np.inf, -np.inf]).all())

    def matrix(self) -> Floats:
        values = self._block[:, self.columns]
        if sparse.issparse(values):
            links = values.tocoo()
            values = np.full(values.shape, np.inf if self._power else -np.inf)
            values[links.row, links.col] = links.data
        return self._similarities(values)

    def nearest(self, count: int) -> tuple[Indices, Floats]:
        """Each row's best columns; -1 and -inf where its links run out."""
        return _in_batches(lambda rows: self._nearest(rows, count), self._block, self._height)

    def _nearest(self, rows: Any, count: int) -> tuple[Indices, Floats]:
        n = rows.shape[0]
        found, best = np.full((n, count), -1), np.full((n, count), -np.inf)
        if not sparse.issparse(rows):
            values, everyone = self._similarities(rows[:, self.columns]), np.arange(n)
            for rank in range(count):
                found[:, rank], best[:, rank] = values.argmax(axis=1), values.max(axis=1)
                values[everyone, found[:, rank]] = -np.inf
        else:
            links = rows[:, self.columns].tocoo()
            values = self._similarities(links.data)
            order = np.lexsort((links.col, -values, links.row))
            ranks = np.arange(len(order)) - links.row[order].searchsorted(links.row[order])
            order, ranks = order[ranks < count], ranks[ranks < count]
            found[links.row[order], ranks] = links.col[order]
            best[links.row[order], ranks] = values[order]
        return np.where(best > -np.inf, found, -1), best

    def _similarities(self, values: Floats) -> Floats:
        return _matrices.similarities(values, self._power) if self._power else values.astype(float)
