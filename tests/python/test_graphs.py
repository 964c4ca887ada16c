"""Sparse similarities, forbidden links and barred points."""

import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, blobs
from numpy.testing import assert_array_equal
from oracle import as_graph, negative_squares
from scipy import sparse

import affinityprop as ap

MATRIX = negative_squares(blobs(60))
NEAR = np.where(MATRIX > -4, MATRIX, -np.inf)
ONE_WAY = "ignore:no link in data has its reverse"
each_form = pytest.mark.parametrize("form", [np.asarray, as_graph])
each_engine = pytest.mark.parametrize("engine", ["dense", "pruned"])


def cluster(data, preference=-10, **options):
    return ap.cluster(data, affinity="precomputed", preference=preference, **options)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_format_gives_the_clusters_of_the_dense_matrix(layout, kind):
    graph = getattr(sparse, f"{layout}_{kind}")(as_graph(NEAR))
    found, expected = cluster(graph), cluster(NEAR)
    assert_array_equal(found.exemplars[found.labels], expected.exemplars[expected.labels])


def test_unsorted_and_repeated_entries_are_read_as_scipy_reads_them_and_left_alone():
    graph = sparse.csr_array(([-4.0, -1, -5, -1], [2, 1, 2, 0], [0, 3, 4, 4]), (3, 3))
    result = cluster(graph, [-np.inf, -3, -3], sample_weight=[1, 1, 1])
    assert result.margin[0] == 8
    assert graph.indices.tolist() == [2, 1, 2, 0]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_a_stored_zero_is_a_link_and_a_stored_minus_infinity_is_not(layout):
    graph = sparse.csr_array(([0, -np.inf], ([1, 2], [0, 0])), (3, 3))
    assert cluster(graph.asformat(layout)).labels.tolist() == [0, 0, 1]


@each_engine
@each_form
def test_points_without_links_are_their_own_clusters(form, engine):
    result = cluster(form(np.full((4, 4), -np.inf)), None, engine=engine)
    assert result.converged
    assert result.labels.tolist() == [0, 1, 2, 3]
    assert_array_equal(result.margin, np.inf)


@each_engine
def test_separate_components_are_clustered_as_if_alone(engine):
    parts = [as_graph(negative_squares(blobs(40, centres=3, seed=seed))) for seed in range(3)]
    alone = [40 * j + cluster(part).exemplars for j, part in enumerate(parts)]
    together = cluster(sparse.block_diag(parts), engine=engine)
    assert_array_equal(together.exemplars, np.concatenate(alone))


@pytest.mark.filterwarnings(MAY_NOT_CONVERGE, ONE_WAY)
@each_form
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "pruned"},
        {"refine": None},
        {"refine": "swap"},
        {"max_iter": 2},
        {"assign": "criterion"},
        {"assign": "criterion", "max_iter": 2},
        {"convergence": "exemplars", "convergence_iter": 1, "damping": 0.5},
        {"candidates": 5},
    ],
    ids=str,
)
def test_no_point_is_assigned_over_a_forbidden_link(form, options):
    for seed in range(10):
        generator = np.random.default_rng(seed)
        matrix = np.where(generator.random((40, 40)) < 0.08, -generator.random((40, 40)), -np.inf)
        np.fill_diagonal(matrix, 0)
        result = cluster(form(matrix), -1e3, **options)
        assert np.isfinite(matrix[np.arange(40), result.exemplars[result.labels]]).all()


@each_engine
@each_form
def test_a_barred_point_forces_its_only_link_to_be_an_exemplar(form, engine):
    matrix = np.array([[0, -50, -np.inf], [-np.inf, 0, -1], [-np.inf, -1, 0]])
    result = cluster(form(matrix), [-np.inf, -1e6, -2], engine=engine)
    assert result.converged
    assert (result.exemplars.tolist(), result.net_similarity) == ([1], -1e6 - 51)


@each_engine
@each_form
@pytest.mark.parametrize(
    "option", [{"preference": [-1, -1, -np.inf]}, {"sample_weight": [1, 1, 0]}], ids=str
)
def test_a_point_that_can_neither_be_nor_reach_an_exemplar_is_named(form, engine, option):
    matrix = np.array([[0, -1, -2], [-1, 0, -3], [-np.inf, -np.inf, 0]])
    with pytest.raises(ValueError, match="point 2 can neither be an exemplar nor reach one"):
        cluster(form(matrix), engine=engine, **option)


@pytest.mark.filterwarnings(ONE_WAY)
def test_a_graph_takes_memory_in_proportion_to_its_links():
    n = 30_000
    # Stars of five, around every fifth point.
    graph = sparse.csr_array((np.full(n, -1.0), (np.arange(n), np.arange(n) // 5 * 5)), (n, n))
    result = cluster(graph, refine="swap", max_memory=2000 * n)
    assert_array_equal(result.exemplars, np.arange(0, n, 5))
