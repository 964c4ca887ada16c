"""Turns data and an affinity into a source of similarities for the core."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from . import _checks, _core
from ._types import Affinity, Floats, Indices


@dataclass(frozen=True)
class Source:
    """The similarities among all the rows of the data."""

    similarity: _core.Similarity
    kind: Literal["computed", "matrix", "graph"]
    diagonal: Floats
    # For each row, the first that is interchangeable with it, and its similarity to such a row.
    first_copy: Indices
    copy_similarity: Floats
    may_forbid_links: bool


def make_source(
    data: Any, affinity: Affinity, power: float | None, runtime: _core.Runtime
) -> Source:
    if affinity == "precomputed":
        if power is not None:
            raise ValueError('power applies to distances, not to affinity="precomputed"')
        if sparse.issparse(data):
            return _described(_graph(data), "graph", runtime)
        return _described(_core.from_matrix(_checks.table(data), runtime), "matrix", runtime)
    _checks.choice("affinity", affinity, ("euclidean", "precomputed"))
    power = 2 if power is None else _checks.positive("power", power)
    points = np.ascontiguousarray(_checks.table(data))
    similarity = _core.from_points(points, runtime, _core.Metric.euclidean, power)
    return _described(similarity, "computed", runtime)


def _described(
    similarity: _core.Similarity,
    kind: Literal["computed", "matrix", "graph"],
    runtime: _core.Runtime,
) -> Source:
    diagonal, copies = similarity.diagonal(runtime), similarity.copies(runtime)
    return Source(similarity, kind, diagonal, *copies, may_forbid_links=kind != "computed")


def _graph(data: Any) -> _core.Similarity:
    rows = _checks.sparse_rows(data)
    offsets = np.ascontiguousarray(rows.indptr, np.int64)
    indices = np.ascontiguousarray(rows.indices, np.int32)
    return _core.from_graph(offsets, indices, np.ascontiguousarray(rows.data), rows.shape)
