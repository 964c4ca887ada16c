"""The median and the quantiles of the similarities."""

import numpy as np
import pytest
from brute_force import blobs
from oracle import as_graph, negative_squares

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


def test_pairs_count_by_their_weights():
    weights = np.random.default_rng(0).integers(0, 4, len(POINTS))
    expected = np.median(negative_squares(np.repeat(POINTS, weights, axis=0)))
    assert preference(POINTS, sample_weight=weights) == pytest.approx(expected, 1e-12)


def test_a_median_that_falls_on_copies_is_taken_over_distinct_points():
    points = np.array([[0.0]] * 20 + [[1], [3]])
    assert preference(points) == preference(negative_squares(points)) == -4
