"""Rules that a clustering must keep."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _affinities, _arguments, _core, _tables
from ._types import Affinity

# Scaling to unit length rounds, yet a vector's multiple is meant to meet a limit of 0.
_ANGLE_ROUNDING = 1e-13


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """Rules for `cluster`, `choose_sites` and the estimator, passed as `constraints=`.

    A rule is never broken. If the rules cannot be kept, or no way to keep them is found, the call
    raises a ValueError that says which. With a limit and no preference or count, the aim is the
    fewest clusters that keep the limit, and then the tightest.

    Attributes
    ----------
    fixed
        The positions of rows that are exemplars, or a boolean mask. They count toward `n_clusters`.
    max_distance
        No point is farther from its exemplar, in the distance's own unit (kilometres, edits,
        1 - cosine), before `power`.
    min_similarity
        The same limit, for precomputed similarities and for a function.
    outliers
        A point may stay out, with the label -1, at the price of a link as long as the limit. Where
        the aim is the fewest clusters, only a point with no link within the limit does.
    min_size, max_size
        How many members a cluster has, counted in rows whatever their weights.
    """

    fixed: Any = ()
    max_distance: float | None = None
    min_similarity: float | None = None
    outliers: bool = False
    min_size: int | None = None
    max_size: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "fixed", _positions(self.fixed))
        if self.max_distance is not None:
            _arguments.number(
                "max_distance", self.max_distance, 0, 1e250, "a finite number from 0 up"
            )
        if self.min_similarity is not None:
            _arguments.number(
                "min_similarity", self.min_similarity, -1e250, 1e250, "a finite number"
            )
            if self.max_distance is not None:
                raise ValueError("give max_distance or min_similarity, not both")
        if not isinstance(self.outliers, bool | np.bool_):
            raise ValueError(f"outliers must be True or False, not {self.outliers!r}")
        if self.outliers and self.max_distance is None and self.min_similarity is None:
            raise ValueError("outliers needs max_distance or min_similarity, to set their price")
        least = _arguments.count("min_size", self.min_size) or 1
        if least > (_arguments.count("max_size", self.max_size) or least):
            raise ValueError(f"min_size={self.min_size} is above max_size={self.max_size}")
        # NumPy's scalars would compare and print as arrays do.
        for name, value in list(vars(self).items()):
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        if not self.outliers:
            del given["outliers"]
        return f"Constraints({', '.join(f'{name}={value!r}' for name, value in given.items())})"


def _positions(fixed: Any) -> tuple[int, ...]:
    is_loose = isinstance(fixed, set | frozenset)
    rows = np.atleast_1d(() if fixed is None else list(fixed) if is_loose else fixed)
    if rows.dtype == bool and rows.ndim == 1:
        rows = np.flatnonzero(rows)
    if rows.size and (rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0):
        raise ValueError(f"fixed must be positions of rows from 0 up, or a mask, not {fixed!r}")
    return tuple(np.unique(rows).tolist())


def least_similarity(
    rules: Constraints, affinity: Affinity, power: float | None, data: Any
) -> float | None:
    """The limit, as a similarity between rows of `data`."""
    power = _affinities.exponent(affinity, power)
    if rules.max_distance is None and rules.min_similarity is None:
        return None
    # 0.7 in a float32 matrix is meant to meet a limit of 0.7.
    is_single = _affinities.is_precomputed(affinity) and _holds_float32(data)
    if (distance := rules.max_distance) is not None:
        if power is None:
            raise ValueError(
                "max_distance applies to distances, but this affinity gives similarities: pass "
                'min_similarity, or affinity="distances" if data holds distances'
            )
        distance = max(float(distance), _single(distance) if is_single else 0)
        if affinity in ("cosine", "correlation"):
            distance += _ANGLE_ROUNDING
        if distance > 0 and power * math.log10(distance) > 249:
            raise ValueError(f"max_distance={distance:g} overflows at a power of {power:g}")
        return 0 - float(distance**power)
    least = rules.min_similarity or 0
    if power is not None and least >= 0:
        is_angle = affinity in ("cosine", "correlation", "jaccard") and least <= 1
        raise ValueError(
            f'with affinity="{affinity}" a similarity is minus a distance, so min_similarity='
            f"{least:g} leaves no links: pass max_distance" + f"={1 - least:g}" * is_angle
        )
    return min(float(least), _single(least) if is_single else math.inf)


def _holds_float32(data: Any) -> bool:
    if _tables.is_table(data):
        head = _tables.frame(data).head(1)
        of_each_type = {dtype: name for name, dtype in head.schema.items()}.values()
        return any(head.get_column(name).to_numpy().dtype == np.float32 for name in of_each_type)
    return bool(getattr(data, "dtype", None) == np.float32)


def _single(value: float) -> float:
    return float(np.float32(value) if abs(value) < 1e38 else value)


def impose(
    options: _core.Options, rules: Constraints, least: float | None, rows: int, sites: int
) -> None:
    """The last of the `rows` are the `sites`, if there are any, and `fixed` counts from there."""
    named = sites or rows
    if rules.fixed and rules.fixed[-1] >= named:
        raise ValueError(
            f"fixed has the position {rules.fixed[-1]}, but there are only {named} "
            + ("sites" if sites else "points")
        )
    fixed = np.array(rules.fixed, np.intp) + (rows - named)
    options.constrain(fixed, least, bool(rules.outliers), rules.min_size, rules.max_size, sites)
