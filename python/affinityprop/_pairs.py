"""Similarities from the rows of one data set to those of another."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from . import _affinities, _checks, _core, _resources
from ._types import Affinity, Floats, Indices

# A tile of this side stays in the cache, and so do its points.
_TILE = 256
# A squared distance below this share of its points' squared lengths has lost too many digits.
_CANCELLED = 1e-3


class Pairs:
    """From `X` to `Y`, or among the rows of `X` if `Y` is None."""

    def __init__(
        self,
        X: Any,
        Y: Any,
        affinity: Affinity,
        power: float | None,
        n_threads: int | None = None,
        scale: _affinities.Scale | None = None,
        max_memory: float | None = None,
    ) -> None:
        data = _affinities.checked(X, affinity)
        self.rows = self.columns = np.arange(data.shape[0])
        if Y is not None:
            Y = _affinities.checked(_affinities.in_order_of(X, Y, affinity), affinity)
            data = stacked(data, Y, callable(affinity))
            self.columns = np.arange(len(self.rows), data.shape[0])
        self.dense_features = 0 if sparse.issparse(data) else data.size // len(data)
        self._is_symmetric = Y is None and _affinities.is_computed_distance(affinity)
        # A callable need not be thread-safe.
        n_threads = 1 if callable(affinity) else n_threads
        self._runtime = _resources.runtime(data.shape[0], n_threads, max_memory)
        self._similarity = _affinities.make_similarity(data, affinity, power, self._runtime, scale)

    def matrix(self) -> Floats:
        values = np.empty((len(self.rows), len(self.columns)))

        def fill(top: int) -> None:
            down = slice(top, top + _TILE)
            for left in range(top if self._is_symmetric else 0, len(self.columns), _TILE):
                across = slice(left, left + _TILE)
                tile = self._similarity.block(self.rows[down], self.columns[across])
                values[down, across] = tile
                if self._is_symmetric:
                    values[across, down] = tile.T

        self._for_each_band(fill, _TILE)
        return values

    def cosines(self) -> Floats:
        """For dense points under "cosine" or "correlation": 1 + `matrix()`, by a matrix product."""
        left, right = self._sides(self._coordinates())
        values: Floats = left @ right.T
        return values

    def by_product(self, power: float) -> Floats:
        """For dense points under "euclidean" to this `power`: `matrix()`, by a matrix product.

        It is faster in many dimensions, and right to about 12 digits.
        """
        points = self._coordinates()
        # A centre among the coordinates keeps whole numbers whole, and so exact.
        sample = np.sort(points[:: 1 + len(points) // 64], axis=0)
        points -= sample[len(sample) // 2]
        left, right = self._sides(points)
        values: Floats = left @ right.T
        lengths = np.einsum("ij,ij->i", points, points)
        across, height = lengths[self.columns], 1 + _TILE**2 // len(self.columns)

        def finish(top: int) -> None:
            band, rows = values[top : top + height], self.rows[top : top + height]
            both = lengths[rows, None] + across
            band += band
            band -= both
            both *= -_CANCELLED
            are_near = band > both
            if power != 2:
                np.subtract(0, np.abs(band) ** (power / 2), out=band)
            if self._is_symmetric:
                np.fill_diagonal(band[:, top:], 0)
                np.fill_diagonal(are_near[:, top:], False)
            for j in np.flatnonzero(are_near.any(axis=1)):
                near = np.flatnonzero(are_near[j])
                band[j, near] = self._similarity.block(rows[j, None], self.columns[near])[0]

        self._for_each_band(finish, height)
        if self._is_symmetric:
            # Rounding may depend on the position, and copies must stay alike to be merged.
            first = self._similarity.copies(self._runtime)[0]
            for copy in np.flatnonzero(first != self.rows):
                values[copy] = values[first[copy]]
                values[:, copy] = values[:, first[copy]]
        return values

    def _coordinates(self) -> Floats:
        return self._similarity.compared_rows().reshape(len(self._similarity), -1)

    def _sides(self, points: Floats) -> tuple[Floats, Floats]:
        return points[: len(self.rows)], points[self.columns[0] :]

    def _for_each_band(self, work: Callable[[int], None], height: int) -> None:
        with ThreadPoolExecutor(self._runtime.threads) as pool:
            each = pool.map if self._runtime.threads > 1 else map
            list(each(work, range(0, len(self.rows), height)))

    def nearest(self, count: int) -> tuple[Indices, Floats]:
        """Each row's best columns other than itself; -1 and -inf where its links run out."""
        return _core.nearest(self._similarity, self.rows, self.columns, count, self._runtime)


def stacked(top: Any, bottom: Any, may_be_ragged: bool = False) -> Any:
    """Two results of `checked` as one."""
    if not may_be_ragged:
        _checks.same_features(top, bottom)
    if sparse.issparse(top) or sparse.issparse(bottom):
        return _checks.sparse_rows(sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)]))
    if top.shape[1:] == bottom.shape[1:]:
        return np.concatenate([top, bottom])
    return np.fromiter([*top, *bottom], object)
