"""How often small, tie-heavy inputs converge and reach the brute-force optimum."""

import warnings
from collections.abc import Callable, Iterator

import harness
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import affinity_propagation

import affinityprop as ap


def inputs(count: int) -> Iterator[tuple[np.ndarray, float]]:
    """Lattice points with repeats, rings, and small-integer matrices; with a preference."""
    for seed in range(count):
        generator = np.random.default_rng(seed)
        n, kind = int(generator.integers(4, 13)), seed % 5
        if kind == 3:
            angles = 2 * np.pi * np.arange(n) / n
            points = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            side, dimensions = {0: (8, 1), 1: (4, 2)}.get(kind, (2, 4))
            points = generator.integers(side, size=(n, dimensions))
        matrix = -cdist(points, points, "cityblock" if kind == 2 else "sqeuclidean").round(12)
        if kind == 4:
            upper = np.triu(generator.integers(1, 5, size=(n, n)), 1)
            matrix = -1.0 * (upper + upper.T)
        yield matrix, min(np.median(matrix), -1.0) * generator.choice([1, 1, 2, 4])


def net_similarities(matrix: np.ndarray, preference: float, chosen: np.ndarray) -> np.ndarray:
    """For each row of the boolean array `chosen`, taken as the exemplars."""
    best = np.where(chosen[:, None, :], matrix, -np.inf).max(axis=2)
    return np.where(chosen, preference, best).sum(axis=1)


def ours(matrix: np.ndarray, preference: float) -> np.ndarray:
    return ap.cluster(matrix, affinity="precomputed", preference=preference).exemplars


def peer(**settings: float) -> Callable[[np.ndarray, float], np.ndarray]:
    return lambda matrix, p: affinity_propagation(matrix, preference=p, **settings)[0]


def shares(solve: Callable[[np.ndarray, float], np.ndarray], count: int) -> list[str]:
    converged = optimal = 0
    for matrix, preference in inputs(count):
        n = len(matrix)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            chosen = np.isin(np.arange(n), solve(matrix, preference))
        converged += not any("converge" in str(warning.message) for warning in caught)
        subsets = (np.arange(1, 2**n)[:, None] >> np.arange(n) & 1).astype(bool)
        best = net_similarities(matrix, preference, subsets).max()
        optimal += net_similarities(matrix, preference, chosen[None])[0] >= best - 1e-9
    return [f"{converged / count:.1%}", f"{optimal / count:.1%}"]


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--count", type=int, default=1000)
    count = parser.parse_args().count
    solvers = {
        "affinityprop": ours,
        "scikit-learn, defaults": peer(random_state=0),
        "scikit-learn, damping 0.9": peer(**harness.SKLEARN_SETTINGS),
    }
    rows = ([name, *shares(solve, count)] for name, solve in solvers.items())
    harness.table(["", "converged", "optimal"], rows)
