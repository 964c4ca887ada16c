"""Similarities from the rows of one data set to those of another."""

from typing import Any

import numpy as np
from scipy import sparse

from . import _affinities, _checks, _core, _resources
from ._types import Affinity, Floats, Indices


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
        # A callable need not be thread-safe.
        self._runtime = _resources.runtime(data.shape[0], 1 if callable(affinity) else n_threads)
        self._similarity = _affinities.make_similarity(data, affinity, power, self._runtime)

    def matrix(self) -> Floats:
        values = np.empty((len(self.rows), len(self.columns)))
        # In strips, which keeps Ctrl-C working and a callable's blocks small.
        for first in self.rows[::256]:
            strip = slice(first, first + 256)
            values[strip] = self._similarity.block(self.rows[strip], self.columns)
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
