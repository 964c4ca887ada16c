"""Tables of pandas, polars and Arrow, and the labels on them."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import affinityprop as ap

POINTS = np.random.default_rng(0).integers(1, 80, (40, 2)).astype(float)
LINE = pd.DataFrame({"x": [0.0, 1, 2, 8, 9, 10]}, index=list("abcdef"))
each_library = pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])


def assert_same(found, expected):
    assert_array_equal(found.similarity, expected.similarity)
    assert_array_equal(found.labels, expected.labels)


@each_library
def test_columns_of_different_types_are_one_table(table):
    data = table({"x": POINTS[:, 0].astype(np.uint8), "y": POINTS[:, 1], "z": POINTS[:, 0] > 40})
    assert_same(ap.cluster(data), ap.cluster(np.c_[POINTS, POINTS[:, 0] > 40]))


@pytest.mark.parametrize(
    "data",
    [
        pd.Series(list(POINTS)),
        pd.Series(POINTS.tolist()).to_numpy(),
        pd.DataFrame({"embedding": POINTS.tolist()}),
        pd.DataFrame({"head": POINTS[:, 0], "tail": POINTS[:, 1:].tolist()}),
        pl.Series(POINTS.tolist()),
        pl.Series(POINTS),
        pa.array(POINTS.tolist()),
        pa.table({"embedding": POINTS.tolist()}),
        pd.DataFrame(POINTS).astype("category"),
        pd.DataFrame(POINTS, columns=["same", "same"]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_vectors_and_categories_of_numbers_are_points(data):
    assert_same(ap.cluster(data), ap.cluster(POINTS))


def test_the_estimator_takes_an_arrow_array_of_vectors():
    model = ap.AffinityPropagation().fit(pa.array(POINTS.tolist()))
    assert_same(model.result_, ap.cluster(POINTS))


@each_library
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["007", "008"], "column 'y' of data is not numeric.*gower"),
        ([datetime.date(2020, 1, 1)] * 2, "column 'y' of data is not numeric"),
        ([datetime.datetime(2020, 1, 1)] * 2, "column 'y' of data is not numeric"),
        ([datetime.timedelta(1)] * 2, "column 'y' of data is not numeric"),
        ([1, None], "missing value .* row 1, column 'y'"),
        ([True, None], "missing value .* row 1, column 'y'"),
        ([[1, 2], [3]], "vector of 1 values at row 1"),
        ([[1, 2], None], "None at row 1"),
    ],
)
def test_a_bad_column_is_named(table, column, message):
    data = table({"x": [1.0, 2], "y": column})
    for call in (ap.cluster, ap.AffinityPropagation().fit):
        with pytest.raises(ValueError, match=message):
            call(data)


@pytest.mark.parametrize(
    "call",
    [
        ap.cluster,
        ap.AffinityPropagation().fit,
        ap.AffinityPropagation().fit(POINTS).predict,
        ap.similarity.cosine,
        lambda data: ap.choose_sites(data, data, n_sites=1),
    ],
)
def test_a_lazy_table_is_told_to_collect(call):
    with pytest.raises(ValueError, match=r"data.collect\(\)"):
        call(pl.LazyFrame({"x": [1, 2]}))


@pytest.mark.parametrize(
    ("values", "affinity"),
    [
        (["lisbon", None, "lisboa"], "levenshtein"),
        ([1, None, 50], "euclidean"),
        ([1, None, 50], "hamming"),
    ],
)
def test_a_gap_in_an_arrow_dictionary_is_a_missing_value(values, affinity):
    column = pa.array(values).dictionary_encode()
    for data in (column, pa.chunked_array([column]), pa.table({"k": column})):
        with pytest.raises(ValueError, match="row 1"):
            ap.cluster(data, affinity=affinity)


def test_a_gap_in_an_arrow_dictionary_is_no_weight_and_no_category():
    column = pa.chunked_array([pa.array([1, None, 50]).dictionary_encode()])
    with pytest.raises(ValueError, match=r"NaN .* at point 1"):
        ap.cluster([[0], [1], [9]], sample_weight=column)
    found = ap.similarity.negative_distance(
        pa.table({"k": column, "x": [0, 1, 2]}), metric="gower", power=1
    )
    assert found[1].tolist() == [-0.5, 0, -0.5]


@pytest.mark.parametrize("column", [pd.to_datetime([1, 2, 40], unit="D"), [1.0, 2, 40]])
def test_a_function_gets_the_values_of_a_frame_with_categories(column):
    data, seen = pd.DataFrame({"x": column, "kind": pd.Categorical([1, None, 2])}), []

    def alike(A, B):
        seen.append(A)
        return np.zeros((len(A), len(B)))

    ap.similarity.nearest(data, 1, affinity=alike)
    assert {repr(row) for rows in seen for row in rows} == set(map(repr, data.to_numpy()))


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_integers_of_128_bits_are_numbers_if_they_fit_in_64(dtype):
    data = pl.DataFrame(POINTS).cast(dtype)
    found = ap.cluster(data, sample_weight=data[:, 0])
    assert_same(found, ap.cluster(POINTS, sample_weight=POINTS[:, 0]))
    with pytest.raises(ValueError, match="'x' has integers beyond 64 bits"):
        ap.cluster(pl.Series("x", [0, 2**70], dtype))


def test_a_column_is_a_matrix_if_it_holds_rows_and_else_a_condensed_vector():
    points = LINE.to_numpy()
    matrix = abs(points - points.T)
    expected, pairs = ap.cluster(matrix, affinity="distances"), matrix[np.triu_indices(6, 1)]
    for data in (pl.Series(matrix), pl.Series(pairs), pa.array(pairs), pa.chunked_array([pairs])):
        assert_same(ap.AffinityPropagation(affinity="distances").fit(data).result_, expected)
        assert_same(ap.cluster(data, affinity="distances"), expected)


@pytest.mark.parametrize("affinity", ["hamming", "jaccard"])
@pytest.mark.parametrize("form", [np.array, pl.Series, pa.array, lambda rows: np.array(rows, "T")])
def test_rows_of_words_are_read_in_any_form(affinity, form):
    rows = [["a", "b"], ["a", "c"], ["a", "b"], ["x", "y"], ["x", "z"]]
    assert_same(ap.cluster(form(rows), affinity=affinity), ap.cluster(rows, affinity=affinity))


@pytest.mark.parametrize(
    "column",
    [
        pd.PeriodIndex(["2020-01-01", "2020-01-02", "2020-01-05"], freq="D"),
        pl.Series([datetime.time(hour) for hour in (1, 2, 5)]),
        pa.array([datetime.time(hour) for hour in (1, 2, 5)]),
    ],
)
def test_periods_and_times_of_day_are_ordered(column):
    table = {pd.PeriodIndex: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(column), pa.table)
    found = ap.similarity.negative_distance(table({"t": column}), metric="gower", power=1)
    assert found[0].tolist() == [0, -0.25, -1]


def test_naming_the_index_of_a_result_leaves_that_of_the_data():
    data = LINE.copy()
    ap.cluster(data).to_frame().index.name = "id"
    assert data.index.name is None


@each_library
@pytest.mark.parametrize(
    "names",
    [
        ("Longitude", "Latitude"),
        ("pickup_lng", "pickup_lat"),
        ("homeLon", "homeLat"),
        ("LONGITUD", "LATITUD"),
    ],
)
def test_coordinates_are_read_by_name(table, names):
    data = table({names[0]: POINTS[:, 1], "town": ["x"] * 40, names[1]: POINTS[:, 0]})
    model = ap.AffinityPropagation(affinity="haversine").fit(data)
    assert_same(model.result_, ap.cluster(POINTS, affinity="haversine"))
    assert_array_equal(model.cluster_centers_, POINTS[model.cluster_centers_indices_, ::-1])
    assert_array_equal(model.predict(data), model.labels_)


def test_two_columns_of_coordinates_are_not_silently_mixed_up():
    data = pd.DataFrame(POINTS[:, ::-1], columns=["INTPTLONG", "INTPTLAT"])
    assert_same(ap.cluster(data, affinity="haversine"), ap.cluster(POINTS, affinity="haversine"))
    with pytest.warns(UserWarning, match="first is read as the latitude"):
        ap.cluster(data.set_axis(["x", "y"], axis=1), affinity="haversine")


@each_library
@pytest.mark.parametrize("function", [ap.similarity.negative_distance, ap.similarity.linear])
def test_the_columns_of_two_tables_are_matched_by_name(table, function):
    a, b = POINTS.T
    left = table({"a": a, "b": b})
    assert_array_equal(function(left, table({"b": b, "a": a})), function(POINTS))
    with pytest.raises(ValueError, match="'b' in different places"):
        function(left, table({"b": b, "A": a}))


def test_a_column_of_floats_does_not_blur_large_integers_beside_it():
    data = pd.DataFrame({"time": 2**62 + np.array([0, 1, 90, 91]), "x": 0.5})
    with pytest.raises(ValueError, match="column 'time' of data has integers too large"):
        ap.cluster(data)


@pytest.mark.parametrize("form", [lambda each: each, pd.Series.to_frame, pd.Series.to_dict])
def test_weights_and_preferences_are_matched_by_label(form):
    marked = pd.Series([6, 1, 1, 6, 1, 1, 9], list("abcdefg"))[::-1]
    assert ap.cluster(LINE, preference=-20, sample_weight=form(marked)).exemplars.tolist() == [0, 3]
    assert ap.cluster(LINE, preference=form(marked - 20)).exemplars.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("labels", "message"), [(range(6), "lacks 6 .* such as 'a'"), ("abcdeff", "'f' more than once")]
)
def test_labels_that_do_not_match_are_named(labels, message):
    with pytest.raises(ValueError, match=f"sample_weight .*{message}.*to_numpy"):
        ap.cluster(LINE, sample_weight=pd.Series(1, list(labels)))


def test_a_series_goes_by_position_with_data_that_has_no_labels():
    weights = pd.Series([6, 1, 1, 6, 1, 1], range(6)[::-1])
    found = ap.cluster(LINE.to_numpy(), preference=-20, sample_weight=weights)
    assert found.exemplars.tolist() == [0, 3]


@pytest.mark.parametrize("preference", [[-20], np.full((6, 1), -20)])
def test_a_preference_may_have_the_shapes_that_scikit_learn_takes(preference):
    assert_same(ap.cluster(LINE, preference=preference), ap.cluster(LINE, preference=-20))


@pytest.mark.parametrize(
    ("make", "affinity"),
    [
        (lambda: np.ones((2000, 2000), np.int8), "precomputed"),
        (lambda: np.where(np.tri(1500, k=-1), -1, np.nan), "precomputed"),
        (lambda: np.ones(1500 * 1499 // 2, int), "precomputed"),
        (lambda: np.ones((5000, 500), np.uint8), "euclidean"),
        (lambda: np.ones((5000, 500), order="F"), "euclidean"),
        (lambda: pd.DataFrame({0: np.ones(10**6), 1: np.ones(10**6, int)}), "euclidean"),
        (lambda: sparse.csc_array(np.ones((1000, 1000))), "cosine"),
    ],
)
def test_a_copy_beyond_max_memory_is_refused_before_it_is_made(make, affinity):
    data = make()
    tracemalloc.start()
    with pytest.raises(MemoryError, match="converted copy"):
        ap.cluster(data, affinity=affinity, max_memory=5e6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize("use", [ap.hierarchy, ap.plot.clusters, ap.plot.heatmap])
def test_a_result_refuses_its_rows_in_another_order(use):
    table = pd.DataFrame([[0.0], [1], [2], [8], [9], [10]], index=list("abcdef"))
    with pytest.raises(ValueError, match="rows are those of result in another order"):
        use(table[::-1], ap.cluster(table))


def test_a_mask_of_candidates_is_matched_by_label():
    table = pd.DataFrame([[0.0], [1], [2], [8], [9], [10]], index=list("abcdef"))
    mask = pd.Series([True, False, False, False, True, False], table.index)
    assert ap.cluster(table, candidates=mask[::-1]).exemplars.tolist() == [0, 4]
