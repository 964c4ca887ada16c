"""What each picture holds."""

from dataclasses import replace
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from processes import output_of
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

import affinityprop as ap

X = make_blobs(30, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)[0]
RESULT = ap.cluster(X)
S = ap.similarity.negative_distance(X)


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_each_point_is_joined_to_its_marked_exemplar_in_its_colour():
    given = plt.figure().add_subplot()
    assert ap.plot.clusters(X, RESULT, ax=given) is given
    spokes, points, exemplars = given.collections
    expected = np.hstack([X, X[RESULT.exemplars[RESULT.labels]]])
    assert sorted(np.reshape(spokes.get_segments(), (-1, 4)).tolist()) == sorted(expected.tolist())
    assert_array_equal(exemplars.get_offsets(), X[RESULT.exemplars])
    assert_array_equal(points.get_facecolors(), exemplars.get_facecolors()[RESULT.labels])


def test_neighbouring_clusters_differ_in_colour():
    grid = np.indices((12, 10)).reshape(2, -1).T
    result = ap.cluster(grid, preference_quantile=1)
    colours = ap.plot.clusters(grid, result).collections[2].get_facecolors().reshape(12, 10, 4)
    for axis in (0, 1):
        assert np.diff(colours, axis=axis).any(axis=2).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_more_dimensions_are_projected_on_principal_components(container):
    points = X @ np.random.default_rng(0).standard_normal((2, 6))
    shown = ap.plot.clusters(container(points), RESULT).collections[1].get_offsets()
    assert_allclose(np.abs(shown), np.abs(PCA(2).fit_transform(points)), atol=1e-8)


@pytest.mark.parametrize(
    "points", [[[1, 2, 3]], np.ones((5, 3)), X[:, :1], pd.Series(X[:, 0]), sparse.csr_array((4, 9))]
)
def test_degenerate_points_are_drawn(points):
    ax = ap.plot.clusters(points, ap.cluster(points))
    assert np.isfinite(ax.collections[1].get_offsets()).all()


def test_convergence_draws_the_history():
    exemplars, changed = ap.plot.convergence(RESULT).lines
    assert_array_equal(exemplars.get_ydata(), RESULT.history.n_exemplars)
    assert_array_equal(changed.get_ydata(), RESULT.history.n_changed)


@pytest.mark.parametrize("matrix", [S, np.where(S > -30, S, -np.inf), ap.similarity.nearest(X, 9)])
def test_the_heat_map_is_ordered_by_cluster(matrix):
    ax = ap.plot.heatmap(matrix, RESULT)
    order = [int(text.get_text()) for text in ax.get_yticklabels()]
    assert_array_equal(RESULT.labels[order], np.sort(RESULT.labels))
    assert order[::10] == RESULT.exemplars.tolist()
    cells = ax.images[0].get_array()
    assert_allclose(cells.compressed(), S[np.ix_(order, order)][~np.ma.getmaskarray(cells)])
    assert cells.count() == (matrix.nnz if sparse.issparse(matrix) else np.isfinite(matrix).sum())


def test_a_dendrogram_names_its_branches_by_exemplar_and_size():
    ax = ap.plot.dendrogram(ap.hierarchy(X, RESULT))
    assert {text.get_text() for text in ax.get_xticklabels()} == {
        f"{k} (10)" for k in RESULT.exemplars
    }


def test_a_large_dendrogram_is_cut_short_and_loses_no_point():
    ax = ap.plot.dendrogram(ap.hierarchy(np.random.default_rng(0).random((300, 2))))
    texts = [text.get_text() for text in ax.get_xticklabels()]
    assert len(texts) == 40
    assert sum(int(text.partition("(")[2][:-1] or 1) for text in texts) == 300


def test_the_path_marks_its_plateau():
    ax = ap.plot.path(ap.preference_path(X, [-100, -1, -1e5, -50]))
    assert_array_equal(ax.lines[0].get_xdata(), [-1e5, -100, -50, -1])
    assert [text.get_text() for text in ax.texts] == ["3"]


@pytest.mark.parametrize("plot", ["clusters", "heatmap", "dendrogram"])
def test_names_that_look_like_mathematics_show_as_typed(plot):
    frame = pd.DataFrame(X, [f"$5_a_{i}$" for i in range(30)], ["$^$", "$5_a"])
    result = ap.cluster(frame)
    arguments = {
        "clusters": [frame, result],
        "heatmap": [S, result],
        "dendrogram": [ap.hierarchy(frame)],
    }
    ax = getattr(ap.plot, plot)(*arguments[plot])
    ax.figure.canvas.draw()
    texts = {text.get_text() for text in [*ax.texts, *ax.get_xticklabels()]}
    assert texts >= set(frame.index[result.exemplars])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ap.plot.clusters(X[:5], RESULT), "X has 5 rows"),
        (lambda: ap.plot.clusters(X, RESULT, names="abc"), "names must have"),
        (lambda: ap.plot.heatmap(X, RESULT), "S must have shape"),
        (lambda: ap.plot.path([]), "results is empty"),
    ],
)
def test_arguments_that_do_not_fit_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_places_have_longitude_across_and_spokes_go_the_short_way():
    places = np.array([[10.0, 178], [11, 179], [12, -179], [50, 0]])
    result = ap.cluster(places, affinity="haversine", n_clusters=2)
    ax = ap.plot.clusters(places, result)
    assert_array_equal(ax.collections[1].get_offsets(), places[:, ::-1])
    assert np.ptp(ax.collections[0].get_segments(), axis=1).max() == 2


def test_the_axes_bear_the_names_of_any_tables_columns():
    ax = ap.plot.clusters(pa.table({"lat": X[:, 0], "lon": X[:, 1]}), RESULT)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    assert_array_equal(ax.collections[1].get_offsets(), X[:, ::-1])


def test_strings_are_drawn_near_their_like():
    names = ["Lisbon", "Lisboa", "Lisbonn", "Helsinki", "Helsinky", "Helsinkki"]
    ax = ap.plot.clusters(names, ap.cluster(names, affinity="levenshtein"))
    across = np.sign(ax.collections[1].get_offsets()[:, 0])
    assert_array_equal(across * across[0], [1, 1, 1, -1, -1, -1])


def test_crowded_names_do_not_overlap():
    points = np.random.default_rng(0).standard_t(2, (400, 2))
    result = ap.cluster(points, n_clusters=25)
    names = [f"a rather long name, number {i}" for i in range(400)]
    scatter = ap.plot.clusters(points, result, names=names)
    matrix = ap.plot.heatmap(ap.similarity.gaussian(points), result, names=names)
    for ax in (scatter, matrix):
        ax.figure.canvas.draw()
    for texts in (scatter.texts, matrix.get_xticklabels(), matrix.get_yticklabels()):
        boxes = [text.get_window_extent() for text in texts if text.get_visible()]
        assert len(boxes) == 25
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_outliers_are_drawn_apart_from_every_cluster():
    stray = min(set(range(30)) - set(RESULT.exemplars))
    result = replace(RESULT, labels=np.where(np.arange(30) == stray, -1, RESULT.labels))
    spokes, points, _, crosses = ap.plot.clusters(X, result).collections
    assert len(spokes.get_segments()) == len(points.get_offsets()) == 29
    assert_array_equal(crosses.get_offsets(), X[[stray]])
    assert ap.plot.heatmap(S, result).get_yticklabels()[-1].get_text() == str(stray)


def test_a_result_of_outliers_alone_is_drawn_and_tabled():
    points = np.arange(100.0).reshape(50, 2)
    result = replace(ap.cluster(points), labels=np.full(50, -1), exemplars=np.arange(0))
    assert ap.plot.clusters(points, result, names=range(50)).get_title().endswith("50 outliers")
    assert ap.plot.heatmap(np.eye(50), result).images[0].get_array().shape == (50, 50)
    assert result.summary().empty
    assert result.to_frame()["exemplar"].isna().all()
    assert "0 clusters" in result._repr_html_()


def test_matplotlib_is_needed_only_on_use():
    script = """
import pydoc, sys
sys.modules["matplotlib"] = None
import affinityprop as ap
print("dendrogram" in pydoc.render_doc(ap.plot))
try:
    ap.plot.convergence(ap.cluster([[0], [1], [5]]))
except ImportError as error:
    print(error)
"""
    assert (
        output_of(script, start="") == "True\nplots need matplotlib: install affinityprop[plot]\n"
    )
