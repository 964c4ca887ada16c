"""Behaviour in a real process: signals, threads, forks and memory limits."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from functools import partial
from operator import methodcaller

import numpy as np
import pytest
from brute_force import blobs
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import affinityprop as ap
from affinityprop import _core, _progress, _resources

POINTS = blobs(400)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
with_openmp = pytest.mark.skipif(_core.Runtime(2, 1).threads < 2, reason="built without OpenMP")


START = """
import os, numpy as np, affinityprop as ap
X = np.random.default_rng(0).normal(size=(1500, 2))
threads = lambda: len(os.listdir("/proc/self/task"))
"""


def output_of(script, start=START, **variables):
    """Runs in a new interpreter, where `X` has points and `threads()` counts the process's."""
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", start + script]
    return subprocess.check_output(command, env=environment | variables, text=True, timeout=300)


@pytest.fixture
def ctrl_c():
    """Python's own handler, which a shell's background job starts without."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, previous)


MATRIX = ap.similarity.negative_distance(POINTS)
CALLS = [
    ("from_matrix", partial(ap.cluster, MATRIX, affinity="precomputed")),
    ("cluster_path", partial(ap.preference_path, POINTS)),
    ("preference_range", partial(ap.preference_range, POINTS, exact=True)),
    ("agglomerate", partial(ap.hierarchy, POINTS)),
]
PHASES = [
    ("preference", {}),
    ("preference messages", {"engine": "pruned"}),
    ("preference messages", {"engine": "dense"}),
    ("preference messages refining", {"refine": "swap"}),
    ("preference messages refining certifying", {"certify": True}),
    ("drafting", {"n_clusters": 5}),
]


def in_turn(*calls):
    """No bytecode runs between these calls, so only the core can notice a signal."""
    return map(methodcaller("__call__"), calls)


@pytest.mark.parametrize(("name", "call"), CALLS, ids=[name for name, _ in CALLS])
def test_ctrl_c_cuts_each_call_short(name, call, ctrl_c, monkeypatch):
    entry, returned = getattr(_core, name), []

    def interrupted(*arguments):
        # The core looks for signals at intervals: this makes a look due.
        time.sleep(0.1)
        returned.extend(in_turn(ctrl_c, partial(entry, *arguments)))

    monkeypatch.setattr(_core, name, interrupted)
    # Only the calling thread looks, and another could take all the work of so small a job.
    with threadpool_limits(1), pytest.raises(KeyboardInterrupt):
        call()
    assert returned == [None]


@pytest.mark.parametrize(("phases", "options"), PHASES)
def test_ctrl_c_cuts_each_phase_of_a_run_short(phases, options, ctrl_c, monkeypatch):
    interrupt = partial(list, in_turn(partial(time.sleep, 0.1), ctrl_c))
    begun, returned = defaultdict(interrupt, dict.fromkeys(phases.split()[:-1])), []
    monkeypatch.setattr(_progress.Reporter, "on_phase", begun.__getitem__)
    entry = _core.cluster
    monkeypatch.setattr(_core, "cluster", lambda *a: returned.extend(in_turn(partial(entry, *a))))
    with pytest.raises(KeyboardInterrupt):
        ap.cluster(POINTS, n_threads=1, **options)
    assert (list(begun), returned) == (phases.split(), [])


@pytest.mark.parametrize("engine", ["dense", "pruned"])
def test_another_thread_runs_while_messages_pass(engine, ctrl_c, monkeypatch):
    entry, returned = _core.cluster, []

    def with_a_timer(*arguments):
        threading.Timer(0.1, ctrl_c).start()
        returned.extend(in_turn(partial(entry, *arguments)))

    monkeypatch.setattr(_core, "cluster", with_a_timer)
    with pytest.raises(KeyboardInterrupt):
        ap.cluster(POINTS, engine=engine, convergence_iter=10**6, max_iter=10**6)
    assert not returned
    monkeypatch.undo()
    assert ap.cluster(POINTS, engine=engine).converged


def test_concurrent_calls_give_the_results_of_separate_ones():
    def evidence(seed):
        affinity = ["euclidean", "cosine", ap.similarity.negative_distance][seed % 3]
        return ap.cluster(blobs(230, 2 + 9 * (seed % 2), seed=seed), affinity=affinity).evidence

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(evidence, range(8))), list(map(evidence, range(8))))


@on_linux
@with_openmp
def test_a_forked_worker_uses_threads_after_its_parent_has():
    script = """
import multiprocessing
def run(_):
    before = threads()
    return ap.cluster(X, n_threads=3).net_similarity, threads() - before
expected = run(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(run, [0]).get(100) == [expected], expected[1])
"""
    assert output_of(script) == "True 2\n"


@on_linux
@with_openmp
def test_a_child_may_import_us_after_another_library_used_openmp_in_its_parent():
    if not (library := find_library("gomp")):
        pytest.skip("needs libgomp")
    script = f"""
import ctypes, os, signal, numpy as np
ctypes.CDLL({library!r}).GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
if os.fork() == 0:
    signal.alarm(100)
    import affinityprop as ap
    print(ap.cluster(np.random.default_rng(0).normal(size=(1500, 2)), n_threads=2).converged)
else:
    os.wait()
"""
    assert output_of(script, start="") == "True\n"


@pytest.mark.parametrize(
    "options",
    ["n_threads=2", "callback=lambda _: time.sleep(1e-3)", "affinity=lambda A, B: -abs(A @ B.T)"],
    ids=["threads", "callback", "callable"],
)
def test_python_exits_cleanly_while_a_daemon_thread_clusters(options):
    script = f"""
import sys, threading, time, types
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
sys.modules["slow"] = types.ModuleType("slow")
sys.modules["slow"].exit = SlowExit()
endless = dict(convergence_iter=10**6, max_iter=10**6, {options})
threading.Thread(target=ap.cluster, args=[X], kwargs=endless, daemon=True).start()
time.sleep(0.3)
print("done")
"""
    assert output_of(script) == "done\n"


@on_linux
@with_openmp
def test_threadpoolctl_limits_the_threads_and_n_threads_sets_nothing_globally():
    script = """
from threadpoolctl import threadpool_info, threadpool_limits
with threadpool_limits(1):
    before = threads()
    ap.cluster(X)
    print(threads() - before)
limits = threadpool_info()
ap.cluster(X, n_threads=3)
print(threads() - before, threadpool_info() == limits)
"""
    assert output_of(script) == "0\n2 True\n"


@on_linux
@with_openmp
def test_omp_num_threads_limits_the_threads():
    script = "before = threads(); ap.cluster(X); print(threads() - before)"
    assert output_of(script, OMP_NUM_THREADS="1") == "0\n"


def test_an_environment_variable_chooses_the_instruction_set():
    assert (
        output_of("print(ap._core.instruction_set())", AFFINITYPROP_ISA="baseline") == "baseline\n"
    )


@pytest.mark.parametrize(
    ("options", "way_out"),
    [({}, "candidates"), ({"engine": "dense"}, "pruned engine"), ({"n_clusters": 3}, "candidates")],
)
def test_passing_max_memory_is_an_error_with_the_estimate_and_the_way_out(options, way_out):
    with pytest.raises(MemoryError, match=rf"at least [\d.]+ MB.*max_memory is 0.2 MB.*{way_out}"):
        ap.cluster(blobs(1500), max_memory=2e5, **options)


@on_linux
def test_a_limit_on_the_address_space_is_an_error_with_the_way_out():
    script = """
import resource
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, used + 10**8))
try:
    ap.cluster(np.arange(9e3)[:, None], preference=-1, engine="dense", n_threads=1)
except MemoryError as error:
    print(error)
print(ap.cluster(X, n_threads=1).converged)
"""
    error, converged = output_of(script).splitlines()
    assert "leave engine" in error
    assert converged == "True"


def test_by_default_a_run_beyond_the_machine_is_refused_before_it_allocates():
    points = np.arange(1e6)[:, None]
    with pytest.raises(MemoryError, match=r"at least 3\.2e\+04 GB"):
        ap.cluster(points, preference=-1, keep_messages=True)


CACHE = "{0}active_file 600\n{0}inactive_file 400\n{0}shmem 300"


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/job/step", "job", {"max": 9000, "current": 5000, "stat": CACHE.format("")}),
        (
            "4:memory:/hidden",
            "memory",
            {"limit_in_bytes": 9000, "usage_in_bytes": 5000, "stat": CACHE.format("total_")},
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_limit_caps_the_free_memory(line, folder, files, tmp_path):
    contents = {f"sys/fs/cgroup/{folder}/memory.{name}": text for name, text in files.items()}
    contents |= {"proc/self/cgroup": line}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert _resources.free_memory(tmp_path) == 0.9 * 5000
