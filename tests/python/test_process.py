"""Behaviour in a real process: signals, threads, forks and exits."""

import _thread
import signal
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from functools import partial
from operator import methodcaller

import pytest
from brute_force import blobs
from numpy.testing import assert_array_equal
from processes import START, on_linux, output_of

import affinityprop as ap
from affinityprop import _core, _progress

POINTS = blobs(400)
with_openmp = pytest.mark.skipif(_core.Runtime(2, 1).threads < 2, reason="built without OpenMP")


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
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    with pytest.raises(KeyboardInterrupt):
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
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_forked_worker_uses_threads_after_its_parent_has(method, tmp_path):
    # A fork server imports this module, and so has used threads before it forks.
    (tmp_path / "job.py").write_text(f"""{START}
def run(_):
    before = threads()
    return ap.cluster(X, n_threads=3).net_similarity, threads() - before
expected = run(0)
""")
    script = f"""
import multiprocessing
import job
context = multiprocessing.get_context({method!r})
multiprocessing.set_forkserver_preload(["job"])
with context.Pool(1) as pool:
    print(pool.map_async(job.run, [0]).get(100) == [job.expected], job.expected[1])
"""
    assert output_of(script, start="", PYTHONPATH=str(tmp_path)) == "True 2\n"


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


@with_openmp
def test_omp_num_threads_limits_the_threads_unless_n_threads_is_given():
    script = """
ap.cluster(X[:300], n_threads=1)
before = threads()
for n_threads in None, 2:
    ap.cluster(X, n_threads=n_threads)
    print(threads() - before)
"""
    assert output_of(script, OMP_NUM_THREADS="1") == "0\n1\n"


def test_an_environment_variable_chooses_the_instruction_set():
    assert (
        output_of("print(ap._core.instruction_set())", AFFINITYPROP_ISA="baseline") == "baseline\n"
    )


def test_scikit_learn_and_the_optional_libraries_are_imported_only_on_use():
    script = """
import sys
ap.cluster(X, random_state=None), ap.groups(X), ap.plot
print(sys.modules.keys() & {"dask", "matplotlib", "pandas", "sklearn", "tqdm"})
"""
    assert output_of(script) == "set()\n"
