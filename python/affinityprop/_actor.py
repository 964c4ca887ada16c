"""What runs on a Dask worker."""

from concurrent.futures import CancelledError
from typing import Any, TypeAlias

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from . import _checks, _core, _resources
from ._affinities import checked, make_similarity

Bytes: TypeAlias = NDArray[np.uint8]


class Rows:
    """Keeps the core's state for a range of rows between iterations."""

    def __init__(
        self, data: Any, first_row: int | None, n_threads: int | None, max_memory: float | None
    ) -> None:
        """`data` is a matrix's chunks from `first_row` on, or else data, affinity and power."""
        self._runtime = _runtime(n_threads, max_memory)
        if first_row is None:
            items, affinity, power = data
            # Checked once more, as arrays may arrive unaligned.
            similarity = make_similarity(checked(items, affinity), affinity, power, self._runtime)
            self._worker = _core.Worker(similarity, self._runtime)
        else:
            tables = [_checks.table(chunk) for chunk in data if len(chunk)]
            dtype = np.result_type(*{table.dtype for table in tables})
            chunks = [np.ascontiguousarray(table, dtype) for table in tables]
            self._worker = _core.Worker(chunks, first_row, self._runtime)

    def answer(self, shared: Bytes, own: Bytes) -> Bytes:
        try:
            return self._worker.answer(shared, own)
        except Exception:
            # The job is over, and the traceback could keep its memory until the next collection.
            del self._worker
            raise

    @property
    def reserved(self) -> int:
        """The bytes of the lists and messages."""
        return self._runtime.reserved


def _runtime(n_threads: int | None, max_memory: float | None) -> _core.Runtime:
    worker = get_worker()
    key = worker.get_current_task()

    def stop_once_released() -> None:
        if key not in worker.state.actors:
            raise CancelledError

    if max_memory is None:
        max_memory = _resources.free_memory()
        # Dask kills a worker at 95% of its limit, with no word of the cause.
        if limit := worker.memory_manager.memory_limit:
            room = 0.85 * limit - worker.monitor.get_process_memory()
            max_memory = min(max_memory, max(room, 1))
    return _core.Runtime(n_threads or worker.state.nthreads, max_memory, stop_once_released)
