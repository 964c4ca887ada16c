import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from brute_force import R_POINTS, Instance, blobs
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import affinityprop as ap

# aggExCluster's merges in SciPy's numbering, its heights, and its exemplars of 1 to 5 clusters.
R_FIRST = [4, 3, 1, 5, 6, 12, 8, 16, 0, 17, 2]
R_SECOND = [9, 11, 7, 10, 15, 14, 13, 18, 19, 20, 21]
R_HEIGHTS = [
    -2,
    -26.5,
    -72.5,
    -80,
    -216.5,
    -219.25,
    -270.25,
    -554,
    -1218,
    -1508.410714,
    -1919.818182,
]
R_EXEMPLARS = [[10], [2, 10], [1, 2, 6], [0, 1, 2, 6], [0, 1, 2, 3, 10]]


def naive_merges(matrix, clusters):
    clusters = dict(enumerate(clusters))

    def offer(pair):
        first, second = (clusters[side] for side in pair)
        union = sorted(first + second)
        exemplar = union[matrix[np.ix_(union, union)].sum(axis=0).argmax()]
        return (
            (matrix[first, exemplar].mean() + matrix[second, exemplar].mean()) / 2,
            exemplar,
            pair,
        )

    for node in range(len(clusters), 2 * len(clusters) - 1):
        linkage, exemplar, (first, second) = max(map(offer, combinations(clusters, 2)))
        if linkage == -np.inf:
            return
        clusters[node] = clusters.pop(first) + clusters.pop(second)
        yield first, second, exemplar, linkage


def test_merges_from_single_points_agree_with_r():
    tree = ap.hierarchy(R_POINTS)
    assert tree.linkage[:, :2].T.tolist() == [R_FIRST, R_SECOND]
    assert tree.similarity == pytest.approx(R_HEIGHTS)
    assert tree.linkage[:, 2] == pytest.approx(-np.array(R_HEIGHTS))
    assert [tree.cut(k).exemplars.tolist() for k in range(1, 6)] == R_EXEMPLARS


def test_merges_from_a_result_agree_with_r():
    result = ap.cluster(R_POINTS, n_clusters=5)
    tree = ap.hierarchy(R_POINTS, result)
    assert tree.linkage[:, :2].tolist() == [[3, 4], [0, 5], [1, 6], [2, 7]]
    assert tree.similarity == pytest.approx(R_HEIGHTS[-4:])
    assert [tree.cut(k).exemplars.tolist() for k in range(1, 6)] == R_EXEMPLARS
    assert tree.cut(5).net_similarity == pytest.approx(result.net_similarity)
    assert tree.cut(5).margin == pytest.approx(result.margin)


@pytest.mark.parametrize("seed", [0, 1, 4, 5, 16, 17, 20, 21, 52, 53])
def test_merges_follow_the_definition(seed):
    case = Instance(seed, n=20)
    tree = ap.hierarchy(case.data, affinity="precomputed")
    expected = np.array(list(naive_merges(case.matrix, [[i] for i in range(case.n)])))
    found = np.column_stack([tree.linkage[:, :2], tree.exemplars[case.n :], tree.similarity])
    assert found[: len(expected)] == pytest.approx(expected)
    assert np.isneginf(tree.similarity[len(expected) :]).all()
    assert scipy_hierarchy.is_valid_linkage(tree.linkage)
    assert len(scipy_hierarchy.dendrogram(tree.linkage, no_plot=True)["leaves"]) == case.n

    fewest = case.n - len(expected)
    assert np.isfinite(tree.cut(fewest).net_similarity)
    with pytest.raises(ValueError, match="k must be"):
        tree.cut(fewest - 1)


@pytest.mark.parametrize("noise", [0, 0.1, 30])
@pytest.mark.parametrize("limit", [np.inf, 25])
@pytest.mark.parametrize("has_ties", [False, True])
def test_a_matrix_merges_as_its_graph_does(noise, limit, has_ties):
    points = blobs(400).round(0 if has_ties else 9)
    squares = cdist(points, points, "sqeuclidean")
    matrix = -1 - squares - noise * np.random.default_rng(0).random(squares.shape)
    is_link = squares <= limit
    dense = ap.hierarchy(np.where(is_link, matrix, -np.inf), affinity="precomputed")
    graph = ap.hierarchy(csr_array(matrix * is_link), affinity="precomputed")
    assert np.array_equal(dense.linkage, graph.linkage)
    assert np.array_equal(dense.exemplars, graph.exemplars)


def test_large_clusters_merge_by_the_definition():
    points = blobs(500)
    result = ap.cluster(points, n_clusters=9)
    clusters = [result.members(k).tolist() for k in range(9)]
    expected = np.array(list(naive_merges(-cdist(points, points, "sqeuclidean"), clusters)))
    assert ap.hierarchy(points, result).similarity == pytest.approx(expected[:, 3])


def test_a_cut_is_a_clustering_with_scipys_partition():
    points = blobs(150)
    tree = pickle.loads(pickle.dumps(ap.hierarchy(points)))
    cut = tree.cut(6)
    theirs = scipy_hierarchy.fcluster(tree.linkage, 6, "maxclust")
    assert len(set(zip(cut.labels, theirs, strict=True))) == 6
    assert cut.labels[cut.exemplars].tolist() == list(range(6))
    squares = ((points - points[cut.exemplars[cut.labels]]) ** 2).sum(axis=1)
    assert cut.similarity == pytest.approx(-squares)
    assert cut.net_similarity == pytest.approx(-squares.sum())


def test_copies_and_a_single_point_are_leaves():
    assert ap.hierarchy(np.ones((4, 2))).cut(3).n_clusters == 3
    assert ap.hierarchy(np.ones((1, 2))).cut(1).labels.tolist() == [0]


def test_a_result_of_other_data_is_refused():
    with pytest.raises(ValueError, match="result has 12 points, but data has 30"):
        ap.hierarchy(blobs(30), ap.cluster(R_POINTS))


@pytest.mark.parametrize("sparse", [False, True])
def test_a_barred_point_is_never_an_exemplar(sparse):
    points, is_allowed = blobs(120), np.arange(120) % 7 == 0
    data = ap.similarity.nearest(points, 119) if sparse else -cdist(points, points, "sqeuclidean")
    result = ap.cluster(data, affinity="precomputed", preference=np.where(is_allowed, -1, -np.inf))
    tree = ap.hierarchy(data, result, affinity="precomputed")
    assert is_allowed[tree.exemplars].all()
    costs = cdist(points, points[is_allowed], "sqeuclidean").sum(axis=0)
    assert tree.cut(1).net_similarity == pytest.approx(-costs.min() - 1)


def test_copies_merge_before_anything_else():
    values = np.random.default_rng(0).integers(9, size=3000)
    tree = ap.hierarchy(np.column_stack(np.divmod(values, 3)))
    assert len(set(zip(tree.cut(9).labels, values, strict=True))) == 9
    assert np.count_nonzero(tree.linkage[:, 2]) == 8


def test_many_copies_give_the_tree_of_their_matrix():
    points = blobs(40)[np.random.default_rng(0).integers(40, size=300)]
    tree = ap.hierarchy(points)
    expected = ap.hierarchy(-cdist(points, points, "sqeuclidean"), affinity="precomputed")
    assert scipy_hierarchy.is_valid_linkage(tree.linkage)
    assert tree.similarity == pytest.approx(expected.similarity)
    for k in (1, 7, 40):
        assert np.array_equal(tree.cut(k).exemplars, expected.cut(k).exemplars)
    assert np.array_equal(points[tree.cut(99).exemplars[tree.cut(99).labels]], points)


def test_a_result_with_outliers_is_refused():
    result = ap.cluster(R_POINTS)
    with pytest.raises(ValueError, match="point 3 out as an outlier"):
        ap.hierarchy(R_POINTS, replace(result, labels=np.where(np.arange(12) == 3, -1, 0)))


def test_a_cut_of_strings_shows_them():
    cut = ap.hierarchy(["cat", "cot", "cut", "zebra"], affinity="levenshtein").cut(2)
    assert list(cut.summary().exemplar_text) == ["cat", "zebra"]


@pytest.mark.parametrize("options", [{"affinity": "haversine"}, {"power": 1}])
def test_a_tree_measures_as_its_result_did(options):
    places = np.random.default_rng(0).uniform([45, 0], [70, 40], (100, 2))
    result = ap.cluster(places, **options)
    leaves = ap.hierarchy(places, result).cut(result.n_clusters)
    assert leaves.net_similarity == pytest.approx(result.net_similarity)


def test_the_result_of_a_matrix_takes_that_matrix_or_its_points():
    matrix = -cdist(R_POINTS, R_POINTS, "sqeuclidean")
    result = ap.cluster(matrix, affinity="precomputed")
    trees = ap.hierarchy(matrix, result), ap.hierarchy(R_POINTS, result)
    assert trees[0].similarity == pytest.approx(trees[1].similarity)
