"""Both engines pass the messages of the paper."""

import warnings
from itertools import islice, pairwise

import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, blobs
from numpy.testing import assert_allclose, assert_array_equal
from oracle import as_graph, messages, nearest_exemplars, negative_squares, net_similarity

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings(MAY_NOT_CONVERGE)

N = 67
POINTS, WIDE = blobs(N), blobs(N, dimensions=21)
MATRIX = negative_squares(POINTS)
GENERATOR = np.random.default_rng(0)
ASYMMETRIC = GENERATOR.normal(size=(N, N))
np.fill_diagonal(ASYMMETRIC, 0)
FORBIDDEN = np.where(GENERATOR.random((N, N)) < 0.7, -np.inf, ASYMMETRIC)
WEIGHTS = GENERATOR.uniform(0.5, 3, N)
BARRED = np.where(np.arange(N) % 3, -np.inf, -30.0)
PRECOMPUTED = {"affinity": "precomputed"}

# The data, the similarities that it stands for, the preference, and other options.
CASES = {
    "planar": (POINTS, MATRIX, -50.0, {}),
    "wide": (WIDE, negative_squares(WIDE), -300.0, {}),
    "matrix": (MATRIX, MATRIX, -50.0, PRECOMPUTED),
    "float32": (MATRIX.astype("f4"), MATRIX.astype("f4"), -50.0, PRECOMPUTED),
    "asymmetric": (ASYMMETRIC, ASYMMETRIC, -GENERATOR.uniform(1, 4, N), PRECOMPUTED),
    "forbidden": (FORBIDDEN, FORBIDDEN, -2.0, PRECOMPUTED),
    "graph": (as_graph(FORBIDDEN), FORBIDDEN, -2.0, PRECOMPUTED),
    "weighted": (POINTS, WEIGHTS[:, None] * MATRIX, -50.0, {"sample_weight": WEIGHTS}),
    "barred": (POINTS, MATRIX, BARRED, {}),
}


def run(case, damping, iterations, **options):
    """Our result, and the oracle's R and A."""
    data, matrix, preference, own = CASES[case]
    length = {"max_iter": iterations, "convergence_iter": iterations}
    result = ap.cluster(data, preference=preference, damping=damping, **length, **own, **options)
    return result, *next(islice(messages(matrix, preference, damping), iterations - 1, None))


def assert_close(found, expected):
    """Up to the noise of 1e-9 that breaks ties between preferences."""
    assert_allclose(found, expected, rtol=0, atol=1e-7 * abs(expected[expected > -np.inf]).max())


LENGTHS = [(0.9, 1), (0.9, 2), (0.9, 10), (0.9, 50), (0.5, 10), (0, 3)]


@pytest.mark.parametrize("case", CASES)
def test_the_dense_engine_has_the_oracles_messages(case):
    for damping, iterations in LENGTHS:
        result, r, a = run(case, damping, iterations, keep_messages=True)
        assert_close(result.responsibility, r)
        assert_close(result.availability, a)


@pytest.mark.parametrize("case", CASES)
def test_the_pruned_engine_has_the_oracles_diagonals(case):
    for damping, iterations in LENGTHS:
        result, r, a = run(case, damping, iterations, engine="pruned")
        assert_close(result.self_responsibility, r.diagonal())
        assert_close(result.evidence, (r + a).diagonal())


@pytest.mark.parametrize("engine", ["dense", "pruned"])
def test_the_history_counts_the_oracles_exemplars_and_their_changes(engine):
    # Distinct preferences leave no tie for the noise to break.
    preference = np.linspace(-55, -45, N)
    history = ap.cluster(POINTS, preference=preference, engine=engine).history
    run = islice(messages(MATRIX, preference, 0.9), len(history))
    chosen = np.array([np.zeros(N, bool), *((r + a).diagonal() > 0 for r, a in run)])
    assert_array_equal(history.iteration, np.arange(1, len(chosen)))
    assert_array_equal(history.n_exemplars, chosen[1:].sum(axis=1))
    assert_array_equal(history.n_changed, (chosen[1:] != chosen[:-1]).sum(axis=1))
    assert set(history.damping) == {0.9}
    assert history.stable[-1] >= history.window[-1] == 100


def test_the_criterion_rule_stops_once_every_entry_is_steady():
    tight, loose = (
        ap.cluster(POINTS, preference=-50, convergence="criterion", tol=tol) for tol in (1e-7, 1e-3)
    )
    assert tight.converged
    assert loose.n_iter < tight.n_iter
    criteria = [r + a for r, a in islice(messages(MATRIX, -50, 0.9), tight.n_iter)]
    changes = [(abs(new - old) / (abs(new) + 1)).max() for old, new in pairwise(criteria)]
    assert 1e-8 < changes[-1] < 1e-6


def test_a_huge_penalty_does_not_end_the_criterion_rule_early():
    penalised, forbidden = (np.where(MATRIX > -60, MATRIX, far) for far in (-1e6, -np.inf))
    options = {"preference": -50, "convergence": "criterion", **PRECOMPUTED}
    found, expected = ap.cluster(penalised, **options), ap.cluster(forbidden, **options)
    assert found.n_iter >= 0.9 * expected.n_iter
    assert_array_equal(found.exemplars, expected.exemplars)


@pytest.mark.parametrize("case", ["matrix", "forbidden"])
def test_exemplars_labels_and_medoids_follow_their_definitions(case):
    data, matrix, preference, _ = CASES[case]
    plain = ap.cluster(data, preference=preference, refine=None, damping=0.9, **PRECOMPUTED)
    assert plain.converged
    assert_array_equal(plain.exemplars, np.flatnonzero(plain.evidence > 0))
    assert_array_equal(plain.exemplars[plain.labels], nearest_exemplars(matrix, plain.exemplars))

    priced = matrix.copy()
    np.fill_diagonal(priced, preference)
    clusters = map(plain.members, range(plain.n_clusters))
    medoids = np.sort([each[priced[np.ix_(each, each)].sum(axis=0).argmax()] for each in clusters])
    refined = ap.cluster(data, preference=preference, damping=0.9, **PRECOMPUTED)
    assert_array_equal(refined.exemplars[refined.labels], nearest_exemplars(matrix, medoids))


def test_assigning_by_the_criterion_takes_each_rows_largest_entry_among_the_exemplars():
    result = ap.cluster(POINTS, assign="criterion", keep_messages=True)
    chosen = nearest_exemplars(result.responsibility + result.availability, result.exemplars)
    assert_array_equal(result.exemplars, np.flatnonzero(result.evidence > 0))
    assert_array_equal(result.exemplars[result.labels], chosen)
    assert result.net_similarity == pytest.approx(net_similarity(MATRIX, result.preference, chosen))


def test_the_margin_is_the_lead_over_the_next_best_exemplar():
    result = ap.cluster(POINTS)
    second, best = np.sort(MATRIX[:, result.exemplars])[:, -2:].T
    assert_allclose(result.similarity, best)
    assert_allclose(result.margin, best - second)


def test_thousands_of_planar_points_with_skewed_weights_pass_the_dense_engines_messages():
    generator = np.random.default_rng(0)
    points, weights = generator.normal(size=(3200, 2)), generator.lognormal(0, 2.5, 3200)
    options = {"sample_weight": weights, "preference": -50, "damping": 0.9, "max_iter": 40}
    with warnings.catch_warnings(action="ignore"):
        dense, pruned = (ap.cluster(points, engine=each, **options) for each in ("dense", "pruned"))
    assert_allclose(pruned.evidence, dense.evidence, atol=1e-8)
