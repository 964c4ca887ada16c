"""Gower's distance, for tables of numbers and categories with missing values."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from . import _blocks, _checks, _core, _tables
from ._types import Floats, Indices

type Cells = NDArray[np.object_]
# With more levels in all, comparing codes in SciPy is as fast as the core is on an axis for each.
_MOST_LEVELS = 100


def cells(data: Any, runtime: _core.Runtime | None = None) -> Cells:
    """A table in which a number is a float, a category is text, and a missing value is None."""
    if _tables.is_table(data):
        parts = [(_tables.values(each), each.dtype) for _, each in _tables.columns(data)]
    elif sparse.issparse(data) or (array := _rows(data)).ndim != 2:
        raise ValueError(
            'affinity="gower" takes a table with a row for each point, and no sparse matrix'
        )
    else:
        parts = [(column, nw.Unknown()) for column in array.T]
    if not (parts and len(parts[0][0])):
        raise ValueError("data is empty")
    _checks.room(runtime, 56 * len(parts) * len(parts[0][0]), "No table of mixed columns")
    table = np.empty((len(parts[0][0]), len(parts)), object)
    for j, (values, dtype) in enumerate(parts):
        if values.ndim > 1 or dtype.is_nested():
            raise ValueError(f"data has a vector at {_tables.place(data, 0, j)}: split it up")
        if values.dtype.kind == "c":
            raise ValueError(f"data has a complex number at {_tables.place(data, 0, j)}")
        if values.dtype.kind in "mM":
            values = _seconds(values)
        is_category = dtype in (nw.Categorical, nw.Enum)
        table[:, j] = column = [_cell(value, is_category) for value in values.tolist()]
        for infinity in {np.inf, -np.inf}.intersection(column):
            place = _tables.place(data, column.index(infinity), j)
            raise ValueError(f"data contains infinity at {place}")
    if (is_void := np.equal(table, np.array(None)).all(axis=1)).any():
        place = _tables.place(data, int(is_void.argmax()))
        raise ValueError(f"data has no value at all in {place}")
    return table


def _rows(data: Any) -> NDArray[Any]:
    return np.array(data, object) if isinstance(data, list | tuple) else _checks.items(data)


def _cell(value: Any, is_category: bool) -> float | str | None:
    if isinstance(value, str):
        return value
    if not isinstance(value, np.ndarray) and _tables.is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_seconds(np.asarray(value)))
    if isinstance(value, Real | Decimal):
        # A column of whole numbers turns to floats where one is missing.
        return str(value).removesuffix(".0") if is_category else float(value)
    if isinstance(value, time) and not is_category:
        value = datetime.combine(date(1970, 1, 1), value)
    # A Period of pandas.
    value = value if is_category else getattr(value, "start_time", value)
    if isinstance(value, date) and not is_category:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(value, timedelta) and not is_category:
        return value.total_seconds()
    return str(value)


def _seconds(times: NDArray[Any]) -> Any:
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")


def ranges(table: Cells) -> dict[str, Floats]:
    """Of each column of numbers, with 1 if it is constant; NaN for a column of categories."""
    found = np.full(table.shape[1], np.nan)
    for j, column in enumerate(table.T):
        present = [value for value in column if value is not None]
        if present and not any(isinstance(value, str) for value in present):
            found[j] = max(present) - min(present) or 1
    return {"ranges": found}


def from_cells(table: Cells, power: float, ranges: Floats) -> _core.Similarity:
    """The mean over the columns that both rows have; 1 if they have none in common."""
    is_number, coded = ~np.isnan(ranges), np.empty(table.shape)
    for j, column in enumerate(table.T):
        if not is_number[j]:
            codes: dict[Any, float] = {None: np.nan}
            coded[:, j] = [codes.setdefault(_cell(value, True), len(codes)) for value in column]
        elif text := next((value for value in column if isinstance(value, str)), None):
            raise ValueError(f"column {j} held numbers in fit, but now it has {text!r}")
        else:
            numbers = column.astype(np.float64)
            coded[:, j] = (numbers - np.nanmin(numbers)) / ranges[j]
    has_gaps = np.isnan(coded).any(axis=0)
    numbers, categories = coded[:, is_number & ~has_gaps], coded[:, ~is_number & ~has_gaps]
    if not has_gaps.any() and categories.max(axis=0).sum() <= _MOST_LEVELS:
        # With an axis for each level, this is a Manhattan distance, which the core computes.
        levels = [(column[:, None] == np.unique(column)) / 2 for column in categories.T]
        points = np.ascontiguousarray(np.hstack([numbers, *levels]) / len(ranges))
        return _core.from_points(points, _core.Runtime(1, np.inf), _core.Metric.manhattan, power)
    present = (~np.isnan(coded[:, has_gaps])).astype(np.float64)

    def distances(rows: Indices, columns: Indices) -> Floats:
        total: Floats = cdist(numbers[rows], numbers[columns], "cityblock")
        if width := categories.shape[1]:
            total += width * cdist(categories[rows], categories[columns], "hamming")
        if not has_gaps.any():
            return total / len(ranges)
        for j in np.flatnonzero(has_gaps):
            gaps = np.abs(coded[rows, j, None] - coded[columns, j])
            # Unlike maximum, fmax passes over NaN.
            total += np.fmax(gaps, 0, out=gaps) if is_number[j] else gaps > 0
        shared = present[rows] @ present[columns].T + (~has_gaps).sum()
        total[shared == 0] = 1
        total /= np.maximum(shared, 1)
        return total

    return _blocks.from_distances(table, distances, power)
