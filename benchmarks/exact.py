"""Exact runs with large clusters or many points: their time and memory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from forms import names
from scipy import sparse

import affinityprop as ap

type Case = tuple[Any, dict[str, Any]]


def letter(folder: Path | None) -> Case:
    return harness.points("uci_letter", folder), {"preference": -9500}


def contigs(folder: Path | None) -> Case:
    """Resampled with noise, under BinSanity's settings."""
    given, generator = harness.points("contigs_infant_gut", folder), np.random.default_rng(0)
    points = given[generator.integers(len(given), size=160_000)]
    options = {"damping": 0.95, "convergence_iter": 400, "max_iter": 4000, "preference": -3}
    return points + generator.normal(0, 0.03, points.shape), options


def two_blobs(shift: float, _: Path | None) -> Case:
    points = np.random.default_rng(0).normal(size=(4000, 2))
    points[2000:] += shift
    return points, {}


def graph(_: Path | None) -> Case:
    return ap.similarity.nearest(harness.planar(1_000_000), 30), {"affinity": "precomputed"}


def planar(_: Path | None) -> Case:
    return harness.planar(1_000_000), {}


def far_blobs_8d(_: Path | None) -> Case:
    points = np.random.default_rng(0).normal(size=(3000, 8))
    points[1500:] += 1000
    return points, {}


def jittered_letter(folder: Path | None) -> Case:
    """The same without whole coordinates."""
    points, options = letter(folder)
    return points + np.random.default_rng(0).normal(0, 0.01, points.shape), options


def terms(n: int) -> sparse.csr_array:
    """Texts of 12 words by Zipf's law, on 20 topics."""
    generator = np.random.default_rng(0)
    shifts = (generator.random((n, 12)) < 0.7) * generator.integers(20, size=(n, 1)) * 200
    words = (generator.zipf(1.3, (n, 12)) + shifts) % 5000
    return texts_of(words, 5000)


def texts_of(words: np.ndarray, vocabulary: int) -> sparse.csr_array:
    values = np.random.default_rng(1).uniform(0.5, 1.5, words.size)
    rows = np.repeat(np.arange(len(words)), words.shape[1])
    return sparse.csr_array((values, (rows, words.ravel())), (len(words), vocabulary))


def few_clusters(kind: str, n: int, _: Path | None) -> Case:
    """About 20 clusters; for short texts, a preference below the tie of most pairs."""
    generator = np.random.default_rng(0)
    if kind == "strings":
        return names(n), {"affinity": "levenshtein", "preference": -0.03 * n}
    if kind in ("sets", "terms"):
        affinity = "jaccard" if kind == "sets" else "cosine"
        return terms(n), {"affinity": affinity, "preference": -0.003 * n}
    if kind == "short_texts":
        words = generator.integers(50_000, size=(n, 5))
        return texts_of(words, 50_000), {"affinity": "cosine", "preference": -2}
    points = generator.normal(size=(n, 6))
    if kind == "gower":
        return points, {"affinity": "gower", "preference": -0.001 * n}
    matrix = ap.similarity.negative_distance(points).astype(np.float32)
    return matrix, {"affinity": "precomputed", "preference": -0.08 * n}


SIZES = (4000, 8000, 16_000)
KINDS = ("strings", "sets", "terms", "short_texts", "gower", "matrix")
CASES: dict[str, Callable[[Path | None], Case]] = {
    "one_blob": partial(two_blobs, 0),
    "far_blobs": partial(two_blobs, 1000),
    **{
        case.__name__: case
        for case in (far_blobs_8d, letter, jittered_letter, contigs, graph, planar)
    },
    **{f"{kind}_{n}": partial(few_clusters, kind, n) for kind in KINDS for n in SIZES},
}


def prepare(name: str, folder: Path | None) -> Callable[[], ap.Clustering]:
    data, options = CASES[name](folder)
    return partial(ap.cluster, data, **options)


def row(name: str, folder: Path | None) -> list[object]:
    seconds, peak, result = harness.measured(prepare, name, folder)
    return [name, seconds, peak / 1e9, result.n_clusters, result.n_iter, result.converged]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=CASES,
        default=list(CASES),
        metavar="CASE",
        help=", ".join(CASES),
    )
    arguments = parser.parse_args()
    harness.table(
        ["input", "seconds", "GB", "clusters", "iterations", "converged"],
        (row(name, arguments.data) for name in arguments.cases),
    )


if __name__ == "__main__":
    main()
