"""Reads a call's data, and the values that go with its rows."""

import sys
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _checks, _core, _graphs, _mistakes, _tables
from ._affinities import Source, make_source
from ._types import Affinity, Floats

if TYPE_CHECKING:
    from ._dask import Team


@dataclass(frozen=True)
class Input:
    source: Source
    weights: Floats
    preference: float | Floats | None
    # The rows' names, if they have any.
    index: Any
    # The data, if it is strings.
    texts: Any
    affinity: Affinity
    power: float | None

    @property
    def similarity(self) -> _core.Similarity:
        return self.source.similarity

    @property
    def description(self) -> dict[str, Any]:
        """The fields of a `Clustering` that tell of its data. A function might not pickle."""
        name = None if callable(self.affinity) else self.affinity
        return {"index": self.index, "_texts": self.texts, "_affinity": name, "_power": self.power}


def read(
    data: Any,
    affinity: Affinity,
    power: float | None,
    runtime: _core.Runtime,
    *,
    sample_weight: Any = None,
    preference: Any = None,
    team: Team | None = None,
) -> Input:
    """Checks everything, and warns of the usual mistakes."""
    data = _tables.gathered(data)
    source = team.source(runtime) if team else make_source(data, affinity, power, runtime)
    n, index = len(source.similarity), row_names(data)
    if index is not None and source.kind == "matrix" and data.ndim == 1:
        # A condensed Series names its pairs.
        index = None
    if preference is not None:
        preference = checked_preference(preference, n, index)
    given = Input(
        source,
        weights(sample_weight, n, index),
        preference,
        index,
        texts_of(source.data),
        affinity,
        power,
    )
    _mistakes.warn_about_data(data, affinity, source, preference)
    return given


def row_names(data: Any) -> Any:
    names = _graphs.node_names(data)
    return _tables.row_names(data) if names is None else names


def length(data: Any) -> int:
    """At most how many points there are, before the data is read."""
    shape = getattr(data, "shape", None)
    if shape:
        # A Dask collection may not know yet.
        return int(shape[0]) if isinstance(shape[0], Integral) else sys.maxsize
    _tables.require_eager(data)
    if shape == () or not isinstance(data, Sized):
        raise ValueError(f"data must be an array or a sequence, not {type(data).__name__}")
    return len(data)


def texts_of(rows: Any) -> Any:
    is_column = isinstance(rows, np.ndarray) and rows.shape[1:] in ((), (1,))
    if is_column and rows.dtype.kind == "O" and all(isinstance(each, str) for each in rows.flat):
        return rows.flatten()
    return None


def one_each(name: str, values: Any, n: int, index: Any, owners: str) -> Floats:
    """A number, or `n` of them: by label where both sides have labels, and else by position."""
    values = _tables.gathered(values)
    labels = _tables.row_names(values)
    if isinstance(values, Mapping):
        labels, values = list(values), list(values.values())
        index = range(n) if index is None else index
    array = _checks.floats(name, values).astype(np.float64)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if labels is not None and index is not None:
        order = _tables.positions(index, labels, name)
        array = array if order is None else array[order]
    elif name == "preference" and array.shape == (1,):
        array = array.reshape(())
    if array.shape not in ((), (n,)):
        raise ValueError(
            f"{name} must be a number or one value for each of the {n} {owners}, "
            f"but its shape is {array.shape}"
        )
    return array


def _per_point(name: str, values: Any, n: int, index: Any) -> Floats:
    array = one_each(name, values, n, index, "points")
    if not (array < np.inf).all():
        where = f" at point {np.argmin(array < np.inf)}" if array.ndim else ""
        raise ValueError(f"{name} contains NaN or +inf{where}")
    return array


def checked_preference(values: Any, n: int, index: Any) -> float | Floats:
    array = _per_point("preference", values, n, index)
    return array if array.ndim else float(array)


def weights(values: Any, n: int, index: Any = None) -> Floats:
    if values is None:
        return np.ones(n)
    array = np.broadcast_to(_per_point("sample_weight", values, n, index), n)
    if array.min() < 0:
        raise ValueError(f"sample_weight is negative at point {array.argmin()}")
    if not array.any():
        raise ValueError("sample_weight is zero for every point; at least one must be non-zero")
    # Pairs count by the product of two weights.
    if not 1e-100 < array.max() < 1e100:
        raise ValueError(f"sample_weight must peak between 1e-100 and 1e100, not at {array.max()}")
    return array
