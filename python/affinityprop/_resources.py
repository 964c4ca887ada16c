"""The threads and memory that a call may use."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from . import _core

# Smaller jobs finish before threads would pay, or before the limits could be read.
_SMALL_JOB = 200


def runtime(
    n_points: int,
    n_threads: int | None = None,
    max_memory: float | None = None,
    tick: Callable[[], None] | None = None,
) -> _core.Runtime:
    """Reads the limits afresh, as threadpoolctl and containers may change them between calls."""
    is_small = n_points <= _SMALL_JOB
    if n_threads is None:
        n_threads = 1 if is_small else min(_core.Runtime(0, math.inf).threads, joblib.cpu_count())
    made = _core.Runtime(n_threads, max_memory or (math.inf if is_small else free_memory()), tick)
    # Calls on other threads usually run side by side, and must not pay for each other.
    if max_memory is None or threading.current_thread() is threading.main_thread():
        made.watch_process()
    return made


def free_memory(root: Path = Path("/")) -> float:
    """Nine tenths of what can be had, as the limit holds within a tenth."""
    limits: list[int] = [psutil.virtual_memory().available]
    if psutil.LINUX:
        process = psutil.Process()
        if (space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(space - process.memory_info().vms)
    with suppress(OSError):
        limits.extend(_free_in_control_groups(root))
    return max(1.0, 0.9 * min(limits))


def _free_in_control_groups(root: Path) -> Iterator[int]:
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "":
            mount, limit, usage, prefix = "", "max", "current", ""
        elif "memory" in controllers.split(","):
            mount, limit, usage, prefix = "memory", "limit_in_bytes", "usage_in_bytes", "total_"
        else:
            continue
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / mount / level
            # A level may be hidden from a container, or say "max".
            with suppress(OSError, ValueError):
                allowed = int((folder / f"memory.{limit}").read_text())
                if allowed < 2**60:
                    used = int((folder / f"memory.{usage}").read_text())
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    # The kernel drops cached files before it refuses memory.
                    cache = (stat.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                    yield allowed - used + sum(map(int, cache))
