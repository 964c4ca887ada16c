"""Each affinity against its own matrix, computed the plain way."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, euclidean, pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

import affinityprop as ap
from affinityprop import _checks, _core
from affinityprop._affinities import make_source
from affinityprop._blocks import SCIPY_METRICS, _first_equal

SCIPY_NAMES = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "cosine": "cosine",
    "correlation": "correlation",
}


def blobs(n, dimensions=6, seed=0):
    generator = np.random.default_rng(seed)
    centres = 3 * generator.standard_normal((8, dimensions))
    return centres[generator.integers(8, size=n)] + generator.standard_normal((n, dimensions))


def sparse_blobs(n):
    points = blobs(n, 40)
    return np.where(np.abs(points) > 3, points, 0)


def words(n, seed=0):
    generator = np.random.default_rng(seed)
    return ["".join(generator.choice(list("abcдé字"), generator.integers(9))) for _ in range(n)]


@cache
def edit_distance(a, b):
    if not a or not b:
        return len(a + b)
    both = edit_distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(both, 1 + edit_distance(a[1:], b), 1 + edit_distance(a, b[1:]))


def matrix_of(data, affinity, power=None):
    source = make_source(data, affinity, power, _core.Runtime(1, np.inf))
    everyone = np.arange(len(source.similarity))
    return source.similarity.block(everyone, everyone)


def assert_clusters_like(matrix, data, **options):
    found = ap.cluster(data, **options)
    expected = ap.cluster(matrix, affinity="precomputed")
    assert_allclose(found.preference, expected.preference, rtol=1e-9)
    assert_array_equal(found.exemplars, expected.exemplars)
    assert_array_equal(found.labels, expected.labels)
    assert_allclose(found.net_similarity, expected.net_similarity, rtol=1e-9)


@pytest.mark.parametrize("n", [30, 400])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("affinity", SCIPY_NAMES)
def test_a_distance_gives_the_clusters_of_its_matrix(affinity, container, n):
    points = sparse_blobs(n)
    matrix = -(cdist(points, points, SCIPY_NAMES[affinity]) ** (1 + (affinity == "euclidean")))
    assert_clusters_like(matrix, container(points), affinity=affinity)


@pytest.mark.parametrize("power", [0.5, 1, 3])
@pytest.mark.parametrize("container", [np.asarray, sparse.coo_matrix])
@pytest.mark.parametrize("affinity", SCIPY_NAMES)
def test_power_is_the_exponent_on_the_distance(affinity, container, power):
    points = sparse_blobs(50)
    expected = -(cdist(points, points, SCIPY_NAMES[affinity]) ** power)
    np.fill_diagonal(expected, 0)
    assert_allclose(matrix_of(container(points), affinity, power), expected, rtol=1e-10)


def test_haversine_gives_the_clusters_of_its_matrix_in_kilometres():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 360], (400, 2))
    matrix = -6371.0088 * haversine_distances(np.radians(places))
    assert_clusters_like(matrix, places, affinity="haversine")


def test_the_poles_and_the_date_line_are_each_one_place():
    matrix = matrix_of([[90, 0], [90, 77], [10, 180], [10, -180]], "haversine")
    assert matrix[0, 1] == matrix[2, 3] == 0


def test_levenshtein_counts_edits_of_empty_and_non_latin_strings():
    strings = ["", "a\0", "a", "🙂", *words(30)]
    expected = [[-(edit_distance(a, b) ** 2) for b in strings] for a in strings]
    assert_array_equal(matrix_of(strings, "levenshtein", 2), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_levenshtein_gives_the_clusters_of_its_matrix():
    strings = words(400)
    assert_clusters_like(matrix_of(strings, "levenshtein"), strings, affinity="levenshtein")


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("affinity", "level"), [("cosine", 0), ("correlation", 0.1)])
def test_rows_without_a_direction_are_copies_at_distance_one(affinity, level, container):
    points = np.array([[0, 0, 0], [level] * 3, [1, 2, 0], [1e5, 1e5, 1e5 + 1]])
    assert_allclose(matrix_of(container(points), affinity)[:2], [[0, 0, -1, -1]] * 2, rtol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("affinity", ["cosine", "correlation"])
def test_angles_survive_any_scale(affinity, scale, container):
    points = sparse_blobs(20)
    assert_allclose(matrix_of(container(points * scale), affinity), matrix_of(points, affinity))


@pytest.mark.parametrize("affinity", ["euclidean", "manhattan", "correlation"])
def test_sparse_points_far_from_the_origin_keep_their_digits(affinity):
    points = 1.8e9 + np.round(100 * blobs(30))
    expected = matrix_of(points - 1.8e9, affinity)
    assert_allclose(matrix_of(sparse.csr_array(points), affinity), expected, rtol=1e-4)


@pytest.mark.parametrize("affinity", SCIPY_NAMES)
def test_sparse_features_are_never_densified(affinity):
    narrow = sparse.csr_array(sparse_blobs(200))
    wide = sparse.csr_array((narrow.data, narrow.indices * 2**25, narrow.indptr), (200, 2**31 - 1))
    # Over so many zeros, every mean vanishes.
    expected = ap.cluster(narrow, affinity="cosine" if affinity == "correlation" else affinity)
    assert_array_equal(ap.cluster(wide, affinity=affinity).labels, expected.labels)


@pytest.mark.parametrize("affinity", SCIPY_NAMES)
def test_a_sparse_pair_has_the_same_bits_in_any_block(affinity):
    points = sparse.csr_array(sparse_blobs(1500))
    similarity = make_source(points, affinity, None, _core.Runtime(1, np.inf)).similarity
    whole, some = matrix_of(points, affinity), np.array([1499, 7, 800])
    assert_array_equal(similarity.block(some, some), whole[np.ix_(some, some)])
    assert_array_equal(whole, whole.T)


def test_sparse_rows_are_copies_whatever_zeros_they_store():
    points = sparse.csr_array(([1.0, 0, 1, 2], [0, 1, 0, 1], [0, 2, 3, 4]), (3, 2))
    evidence = ap.cluster(points).evidence
    assert evidence[0] == evidence[1] > 0


def test_sparse_results_do_not_depend_on_the_threads():
    points = sparse.csr_array(sparse_blobs(700))
    one, three = (ap.cluster(points, affinity="cosine", n_threads=n) for n in (1, 3))
    assert_array_equal(one.evidence, three.evidence)


def uphill(a, b):
    """Asymmetric, and forbids the longest links."""
    distances = cdist(a, b, "sqeuclidean")
    return np.where(distances < 150, -distances - np.maximum(0, b[:, 0] - a[:, :1]), -np.inf)


@pytest.mark.parametrize("n", [20, 200, 700])
def test_a_callable_gives_the_clusters_of_its_matrix(n):
    points = blobs(n)
    assert_clusters_like(uphill(points, points), points, affinity=uphill)


def test_a_callable_is_asked_for_few_large_blocks_and_never_for_the_whole():
    points, sizes = blobs(2000), []

    def counting(a, b):
        sizes.append(len(a) * len(b))
        return -cdist(a, b, "sqeuclidean")

    tracemalloc.start()
    ap.cluster(points, affinity=counting)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000**2 / 4
    assert sum(sizes) < 5 * 2000**2
    assert np.mean(sizes) > 1000


def test_a_callable_may_take_sets_and_their_copies_are_merged():
    baskets = [{1, 2}, {1, 2, 3}, {1, 2}, {7, 8, 9}, {7, 8}, {7, 8, 9}]

    def jaccard(left, right):
        return [[len(a & b) / len(a | b) for b in right] for a in left]

    result = ap.cluster(baskets, affinity=jaccard, preference=0)
    assert_array_equal(result.exemplars[result.labels], [0, 0, 0, 3, 3, 3])
    assert result.evidence[0] == result.evidence[2]


@pytest.mark.parametrize(
    "data",
    [
        [[0, 1], [5], [0, 1]],
        [np.arange(2), np.arange(3), np.arange(2)],
        [[0.0, 1], [1, 0], [-0.0, 1]],
        np.eye(2)[[0, 1, 0], :, None],
        [["a", 1], ["b", 1], ["a", 1]],
        sparse.csc_array(np.eye(2)[[0, 1, 0]]),
    ],
)
def test_equal_items_of_any_kind_are_copies_under_a_callable(data):
    assert_array_equal(_first_equal(_checks.items(data)), [0, 1, 0])


@pytest.mark.parametrize("calls", [0, 70, 150])
def test_an_exception_in_a_callable_arrives_intact(calls):
    error, countdown = KeyError("mine"), iter(range(calls))

    def failing(a, b):
        if next(countdown, None) is None:
            raise error
        return uphill(a, b)

    with pytest.raises(KeyError) as caught:
        ap.cluster(blobs(700), affinity=failing)
    assert caught.value is error


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: [0.0], r"must return .* shape \(5, 5\), but it returned shape \(1,\)"),
        (lambda u, v: -np.abs(u - v).sum(), r"one pair.*f\(u, v\) for v in B"),
        (euclidean, "one pair"),
        (lambda a, b: np.where(b.T + a == 7, np.nan, 0), "NaN at row 3, column 4"),
        (lambda a, b: [["x"] * len(b)] * len(a), "must hold real numbers"),
    ],
)
def test_a_bad_block_from_a_callable_is_described(function, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(np.arange(5)[:, None], affinity=function)


@pytest.mark.parametrize("metric", [*SCIPY_METRICS, "cityblock", "minkowski", "sqeuclidean"])
def test_a_metric_of_scipys_is_that_distance_in_every_block(metric):
    points = np.abs(blobs(300, 30))
    if metric in ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"):
        points = points > 2
    expected, apart = -(squareform(pdist(points, metric)) ** 2), ~np.eye(300, dtype=bool)
    model = ap.AffinityPropagation(affinity=metric, power=2).fit(points)
    assert_allclose(model.affinity_matrix_[apart], expected[apart], rtol=1e-9)
    assert_allclose(model.transform(points[:3]).max(axis=1), model.result_.similarity[:3])


def test_a_metric_of_scipys_gives_the_clusters_of_its_matrix():
    points = blobs(400)
    assert_clusters_like(-cdist(points, points, "canberra"), points, affinity="canberra")


@pytest.mark.parametrize("metric", ["dice", "braycurtis", "seuclidean", "mahalanobis"])
def test_empty_rows_and_constant_columns_have_defined_distances(metric):
    matrix = matrix_of([[0, 0], [0, 0], [1, 0]], metric)
    assert matrix[0, 1] == 0 > matrix[0, 2] > -np.inf


PEOPLE = {
    "age": [20, 30, None, 60],
    "plan": ["a", "a", "b", None],
    "member": [True, False, True, True],
    "town": ["x", "y", "y", "x"],
}


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda table: list(zip(*table.values(), strict=True))]
)
def test_gower_averages_over_the_columns_that_both_rows_have(form):
    expected = [(0.25 + 2) / 4, 2 / 3, 1 / 3, 2 / 3, (0.75 + 2) / 3, 1 / 2]
    assert_allclose(matrix_of(form(PEOPLE), "gower"), -squareform(expected))


@pytest.mark.parametrize("levels", [3, 150])
def test_gower_counts_a_category_once_however_many_levels_it_has(levels):
    sizes, kinds = np.random.default_rng(0).random(200), np.arange(200) % levels
    table = pd.DataFrame({"size": sizes, "kind": kinds.astype(str)})
    expected = abs(sizes[:, None] - sizes) / np.ptp(sizes) + (kinds[:, None] != kinds)
    assert_allclose(matrix_of(table, "gower"), -expected / 2)


def test_gower_takes_dates_as_numbers_and_coded_categories_as_categories():
    table = pd.DataFrame(
        {"day": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"]), "zip": [1, 2, 9]}
    )
    for days in (table["day"], table["day"].dt.date):
        found = matrix_of(table.astype({"zip": "category"}).assign(day=days), "gower")
        assert_allclose(found, -squareform([1.25, 2, 1.75]) / 2)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 2, 5, None], "Int64"),
        pd.to_timedelta([1, 2, 5, None], "D"),
        pd.to_datetime([1, 2, 5, None], unit="D"),
    ],
    ids=["integers", "durations", "dates"],
)
def test_gower_reads_objects_as_it_reads_their_column(column):
    table = pd.DataFrame({"value": column, "kind": "same"})
    scalars = [[value, "same"] for value in table.value.to_numpy()]
    for data in (table, table.astype(object), table.to_numpy(), scalars):
        assert_allclose(matrix_of(data, "gower"), -squareform([0.25, 1, 0, 0.75, 0, 0]) / 2)


def test_gower_compares_new_rows_by_the_ranges_of_the_training_data():
    table = pd.DataFrame({"age": [20, 24, 30, 50, 57, 60], "plan": list("aaabbb")})
    model = ap.AffinityPropagation(affinity="gower", n_clusters=2).fit(table)
    assert model.cluster_centers_.tolist() == [[24, "a"], [57, "b"]]
    found = model.transform(pd.DataFrame({"age": [44], "plan": ["new"]}))
    assert_allclose(found, [[-(20 / 40 + 1) / 2, -(13 / 40 + 1) / 2]])
