"""Exact runs with large clusters or many points: their time and memory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np

import affinityprop as ap

Case = tuple[Any, dict[str, Any]]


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


CASES: dict[str, Callable[[Path | None], Case]] = {
    "one_blob": partial(two_blobs, 0),
    "far_blobs": partial(two_blobs, 1000),
    **{case.__name__: case for case in (letter, contigs, graph, planar)},
}


def prepare(name: str, folder: Path | None) -> Callable[[], ap.Clustering]:
    data, options = CASES[name](folder)
    return partial(ap.cluster, data, **options)


def row(name: str, folder: Path | None) -> list[object]:
    seconds, peak, result = harness.measured(prepare, name, folder)
    return [name, seconds, peak / 1e9, result.n_clusters, result.n_iter, result.converged]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    harness.table(
        ["input", "seconds", "GB", "clusters", "iterations", "converged"],
        (row(name, arguments.data) for name in arguments.cases),
    )


if __name__ == "__main__":
    main()
