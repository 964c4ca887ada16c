"""The median and the quantiles of the similarities."""

import numpy as np
import pytest
from brute_force import blobs
from oracle import as_graph, negative_squares
from scipy import sparse

import affinityprop as ap

POINTS = blobs(301)
MATRIX = negative_squares(POINTS)
NEAR = np.where(MATRIX > -30, MATRIX, -np.inf)


def preference(data, q=None, **options):
    affinity = "precomputed" if np.shape(data)[1] > 2 else "euclidean"
    return ap.cluster(data, affinity=affinity, preference_quantile=q, **options).preference


@pytest.mark.parametrize("q", [None, 0, 0.1, 0.9])
@pytest.mark.parametrize(
    ("data", "values"),
    [
        (POINTS, MATRIX),
        (MATRIX, MATRIX),
        (NEAR, NEAR[-np.inf < NEAR]),
        (as_graph(NEAR), as_graph(NEAR).data),
    ],
    ids=["points", "matrix", "forbidden", "graph"],
)
def test_the_preference_is_the_quantile_of_the_finite_similarities(data, values, q):
    assert preference(data, q) == pytest.approx(np.quantile(values, 0.5 if q is None else q), 1e-12)


def test_pairs_count_by_their_weights_and_the_mean_weight_scales_the_median():
    weights = np.random.default_rng(0).integers(0, 4, len(POINTS))
    expected = np.median(negative_squares(np.repeat(POINTS, weights, axis=0)))
    expected *= weights[weights > 0].mean()
    assert preference(POINTS, sample_weight=weights) == pytest.approx(expected, 1e-4)


def test_a_median_that_falls_on_copies_is_taken_over_distinct_points():
    points = np.array([[0.0]] * 20 + [[1], [3]])
    assert preference(points) == preference(negative_squares(points)) == -4


@pytest.mark.parametrize(
    "data",
    [POINTS, np.exp(MATRIX / 50), as_graph(NEAR), POINTS @ POINTS.T],
    ids=["points", "kernel", "graph", "uneven diagonal"],
)
def test_the_unit_of_the_weights_decides_nothing(data):
    weights = np.random.default_rng(0).integers(1, 9, len(POINTS))
    affinity = "euclidean" if data is POINTS else "precomputed"
    found = [
        ap.cluster(data, affinity=affinity, sample_weight=unit * weights).exemplars.tolist()
        for unit in (1, 1 / weights.sum(), 1e5)
    ]
    assert found[0] == found[1] == found[2]


def test_a_preference_has_two_names():
    for name, expected in {"min": MATRIX.min(), "median": np.median(MATRIX)}.items():
        assert ap.cluster(POINTS, preference=name).preference == pytest.approx(expected, 1e-12)
    with pytest.raises(ValueError, match="'min', 'median', not 'mean'"):
        ap.cluster(POINTS, preference="mean")


@pytest.mark.parametrize("form", ["scores", "terms"])
def test_at_the_lowest_similarity_no_point_joins_an_exemplar_that_it_shares_nothing_with(form):
    generator = np.random.default_rng(0)
    rows, terms = np.repeat(np.arange(600), 3), generator.integers(2500, size=1800)
    counts = sparse.csr_array((generator.uniform(1, 2, 1800), (rows, terms)))
    scores = (counts @ counts.T).toarray()
    if form == "scores":
        result = ap.cluster(scores, affinity="precomputed")
    else:
        result = ap.cluster(counts, affinity="cosine")
    assert result.preference == {"scores": 0, "terms": -1}[form]
    assert scores[np.arange(600), result.exemplars[result.labels]].min() > 0
    assert result.n_clusters < 500


def test_at_the_highest_similarity_an_unweighted_graph_gets_few_clusters_whatever_the_seed():
    hubs = np.repeat(np.arange(0, 60, 6), 5)
    leaves = hubs + np.tile(np.arange(1, 6), 10)
    ends = np.r_[hubs, leaves[:-1]], np.r_[leaves, leaves[1:]]
    links = sparse.coo_array((np.ones(len(ends[0])), ends), (60, 60))
    for seed in range(10):
        result = ap.cluster(links + links.T, affinity="precomputed", random_state=seed)
        assert (result.preference, result.n_clusters, result.net_similarity) == (1, 10, 60)
