"""Spreads a job's rows over the workers of a Dask cluster."""

from collections.abc import Callable, Iterator
from itertools import pairwise, zip_longest
from typing import Any

import cloudpickle
import dask.array
import distributed
import numpy as np
from dask.base import is_dask_collection
from dask.sizeof import sizeof
from scipy import sparse

from . import _affinities, _core
from ._actor import Bytes
from ._affinities import Source
from ._settings import Settings
from ._types import Affinity
from ._workers import Workers

# A matrix is sent in pieces of this many bytes, as each is copied on its way.
_PIECE = 2**22


class Team:
    """One actor on each worker. It has all the points, or its own rows of a dense matrix."""

    def __init__(
        self,
        data: Any,
        affinity: Affinity,
        power: float | None,
        settings: Settings,
        tick: Callable[[], None] | None,
    ) -> None:
        try:
            cloudpickle.dumps(affinity)
        except Exception as error:
            raise ValueError(f"with a client, affinity must be picklable: {error}") from error
        self._client, self._affinity, self._power = settings.client, affinity, power
        self._runtime: _core.Runtime | None = None
        self._workers = Workers(settings.client, tick)
        self._bounds: list[int] = []
        self.is_remote = _affinities.is_precomputed(affinity) and isinstance(data, dask.array.Array)
        # The data as the workers get it.
        self._dealt: Any = _row_chunked(data) if self.is_remote else None
        try:
            self._workers.start(
                1 if callable(affinity) else settings.n_threads, settings.max_memory
            )
            if is_dask_collection(data) and not self.is_remote:
                data = self._workers.result(self._client.compute(data))
        except BaseException:
            self.release()
            raise
        self.data = data

    def source(self, runtime: _core.Runtime) -> Source:
        self._runtime = runtime
        if not self.is_remote:
            return _affinities.make_source(self.data, self._affinity, self._power, runtime)
        self._deal(_core.split_rows(len(self.data), len(self._workers.actors)))
        self._refuse_a_triangle()
        return Source(_core.from_team(self._link()), "matrix")

    def serve(self, options: _core.Options, n_rows: int) -> None:
        """Has the workers pass the messages of the run with these options."""
        _core.propagate_on(options, self._link(), len(self._workers.actors), n_rows, self._deal)

    def release(self) -> None:
        self._workers.release()

    def _link(self) -> _core.Team:
        return _core.Team(lambda: self._bounds, self._exchange)

    def _exchange(self, shared: Bytes, own: list[Bytes]) -> Iterator[tuple[int, Bytes]]:
        asked = {worker: (shared, message) for worker, message in enumerate(own) if message.size}
        return self._workers.ask("answer", asked)

    def _deal(self, bounds: list[int]) -> None:
        """Gives each worker what its range of rows needs, unless it has that."""
        if self._dealt is None:
            self._dealt = _affinities.checked(self.data, self._affinity, self._runtime)
        is_dense = not sparse.issparse(self._dealt)
        if _affinities.is_precomputed(self._affinity) and is_dense:
            if bounds != self._bounds:
                self._deal_slabs(list(pairwise(bounds)))
        elif len(bounds) > len(self._bounds):
            self._deal_everything(len(bounds) - 1)
        self._bounds = bounds

    def _deal_everything(self, count: int) -> None:
        workers = self._workers
        workers.ask_all("expect", [(sizeof(self._dealt),)] * count)
        [items] = self._client.scatter([self._dealt], workers.addresses, hash=False)
        try:
            workers.submit_all("start_on_items", [(self._affinity, self._power, items)] * count)
        finally:
            # A traceback would keep the future, and so its data on the workers.
            items.release()

    def _deal_slabs(self, ranges: list[tuple[int, int]]) -> None:
        workers, matrix = self._workers, self._dealt
        power = _affinities.exponent(self._affinity, self._power)
        row_bytes = len(matrix) * matrix.dtype.itemsize
        workers.ask_all("expect", [((last - first) * row_bytes,) for first, last in ranges])
        if self.is_remote:
            slabs = (
                (first, power, self._persisted(matrix[first:last], address))
                for address, (first, last) in zip(workers.addresses, ranges, strict=False)
            )
            workers.submit_all("start_on_rows", slabs)
            return
        step = max(1, _PIECE // row_bytes)
        for starts in zip_longest(*(range(first, last, step) for first, last in ranges)):
            pieces = {
                worker: (matrix[start : min(start + step, last)],)
                for worker, (start, (_, last)) in enumerate(zip(starts, ranges, strict=True))
                if start is not None
            }
            list(workers.ask("add_rows", pieces))
        workers.ask_all("start_on_rows", [(first, power) for first, _ in ranges])

    def _persisted(self, slab: Any, address: str) -> list[Any]:
        slab = self._client.persist(slab, workers=[address], allow_other_workers=True)
        return sorted(distributed.futures_of(slab), key=lambda chunk: chunk.key)

    def _refuse_a_triangle(self) -> None:
        sides = self._workers.ask_all("empty_sides", [()] * (len(self._bounds) - 1))
        above, below = np.all(sides, axis=0)
        if above != below and self._bounds[-1] > 2:
            raise ValueError(
                "data is one triangle of a matrix, padded with 0. As a Dask array it must be "
                f"whole: pass data + dask.array.{'tril(data, -1)' if above else 'triu(data, 1)'}.T"
            )


def _row_chunked(data: Any) -> Any:
    """In chunks of whole rows, which the workers can use without a copy."""
    if type(data._meta) is not np.ndarray:
        raise ValueError(
            "a precomputed Dask array must have plain NumPy chunks; pass sparse similarities as "
            "one SciPy matrix"
        )
    if np.isnan(data.shape).any():
        raise ValueError("data has chunks of unknown size: call data.compute_chunk_sizes() first")
    if data.ndim != 2 or not 0 < data.shape[0] == data.shape[1] or data.dtype.kind not in "biuf":
        raise ValueError(
            f"data must be a square matrix of real numbers, not {data.dtype} of shape {data.shape}"
        )
    dtype = np.float32 if data.dtype == np.float32 else np.float64
    return data.rechunk({1: -1}, method="tasks").astype(dtype)
