"""Times every feature on awkward inputs, in units of its time on a plain one of the same size.

Times are processor seconds on one thread. "growth" is the plain time over that at a tenth the size.
"""

import signal
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import affinityprop as ap

# Takes points and their weights or None, and returns the call to time.
type Feature = Callable[[np.ndarray, Any], Callable[[], object]]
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


def within_reach(X: np.ndarray, **rules: Any) -> ap.Constraints:
    """Limits links to about the distance from a point to its twentieth distinct neighbour."""
    links = ap.similarity.nearest(np.unique(X, axis=0)[::4], 5)
    return ap.Constraints(max_distance=float(np.median(np.sqrt(-links.data))) + 1e-9, **rules)


def strings(X: np.ndarray) -> list[str]:
    """Nearby points get similar strings."""
    scales = np.repeat([1, 2, 4, 8, 16], 2) if X.shape[1] == 2 else np.full(X.shape[1], 0.3)
    letters = np.floor(np.tile(X, len(scales) // X.shape[1]) * scales).astype(int) % 26 + 97
    return [row.tobytes().decode() for row in letters.astype(np.uint8)]


def mixed_table(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).assign(kind=pd.Categorical(np.floor(X[:, 0]) % 5))


def clustering(
    form: Callable[[np.ndarray], Any] = np.asarray,
    rules: Callable[[np.ndarray], ap.Constraints | None] = lambda _: None,
    **options: Any,
) -> Feature:
    return lambda X, w: partial(
        ap.cluster, form(X), sample_weight=w, constraints=rules(X), **options
    )


def fitted(X: np.ndarray, weights: Any) -> ap.AffinityPropagation:
    """To the first tenth."""
    first = slice(len(X) // 10)
    return ap.AffinityPropagation().fit(X[first], None, None if weights is None else weights[first])


def siting(**aim: Any) -> Feature:
    return lambda X, w: partial(ap.choose_sites, X, X[::20] + 0.1, sample_weight=w, **aim)


FEATURES: dict[str, Feature] = {
    "cluster": clustering(),
    "swap": clustering(refine="swap", certify=True),
    "count": clustering(n_clusters=30),
    "large_count": lambda X, w: partial(ap.cluster, X, sample_weight=w, n_clusters=len(X) // 20),
    "candidates": clustering(candidates=500),
    "groups": lambda X, w: partial(ap.ExemplarGroups().fit, X, sample_weight=w),
    "fixed": clustering(rules=lambda _: ap.Constraints(fixed=[0]), n_clusters=30),
    "max_distance": clustering(rules=within_reach),
    "outliers": clustering(rules=partial(within_reach, outliers=True), n_clusters=30),
    "max_size": clustering(rules=lambda X: ap.Constraints(max_size=len(X) // 25), n_clusters=30),
    "min_size": clustering(rules=lambda X: ap.Constraints(min_size=len(X) // 40), n_clusters=30),
    "small_sizes": clustering(rules=lambda _: ap.Constraints(min_size=10, max_size=50)),
    "teams": lambda X, w: clustering(
        rules=lambda _: ap.Constraints(max_size=20), n_clusters=len(X) // 20
    )(X, w),
    "n_sites": siting(n_sites=15),
    "opening_cost": siting(opening_cost=500),
    "graph": clustering(lambda X: ap.similarity.nearest(X, 20), affinity="precomputed"),
    "strings": clustering(strings, affinity="levenshtein"),
    "table": clustering(mixed_table, affinity="gower"),
    "partial_fit": lambda X, w: partial(fitted(X, w).partial_fit, X, None, w),
    "predict": lambda X, w: partial(fitted(X, w).predict, X),
    "preference_range": lambda X, _: partial(ap.preference_range, X),
    "hierarchy": lambda X, _: lambda: ap.hierarchy(X[: len(X) // 4]).cut(5),
}


def give_up(*_: object) -> None:
    raise TimeoutError


def seconds(call: Callable[[], object], limit: float) -> float:
    """Infinite beyond the limit."""
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.thread_time()
    try:
        call()
    except TimeoutError:
        return np.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.thread_time() - start


def row(name: str, dimensions: int, n: int, limit: float) -> list[object]:
    small = seconds(FEATURES[name](*next(inputs(n // 10, dimensions))), limit)
    plain, *others = (seconds(FEATURES[name](*each), limit) for each in inputs(n, dimensions))
    ratios = [each / plain if each < np.inf else f"over {limit:g} s" for each in others]
    return [name, dimensions, plain, plain / small, *ratios]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    parser.add_argument("--n", type=int, default=4000)
    parser.add_argument("--dimensions", type=int, nargs="+", default=[2, 20])
    parser.add_argument("--limit", type=float, default=20, help="seconds for one call")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    rows = (row(name, d, given.n, given.limit) for name in given.features for d in given.dimensions)
    harness.table(["feature", "dimensions", "plain, s", "growth", *KINDS[1:]], rows)


if __name__ == "__main__":
    main()
