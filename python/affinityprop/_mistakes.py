"""Warnings for the usual mistakes, and for a run that did not converge."""

import os
import sys
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ._affinities import Source, takes_objects
from ._types import Affinity, Floats, Indices


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the caller's line, however deep in the package this is."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__)
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def _spread_sample(n: int) -> Indices:
    return np.arange(0, n, 1 + (n - 1) // 48)


def _looks_like_distances(source: Source) -> bool:
    if source.kind == "matrix" and source.copy_similarity.min() <= 0:
        return False
    sample = _spread_sample(len(source.diagonal))
    block = source.similarity.block(sample, sample)
    rounding = 1e-3 * block.max()
    if rounding <= 0 or block.min() < -rounding or np.abs(source.diagonal).max() > rounding:
        return False
    # Distances that were cut to integers may each have lost up to 1.
    step = 1 / block.max() if block.max() >= 8 and not (block % 1).any() else 0
    block = np.abs(block) / block.max()
    np.fill_diagonal(block, 0)
    # Roots of distances, squared or not, obey the triangle inequality; a graph's weights do not.
    if _breaches(np.sqrt(block + step) + 1e-3):
        return False
    return len(block) < 6 or _transitivity(block) < 0


def _links_look_like_distances(source: Source) -> bool:
    """Whether a graph's triangles obey the triangle inequality, unlike the same values shuffled."""
    if source.diagonal.max() > 0:
        return False
    n, if_shuffled = len(source.diagonal), 0
    for row in _spread_sample(n)[::4]:
        links = source.similarity.block(row[None], np.arange(n))[0]
        near = np.union1d(np.flatnonzero(links > -np.inf)[:16], row)
        block = source.similarity.block(near, near)
        is_link = (block > -np.inf) & ~np.eye(len(near), dtype=bool)
        block[~is_link] = np.nan
        if (block < 0).any() or _breaches(block):
            return False
        block[is_link] = np.random.default_rng(0).permutation(block[is_link])
        if_shuffled += _breaches(block)
    return if_shuffled >= 300


def _breaches(lengths: Floats) -> int:
    """How many triangles have one side longer than the other two together."""
    return int((lengths[:, None] > (lengths[:, :, None] + lengths) * 1.001).sum())


def _transitivity(block: Floats) -> float:
    """Positive where two large values of a triangle go with a large third, as similarities do.

    Among distances it is the small values that go together.
    """
    m, rows, columns = len(block), block.sum(axis=1), block.sum(axis=0)
    centred = block - (rows[:, None] + columns - rows.sum() / (m - 1)) / (m - 2)
    np.fill_diagonal(centred, 0)
    return float(np.vdot(centred @ centred, centred) / (np.linalg.norm(centred) + 1e-6) ** 3)


def _looks_like_a_matrix(data: Any, n: int) -> bool:
    shape = (n, *np.shape(data[0])) if isinstance(data, list | tuple) else np.shape(data)
    if n < 4 or shape != (n, n):
        return False
    if sparse.issparse(data):
        rows = sparse.csr_array(data, dtype=float)
        rounding = 1e-6 * (rows.max() - rows.min())
        return bool(sparse.triu(rows, 1).nnz >= n / 2 and abs(rows - rows.T).max() < rounding)
    sample = _spread_sample(n)
    block = np.asarray(data)[np.ix_(sample, sample)].astype(float)
    spread = np.ptp(block[~np.eye(len(sample), dtype=bool)])
    return bool(np.abs(block - block.T).max() < 1e-5 * spread)


def warn_about_data(data: Any, affinity: Affinity, source: Source) -> None:
    looks_like_distances = (
        _links_look_like_distances if source.kind == "graph" else _looks_like_distances
    )
    if source.kind != "computed" and looks_like_distances(source):
        warn(
            "data looks like distances (zero or absent on the diagonal, and larger elsewhere), but "
            'affinity="precomputed" takes similarities, where larger means closer. Pass -data.'
        )
    if callable(affinity) and _looks_like_distances(source):
        warn(
            "affinity seems to return distances (zero for a point and itself, and larger values "
            "elsewhere), but it must return similarities, where larger means closer. Negate it."
        )
    is_points = source.kind == "computed" and not takes_objects(affinity)
    if is_points and _looks_like_a_matrix(data, len(source.diagonal)):
        warn(
            "data is square and symmetric, like a similarity matrix, but its rows are being "
            'clustered as points. If it holds similarities, pass affinity="precomputed".'
        )


def warn_about_preference(preference: float | Floats, largest_similarity: float) -> None:
    if np.min(preference) > largest_similarity > -np.inf:
        warn(
            f"preference is above every similarity (the largest is {largest_similarity:.6g}), so "
            "every point is its own cluster. Lower it, leave it unset, or pass n_clusters."
        )


def warn_unconverged(n_iter: int, stopped: bool) -> None:
    cause = (
        "the callback stopped it"
        if stopped
        else "raise max_iter, or leave it and damping at their defaults, to give it longer"
    )
    warn(
        f"Affinity propagation did not converge in {n_iter} iterations ({cause}). Local search "
        "finished the clustering, so no single change of exemplar improves it.",
        ConvergenceWarning,
    )
