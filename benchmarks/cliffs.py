"""Times every feature on awkward inputs, in units of its time on a plain one of the same size."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import harness
import numpy as np

import affinityprop as ap

Feature = Callable[[np.ndarray, Any], object]
KINDS = ("plain", "copies", "ties", "skewed weights", "far clumps")


def inputs(n: int, dimensions: int) -> Iterator[tuple[np.ndarray, Any]]:
    generator = np.random.default_rng(1)
    centres = 3 * generator.standard_normal((40, dimensions))
    points = centres[generator.integers(40, size=n)] + generator.standard_normal((n, dimensions))
    yield points, None
    yield points[np.minimum(generator.zipf(1.2, n), n) - 1], None
    yield np.round(points * (8 if dimensions < 4 else 0.7)), None
    yield points, generator.lognormal(0, 2.5, n)
    yield points + 1e3 * generator.integers(2, size=(n, 1)), None


def radius(points: np.ndarray) -> float:
    """About the distance to a point's twentieth neighbour."""
    return float(np.median(np.sqrt(-ap.similarity.nearest(points[::4], 5).data))) + 1e-9


def updated(points: np.ndarray, weights: Any) -> object:
    half = len(points) // 2
    model = ap.AffinityPropagation().fit(points[:half])
    return model.partial_fit(points[half:]).predict(points)


def ruled(make: Callable[[np.ndarray], ap.Constraints], **options: Any) -> Feature:
    return lambda X, w: ap.cluster(X, sample_weight=w, constraints=make(X), **options)


FEATURES: dict[str, Feature] = {
    "cluster": lambda X, w: ap.cluster(X, sample_weight=w),
    "swap, certify": lambda X, w: ap.cluster(X, sample_weight=w, refine="swap", certify=True),
    "n_clusters=30": lambda X, w: ap.cluster(X, sample_weight=w, n_clusters=30),
    "groups": lambda X, w: ap.groups(X, sample_weight=w),
    "fixed": ruled(lambda _: ap.Constraints(fixed=[0]), n_clusters=30),
    "max_distance": ruled(lambda X: ap.Constraints(max_distance=radius(X))),
    "max_size": ruled(lambda X: ap.Constraints(max_size=len(X) // 25), n_clusters=30),
    "choose_sites": lambda X, w: ap.choose_sites(X, X[::20] + 0.1, n_sites=30, sample_weight=w),
    "fit, partial_fit, predict": updated,
    "hierarchy": lambda X, _: ap.hierarchy(X[:3000]).cut(5),
}


def row(name: str, n: int, dimensions: int) -> list[object]:
    seconds = []
    for points, weights in inputs(n, dimensions):
        start = time.perf_counter()
        FEATURES[name](points, weights)
        seconds.append(time.perf_counter() - start)
    return [name, dimensions, seconds[0], *(each / seconds[0] for each in seconds[1:])]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--n", type=int, default=5000)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = (row(name, arguments.n, d) for name in arguments.features for d in (2, 20))
    harness.table(["feature", "dimensions", "plain, s", *KINDS[1:]], rows)


if __name__ == "__main__":
    main()
