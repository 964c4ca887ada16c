"""Where a picture puts each point."""

from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.decomposition import PCA
lazy from sklearn.feature_extraction.text import TfidfVectorizer

from . import _checks, _tables
from ._types import Floats


def coordinates(X: Any, n: int, is_map: bool) -> tuple[Floats, list[str], bool]:
    """Two coordinates for each point, what they are, and whether that is longitude and latitude."""
    names = _tables.column_names(X)
    named = _tables.coordinate_columns(names)
    places: Any
    if is_map:
        places, names = _checks.places(X)[:, ::-1], ["longitude", "latitude"]
    elif names and named and len(names) == 2:
        # Clustered by another distance, these need not be degrees.
        places, names = _checks.points(X)[:, named[::-1]], [names[j] for j in named[::-1]]
    else:
        places = _features(X)
    if places.shape[0] != n:
        raise ValueError(f"X has {places.shape[0]} rows, but the result has {n} points")
    if places.shape[1] > 2:
        names = ["principal component 1", "principal component 2"]
        return _principal_components(places), names, False
    places = places.toarray() if sparse.issparse(places) else places
    names = list(map(str, names)) if names and len(names) == places.shape[1] else ["", ""]
    if places.shape[1] == 1:
        return np.column_stack([places, np.arange(n)]), [names[0], "row"], False
    return places, names, is_map


def _features(X: Any) -> Any:
    try:
        return _checks.features(X)
    except ValueError:
        items = _checks.items(X)
        if sparse.issparse(items) or items.shape[1:] not in ((), (1,)):
            raise
        if not all(isinstance(item, str | set | frozenset) for item in items.flat):
            raise
    return sparse.csr_array(TfidfVectorizer(analyzer=_parts_of).fit_transform(items.flat))


def _parts_of(item: Any) -> list[str]:
    if isinstance(item, str):
        return [*item, *map(str.__add__, f" {item}", f"{item} ", strict=True)]
    return list(map(repr, item)) or [""]


def _principal_components(points: Any) -> Floats:
    n = points.shape[0]
    if sparse.issparse(points):
        # Features that no point has would cost the solver memory, and change nothing.
        used, columns = np.unique(points.indices, return_inverse=True)
        points = sparse.csr_array((points.data, columns, points.indptr), (n, max(len(used), 3)))
        points = points.toarray() if n < 3 else points
    if (points.max(axis=0) - points.min(axis=0)).max() == 0:
        return np.zeros((n, 2))
    return np.asarray(PCA(2, random_state=0).fit_transform(points))
