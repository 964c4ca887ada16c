import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, R_POINTS, Instance, blobs
from scipy.spatial.distance import cdist

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE)


@pytest.mark.parametrize(("exact", "expected"), [(False, (-16545, -4)), (True, (-9229, -4))])
def test_the_range_agrees_with_r(exact, expected):
    matrix = -cdist(R_POINTS, R_POINTS, "sqeuclidean")
    assert ap.preference_range(R_POINTS, exact=exact) == expected
    assert ap.preference_range(matrix, affinity="precomputed", exact=exact) == expected


def test_the_exact_low_end_is_where_two_clusters_catch_up_with_one():
    for seed in (seed for seed in range(96) if not seed & 8):
        case = Instance(seed, n=2 + seed % 9)
        one, two = case.best(0, [1]), case.best(0, [2])
        low, high = ap.preference_range(case.data, affinity="precomputed", exact=True)
        assert low == (pytest.approx(one - two) if one > -np.inf else one)
        assert high == case.matrix[~np.eye(case.n, dtype=bool)].max()
        assert ap.preference_range(case.data, affinity="precomputed")[0] <= low + 1e-12


def test_the_exact_range_of_many_points_skips_no_pair_that_matters():
    points = blobs(300)
    matrix = -cdist(points, points)
    two = max(np.maximum(matrix, column[:, None]).sum(axis=0).max() for column in matrix.T)
    low, _ = ap.preference_range(points, power=1, exact=True)
    assert low == pytest.approx(matrix.sum(axis=0).max() - two)


def test_every_copy_counts_in_the_range():
    points = blobs(100)[np.random.default_rng(0).integers(100, size=200)]
    matrix = -cdist(points, points)
    best = np.sort(np.sort(matrix)[:, -2])
    expected = matrix.sum(axis=0).max() - best[2:].sum(), 0
    assert ap.preference_range(points, power=1) == pytest.approx(expected)


def test_one_point_has_no_range():
    with pytest.raises(ValueError, match="at least two points"):
        ap.preference_range([[1.0, 2.0]])


def test_a_path_gives_what_separate_calls_give_in_the_order_asked():
    points, preferences = blobs(400), [-30, -300, -3]
    for result, preference in zip(
        ap.preference_path(points, preferences), preferences, strict=True
    ):
        assert result.preference == preference
        assert result.labels.tolist() == ap.cluster(points, preference=preference).labels.tolist()


@pytest.mark.parametrize("dimensions", [2, 20])
def test_the_default_path_runs_from_few_clusters_to_many(dimensions):
    counts = [result.n_clusters for result in ap.preference_path(blobs(200, dimensions))]
    assert 2 <= counts[0] <= 4
    assert counts[-1] >= 30


def test_the_default_path_of_a_graph_does_not_dwell_on_its_fewest_clusters():
    graph = ap.similarity.nearest(np.random.default_rng(0).random((1500, 2)), 4)
    counts = [result.n_clusters for result in ap.preference_path(graph, affinity="precomputed")]
    assert len(set(counts)) >= 17


def test_a_preference_below_the_similarity_of_copies_draws_no_warning():
    assert ap.cluster([[1]] * 4 + [[4]] * 4, preference=-2).exemplars.tolist() == [0, 4]


def test_a_path_takes_forbidden_links_weights_and_options():
    case = Instance(28, n=30)
    path = ap.preference_path(case.data, certify=True, refine="swap", **case.options)
    assert path[0].n_clusters < path[-1].n_clusters
    assert all(result.gap >= 0 for result in path)


@pytest.mark.parametrize("preferences", [-1.0, [[-1.0]], [np.nan], [-np.inf], ["low"]])
def test_bad_preferences_are_refused(preferences):
    with pytest.raises(ValueError, match="preferences must be a sequence of finite numbers"):
        ap.preference_path(blobs(10), preferences)


def test_a_path_refuses_a_count():
    with pytest.raises(ValueError, match="n_clusters does not apply"):
        ap.preference_path(blobs(10), n_clusters=2)
