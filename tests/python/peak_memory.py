"""Run as a script: prints how far the process really grows in calls with and without a limit.

It needs a process of its own, whose heap holds no freed memory for the calls to reuse unseen.
"""

import ctypes
import json
import re
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

import affinityprop as ap

rng = np.random.default_rng(0)
BRIEF = {"max_iter": 12, "convergence_iter": 100}


def band(n, links):
    offsets = [*range(-links, 0), *range(1, links + 1)]
    return sparse.diags_array([-rng.random() for _ in offsets], offsets=offsets, shape=(n, n))


def hoarder():
    """A callback that keeps memory of which the core knows nothing."""
    kept = []
    return lambda _: kept.append(np.ones(2**17))


CALLS = {
    "dense engine": lambda: (rng.normal(size=(1600, 2)), {"engine": "dense"}),
    "long lists": lambda: (rng.normal(size=(1800, 8)), {"engine": "pruned", "preference": -1e4}),
    "plane": lambda: (rng.random((60_000, 2)), {"preference": -1e-3}),
    "count": lambda: (rng.random((40_000, 2)), {"n_clusters": 300}),
    "converted": lambda: (rng.integers(9, size=(400, 15_000), dtype=np.int8), {}),
    "normalised": lambda: (rng.normal(size=(400, 12_000)), {"affinity": "cosine"}),
    "graph": lambda: (band(30_000, 15).tocoo(), {"affinity": "precomputed"}),
    "copies": lambda: (np.r_[rng.normal(size=(3000, 2)), np.zeros((300_000, 2))], {}),
    "uncounted": lambda: (rng.normal(size=(600, 2)), {"callback": hoarder(), "max_iter": 60}),
}


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def growth(name, limit):
    """The peak above the size at the start, and whether the call was refused."""
    data, options = CALLS[name]()
    ctypes.CDLL(None).malloc_trim(0)
    # Resets the recorded peak.
    Path("/proc/self/clear_refs").write_text("5")
    before, is_refused = status("VmRSS"), False
    try:
        ap.cluster(data, max_memory=limit, **BRIEF | options)
    except MemoryError:
        is_refused = True
    return status("VmHWM") - before, is_refused


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ap.cluster(rng.normal(size=(600, 2)))
    found = {}
    for name in CALLS:
        needed, _ = growth(name, None)
        limits = [needed * float(share) for share in sys.argv[1:]]
        found[name] = [(limit, *growth(name, limit)) for limit in limits]
    print(json.dumps(found))
