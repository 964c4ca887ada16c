import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, best_after_a_swap, blobs
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE)


def ring(n):
    """Each point reaches its two neighbours, so it takes a third of them to reach all."""
    lengths = np.random.default_rng(0).uniform(1, 2, n)
    links = sparse.coo_array((-lengths, (np.arange(n), np.roll(np.arange(n), 1))))
    return links + links.T


@pytest.mark.parametrize("seed", range(32))
def test_every_possible_count_is_met_and_every_other_refused(seed):
    case = Instance(seed, n=8)
    for k in range(1, case.n + 1):
        if case.best(0, [k]) == -np.inf:
            with pytest.raises(ValueError, match=f"n_clusters={k} is too few.*forbidden links"):
                ap.cluster(case.data, n_clusters=k, **case.options)
            continue
        result = ap.cluster(case.data, n_clusters=k, refine="swap", **case.options)
        assert result.n_clusters == k
        assert result.net_similarity == pytest.approx(case.net(result.exemplars, result.preference))
        rival = case.best_neighbour(result.exemplars, result.preference, swaps_only=True)
        assert rival < result.net_similarity + 1e-9


@pytest.mark.parametrize("k", [1, 2, 7, 8, 9, 60, 299, 300])
@pytest.mark.parametrize("dimensions", [2, 10])
def test_points_get_exactly_k_clusters(k, dimensions):
    result = ap.cluster(blobs(300, dimensions), n_clusters=k)
    assert np.unique(result.labels).tolist() == list(range(k))
    assert result.labels[result.exemplars].tolist() == list(range(k))


@pytest.mark.parametrize(
    "options",
    [
        {"refine": None},
        {"assign": "criterion"},
        {"keep_messages": True},
        {"convergence": "exemplars"},
        {"max_iter": 3},
        {"callback": lambda progress: True},
        {"candidates": 40, "sweeps": 3},
        {"sample_weight": np.arange(120) % 3},
    ],
)
@pytest.mark.parametrize("k", [1, 11])
def test_the_count_holds_under_every_option(options, k):
    assert ap.cluster(blobs(120), n_clusters=k, **options).n_clusters == k


def test_swaps_at_a_count_come_near_the_proven_optimum():
    points = np.random.default_rng(0).random((300, 2))
    results = [ap.cluster(points, n_clusters=k, refine="swap", certify=True) for k in (20, 40, 60)]
    assert max(result.gap for result in results) < 0.004


def test_the_preference_that_was_found_gives_the_same_clusters():
    points = blobs(400, dimensions=6)
    found = ap.cluster(points, n_clusters=8)
    assert found.converged
    assert ap.cluster(points, preference=found.preference).labels.tolist() == found.labels.tolist()


def test_one_cluster_is_the_medoid_and_needs_no_lists():
    points = blobs(3000)
    result = ap.cluster(points, n_clusters=1, max_memory=5e6)
    assert result.exemplars.tolist() == [cdist(points, points, "sqeuclidean").sum(axis=0).argmin()]


def test_copies_count_once():
    points = np.repeat(blobs(6), 4, axis=0)
    assert ap.cluster(points, n_clusters=6).exemplars.tolist() == list(range(0, 24, 4))
    with pytest.raises(ValueError, match="n_clusters=7 is more than the 6 distinct points"):
        ap.cluster(points, n_clusters=7)
    assert ap.cluster(np.ones((4, 2)), n_clusters=1).labels.tolist() == [0] * 4


def test_equal_similarities_are_split_as_asked():
    assert ap.cluster(np.eye(7) - 1, affinity="precomputed", n_clusters=3).n_clusters == 3


def test_the_smallest_cover_of_a_ring_is_found():
    assert ap.cluster(ring(90), affinity="precomputed", n_clusters=30).n_clusters == 30
    with pytest.raises(ValueError, match="it takes at least 30 exemplars"):
        ap.cluster(ring(90), affinity="precomputed", n_clusters=29)


@pytest.mark.parametrize("value", [0, -1, 2.5, True, "3"])
def test_a_bad_count_is_refused(value):
    with pytest.raises(ValueError, match="n_clusters must be a positive integer"):
        ap.cluster(blobs(10), n_clusters=value)


def test_a_run_that_oscillated_is_polished_at_its_count():
    points = load_digits().data[:400]
    matrix, result = -cdist(points, points, "sqeuclidean"), ap.cluster(points, n_clusters=100)
    assert best_after_a_swap(matrix, result.exemplars) <= result.similarity.sum()


@pytest.mark.parametrize("k", [2, 5, 9])
def test_by_default_no_swap_improves_a_count_on_a_small_input(k):
    points = load_iris().data
    matrix, result = -cdist(points, points, "sqeuclidean"), ap.cluster(points, n_clusters=k)
    assert best_after_a_swap(matrix, result.exemplars) <= result.similarity.sum() + 1e-9


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_count_near_the_smallest_cover_of_a_long_chain_is_found(shuffled):
    order = np.random.default_rng(0).permutation(6000) if shuffled else np.arange(6000)
    links = sparse.coo_array((-np.ones(5999), (order[1:], order[:-1])), (6000, 6000))
    assert ap.cluster(links + links.T, affinity="precomputed", n_clusters=2001).n_clusters == 2001


@pytest.mark.parametrize("seed", range(12))
def test_a_preference_for_each_point_keeps_its_differences_at_a_count(seed):
    case = Instance(seed & ~4)
    preference = np.where(np.arange(case.n) % 4, case.preference, -np.inf)
    result = ap.cluster(
        case.data, n_clusters=3, preference=preference, refine="swap", certify=True, **case.options
    )
    able = np.isfinite(preference)
    assert np.ptp(result.preference[able] - preference[able]) < 1e-9
    assert able[result.exemplars].all()
    assert result.net_similarity == pytest.approx(case.best(result.preference, [3]))
    assert result.upper_bound >= result.net_similarity


def test_the_gap_at_a_count_is_relative_to_the_similarities_alone():
    result = ap.cluster(blobs(300, 6), n_clusters=20, certify=True, refine=None)
    shortfall = result.upper_bound - result.net_similarity
    assert result.gap == pytest.approx(shortfall / -result.similarity.sum())
