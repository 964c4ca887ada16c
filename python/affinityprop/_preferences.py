"""Which preferences are worth trying, and the clusterings that they give."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._call import Call
from ._extraction import to_result
from ._result import Clustering
from ._settings import Settings
from ._types import Affinity, Floats


def preference_range(
    data: Any, *, affinity: Affinity = "euclidean", power: float | None = None, exact: bool = False
) -> tuple[float, float]:
    """`(low, high)`: below `low` one cluster beats any two, and above `high` every point is alone.

    `high` is the largest similarity between two points. With the diagonal as 0, `low` is the best
    net similarity of one exemplar minus that of two. It is -inf if forbidden links leave no point
    that could serve all others.

    Parameters
    ----------
    data, affinity, power
        As in `cluster`.
    exact
        Try every pair of exemplars, in cubic time and with an n x n array. Otherwise `low` is a
        quick bound, at or below the exact value.
    """
    with Call(data, Settings(affinity, power)) as call:
        if len(call.given.similarity) < 2:
            raise ValueError("data must have at least two points to have a preference range")
        return _core.preference_range(call.given.similarity, bool(exact), call.runtime)


def preference_path(
    data: Any,
    preferences: ArrayLike | None = None,
    *,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> list[Clustering]:
    """A clustering for each preference, in the order given. The runs share their neighbour lists.

    Parameters
    ----------
    data, affinity, power, sample_weight
        As in `cluster`.
    preferences
        Finite numbers. By default 20 rising ones, from a few clusters to clusters of a few points.
    **options
        The other keywords of `cluster`, apart from the three that set the preference.
    """
    if taken := options.keys() & {"preference", "preference_quantile", "n_clusters"}:
        raise ValueError(f"{min(taken)} does not apply to a path: pass preferences")
    settings = Settings(affinity, power, sample_weight=sample_weight, **options)
    given = np.empty(0) if preferences is None else _checked(preferences)
    if preferences is not None and not given.size:
        return []
    with Call(data, settings) as call:
        found = _core.cluster_path(call.given.similarity, call.options, given)
        return [to_result(call, fields) for fields in found]


def _checked(preferences: ArrayLike) -> Floats:
    values = np.asarray(preferences)
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise ValueError(f"preferences must be a sequence of finite numbers, not {preferences!r}")
    return values.astype(float)
