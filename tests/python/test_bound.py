from itertools import combinations

import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, blobs
from sklearn.datasets import load_digits

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE, "ignore:no link in data has its reverse")


@pytest.mark.parametrize("options", [{}, {"candidates": 2, "refine": None}])
def test_no_clustering_beats_the_bound(options):
    slack = []
    for seed in range(96):
        case = Instance(seed, n=8)
        if seed % 3 == 0 and not seed & 4:
            case.preference[:3] = -np.inf
        result = ap.cluster(
            case.data, preference=case.preference, certify=True, **case.options, **options
        )
        slack.append(result.upper_bound - case.best(case.preference))
    assert min(slack) >= -1e-13
    assert np.median(slack) < 1e-4


def test_with_a_count_the_bound_is_over_clusterings_of_that_size():
    slack = []
    for seed in range(96):
        case, k = Instance(seed), 1 + seed % 7
        if case.best(0, [k]) > -np.inf:
            result = ap.cluster(case.data, n_clusters=k, certify=True, **case.options)
            slack.append(result.upper_bound - case.best(result.preference, [k]))
    assert min(slack) >= -1e-12
    assert np.median(slack) < 1e-4


@pytest.mark.parametrize("k", [1, 3])
def test_the_bound_is_over_all_points_with_a_sample_and_over_the_candidates_that_are_named(k):
    case = Instance(0)
    options = {"n_clusters": k, "refine": None, "certify": True, **case.options}
    sampled = ap.cluster(case.data, candidates=3, **options)
    assert case.best(sampled.preference, [k]) <= sampled.upper_bound + 1e-12
    named = ap.cluster(case.data, candidates=[0, 1, 2], **options)
    best = max(case.net(chosen, named.preference) for chosen in combinations(range(3), k))
    assert named.upper_bound == pytest.approx(best)


def test_the_gap_on_digits_is_below_one_percent():
    result = ap.cluster(load_digits().data, certify=True)
    assert 0 <= result.gap < 0.01
    assert result.gap == (result.upper_bound - result.net_similarity) / -result.net_similarity


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_the_gap_does_not_depend_on_the_unit(scale):
    assert ap.cluster(scale * blobs(600), refine="swap", certify=True).gap < 0.002


def test_certifying_changes_nothing_else():
    plain, certified = (ap.cluster(blobs(400), certify=certify) for certify in (False, True))
    assert plain.upper_bound is None
    assert plain.labels.tolist() == certified.labels.tolist()


@pytest.mark.parametrize("points", [np.zeros((1, 2)), np.ones((5, 2)), np.eye(2, 3)])
def test_trivial_inputs_are_proven_optimal(points):
    result = ap.cluster(points, certify=True)
    assert result.upper_bound == pytest.approx(result.net_similarity)
