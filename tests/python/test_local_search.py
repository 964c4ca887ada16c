import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, best_after_a_swap, blobs
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE)


@pytest.mark.parametrize("options", [{"refine": "swap"}, {"max_iter": 1}, {"max_iter": 25}])
def test_no_add_drop_or_swap_improves_the_result(options):
    for seed in range(64):
        case = Instance(seed, n=10 + seed % 25)
        result = ap.cluster(case.data, preference=case.preference, **case.options, **options)
        assert result.net_similarity == pytest.approx(case.net(result.exemplars, case.preference))
        assert case.best_neighbour(result.exemplars, case.preference) < result.net_similarity + 1e-9


@pytest.mark.parametrize("options", [{"preference": -20}, {"n_clusters": 8}])
def test_a_huge_penalty_hides_no_swap(options):
    for seed in range(20):
        points = np.random.default_rng(seed).uniform(0, 4, (30, 2))
        matrix = -cdist(points, points, "sqeuclidean")
        matrix[matrix < -1] = -1e30
        result = ap.cluster(matrix, affinity="precomputed", refine="swap", **options)
        total = result.similarity.sum()
        assert best_after_a_swap(matrix, result.exemplars) <= total + 1e-9 * abs(total)


def test_barred_points_stay_barred():
    for seed in (0, 1, 2, 3, 8, 9):
        case = Instance(seed, n=30)
        case.preference[::2] = -np.inf
        result = ap.cluster(case.data, preference=case.preference, max_iter=1, **case.options)
        assert (result.exemplars % 2 == 1).all()
        assert case.best_neighbour(result.exemplars, case.preference) < result.net_similarity + 1e-9


@pytest.mark.parametrize("dimensions", [2, 12])
def test_growing_lists_miss_no_swap(dimensions):
    points = blobs(700, dimensions)
    result = ap.cluster(points, refine="swap", preference=-40)
    assert result.net_similarity >= ap.cluster(points, preference=-40).net_similarity
    matrix = -cdist(points, points, "sqeuclidean")
    assert best_after_a_swap(matrix, result.exemplars) < result.similarity.sum() + 1e-8


def test_a_run_stopped_at_once_is_finished_without_listing_every_pair():
    points = np.random.default_rng(0).random((4000, 2))
    with pytest.warns(ConvergenceWarning):
        early = ap.cluster(points, preference=-0.02, max_iter=1, max_memory=40e6)
    whole = ap.cluster(points, preference=-0.02)
    assert early.net_similarity == pytest.approx(whole.net_similarity, rel=0.03)


def test_swaps_in_the_plane_store_no_lists():
    points = np.random.default_rng(0).random((3000, 2))
    # Lists down to each point's second exemplar would take 20 MB.
    with pytest.warns(ConvergenceWarning):
        result = ap.cluster(points, preference=-10, max_iter=1, max_memory=8e6)
    matrix = -cdist(points, points, "sqeuclidean")
    assert best_after_a_swap(matrix, result.exemplars) < result.similarity.sum() + 1e-8


@pytest.mark.parametrize("options", [{}, {"n_clusters": 40}])
def test_threads_change_neither_swaps_nor_the_bound(options):
    one, three = (
        ap.cluster(blobs(1500), refine="swap", certify=True, n_threads=threads, **options)
        for threads in (1, 3)
    )
    assert one.exemplars.tolist() == three.exemplars.tolist()
    assert one.upper_bound == three.upper_bound
