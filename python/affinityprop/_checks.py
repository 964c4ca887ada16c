"""Turns the caller's arguments into clean values, or says what is wrong with them."""

import math
from collections.abc import Collection, Mapping, Set
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._types import Floats, Seed

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TEXT_HINT = '; to cluster strings, pass affinity="levenshtein"'


def choice(name: str, value: object, options: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def count(name: str, value: object) -> int | None:
    """A positive integer, or None."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) < 2**31:
        raise ValueError(f"{name} must be a positive integer below 2**31, not {value!r}")
    return int(value)


def number(name: str, value: object, low: float, high: float, wanted: str) -> float:
    """A real number in [low, high]; `wanted` says so in words."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    return number(name, value, math.ulp(0), np.finfo(float).max, "a positive number")


def seed(random_state: Seed) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    raise ValueError(
        "random_state must be None, a RandomState, a Generator or an integer from 0 up, "
        f"not {random_state!r}"
    )


def floats(name: str, values: Any) -> Floats:
    """Float32 and float64 arrays pass through without a copy."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill or drop them first")
    try:
        given = array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise ValueError(f"its type is {array.dtype}")
        if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        hint = _TEXT_HINT if name == "data" and "<U" in str(error) else ""
        raise ValueError(f"{name} must hold real numbers: {error}{hint}") from error
    if given.dtype.kind in "iu" and given.size and given.ndim:
        _require_resolution(name, given)
    return array


def _require_resolution(name: str, integers: NDArray[Any]) -> None:
    """Refuses integers, such as times in nanoseconds, whose differences a float would blur."""
    if (largest := max(-int(integers.min()), int(integers.max()))) <= 2**53:
        return
    columns = integers.reshape(len(integers), -1)
    low, high = columns.min(axis=0).astype(object), columns.max(axis=0).astype(object)
    if 0 < (high - low).max() < 100 * math.ulp(largest):
        raise ValueError(
            f"{name} has integers too large for a float to tell apart: subtract their minimum"
        )


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "to_numpy")


def _row_name(data: Any, row: int) -> str:
    label = data.index[row : row + 1].tolist()[0] if is_pandas(data) else row
    return f"row {row}" if str(label) == str(row) else f"row {row} ({label!r})"


def _place(data: Any, row: int, column: int) -> str:
    name = data.columns.tolist()[column] if is_pandas(data) and data.ndim == 2 else int(column)
    return f"{_row_name(data, row)}, column {name!r}"


def _frame_values(data: Any) -> Floats:
    """A Series is one column."""
    from pandas.api.types import infer_dtype

    frame = data.to_frame() if data.ndim == 1 else data
    dtypes = frame.dtypes.tolist()
    for j, dtype in enumerate(dtypes):
        if dtype.kind not in "biuf" and (kind := infer_dtype(frame.iloc[:, j])) not in _NUMERIC:
            raise ValueError(
                f"column {frame.columns.tolist()[j]!r} of data is not numeric ({kind}): drop or "
                f"encode it{_TEXT_HINT if kind == 'string' and len(dtypes) == 1 else ''}"
            )
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        frame = frame.where(frame.notna(), np.nan).astype(np.float64)
    array = floats("data", frame.to_numpy())
    if array.size and np.isnan(array.max()):
        place = _place(frame, *np.argwhere(np.isnan(array))[0])
        raise ValueError(f"data has a missing value (NaN) at {place}; fill or drop it first")
    return array


def table(data: Any) -> Floats:
    """Dense two-dimensional data."""
    array = _frame_values(data) if is_pandas(data) else floats("data", data)
    if array.size == 0:
        raise ValueError(f"data is empty: its shape is {array.shape}")
    if array.ndim != 2:
        hint = "; use data.reshape(-1, 1) for points with one feature" if array.ndim == 1 else ""
        raise ValueError(f"data must have two dimensions, but its shape is {array.shape}{hint}")
    return array


def matrix(data: Any) -> Floats:
    """Dense similarities, which are read by position."""
    if is_pandas(data) and data.ndim == 2:
        rows, columns = data.index.tolist(), data.columns.tolist()
        if rows != columns and len(rows) == len(columns) and set(rows) == set(columns):
            raise ValueError("data's columns are its rows in another order: pass data[data.index]")
    return table(data)


def points(data: Any) -> Floats:
    """Finite coordinates, in contiguous rows."""
    array = np.ascontiguousarray(table(data))
    if not (math.isfinite(array.min()) and math.isfinite(array.max())):
        row, column = np.argwhere(~np.isfinite(array))[0]
        what = "NaN" if np.isnan(array[row, column]) else "infinity"
        raise ValueError(
            f"data contains {what} at {_place(data, row, column)}; points must be finite"
        )
    return array


def same_features(X: Any, Y: Any) -> None:
    if X.shape[1:] != Y.shape[1:]:
        raise ValueError(f"X and Y must have the same features, not shapes {X.shape} and {Y.shape}")


def places(data: Any) -> Floats:
    """Degrees of latitude and longitude."""
    if sparse.issparse(data) or (array := points(data)).shape[1] != 2:
        raise ValueError(
            'affinity="haversine" takes dense data with two columns, latitude and longitude, '
            f"not {type(data).__name__} of shape {np.shape(data)}"
        )
    for column, (name, low, high) in enumerate([("latitude", -90, 90), ("longitude", -180, 360)]):
        if (outside := (array[:, column] < low) | (array[:, column] > high)).any():
            row = int(outside.argmax())
            raise ValueError(
                f"data has a {name} of {array[row, column]:g} at {_place(data, row, column)}, "
                f"outside [{low}, {high}]; the columns are latitude, then longitude, in degrees"
            )
    return array.astype(np.float64)


def items(data: Any) -> Any:
    """Data of any kind, in a form that an array of indices can select rows from."""
    if sparse.issparse(data):
        return sparse_rows(data)
    if isinstance(data, str | bytes | Set | Mapping):
        raise ValueError(f"data must be an array or a sequence, not {type(data).__name__}")
    if np.ma.is_masked(data):
        raise ValueError("data has masked values; fill or drop them first")
    try:
        # NumPy's own strings are all as wide as the longest, and turn any other value into text.
        is_text = isinstance(data, list | tuple) and any(isinstance(each, str) for each in data)
        array = np.asarray(data, object if is_text else None)
        if array.dtype.kind in "SUT":
            array = np.asarray(data, object)
    except ValueError:
        array = np.fromiter(data, object)
    if array.ndim == 0 or len(array) == 0:
        raise ValueError(f"data is empty: its shape is {array.shape}")
    return array


def strings(data: Any) -> NDArray[np.object_]:
    array = items(data)
    if sparse.issparse(array) or array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f'affinity="levenshtein" takes one string for each point, not shape {array.shape}'
        )
    for row, text in enumerate(array.flat):
        if not isinstance(text, str):
            raise ValueError(
                f'affinity="levenshtein" takes strings, but data has {text!r} at '
                f"{_row_name(data, row)}"
            )
    return np.asarray(array).reshape(-1)


def _check_structure(data: Any) -> None:
    """What SciPy's conversions would crash on, or misread."""
    if data.format in ("csr", "csc", "bsr"):
        data.check_format(full_check=True)
        # That check passes over offsets that end at zero.
        if (np.diff(data.indptr) < 0).any():
            raise ValueError("indptr must not fall")
    elif data.format == "lil":
        lengths = list(map(len, data.rows))
        if len(lengths) != data.shape[0] or lengths != list(map(len, data.data)):
            raise ValueError("rows and data must have a list of the same length for each row")


def sparse_rows(data: Any) -> sparse.csr_array:
    """Any SciPy format as sorted float64 rows, with stored zeros kept and repeats summed."""
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"data must be a real matrix, not {data.dtype} of shape {data.shape}")
    # SciPy trusts index arrays, and its checks write to them: both need a copy of our own.
    try:
        own = data.copy()
        _check_structure(own)
        rows = sparse.csr_array(own.astype(np.float64, copy=False))
    except ValueError as error:
        raise ValueError(f"data is a corrupt sparse matrix: {error}") from error
    rows.sum_duplicates()
    return rows


def _per_point(name: str, values: Any, n: int) -> Floats:
    array = floats(name, values).astype(np.float64)
    if array.shape not in ((), (n,)):
        raise ValueError(
            f"{name} must be a number or one value for each of the {n} points, "
            f"but its shape is {array.shape}"
        )
    if not (array < np.inf).all():
        where = f" at point {np.argmin(array < np.inf)}" if array.ndim else ""
        raise ValueError(f"{name} contains NaN or +inf{where}")
    return array


def preference(values: Any, n: int) -> float | Floats:
    array = _per_point("preference", values, n)
    return array if array.ndim else float(array)


def weights(values: Any, n: int) -> Floats:
    if values is None:
        return np.ones(n)
    array = np.broadcast_to(_per_point("sample_weight", values, n), n)
    if array.min() < 0:
        raise ValueError(f"sample_weight is negative at point {array.argmin()}")
    if not array.any():
        raise ValueError("sample_weight is zero for every point; at least one must be non-zero")
    # Pairs count by the product of two weights.
    if not 1e-100 < array.max() < 1e100:
        raise ValueError(f"sample_weight must peak between 1e-100 and 1e100, not at {array.max()}")
    return array
