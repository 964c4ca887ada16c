"""What runs on a Dask worker."""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from . import _affinities, _core, _resources
from ._types import Affinity, Floats

type Bytes = NDArray[np.uint8]


class Rows:
    """Keeps a share of the data, and the core's state for its rows between iterations."""

    _chunks: list[Floats]
    _runtime: _core.Runtime | None
    _worker: _core.Worker | None

    def __init__(self, n_threads: int | None, max_memory: float | None) -> None:
        self._host = get_worker()
        self._key = self._host.get_current_task()
        self._n_threads = n_threads or self._host.state.nthreads
        self._max_memory = max_memory or math.inf
        self._clear()

    def expect(self, n_bytes: int) -> None:
        """Drops the last share, and refuses a next one that would not fit."""
        self._clear()
        # What Dask manages is part of the share already, or can go to disk.
        on_disk, _ = getattr(self._host.data, "spilled_total", (0, 0))
        room = self._room() + self._host.state.nbytes - on_disk
        if n_bytes > room:
            raise MemoryError(
                f"the Dask worker at {self._host.address} has room for {room / 1e6:.4g} MB, but "
                f"its share of the data is {n_bytes / 1e6:.4g} MB. {_WAY_OUT}"
            )

    def add_rows(self, chunk: Floats) -> None:
        # Arrays may arrive unaligned.
        self._chunks.append(np.require(chunk, None, ["C", "A"]))

    def start_on_rows(self, first_row: int, power: float | None, chunks: Any = ()) -> None:
        """Works on the matrix's rows that were added, and these. A `power` means distances."""
        with self._starting() as runtime:
            for chunk in filter(len, chunks):
                self.add_rows(chunk)
            self._first_row = first_row
            self._worker = _core.Worker(self._chunks, first_row, power or 0, runtime)

    def start_on_items(self, affinity: Affinity, power: float | None, items: Any) -> None:
        with self._starting() as runtime:
            items = _affinities.checked(items, affinity, runtime)
            similarity = _affinities.make_similarity(items, affinity, power, runtime)
            self._worker = _core.Worker(similarity, runtime)

    def empty_sides(self) -> tuple[bool, bool]:
        """Whether the rows have only zeros above the diagonal, and whether below it."""
        rows = list(enumerate((row for chunk in self._chunks for row in chunk), self._first_row))
        above = not any(row[i + 1 :].any() for i, row in rows)
        return above, not any(row[:i].any() for i, row in rows)

    def answer(self, shared: Bytes, own: Bytes) -> Bytes:
        with self._ending_on_error():
            assert self._worker is not None
            return self._worker.answer(shared, own)

    @property
    def reserved(self) -> int:
        """The bytes of the lists and messages."""
        return self._runtime.reserved if self._runtime else 0

    def _clear(self) -> None:
        self._worker, self._runtime, self._chunks = None, None, []

    def _room(self) -> float:
        """Up to where Dask would pause the worker. A little further on, it would kill it."""
        room, manager = _resources.free_memory(), self._host.memory_manager
        if manager.memory_limit:
            allowed = (manager.memory_pause_fraction or 0.8) * manager.memory_limit
            room = min(room, allowed - self._host.monitor.get_process_memory())
        return max(room, 1)

    @contextmanager
    def _starting(self) -> Iterator[_core.Runtime]:
        actors, key, room = self._host.state.actors, self._key, self._room()

        def stop_once_released() -> None:
            if key not in actors:
                raise CancelledError

        limit = min(room, self._max_memory)
        self._runtime = _core.Runtime(self._n_threads, limit, stop_once_released)
        # The worker's limit is on the whole process, but the caller's on this run alone.
        self._has_hosts_limit = limit == room
        if self._has_hosts_limit:
            self._runtime.watch_process()
        with self._ending_on_error():
            yield self._runtime

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        """The traceback could keep the job's memory until the next collection."""
        try:
            yield
        except Exception as error:
            self._clear()
            if isinstance(error, MemoryError) and self._has_hosts_limit:
                where = f"the Dask worker at {self._host.address}"
                raise MemoryError(
                    f"{where} is short of memory. {_WAY_OUT} There, {error}"
                ) from None
            raise


_WAY_OUT = "Raise the workers' memory_limit, or add workers."


def call(key: str, method: str, *arguments: Any) -> None:
    """Calls an actor from a task, whose arguments may be futures."""
    getattr(get_worker().state.actors[key], method)(*arguments)
