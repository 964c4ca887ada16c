"""Spreads a job's rows over the workers of a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import cloudpickle
import dask.array
import distributed
import numpy as np
from dask.base import is_dask_collection
from scipy import sparse

from . import _core
from ._actor import Bytes, Rows
from ._affinities import Source, checked, make_source
from ._settings import Settings
from ._types import Affinity

# Seconds between looks at whether the workers are alive, while they are silent.
_PATIENCE = 0.25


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
        self._client, self._settings, self._tick = settings.client, settings, tick
        self._addresses: list[str] = sorted(self._client.nthreads())
        if not self._addresses:
            raise ValueError("client has no workers: call client.wait_for_workers(n) first")
        try:
            cloudpickle.dumps(affinity)
        except Exception as error:
            raise ValueError(f"with a client, affinity must be picklable: {error}") from error
        self._affinity, self._power = affinity, power
        self._futures: list[Any] = []
        self._actors: list[Any] = []
        self._bounds: list[int] = []
        self.is_remote = affinity == "precomputed" and is_dask_collection(data)
        if self.is_remote:
            data = _row_chunked(data, power)
        elif is_dask_collection(data):
            data = self._result(self._client.compute(data))
        self.data = data

    def source(self, runtime: _core.Runtime) -> Source:
        if not self.is_remote:
            return make_source(self.data, self._affinity, self._power, runtime)
        self._deal(_core.split_rows(len(self.data), len(self._addresses)))
        return Source(_core.from_team(self._link()), "matrix")

    def serve(self, options: _core.Options, n_rows: int) -> None:
        """Has the workers pass the messages of the run with these options."""

        def deal(bounds: list[int]) -> None:
            self._deal([*bounds[:-1], n_rows])

        _core.propagate_on(options, self._link(), len(self._addresses), deal)

    def release(self) -> None:
        futures, self._futures, self._actors, self._bounds = self._futures, [], [], []
        if futures and self._client.status == "running":
            self._client.cancel(futures)

    def _link(self) -> _core.Team:
        return _core.Team(lambda: self._bounds, self._exchange)

    def _deal(self, bounds: list[int]) -> None:
        """Starts an actor for each range of rows, unless those are running."""
        if bounds == self._bounds:
            return
        self.release()
        threads = 1 if callable(self._affinity) else self._settings.n_threads
        start = partial(self._client.submit, Rows, actor=True, pure=False)
        # No variable keeps a share, or a traceback could keep it on the workers.
        self._futures = [
            start(*share, threads, self._settings.max_memory, workers=[address])
            for address, share in zip(self._addresses, self._shares(bounds), strict=False)
        ]
        # An actor talks through the client that is current when it arrives.
        with self._watching(), self._client.as_current():
            self._actors = [self._result(future) for future in self._futures]
        self._bounds = bounds

    def _shares(self, bounds: list[int]) -> Iterator[tuple[Any, int | None]]:
        """The futures that each worker's actor is made from, and the first row of its slab."""
        client = self._client
        data = self.data if self.is_remote else checked(self.data, self._affinity)
        if self._affinity != "precomputed" or sparse.issparse(data):
            [whole] = client.scatter([(data, self._affinity, self._power)], hash=False)
            yield from [(whole, None)] * (len(bounds) - 1)
            return
        for address, (first, last) in zip(self._addresses, pairwise(bounds), strict=False):
            if self.is_remote:
                slab = client.persist(data[first:last], workers=[address], allow_other_workers=True)
                yield sorted(distributed.futures_of(slab), key=lambda chunk: chunk.key), first
            else:
                yield client.scatter([data[first:last]], workers=[address], hash=False), first

    def _exchange(self, shared: Bytes, own: list[Bytes]) -> Iterator[tuple[int, Bytes]]:
        with self._watching():
            asked = [worker for worker, message in enumerate(own) if message.size]
            calls = [self._actors[worker].answer(shared, own[worker]) for worker in asked]
            for worker, call in zip(asked, calls, strict=True):
                try:
                    yield worker, self._result(call)
                except OSError as error:
                    raise _lost(self._addresses[worker]) from error

    def _result(self, future: Any) -> Any:
        """Dask alone would wait for a lost worker to come back."""
        while True:
            try:
                return future.result(timeout=_PATIENCE)
            except distributed.TimeoutError:
                if future.done():
                    return future.result()
            self._require_workers()
            if self._tick:
                self._tick()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Names a lost worker, whichever error it shows up as."""
        try:
            yield
        except Exception:
            self._require_workers()
            raise

    def _require_workers(self) -> None:
        alive = self._client.nthreads()
        for address in self._addresses[: len(self._futures)]:
            if address not in alive:
                raise _lost(address)


def _lost(address: str) -> RuntimeError:
    return RuntimeError(
        f"the Dask worker at {address} was lost, and with it the messages of its rows. Its log "
        "says why; running out of memory is a common cause. Call again to start over."
    )


def _row_chunked(data: Any, power: float | None) -> Any:
    if power is not None:
        raise ValueError('power applies to distances, not to affinity="precomputed"')
    if not (isinstance(data, dask.array.Array) and type(data._meta) is np.ndarray):
        raise ValueError(
            "a precomputed Dask collection must be a Dask array of plain NumPy chunks; pass sparse "
            "similarities as one SciPy matrix"
        )
    if np.isnan(data.shape).any():
        raise ValueError("data has chunks of unknown size: call data.compute_chunk_sizes() first")
    if data.ndim != 2 or not 0 < data.shape[0] == data.shape[1] or data.dtype.kind not in "biuf":
        raise ValueError(
            f"data must be a square matrix of real numbers, not {data.dtype} of shape {data.shape}"
        )
    return data.rechunk({1: -1}, method="tasks")
