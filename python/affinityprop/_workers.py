"""One call's actors on the workers of a Dask cluster, and waiting for them without hanging."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

import distributed
from distributed.diagnostics.plugin import SchedulerPlugin

from . import _actor

# Seconds between looks at the workers' states, while they are silent.
_LOOK_INTERVAL = 0.25
# A worker that is still paused after this many seconds has nothing left to spill.
_LONGEST_PAUSE = 5.0
_KEY_PREFIX = "affinityprop-rows-"


class Workers:
    def __init__(self, client: Any, tick: Callable[[], None] | None) -> None:
        self._client, self._tick = client, tick
        self.addresses: list[str] = []
        self.actors: list[Any] = []
        self._futures: list[Any] = []

    def start(self, n_threads: int | None, max_memory: float | None) -> None:
        """Starts an actor on each worker that takes tasks."""
        states = self._client.run_on_scheduler(_states)
        # If all are paused, they get a while to recover.
        for usable in ("running", "paused"):
            self.addresses = self.addresses or sorted(a for a in states if states[a] == usable)
        if not self.addresses:
            raise ValueError(
                "client has no workers: call client.wait_for_workers(n) first, and give an "
                "adaptive cluster a minimum of at least 1"
            )
        self._client.register_plugin(KeepOurWorkers())
        self._futures = [
            self._client.submit(
                _actor.Rows,
                n_threads,
                max_memory,
                actor=True,
                key=f"{_KEY_PREFIX}{uuid4().hex}",
                workers=[address],
            )
            for address in self.addresses
        ]
        # An actor talks through the client that is current when it arrives.
        with self._client.as_current():
            self.actors = [self.result(future) for future in self._futures]

    def release(self) -> None:
        futures, self._futures, self.actors = self._futures, [], []
        if futures and self._client.status == "running":
            self._client.cancel(futures)

    def ask(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Calls these workers' actors all at once, and yields their replies in turn."""
        with self._naming_the_lost():
            calls = {w: getattr(self.actors[w], method)(*own) for w, own in arguments.items()}
        for worker, call in calls.items():
            try:
                yield worker, self.result(call)
            except OSError as error:
                raise _lost(self.addresses[worker]) from error

    def ask_all(self, method: str, arguments: list[tuple[Any, ...]]) -> list[Any]:
        """As `ask`, for as many of the first workers as there are arguments."""
        return [reply for _, reply in self.ask(method, dict(enumerate(arguments)))]

    def submit_all(self, method: str, arguments: Iterable[tuple[Any, ...]]) -> None:
        """As `ask_all`, but through tasks, so that the arguments may be futures."""
        submit = partial(self._client.submit, _actor.call, pure=False)
        tasks = [
            submit(actor.key, method, *own, workers=[address])
            for actor, address, own in zip(self.actors, self.addresses, arguments, strict=False)
        ]
        self._futures += tasks
        for task in tasks:
            self.result(task)

    def result(self, future: Any) -> Any:
        """Dask alone would wait for ever for a lost or paused worker."""
        last_unpaused = time.monotonic()
        # Dask's own timeout may cancel a transfer as it starts, and so all the client's later ones.
        pending = asyncio.run_coroutine_threadsafe(_awaited(future), self._client.loop.asyncio_loop)
        while not wait([pending], _LOOK_INTERVAL).done:
            states = self._states()
            paused = [address for address in self.addresses if states[address] == "paused"]
            # A paused worker starts no task, but its actors still answer.
            if not (paused and isinstance(future, distributed.Future)):
                last_unpaused = time.monotonic()
            elif time.monotonic() - last_unpaused > _LONGEST_PAUSE:
                raise MemoryError(
                    f"the Dask worker at {paused[0]} stays paused, as it is near its memory_limit. "
                    "Free its memory, raise the limit, or add workers."
                )
            if self._tick:
                self._tick()
        with self._naming_the_lost():
            return pending.result()

    @contextmanager
    def _naming_the_lost(self) -> Iterator[None]:
        """Names a lost worker, whichever error it shows up as."""
        try:
            yield
        except Exception:
            self._states()
            raise

    def _states(self) -> dict[str, str]:
        states: dict[str, str] = self._client.run_on_scheduler(_states)
        for address in self.addresses:
            if states.get(address) not in ("running", "paused"):
                raise _lost(address)
        return states


class KeepOurWorkers(SchedulerPlugin):
    """To an adaptive cluster, a worker whose actor is busy looks idle and fit to retire."""

    name = "affinityprop-keep-workers"
    idempotent = True

    def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
        return [
            worker
            for worker in workers
            if not any(str(task.key).startswith(_KEY_PREFIX) for task in worker.actors)
        ]


async def _awaited(future: Any) -> Any:
    return await future


def _states(dask_scheduler: Any) -> dict[str, str]:
    return {address: worker.status.name for address, worker in dask_scheduler.workers.items()}


def _lost(address: str) -> RuntimeError:
    return RuntimeError(
        f"the Dask worker at {address} was lost, and with it the messages of its rows. It died or "
        "was retired; its log says why. Call again to start over."
    )
