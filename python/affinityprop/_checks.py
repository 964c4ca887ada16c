"""Turns the caller's arguments into clean values, or says what is wrong with them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from ._types import Floats, Seed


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


def _floats(name: str, values: Any) -> Floats:
    """Float32 and float64 arrays pass through without a copy."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill or drop them first")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise ValueError(f"its type is {array.dtype}")
        if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
    return array


def table(data: Any) -> Floats:
    """Dense two-dimensional data."""
    array = _floats("data", data)
    if array.size == 0:
        raise ValueError(f"data is empty: its shape is {array.shape}")
    if array.ndim != 2:
        hint = "; use data.reshape(-1, 1) for points with one feature" if array.ndim == 1 else ""
        raise ValueError(f"data must have two dimensions, but its shape is {array.shape}{hint}")
    return array


def sparse_rows(data: Any) -> sparse.csr_array:
    """Any SciPy format as sorted float64 rows, with stored zeros kept and repeats summed."""
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"data must be a real matrix, not {data.dtype} of shape {data.shape}")
    # SciPy trusts index arrays, and its checks write to them: both need a copy of our own.
    try:
        own = data.copy()
        if own.format in ("csr", "csc", "bsr"):
            own.check_format(full_check=True)
        rows = sparse.csr_array(own.astype(np.float64, copy=False))
    except ValueError as error:
        raise ValueError(f"data is a corrupt sparse matrix: {error}") from error
    rows.sum_duplicates()
    return rows


def _per_point(name: str, values: Any, n: int) -> Floats:
    array = _floats(name, values).astype(np.float64)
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
    return array
