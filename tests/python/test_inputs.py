"""The forms that data may take, and the errors for those it may not."""

import gc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import affinityprop as ap

POINTS = np.random.default_rng(0).integers(1, 80, (40, 2)).astype(float)
NAMES = ["anna", "anne", "annie", "bob", "bobby", "rob", "bobb"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "list": np.ndarray.tolist,
    "uint8": lambda x: x.astype(np.uint8),
    "float32": lambda x: x.astype(np.float32),
    "big-endian": lambda x: x.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::2],
    "read-only": read_only,
    "frame": pd.DataFrame,
    "nullable": lambda x: pd.DataFrame(x).astype({0: "Int64", 1: "Float32"}),
    "objects": lambda x: pd.DataFrame(x, dtype=object),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("affinity", ["euclidean", "cosine", "haversine"])
def test_every_form_of_a_table_gives_the_same_result(affinity, form):
    found = ap.cluster(FORMS[form](POINTS), affinity=affinity)
    assert_array_equal(found.evidence, ap.cluster(POINTS, affinity=affinity).evidence)


@pytest.mark.parametrize(
    "form",
    [tuple, np.array, pd.Series, pd.DataFrame, pd.Index, lambda x: pd.Series(x, dtype="category")],
)
def test_every_form_of_strings_gives_the_same_result(form):
    assert_array_equal(ap.cluster(form(NAMES), affinity="levenshtein").labels, [0] * 3 + [1] * 4)


@pytest.mark.parametrize("affinity", ["cosine", "correlation"])
def test_normalising_leaves_the_data_alone(affinity):
    dense = np.random.default_rng(0).random((20, 5))
    kept, rows = dense.copy(), sparse.csr_array(dense)
    ap.cluster(dense, affinity=affinity)
    ap.cluster(rows, affinity=affinity)
    assert_array_equal(dense, kept)
    assert_array_equal(rows.toarray(), kept)


def test_a_converted_copy_lives_as_long_as_its_source():
    def collect(_):
        gc.collect(0)
        np.full(POINTS.shape, np.nan)

    found = ap.cluster(POINTS.tolist(), callback=collect)
    assert_array_equal(found.similarity, ap.cluster(POINTS).similarity)


def test_a_series_is_one_feature_and_keeps_its_index():
    heights = pd.Series([1.0, 2, 3, 11, 12, 13], index=list("abcdef"))
    frame = ap.cluster(heights).to_frame()
    assert frame.index.equals(heights.index)
    assert frame["exemplar"].tolist() == list("bbbeee")


def table(**changes):
    return pd.DataFrame({"x": [1.0, 2, 3], "y": [4, 5, 6], **changes}, index=["a", "b", "c"])


@pytest.mark.parametrize(
    ("data", "affinity", "message"),
    [
        (table(zip=["007", "008", "009"]), "euclidean", "column 'zip' of data is not numeric"),
        (table(y=pd.Categorical(list("uvw"))), "cosine", "column 'y' of data is not numeric"),
        (table(y=pd.Timestamp(0)), "euclidean", "column 'y' of data is not numeric"),
        (table(y=[4, None, 6]), "euclidean", r"missing value .* row 1 \('b'\), column 'y'"),
        (table(y=pd.array([4, 5, None])), "cosine", r"missing value .* row 2 \('c'\), column 'y'"),
        (table(y=[4, pd.NA, 6]), "cosine", r"missing value .* row 1 \('b'\), column 'y'"),
        (table(x=[np.inf, 0, 0]), "manhattan", r"infinity at row 0 \('a'\), column 'x'"),
        (table(b=0).set_axis(list("cab"), axis=1), "precomputed", "in another order"),
        ([[1, 2], [3, np.nan]], "correlation", "NaN at row 1, column 1"),
        (sparse.csr_array([[1, 0], [0, np.inf]]), "cosine", "infinity at row 1, column 1"),
        (sparse.csr_array((0, 3)), "cosine", "data is empty"),
        (sparse.csr_array((3, 0)), "euclidean", "data is empty"),
        (sparse.csr_array([[1e200, 0], [0, 1]]), "euclidean", "overflow"),
        ([[0, 0], [120, 30]], "haversine", "latitude of 120 at row 1"),
        (table(y=[0, 0, -181]), "haversine", r"longitude of -181 at row 2 \('c'\)"),
        (np.zeros((4, 3)), "haversine", "two columns"),
        (sparse.eye(2), "haversine", "dense data"),
        (NAMES, "euclidean", 'pass affinity="levenshtein"'),
        (pd.Series(NAMES), "euclidean", 'pass affinity="levenshtein"'),
        (["a", None], "levenshtein", "has None at row 1"),
        (["a", 5], "levenshtein", "has 5 at row 1"),
        (pd.Series(["a", None], index=["p", "q"]), "levenshtein", r"at row 1 \('q'\)"),
        ("anna", "levenshtein", "not str"),
        ({"anna", "bob"}, "levenshtein", "not set"),
        ([], "levenshtein", "data is empty"),
        ([["a", "b"]], "levenshtein", "one string for each point"),
        (POINTS, "nearest", "affinity must be one of"),
        (POINTS, np.eye(2), "affinity must be one of"),
    ],
)
def test_bad_data_is_named_in_the_error(data, affinity, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(data, affinity=affinity)


@pytest.mark.parametrize("affinity", ["precomputed", np.outer])
def test_power_is_refused_where_there_is_no_distance(affinity):
    with pytest.raises(ValueError, match="power applies to distances"):
        ap.cluster(np.eye(3), affinity=affinity, power=2)
