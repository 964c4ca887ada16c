import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, blobs
from scipy.spatial.distance import cdist

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE)

POINTS = blobs(600)


@pytest.mark.parametrize("options", [{}, {"refine": "swap", "certify": True}, {"sweeps": 3}])
def test_named_candidates_act_as_barring_the_others(options):
    candidates, preference = np.arange(0, 600, 10), np.full(600, -np.inf)
    preference[candidates] = -50
    named = ap.cluster(POINTS, preference=-50, candidates=candidates, **options)
    barred = ap.cluster(POINTS, preference=preference, refine=options.get("refine", "medoid"))
    assert named.exemplars.tolist() == barred.exemplars.tolist()
    counted = ap.cluster(POINTS, n_clusters=20, candidates=candidates, **options)
    assert set(counted.exemplars) <= set(candidates)


def test_a_named_candidate_stands_for_its_copies():
    assert ap.cluster([[0], [0], [9], [9]], candidates=[1, 3]).exemplars.tolist() == [1, 3]


def test_refinement_leaves_the_sample_and_nears_the_exact_answer():
    exact, leveraged = ap.cluster(POINTS), ap.cluster(POINTS, candidates=60)
    assert leveraged.preference == exact.preference
    assert leveraged.net_similarity > ap.cluster(POINTS, candidates=60, refine=None).net_similarity
    assert leveraged.net_similarity == pytest.approx(exact.net_similarity, rel=0.02)
    nearest = cdist(POINTS, POINTS[leveraged.exemplars]).argmin(axis=1)
    assert leveraged.labels.tolist() == nearest.tolist()


@pytest.mark.parametrize("options", [{"preference": -5}, {"n_clusters": 25}])
def test_more_sweeps_improve_one_objective(options):
    results = [ap.cluster(POINTS, candidates=50, sweeps=sweeps, **options) for sweeps in (1, 2, 5)]
    assert len({result.preference for result in results}) == 1
    assert results[0].net_similarity <= results[1].net_similarity <= results[2].net_similarity
    assert results[0].net_similarity < results[2].net_similarity


def test_a_share_is_the_same_as_its_count():
    by_share, by_count = (ap.cluster(POINTS, candidates=size) for size in (0.1, 60))
    assert by_share.labels.tolist() == by_count.labels.tolist()


def test_points_that_miss_the_sample_still_get_an_exemplar():
    for seed in (4, 5, 20, 29):
        case = Instance(seed, n=30)
        result = ap.cluster(case.data, preference=-3, candidates=2, sweeps=2, **case.options)
        assert result.net_similarity == pytest.approx(case.net(result.exemplars, -3))
        assert np.isfinite(result.net_similarity)


def test_swaps_among_candidates_need_little_memory():
    result = ap.cluster(blobs(8000), candidates=60, refine="swap", max_memory=30e6)
    assert len(result.labels) == 8000


@pytest.mark.parametrize("candidates", [0, 0.0, 1.5, True, [600], [-1], [0.5], [[1]], "all"])
def test_bad_candidates_are_refused(candidates):
    with pytest.raises(ValueError, match="candidates must be"):
        ap.cluster(POINTS, candidates=candidates)


def test_a_count_above_the_candidates_is_refused():
    with pytest.raises(ValueError, match="n_clusters=20 is more than the 10 distinct candidates"):
        ap.cluster(POINTS, candidates=10, n_clusters=20)


def test_a_mask_names_candidates():
    points = np.random.default_rng(0).normal(size=(100, 2))
    mask = points[:, 0] > 0
    by_mask, by_rows = (ap.cluster(points, candidates=each) for each in (mask, mask.nonzero()[0]))
    assert by_mask.exemplars.tolist() == by_rows.exemplars.tolist()
