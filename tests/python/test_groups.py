import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

import affinityprop as ap

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def moons(n=500):
    return datasets.make_moons(n, noise=0.06, random_state=0)


def blobs(n=300, dimensions=2, centers=((0, 0), (10, 0), (0, 10))):
    y = np.arange(n) % len(centers)
    X = np.random.default_rng(0).normal(size=(n, dimensions))
    X[:, :2] += np.array(centers)[y]
    return X, y


def same(first, second):
    return adjusted_rand_score(first, second) == 1


@pytest.mark.parametrize(
    "data",
    [
        moons(),
        datasets.make_circles(600, noise=0.04, factor=0.5, random_state=0),
        blobs(30),
        blobs(600, 60),
        datasets.make_blobs([1000, 40, 40], centers=[[0, 0], [15, 0], [15, 8]], random_state=0),
    ],
    ids=["moons", "circles", "few", "wide", "unbalanced"],
)
def test_finds_the_groups_that_a_person_would_draw(data):
    X, y = data
    assert same(ap.groups(X).labels, y)


def test_chance_seldom_breaks_thin_shapes():
    sets = [datasets.make_moons(300 + 100 * s, noise=0.05, random_state=s) for s in range(12)]
    assert sum(same(ap.groups(X).labels, y) for X, y in sets) >= 11


def test_chance_seldom_splits_a_small_sample():
    generator = np.random.default_rng(0)
    shapes = [(n, d) for n in (30, 60, 100, 200) for d in (2, 4, 10, 30)] * 2
    assert sum(ap.groups(generator.normal(size=shape)).n_groups > 1 for shape in shapes) <= 1


def test_finds_the_digits():
    X, y = datasets.load_digits(return_X_y=True)
    assert adjusted_rand_score(ap.groups(X).labels, y) > 0.8


@pytest.mark.parametrize("kind", ["normal", "uniform"])
@pytest.mark.parametrize("shape", [(2000, 2), (1000, 5), (1000, 12), (400, 200)])
def test_featureless_data_is_one_group(kind, shape):
    assert ap.groups(getattr(np.random.default_rng(1), kind)(size=shape)).n_groups == 1


@pytest.mark.parametrize("reach", [10, 1e6])
def test_outliers_change_nothing(reach):
    X, y = moons()
    outliers = np.random.default_rng(0).uniform(-reach, reach, (8, 2))
    found = ap.groups(np.concatenate([X, outliers]))
    assert found.n_groups == 2
    assert same(found.labels[: len(X)], y)


@pytest.mark.parametrize("copies", [np.repeat([3, 200, 700], 100), np.arange(800)])
def test_duplicates_change_nothing(copies):
    X = datasets.load_digits().data[:800]
    plain, found = ap.groups(X), ap.groups(np.concatenate([X, X[copies]]))
    assert same(found.labels, np.append(plain.labels, plain.labels[copies]))


def test_weights_act_as_copies():
    X, _ = moons()
    weights = np.random.default_rng(0).integers(4, size=len(X))
    weighted, repeated = ap.groups(X, sample_weight=weights), ap.groups(X.repeat(weights, axis=0))
    assert same(weighted.labels.repeat(weights), repeated.labels)
    assert weighted.clusters.net_similarity == pytest.approx(repeated.clusters.net_similarity)
    assert weights[weighted.clusters.exemplars].all()


def test_weights_make_the_groups_of_a_histogram():
    X = np.indices((40, 20)).reshape(2, -1).T
    weights = np.exp(-cdist(X, [[9.5, 9.5], [29.5, 9.5]], "sqeuclidean") / 30).sum(axis=1)
    assert ap.groups(X).n_groups == 1
    found = ap.groups(X, sample_weight=weights)
    assert found.n_groups == 2
    assert adjusted_rand_score(found.labels, X[:, 0] < 20) > 0.6


def test_order_unit_and_threads_do_not_matter():
    X = datasets.make_blobs(700, 5, centers=12, cluster_std=2.5, random_state=0)[0]
    order, plain = np.random.default_rng(0).permutation(len(X)), ap.groups(X, n_threads=1)
    assert same(ap.groups(X[order]).labels, plain.labels[order])
    assert np.array_equal(ap.groups(X * 2.0**-40, n_threads=2).linkage, plain.linkage)


FORMS = {
    "manhattan": lambda X: X,
    "chebyshev": lambda X: X,
    "haversine": lambda X: X,
    "gower": pd.DataFrame,
    "cosine": lambda X: sparse.csr_array(np.column_stack([X, np.full(len(X), 10)])),
    "distances": lambda X: cdist(X, X),
    "precomputed": lambda X: ap.similarity.gaussian(X),
    lambda A, B: 100 - cdist(A, B): lambda X: X,
}


@pytest.mark.parametrize("affinity", FORMS)
def test_takes_every_affinity(affinity):
    X, y = moons()
    assert same(ap.groups(FORMS[affinity](X), affinity=affinity).labels, y)


def test_a_matrix_gives_the_groups_of_its_points():
    X = datasets.make_blobs(500, 4, centers=12, cluster_std=2, random_state=0)[0]
    found = ap.groups(ap.similarity.negative_distance(X), affinity="precomputed")
    assert np.array_equal(found.labels, ap.groups(X).labels)


@pytest.mark.parametrize("graph", [ap.similarity.nearest, kneighbors_graph])
def test_takes_a_neighbour_graph(graph):
    X, y = blobs(600, centers=((0, 0), (7, 0), (0, 7)))
    found = ap.groups(graph(X, 15), affinity="precomputed")
    assert adjusted_rand_score(found.labels, y) > 0.97
    assert found.cut(10).n_groups == 10


@pytest.mark.parametrize("form", [sparse.csr_array, np.asarray])
@pytest.mark.parametrize("blocks", [1, 4])
def test_finds_the_blocks_of_an_unweighted_graph(form, blocks):
    y = np.arange(400) * blocks // 400
    odds = np.where(y[:, None] == y, 0.05 * blocks, 0.01)
    links = np.triu(np.random.default_rng(0).random(odds.shape) < odds, 1)
    found = ap.groups(form(1.0 * (links + links.T)), affinity="precomputed")
    assert adjusted_rand_score(found.labels, y) > 0.95


def test_groups_strings_and_shows_them():
    generator, stems = np.random.default_rng(0), ["international", "photosynthesis", "thunderstorm"]
    words = [
        stem[:at] + letter + stem[at + 1 :]
        for stem in stems
        for at, letter in zip(generator.integers(12, size=26), "ABCDEFGHIJ$<", strict=False)
    ]
    found = ap.groups(words, affinity="levenshtein")
    assert same(found.labels, np.arange(36) // 12)
    assert list(found.summary().exemplar_text) == [words[found.exemplars(g)[0]] for g in range(3)]


def test_every_cut_has_k_groups_that_nest():
    X, _ = blobs(120)
    found = ap.groups(X)
    assert hierarchy.is_valid_linkage(found.linkage)
    assert hierarchy.is_monotonic(found.linkage)
    flat = hierarchy.fcluster(found.linkage, 1, "distance")
    assert same(flat[found.clusters.labels], found.labels)
    cuts = [found.cut(k) for k in range(1, found.clusters.n_clusters + 1)]
    for k, (coarse, fine) in enumerate(pairwise(cuts), 2):
        assert len(set(fine.labels)) == len({*zip(coarse.labels, fine.labels, strict=True)}) == k
    assert np.array_equal(ap.groups(X, n_groups=5).labels, cuts[4].labels)


def test_distant_groups_merge_nearest_first():
    X, y = blobs(400, centers=((0, 0), (500, 0), (30, 0), (530, 0)))
    assert same(ap.groups(X, n_groups=2).labels, y % 2)


@pytest.mark.parametrize("k", [1, 2, 4, 7, 20, 100, 154])
def test_a_disconnected_graph_gives_exactly_k(k):
    graph = ap.similarity.nearest(blobs(150)[0], 8)
    graph = sparse.block_diag([graph, sparse.csr_array((4, 4))], "csr")
    assert len(set(ap.groups(graph, affinity="precomputed", n_groups=k).labels)) == k


def test_lone_nodes_do_not_use_up_the_count():
    X, y = blobs(150)
    graph = sparse.block_diag([ap.similarity.nearest(X, 8), sparse.csr_array((9, 9))], "csr")
    found = ap.groups(graph, affinity="precomputed")
    assert found.n_groups == 12
    assert same(found.cut(4).labels, np.append(y, np.full(9, 3)))


@pytest.mark.parametrize(
    "X", [[[1.0]], [[0], [1]], [[0], [1], [3]], np.ones((50, 3)), np.eye(30, 31)]
)
def test_trivial_data_is_one_group(X):
    assert not ap.groups(X).labels.any()


def test_clusters_are_around_the_nearest_exemplars():
    X = np.random.default_rng(0).integers(12, size=(600, 3))
    weights = np.arange(600) % 3
    clusters = ap.groups(X, sample_weight=weights).clusters
    S = ap.similarity.negative_distance(X, X[clusters.exemplars])
    best, second = -np.sort(-S, axis=1)[:, :2].T
    assert np.array_equal(S[np.arange(600), clusters.labels], best)
    assert np.array_equal(clusters.similarity, best)
    assert np.array_equal(clusters.margin, best - second)
    assert clusters.net_similarity == weights @ best + clusters.preference[clusters.exemplars].sum()


def test_tables_name_the_points():
    X, _ = blobs(200, centers=((0, 0), (0, 0), (10, 0)))
    found = pickle.loads(pickle.dumps(ap.groups(pd.DataFrame(X, [f"p{i}" for i in range(200)]))))
    frame, summary = found.to_frame(), found.summary()
    assert list(frame.label) == list(found.labels) == list(frame.label[frame.exemplar])
    assert list(frame.cluster) == list(found.clusters.labels)
    assert list(summary["size"]) == [len(found.members(g)) for g in (0, 1)] == [134, 66]
    for g, row in summary.iterrows():
        exemplars = found.exemplars(g)
        assert (row.exemplar, row.n_clusters) == (f"p{exemplars[0]}", len(exemplars))
        assert (np.diff(found.clusters.sizes[found.clusters.labels[exemplars]]) <= 0).all()
    assert "2 groups" in found._repr_html_()
    assert "n_groups=2" in repr(found)


def test_refuses_what_cannot_be():
    X, _ = blobs(30)
    found = ap.groups(X)
    for k in (0, 2.5, "3", 31):
        with pytest.raises(ValueError, match="n_groups"):
            ap.groups(X, n_groups=k)
        with pytest.raises(ValueError, match="k must be"):
            found.cut(k)
    with pytest.raises(IndexError, match="from 0 to 2"):
        found.exemplars(3)
    with pytest.raises(MemoryError, match="neighbour graph"):
        ap.groups(blobs(20_000)[0], max_memory=2e7)


def test_plots_take_a_grouping():
    from matplotlib.figure import Figure

    X, _ = moons(200)
    found = ap.groups(X)
    assert "2 groups" in ap.plot.clusters(X, found, ax=Figure().add_subplot()).get_title()
    assert ap.plot.heatmap(-cdist(X, X), found, ax=Figure().add_subplot()).images
    assert ap.plot.dendrogram(found, ax=Figure().add_subplot()).get_xticklabels()


def test_predict_gives_the_group_of_the_nearest_exemplar():
    X, y = moons(1000)
    model = ap.ExemplarGroups().fit(X[:600])
    assert np.array_equal(model.predict(X[:600]), model.labels_)
    assert same(model.predict(X), y)
    model = ap.ExemplarGroups(affinity="distances").fit(cdist(X[:600], X[:600]))
    assert same(model.predict(cdist(X, X[:600])), y)


@parametrize_with_checks([ap.ExemplarGroups()])
def test_keeps_scikit_learns_contract(estimator, check):
    check(estimator)
