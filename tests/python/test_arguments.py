"""A bad argument is a ValueError that names it and the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import affinityprop as ap

POINTS = np.array([[0.0], [1], [5]])
MATRIX = -abs(POINTS - POINTS.T)


def spoilt(array, value):
    array = array.copy()
    array[2, 0] = value
    return array


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (spoilt(POINTS, np.nan), "data contains NaN at row 2, column 0"),
        (spoilt(POINTS, -np.inf), "data contains infinity at row 2, column 0"),
        (spoilt(POINTS, 1e200), "overflow"),
        (np.empty((0, 2)), "data is empty"),
        (np.empty((3, 0)), "data is empty"),
        ([0, 1, 5], r"data must have two dimensions.*reshape"),
        (np.zeros((2, 2, 2)), "data must have two dimensions"),
        ([[0, 1], [2]], "data must hold real numbers"),
        ([[10**400], [1]], "data must hold real numbers"),
        (POINTS.astype(int) + 18 * 10**17, "data has integers too large.*subtract"),
        (pd.DataFrame(POINTS.astype(int) - 18 * 10**17), "data has integers too large"),
        (POINTS * 1e-170, "underflow"),
        (POINTS * 1j, "data must hold real numbers"),
        (np.ma.masked_equal(POINTS, 1), "data has masked values"),
        (None, "data must be an array"),
        (iter(POINTS), "data must be an array"),
    ],
)
def test_bad_points_are_refused(data, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(data)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (spoilt(MATRIX, np.nan), "data .*NaN at row 2, column 0"),
        (spoilt(MATRIX, np.inf), r"data .*\+inf at row 2, column 0"),
        (spoilt(MATRIX, 1e300), "data .*overflow"),
        (MATRIX[:2], "data .*square"),
        (np.empty((0, 0)), "data is empty"),
    ],
)
def test_bad_matrices_are_refused(matrix, message, form):
    with pytest.raises(ValueError, match=message):
        ap.cluster(form(matrix), affinity="precomputed", preference=-2)


def test_nanosecond_times_that_span_seconds_are_taken():
    times = 18 * 10**17 + 10**9 * np.array([[0], [1], [2], [50], [51], [52]])
    assert ap.cluster(times).exemplars.tolist() == [1, 4]


@pytest.mark.parametrize("affinity", ["precomputed", "euclidean"])
@pytest.mark.parametrize(
    ("layout", "part", "place", "value"),
    [
        ("csr", "indices", 1, 10**9),
        ("csc", "indices", 0, -1),
        ("csr", "indptr", 1, 10**9),
        ("csr", "indptr", slice(1, None), [10**9, 0, 0]),
        ("csc", "indptr", slice(1, None), [10**9, 0, 0]),
        ("coo", "row", 0, 10**9),
        ("lil", "rows", 0, [1, 10**9]),
        ("lil", "data", 0, [1.0] * 10**5),
        ("lil", "data", 0, []),
    ],
)
def test_a_corrupt_sparse_matrix_is_refused(layout, part, place, value, affinity):
    matrix = sparse.csr_array(MATRIX).asformat(layout)
    getattr(matrix, part)[place] = value
    with pytest.raises(ValueError, match="corrupt"):
        ap.cluster(matrix, affinity=affinity)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("preference", [-1, -2], "each of the 3 points"),
        ("preference", MATRIX, "each of the 3 points"),
        ("preference", np.nan, "NaN"),
        ("preference", [-1, np.inf, -1], r"\+inf at point 1"),
        ("preference", -np.inf, "every point"),
        ("preference", -1e300, "overflow"),
        ("preference", "mean", "one of"),
        ("preference_quantile", 50, r"\[0, 1\]"),
        ("sample_weight", [1, 1], "each of the 3 points"),
        ("sample_weight", [1, -1, 1], "negative at point 1"),
        ("sample_weight", [1, np.nan, 1], "NaN"),
        ("sample_weight", [0, 0, 0], "zero for every point"),
        ("sample_weight", 1e-170, "between 1e-100 and 1e100"),
        ("sample_weight", [1, 1, 1e300], "between 1e-100 and 1e100"),
        ("sweeps", None, "positive integer"),
        ("damping", 1, r"\[0, 1\)"),
        ("damping", -0.1, r"\[0, 1\)"),
        ("damping", np.nan, r"\[0, 1\)"),
        ("damping", None, '"auto"'),
        ("convergence", "never", "one of"),
        ("convergence_iter", 0, "positive integer"),
        ("max_iter", 2.5, "positive integer"),
        ("max_iter", 2**40, "below"),
        ("tol", -1, "from 0 up"),
        ("power", 0, "positive"),
        ("refine", True, "one of"),
        ("assign", "best", "one of"),
        ("engine", "sparse", "one of"),
        ("sweeps", 2, "needs candidates"),
        ("n_threads", 0, "positive integer"),
        ("n_threads", 10**6, "between"),
        ("max_memory", "1GB", "bytes"),
        ("random_state", -1, "from 0 up"),
        ("callback", 3, "callable"),
    ],
)
def test_a_bad_keyword_is_named_with_the_cause(name, value, cause):
    with pytest.raises(ValueError, match=f"{name} .*{cause}"):
        ap.cluster(POINTS, **{name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preference": -1, "preference_quantile": 0.1}, "at most one of"),
        ({"engine": "pruned", "keep_messages": True}, "keep_messages=True needs all messages"),
        ({"engine": "pruned", "convergence": "criterion"}, "convergence=.* needs all messages"),
        ({"engine": "pruned", "assign": "criterion"}, "assign=.* needs all messages"),
        ({"assign": "criterion", "refine": "swap"}, "unrefined"),
    ],
)
def test_keywords_that_conflict_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(POINTS, **options)
