"""The names and columns of pandas, polars and Arrow tables."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_like_dataframe
from numpy.typing import NDArray

_LATITUDE = re.compile(r"latitud|(?<![a-z])lat(?![a-z])")
_LONGITUDE = re.compile(r"longitud|(?<![a-z])(lon|lng|long)(?![a-z])")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def is_table(data: Any) -> bool:
    """A Series is a table of one column."""
    return type(data) is not np.ndarray and (is_into_dataframe(data) or is_into_series(data))


def require_eager(data: Any, name: str = "data") -> None:
    # A table may have a column of that name.
    if hasattr(type(data), "collect"):
        raise ValueError(f"{name} is lazy: pass {name}.collect()")


def gathered(data: Any, client: Any = None) -> Any:
    """A Dask table as one of pandas, and an Arrow array as a column; anything else as it is."""
    if type(data) is np.ndarray:
        return data
    if hasattr(data, "__dask_graph__") and hasattr(data, "loc"):
        return data.compute(scheduler=client)
    require_eager(data)
    is_arrow_array = isinstance(data, getattr(sys.modules.get("pyarrow"), "Array", ()))
    return sys.modules["pyarrow"].chunked_array([data]) if is_arrow_array else data


def frame(data: Any) -> nw.DataFrame[Any]:
    if is_pandas_like_dataframe(data) and not data.columns.is_unique:
        data = data.set_axis(range(data.shape[1]), axis=1)
    table = nw.from_native(data, eager_only=True, allow_series=True)
    table = table.to_frame() if isinstance(table, nw.Series) else table
    return _narrowed(table) if table.implementation.is_polars() else table


def _narrowed(table: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    """NumPy has no integers of 128 bits."""
    wide = [table[name] for name, dtype in table.schema.items() if dtype in (nw.Int128, nw.UInt128)]
    for column in wide:
        if max(column.max() or 0, -(column.min() or 0)) >= 2**63:
            raise ValueError(f"column {column.name!r} has integers beyond 64 bits: rescale it")
    return table.with_columns(column.cast(nw.Int64) for column in wide) if wide else table


def as_array(data: Any) -> NDArray[Any]:
    """`np.asarray`, which alone would misread some columns."""
    if not is_table(data):
        return np.asarray(data)
    table = frame(data)
    if table.implementation.is_pyarrow():
        table = table.with_columns(_decoded(column) for column in table.iter_columns())
    return table[:, 0].to_numpy() if is_into_series(data) else table.to_numpy()


def _decoded(column: nw.Series[Any]) -> nw.Series[Any]:
    """For NumPy, Arrow fills the gaps of a dictionary with its other values."""
    if not (column.implementation.is_pyarrow() and column.dtype == nw.Categorical):
        return column
    native = column.to_native()
    plain: nw.Series[Any] = nw.from_native(native.cast(native.type.value_type), series_only=True)
    return plain.alias(column.name)


def is_flat(data: Any) -> bool:
    """Whether it is a column, or an array of one dimension."""
    return len(getattr(data, "shape", ())) == 1 or is_into_series(data)


def row_names(data: Any) -> Any:
    """The pandas index, or None."""
    return data.index if hasattr(data, "iloc") else None


def column_names(data: Any) -> list[Any] | None:
    if is_pandas_like_dataframe(data):
        return list(data.columns.tolist())
    return frame(data).columns if is_table(data) else None


def columns(data: Any) -> Iterator[tuple[Any, nw.Series[Any]]]:
    return zip(column_names(data) or [], frame(data).iter_columns(), strict=True)


def values(column: nw.Series[Any]) -> NDArray[Any]:
    """In an array of objects, every kind of missing value is None."""
    array: NDArray[Any] = _decoded(column).to_numpy()
    if array.dtype.kind in "SUT":
        array = array.astype(object)
    if array.dtype.kind == "O" and array.ndim == 1:
        return np.where(column.is_null().to_numpy(), np.array(None), array)
    return array


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    # Whoever has that has imported pandas.
    return (
        value is None or value is getattr(sys.modules.get("pandas"), "NA", None) or value != value
    )


def place(data: Any, row: int, column: int | None = None) -> str:
    """Words for a row or a cell, with the names that it has."""
    index, names = row_names(data), column_names(data)
    label = row if index is None else index[row : row + 1].tolist()[0]
    words = f"row {row}" if str(label) == str(row) else f"row {row} ({label!r})"
    if column is None:
        return words
    return f"{words}, column {names[column] if names else int(column)!r}"


def coordinate_columns(names: Sequence[Any] | None) -> list[int] | None:
    """Where latitude and longitude are, if the names tell."""
    words = [_CAMEL_CASE.sub("_", str(name)).lower() for name in names or ()]
    north = [j for j, word in enumerate(words) if _LATITUDE.search(word)]
    east = [j for j, word in enumerate(words) if _LONGITUDE.search(word)]
    # A name such as "lat_lon" tells nothing.
    north, east = [j for j in north if j not in east], [j for j in east if j not in north]
    if len(north) == len(east) == 1:
        return north + east
    if len(words) == 2 and len(north + east) == 1:
        return [1, 0] if north == [1] or east == [0] else [0, 1]
    # Two names that differ only by such words, as INTPTLONG and INTPTLAT do.
    if len(words) == 2 and re.sub("long|lon|lng", "lat", words[0]) == words[1] != words[0]:
        return [1, 0]
    return None


def positions(wanted: Sequence[Any], labels: Sequence[Any], owner: str) -> list[int] | None:
    """Where each wanted label is among those of `owner`; None if the two are the same."""
    # Unlike ==, an index takes two missing labels as equal.
    if hasattr(wanted, "equals") and wanted.equals(labels):
        return None
    wanted, labels = _as_list(wanted), _as_list(labels)
    if wanted == labels:
        return None
    where = {label: position for position, label in enumerate(labels)}
    if len(where) < len(labels):
        twice = next(label for j, label in enumerate(labels) if where[label] != j)
        problem = f"has the label {twice!r} more than once"
    elif missing := [label for label in wanted if label not in where]:
        problem = f"lacks {len(missing)} of the data's labels, such as {missing[0]!r}"
    else:
        return [where[label] for label in wanted]
    raise ValueError(
        f"{owner} is matched to the data by label, but it {problem}; to match by position, pass "
        "its .to_numpy()"
    )


def require_same_order(names: Any, fitted: Any) -> None:
    """Refuses data whose rows have a result's names in another order. 0, 1, 2... are no names."""
    if names is None or fitted is None or (hasattr(names, "equals") and names.equals(fitted)):
        return
    names, fitted = _as_list(names), _as_list(fitted)
    if names not in (fitted, list(range(len(names)))) and set(names) == set(fitted):
        raise ValueError(
            "the data's rows are those of result in another order: pass them as they were clustered"
        )


def _as_list(labels: Any) -> list[Any]:
    return list(labels.tolist() if hasattr(labels, "tolist") else labels)
