"""The memory limit: what it counts, how it is found, and what passing it says."""

import json
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import peak_memory
import pytest
from brute_force import blobs
from processes import on_linux, output_of
from scipy import sparse

import affinityprop as ap
from affinityprop import _resources


@pytest.fixture(scope="module")
def peaks():
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("needs Linux's record of the peak, and glibc's malloc_trim")
    return json.loads(subprocess.check_output([sys.executable, peak_memory.__file__, "0.7", "1.3"]))


@pytest.mark.parametrize("call", peak_memory.CALLS)
def test_the_limit_holds_within_a_tenth_of_the_real_peak_and_refuses_nothing_that_fits(call, peaks):
    (tight, growth, _), (_, _, is_refused_with_room) = peaks[call]
    assert growth <= 1.1 * tight
    assert not is_refused_with_room


@pytest.mark.parametrize("estimator", [ap.AffinityPropagation, ap.ExemplarGroups])
def test_predict_keeps_to_max_memory(estimator):
    points = np.random.default_rng(0).normal(size=(40_000, 50))
    model = estimator().fit(points[:200])
    expected = model.predict(points)
    tracemalloc.start()
    labels = model.set_params(max_memory=points.nbytes / 3).predict(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 3
    assert np.array_equal(labels, expected)
    with pytest.raises(MemoryError, match="max_memory"):
        model.set_params(max_memory=100, affinity="cosine").predict(points)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_predict_on_precomputed_rows_keeps_to_max_memory(form):
    matrix = np.random.default_rng(0).uniform(1, 2, (10_000, 100))
    np.fill_diagonal(matrix, 1e-9)
    model = ap.AffinityPropagation(affinity="distances", n_clusters=80).fit(matrix[:100])
    rows, expected = form(matrix), matrix[:, model.cluster_centers_indices_].argmin(axis=1)
    tracemalloc.start()
    labels = model.set_params(max_memory=matrix.nbytes / 4).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 4
    assert np.array_equal(labels, expected)
    with pytest.raises(MemoryError, match="converted copy"):
        model.predict(rows.astype(int))


# In a new process: one that has freed memory can hand it back, and so need not grow at all.
HOARDING = """
from concurrent.futures import ThreadPoolExecutor
kept = []
def keep(progress):
    if progress.iteration < 4:
        kept.append(np.ones(5 * 10**6))
def hoard():
    try:
        print(ap.cluster(X[:300], convergence_iter=1000, max_memory=5e7, callback=keep).converged)
    except MemoryError as error:
        print(error)
"""


def test_memory_that_the_core_does_not_allocate_counts_too():
    assert "max_memory is 50 MB" in output_of(HOARDING + "hoard()")


def test_a_call_on_another_thread_does_not_pay_for_the_rest_of_the_process():
    assert output_of(HOARDING + "ThreadPoolExecutor(1).submit(hoard).result()") == "True\n"


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ({}, "give a preference"),
        ({"preference": -100}, "candidates"),
        ({"preference": -100, "engine": "dense"}, "pruned engine"),
        ({"n_clusters": 3}, "Raise max_memory"),
    ],
)
def test_passing_max_memory_is_an_error_with_the_estimate_and_the_way_out(options, way_out):
    with pytest.raises(MemoryError, match=rf"at least [\d.]+ MB.*max_memory is 0.3 MB.*{way_out}"):
        ap.cluster(blobs(1500), max_memory=3e5, **options)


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
    assert 'engine="pruned"' in error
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
