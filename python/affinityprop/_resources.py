"""The threads and memory that a call may use."""

import math
import os
import resource
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import joblib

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
    if n_points <= _SMALL_JOB:
        return _core.Runtime(n_threads or 1, max_memory or math.inf, tick)
    if n_threads is None:
        n_threads = min(_core.Runtime(0, math.inf).threads, joblib.cpu_count())
    return _core.Runtime(n_threads, max_memory or free_memory(), tick)


def free_memory(root: Path = Path("/")) -> float:
    """Nine tenths of what can be had: the rest is for allocations too small to count."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, KeyError):
        limits.append(1024 * _fields(root / "proc/meminfo")["MemAvailable:"])
        if (space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            mapped = int((root / "proc/self/statm").read_text().split()[0])
            limits.append(space - mapped * resource.getpagesize())
        limits.extend(_free_in_control_groups(root))
    return max(1.0, 0.9 * min(limits))


def _fields(path: Path) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, path.read_text().splitlines())}


def _free_in_control_groups(root: Path) -> Iterator[int]:
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "":
            mount, limit, usage, cache = "", "max", "current", "inactive_file"
        elif "memory" in controllers.split(","):
            mount, limit, usage = "memory", "limit_in_bytes", "usage_in_bytes"
            cache = "total_inactive_file"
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
                    yield allowed - used + _fields(folder / "memory.stat")[cache]
