"""Sparse rows most of whose pairs share nothing, and so tie."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize

import affinityprop as ap


def texts(n, vocabulary):
    generator = np.random.default_rng(0)
    places = np.arange(n).repeat(5), generator.integers(vocabulary, size=5 * n)
    return normalize(sparse.csr_matrix((generator.uniform(1, 2, 5 * n), places)))


@pytest.mark.parametrize("affinity", ["cosine", "euclidean"])
def test_pairs_that_share_nothing_take_no_memory(affinity):
    assert ap.cluster(texts(4000, 20_000), affinity=affinity, max_memory=60e6).converged


@pytest.mark.parametrize("preference", [-0.9, -1.0, -3.0])
def test_messages_equal_the_dense_engines_on_either_side_of_the_tie(preference):
    rows = texts(300, 1000)
    options = {"preference": preference, "damping": 0.9, "convergence": "exemplars"}
    options |= {"convergence_iter": 15, "refine": None}
    found = ap.cluster(rows, affinity="cosine", engine="pruned", **options)
    matrix = -pairwise_distances(rows, metric="cosine")
    expected = ap.cluster(matrix, affinity="precomputed", engine="dense", **options)
    assert found.net_similarity == pytest.approx(expected.net_similarity)
    assert np.array_equal(found.exemplars, expected.exemplars)


def test_scanned_sets_that_share_nothing_keep_their_messages():
    sets = texts(1200, 5000) > 0
    options = {"affinity": "jaccard", "damping": 0.9, "convergence": "exemplars", "refine": None}
    options |= {"convergence_iter": 20, "preference": -0.97}
    found, expected = (ap.cluster(sets, engine=name, **options) for name in ("pruned", "dense"))
    np.testing.assert_allclose(found.self_responsibility, expected.self_responsibility, atol=1e-7)
