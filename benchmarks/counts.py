"""A few large clusters, beside FasterPAM, OneBatchPAM and KMeans."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import harness
import kmedoids
import numpy as np
from onebatch import OneBatchPAM
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin

import affinityprop as ap

SETS = ["uci_pendigits", "uci_letter", "tsplib_usa13509", "text_banking77"]
COUNTS = (5, 26, 100)
QUICK = {"candidates": 10_000}


def load(name: str, folder: Path) -> np.ndarray:
    points = harness.points(name, folder)
    return points.astype(np.float32 if points.dtype == np.float16 else np.float64)


def cost(points: np.ndarray, medoids: np.ndarray, power: int) -> float:
    parts = np.array_split(points, len(points) // 20_000 + 1)
    return float(sum((cdist(part, points[medoids]).min(axis=1) ** power).sum() for part in parts))


def ours(points: np.ndarray, k: int, power: int, **options: int) -> tuple[float, float]:
    time.sleep(0.2)  # A peer's threads spin for a while after their last job.
    seconds, result = harness.timed(
        lambda: ap.cluster(points, n_clusters=k, power=power, **options), repeats=2
    )
    return seconds, cost(points, result.exemplars, power)


def beside_fasterpam(points: np.ndarray) -> Iterator[tuple[int, int, float, float, float]]:
    """The peer has a float32 matrix, whose time counts, and both cores."""
    centred = (points - points.mean(axis=0)).astype(np.float32)
    for power in (1, 2):
        metric = {"squared": power == 2, "metric": "euclidean"}
        building, matrix = harness.timed(lambda m=metric: pairwise_distances(centred, **m), 1)
        for k in COUNTS:
            swapping, peer = harness.timed(
                lambda m=matrix, k=k: kmedoids.fasterpam(m, k, random_state=0), 1
            )
            seconds, found = ours(points, k, power)
            excess = 100 * (found / cost(points, peer.medoids, power) - 1)
            yield power, k, seconds, (building + swapping) / seconds, excess


def beside_onebatch(points: np.ndarray) -> Iterator[tuple[int, int, float, float, float]]:
    single = points.astype(np.float32)
    for power, distance in [(1, "euclidean"), (2, "sqeuclidean")]:
        for k in COUNTS:
            model = OneBatchPAM(n_medoids=k, distance=distance, random_state=0)
            peer_seconds, peer = harness.timed(lambda model=model: model.fit(single), 2)
            seconds, found = ours(points, k, power, **QUICK)
            excess = 100 * (found / cost(points, peer.medoid_indices_, power) - 1)
            yield power, k, seconds, peer_seconds / seconds, excess


def a_million(clumped: bool) -> np.ndarray:
    spread = 3 if clumped else 30
    return make_blobs(1_000_000, 16, centers=150, cluster_std=spread, random_state=0)[0]


def prepare_million(clumped: bool) -> Callable[[], np.ndarray]:
    points = a_million(clumped)
    return lambda: ap.cluster(points, n_clusters=100).exemplars


def beside_kmeans(clumped: bool) -> tuple[str, float, float, float, float]:
    seconds, peak, exemplars = harness.measured(prepare_million, clumped)
    points = a_million(clumped)
    peer_seconds, peer = harness.timed(lambda: KMeans(100, n_init=1, random_state=0).fit(points), 1)
    snapped = pairwise_distances_argmin(peer.cluster_centers_, points)
    excess = 100 * (cost(points, exemplars, 2) / cost(points, snapped, 2) - 1)
    return "blobs" if clumped else "one cloud", seconds, peak / 1e9, seconds / peer_seconds, excess


def prepare_set(name: str, folder: Path, k: int) -> Callable[[], int]:
    points = load(name, folder)
    return lambda: ap.cluster(points, n_clusters=k).n_clusters


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("part", choices=["fasterpam", "onebatch", "kmeans", "memory"])
    parser.add_argument("sets", nargs="*", default=SETS)
    arguments = parser.parse_intermixed_args()
    if arguments.part == "kmeans":
        header = ["1,000,000 x 16", "seconds", "GB", "time in KMeans's", "% more cost"]
        harness.table(header, map(beside_kmeans, (True, False)))
    elif arguments.part == "memory":
        peaks = (
            harness.measured(prepare_set, name, arguments.data, 100) for name in arguments.sets
        )
        harness.table(
            ["input", "MB"], ((n, p[1] / 1e6) for n, p in zip(arguments.sets, peaks, strict=True))
        )
    else:
        compare = beside_fasterpam if arguments.part == "fasterpam" else beside_onebatch
        rows = [
            (name, *row) for name in arguments.sets for row in compare(load(name, arguments.data))
        ]
        harness.table(["input", "power", "k", "seconds", "times faster", "% more cost"], rows)
        speeds, excesses = np.array([row[-2:] for row in rows]).T
        speed = np.exp(np.log(speeds).mean())
        print(f"{speed:.3g} times faster; {excesses.mean():+.2f}%, at most {excesses.max():+.2f}%")


if __name__ == "__main__":
    main()
