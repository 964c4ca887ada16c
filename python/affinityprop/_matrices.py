"""Precomputed similarities and distances: matrices, triangles, condensed vectors and graphs."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from . import _checks, _core, _graphs, _tables
from ._core import Runtime, Triangle
from ._types import Floats

_WHOLE = "A whole square matrix"
# scikit-learn's checks look for the first words.
_NEGATIVE = (
    'Negative values in data are no distances. For similarities, pass affinity="precomputed"'
)
# How far below zero rounding may leave a distance, such as 1 - cosine.
_ROUNDING = 1e-5


def square(data: Any, runtime: Runtime | None = None, *, distances: bool = False) -> Any:
    """Any of those forms as a square array, or as sparse rows."""
    if _graphs.is_networkx(data):
        matrix = _graphs.from_networkx(data, distances, runtime)
    elif sparse.issparse(data):
        matrix = _checks.sparse_rows(data, runtime)
    elif is_condensed(data):
        vector = _checks.floats("data", data, runtime, "C")
        _checks.room(runtime, 2 * vector.nbytes, _WHOLE)
        matrix = squareform(vector, checks=False)
    else:
        matrix = _checks.table(data, runtime)
    if matrix.shape[0] != matrix.shape[1]:
        # scikit-learn's tests look for the second sentence.
        raise ValueError(
            f"data has shape {matrix.shape}. The matrix of similarities must be a square array"
        )
    if not sparse.issparse(matrix):
        _require_one_order(data)
        matrix = _completed(matrix, distances, runtime)
        if _tables.is_table(data) and len(data.shape) == 2 and math.isnan(matrix.max()):
            place = _tables.place(data, *divmod(int(matrix.argmax()), len(matrix)))
            forbidden = "inf" if distances else "-inf"
            raise ValueError(
                f"data has a missing value (NaN) at {place}: fill it; {forbidden} forbids a link"
            )
    if distances:
        require_distances(matrix)
    return matrix


def is_condensed(data: Any) -> bool:
    """Whether it is one number for each pair, as `pdist` returns them."""
    if isinstance(data, list | tuple):
        is_vector = bool(data) and np.isscalar(data[0]) and not isinstance(data[0], str)
    else:
        array = _tables.as_array(data) if _tables.is_flat(data) else None
        is_vector = array is not None and array.ndim == 1 and array.dtype.kind in "biuf"
    return is_vector and len(data) > 0 and math.isqrt(8 * len(data) + 1) ** 2 == 8 * len(data) + 1


def is_half(data: Any, n: int) -> bool:
    """Whether it is a condensed vector or a padded triangle of `n` points."""
    if is_condensed(data):
        return len(data) == n * (n - 1) // 2
    if isinstance(data, list | tuple):
        data = _checks.table(data)
    is_square = getattr(data, "shape", None) == (n, n) and not sparse.issparse(data)
    return is_square and _filled_half(_checks.table(data)) != Triangle.whole


def require_distances(matrix: Any) -> None:
    values = matrix.data if sparse.issparse(matrix) else matrix
    if (least := values.min(initial=0)) >= -_ROUNDING:
        return
    position = int(values.argmin())
    if sparse.issparse(matrix):
        row, column = matrix.indptr.searchsorted(position, "right") - 1, matrix.indices[position]
    else:
        row, column = divmod(position, matrix.shape[1])
    advice = "use inf to forbid a link" if np.isnan(least) else _NEGATIVE
    shown = "NaN" if np.isnan(least) else f"{least:g}"
    raise ValueError(f"data contains {shown} at row {row}, column {column}: {advice}")


def similarities(distances: Floats, power: float) -> Floats:
    """Minus the distances to the power, as a new array."""
    values = np.maximum(distances, 0, dtype=np.float64)
    if power != 1:
        values **= power
    return np.subtract(0, values, out=values)


def _require_one_order(data: Any) -> None:
    """A label that both a row and a column have must stand at the same position."""
    if (index := _tables.row_names(data)) is None or (names := _tables.column_names(data)) is None:
        return
    # A CSV file's header is text, even where its index is numbers.
    rows, columns = [str(name) for name in index.tolist()], [str(name) for name in names]
    if rows == columns:
        return
    if set(rows) == set(columns):
        remedy = "data[data.index]" if set(index) == set(names) else "them in one order"
        raise ValueError(f"data's columns are its rows in another order: pass {remedy}")
    counted = [str(j) for j in range(len(rows))]
    where = {name: j for j, name in enumerate(columns)}
    moved = [name for j, name in enumerate(rows) if where.get(name, j) != j]
    if moved and counted not in (rows, columns):
        stray = next(name for name in [*rows, *columns] if (name in where) != (name in rows))
        raise ValueError(
            f"data's rows and columns must have the same labels, but only one side has {stray!r}"
        )


def _is_padded_above(matrix: Floats) -> bool:
    """Whether all that lies above the diagonal is 0, or all is NaN."""
    corner, rows = matrix[0, -1], range(len(matrix) - 1)
    if math.isnan(corner):
        return all(np.isnan(matrix[i, i + 1 :]).all() for i in rows)
    # Between two points, a single 0 may well be meant.
    return corner == 0 and len(matrix) > 2 and not any(matrix[i, i + 1 :].any() for i in rows)


def _filled_half(matrix: Floats) -> Triangle:
    above, below = _is_padded_above(matrix), _is_padded_above(matrix.T)
    if above and below and math.isnan(matrix[0, -1]) != math.isnan(matrix[-1, 0]):
        # Zeros that face NaN are values.
        above = math.isnan(matrix[0, -1])
    elif above == below:
        return Triangle.whole
    return Triangle.lower if above else Triangle.upper


def half_in_place(data: Any, power: float | None, runtime: Runtime) -> _core.Similarity | None:
    """A condensed vector or a padded triangle without its square form, where the core can do so."""
    if is_condensed(data):
        vector = _checks.floats("data", data, runtime, "C")
        if power and vector.min() < -_ROUNDING:
            raise ValueError(f"data contains {vector.min():g} at {vector.argmin()}: {_NEGATIVE}")
        return _core.from_condensed(vector, runtime, power or 0)
    if not (type(data) is np.ndarray and data.ndim == 2 and 0 < len(data) == data.shape[1]):
        return None
    if data.dtype not in (np.float32, np.float64) or not data.flags.aligned:
        return None
    half = _filled_half(data)
    if half == Triangle.whole or math.isnan(data[0, 0]):
        return None
    return _core.from_matrix(data, runtime, power or 0, half)


def _completed(matrix: Floats, distances: bool, runtime: Runtime | None) -> Floats:
    """A padded triangle stands for the symmetric matrix."""
    if (half := _filled_half(matrix)) == Triangle.whole:
        return matrix
    _checks.room(runtime, matrix.nbytes, _WHOLE)
    lower = matrix if half == Triangle.lower else matrix.T
    whole = np.empty(matrix.shape, matrix.dtype)
    for i in range(len(whole)):
        whole[i, : i + 1] = whole[: i + 1, i] = lower[i, : i + 1]
    if np.isnan(whole.diagonal()).all():
        np.fill_diagonal(whole, 0)
        # Negative distances have a zero there; what other similarities have is unknown.
        if not distances and whole.max() > 0:
            np.fill_diagonal(whole, -np.inf)
    return whole
