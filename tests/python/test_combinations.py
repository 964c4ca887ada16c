"""A random search over forms, rules and options together. AFFINITYPROP_STRESS scales it."""

import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted_jobs import PlantedJob

import affinityprop as ap

CASES = int(os.environ.get("AFFINITYPROP_STRESS", 150))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def lengths_to(job, exemplars, rows=slice(None)):
    """Costs, with inf beyond the limit."""
    return np.where(job.is_link[rows, exemplars], job.distances[rows, exemplars], np.inf)


def assert_same_costs(job, similarities, costs):
    assert_allclose(job.form.top - similarities, costs, rtol=1e-6, atol=1e-7)


def result_of(job):
    """None if the rules cannot be kept, or the refusal admits that it only found no way."""
    try:
        return job.run()
    except ValueError as error:
        words = str(error)
        # Without rules, a point of weight 0 has no say in the exemplars.
        is_left_out = "sample_weight is 0" in words and not job.options["constraints"]
        if "found" in words or is_left_out or (not job.planted and job.optimum()[0] == np.inf):
            return None
        raise


def check_labels(job, result):
    labels, exemplars, rows = result.labels, result.exemplars, np.arange(job.n)
    assert (np.diff(exemplars) > 0).all()
    costs = np.c_[job.distances[:, exemplars], np.full(job.n, job.rules.max_distance or np.inf)]
    assert_same_costs(job, result.similarity, costs[rows, labels])
    if not job.has_sizes:
        assert_same_costs(job, result.similarity, costs.min(axis=1))


def check_objective(job, result):
    exemplars, top = result.exemplars, job.form.top
    prices = top - np.broadcast_to(result.preference, job.m)
    # What the net similarity would be, were every point at a copy of itself.
    ceiling = top * job.weights.sum() - prices[exemplars].sum()
    if job.prices is not None:
        used, given = prices[job.allowed], job.prices[job.allowed]
        assert np.ptp(used - given) <= 1e-9 * (top + abs(used).max())
        ceiling += job.prices[exemplars].sum()
    cost = job.cost(exemplars, result.labels)
    slack = 1e-6 * cost + 1e-9 * abs(ceiling) + 1e-7 * job.weights.sum()
    assert abs(ceiling - cost - result.net_similarity) <= slack
    if result.upper_bound is None:
        return
    if job.prices is None and not (job.count or job.is_fewest):
        job.prices = prices
        ceiling, cost = ceiling + prices[exemplars].sum(), cost + prices[exemplars].sum()
    if job.n < 20:
        cost = min(cost, job.optimum(result.n_clusters if job.is_fewest else None)[0])
    elif not job.is_fewest:
        cost = min(cost, job.cost(*job.planted))
    assert result.upper_bound >= ceiling - cost - slack
    assert result.gap >= 0


def check_tables(job, result):
    twin = pickle.loads(pickle.dumps(result))
    frame, summary, is_in = twin.to_frame(), twin.summary(), result.labels >= 0
    names = np.arange(job.m) if job.has_sites else frame.index
    assert job.form.names is None or names.tolist() == job.form.names.tolist()
    assert frame.label.tolist() == result.labels.tolist()
    assert frame.exemplar[is_in].tolist() == names[result.exemplars[result.labels[is_in]]].tolist()
    assert frame.exemplar[~is_in].isna().all()
    assert summary.exemplar.tolist() == names[result.exemplars].tolist()
    assert summary["size"].sum() == is_in.sum()
    assert "<table" in twin._repr_html_()


def check_clustering(job):
    if result := result_of(job):
        check_labels(job, result)
        check_objective(job, result)
        check_tables(job, result)
    return bool(result)


def check_predictions(job, model, rows):
    labels, costs = (
        model.predict(job.form.rows(rows)),
        lengths_to(job, model.result_.exemplars, rows),
    )
    best = costs.min(axis=1, initial=np.inf)
    assert_array_equal(labels < 0, np.isinf(best))
    assert_allclose(costs[labels >= 0, labels[labels >= 0]], best[labels >= 0], 1e-6, 1e-7)


def check_updates(job):
    """Fits the first rows at the job's limit and price, and adds the others in two steps."""
    if job.has_sites:
        return
    rules, weights = job.options["constraints"] or ap.Constraints(), np.maximum(job.weights, 0.1)
    job.rules = ap.Constraints(max_distance=job.rules.max_distance, outliers=rules.outliers)
    limit = {name: vars(rules)[name] for name in ("max_distance", "min_similarity", "outliers")}
    model = ap.AffinityPropagation(constraints=ap.Constraints(**limit), **job.form.options)
    if not job.form.has_points:
        check_predictions(job, model.fit(job.form.rows(), sample_weight=weights), slice(None))
        return
    ends = np.unique([*job.random.integers(2, job.n, 2), job.n])
    labels = exemplars = []
    for rows in map(slice, [0, *ends[:-1]], ends, strict=True):
        preference = job.options["preference"]
        preference = np.maximum(preference[rows], -1e3) if np.ndim(preference) else preference
        model.partial_fit(job.form.rows(rows), sample_weight=weights[rows], preference=preference)
        model = pickle.loads(pickle.dumps(model))
        assert_array_equal(model.labels_[: len(labels)], labels)
        assert_array_equal(model.result_.exemplars[: len(exemplars)], exemplars)
        labels, exemplars = model.labels_, model.result_.exemplars
        assert_array_equal(labels[exemplars], np.arange(len(exemplars)))
        best = lengths_to(job, exemplars, rows).min(
            axis=1, initial=job.rules.max_distance or np.inf
        )
        assert_same_costs(job, model.result_.similarity[rows], best)
        assert rules.outliers or labels.min() == 0
    check_predictions(job, model, slice(None))
    check_tables(job, model.result_)


def check_groups(job):
    if job.has_sites:
        return
    data, options = job.form.rows(), job.form.options | {"sample_weight": job.weights}
    groups = pickle.loads(pickle.dumps(ap.groups(data, **options)))
    fine = groups.clusters
    assert_array_equal(groups.labels, groups.labels[fine.exemplars[fine.labels]])
    assert (job.weights[fine.exemplars] > 0).all()
    assert_same_costs(
        job, fine.similarity, job.distances[range(job.n), fine.exemplars[fine.labels]]
    )
    assert (np.diff(groups.linkage[:, 2]) >= 0).all()
    assert groups.summary()["size"].tolist() == sorted(np.bincount(groups.labels), reverse=True)
    assert groups.to_frame().label.tolist() == groups.labels.tolist()
    count = int(job.random.integers(fine.n_clusters)) + 1
    assert len(np.unique(groups.cut(count).labels)) == count
    assert len(np.unique(ap.groups(data, n_groups=count, **options).labels)) == count


def test_small_jobs_keep_their_rules_and_agree_with_enumeration():
    solved = 0
    for seed in range(CASES):
        print("seed", seed)
        solved += check_clustering(PlantedJob(seed, 6 + seed % 3))
    assert solved > 0.7 * CASES


@pytest.mark.parametrize(("n", "share"), [(100, 5), (700, 15), (2300, 50)])
def test_larger_jobs_keep_their_rules_and_bound_the_planted_clustering(n, share):
    solved = []
    for seed in range(n, n + CASES // share):
        print("seed", seed)
        solved.append(check_clustering(PlantedJob(seed, n)))
    assert sum(solved) >= len(solved) // 2


@pytest.mark.parametrize("check", [check_updates, check_groups])
@pytest.mark.parametrize(("n", "share"), [(8, 5), (100, 8), (700, 40)])
def test_updates_and_groups_hold_in_every_form(check, n, share):
    for seed in range(n, n + CASES // share):
        print("seed", seed)
        check(PlantedJob(seed, n))
