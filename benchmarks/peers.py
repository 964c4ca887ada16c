"""Times the whole default call beside scikit-learn and naffprop, on the same data and settings."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harness
import naffprop
import numpy as np
from sklearn.cluster import AffinityPropagation
from sklearn.metrics import adjusted_rand_score, euclidean_distances

import affinityprop as ap

PEERS = {"scikit-learn": AffinityPropagation, "naffprop": naffprop.AffinityPropagation}
_SAMPLED_ITERATIONS = 10


def load(name: str, folder: Path | None) -> tuple[np.ndarray, dict[str, Any]]:
    """The data and its affinity. "S:NAME" is the matrix of NAME's similarities."""
    if not name.startswith("S:"):
        return harness.points(name, folder), {}
    points = harness.points(name[2:], folder)
    return -euclidean_distances(points, squared=True), {"affinity": "precomputed"}


def ours(name: str, folder: Path | None, options: dict[str, Any]) -> Callable[[], ap.Clustering]:
    data, affinity = load(name, folder)
    return lambda: ap.cluster(data, **affinity, **options)


def theirs(name: str, folder: Path | None, peer: str, options: dict[str, Any]) -> Callable[[], Any]:
    data, affinity = load(name, folder)
    model = PEERS[peer](**{**harness.SKLEARN_SETTINGS, **affinity, **options})
    return lambda: (model.fit(data).labels_, model.n_iter_)


def extrapolated(name: str, folder: Path | None, peer: str, n_iter: int) -> tuple[float, float]:
    """Seconds and bytes of a peer's run of `n_iter` iterations, from two short runs."""
    # The first run only has the system map its memory, which is slow on a virtual machine.
    _, (single, _, _), (longer, peak, _) = (
        harness.measured(theirs, name, folder, peer, {"max_iter": count})
        for count in (1, 1, 1 + _SAMPLED_ITERATIONS)
    )
    return single + (longer - single) / _SAMPLED_ITERATIONS * (n_iter - 1), peak


def rows(name: str, arguments: Any, ratios: dict[str, list[float]]) -> Iterator[list[object]]:
    folder = arguments.data
    base, peak, result = harness.measured(ours, name, folder, {"engine": arguments.engine})
    yield [name, "affinityprop", base, "", round(peak / 1e6), result.n_iter, ""]
    for peer in arguments.peers:
        if arguments.extrapolate:
            seconds, peak = extrapolated(name, folder, peer, result.n_iter)
            n_iter, agreement = "extrapolated", ""
        else:
            # naffprop leaves the diagonal out of its median, so it is told ours.
            options = {"preference": result.preference} if peer == "naffprop" else {}
            seconds, peak, (labels, n_iter) = harness.measured(theirs, name, folder, peer, options)
            score = adjusted_rand_score(labels, result.labels)
            agreement = "the same" if score == 1 else f"ARI {score:.3f}"
        ratios[peer].append(seconds / base)
        yield ["", peer, seconds, round(seconds / base), round(peak / 1e6), n_iter, agreement]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("names", nargs="*", default=["digits", "planar:3000"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--engine", default="auto")
    parser.add_argument(
        "--extrapolate", action="store_true", help="time a few of a peer's iterations, not all"
    )
    arguments = parser.parse_args()
    ratios: dict[str, list[float]] = {peer: [] for peer in arguments.peers}
    header = ["input", "library", "seconds", "ratio", "peak MB", "iterations", "clusters"]
    harness.table(
        header, (row for name in arguments.names for row in rows(name, arguments, ratios))
    )
    for peer, values in ratios.items():
        print(f"geometric mean against {peer}: {statistics.geometric_mean(values):.0f}")


if __name__ == "__main__":
    main()
