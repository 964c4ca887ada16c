"""`partial_fit` adds points, and leaves the earlier ones alone."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from brute_force import blobs
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap

LINE = np.c_[[0.0, 1, 3, 20, 21, 24, 50, 52, 53]]


@pytest.mark.parametrize("aim", [{}, {"preference": -20}, {"n_clusters": 10}])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_old_exemplars_and_labels_never_change(aim, form):
    points = np.r_[blobs(600), blobs(600, seed=1)]
    model = ap.AffinityPropagation(**aim).partial_fit(form(points[:600]))
    preference, first_count = model.result_.preference, model.result_.n_clusters
    for start in range(600, 1200, 200):
        labels, exemplars = model.labels_.copy(), model.cluster_centers_indices_.copy()
        model = pickle.loads(pickle.dumps(model)).partial_fit(form(points[start : start + 200]))
        assert np.array_equal(model.labels_[:start], labels)
        assert np.array_equal(model.cluster_centers_indices_[: len(exemplars)], exemplars)
        assert np.array_equal(model.labels_[start:], model.predict(form(points[start:][:200])))
    result = model.result_
    assert result.preference == preference
    assert result.n_clusters > first_count
    costs = ((points - points[result.exemplars[result.labels]]) ** 2).sum(axis=1)
    np.testing.assert_allclose(result.similarity, -costs, atol=1e-9)
    assert model.net_similarity_ == pytest.approx(preference * result.n_clusters - costs.sum())


def test_small_batches_open_about_the_clusters_that_one_fit_does():
    points = np.random.default_rng(0).random((3000, 2))
    model = ap.AffinityPropagation()
    for batch in np.split(points, 10):
        model.partial_fit(batch)
    whole = ap.cluster(points, preference=model.result_.preference)
    assert model.result_.n_clusters == pytest.approx(whole.n_clusters, rel=0.3)


def test_a_cluster_opens_if_it_would_pay_with_more_points_like_these():
    def opened(points, **given):
        model = ap.AffinityPropagation(preference=-50).fit(LINE)
        return model.partial_fit(np.c_[points], **given).result_.n_clusters - 3

    assert opened([57.0]) == 0
    assert opened([56.0, 56]) == 1
    assert opened([56.0, 56], preference=-50) == 0


def test_an_update_looks_at_no_old_point_but_the_exemplars():
    seen = set()

    def affinity(a, b):
        seen.update(a.ravel(), b.ravel())
        return -cdist(a, b, "sqeuclidean")

    model = ap.AffinityPropagation(affinity=affinity, preference=-50).fit(LINE[:6])
    seen.clear()
    model.partial_fit(LINE[6:])
    assert seen == {1, 21, 50, 52, 53}


def test_copies_of_an_estimator_grow_apart():
    model = ap.AffinityPropagation(preference=-50).fit(LINE).partial_fit([[2.0]])
    twin = copy.copy(model)
    model.partial_fit([[22.0]])
    twin.partial_fit([[51.0]])
    assert (model.labels_[-1], twin.labels_[-1]) == (1, 2)


def test_new_records_keep_the_limit_and_their_names():
    rules = ap.Constraints(max_distance=1, outliers=True)
    model = ap.AffinityPropagation(affinity="levenshtein", constraints=rules)
    model.partial_fit(pd.Series(["zed"], ["z"]))
    model.partial_fit(pd.Series(["anna", "anne", "anny"], list("abc")))
    model.partial_fit(pd.Series(["hanna", "bob", "bob", "quux"], list("defg")))
    frame = model.result_.to_frame()
    assert frame.label.to_dict() == dict(zip("zabcdefg", [-1, 0, 0, 0, 0, 1, 1, -1], strict=True))
    assert frame.exemplar_text["d"] == "anna"


def test_a_learnt_scale_stays_that_of_the_first_fit():
    model = ap.AffinityPropagation(affinity="seuclidean", preference=-1).fit(LINE)
    expected = model.transform([[5.0], [22]]).max(axis=1)
    np.testing.assert_allclose(model.partial_fit([[5.0], [22]]).result_.similarity[9:], expected)


def test_values_for_each_point_must_come_with_the_new_points():
    model = ap.AffinityPropagation(preference=np.full(9, -50.0)).fit(LINE)
    with pytest.raises(ValueError, match="new points' preference"):
        model.partial_fit([[90.0], [91]])
    model.partial_fit([[90.0], [91]], preference=[-np.inf, -5])
    assert model.cluster_centers_indices_[-1] == 10
    assert model.result_.preference[-1] == -5


def test_weights_by_label_are_not_reused_for_new_points():
    model = ap.AffinityPropagation(sample_weight=dict.fromkeys(range(9), 2)).fit(LINE)
    with pytest.raises(ValueError, match="new points' sample_weight"):
        model.partial_fit([[90.0], [91]])


def test_lists_of_one_length_are_sets_to_a_model_of_sets():
    model = ap.AffinityPropagation(affinity="jaccard")
    model.fit([[1, 2], [1, 2, 3], [2, 3], [7, 8], [7, 8, 9], [8, 9]])
    assert model.predict([[7, 9]]).tolist() == [1]
    assert model.partial_fit([[1, 3], [7, 9]]).labels_[6:].tolist() == [0, 1]


def test_a_model_that_has_only_outliers_still_answers():
    rules = ap.Constraints(max_distance=0.5, outliers=True)
    model = ap.AffinityPropagation(preference=np.full(9, -1.0), constraints=rules).fit(LINE)
    assert (model.transform(LINE).shape, model.score(LINE)) == ((9, 0), 0)
    assert model.predict(LINE[:2]).tolist() == [-1, -1]
    model.set_params(preference=None).partial_fit(np.full((8, 1), 90.0))
    assert model.cluster_centers_.tolist() == [[90]]


def test_what_an_update_cannot_do_is_named():
    sized = ap.AffinityPropagation(constraints=ap.Constraints(max_size=3)).fit(LINE)
    with pytest.raises(ValueError, match="cannot keep min_size or max_size"):
        sized.partial_fit(LINE)
    with pytest.raises(AttributeError, match="partial_fit needs points"):
        ap.AffinityPropagation(affinity="precomputed").partial_fit(-cdist(LINE, LINE))
