"""Identical points, and the weights that stand for them."""

import numpy as np
import pytest
from brute_force import best_net, blobs
from numpy.testing import assert_array_equal
from oracle import negative_squares

import affinityprop as ap

FORMS = {
    "points": lambda points: {"data": points},
    "matrix": lambda points: {"data": negative_squares(points), "affinity": "precomputed"},
    "kernel": lambda points: {
        "data": np.exp(negative_squares(points) / 50),
        "affinity": "precomputed",
    },
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
@pytest.mark.parametrize("n", [20, 220])
def test_copies_share_their_outputs_and_the_first_is_the_exemplar(form, n):
    original = np.random.default_rng(n).integers(n, size=4 * n)
    result = ap.cluster(**form(blobs(n)[original]))
    first = (original[:, None] == original).argmax(axis=1)
    for values in (result.labels, result.evidence, result.similarity, result.margin):
        assert_array_equal(values, values[first])
    assert_array_equal(first[result.exemplars], result.exemplars)


@each_form
@pytest.mark.parametrize("seed", range(6))
def test_at_a_given_preference_weights_act_as_repeated_rows(form, seed):
    points = blobs(40 * (1 + seed), seed=seed)
    weights = np.random.default_rng(seed).integers(0, 5, len(points))
    original = np.repeat(np.arange(len(points)), weights)
    repeated = ap.cluster(**form(points[original]))
    weighted = ap.cluster(**form(points), sample_weight=weights, preference=repeated.preference)
    assert_array_equal(weighted.exemplars, original[repeated.exemplars])
    assert_array_equal(weighted.labels[original], repeated.labels)
    assert weighted.net_similarity == pytest.approx(repeated.net_similarity, 1e-12)


@each_form
def test_a_point_without_weight_joins_its_nearest_exemplar_and_is_never_one(form):
    points = blobs(80)
    weights = np.ones(80)
    weights[weightless := ap.cluster(**form(points)).exemplars] = 0
    result = ap.cluster(**form(points), sample_weight=weights)
    assert not set(weightless) & set(result.exemplars)
    assert_array_equal(result.labels, negative_squares(points)[:, result.exemplars].argmax(axis=1))


@each_form
@pytest.mark.parametrize("n", [1, 2, 7, 400])
def test_equal_points_are_one_cluster(form, n):
    result = ap.cluster(**form(np.full((n, 2), 3.0)))
    assert result.converged
    assert result.exemplars.tolist() == [0]


def test_zero_and_minus_zero_are_copies():
    result = ap.cluster([[0.0], [-0.0], [5], [5]], preference_quantile=1)
    assert result.labels.tolist() == [0, 0, 1, 1]


def test_among_copies_the_best_preference_is_the_exemplar():
    result = ap.cluster([[0], [0], [0], [9]], preference=[-np.inf, -5, -1, -2])
    assert result.exemplars.tolist() == [2, 3]
    assert result.net_similarity == -3


@pytest.mark.parametrize("diagonal", [0, -np.inf, -100])
def test_copies_in_a_matrix_are_merged_whatever_stands_on_its_diagonal(diagonal):
    matrix = negative_squares([1] * 4 + [4] * 4 + [5])
    np.fill_diagonal(matrix, diagonal)
    result = ap.cluster(matrix, affinity="precomputed", preference=-2)
    assert (result.exemplars.tolist(), result.net_similarity) == ([0, 4], -5)


def test_points_that_are_interchangeable_but_far_apart_stay_apart():
    assert (
        ap.cluster(np.eye(5) - 1, affinity="precomputed", preference=[-0.5] * 4 + [-2]).n_clusters
        == 4
    )


def test_the_textbook_rules_take_copies_as_given():
    result = ap.cluster([[0], [0], [1], [7], [8], [9]], preference=-10, keep_messages=True)
    assert result.responsibility.shape == (6, 6)
    assert result.evidence[0] * result.evidence[1] < 0


def mostly_zero(seed, n=8):
    """Match scores, in which most records match nothing."""
    generator = np.random.default_rng(seed)
    scores = np.triu(generator.integers(1, 10, (n, n)) * (generator.random((n, n)) < 0.12), 1)
    return (scores + scores.T).astype(float)


@pytest.mark.filterwarnings("ignore:data looks like distances", "ignore:preference is above")
@pytest.mark.parametrize("options", [{"preference": 3}, {"preference": -1}, {"n_clusters": 6}])
def test_rows_that_match_nothing_are_no_copies_and_the_bound_covers_them(options):
    for seed in range(25):
        scores = mostly_zero(seed)
        result = ap.cluster(scores, affinity="precomputed", certify=True, refine="swap", **options)
        best = best_net(scores, result.preference, options.get("n_clusters"))
        assert result.net_similarity == pytest.approx(best)
        assert result.upper_bound >= best - 1e-9


def test_copies_that_each_gain_by_standing_alone_are_split():
    result = ap.cluster([[0.0], [0], [0], [5]], preference=[1, 1, -2, -1], certify=True)
    assert result.exemplars.tolist() == [0, 1, 3]
    assert result.net_similarity == 1 == pytest.approx(result.upper_bound)


def test_at_a_count_copies_are_split_where_a_far_point_is_better_left_out():
    rules = ap.Constraints(min_similarity=-5, outliers=True)
    matrix = [[0, -1, -100], [-1, 0, -100], [-100, -100, 0]]
    result = ap.cluster(
        matrix, affinity="precomputed", preference=[0, 0, -50], n_clusters=2, constraints=rules
    )
    assert result.labels.tolist() == [0, 1, -1]


def test_kept_messages_of_rows_without_weight_count_against_the_memory():
    with pytest.raises(MemoryError, match="max_memory"):
        ap.cluster(
            blobs(5000), sample_weight=np.arange(5000) < 50, keep_messages=True, max_memory=5e7
        )
