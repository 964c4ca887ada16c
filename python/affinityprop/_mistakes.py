"""Warnings for the usual mistakes, and for a run that did not converge."""

import math
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.exceptions import ConvergenceWarning

from . import _graphs, _tables
from ._affinities import Source
from ._core import Similarity
from ._types import Affinity, Floats, Indices


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the caller's line, however deep in the package this is."""
    warnings.warn(message, category, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))


def _spread_sample(n: int, size: int = 48) -> Indices:
    return np.arange(0, n, 1 + (n - 1) // size) if n else np.arange(0)


def _sampled_block(similarity: Similarity) -> Floats:
    sample = _spread_sample(len(similarity))
    return similarity.block(sample, sample)


def _looks_like_distances(block: Floats) -> bool:
    if (top := block.max()) <= 0 or block.max(axis=1).min() <= 0:
        return False
    rounding = 1e-3 * top
    if block.min() < -rounding or block.diagonal().max() > rounding:
        return False
    # Distances that were cut to integers may each have lost up to 1.
    step = 1 / top if top >= 8 and not (block % 1).any() else 0
    block = np.abs(block) / top
    np.fill_diagonal(block, 0)
    # Roots of distances, squared or not, obey the triangle inequality; a graph's weights do not.
    if _breaches(np.sqrt(block + step) + 1e-3):
        return False
    return len(block) < 6 or _transitivity(block) < 0


def _links_look_like_distances(graph: sparse.csr_array, similarity: Similarity) -> bool:
    """Judges by the links among each of a few points and its neighbours.

    Distances obey the triangle inequality, which the same values shuffled may not. And of a point's
    neighbours, the near ones link back to it and to the rest more often than the far ones do.
    """
    if not graph.nnz or graph.data[_spread_sample(graph.nnz)].min() < 0:
        return False
    generator = np.random.default_rng(0)
    breaches = if_shuffled = agreement = variance = 0.0
    for row in _spread_sample(graph.shape[0], 200):
        links = graph.indices[graph.indptr[row] : graph.indptr[row + 1]]
        links = links[links != row]
        near = np.append(row, links[_spread_sample(len(links), 16)])
        block = similarity.block(near, near)
        if block.diagonal().max() > 1e-3 * block.max(initial=0):
            return False
        is_link = (block > -np.inf) & ~np.eye(len(near), dtype=bool)
        block[~is_link] = np.nan
        if (block < 0).any() or _breaches(np.sqrt(block)):
            return False
        # Kendall's statistic, and its variance if the two were unrelated and had no ties.
        own, shared, m = block[0, 1:], is_link[1:].sum(axis=1), len(near) - 1
        signs = np.sign(own[:, None] - own) * np.sign(shared[:, None] - shared)
        agreement += np.nansum(signs) / 2
        variance += (np.abs(signs) == 1).sum() * (2 * m + 5) / 18
        if not breaches:
            breaches += _breaches(block)
            block[is_link] = generator.permutation(block[is_link])
            if_shuffled += _breaches(block)
        if agreement > 3 * math.sqrt(variance):
            return False
        if agreement < -5 * math.sqrt(variance) or (if_shuffled >= 1000 and not breaches):
            return True
    return agreement < -3 * math.sqrt(variance) or (if_shuffled >= 300 and not breaches)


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


def _looks_like_a_matrix(points: Any) -> bool:
    if (n := points.shape[0]) < 4 or points.shape != (n, n) or points.dtype.kind == "O":
        return False
    sample = _spread_sample(n)
    if sparse.issparse(points):
        # Whole rows against whole columns, since a block of a sparse matrix is mostly empty.
        rows, columns = points[sample], points[:, sample].T
        rounding = 1e-6 * (rows.max() - rows.min())
        return bool(rows.nnz >= 2 * len(sample) and abs(rows - columns).max() < rounding)
    block = points[np.ix_(sample, sample)].astype(float)
    spread = np.ptp(block[~np.eye(len(sample), dtype=bool)])
    return bool(np.abs(block - block.T).max() < 1e-5 * spread)


def _one_way_links(source: Source, forbidden: float) -> tuple[Any, Any] | None:
    """Which points have links out, and which have links in, if no link has its reverse."""
    matrix, n = source.data, len(source.similarity)
    if sparse.issparse(matrix):
        some = _spread_sample(matrix.nnz)
        rows, columns = matrix.indptr.searchsorted(some, "right") - 1, matrix.indices[some]
        back = source.similarity.block(columns, rows).diagonal() > -np.inf
        if (back & (rows != columns) & (matrix.data[some] != forbidden)).any():
            return None
        rows = np.repeat(np.arange(n, dtype=np.int32), np.diff(matrix.indptr))
        is_link = (matrix.data != forbidden) & (rows != matrix.indices)
        links = sparse.csr_array((is_link, matrix.indices, matrix.indptr), (n, n))
        if links.multiply(links.T).count_nonzero():
            return None
        sent, received = links.sum(axis=1), links.sum(axis=0)
    else:
        sent, received = np.zeros((2, n), np.int64)
        for i in range(n):
            # A dense matrix of edges has zeros for the rest.
            out = np.flatnonzero((matrix[i] != forbidden) & (matrix[i] != 0))
            out = out[out != i]
            if (((back := matrix[out, i]) != forbidden) & (back != 0)).any():
                return None
            sent[i] = len(out)
            received[out] += 1
    # So few links may lack their reverses by chance.
    return (sent > 0, received > 0) if sent.sum() > 3 else None


def _lists_edges_once(source: Source, preference: Any, forbidden: float) -> bool:
    if source.data is None or (ends := _one_way_links(source, forbidden)) is None:
        return False
    if not np.ndim(preference) or preference.min() == preference.max():
        return True
    # Customers and sites are meant to be linked one way.
    return bool((ends[0] & ends[1]).any())


def warn_about_data(data: Any, affinity: Affinity, source: Source, preference: Any) -> None:
    if source.kind != "computed":
        _warn_about_precomputed(data, affinity == "distances", source, preference)
    elif callable(affinity):
        if _looks_like_distances(_sampled_block(source.similarity)):
            warn(
                "affinity seems to return distances (zero for a point and itself, and larger "
                "values elsewhere), but it must return similarities, where larger means closer. "
                "Negate it."
            )
    elif affinity == "haversine":
        warn_about_places(data, source.data)
    elif affinity not in ("jaccard", "hamming") and (
        _graphs.node_names(data) is not None or _looks_like_a_matrix(source.data)
    ):
        warn(
            "data is square and symmetric, like a similarity matrix, but its rows are being "
            'clustered as points. If it holds similarities, pass affinity="precomputed"; if '
            'distances, affinity="distances".'
        )


def warn_about_places(data: Any, places: Floats) -> None:
    """`places` are the latitudes and longitudes that were read from `data`."""
    if [str(name).lower() for name in _tables.column_names(data) or ()] == ["x", "y"]:
        warn(
            "data's columns are x and y, and the first is read as the latitude. Name them "
            "latitude and longitude."
        )
    # As degrees, these are all open sea.
    elif (np.abs(places).max(axis=0) <= [np.pi / 2, np.pi]).all() and (places % 0.25).any():
        warn(
            'data looks like radians, but affinity="haversine" takes degrees. Pass '
            "np.degrees(data)."
        )


def _warn_about_precomputed(data: Any, distances: bool, source: Source, preference: Any) -> None:
    if distances:
        block = _sampled_block(source.similarity)
        own, others = block.diagonal(), block[(block > -np.inf) & ~np.eye(len(block), dtype=bool)]
        if others.size and own.min() > -np.inf and own.mean() < others.mean():
            warn(
                "data looks like similarities (larger on the diagonal than elsewhere), but "
                'affinity="distances" takes smaller as closer. Pass affinity="precomputed".'
            )
    elif (
        _links_look_like_distances(source.data, source.similarity)
        if source.kind == "graph"
        else _looks_like_distances(_sampled_block(source.similarity))
    ):
        warn(
            "data looks like distances (zero or absent on the diagonal, and larger elsewhere), but "
            'affinity="precomputed" takes similarities, where larger means closer. Pass -data, or '
            'affinity="distances".'
        )
    forbidden = np.inf if distances else -np.inf
    if not _graphs.is_declared_directed(data) and _lists_edges_once(source, preference, forbidden):
        warn(
            "no link in data has its reverse, so it is read as a directed graph, in which only one "
            "end of an edge can join the other. If each edge is listed once, make it symmetric: "
            "data + data.T if the rest is absent or 0, or pass ap.similarity.from_pairs(edges). If "
            "the direction is meant, say so with from_pairs(..., directed=True)."
        )


def warn_about_preference(preference: float | Floats, largest_similarity: float) -> None:
    if np.min(preference) > largest_similarity > -np.inf:
        warn(
            f"preference is above every similarity (the largest is {largest_similarity:.6g}), so "
            "every point is its own cluster. Lower it, leave it unset, or pass n_clusters."
        )


def warn_unconverged(n_iter: int, stopped: bool, chosen: Sequence[str] = ()) -> None:
    """`chosen` names the stopping options that the caller set."""
    if stopped:
        cause, advice = ", as the callback stopped it", ""
    elif chosen:
        cause, advice = "", f" To let the messages settle, leave {' and '.join(chosen)} unset."
    else:
        cause, advice = "", " certify=True tells how far from the best it can be."
    warn(
        f"Affinity propagation did not converge in {n_iter} iterations{cause}. Local search "
        f"finished the clustering.{advice}",
        ConvergenceWarning,
    )
