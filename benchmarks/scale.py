"""Large inputs against their yardsticks, the engines against memory speed, and thread scaling."""

import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import peers
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import euclidean_distances

import affinityprop as ap

type Rows = Iterator[list[object]]


def seconds_an_iteration(data: Any, **options: Any) -> tuple[float, ap.Clustering]:
    stamps: list[float] = []
    result = ap.cluster(data, callback=lambda _: stamps.append(time.perf_counter()), **options)
    return float(np.diff(stamps).mean()), result


def about(result: ap.Clustering, peak: float) -> str:
    state = "converged" if result.converged else "stopped"
    return f"{result.n_clusters} clusters, {state} in {result.n_iter}, {peak / 1e9:.2f} GB"


def birch(folder: Path | None) -> Rows:
    seconds, peak, result = harness.measured(peers.ours, "sipu_birch1", folder, {})
    yardstick = harness.measured(peers.theirs, "sipu_s1", folder, "scikit-learn", {})[0]
    yield ["sipu_birch1", seconds, "scikit-learn on sipu_s1", yardstick, about(result, peak)]


def embeddings(folder: Path | None) -> Rows:
    seconds, peak, result = harness.measured(peers.ours, "embeddings:50000", folder, {})
    points, block = harness.embeddings(50_000), np.empty((2000, 50_000), np.float32)

    def product() -> None:
        for first in range(0, len(points), len(block)):
            np.matmul(points[first : first + len(block)], points.T, out=block)

    yardstick = harness.timed(product, 2, np.inf)[0]
    yield ["50,000 x 384 float32", seconds, "blocked X @ X.T", yardstick, about(result, peak)]


def texts(n: int, terms: int, skew: float) -> csr_matrix:
    """TF-IDF of random words, whose frequency falls as their rank to the power `skew`."""
    vocabulary = 50_000
    odds = np.arange(1.0, vocabulary + 1) ** -skew
    words = np.random.default_rng(0).choice(vocabulary, n * terms, p=odds / odds.sum())
    counts = csr_matrix((np.ones(n * terms), (np.arange(n).repeat(terms), words)))
    return TfidfTransformer().fit_transform(counts)


def cluster_texts(*shape):
    rows = texts(*shape)
    return lambda: ap.cluster(rows, affinity="cosine").n_iter


def short_texts(_: Path | None) -> Rows:
    for name, *shape in [
        ("12,000 texts of 5 equally likely words", 12_000, 5, 0),
        ("100,000 texts of 5 equally likely words", 100_000, 5, 0),
        ("100,000 texts of 8 words by Zipf's law", 100_000, 8, 1),
    ]:
        seconds, peak, iterations = harness.measured(cluster_texts, *shape)
        rows = texts(*shape)
        columns = rows.T.tocsr()

        def tenth(rows=rows, columns=columns) -> None:
            for first in range(0, rows.shape[0], 2000):
                rows[first : first + 200] @ columns

        notes = f"{iterations} iterations, {peak / 1e6:.0f} MB"
        yield [name, seconds, "blocked X @ X.T, from a tenth", 10 * harness.timed(tenth)[0], notes]


def matrices(folder: Path | None) -> Rows:
    for name in ("sipu_s1", "uci_pendigits"):
        matrix = euclidean_distances(harness.points(name, folder).astype(float), squared=True)
        matrix *= -1
        seconds, result = harness.timed(lambda S=matrix: ap.cluster(S, affinity="precomputed"))
        one_pass = harness.timed(matrix.max)[0]
        yield [f"the matrix of {name}", seconds, "S.max()", one_pass, f"{result.n_iter} iterations"]


def planar(folder: Path | None) -> Rows:
    seconds, peak, result = harness.measured(peers.ours, "planar:300000", folder, {})
    model = KMeans(result.n_clusters, n_init=1, random_state=0)
    yardstick = harness.timed(partial(model.fit, harness.planar(300_000)), 1)[0]
    yield ["300,000 planar", seconds, "KMeans", yardstick, about(result, peak)]


def leveraged(folder: Path | None) -> Rows:
    options = {"candidates": 20_000}
    seconds, peak, result = harness.measured(peers.ours, "planar:1000000", folder, options)
    points = harness.planar(1_000_000)
    model = KMeans(result.n_clusters, n_init=1, random_state=0)
    yardstick = harness.timed(partial(model.fit, points), 1)[0]
    error = np.square(points - points[result.exemplars[result.labels]]).sum() / model.inertia_
    notes = f"{about(result, peak)}; {error:.3f} times its squared error"
    yield ["1,000,000 planar, 20,000 candidates", seconds, "KMeans", yardstick, notes]


def sparse(_: Path | None) -> Rows:
    graph = ap.similarity.nearest(harness.planar(1_000_000), 30)
    whole, (seconds, result) = harness.timed(
        partial(seconds_an_iteration, graph, affinity="precomputed"), 1
    )
    yardstick = harness.timed(partial(graph.dot, np.ones(graph.shape[0])))[0]
    notes = f"{result.n_iter} iterations in {whole:.0f} s, converged: {result.converged}"
    yield ["an iteration, 1,000,000 x 30 links", seconds, "SciPy's S @ v", yardstick, notes]


def dense(folder: Path | None) -> Rows:
    matrix, options = peers.load("S:planar:5000", folder)
    seconds = seconds_an_iteration(matrix, engine="dense", **options)[0]
    messages = np.ones((2, *matrix.shape))

    def stream(rows: slice) -> None:
        """Reads S, and reads and writes R and A."""
        matrix[rows].max()
        np.negative(messages[:, rows], out=messages[:, rows])

    with ThreadPoolExecutor(2) as pool:
        yardstick = harness.timed(lambda: [*pool.map(stream, (slice(2500), slice(2500, None)))])[0]
    yield ["a dense iteration, n = 5,000", seconds, "a streaming pass", yardstick, ""]


def threads(folder: Path | None) -> Rows:
    for name in ("planar:5000", "S:planar:5000", "embeddings:6000", "planar:30000"):
        one, two = (peers.ours(name, folder, {"n_threads": count}) for count in (1, 2))
        time.sleep(0.3)  # BLAS threads spin for a while after their last job.
        times = [[harness.timed(call, 1)[0] for call in (one, two)] for _ in range(5)]
        alone, together = np.min(times, axis=0)
        yield [f"{name}, 1 thread", alone, "2 threads", together, ""]


CASES = {
    case.__name__: case
    for case in (
        birch,
        embeddings,
        short_texts,
        matrices,
        planar,
        leveraged,
        sparse,
        dense,
        threads,
    )
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = (row for case in arguments.cases for row in CASES[case](arguments.data))
    harness.table(
        ["input", "seconds", "yardstick", "its seconds", "ratio", "notes"],
        ([*row[:4], row[1] / row[3], row[4]] for row in rows),
    )


if __name__ == "__main__":
    main()
