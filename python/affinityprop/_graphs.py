"""Graphs whose points have names: tables of pairs, and networkx graphs."""

import sys
from collections.abc import Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy import pandas as pd

from . import _checks, _core, _resources, _tables
from ._types import Floats, Indices


class NamedGraph(sparse.csr_array):
    """A sparse matrix of similarities, with `names` for its rows and columns."""

    names: Any = None
    is_directed = False

    def _with_data(self, *arguments: Any, **options: Any) -> NamedGraph:
        """SciPy makes copies and functions of the values here, and those keep the names."""
        graph: NamedGraph = super()._with_data(*arguments, **options)
        graph.names, graph.is_directed = self.names, self.is_directed
        return graph


def is_networkx(data: Any) -> bool:
    # Whoever has such a graph has imported networkx.
    return isinstance(data, getattr(sys.modules.get("networkx"), "Graph", ()))


def node_names(data: Any) -> Any:
    if isinstance(data, NamedGraph):
        return data.names
    return np.fromiter(data, object, len(data)) if is_networkx(data) else None


def is_declared_directed(data: Any) -> bool:
    if isinstance(data, NamedGraph):
        return data.is_directed
    return is_networkx(data) and bool(data.is_directed())


def from_networkx(graph: Any, distances: bool, runtime: _core.Runtime | None) -> sparse.csr_array:
    """The edges' weights, 1 where there is none, and the best of parallel edges."""
    if not len(graph):
        raise ValueError("data is empty: the graph has no nodes")
    count = graph.number_of_edges()
    _checks.room(runtime, 64 * count, "A CSR matrix")
    number = {node: position for position, node in enumerate(graph)}

    def link(edge: tuple[Any, Any, Any]) -> tuple[int, int, Any]:
        first, second, weight = edge
        if not isinstance(weight, Real) or weight != weight:
            raise ValueError(f"the edge from {first!r} to {second!r} has a weight of {weight!r}")
        return number[first], number[second], weight

    links = np.fromiter(map(link, graph.edges(data="weight", default=1)), "i4,i4,f8", count)
    sign = -1 if distances else 1
    rows = _graph(links["f0"], links["f1"], sign * links["f2"], len(graph), graph.is_directed())
    rows.data *= sign
    return rows


def from_pairs(table: Any, *, directed: bool = False, distances: bool = False) -> NamedGraph:
    """A sparse graph for `affinity="precomputed"`, from rows of (id, id, value) or (id, id).

    Ids are any values, and name the points in tables and plots. The graph's `names` lists them:
    numbers in rising order, and others as they first appear. It needs pandas, and for a polars
    table pyarrow.

    Parameters
    ----------
    table
        A pandas, polars or Arrow table, an array, any iterable of rows, or a dict from pairs to
        values. The value is 1 where there is none, and a repeated pair keeps its best.
    directed
        A row only lets its first point choose the second. Otherwise it links both ways.
    distances
        Smaller values are closer, so they are negated.
    """
    frame = _pandas_frame(table)
    if not len(frame):
        raise ValueError("table is empty")
    if frame.shape[1] not in (2, 3):
        raise ValueError(
            f"table must have the columns (id, id, value) or (id, id), but it has "
            f"{frame.shape[1]}: select those first"
        )
    values = _values(frame, distances)
    first, second = _ids(frame.iloc[:, 0]), _ids(frame.iloc[:, 1])
    if first.dtype != second.dtype and not first.dtype.kind == second.dtype.kind == "i":
        first, second = first.astype(object), second.astype(object)
    ids = pd.concat([first, second], ignore_index=True)
    codes, names = pd.factorize(ids, sort=ids.dtype.kind in "iuf")
    _require_ids(frame, codes, names)
    graph = _graph(codes[: len(frame)], codes[len(frame) :], values, len(names), bool(directed))
    graph.names, graph.is_directed = names, bool(directed)
    return graph


def _graph(rows: Indices, columns: Indices, values: Floats, n: int, directed: bool) -> NamedGraph:
    runtime = _resources.runtime(len(values))
    offsets, indices, best = _core.graph_of_pairs(rows, columns, values, n, directed, runtime)
    # SciPy would widen the indices to the type of the offsets.
    offsets = offsets.astype(np.int32) if len(best) < 2**31 else offsets
    return NamedGraph((best, indices, offsets), (n, n))


def _pandas_frame(table: Any) -> Any:
    if isinstance(table, pd.Series) and table.index.nlevels == 2:
        return table.reset_index(allow_duplicates=True)
    if isinstance(table, Mapping):
        if not all(isinstance(key, tuple) for key in table):
            return pd.DataFrame(dict(table))
        table = [(*pair, value) for pair, value in table.items()]
    _tables.require_eager(table, "table")
    table = _tables.gathered(table)
    if _tables.is_table(table):
        return table if isinstance(table, pd.DataFrame) else _tables.frame(table).to_pandas()
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table)
    if isinstance(table, str | bytes) or not np.iterable(table):
        raise ValueError(f"table must hold rows of pairs, not be {table!r}: read files with pandas")
    rows = list(table)
    for row, pair in enumerate(rows):
        if (
            isinstance(pair, str | bytes)
            or not isinstance(pair, Sized)
            or len(pair) != len(rows[0])
            or len(pair) < 2
        ):
            raise ValueError(
                f"table has {pair!r} at row {row}: all must be (id, id, value), or (id, id)"
            )
    # A missing id must not turn large integers into floats.
    return pd.DataFrame(rows, dtype=object)


def _ids(column: Any) -> Any:
    """Whole numbers as integers, which an array that also holds the values cannot keep."""
    if column.dtype.name == "category":
        column = column.astype(object if column.hasnans else column.cat.categories.dtype)
    column = column.infer_objects()
    if column.dtype.kind == "f" and not column.hasnans:
        numbers = column.to_numpy(float)
        if np.abs(numbers).max() <= 2**53 and (numbers == np.trunc(numbers)).all():
            return column.astype(np.int64)
    return column


def _values(frame: Any, distances: bool) -> Floats:
    sign = -1.0 if distances else 1.0
    if frame.shape[1] == 2:
        return np.full(len(frame), sign)
    column = frame.iloc[:, 2]
    if column.dtype.kind in "mMc":
        raise ValueError(f"the third column of table must hold real numbers, not {column.dtype}")
    values: Floats = sign * pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if not values.max() < np.inf:
        row = int(np.argmin(values < np.inf))
        raise ValueError(
            f"table has {column.iloc[row : row + 1].tolist()[0]!r} at "
            f"{_tables.place(frame, row, 2)}, where a finite number belongs"
        )
    return values


def _require_ids(frame: Any, codes: NDArray[Any], names: Any) -> None:
    def place_of(code: int) -> str:
        column, row = divmod(int(np.argmax(codes == code)), len(frame))
        return _tables.place(frame, row, column)

    if codes.min() < 0:
        raise ValueError(f"table has a missing id at {place_of(-1)}")
    if names.dtype.kind in "OU" and (empty := np.flatnonzero(names.isin([""]))).size:
        raise ValueError(f"table has an empty id at {place_of(int(empty[0]))}")
    if "mixed" not in names.inferred_type:
        return
    seen: dict[str, int] = {}
    for code, name in enumerate(ids := names.tolist()):
        text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
        if (twin := seen.setdefault(text, code)) != code:
            raise ValueError(
                f"table has the id {ids[twin]!r} at {place_of(twin)}, and {name!r} at "
                f"{place_of(code)}: give both columns one type, as with .astype(str)"
            )
