"""A random search over data and options. AFFINITYPROP_STRESS sets the number of cases."""

import os
import sys
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import nearest_exemplars, net_similarity
from random_jobs import RandomJob

import affinityprop as ap

CASES = int(os.environ.get("AFFINITYPROP_STRESS", 150))
BATCHES = [range(first, min(first + 50, CASES)) for first in range(0, CASES, 50)]
each_batch = pytest.mark.parametrize("seeds", BATCHES, ids=str)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def result_of(job, **changes):
    """None if the call is refused as impossible, and the job gives grounds for that."""
    try:
        return ap.cluster(job.data, **job.options | changes)
    except ValueError as error:
        has_gaps = np.isneginf(job.matrix).any()
        is_impossible = "can neither be an exemplar" in str(error) and has_gaps
        if is_impossible or ("n_clusters" in job.options and "n_clusters=" in str(error)):
            return None
        raise


def optimum(job, preference):
    """By enumeration, or -inf where that would take long."""
    able = np.flatnonzero((job.weights > 0) & (preference > -np.inf)) if job.n < 8 else []
    counts = [job.options["n_clusters"]] if "n_clusters" in job.options else range(1, job.n + 1)
    best = -np.inf
    for subset in (np.array(each) for k in counts for each in combinations(able, k)):
        chosen = nearest_exemplars(job.matrix, subset)
        if np.isfinite(job.matrix[np.arange(job.n), chosen]).all():
            best = max(best, net_similarity(job.matrix, preference, chosen, job.weights))
    return best


def check_result(job, result):
    matrix, options, exemplars = job.matrix, job.options, result.exemplars
    preference, chosen = np.broadcast_to(result.preference, job.n), exemplars[result.labels]
    assert (np.diff(exemplars) > 0).all()
    assert_array_equal(
        result.labels[exemplars], np.arange(options.get("n_clusters", len(exemplars)))
    )
    assert (job.weights[exemplars] > 0).all()
    assert np.isfinite(preference[exemplars]).all()

    rounding = 1e-5 if job.dtype is np.float32 else 1e-9
    own, is_member = matrix[np.arange(job.n), chosen], chosen != np.arange(job.n)
    assert np.isfinite(own).all()
    assert_allclose(result.similarity, own, rtol=rounding)
    if "assign" not in options:
        assert_allclose(own[is_member], matrix[:, exemplars].max(axis=1)[is_member], rtol=rounding)
    slack = rounding * (job.weights @ abs(own) + abs(preference[exemplars]).sum())
    net = net_similarity(matrix, preference, chosen, job.weights)
    assert abs(result.net_similarity - net) <= slack
    if result.upper_bound is not None:
        assert result.upper_bound >= max(net, optimum(job, preference)) - slack


def check_engines_agree(job, iterations=25):
    job.keep_only("affinity", "power", "preference", "sample_weight", "n_threads")
    run = partial(result_of, job, damping=0.9, max_iter=iterations, convergence_iter=iterations)
    dense, pruned = run(engine="dense"), run(engine="pruned")
    assert bool(dense) == bool(pruned)
    if dense:
        sizes = abs(dense.evidence) + abs(dense.preference)
        able = np.isfinite(sizes)
        # Oscillation amplifies rounding: this is how far the dense engine strays from itself.
        stray = run(engine="dense", damping=0.9 + 1e-15).evidence[able] - dense.evidence[able]
        rounding = 1e-9 * np.median(sizes[able]) + 1e-14 * sizes[able].max() + 10 * abs(stray).max()
        assert_allclose(pruned.evidence, dense.evidence, rtol=1e-9, atol=rounding)


def check_other_entry_points(job):
    job.keep_only("affinity", "power")
    model = ap.AffinityPropagation(**job.options).fit(job.data)
    rows, exemplars = np.arange(job.n), model.cluster_centers_indices_
    predicted = job.matrix[rows, exemplars[model.predict(job.data)]]
    assert_allclose(predicted, job.matrix[:, exemplars].max(axis=1), rtol=1e-5)

    tree = ap.hierarchy(job.data, model.result_, **job.options)
    assert_array_equal(tree.cut(len(exemplars)).labels, model.labels_)
    for result in ap.preference_path(job.data, [model.result_.preference], **job.options):
        check_result(job, result)


def check_any_options(job):
    if result := result_of(job):
        check_result(job, result)


@each_batch
@pytest.mark.parametrize(
    "check", [check_any_options, check_engines_agree, check_other_entry_points]
)
def test_random_jobs_pass(check, seeds):
    for seed in seeds:
        print("seed", seed)
        check(RandomJob(seed))


@pytest.mark.parametrize("seed", range(CASES // 25))
def test_engines_agree_once_the_transient_is_over_on_larger_jobs(seed):
    check_engines_agree(RandomJob(seed, n=600 + 97 * (seed % 9)), iterations=130)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_many_fits():
    jobs = [job for job in map(RandomJob, range(60)) if job.n < 30]

    def resident_after(rounds):
        for job in jobs * rounds:
            result_of(job, max_iter=30)
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before = resident_after(5)
    assert resident_after(CASES // 3) - before < 1e6
