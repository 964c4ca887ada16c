"""Turns the caller's data into clean arrays, or says what is wrong with it.

Given a `runtime`, a function checks each large copy against its memory limit before making it.
"""

import math
from collections.abc import Mapping, Set
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import _tables
from ._core import Runtime
from ._types import Floats, Indices


def room(runtime: Runtime | None, size: float, form: str) -> None:
    """Before a copy of `size` bytes, which data in `form` would not need."""
    if runtime is not None:
        runtime.require_room(size, "a converted copy of data", f"{form} is read in place.")


def _room_for_floats(runtime: Runtime | None, size: float) -> None:
    room(runtime, size, "A C-ordered array of float32 or float64")


def floats(name: str, values: Any, runtime: Runtime | None = None, order: Any = "K") -> Floats:
    """Float32 and float64 arrays in that `order` pass through without a copy."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill or drop them first")
    try:
        if isinstance(values, list | tuple) and values and runtime is not None:
            _room_for_floats(runtime, 8 * len(values) * np.size(values[0]))
        given = array = _tables.as_array(values)
        if array.dtype.kind not in "biufO":
            raise ValueError(f"its type is {array.dtype}")
        is_float = array.dtype.char in "fd" and array.dtype.isnative
        if not (is_float and array.flags.aligned and (order == "K" or array.flags.c_contiguous)):
            dtype = array.dtype if is_float else np.dtype(np.float64)
            _room_for_floats(runtime, dtype.itemsize * array.size)
            array = array.astype(dtype, order)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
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


def is_vector(item: Any) -> bool:
    return isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1)


def _holds_vectors(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "O" and array.ndim == 1 and any(map(is_vector, array))


def _stacked(vectors: NDArray[Any], data: Any, runtime: Runtime | None) -> NDArray[Any]:
    for row, vector in enumerate(vectors):
        if not is_vector(vector):
            raise ValueError(f"data has {vector!r} at {_tables.place(data, row)}, among vectors")
        if len(vector) != len(vectors[0]):
            raise ValueError(
                f"data has a vector of {len(vector)} values at {_tables.place(data, row)}, but "
                f"the first has {len(vectors[0])}"
            )
    _room_for_floats(runtime, len(vectors) * np.asarray(vectors[0]).nbytes)
    return np.array(vectors.tolist())


def _column_numbers(data: Any, name: Any, column: nw.Series[Any], runtime: Runtime | None) -> Any:
    array = _tables.values(column)
    if _holds_vectors(array):
        return _stacked(array, data, runtime)
    # NumPy would read "007" as a number.
    is_text = array.dtype.kind == "O" and any(isinstance(each, str | bytes) for each in array.flat)
    if array.dtype.kind in "biuf":
        return array
    try:
        if not is_text and array.dtype.kind == "O":
            return array.astype(np.float64)
    except TypeError, ValueError:
        pass
    raise ValueError(f"column {name!r} of data is not numeric ({column.dtype}): drop or encode it")


def _frame_numbers(data: Any, runtime: Runtime | None) -> Any:
    frame = _tables.frame(data)
    dtypes = set(frame.schema.values())
    if not (len(frame) and dtypes):
        return np.empty(frame.shape)
    if len(dtypes) == 1 and next(iter(dtypes)).is_numeric():
        # A table that is one block of memory needs no copy, and its first rows show that.
        head = frame.head(2)
        if not np.shares_memory(first := head.to_numpy(), head.to_numpy()):
            _room_for_floats(runtime, first.itemsize * math.prod(frame.shape))
        if (array := frame.to_numpy()).dtype.kind != "O":
            return array
    parts = [_column_numbers(data, *column, runtime) for column in _tables.columns(data)]
    if len(parts) == 1:
        return parts[0].reshape(len(frame), -1)
    if np.result_type(*{part.dtype for part in parts}).kind == "f":
        for name, part in zip(_tables.column_names(data) or (), parts, strict=True):
            if part.dtype.kind in "iu":
                _require_resolution(f"column {name!r} of data", part)
    _room_for_floats(
        runtime, max(part.itemsize for part in parts) * sum(part.size for part in parts)
    )
    return np.column_stack(parts)


def unwrapped(data: Any, runtime: Runtime | None = None) -> Any:
    """A table or a column of vectors as an array, of the type that its numbers have."""
    if _tables.is_table(data):
        return _frame_numbers(data, runtime)
    if not isinstance(data, list | tuple) and _holds_vectors(column := np.asarray(data)):
        return _stacked(column, None, runtime)
    return data


def table(data: Any, runtime: Runtime | None = None, order: Any = "K") -> Floats:
    """Dense two-dimensional data."""
    array = floats("data", unwrapped(data, runtime), runtime, order)
    if array.size == 0:
        raise ValueError(f"data is empty: its shape is {array.shape}")
    if array.ndim != 2:
        raise ValueError(f"data must have two dimensions, but its shape is {array.shape}")
    return array


def _cell(data: Any, array: Floats, row: int, column: int) -> str:
    """A column of vectors has no names for its parts."""
    if len(_tables.column_names(data) or array[0]) == array.shape[1]:
        return _tables.place(data, row, column)
    return _tables.place(data, row)


def points(data: Any, runtime: Runtime | None = None) -> Floats:
    """Finite coordinates, in contiguous rows."""
    array = table(data, runtime, "C")
    if not (math.isfinite(array.min()) and math.isfinite(array.max())):
        row, column = divmod(int(np.isfinite(array).argmin()), array.shape[1])
        what = "NaN" if np.isnan(array[row, column]) else "infinity"
        place = _cell(data, array, row, column)
        if what == "NaN" and _tables.is_table(data):
            raise ValueError(f"data has a missing value (NaN) at {place}: fill or drop it first")
        raise ValueError(f"data contains {what} at {place}: points must be finite")
    return array


def features(data: Any, runtime: Runtime | None = None) -> Any:
    """Points, dense or sparse."""
    return sparse_rows(data, runtime) if sparse.issparse(data) else points(data, runtime)


def same_features(X: Any, Y: Any) -> None:
    if X.shape[1:] != Y.shape[1:]:
        raise ValueError(f"X and Y must have the same features, not shapes {X.shape} and {Y.shape}")


def places(data: Any, runtime: Runtime | None = None) -> Floats:
    """Degrees of latitude and longitude: the columns of those names, or else in that order."""
    if named := _tables.coordinate_columns(_tables.column_names(data)):
        data = _tables.frame(data)[:, named].to_native()
    if sparse.issparse(data) or (array := points(data, runtime)).shape[1] != 2:
        raise ValueError(
            'affinity="haversine" takes dense data with two columns, latitude and longitude, '
            f"not {type(data).__name__} of shape {np.shape(data)}"
        )
    for column, (name, low, high) in enumerate([("latitude", -90, 90), ("longitude", -180, 360)]):
        if (outside := (array[:, column] < low) | (array[:, column] > high)).any():
            row = int(outside.argmax())
            raise ValueError(
                f"data has a {name} of {array[row, column]:g} at "
                f"{_cell(data, array, row, column)}, outside [{low}, {high}]; the columns are "
                "latitude, then longitude, in degrees"
            )
    return array.astype(np.float64)


def items(data: Any, runtime: Runtime | None = None) -> Any:
    """Data of any kind, in a form that an array of indices can select rows from."""
    if sparse.issparse(data):
        return sparse_rows(data, runtime)
    if isinstance(data, str | bytes | Set | Mapping):
        raise ValueError(f"data must be an array or a sequence, not {type(data).__name__}")
    if np.ma.is_masked(data):
        raise ValueError("data has masked values; fill or drop them first")
    if _tables.is_table(data):
        data = _tables.as_array(data)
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


def strings(data: Any, runtime: Runtime | None = None) -> NDArray[np.object_]:
    array = items(data, runtime)
    if sparse.issparse(array) or array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f'affinity="levenshtein" takes one string for each point, not shape {array.shape}'
        )
    for row, text in enumerate(array.flat):
        if not isinstance(text, str):
            raise ValueError(
                f'affinity="levenshtein" takes strings, but data has {text!r} at '
                f"{_tables.place(data, row)}"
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


def sparse_rows(data: Any, runtime: Runtime | None = None) -> sparse.csr_array:
    """Any SciPy format as sorted float64 rows, with stored zeros kept and repeats summed.

    The result may share its arrays with `data`.
    """
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"data must be a real matrix, not {data.dtype} of shape {data.shape}")
    form = "A CSR matrix of float64 with sorted indices"
    # SciPy trusts index arrays, and its checks rebind them: they need a matrix of our own.
    try:
        if data.format == "csr":
            own = sparse.csr_array((data.data, data.indices, data.indptr), data.shape)
            _check_structure(own)
            if own.dtype == np.float64 and own.has_canonical_format:
                return own
            room(runtime, (8 + own.indices.itemsize) * own.nnz, form)
            rows = own.astype(np.float64)
        else:
            room(runtime, 32 * data.nnz, form)
            own = data.copy()
            _check_structure(own)
            rows = sparse.csr_array(own.astype(np.float64, copy=False))
    except ValueError as error:
        raise ValueError(f"data is a corrupt sparse matrix: {error}") from error
    rows.sum_duplicates()
    if data.format == "bsr" and data.blocksize != (1, 1):
        # Zeros pad the blocks.
        rows.eliminate_zeros()
    return rows


def compressed(
    rows: sparse.csr_array, runtime: Runtime
) -> tuple[Indices, Indices, Floats, tuple[int, int]]:
    """The result of `sparse_rows`, as the core takes it."""
    if rows.indices.dtype != np.int32:
        if rows.shape[1] > 2**31:
            raise ValueError(f"data must have at most 2**31 columns, not {rows.shape[1]}")
        room(runtime, 4 * rows.nnz, "A CSR matrix with indices of int32")
    offsets = np.require(rows.indptr, np.int64, ["C", "A"])
    indices = np.require(rows.indices, np.int32, ["C", "A"])
    return offsets, indices, np.require(rows.data, None, ["C", "A"]), rows.shape
