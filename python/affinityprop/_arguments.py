"""Checks the caller's single values: choices, counts, numbers and seeds."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from ._types import Seed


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
        return int.from_bytes(np.random.bytes(8), "little")  # noqa: NPY002, as np.random.seed must count.
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    raise ValueError(
        "random_state must be None, a RandomState, a Generator or an integer from 0 up, "
        f"not {random_state!r}"
    )
