"""Adds points to a fitted estimator, and leaves what it has found as it is."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _affinities, _core, _input
from ._affinities import Scale, Source
from ._batches import Batches
from ._call import Call
from ._constraints import Constraints
from ._extraction import to_result
from ._pairs import stacked
from ._result import Clustering
from ._settings import Settings
from ._types import Floats, Indices

_PER_POINT = ("labels", "similarity", "margin", "evidence", "self_responsibility")
# A new point stands for at most this many like it. Beyond that, chance groups open clusters.
_FORESIGHT = 4


def update(
    old: Clustering,
    centers: Any,
    data: Any,
    options: dict[str, Any],
    scale: Scale | None,
) -> tuple[Clustering, Any]:
    """Clusters `data` with the old exemplars fixed. `options` are the keywords of `cluster`.

    Returns the clustering of all the points so far, and its `centers`.
    """
    affinity, power = options["affinity"], options["power"]
    rules = options["constraints"] or Constraints()
    if rules.min_size or rules.max_size:
        raise ValueError("partial_fit cannot keep min_size or max_size: fit all the points again")
    new, names = _affinities.checked(data, affinity), _input.row_names(data)
    n = new.shape[0]
    weights = _input.weights(options["sample_weight"], n, names)
    preference = _preference(old, options["preference"], n, names)

    # Only the exemplars that are some new point's best two take part, however many there are.
    near, best = np.arange(0), np.full((n, 1), -np.inf)
    if old.n_clusters:
        threads, limit = options["n_threads"], options["max_memory"]
        labels, best = Batches(new, centers, affinity, power, threads, scale, limit).nearest(2)
        near = np.unique(labels[labels >= 0])
    k = len(near)
    rows = (
        stacked(_affinities.checked(centers[near], affinity), new, callable(affinity)) if k else new
    )

    def source(runtime: _core.Runtime) -> Source:
        similarity = _affinities.make_similarity(rows, affinity, power, runtime, scale)
        return Source(similarity, "computed", rows)

    if isinstance(preference, np.ndarray):
        preference = np.append(np.zeros(k), preference)
    changed: dict[str, Any] = {
        "preference": preference,
        "sample_weight": np.append(np.ones(k), weights),
        "constraints": replace(rules, fixed=range(k)),
        # These describe the first fit's points, or the whole.
        **dict.fromkeys(("preference_quantile", "n_clusters", "candidates", "client")),
        **{"sweeps": 1, "certify": False, "keep_messages": False, "assign": "nearest"},
    }
    with Call(rows, Settings(**options | changed), source=source) as call:
        if options["preference"] is None and isinstance(preference, float):
            times = min(1 + len(old.labels) / n, _FORESIGHT)
            found = _with_foresight(call, preference, best[:, 0], times)
        else:
            found = to_result(call, _core.cluster(call.given.similarity, call.options))
    added = found.exemplars[k:] - k
    if added.size:
        centers = stacked(centers, new[added], callable(affinity)) if old.n_clusters else new[added]
    gained = found.net_similarity - float(np.broadcast_to(found.preference, k + n)[:k].sum())
    return _extended(old, found, near, gained, names, new), centers


def _with_foresight(call: Call, preference: float, served: Floats, times: float) -> Clustering:
    """Counts what a new exemplar gains its members so many `times`, and its own gain once.

    A cluster will serve later points too, and would seldom pay within one small batch. The last
    rows are new, and are `served` so well by the old exemplars.
    """
    given, new = call.given, slice(-len(served), None)
    weights, own = given.weights[new], _core.self_similarity(given.similarity, call.runtime)[new]
    with np.errstate(invalid="ignore"):
        shortfall = own + weights * (served - own) - preference
    discounts = np.zeros(len(given.weights))
    discounts[new] = np.fmax(shortfall, 0) * (1 - 1 / times)
    call.options.preference = preference + discounts
    found = to_result(call, _core.cluster(given.similarity, call.options))
    net = found.net_similarity - float(discounts[found.exemplars].sum())
    return replace(found, preference=preference, net_similarity=net)


def _preference(old: Clustering, given: Any, n: int, names: Any) -> float | Floats | None:
    """None asks for the fewest clusters again."""
    if given is not None:
        return _input.checked_preference(given, n, names)
    if old._is_fewest:
        return None
    preferences = np.asarray(old.preference)
    if preferences.ndim:
        preferences = preferences[old.exemplars if old.n_clusters else preferences > -np.inf]
    return float(np.median(preferences))


def _extended(
    old: Clustering, found: Clustering, near: Indices, gained: float, names: Any, new: Any
) -> Clustering:
    """The first rows of `found` are the old exemplars with the labels `near`."""
    k, seen, n = len(near), len(old.labels), new.shape[0]
    labels = np.concatenate([near, old.n_clusters + np.arange(found.n_clusters - k), [-1]])
    found = replace(found, labels=labels[found.labels])
    fields: dict[str, Any] = {
        name: _appended(getattr(old, name), getattr(found, name)[k:]) for name in _PER_POINT
    }
    if np.ndim(old.preference) or np.ndim(found.preference) or old.preference != found.preference:
        earlier = old.preference if np.ndim(old.preference) else np.full(seen, old.preference)
        fields["preference"] = _appended(earlier, np.broadcast_to(found.preference, k + n)[k:])
    if old.index is not None:
        names = range(seen, seen + n) if names is None else names
        fields["index"] = _appended(_objects(old.index), _objects(names))
    if old._texts is not None:
        fields["_texts"] = _appended(old._texts, new.reshape(-1))
    return replace(
        old,
        exemplars=_appended(old.exemplars, found.exemplars[k:] - k + seen),
        net_similarity=old.net_similarity + gained,
        converged=old.converged and found.converged,
        oscillated=old.oscillated or found.oscillated,
        history=found.history,
        responsibility=None,
        availability=None,
        upper_bound=None,
        **fields,
    )


def _objects(names: Any) -> NDArray[np.object_]:
    is_ready = isinstance(names, np.ndarray) and names.dtype == object
    return names if is_ready else np.fromiter(names, object)


class _Spare(np.ndarray[Any, Any]):
    """Storage with room at its end, of which the first `filled` values are in use."""

    filled: int


def _appended(old: Any, new: Any) -> NDArray[Any]:
    """Like `concatenate`, in amortised time for the new values only."""
    store, start, end = getattr(old.base, "base", None), len(old), len(old) + len(new)
    if not (isinstance(store, _Spare) and store.filled == start and end <= len(store)):
        store = _Spare(end + end // 2, old.dtype)
        store[:start] = old
    store[start:end], store.filled = new, end
    return np.asarray(store[:end])
