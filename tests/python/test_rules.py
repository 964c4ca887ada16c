"""Fixed exemplars, limits, outliers and sizes."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import polars as pl
import pytest
from brute_force import MAY_NOT_CONVERGE, blobs
from random_rules import RuledJob
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import clone

import affinityprop as ap
from affinityprop import Constraints

LINE = np.c_[[0.0, 1, 3, 20, 21, 24, 50, 52, 53]]


def lengths(points, result):
    return np.linalg.norm(points - points[result.exemplars[result.labels]], axis=1)


@pytest.mark.filterwarnings(MAY_NOT_CONVERGE)
def test_random_rules_are_kept_bounded_truly_and_nearly_always_met_at_the_optimum():
    is_optimal = []
    for job in map(RuledJob, range(250)):
        try:
            result = job.run(refine="swap", certify=True)
        except ValueError as error:
            if job.optimum()[0] < np.inf:
                is_optimal.append(False)
                assert "found" in str(error)  # noqa: PT017
            continue
        cost = job.cost(result.exemplars, result.labels)
        preferences = np.broadcast_to(result.preference, job.m)[result.exemplars]
        shift = preferences.sum() if job.prices is None else 0
        assert result.net_similarity - shift == pytest.approx(-cost, abs=1e-7)
        best, count = job.optimum()
        rival = job.optimum(result.n_clusters)[0] if job.is_fewest else best
        assert result.upper_bound - shift >= -rival - 1e-7
        # With outliers and sizes, the fewest clusters come after the fewest outliers.
        if not (job.is_fewest and job.rules.outliers and job.has_sizes):
            is_optimal.append(
                cost < best + 1e-7 and (count == result.n_clusters or not job.is_fewest)
            )
    assert len(is_optimal) > 180
    assert np.mean(is_optimal) >= 0.95


@pytest.mark.parametrize("aim", [{}, {"preference": -30}, {"n_clusters": 40}])
@pytest.mark.parametrize("dimensions", [2, 12])
def test_fixed_exemplars_stay_and_every_point_joins_its_nearest(aim, dimensions):
    points, fixed = blobs(2000, dimensions), [3, 500, 1999]
    points[4] = points[3]
    result = ap.cluster(points, constraints=Constraints(fixed=fixed), certify=True, **aim)
    assert set(fixed) <= set(result.exemplars)
    assert result.n_clusters == aim.get("n_clusters", result.n_clusters)
    best = -np.sort(cdist(points, points[result.exemplars], "sqeuclidean"))
    np.testing.assert_allclose(result.similarity, best[:, 0], atol=1e-9)
    np.testing.assert_allclose(result.margin, best[:, 0] - best[:, 1], atol=1e-9)
    assert result.gap < 0.05


def test_a_count_of_only_the_fixed_just_labels_the_points():
    result = ap.cluster(LINE, n_clusters=2, constraints=Constraints(fixed=[8, 0]), certify=True)
    assert result.labels.tolist() == [0, 0, 0, 0, 0, 0, 1, 1, 1]
    assert result.gap == 0


@pytest.mark.parametrize("aim", [{}, {"preference": -100}, {"n_clusters": 60}])
@pytest.mark.parametrize("limit", [2.0, 4.0])
def test_a_limit_holds_at_thousands_of_points(aim, limit):
    points = blobs(3000)
    result = ap.cluster(points, constraints=Constraints(max_distance=limit), **aim)
    assert result.labels.min() == 0
    assert lengths(points, result).max() <= limit


def test_a_limit_that_holds_anyway_changes_nothing_and_stores_no_pairs():
    points = blobs(6000)
    rules = Constraints(max_distance=100)
    result = ap.cluster(points, preference=-30, constraints=rules, max_memory=60e6)
    assert np.array_equal(result.labels, ap.cluster(points, preference=-30).labels)


def test_the_fewest_clusters_within_a_wide_limit_store_few_pairs():
    points = np.r_[blobs(12_000), [[40, 40]]]
    result = ap.cluster(points, constraints=Constraints(max_distance=16), max_memory=600e6)
    assert lengths(points, result).max() <= 16
    assert result.n_clusters == 2


def test_a_wide_limit_that_binds_is_kept():
    points = np.r_[blobs(3000), [[40, 40]]]
    result = ap.cluster(points, n_clusters=6, constraints=Constraints(max_distance=15))
    assert result.exemplars[-1] == 3000


@pytest.mark.parametrize("power", [0.7, 1, 2])
def test_a_link_exactly_at_the_limit_is_allowed(power):
    points = np.c_[[0.1, 0.4, 0.7, 1.0, 1.3, 1.6]]
    for outliers in (False, True):
        rules = Constraints(max_distance=0.3, outliers=outliers)
        model = ap.AffinityPropagation(power=power, constraints=rules).fit(points)
        assert model.labels_.tolist() == model.predict(points).tolist() == [0, 0, 0, 1, 1, 1]


def test_a_limit_is_met_by_the_same_number_in_single_precision():
    matrix = np.array([[1, 0.7], [0.7, 1]], np.float32)
    kinds = ("float32", "Float32", "float[pyarrow]", "Sparse[float32]")
    frames = (pd.DataFrame(matrix).astype(kind) for kind in kinds)
    for data in (matrix, sparse.csr_array(matrix), pl.DataFrame(matrix), *frames):
        rules = Constraints(min_similarity=0.7)
        assert ap.cluster(data, affinity="precomputed", constraints=rules).n_clusters == 1


@pytest.mark.parametrize("affinity", ["cosine", "correlation"])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_multiples_of_a_vector_meet_a_limit_of_zero(affinity, form):
    vectors = np.random.default_rng(0).normal(size=(20, 7))
    points = form(np.concatenate([factor * vectors for factor in (1, 0.3, 7.7)]))
    result = ap.cluster(points, affinity=affinity, constraints=Constraints(max_distance=0))
    assert result.n_clusters == 20
    assert (result.labels.reshape(3, 20) == result.labels[:20]).all()


def test_a_limit_binds_rows_without_weight():
    weights = np.r_[1, 1, 0, np.ones(6)]
    rules = Constraints(max_distance=2)
    result = ap.cluster(LINE, sample_weight=weights, preference=-9, constraints=rules)
    assert result.exemplars[0] == 1


def test_copies_under_a_limit_are_one_point():
    names = ["anna"] * 20_000 + ["anne", "bob"]
    rules = Constraints(max_distance=1, outliers=True)
    result = ap.cluster(names, affinity="levenshtein", constraints=rules, max_memory=40e6)
    assert result.sizes.tolist() == [20_001]
    assert result.labels[-1] == -1


def test_an_outlier_pays_the_limit_and_predict_refuses_what_is_beyond():
    rules = Constraints(max_distance=5, outliers=True)
    model = ap.AffinityPropagation(preference=-30, constraints=rules).fit(np.r_[LINE, [[500]]])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, -1]
    assert model.net_similarity_ == -90 - 5 - 10 - 5 - 25
    assert model.predict([[26.0], [26.01]]).tolist() == [1, -1]
    assert model.result_.to_frame().exemplar.isna().tolist() == [False] * 9 + [True]


def test_every_point_may_be_an_outlier():
    rules = Constraints(max_distance=0.5, outliers=True)
    for aim in ({}, {"preference": -1}):
        model = ap.AffinityPropagation(constraints=rules, certify=True, **aim).fit(LINE)
        assert model.labels_.tolist() == model.predict(LINE).tolist() == [-1] * 9
        assert len(model.result_.summary()) == 0
        assert model.result_.to_frame().exemplar.isna().all()


@pytest.mark.parametrize(("least", "most"), [(50, 50), (40, 70), (None, 55), (45, None)])
@pytest.mark.parametrize("copies", [0, 600])
def test_labels_under_sizes_are_the_best_for_their_exemplars(least, most, copies):
    points = blobs(1000)
    points[:copies] = points[0]
    rules = Constraints(min_size=least, max_size=most)
    result = ap.cluster(points, n_clusters=20, constraints=rules)
    assert np.array_equal(result.sizes, result.sizes.clip(least, most))
    costs = cdist(points, points[result.exemplars], "sqeuclidean")
    costs[result.exemplars] = 1e7 * (1 - np.eye(20))
    seats = most or 150
    bonus = 1e4 * np.tile(np.arange(seats) < (least or 0), 20)
    costs = np.repeat(costs, seats, axis=1)
    best = costs[linear_sum_assignment(costs - bonus)].sum()
    assert -result.similarity.sum() == pytest.approx(best, rel=1e-9)


def test_a_crowd_of_copies_gets_the_exemplars_that_it_needs():
    points = np.vstack([np.full((1200, 2), 50), np.random.default_rng(0).random((800, 2))])
    result = ap.cluster(points, n_clusters=100, constraints=Constraints(max_size=20))
    assert np.count_nonzero(result.exemplars < 1200) == 60
    assert not result.similarity[:1200].any()


def test_sizes_split_copies():
    points = np.repeat(LINE[::3], [30, 6, 4], axis=0)
    result = ap.cluster(points, n_clusters=5, constraints=Constraints(max_size=10))
    assert sorted(result.sizes) == [4, 6, 10, 10, 10]
    assert not result.similarity.any()


@pytest.mark.parametrize(
    "rules",
    [
        Constraints(max_distance=1.5),
        Constraints(max_distance=2, outliers=True, fixed=[7], min_size=20, max_size=150),
    ],
)
def test_threads_change_nothing(rules):
    one, two = (ap.cluster(blobs(2500), constraints=rules, n_threads=n) for n in (1, 2))
    assert np.array_equal(one.labels, two.labels)
    assert one.net_similarity == two.net_similarity


def test_a_path_keeps_the_rules():
    path = ap.preference_path(LINE, [-1e4, -2], constraints=Constraints(fixed=[0], max_distance=30))
    assert [result.exemplars[0] for result in path] == [0, 0]
    assert path[0].n_clusters == 2


@pytest.mark.parametrize(
    ("rules", "options", "words"),
    [
        ({"fixed": [9]}, {}, "only 9 points"),
        ({"fixed": [0, 1, 2]}, {"n_clusters": 2}, "fewer than the 3 fixed"),
        ({"fixed": [0]}, {"preference": np.r_[-np.inf, np.zeros(8)]}, "point 0 is fixed"),
        ({"fixed": [0]}, {"assign": "criterion"}, "cannot keep constraints"),
        ({"max_distance": 2}, {"n_clusters": 3}, "too few for the limit.*at least 4"),
        ({"max_distance": 5, "fixed": [0]}, {"n_clusters": 2}, "at least 2.*beside the 1 fixed"),
        ({"max_distance": 5, "fixed": [0]}, {"n_clusters": 1}, "do not reach every point"),
        ({"max_distance": 2}, {"candidates": [1, 4, 7]}, "point 5 .* within the limit"),
        ({"max_distance": 2}, {"candidates": 0.5}, "sample of candidates"),
        ({"max_distance": 2}, {"keep_messages": True}, "passes no messages"),
        ({"min_similarity": 0.8}, {"affinity": "cosine"}, "pass max_distance=0.2"),
        ({"max_distance": 1}, {"affinity": lambda a, b: -cdist(a, b)}, "pass min_similarity"),
        ({"max_size": 4}, {"n_clusters": 2}, "cannot hold the 9 points: it takes at least 3"),
        ({"min_size": 4}, {"n_clusters": 3}, "needs more than the 9 points"),
        ({"min_size": 4, "max_size": 4}, {}, "no number of clusters"),
        ({"min_size": 2, "max_distance": 2}, {}, "cannot be met.*point 5"),
        ({"max_size": 2}, {"candidates": [0, 1]}, "no room"),
        ({"min_size": 2, "max_size": 2, "max_distance": 5}, {}, "no number of clusters"),
        ({"max_size": 2, "max_distance": 5}, {"n_clusters": 5}, "may exist"),
    ],
)
def test_rules_that_cannot_be_kept_are_refused_by_name(rules, options, words):
    with pytest.raises(ValueError, match=words):
        ap.cluster(LINE, constraints=Constraints(**rules), **options)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"fixed": [-1]}, "fixed must be positions"),
        ({"fixed": ["a"]}, "fixed must be positions"),
        ({"max_distance": np.nan}, "max_distance must be"),
        ({"max_distance": 1, "min_similarity": 1}, "not both"),
        ({"outliers": True}, "outliers needs"),
        ({"min_size": 0}, "min_size must be"),
        ({"min_size": 3, "max_size": 2}, "above max_size"),
    ],
)
def test_senseless_rules_cannot_be_made(fields, words):
    with pytest.raises(ValueError, match=words):
        Constraints(**fields)


def test_rules_are_values():
    rules = Constraints(fixed=np.array([True, False, True]))
    assert rules == Constraints(fixed={2, 0}) == pickle.loads(pickle.dumps(rules))
    assert clone(ap.AffinityPropagation(constraints=rules)).constraints == rules
    assert repr(rules) == "Constraints(fixed=(0, 2))"
    assert repr(Constraints(max_distance=np.float64(2))) == "Constraints(max_distance=2.0)"
    with pytest.raises(FrozenInstanceError):
        rules.fixed = ()
