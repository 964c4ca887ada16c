"""The helpers that build similarity matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap

X, Y = np.split(np.random.default_rng(0).standard_normal((320, 5)), [300])
DEFINITIONS = {
    "negative_distance": lambda a, b: -cdist(a, b, "sqeuclidean"),
    "gaussian": lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / 2),
    "linear": lambda a, b: a @ b.T,
    "cosine": lambda a, b: 1 - cdist(a, b, "cosine"),
    "correlation": lambda a, b: np.corrcoef(a, b)[: len(a), len(a) :],
}


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_matrix])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_helper_follows_its_definition(name, form):
    helper, definition = getattr(ap.similarity, name), DEFINITIONS[name]
    assert_allclose(helper(form(X)), definition(X, X), atol=1e-12)
    assert_allclose(helper(form(X), form(Y)), definition(X, Y), atol=1e-12)
    assert_allclose(helper(X, form(Y)), definition(X, Y), atol=1e-12)
    with pytest.raises(ValueError, match="same features"):
        helper(form(X), form(Y[:, :2]))


@pytest.mark.parametrize("metric", ["chebyshev", "canberra", lambda a, b: abs(a[0] - b[0])])
def test_negative_distance_takes_scipys_metrics(metric):
    found = ap.similarity.negative_distance(Y, metric=metric, power=3)
    assert_allclose(found, -(cdist(Y, Y, metric) ** 3))


def test_negative_distance_takes_strings():
    found = ap.similarity.negative_distance(
        ["kitten"], ["sitting", ""], metric="levenshtein", power=1
    )
    assert_array_equal(found, [[-3, -6]])


def test_sigma_is_the_gaussians_standard_deviation():
    assert_allclose(ap.similarity.gaussian([[0]], [[3]], sigma=3), np.exp(-0.5))


def test_small_integers_do_not_wrap_around():
    assert ap.similarity.linear(np.array([[200, 200]], np.uint8)) == 80000


def test_a_zero_row_has_a_defined_cosine():
    assert_array_equal(ap.similarity.cosine([[0, 0]], [[0, 0], [3, 4]]), [[1, 0]])


@pytest.mark.parametrize("affinity", ["euclidean", "cosine"])
@pytest.mark.parametrize("dimensions", [2, 5])
def test_nearest_keeps_each_rows_best_links(affinity, dimensions):
    points = X[:, :dimensions]
    matrix = -cdist(points, points, affinity)
    np.fill_diagonal(matrix, -np.inf)
    expected = np.where(matrix >= np.sort(matrix)[:, -7, None], matrix, 0)
    graph = ap.similarity.nearest(points, 7, affinity=affinity, power=1)
    assert graph.nnz == 7 * len(X)
    assert_allclose(graph.toarray(), expected, atol=1e-12)


def test_nearest_stores_the_zero_between_copies_and_no_forbidden_link():
    graph = ap.similarity.nearest([[0], [0], [5]], 1)
    assert (graph.indices.tolist(), graph.data.tolist()) == ([1, 0, 0], [0, 0, -25])
    matrix = [[0, -np.inf], [-2, 0]]
    assert ap.similarity.nearest(matrix, 1, affinity="precomputed").data.tolist() == [-2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ap.similarity.nearest(Y, 20), "n_neighbors must be below the 20 points"),
        (lambda: ap.similarity.nearest(Y, 0), "n_neighbors must be a positive"),
        (lambda: ap.similarity.gaussian(Y, sigma=0), "sigma must be"),
        (lambda: ap.similarity.negative_distance(Y, power=-1), "power must be"),
        (lambda: ap.similarity.negative_distance(sparse.eye(3), metric="dice"), "needs dense"),
        (lambda: ap.similarity.linear([[np.nan]]), "NaN at row 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("power", [2, 1, 3])
def test_many_features_lose_no_digits_to_near_pairs_or_an_offset(power):
    generator = np.random.default_rng(0)
    points = 1e6 + generator.standard_normal((301, 150))
    points[100:200] = points[:100] + np.logspace(-8, 0, 100)[:, None] * points[200:300] / 1e6
    points[-1] = points[0]
    found = ap.similarity.negative_distance(points, power=power)
    assert_allclose(found, -(cdist(points, points) ** power), rtol=1e-11)
    assert_array_equal(found, found.T)
    assert_array_equal(found[0], found[-1])
    assert_allclose(ap.similarity.negative_distance(points, points[:7], power=power), found[:, :7])


def test_many_whole_features_give_whole_squares():
    counts = np.random.default_rng(0).integers(1000, size=(50, 200))
    assert_array_equal(
        ap.similarity.negative_distance(counts), -cdist(counts, counts, "sqeuclidean")
    )


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "braycurtis", "sokalsneath"])
def test_scipys_metrics_cope_with_constant_columns_and_zero_rows_as_cluster_does(metric):
    bits = (np.random.default_rng(0).random((60, 9)) < 0.4).astype(float)
    bits[:2] = bits[:, 0] = 0
    found = ap.similarity.negative_distance(bits, metric=metric, power=1)
    result = ap.cluster(bits, affinity=metric)
    assert found[0, 1] == 0
    assert np.isfinite(found).all()
    assert_allclose(found[np.arange(60), result.exemplars[result.labels]], result.similarity)
