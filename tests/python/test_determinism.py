"""Threads and instruction sets change no bit of a result."""

import numpy as np
import pytest
from brute_force import blobs
from numpy.testing import assert_array_equal
from oracle import negative_squares

import affinityprop as ap
from affinityprop import _core

POINTS = blobs(613)
CASES = {
    "planar": (POINTS, {}),
    "wide float32": (blobs(500, dimensions=45).astype("f4"), {}),
    "manhattan": (blobs(400, dimensions=9), {"affinity": "manhattan"}),
    "ties": (np.round(blobs(400, dimensions=3)), {}),
    "matrix": (negative_squares(POINTS), {"affinity": "precomputed"}),
    "graph": (ap.similarity.nearest(POINTS, 20), {"affinity": "precomputed"}),
    "dense": (POINTS[:300], {"engine": "dense"}),
    "leveraged": (POINTS, {"candidates": 90, "sweeps": 2}),
    "count": (POINTS, {"n_clusters": 11, "refine": "swap", "certify": True}),
}


def assert_identical(found, expected):
    for name, value in vars(expected).items():
        assert_array_equal(getattr(found, name), value, err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_threads_change_no_bit(case):
    data, options = CASES[case]
    expected = ap.cluster(data, n_threads=1, **options)
    for n_threads in (2, 5):
        assert_identical(ap.cluster(data, n_threads=n_threads, **options), expected)


@pytest.mark.parametrize("case", CASES)
def test_instruction_sets_change_no_bit(case, request):
    data, options = CASES[case]
    expected, chosen = ap.cluster(data, n_threads=1, **options), _core.instruction_set()
    request.addfinalizer(lambda: _core.use_instruction_set(chosen))
    for name in _core.instruction_sets():
        _core.use_instruction_set(name)
        assert_identical(ap.cluster(data, n_threads=1, **options), expected)


@pytest.mark.parametrize("seeded", [int, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_ties_and_nothing_else(seeded):
    first, again, other = (ap.cluster(POINTS[:99], random_state=seeded(s)) for s in (1, 1, 2))
    assert_identical(again, first)
    assert (other.evidence != first.evidence).any()
    assert_array_equal(other.labels, first.labels)
