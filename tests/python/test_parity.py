"""With scikit-learn's stopping rule, we give its clusters after as many iterations."""

import numpy as np
import pytest
from brute_force import blobs
from numpy.testing import assert_array_equal
from oracle import negative_squares
from sklearn.cluster import AffinityPropagation
from sklearn.datasets import load_digits

import affinityprop as ap

INPUTS = {
    "planar": blobs(240),
    "wide": blobs(200, dimensions=30, seed=1),
    "digits": load_digits().data[:250] + np.random.default_rng(0).normal(0, 0.1, (250, 64)),
}


@pytest.mark.parametrize(("damping", "window"), [(0.9, 100), (0.7, 15)])
@pytest.mark.parametrize("name", INPUTS)
def test_both_engines_match_scikit_learn_from_points_and_from_a_matrix(name, damping, window):
    points = INPUTS[name]
    options = {"damping": damping, "convergence_iter": window, "max_iter": 2000}
    peer = AffinityPropagation(random_state=0, **options).fit(points)
    for data, affinity in [(points, "euclidean"), (negative_squares(points), "precomputed")]:
        for engine in ("dense", "pruned"):
            result = ap.cluster(
                data, affinity=affinity, engine=engine, convergence="exemplars", **options
            )
            assert result.n_iter == peer.n_iter_
            # The two members of a pair are tied as its exemplar, so partitions are compared.
            assert_array_equal(*(each[:, None] == each for each in (result.labels, peer.labels_)))
            larger = np.bincount(peer.labels_) > 2
            assert set(peer.cluster_centers_indices_[larger]) <= set(result.exemplars)


@pytest.mark.parametrize("name", INPUTS)
def test_the_defaults_give_the_textbook_clusters_in_few_more_iterations(name):
    textbook = ap.cluster(INPUTS[name], damping=0.9, convergence="exemplars")
    result = ap.cluster(INPUTS[name])
    assert_array_equal(result.exemplars, textbook.exemplars)
    assert textbook.n_iter <= result.n_iter <= textbook.n_iter + 100
