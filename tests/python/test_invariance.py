"""What must not change the clusters, and what a call must not change."""

import tracemalloc

import numpy as np
import pytest
from brute_force import MAY_NOT_CONVERGE, Instance, blobs
from numpy.testing import assert_array_equal
from oracle import negative_squares, net_similarity

import affinityprop as ap

# On both sides of the size at which the engine changes.
SIZES = [30, 260]


@pytest.mark.parametrize("dimensions", [1, 2, 24])
@pytest.mark.parametrize("n", SIZES)
def test_shifting_the_points_changes_nothing(n, dimensions):
    # On a grid that the shifted values still hold exactly.
    points = np.round(blobs(n, dimensions, seed=n) * 2**16) / 2**16
    expected = ap.cluster(points)
    for shift in (-1e3, 1.8e9):
        assert_array_equal(ap.cluster(points + shift).labels, expected.labels)


@pytest.mark.parametrize("scale", [1e-24, 1e-7, 1e9, 1e24])
@pytest.mark.parametrize("n", SIZES)
def test_scaling_similarities_and_preference_together_changes_nothing(n, scale):
    points = blobs(n, dimensions=12, seed=n)
    matrix, expected = negative_squares(points), ap.cluster(points, preference=-200)
    for dtype in (np.float64, np.float32):
        for data, affinity in [(matrix * scale, "precomputed"), (points * scale**0.5, "euclidean")]:
            result = ap.cluster(data.astype(dtype), affinity=affinity, preference=-200 * scale)
            assert_array_equal(result.exemplars, expected.exemplars)
            assert result.net_similarity / scale == pytest.approx(expected.net_similarity, 1e-5)


@pytest.mark.parametrize("offset", [-1e12, 1e12])
@pytest.mark.parametrize("n", [30, 260])
def test_a_constant_added_to_every_similarity_makes_no_ties(n, offset):
    matrix = np.round(negative_squares(blobs(n, seed=n)) * 2**8) / 2**8
    shifted, expected = (
        ap.cluster(each, affinity="precomputed") for each in (matrix + offset, matrix)
    )
    assert_array_equal(*(each.labels[:, None] == each.labels for each in (shifted, expected)))


@pytest.mark.parametrize("n", SIZES)
def test_the_order_of_the_points_changes_nothing(n):
    points, order = blobs(n, centres=3, seed=n), np.random.default_rng(0).permutation(n)
    assert set(order[ap.cluster(points[order]).exemplars]) == set(ap.cluster(points).exemplars)


@pytest.mark.filterwarnings(MAY_NOT_CONVERGE)
@pytest.mark.parametrize("engine", ["dense", "pruned"])
@pytest.mark.parametrize("refine", [None, "medoid", "swap"])
def test_the_net_similarity_is_what_the_labels_give(engine, refine):
    for seed in range(32):
        case = Instance(seed, n=25)
        result = ap.cluster(
            case.data, preference=case.preference, engine=engine, refine=refine, **case.options
        )
        chosen = result.exemplars[result.labels]
        expected = net_similarity(case.matrix, case.preference, chosen, case.weights)
        assert result.net_similarity == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize("engine", ["dense", "pruned"])
@pytest.mark.parametrize("affinity", ["euclidean", "precomputed"])
def test_the_input_is_untouched(affinity, engine):
    points = np.repeat(blobs(90), 2, axis=0)
    data = negative_squares(points) if affinity == "precomputed" else points
    given = {"data": data, "preference": np.full(180, -40.0), "sample_weight": np.arange(180.0)}
    kept = {name: array.copy() for name, array in given.items()}
    ap.cluster(**given, affinity=affinity, engine=engine, refine="swap", certify=True)
    for name, array in given.items():
        assert_array_equal(array, kept[name])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_read_only_memory_map_is_read_in_place(dtype, order, tmp_path):
    matrix = negative_squares(blobs(900, dimensions=16)).astype(dtype, order)
    np.save(tmp_path / "matrix.npy", matrix)
    mapped = np.load(tmp_path / "matrix.npy", mmap_mode="r")
    tracemalloc.start()
    result = ap.cluster(mapped, affinity="precomputed")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 4
    assert_array_equal(result.evidence, ap.cluster(matrix, affinity="precomputed").evidence)


@pytest.mark.parametrize("engine", ["dense", "pruned"])
def test_the_strides_of_a_matrix_change_nothing(engine):
    matrix = np.random.default_rng(0).normal(size=(70, 70))
    options = {"affinity": "precomputed", "engine": engine}
    packed = np.zeros(matrix.shape, [("pad", "u1"), ("value", "f8")])
    packed["value"] = matrix
    for form in (
        np.asfortranarray(matrix),
        matrix[::-1, ::-1].copy()[::-1, ::-1],
        np.kron(matrix, np.ones((2, 3)))[::2, ::3],
        packed["value"],
    ):
        assert_array_equal(
            ap.cluster(form, **options).evidence, ap.cluster(matrix, **options).evidence
        )
