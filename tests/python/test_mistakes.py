"""The usual mistakes are pointed out, and ordinary input is left in peace."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def point_sets():
    generator = np.random.default_rng(0)
    for n, dimensions in [(12, 3), (30, 5), (60, 300), (200, 20)]:
        yield generator.random((n, dimensions))
    yield load_digits().data[:100]


POINT_SETS = pytest.mark.parametrize("points", list(point_sets()), ids=lambda x: str(x.shape))
PLANE = np.random.default_rng(1).random((30, 2))
KERNEL = np.exp(-cdist(PLANE, PLANE))


def without_diagonal(matrix):
    return matrix - np.diag(np.diag(matrix))


@POINT_SETS
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
def test_distances_passed_as_similarities_warn(points, metric):
    with pytest.warns(UserWarning, match="looks like distances.*Pass -data"):
        ap.cluster(cdist(points, points, metric), affinity="precomputed", max_iter=1)


@pytest.mark.parametrize(
    "distances",
    [
        (20 * cdist(PLANE, PLANE)).astype(int),
        sparse.csr_array(cdist(PLANE, PLANE)),
        kneighbors_graph(PLANE, 12, mode="distance"),
    ],
    ids=["cut to integers", "sparse", "neighbours"],
)
def test_rounded_and_sparse_distances_warn(distances):
    with pytest.warns(UserWarning, match="looks like distances"):
        ap.cluster(distances, affinity="precomputed", max_iter=1)


@POINT_SETS
def test_a_graph_of_positive_similarities_does_not_warn(points, recwarn):
    graph = kneighbors_graph(points, 10, mode="distance")
    lengths = graph.data / graph.data.mean()
    for values in (np.exp(-lengths), 1 / lengths, lengths.max() - lengths, np.ones_like(lengths)):
        graph.data = values
        ap.cluster(graph, affinity="precomputed", max_iter=1)
    assert [w.message for w in recwarn if w.category is UserWarning] == []


def test_a_callable_that_returns_distances_warns():
    with pytest.warns(UserWarning, match="return distances.*Negate it"):
        ap.cluster(PLANE, affinity=cdist, max_iter=1)


@POINT_SETS
def test_similarities_do_not_warn_even_with_a_zero_diagonal(points, recwarn):
    squares = cdist(points, points, "sqeuclidean")
    neighbours = kneighbors_graph(points, 3).toarray()
    noise = np.random.default_rng(0).random(squares.shape)
    for matrix in (
        -squares,
        cosine_similarity(points),
        np.exp(-squares / squares.mean()),
        1 / (1 + np.sqrt(squares)),
        neighbours + neighbours.T,
        noise * noise.T,
    ):
        ap.cluster(matrix, affinity="precomputed", max_iter=1)
        ap.cluster(without_diagonal(matrix), affinity="precomputed", max_iter=1)
    assert [w.message for w in recwarn if w.category is UserWarning] == []


@pytest.mark.parametrize(
    "form", [np.asarray, np.float32, np.ndarray.tolist, pd.DataFrame, sparse.coo_array]
)
def test_a_matrix_passed_as_points_warns_at_the_callers_line(form):
    with pytest.warns(UserWarning, match='pass affinity="precomputed"') as caught:
        ap.AffinityPropagation().fit(form(KERNEL))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "points",
    [
        np.random.default_rng(0).random((30, 30)),
        1.8e9 + np.random.default_rng(0).random((30, 30)),
        load_digits().data[:64],
        np.eye(30),
        np.ones((30, 30)),
        sparse.eye(30),
        sparse.random(30, 30, 0.2, random_state=0),
        [[0, 1], [1, 0]],
    ],
)
def test_points_that_happen_to_be_square_do_not_warn(points, recwarn):
    ap.cluster(points, max_iter=1)
    assert [w.message for w in recwarn if w.category is UserWarning] == []


@pytest.mark.parametrize("preference", [0, 5, np.linspace(1, 2, 30)])
def test_a_preference_above_every_similarity_warns(preference):
    with pytest.warns(UserWarning, match="above every similarity.*Lower it"):
        assert ap.cluster(PLANE, preference=preference).n_clusters == 30


def test_a_high_preference_does_not_warn_unless_the_user_put_it_above_everything(recwarn):
    assert ap.cluster(PLANE, preference_quantile=1).n_clusters == 30
    ap.cluster(PLANE, preference=np.where(np.arange(30) < 3, 100, -1))
    ap.cluster(KERNEL, affinity="precomputed", preference=0.9)
    ap.cluster([[3.0]], preference=1)
    assert not recwarn


DIGITS = load_digits().data[:600]


def neighbour_graphs():
    for count in (3, 15, 40):
        graph = kneighbors_graph(DIGITS, count, mode="distance")
        yield graph
    yield graph.power(2)
    yield graph.maximum(graph.T)
    yield kneighbors_graph(DIGITS, 10, mode="distance", metric="cosine", include_self=True)
    yield radius_neighbors_graph(DIGITS, 25, mode="distance")


@pytest.mark.parametrize("graph", list(neighbour_graphs()))
def test_neighbour_distances_warn_in_many_dimensions_too(graph):
    with pytest.warns(UserWarning, match="looks like distances"):
        ap.cluster(graph, affinity="precomputed", max_iter=1)
    ap.cluster(graph, affinity="distances", max_iter=1)
    graph.data = 1 / (1 + graph.data)
    ap.cluster(graph, affinity="precomputed", max_iter=1)


def test_similarities_passed_as_distances_warn():
    with pytest.warns(UserWarning, match="looks like similarities"):
        ap.cluster(KERNEL, affinity="distances", max_iter=1)


@pytest.mark.parametrize(
    ("edges", "affinity"),
    [
        (sparse.coo_array(np.triu(KERNEL, 1)), "precomputed"),
        (sparse.coo_array(np.tril(1 - KERNEL)), "distances"),
        (np.triu(KERNEL, 1)[np.ix_(*[np.arange(30) * 7 % 30] * 2)], "precomputed"),
        (np.where(np.tri(30), KERNEL, -np.inf), "precomputed"),
    ],
)
def test_edges_listed_once_warn(edges, affinity):
    with pytest.warns(UserWarning, match="no link in data has its reverse.*symmetric"):
        ap.cluster(edges, affinity=affinity, max_iter=1)


def test_links_that_are_meant_to_run_one_way_do_not_warn():
    pairs = np.array([[0, 3], [1, 3], [2, 4], [1, 4]])
    sides = sparse.coo_array((-np.ones(4), pairs.T), (5, 5))
    for graph, preference in [
        (sides, [-np.inf] * 3 + [-2] * 2),
        (ap.similarity.from_pairs(pairs, directed=True), -2),
    ]:
        found = ap.cluster(graph, affinity="precomputed", preference=preference)
        assert found.exemplars.tolist() == [3, 4]


def test_radians_warn():
    places = np.radians(np.random.default_rng(0).uniform([-60, -180], [70, 180], (30, 2)))
    with pytest.warns(UserWarning, match="looks like radians"):
        ap.cluster(places, affinity="haversine")
    with pytest.warns(UserWarning, match="looks like radians"):
        ap.choose_sites(places, places[:5], affinity="haversine", n_sites=2)
