"""The forms that precomputed similarities and distances may take."""

import pickle
import tracemalloc
from types import MappingProxyType

import networkx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, squareform

import affinityprop as ap
from affinityprop.similarity import from_pairs

POINTS = np.random.default_rng(0).normal(size=(40, 2))
GAPS = cdist(POINTS, POINTS)
HITS = [("a", "b", 90.0), ("b", "c", 80.0), ("x", "y", 90.0), ("y", "z", 85.0), ("c", "y", 30.0)]


def assert_clusters_like(matrix, data, affinity="precomputed", **options):
    found = ap.cluster(data, affinity=affinity, **options)
    expected = ap.cluster(matrix, affinity="precomputed")
    assert_array_equal(found.exemplars[found.labels], expected.exemplars[expected.labels])
    assert_allclose(found.similarity, expected.similarity)
    assert found.preference == pytest.approx(expected.preference)


@pytest.mark.parametrize("padding", [0, np.nan])
@pytest.mark.parametrize("offset", [0, -1])
@pytest.mark.parametrize("form", [np.asarray, np.transpose, pd.DataFrame])
@pytest.mark.parametrize(("affinity", "sign"), [("precomputed", -1), ("distances", 1)])
def test_a_padded_triangle_is_the_symmetric_matrix(affinity, sign, form, offset, padding):
    triangle = np.where(np.tri(40, k=offset, dtype=bool), sign * GAPS, padding)
    triangle.flags.writeable = False
    assert_clusters_like(-GAPS, form(triangle), affinity)


def test_a_matrix_that_is_nearly_a_triangle_is_read_as_it_is():
    matrix = np.tril(-GAPS)
    matrix[20, 30] = -1
    assert ap.similarity.nearest(matrix, 39, affinity="precomputed")[0, 39] == 0


@pytest.mark.parametrize("power", [1, 2, 0.5])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, squareform, pd.DataFrame])
def test_distances_give_the_clusters_of_their_negation(form, power):
    assert_clusters_like(-(GAPS**power), form(GAPS), "distances", power=power)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.Series])
def test_a_condensed_vector_is_its_square_matrix(form):
    assert_clusters_like(-GAPS, form(-squareform(GAPS)))
    assert ap.cluster(form(squareform(GAPS)), affinity="distances").index is None


@pytest.mark.parametrize("form", [np.asarray, np.tril, squareform])
@pytest.mark.parametrize(("affinity", "sign"), [("distances", 1), ("precomputed", -1)])
def test_matrices_are_read_in_place(form, affinity, sign):
    points = np.random.default_rng(0).normal(size=(600, 2))
    data = form(sign * cdist(points, points))
    tracemalloc.start()
    ap.cluster(data, affinity=affinity)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 3


def test_an_absent_or_infinite_distance_forbids_the_link():
    graph = ap.similarity.nearest(POINTS, 8, power=1)
    assert_clusters_like(-graph.power(2), -graph, "distances", power=2)
    near = np.where(GAPS < 1, GAPS, np.inf)
    assert_clusters_like(-near, near, "distances")


def test_the_zeros_that_pad_blocks_are_no_links():
    graph = ap.similarity.nearest(POINTS, 8)
    assert_clusters_like(graph, graph.tobsr((4, 2)))


@pytest.mark.parametrize(
    ("data", "affinity", "message"),
    [
        (-GAPS, "distances", 'Negative.*affinity="precomputed"'),
        (sparse.csr_array([[0, 1], [np.nan, 0]]), "distances", "NaN at row 1, column 0"),
        (
            pd.DataFrame([[0, 1, 2], [1, 0, None], [2, 3, 0]], list("abc"), list("abc")),
            "distances",
            r"row 1 \('b'\), column 'c'",
        ),
        (-np.ones(6), "distances", 'Negative.*affinity="precomputed"'),
        (np.ones(7), "distances", r"n \(n - 1\) / 2"),
        (squareform(GAPS), "euclidean", 'affinity="distances" if it comes from pdist'),
        (np.ones((9, 3)), "precomputed", "square.*from_pairs"),
        (GAPS[:, :9], "distances", "square.*choose_sites"),
        (HITS, "precomputed", "from_pairs"),
        (pd.DataFrame(HITS), "distances", "from_pairs.*distances=True"),
        (pd.DataFrame(HITS), "euclidean", "from_pairs.*gower"),
        (networkx.path_graph("abc"), "euclidean", 'pass affinity="precomputed"'),
        (networkx.Graph([(1, 2, {"weight": "far"})]), "precomputed", "from 1 to 2 has a weight"),
        (networkx.Graph(), "precomputed", "empty"),
        (pd.DataFrame(-GAPS[:3, :3], list("abc"), list("bcd")), "precomputed", "one side has 'a'"),
    ],
)
def test_a_form_that_does_not_fit_names_the_call_that_takes_it(data, affinity, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(data, affinity=affinity)


def columns(rows):
    return dict(zip(["query", "subject", "score"], map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        np.array,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).astype({0: "category", 1: "category", 2: "Float32"}),
        columns,
        lambda rows: {row[:2]: row[2] for row in rows},
        lambda rows: MappingProxyType({row[:2]: row[2] for row in rows}),
        lambda rows: pd.DataFrame(rows).set_index([0, 1])[2],
        lambda rows: pl.DataFrame(columns(rows)),
        lambda rows: pa.table(columns(rows)),
    ],
)
def test_pairs_keep_their_names_in_every_form(form):
    graph = pickle.loads(pickle.dumps(2 * from_pairs(form(HITS))))
    frame = ap.cluster(graph, affinity="precomputed", preference=20).to_frame()
    assert frame["exemplar"].to_dict() == dict(zip("abcxyz", "bbbyyy", strict=True))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("distances", [False, True])
@pytest.mark.parametrize(("n", "count"), [(1, 3), (30, 40_000), (2100, 300_000)])
def test_a_repeated_pair_keeps_its_best_value(n, count, distances, directed):
    generator = np.random.default_rng(0)
    first, second = generator.integers(n, size=(2, count))
    values = generator.integers(5, size=count)
    expected = np.full((n, n), -np.inf)
    np.maximum.at(expected, (first, second), -values if distances else values)
    table = np.column_stack([first + 1.0, second + 1, values])
    graph = from_pairs(table, directed=directed, distances=distances)
    links, found = graph.tocoo(), np.full((n, n), -np.inf)
    found[links.row, links.col] = links.data
    assert np.array_equal(found, expected if directed else np.maximum(expected, expected.T))
    assert graph.has_canonical_format
    assert graph.names.tolist() == list(range(1, n + 1))


def test_ids_may_be_tuples_or_large_integers():
    assert from_pairs([((0, 1), (2, 3))]).names.tolist() == [(0, 1), (2, 3)]
    table = pd.DataFrame({"a": [2**60, 2**60 + 1], "b": [1.0, 2.0]})
    assert from_pairs(table).names.tolist() == [1, 2, 2**60, 2**60 + 1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([(1, "2"), (2, "3")], "id 2 at row 1, column 0, and '2' at row 0, column 1"),
        (pd.DataFrame({"a": [1.0, 2], "b": ["2", "x"]}), "give both columns one type"),
        ([("a", "b"), ("c", None)], "missing id at row 1, column 1"),
        ([("a", "b"), ()], r"\(\) at row 1"),
        ([("a", "b"), ("", "c")], "empty id at row 1, column 0"),
        ([("a", "b", 1), ("a", "c", None)], "None at row 1, column 2"),
        ([("query", "subject", "score"), *HITS], "'score' at row 0"),
        ([("a", "b", np.inf)], "inf at row 0"),
        (np.ones((4, 12)), "has 12: select"),
        ([], "empty"),
        ("hits.tsv", "read files with pandas"),
    ],
)
def test_a_bad_pair_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        from_pairs(table)


@pytest.mark.parametrize(("affinity", "sign"), [("precomputed", -1), ("distances", 1)])
def test_a_networkx_graph_is_its_matrix_with_the_best_of_parallel_edges(affinity, sign):
    near = np.triu(GAPS < 1, 1)
    graph = networkx.MultiGraph()
    graph.add_nodes_from((i, "node") for i in range(40))
    for extra in (0, 5):
        edges = [
            ((i, "node"), (k, "node"), sign * (GAPS[i, k] + extra)) for i, k in np.argwhere(near)
        ]
        graph.add_weighted_edges_from(edges)
    assert_clusters_like(sparse.csr_array(-GAPS * (near | near.T)), graph, affinity)
    assert ap.cluster(graph, affinity=affinity).to_frame().index.tolist() == list(graph)


def test_a_graphs_preferences_may_be_given_by_name():
    graph = networkx.path_graph("abc")
    result = ap.cluster(graph, affinity="precomputed", preference={"c": -9, "b": 0, "a": -9})
    assert result.summary()["exemplar"].tolist() == ["b"]
    assert result.net_similarity == 2
