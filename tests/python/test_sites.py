"""Exemplars from a separate set."""

import numpy as np
import pandas as pd
import pytest
from brute_force import blobs
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap

CUSTOMERS = np.c_[[0.0, 1, 3, 20, 21, 24, 50, 52, 53]]
SITES = np.c_[[2.0, 12, 22, 40, 51]]
COSTS = cdist(CUSTOMERS, SITES)


def only_customers_by_sites(customers, sites):
    assert np.isin(customers, CUSTOMERS).all()
    assert np.isin(sites, SITES).all()
    return -cdist(customers, sites)


@pytest.mark.parametrize(
    ("data", "sites", "options"),
    [
        (CUSTOMERS, SITES, {"power": 1}),
        (CUSTOMERS.tolist(), sparse.csr_array(SITES), {"affinity": "manhattan"}),
        (CUSTOMERS, SITES, {"affinity": only_customers_by_sites}),
        (COSTS, None, {"affinity": "distances"}),
        (np.asfortranarray(-COSTS, np.float32), None, {"affinity": "precomputed"}),
        (sparse.coo_array(COSTS), None, {"affinity": "distances"}),
    ],
)
def test_every_form_opens_the_same_sites(data, sites, options):
    for aim, net in (({"opening_cost": 10}, -43), ({"n_sites": 3}, -13)):
        result = ap.choose_sites(data, sites, certify=True, **aim, **options)
        assert result.exemplars.tolist() == [0, 2, 4]
        assert result.labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
        assert result.net_similarity == net
        assert result.gap < 1e-6


def test_profits_may_be_positive():
    result = ap.choose_sites(100 - COSTS, affinity="precomputed", opening_cost=10)
    assert result.net_similarity == 900 - 43


def test_a_site_at_a_customers_place_is_still_a_site():
    result = ap.choose_sites(CUSTOMERS, np.r_[CUSTOMERS, CUSTOMERS], opening_cost=20, power=1)
    assert sorted(result.exemplars % 9) == [1, 4, 7]
    assert result.net_similarity == -70


@pytest.mark.parametrize("aim", [{"opening_cost": 40}, {"n_sites": 25}])
def test_no_swap_improves_on_thousands_of_customers(aim):
    places = blobs(3200)
    customers, sites = places[:3000], places[3000:]
    result = ap.choose_sites(customers, sites, power=1, certify=True, **aim)
    costs = cdist(customers, sites)
    total = costs[:, result.exemplars].min(axis=1).sum()
    assert -result.similarity.sum() == pytest.approx(total)
    for j in range(result.n_clusters):
        rest = costs[:, np.delete(result.exemplars, j)].min(axis=1, keepdims=True)
        assert np.minimum(costs, rest).sum(axis=0).min() > total - 1e-7
    assert result.gap < 0.01


def test_few_sites_for_many_customers_are_near_the_best():
    places = blobs(20_100)
    weights = np.random.default_rng(0).exponential(size=20_000)
    options = {"power": 1, "opening_cost": 900, "sample_weight": weights, "certify": True}
    assert ap.choose_sites(places[100:], places[:100], **options).gap < 0.01


def test_tables_name_customers_and_sites_even_if_sites_are_more():
    costs = pd.DataFrame(COSTS[[0, 7]], ["ann", "bob"], list("abcde"))
    opening = pd.Series([1, 9, 9, 9, 2], list("edcba"))
    result = ap.choose_sites(costs, affinity="distances", opening_cost=opening)
    assert result.to_frame().exemplar.to_dict() == {"ann": "a", "bob": "e"}
    assert result.summary().worst_similarity.tolist() == [-2, -1]
    assert result.preference.tolist() == [-2, -9, -9, -9, -1]
    assert "2 open sites" in result._repr_html_()


def test_a_fixed_site_may_serve_nobody():
    result = ap.choose_sites(CUSTOMERS, SITES, n_sites=4, constraints=ap.Constraints(fixed=[1]))
    assert result.summary()["size"].tolist() == [3, 0, 3, 3]
    assert result.summary().worst_similarity.fillna(7).tolist() == [-4, 7, -4, -4]


def test_columns_of_tables_are_matched_by_name():
    customers = pd.DataFrame({"x": [0.0, 0], "y": [9.0, 10]})
    sites = pd.DataFrame({"y": [0.0, 9], "x": [9.0, 0]})
    assert ap.choose_sites(customers, sites, n_sites=1).exemplars.tolist() == [1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "n_sites, an opening_cost or a limit"),
        ({"n_sites": 6}, "n_sites=6 is more than the 5 sites"),
        ({"opening_cost": -1}, "must not be negative"),
        ({"opening_cost": [1, 2]}, "each of the 5 sites"),
        ({"n_sites": 2, "affinity": "distances"}, "customers x sites matrix"),
        ({"n_sites": 2, "constraints": ap.Constraints(fixed=[5])}, "only 5 sites"),
        ({"constraints": ap.Constraints(max_distance=1.5)}, "has no site within the limit"),
    ],
)
def test_what_cannot_work_is_refused_by_name(options, words):
    with pytest.raises(ValueError, match=words):
        ap.choose_sites(CUSTOMERS, SITES, **options)


def test_strings_show_beside_the_sites_that_they_match():
    rules = ap.Constraints(max_distance=2, outliers=True)
    typed, known = ["Lisbn", "Tokyo", "Olso"], ["Bern", "Oslo", "Lisbon"]
    match = ap.choose_sites(typed, known, affinity="levenshtein", n_sites=2, constraints=rules)
    assert match.to_frame()["text"].tolist() == typed
    assert match.to_frame()["exemplar_text"].fillna("").tolist() == ["Lisbon", "", "Oslo"]
    assert match.summary()["exemplar_text"].tolist() == ["Oslo", "Lisbon"]


def test_a_graph_of_pairs_is_not_taken_for_customers_by_sites():
    graph = ap.similarity.from_pairs([("ann", "north", 1), ("bob", "north", 2)], distances=True)
    with pytest.raises(ValueError, match="not of customers by sites"):
        ap.choose_sites(graph, affinity="precomputed", opening_cost=1)


def test_lists_of_one_length_are_sets_beside_other_sets():
    plan = ap.choose_sites([[1, 2], [3], [7, 8]], [[7, 8], [1, 3]], affinity="jaccard", n_sites=2)
    assert plan.similarity == pytest.approx([-2 / 3, -1 / 2, 0])
