"""Which preferences are worth trying, and the clusterings that they give."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._cluster import clustering
from ._count import around_medoid
from ._job import Job, prepare
from ._result import Clustering
from ._settings import Settings
from ._solve import POINTS_AS_GIVEN, Lists, sample
from ._types import Affinity, Floats

_PATH_LENGTH = 20
# The best pair of exemplars is estimated from this many points.
_PARTNERS = 128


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
    with prepare(data, POINTS_AS_GIVEN, affinity, power, preference=0.0) as job:
        if len(job.nodes) < 2:
            raise ValueError("data must have at least two points to have a preference range")
        return _core.preference_range(job.nodes.problem(0.0), bool(exact))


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
    settings = Settings(**options)
    given = None if preferences is None else _checked(preferences)
    with (
        prepare(data, settings, affinity, power, sample_weight, 0.0, preference_varies=True) as job,
        job.naming_rows(),
    ):
        values = (_useful_preferences(job) if given is None else given).tolist()
        lists = Lists()
        # From the top, so that no run carries longer lists than it needs.
        results = {p: clustering(job, p, lists=lists) for p in sorted(set(values), reverse=True)}
    return [results[p] for p in values]


def _checked(preferences: ArrayLike) -> Floats:
    values = np.asarray(preferences)
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise ValueError(f"preferences must be a sequence of finite numbers, not {preferences!r}")
    return values.astype(float)


def _useful_preferences(job: Job) -> Floats:
    """Spaced by equal ratios of their depth below the largest similarity, as the count is."""
    nodes, everyone = job.nodes, np.arange(len(job.nodes))
    best = _core.nearest(nodes.similarity, everyone, everyone, 1, nodes.runtime)[1]
    if not (best := best[best > -np.inf]).size:
        return np.zeros(1)
    top = best.max()
    deepest = abs(_depth_of_first_split(job, top)) or abs(top) or 1.0
    shallowest = min(2 * (top - np.median(best)) or deepest / len(nodes), deepest / 10)
    return np.asarray(top - np.geomspace(deepest, shallowest, _PATH_LENGTH))


def _depth_of_first_split(job: Job, top: float) -> float:
    """About how far below `top` the count leaves its minimum. Deeper runs cost the most."""
    nodes, everyone = job.nodes, np.arange(len(job.nodes))
    if _core.preference_range(nodes.problem(0.0), False)[0] == -np.inf:
        least = _core.quantile(nodes.similarity, 0, nodes.weights, np.empty(0), 0, nodes.runtime)
        spread, total = top - (least or 0), nodes.weights.sum()
        fewest = _core.local_search(nodes.problem(top - spread * total), everyone[:1], None)
        return spread * sqrt(total / len(fewest))
    single = around_medoid(job, nodes.problem(top))
    partners = sample(nodes, everyone, _PARTNERS, np.random.default_rng(job.seed))
    problem = nodes.problem(top, np.union1d(partners, single.exemplars))
    pair = _core.local_search_at_count(problem, single.exemplars, 2, 0, None)[0]
    return 0.8 * (_core.assign(problem, pair).net_similarity - single.net_similarity)
