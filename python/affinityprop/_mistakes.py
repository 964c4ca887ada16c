"""Warnings for the usual mistakes, and for a run that did not converge."""

import os
import sys
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ._affinities import Source
from ._types import Affinity, Floats, Indices


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the caller's line, however deep in the package this is."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__)
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def _spread_sample(n: int) -> Indices:
    return np.arange(0, n, 1 + (n - 1) // 24)


def _looks_like_distances(source: Source) -> bool:
    if source.diagonal.any() or source.copy_similarity.min() <= 0:
        return False
    sample = _spread_sample(len(source.diagonal))
    block = source.similarity.block(sample, sample)
    if block.min() < 0 or not block.any():
        return False
    # Roots of distances, squared or not, obey the triangle inequality; a graph's weights do not.
    root = np.sqrt(block)
    return bool((root[:, None] <= (root[:, :, None] + root) * (1 + 1e-3)).all())


def _looks_like_a_matrix(data: Any, n: int) -> bool:
    if (
        n < 4
        or sparse.issparse(data)
        or np.shape(data[0] if type(data) is list else data)[-1:] != (n,)
    ):
        return False
    sample = _spread_sample(n)
    block = np.asarray(data)[np.ix_(sample, sample)].astype(float)
    is_varied = np.ptp(block[~np.eye(len(sample), dtype=bool)]) > 0
    return bool(is_varied and np.abs(block - block.T).max() <= 1e-6 * np.abs(block).max())


def warn_about_data(data: Any, affinity: Affinity, source: Source) -> None:
    if source.kind == "matrix" and _looks_like_distances(source):
        warn(
            "data looks like distances (a zero diagonal, and larger values elsewhere), but "
            'affinity="precomputed" takes similarities, where larger means closer. Pass -data.'
        )
    is_points = source.kind == "computed" and isinstance(affinity, str)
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
