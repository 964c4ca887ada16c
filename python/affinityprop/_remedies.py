"""Names the call that does take data which an affinity has refused."""

from collections.abc import Set
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from . import _graphs, _matrices, _tables

_PAIRS = (
    'for rows of (id, id, value), pass ap.similarity.from_pairs(data{}) with affinity="precomputed"'
)


def remedy(data: Any, affinity: str, is_precomputed: bool) -> str | None:
    if _graphs.is_networkx(data):
        return None if is_precomputed else 'for a graph, pass affinity="precomputed" or "distances"'
    if sparse.issparse(data):
        return None
    kinds = _kinds(data)
    if is_precomputed:
        if len(kinds) in (2, 3) and len(kinds) != len(data):
            flag = "" if affinity == "precomputed" else ", distances=True"
            return _PAIRS.format(flag)
        if len(kinds) not in (1, len(data)) and set(kinds) == {"number"}:
            return "for customers by sites, call ap.choose_sites"
        if kinds == ["number"] and not _matrices.is_condensed(data):
            return "a condensed vector, as from pdist, has n (n - 1) / 2 values"
    elif kinds == ["text"] and affinity != "levenshtein":
        return 'to cluster strings, pass affinity="levenshtein"'
    elif kinds == ["set"] and affinity != "jaccard":
        return 'to cluster sets, pass affinity="jaccard"'
    elif len(kinds) > 1 and "text" in kinds and affinity not in ("gower", "haversine"):
        mixed = 'for numbers and categories together, pass affinity="gower"'
        is_pairs = kinds in (["text", "text"], ["text", "text", "number"])
        return f"{_PAIRS.format('')}; {mixed}" if is_pairs else mixed
    elif kinds == ["number"] and not _tables.is_table(data) and np.ndim(data[:1]) == 1:
        # scikit-learn's checks look for these first words.
        words = "Reshape your data with data.reshape(-1, 1) if the points have one feature"
        condensed = ', or pass affinity="distances" if it comes from pdist'
        return words + condensed * _matrices.is_condensed(data)
    return None


def _kinds(data: Any) -> list[str]:
    """What each column holds, judging by the first row."""
    if _tables.is_table(data) and len(data):
        columns = _tables.frame(data).head(1).iter_columns()
        return ["text" if each.dtype == nw.String else _kind(each[0]) for each in columns]
    if not (isinstance(data, list | tuple | np.ndarray) and np.iterable(data) and len(data)):
        return []
    is_row = isinstance(data[0], list | tuple | np.ndarray) and np.iterable(data[0])
    return [_kind(value) for value in (data[0] if is_row else data[:1])]


def _kind(value: Any) -> str:
    if isinstance(value, str):
        return "text"
    return (
        "set"
        if isinstance(value, Set)
        else "number"
        if isinstance(value, Number | np.bool_)
        else "other"
    )
