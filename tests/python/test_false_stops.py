"""A long phase of an oscillation does not pass for an answer."""

import os

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.exceptions import ConvergenceWarning

import affinityprop as ap

CASES = int(os.environ.get("AFFINITYPROP_STRESS", 150)) // 10


@pytest.mark.parametrize("size", [400, 550])
def test_tight_groups_are_not_left_as_single_points(size):
    points, groups = make_blobs(3 * size, centers=3, cluster_std=1e-3, random_state=0)
    result = ap.cluster(points)
    assert (result.converged, result.n_clusters) == (True, 3)
    assert (groups[result.exemplars][result.labels] == groups).all()


def test_a_very_low_preference_gives_one_cluster():
    assert ap.cluster(load_diabetes().data, preference=-1000).n_clusters == 1


@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_equal_similarities_above_the_preference_give_one_cluster(jitter):
    matrix = np.eye(500) - 1 + jitter * np.random.default_rng(0).random((500, 500))
    result = ap.cluster(matrix, affinity="precomputed", preference=-2)
    assert result.net_similarity == pytest.approx(-501, abs=1e-3)


def test_a_run_cut_short_finds_the_drop_that_pays_only_after_a_swap():
    points = make_blobs(60, 2, centers=3, random_state=60)[0]
    assert ap.cluster(points, damping=0.9, max_iter=100).exemplars.tolist() == [6, 19, 36]


@pytest.mark.filterwarnings("ignore:.*the callback stopped it")
@pytest.mark.parametrize("power", [1, 2])
def test_samples_finish_large_clusters_as_well_as_all_swaps_do(power):
    points = make_blobs(3600, centers=4, center_box=(-30, 30), random_state=2)[0]
    points[0] = 1e4  # No sample by weight is likely to hold it.
    options = {"power": power, "preference": -5000, "callback": lambda step: step.iteration == 3}
    result, swapped = ap.cluster(points, **options), ap.cluster(points, refine="swap", **options)
    assert result.n_clusters == 5
    assert result.net_similarity == pytest.approx(swapped.net_similarity, rel=1e-3)


def test_a_run_that_needed_no_help_says_so():
    assert not ap.cluster(make_blobs(300, random_state=0)[0]).oscillated


def hard_case(seed, largest):
    """Clumps, ties, copies, weights and low preferences."""
    random = np.random.default_rng(seed)
    n = int(100 * (largest / 100) ** random.random())
    dimensions, groups = random.choice([1, 2, 2, 3, 8]), random.choice([1, 2, 3, 5, 12])
    widths = 10.0 ** random.choice([-4, -2, -1, 0], groups if random.random() < 0.5 else 1)
    group = random.integers(groups, size=n)
    points = np.resize(widths, groups)[group, None] * random.normal(size=(n, dimensions))
    if random.random() < 0.25:
        points = np.round(8 * points / points.std()) * points.std() / 8
    points += 5 * random.normal(size=(groups, dimensions))[group]
    if random.random() < 0.2:
        points = points[random.integers(n // 2, size=n)]
    options = {"random_state": seed, "power": random.choice([1, 2, 2])}
    if random.random() < 0.3:
        options["sample_weight"] = random.lognormal(0, random.choice([0.5, 2]), n)
    if random.random() < 0.5:
        spread = points.var(axis=0).sum() ** (options["power"] / 2)
        options["preference"] = -spread * 10 ** random.uniform(0, 4)
    return points, options


@pytest.mark.parametrize("seed", range(CASES))
def test_no_default_result_costs_five_percent_more_than_one_with_swaps(seed):
    points, options = hard_case(seed, 1000 if CASES < 50 else 3000)
    swapped = ap.cluster(points, refine="swap", **options)
    assert ap.cluster(points, **options).net_similarity >= 1.05 * swapped.net_similarity


@pytest.mark.parametrize("preference", [-3000, -8000, -20_000])
def test_a_few_large_clusters_in_many_dimensions_are_finished_as_well_as_any_count(preference):
    generator = np.random.default_rng(0)
    points = generator.normal(size=(4000, 10)) + generator.normal(size=(8, 10)).repeat(500, axis=0)
    with pytest.warns(ConvergenceWarning):
        found = ap.cluster(points, preference=preference, max_iter=3)
    counted = (ap.cluster(points, n_clusters=k) for k in range(1, 8))
    best = max(each.similarity.sum() + each.n_clusters * preference for each in counted)
    assert found.net_similarity >= 1.003 * best


def test_a_run_cut_short_finds_the_few_texts_that_are_worth_an_exemplar():
    words = np.random.default_rng(0).integers(16_000, size=3 * 4900)
    texts = sparse.csr_array((np.ones(len(words)), (np.arange(4900).repeat(3), words)))
    options = {"affinity": "cosine", "preference": -3, "max_iter": 3}
    with pytest.warns(ConvergenceWarning):
        found, swapped = (ap.cluster(texts, refine=each, **options) for each in ("medoid", "swap"))
    assert found.net_similarity == pytest.approx(swapped.net_similarity, abs=1)
