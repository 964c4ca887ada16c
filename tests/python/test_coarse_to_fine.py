"""A few large clusters: messages over a summary, then swaps over all the points."""

import numpy as np
import pytest
from brute_force import best_after_a_swap, blobs
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap
from affinityprop import _core

N = 900
PLANAR, WIDE = blobs(N, centres=20), blobs(N, 12, centres=5) / 4
SQUARES = -cdist(PLANAR, PLANAR, "sqeuclidean")
PLACES = np.random.default_rng(0).uniform([-80, -180], [80, 180], (N, 2))
CLUMPS = np.round(PLANAR, -1) * 1e4 + PLANAR
FORMS = {
    "squared": (PLANAR, {}),
    "plain": (WIDE, {"power": 1}),
    "cubed": (WIDE, {"power": 3}),
    "manhattan": (WIDE, {"affinity": "manhattan"}),
    "cosine": (WIDE, {"affinity": "cosine"}),
    "places": (PLACES, {"affinity": "haversine"}),
    "sparse": (sparse.csr_array(np.maximum(WIDE, 0)), {}),
    "far clumps": (CLUMPS, {}),
    "outliers": (PLANAR * np.where(np.arange(N) % 300, 1, 1e5)[:, None], {}),
    "weights": (PLANAR, {"sample_weight": np.random.default_rng(0).lognormal(0, 2, N)}),
    "function": (WIDE, {"affinity": lambda A, B: -cdist(A, B, "chebyshev")}),
    "kernel": (np.exp(SQUARES / 20), {"affinity": "precomputed"}),
    "heavy tail": ((np.eye(N) * 1e9 - SQUARES) ** -1.5, {"affinity": "precomputed"}),
    "asymmetric": (
        SQUARES - np.maximum(PLANAR[:, :1] - PLANAR[:, 0], 0),
        {"affinity": "precomputed"},
    ),
    "placeholder diagonal": (SQUARES + 1e12 * np.eye(N), {"affinity": "precomputed"}),
    "forbidden": (np.where(SQUARES > -30, SQUARES, -np.inf), {"affinity": "precomputed"}),
    "penalised": (np.where(SQUARES > -30, SQUARES, -1e30), {"affinity": "precomputed"}),
    "preferences": (PLANAR, {"preference": np.where(np.arange(N) % 3, -np.inf, -np.arange(N) / 9)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_data_comes_within_a_percent_of_messages_among_all_points(form):
    data, options = FORMS[form]
    coarse = ap.cluster(data, n_clusters=15, **options)
    whole = ap.cluster(data, n_clusters=15, convergence="exemplars", refine="swap", **options)
    assert coarse.n_clusters == 15
    assert np.isnan(coarse.evidence).sum() > N / 2

    def value(result):
        common = np.max(result.preference)
        return result.net_similarity - 15 * common

    assert value(coarse) >= value(whole) - 0.01 * abs(value(whole))


@pytest.mark.parametrize("power", [1, 2])
def test_swaps_end_at_a_true_local_optimum(power):
    points = blobs(2500, 10)
    result = ap.cluster(points, n_clusters=2, power=power, refine="swap")
    best = best_after_a_swap(-(cdist(points, points) ** power), result.exemplars)
    assert best <= result.similarity.sum() * (1 - 1e-12)


@pytest.mark.parametrize("dimensions", [2, 10])
def test_swaps_and_the_certificate_of_large_clusters_take_linear_memory(dimensions):
    options = {"n_clusters": 4, "certify": True, "max_memory": 60e6}
    result = ap.cluster(blobs(4500, dimensions, centres=4), refine="swap", **options)
    assert 0 <= result.gap < 0.01
    rough = ap.cluster(blobs(4500, dimensions, centres=4), candidates=4, **options)
    bound = rough.upper_bound - 4 * rough.preference
    assert bound >= result.similarity.sum() >= rough.similarity.sum()


def test_the_certificate_of_one_large_cluster_among_many_single_points_takes_linear_memory():
    points = np.r_[blobs(4000, centres=1), 1e4 * np.arange(1, 101)[:, None].repeat(2, axis=1)]
    result = ap.cluster(points, n_clusters=101, certify=True, max_memory=60e6)
    assert 0 <= result.gap < 0.01


def test_a_barred_point_with_a_single_link_gets_its_exemplar():
    matrix, preference = SQUARES.copy(), np.zeros(N)
    matrix[7], matrix[7, 500], preference[7] = -np.inf, -1, -np.inf
    assert (
        500
        in ap.cluster(
            matrix, affinity="precomputed", n_clusters=10, preference=preference
        ).exemplars
    )


def test_small_far_groups_are_not_lost_in_the_samples():
    points = np.r_[
        blobs(20_000, centres=1), blobs(30, centres=3) / 9 + 900 * np.eye(3, 2).repeat(10, 0) + 500
    ]
    assert sorted(np.bincount(ap.cluster(points, n_clusters=4).labels)) == [10, 10, 10, 20_000]


def test_the_preference_that_is_reported_gives_about_as_many_clusters():
    found = ap.cluster(PLANAR, n_clusters=30)
    assert abs(ap.cluster(PLANAR, preference=found.preference).n_clusters - 30) <= 3


@pytest.mark.parametrize("form", ["squared", "plain", "places", "manhattan"])
def test_threads_and_instruction_sets_change_no_exemplar(form, request):
    data, options = FORMS[form]
    data, chosen = np.r_[data, 0.9 * data, 0.8 * data], _core.instruction_set()
    request.addfinalizer(lambda: _core.use_instruction_set(chosen))
    expected = ap.cluster(data, n_clusters=40, n_threads=3, **options)
    for name in _core.instruction_sets():
        _core.use_instruction_set(name)
        found = ap.cluster(data, n_clusters=40, n_threads=1, **options)
        assert_array_equal(found.exemplars, expected.exemplars)
        assert found.preference == expected.preference


def least_cost_on_a_line(values, count):
    """Clusters are runs of the sorted values, each around its median."""
    values = np.sort(values)
    sums = np.r_[0, values.cumsum()]
    first, last = np.triu_indices(len(sums), 1)
    middle = (first + last) // 2
    runs = np.full((len(sums), len(sums)), np.inf)
    runs[first, last] = (
        sums[last] + sums[first] - 2 * sums[middle] - values[middle] * (first + last - 2 * middle)
    )
    least = runs[0]
    for _ in range(count - 1):
        least = (least[:, None] + runs).min(axis=0)
    return least[-1]


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_chains_of_swaps_that_pay_only_together_are_found(seed):
    values = np.random.default_rng(seed).uniform(size=1200)
    cost = -ap.cluster(values[:, None], n_clusters=50, power=1).similarity.sum()
    assert 1 - 1e-9 <= cost / least_cost_on_a_line(values, 50) < 1.0015


@pytest.mark.parametrize("affinity", ["jaccard", "function"])
def test_no_swap_gains_where_most_points_share_nothing(affinity):
    words = np.random.default_rng(0).integers(0, 12000, (2000, 4))
    data = [set(row) for row in words]
    matrix = ap.similarity.negative_distance(data, metric="jaccard", power=1)
    if affinity == "function":
        data, affinity = np.arange(len(data)), lambda A, B: matrix[np.ix_(A, B)]
    result = ap.cluster(data, affinity=affinity, n_clusters=10)
    assert best_after_a_swap(matrix, result.exemplars) <= result.similarity.sum() + 1e-9
