"""Similarities from the rows of one data set to those of another."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from . import _affinities, _checks, _core, _resources
from ._types import Affinity, Floats, Indices

# A tile of this side stays in the cache, and so do its points.
_TILE = 256


class Pairs:
    """From `X` to `Y`, or among the rows of `X` if `Y` is None."""

    def __init__(
        self, X: Any, Y: Any, affinity: Affinity, power: float | None, n_threads: int | None = None
    ) -> None:
        data = _affinities.checked(X, affinity)
        self.rows = self.columns = np.arange(data.shape[0])
        if Y is not None:
            data = _stacked(data, _affinities.checked(Y, affinity), callable(affinity))
            self.columns = np.arange(len(self.rows), data.shape[0])
        self._is_symmetric = Y is None and affinity in _affinities.DISTANCES
        # A callable need not be thread-safe.
        self._runtime = _resources.runtime(data.shape[0], 1 if callable(affinity) else n_threads)
        self._similarity = _affinities.make_similarity(data, affinity, power, self._runtime)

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

        with ThreadPoolExecutor(self._runtime.threads) as pool:
            each = pool.map if self._runtime.threads > 1 else map
            list(each(fill, range(0, len(self.rows), _TILE)))
        return values

    def nearest(self, count: int) -> tuple[Indices, Floats]:
        """Each row's best columns other than itself; -1 and -inf where its links run out."""
        return _core.nearest(self._similarity, self.rows, self.columns, count, self._runtime)


def _stacked(top: Any, bottom: Any, may_be_ragged: bool) -> Any:
    if not may_be_ragged:
        _checks.same_features(top, bottom)
    if sparse.issparse(top) or sparse.issparse(bottom):
        return _checks.sparse_rows(sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)]))
    if top.shape[1:] == bottom.shape[1:]:
        return np.concatenate([top, bottom])
    return np.fromiter([*top, *bottom], object)
