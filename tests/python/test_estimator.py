"""The estimator and the function, as scikit-learn and its users see them."""

import inspect
import pickle
import subprocess
import sys
import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, squareform
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import affinityprop as ap

X, GROUPS = make_blobs(120, n_features=4, centers=4, cluster_std=0.5, random_state=0)
S = -cdist(X, X, "sqeuclidean")
NAMES = ["anna", "anne", "annie", "bob", "bobby", "rob", "bobb"]

# docs/migrating.md gives the reasons.
DELIBERATE_DIFFERENCES = {
    "test_affinity_propagation_no_copy",
    "test_affinity_propagation_precomputed_with_sparse_input",
    "test_affinity_propagation_fit_non_convergence",
    "test_affinity_propagation_predict_non_convergence",
    "test_affinity_propagation_non_convergence_regressiontest",
    "test_affinity_propagation_equal_mutual_similarities",
    "test_affinity_propagation_equal_points",
    "test_affinity_propagation_random_state",
    "test_sparse_input_for_fit_predict",
}
# These shuffle the weighted rows, and then compare the labels' numbers.
LABELS_FOLLOW_THE_ROWS = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("affinity", "fed_non_square_data"),
    [
        ("euclidean", set()),
        ("cosine", set()),
        ("gower", set()),
        ("seuclidean", set()),
        ("precomputed", {"check_clustering", "check_estimators_nan_inf"}),
        ("distances", {"check_clustering", "check_estimators_nan_inf"}),
    ],
)
def test_scikit_learns_estimator_checks_pass(affinity, fed_non_square_data):
    checks = check_estimator(ap.AffinityPropagation(affinity=affinity), on_fail=None)
    failed = {each["check_name"] for each in checks if each["status"] == "failed"}
    assert len(checks) > 30
    assert "check_sample_weights_list" in {each["check_name"] for each in checks}
    assert failed <= fed_non_square_data | LABELS_FOLLOW_THE_ROWS


def test_scikit_learns_own_tests_pass_apart_from_the_deliberate_differences(tmp_path):
    selection = " and ".join(f"not {name}" for name in DELIBERATE_DIFFERENCES)
    script = f"""
import affinityprop, pytest, sklearn.cluster
sklearn.cluster.AffinityPropagation = affinityprop.AffinityPropagation
sklearn.cluster.affinity_propagation = affinityprop.affinity_propagation
module = "sklearn.cluster.tests.test_affinity_propagation"
options = ["-c", "pytest.ini", "-p", "no:cacheprovider", "-k", {selection!r}]
raise SystemExit(pytest.main([*options, "--pyargs", module]))
"""
    (tmp_path / "pytest.ini").touch()
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_parameters_are_those_of_cluster():
    keywords = inspect.signature(ap.cluster).parameters.values()
    defaults = {each.name: each.default for each in keywords if each.kind is each.KEYWORD_ONLY}
    assert ap.AffinityPropagation().get_params() == {**defaults, "copy": True}


def test_the_attributes_are_those_of_the_result():
    frame = pd.DataFrame(X, columns=list("abcd"), index=range(500, 620))
    model = ap.AffinityPropagation(preference_quantile=0.1).fit(frame)
    result = ap.cluster(X, preference_quantile=0.1)
    assert_array_equal(model.labels_, result.labels)
    assert_array_equal(model.cluster_centers_indices_, result.exemplars)
    assert_array_equal(model.cluster_centers_, X[result.exemplars])
    assert (model.n_iter_, model.net_similarity_) == (result.n_iter, result.net_similarity)
    assert model.converged_
    assert model.feature_names_in_.tolist() == list("abcd")
    assert model.result_.to_frame().index.equals(frame.index)
    assert_allclose(model.affinity_matrix_, S)


def test_the_function_returns_scikit_learns_tuples():
    result = ap.cluster(S, affinity="precomputed", damping=0.7)
    exemplars, labels, n_iter = ap.affinity_propagation(S, damping=0.7, return_n_iter=True)
    assert_array_equal(exemplars[labels], result.exemplars[result.labels])
    assert n_iter == result.n_iter
    assert len(ap.affinity_propagation(S, copy=False)) == 2


def test_a_grid_search_over_a_pipeline_finds_the_groups():
    pipeline = make_pipeline(StandardScaler(), ap.AffinityPropagation())
    grid = {"affinitypropagation__preference": [-0.1, -10]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=2, error_score="raise")
    assert search.fit(X, GROUPS).best_score_ > 0.95


def test_a_grid_search_splits_a_matrix_and_its_per_point_values():
    model = ap.AffinityPropagation(affinity="precomputed")
    search = GridSearchCV(model, {"damping": [0.8]}, scoring="adjusted_rand_score", cv=2)
    search.fit(S, GROUPS, preference=np.full(120, -300))
    assert search.best_score_ > 0.95


def test_weights_act_as_repeats_up_to_the_numbering_of_labels():
    generator = np.random.default_rng(0)
    weights, order = generator.integers(4, size=120), generator.permutation(120)
    repeated = ap.AffinityPropagation().fit(X.repeat(weights, axis=0))
    in_fit = ap.AffinityPropagation().fit(X[order], sample_weight=weights[order])
    in_constructor = ap.AffinityPropagation(sample_weight=weights).fit(X)
    assert adjusted_rand_score(repeated.predict(X), in_fit.predict(X)) == 1
    assert_array_equal(repeated.cluster_centers_, in_constructor.cluster_centers_)


def test_fit_refuses_other_keywords():
    with pytest.raises(TypeError, match="'damping'"):
        ap.AffinityPropagation().fit(X, damping=0.5)


def test_a_preference_beside_n_clusters_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="is ignored"):
        ap.AffinityPropagation(n_clusters=4, preference=-1).fit(X)


@pytest.mark.parametrize("fitted_on", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("asked_with", [np.ndarray.tolist, sparse.coo_array])
@pytest.mark.parametrize("affinity", ["euclidean", "manhattan", "cosine", "correlation"])
def test_predict_finds_the_nearest_exemplar(affinity, fitted_on, asked_with):
    model = ap.AffinityPropagation(affinity=affinity).fit(fitted_on(X[:80]))
    metric = affinity.replace("manhattan", "cityblock")
    expected = cdist(X, X[model.cluster_centers_indices_], metric).argmin(axis=1)
    assert_array_equal(model.predict(asked_with(X)), expected)


def test_predict_crosses_the_date_line():
    places = [[0, 177], [0, 178], [0, 179], [0, -101], [0, -100], [0, -99]]
    model = ap.AffinityPropagation(affinity="haversine").fit(places)
    assert_array_equal(model.predict([[0, -179], [0, -120]]), [0, 1])
    with pytest.raises(ValueError, match="latitude of 95 at row 1"):
        model.predict([[0, 0], [95, 0]])


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_predict_takes_strings(form):
    model = ap.AffinityPropagation(affinity="levenshtein").fit(form(NAMES))
    assert_array_equal(model.predict(form(["robby", "hannah"])), [1, 0])
    assert model.cluster_centers_.tolist() == [NAMES[k] for k in model.cluster_centers_indices_]


def test_predict_takes_what_a_callable_takes():
    def shared(left, right):
        return [[len(set(a) & set(b)) for b in right] for a in left]

    model = ap.AffinityPropagation(affinity=shared, preference=0)
    model.fit([[1, 2], [1, 2, 3], [2, 3], [7, 8], [7, 8, 9], [8, 9]])
    assert_array_equal(model.predict([[9], [3]]), [1, 0])
    assert_array_equal(model.predict([[9], [3, 4]]), [1, 0])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_predict_takes_similarities_to_the_training_points(container):
    model = ap.AffinityPropagation(affinity="precomputed").fit(S[:80, :80])
    expected = ap.AffinityPropagation().fit(X[:80]).predict(X[80:])
    block = S[80:, :80].copy()
    assert_array_equal(model.predict(container(block)), expected)
    block[3] = -np.inf
    with pytest.raises(ValueError, match="point 3 has no link"):
        model.predict(container(block))
    block[3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(container(block))


@pytest.mark.parametrize(
    ("affinity", "data"),
    [
        ("distances", np.tril(-S)),
        ("distances", pd.DataFrame(np.triu(-S))),
        ("distances", squareform(-S)),
        ("precomputed", np.tril(np.exp(S / 9), -1)),
        ("precomputed", nx.karate_club_graph()),
    ],
    ids=["triangle", "frame", "condensed", "empty diagonal", "networkx"],
)
def test_a_pickle_predicts_the_labels_of_half_a_matrix_or_a_named_graph(affinity, data):
    model = ap.AffinityPropagation(affinity=affinity, n_clusters=8).fit(data)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data), model.labels_)
    with pytest.raises(ValueError, match=r"\b(120|34)\b"):
        model.predict(np.ones((3, 130)))


@pytest.mark.parametrize("affinity", ["euclidean", "precomputed"])
def test_a_pickle_is_linear_in_the_points_and_still_predicts(affinity):
    points = np.random.default_rng(0).random((600, 2))
    data = -cdist(points, points) if affinity == "precomputed" else points
    model = ap.AffinityPropagation(affinity=affinity).fit(data)
    assert model.affinity_matrix_.shape == (600, 600)
    pickled = pickle.dumps(model)
    assert len(pickled) < 200 * 600
    assert_array_equal(pickle.loads(pickled).predict(data), model.labels_)
    assert hasattr(pickle.loads(pickled), "affinity_matrix_") == (affinity == "euclidean")


def test_a_client_is_shared_by_clones_and_left_out_of_pickles():
    uncopyable = threading.Lock()
    model = ap.AffinityPropagation().fit(X).set_params(client=uncopyable)
    assert clone(model).client is uncopyable
    assert not hasattr(clone(model), "labels_")
    assert pickle.loads(pickle.dumps(model)).client is None
    assert model.client is uncopyable


def test_a_refit_forgets_what_no_longer_applies():
    model = ap.AffinityPropagation().fit(pd.DataFrame(X, columns=list("abcd")))
    model.set_params(affinity="levenshtein").fit(NAMES)
    assert not hasattr(model, "n_features_in_")
    assert not hasattr(model.set_params(affinity="precomputed").fit(S), "cluster_centers_")


def test_showing_the_estimator_computes_no_similarity():
    calls = []
    model = ap.AffinityPropagation(affinity=lambda a, b: calls.append(1) or -cdist(a, b)).fit(X)
    calls.clear()
    assert "labels_" in dir(model)
    assert "AffinityPropagation" in model._repr_html_()
    assert not calls


def test_routed_weights_arrive():
    line, weights = np.array([[0.0], [1], [2], [8], [9], [10]]), [6, 1, 1, 1, 1, 6]
    with config_context(enable_metadata_routing=True):
        model = ap.AffinityPropagation(n_clusters=2).set_fit_request(sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        make_pipeline(scaler, model).fit_predict(line, sample_weight=weights)
    assert model.cluster_centers_indices_.tolist() == [0, 5]


def test_no_random_state_follows_numpys_global_seed():
    def evidence(seed):
        np.random.seed(seed)  # noqa: NPY002
        return ap.AffinityPropagation(random_state=None).fit(X).result_.evidence.tolist()

    assert evidence(1) == evidence(1) != evidence(2)


@pytest.mark.parametrize("labels", [range(80), [f"point {i}" for i in range(80)]])
def test_predict_matches_precomputed_columns_by_label(labels):
    frame = pd.DataFrame(S[:80, :80], labels, labels)
    model = ap.AffinityPropagation(affinity="precomputed").fit(frame)
    assert_array_equal(model.predict(frame.iloc[:9, ::-1]), model.labels_[:9])
    with pytest.raises(ValueError, match=r"lacks 1 .*79"):
        model.predict(frame.iloc[:9, :-1])


@pytest.mark.parametrize(
    ("affinity", "data"),
    [
        ("euclidean", X),
        ("euclidean", pd.Series(list(X))),
        ("precomputed", S),
        ("precomputed", np.tril(S)),
        ("precomputed", sparse.csr_array(S - 1e-12)),
        ("distances", squareform(-S)),
    ],
)
def test_transform_gives_the_similarities_to_the_exemplars(affinity, data):
    model = ap.AffinityPropagation(affinity=affinity)
    assert_allclose(model.fit_transform(data), S[:, model.cluster_centers_indices_], atol=1e-9)
    assert model.score(data) == pytest.approx(
        ap.AffinityPropagation(affinity="precomputed").fit(S).score(S), rel=0.2
    )


def test_transform_follows_set_output():
    model = ap.AffinityPropagation(n_clusters=2).set_output(transform="pandas")
    frame = model.fit_transform(pd.DataFrame(X, index=range(500, 620)))
    assert frame.columns.tolist() == ["affinitypropagation0", "affinitypropagation1"]
    assert frame.index[0] == 500


@pytest.mark.parametrize(("affinity", "data"), [("euclidean", X), ("precomputed", S + 50)])
def test_a_plain_grid_search_finds_the_number_of_groups(affinity, data):
    grid = {"n_clusters": [1, 2, 4, 8, 50]}
    search = GridSearchCV(
        ap.AffinityPropagation(affinity=affinity), grid, cv=2, error_score="raise"
    )
    assert search.fit(data).best_params_ == {"n_clusters": 4}


def test_the_score_is_the_medoid_silhouette_and_singletons_earn_nothing():
    model = ap.AffinityPropagation(n_clusters=2).fit([[-1], [0], [1], [9], [10], [11]])
    assert model.score([[2], [6]], sample_weight=[1, 3]) == pytest.approx((0.75 + 1) / 4)
    assert ap.AffinityPropagation(preference_quantile=1).fit(X).score(X) == 0


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("is_unweighted", [False, True])
def test_predict_labels_the_training_matrix_despite_an_empty_diagonal(form, is_unweighted):
    kernel = ap.similarity.gaussian(np.random.default_rng(0).normal(size=(200, 2)))
    kernel = 1.0 * (kernel > 0.7) if is_unweighted else kernel
    np.fill_diagonal(kernel, 0)
    model = ap.AffinityPropagation(affinity="precomputed", preference=-1).fit(form(kernel))
    assert model.predict(form(kernel)).tolist() == model.labels_.tolist()
    # As many new points are not taken for the old ones.
    nearest = kernel[::-1, model.cluster_centers_indices_].argmax(axis=1)
    assert model.predict(kernel[::-1]).tolist() == nearest.tolist()


def test_one_point_sets_no_preference_for_later_ones():
    with pytest.raises(ValueError, match="one distinct point"):
        ap.AffinityPropagation().partial_fit([[0]]).partial_fit([[1]])
    model = ap.AffinityPropagation(preference=-9).partial_fit([[0]]).partial_fit([[1]])
    assert model.labels_.tolist() == [0, 0]
