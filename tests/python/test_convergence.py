"""The defaults converge, neither early nor late, and an unconverged run is still finished."""

import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, blobs
from numpy.testing import assert_array_equal
from oracle import negative_squares
from scipy import sparse
from sklearn.cluster import AffinityPropagation
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

import affinityprop as ap

GROUPS = np.repeat([[0, 0], [6, 0], [0, 6]], 5, axis=0)
GROUPS = GROUPS + np.random.default_rng(0).normal(0, 0.5, GROUPS.shape)
each_engine = pytest.mark.parametrize("engine", ["dense", "pruned"])


@pytest.mark.parametrize("seed", range(8))
def test_ten_more_windows_change_no_exemplar(seed):
    points = blobs(60 + 40 * seed, dimensions=1 + seed % 4, seed=seed)
    result = ap.cluster(points)
    length = result.n_iter + 1000
    with pytest.warns(ConvergenceWarning):
        longer = ap.cluster(points, damping=0.9, max_iter=length, convergence_iter=length)
    assert_array_equal(result.evidence > 0, longer.evidence > 0)


@each_engine
@pytest.mark.parametrize(
    ("points", "options", "n_clusters"),
    [
        (GROUPS, {"damping": 0.95}, 3),
        (GROUPS, {"damping": 0.99}, 3),
        (GROUPS, {"preference": -1e4}, 1),
        (GROUPS, {"preference": -1e12}, 1),
        ([[0], [1], [10], [11]], {"preference": -40}, 2),
        ([[0], [500]], {}, 2),
        ([[0], [1]], {"preference": -3}, 1),
    ],
)
def test_slow_starts_and_exact_ties_end_at_the_right_count(points, options, n_clusters, engine):
    for seed in range(3):
        result = ap.cluster(points, engine=engine, random_state=seed, **options)
        assert (result.converged, result.n_clusters) == (True, n_clusters)


def test_the_window_scales_with_the_damping():
    windows = [ap.cluster(GROUPS, damping=each).history.window[0] for each in (0.5, 0.9, 0.98)]
    assert windows == [20, 100, 500]


OSCILLATING = np.random.default_rng(8).normal(size=(70, 70))


@each_engine
def test_the_defaults_recover_where_the_textbook_run_oscillates(engine):
    options = {"affinity": "precomputed", "preference": -5, "engine": engine}
    with pytest.warns(ConvergenceWarning):
        textbook = ap.cluster(
            OSCILLATING, damping=0.9, convergence_iter=2000, max_iter=2000, **options
        )
    assert textbook.history.n_changed[-500:].sum() > 10
    assert set(textbook.history.damping) == {0.9}
    result = ap.cluster(OSCILLATING, **options)
    assert result.converged
    assert result.history.damping[-1] > 0.9
    assert result.net_similarity >= 0.99 * textbook.net_similarity


CYCLE = np.array([[0, 0, 0.74, 0.72], [0, 0, 0.70, 0.87], [0.74, 0.70, 0, 0], [0.72, 0.87, 0, 0]])


@pytest.mark.parametrize("options", [{}, {"damping": 0.9}, {"refine": None}])
def test_a_few_stubborn_points_are_left_to_local_search(options):
    rest = np.abs(ap.similarity.nearest(blobs(400), 10).toarray())
    rest = sparse.csr_array(np.where(rest > 0, 1 / (1 + rest), 0))
    options = {"affinity": "precomputed", "preference": -1, **options}
    result = ap.cluster(sparse.block_diag([sparse.csr_array(CYCLE), rest]), **options)
    assert (result.converged, result.oscillated) == (True, True)
    assert result.n_iter < 1000
    alone = ap.cluster(rest, **options).net_similarity
    assert result.net_similarity >= alone + (0.74 + 0.87 - 2) - 1e-9


def test_a_bipartite_component_is_kept_whole_under_a_long_window():
    links = np.eye(5) / 2
    links[:2, 2:] = 0.99
    options = {"damping": 0.9, "convergence_iter": 200, "max_iter": 1000, "preference": 0}
    for seed in range(20):
        result = ap.cluster(links + links.T, affinity="precomputed", random_state=seed, **options)
        assert result.net_similarity == pytest.approx(2.97)


@pytest.mark.parametrize(
    "kept", [{"max_iter": 60}, {"max_iter": 100}, {"damping": 0.95, "max_iter": 200}]
)
def test_a_limit_that_suffices_for_scikit_learn_gives_no_warning_and_no_worse_answer(kept):
    for seed in range(4):
        points = make_blobs(100 + 40 * seed, 2 + seed, centers=3 + seed, random_state=seed)[0]
        peer = AffinityPropagation(random_state=0, **kept).fit(points)
        result = ap.cluster(points, **kept)
        served = negative_squares(points)[:, peer.cluster_centers_indices_]
        assert result.converged
        assert result.net_similarity >= 1.01 * (
            served.max(axis=1).sum() + served.shape[1] * result.preference
        )


def test_groups_that_flip_as_one_are_left_to_local_search_early():
    points = np.random.default_rng(0).normal(size=(1500, 2))
    points[750:] += 1e3
    result = ap.cluster(points)
    assert (result.converged, result.n_clusters) == (True, 2)
    assert result.n_iter < 400


def test_a_fixed_damping_that_is_too_low_still_warns():
    with pytest.warns(ConvergenceWarning):
        assert not ap.cluster(blobs(300), damping=0.1).converged


@pytest.mark.filterwarnings(MAY_NOT_CONVERGE)
@pytest.mark.parametrize("n", [6, 12, 30])
def test_a_perfect_ring_comes_near_its_best_cut_into_arcs_of_three(n):
    steps = abs(np.arange(n)[:, None] - np.arange(n))
    matrix = -(np.minimum(steps, n - steps) ** 2)
    result = ap.cluster(matrix, affinity="precomputed", preference=-5)
    assert result.net_similarity >= 1.08 * (-7 * n / 3)


@each_engine
@pytest.mark.parametrize("max_iter", [1, 10])
def test_an_unconverged_run_warns_once_and_ends_at_a_local_optimum(max_iter, engine):
    for seed in range(0, 32, 3):
        case = Instance(seed, n=14)
        with pytest.warns(ConvergenceWarning, match=f"in {max_iter} iterations") as caught:
            result = ap.cluster(
                case.data,
                preference=case.preference,
                max_iter=max_iter,
                engine=engine,
                **case.options,
            )
        assert [each.filename for each in caught] == [__file__]
        assert (result.converged, result.n_iter) == (False, max_iter)
        assert set(result.labels) == set(range(result.n_clusters))
        best = case.best_neighbour(result.exemplars, case.preference)
        assert best <= result.net_similarity + 1e-9


@pytest.mark.filterwarnings(MAY_NOT_CONVERGE)
def test_nearly_all_small_tied_inputs_reach_the_optimum():
    subsets = (np.arange(1, 2**8)[:, None] >> np.arange(8) & 1).astype(bool)
    reached = 0
    for seed in range(100):
        points = np.random.default_rng(seed).integers(0, 4, (8, 2))
        result = ap.cluster(points)
        served = np.where(subsets[:, None], negative_squares(points), -np.inf).max(axis=2)
        best = np.where(subsets, result.preference, served).sum(axis=1).max()
        reached += result.net_similarity == best
    assert reached >= 96


def families(count, seed):
    """Complete graphs of 3 to 40 points each, with no link between them."""
    generator = np.random.default_rng(seed)
    sizes = generator.integers(3, 41, count)
    return [sparse.coo_array(negative_squares(generator.normal(size=(size, 3)))) for size in sizes]


def test_each_component_of_a_graph_gets_the_answer_that_it_has_alone():
    parts = families(120, seed=0)
    graph = sparse.block_diag(parts, format="csr")
    order = np.random.default_rng(1).permutation(graph.shape[0])
    options = {"affinity": "precomputed", "preference": -8}
    whole = ap.cluster(graph[order][:, order], **options)
    is_chosen = np.empty(len(order), bool)
    is_chosen[order] = whole.evidence > 0
    assert whole.history.n_exemplars[-1] == is_chosen.sum()

    first, settled = 0, 0
    for part in parts:
        alone = ap.cluster(part.toarray(), **options)
        # Where two points tie, the noise that decides follows the numbering.
        if alone.n_iter < 200 and np.abs(alone.evidence).min() > 1e-2:
            assert_array_equal(is_chosen[first : first + part.shape[0]], alone.evidence > 0)
            settled += 1
        first += part.shape[0]
    assert settled > 40


def test_a_settled_component_stops_while_others_go_on():
    graph = sparse.block_diag(families(120, seed=0), format="csr")
    options = {"affinity": "precomputed", "preference": -8, "damping": 0.9}
    whole = ap.cluster(graph, **options)
    cut = ap.cluster(graph, max_iter=240, **options)
    assert whole.n_iter > 300
    assert 0.2 < np.mean(whole.evidence == cut.evidence) < 1
