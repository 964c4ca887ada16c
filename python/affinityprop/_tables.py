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


def gathered(data: Any, client: Any = None) -> Any:
    """A Dask DataFrame or Series as one of pandas; anything else as it is."""
    is_lazy_table = hasattr(data, "__dask_graph__") and hasattr(data, "loc")
    return data.compute(scheduler=client) if is_lazy_table else data


def frame(data: Any) -> nw.DataFrame[Any]:
    if is_pandas_like_dataframe(data) and not data.columns.is_unique:
        data = data.set_axis(range(data.shape[1]), axis=1)
    table = nw.from_native(data, eager_only=True, allow_series=True)
    return table.to_frame() if isinstance(table, nw.Series) else table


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
    array: NDArray[Any] = column.to_numpy()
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
