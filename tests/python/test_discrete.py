"""Jaccard, Hamming and edit distances, against SciPy and rapidfuzz."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap
from affinityprop import _core


@pytest.fixture(params=_core.instruction_sets())
def _each_instruction_set(request):
    usual = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(usual)


def fingerprints(n, width=100, share=0.2):
    """Noisy members of eight families, with two empty rows, a full one and some copies."""
    generator = np.random.default_rng(0)
    bits = (generator.random((8, width)) < share)[generator.integers(8, size=n)]
    bits ^= generator.random((n, width)) < share / 5
    bits[:2], bits[2], bits[-3:] = False, True, bits[3]
    return bits


def distances(left, right, metric, power=1):
    return -ap.similarity.negative_distance(left, right, metric=metric, power=power)


@pytest.mark.usefixtures("_each_instruction_set")
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
@pytest.mark.parametrize(("width", "share"), [(1, 0.5), (513, 0.5), (17_000, 0.9), (9000, 0.002)])
def test_bits_have_scipys_distances_in_blocks_of_any_shape(width, share, metric, container):
    bits = fingerprints(300 if share < 0.1 else 30, width, share)
    for left, right in [(bits[:21], bits[10:30]), (bits[2:3], bits), (bits, bits[1:4])]:
        found = distances(container(left), container(right), metric)
        assert_array_equal(found, cdist(left, right, metric))


def baskets(bits):
    return [{f"item {j}" for j in np.flatnonzero(row)} for row in bits]


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda bits: 2.5 * bits,
        sparse.coo_matrix,
        pd.DataFrame,
        lambda bits: pd.Series(list(bits)),
        baskets,
        lambda bits: pd.Series(baskets(bits)),
        lambda bits: pl.Series([sorted(each) for each in baskets(bits)]),
        lambda bits: [np.flatnonzero(row).tolist() for row in bits],
    ],
)
def test_every_form_of_sets_gives_the_clusters_of_its_matrix(form):
    bits = fingerprints(300)
    expected = ap.cluster(cdist(bits, bits, "jaccard"), affinity="distances", power=2)
    model = ap.AffinityPropagation(affinity="jaccard", power=2).fit(form(bits))
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.result_.similarity, expected.similarity)
    assert_allclose(model.transform(form(bits[:9])).max(axis=1), expected.similarity[:9])


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda codes: codes / 3,
        sparse.csr_array,
        lambda codes: np.array(list("ACGT"))[codes],
        lambda codes: ["".join(row) for row in np.array(list("ACGT"))[codes]],
        lambda codes: pd.DataFrame(codes).astype({0: str, 1: "category"}),
    ],
)
def test_hamming_counts_the_columns_whose_values_differ(form):
    codes = np.random.default_rng(0).integers(4, size=(50, 7))
    assert_array_equal(distances(form(codes), None, "hamming"), cdist(codes, codes, "hamming"))
    model = ap.AffinityPropagation(affinity="hamming").fit(form(codes))
    assert_array_equal(model.transform(form(codes[:5])).max(axis=1), model.result_.similarity[:5])


def test_fingerprints_are_never_widened_to_floats():
    bits = fingerprints(600, 16_384)
    tracemalloc.start()
    ap.cluster(bits, affinity="jaccard", max_iter=5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bits.nbytes / 2


@pytest.mark.parametrize(
    ("data", "affinity", "message"),
    [
        ([[3, 7], [7, 9]], "jaccard", r"few zeros.*set\(row\)"),
        ([[0, 1], [1, 2], [7, 8]], "jaccard", r"few zeros.*set\(row\)"),
        (np.array([["x", "y"], ["x", pd.NA]], object), "hamming", "missing value at row 1"),
        ([{1}, None], "jaccard", "None at row 1"),
        ([{1}, {2}], "euclidean", 'pass affinity="jaccard"'),
        (["ab", "cd"], "jaccard", 'pass affinity="levenshtein"'),
        ([[0, 1], [np.nan, 1]], "jaccard", "NaN at row 1, column 0"),
        (sparse.csr_array([[2, 0], [0, np.nan]]), "hamming", "NaN at row 1, column 1"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", None]}), "hamming", "row 1, column 'b'"),
        (["ab", "abc"], "hamming", "one length.*'abc' at row 1.*levenshtein"),
        ([], "jaccard", "empty"),
        ([], "hamming", "empty"),
    ],
)
def test_bad_sets_and_categories_are_named(data, affinity, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(data, affinity=affinity)


@pytest.mark.usefixtures("_each_instruction_set")
@pytest.mark.parametrize("alphabet", ["a", "ab", "abcdefgé字🙂\ud800"])
def test_edits_are_counted_at_every_length_in_blocks_of_any_shape(alphabet):
    generator = np.random.default_rng(0)
    lengths = [*generator.integers(20, size=200), *range(140), 191, 192, 193, 700]
    strings = [
        "".join(alphabet[j] for j in generator.integers(len(alphabet), size=length))
        for length in generator.permutation(lengths)
    ]
    for left, right in [(strings, strings[::-1]), (strings, strings[:3]), (strings[:1], strings)]:
        expected = process.cdist(left, right, scorer=Levenshtein.distance)
        assert_array_equal(distances(left, right, "levenshtein"), expected)
