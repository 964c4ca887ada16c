"""The small clusters that groups are made of: Affinity Propagation on the neighbour graph."""

from typing import Any

import numpy as np

from . import _affinities, _core
from ._call import Call
from ._neighborhoods import Neighborhoods
from ._result import Clustering
from ._settings import Settings
from ._types import Floats, Indices

# A point would rather be an exemplar than join one beyond so many neighbours. Clusters then have
# about five points, and seldom straddle a border.
_REACH = 15
# The last near ties would take ten times as long to settle, and do not change the groups.
_STOPPING: dict[str, Any] = {
    "damping": 0.7,
    "convergence": "exemplars",
    "convergence_iter": 5,
    "max_iter": 200,
    "refine": None,
}


def fine_clusters(
    call: Call, near: Neighborhoods, at_least: int, generator: np.random.Generator
) -> Clustering:
    """In the rows of the data. Each distinct point has one vote for the exemplars."""
    given = call.given
    own = _core.self_similarity(given.similarity, call.runtime)
    reach = near.similarities[:, :_REACH]
    preferences = reach.min(axis=1, where=reach > -np.inf, initial=np.inf)
    preferences = np.where(preferences < np.inf, preferences, own[near.rows])
    # Among neighbours that are all alike, as in an unweighted graph, overlaps decide.
    is_flat = reach[:, :1] == preferences[:, None]
    nudges = 1e-3 * (np.abs(preferences).max() or 1) * near.overlaps
    offers = near.similarities + is_flat * nudges

    graph = near.graph(offers[:, :_REACH]).sorted_indices()
    source = _affinities.make_similarity(graph, "precomputed", None, call.runtime)
    seed = int(generator.integers(2**31))

    def run(count: int | None) -> dict[str, Any]:
        settings, reporter = Settings(n_clusters=count, **_STOPPING), call.reporter
        options = _core.Options(
            settings, seed, call.runtime, reporter.on_iteration, reporter.on_phase
        )
        options.preference = preferences
        return _core.cluster(source, options)

    if len((fields := run(None))["exemplars"]) < at_least:
        fields = run(at_least)
    exemplars = np.sort(near.rows[fields["exemplars"]])

    def by_row(values: Floats) -> Floats:
        padded: Floats = np.append(values, -np.inf)
        return padded[near.of_row]

    labels, best, second = _listed_exemplars(near, offers, exemplars, own)
    labels, best, second = labels[near.of_row], by_row(best), by_row(second)
    _search_exemplars(call, near, exemplars, labels, best, second)
    weights = given.weights.copy()
    weights[exemplars] -= 1
    return Clustering(
        labels=labels,
        exemplars=exemplars,
        net_similarity=float(weights @ best + preferences[fields["exemplars"]].sum()),
        preference=by_row(preferences),
        converged=fields["converged"],
        evidence=by_row(fields["evidence"]),
        self_responsibility=by_row(fields["self_responsibility"]),
        similarity=best,
        margin=best - second,
        history=fields["history"].view(np.recarray),
        oscillated=fields["oscillated"],
        **given.description,
    )


def _listed_exemplars(
    near: Neighborhoods, offers: Floats, exemplars: Indices, own: Floats
) -> tuple[Indices, Floats, Floats]:
    """Each point's label, and its similarities to that exemplar and to the next that it lists."""
    points, none = near.of_row[exemplars], len(exemplars)
    label_of = np.full(len(near.rows), none)
    label_of[points] = np.arange(none)
    listed = label_of[near.neighbors]
    offers = np.where(listed < none, offers, -np.inf)
    labels = listed.min(axis=1, where=offers == offers.max(axis=1, keepdims=True), initial=none)
    labels[points] = np.arange(none)
    is_own = listed == labels[:, None]
    best = near.similarities.max(axis=1, where=is_own, initial=-np.inf)
    best[points] = own[exemplars]
    return labels, best, near.similarities.max(1, where=~is_own & (listed < none), initial=-np.inf)


def _search_exemplars(
    call: Call,
    near: Neighborhoods,
    exemplars: Indices,
    labels: Indices,
    best: Floats,
    second: Floats,
) -> None:
    """Fills in what the neighbour lists do not tell, by row."""
    rows = np.flatnonzero(second == -np.inf)
    found, values = _core.nearest(call.given.similarity, rows, exemplars, 2, call.runtime)
    is_weightless = near.of_row[rows] < 0
    if (lost := rows[is_weightless & (found[:, 0] < 0)]).size:
        raise ValueError(
            f"point {lost[0]} can neither be an exemplar nor reach one: its sample_weight is 0, "
            "and it has no link to any of the exemplars"
        )
    labels[rows[is_weightless]] = found[is_weightless, 0]
    best[rows[is_weightless]] = values[is_weightless, 0]
    second[rows] = np.where(found[:, 0] == labels[rows], values[:, 1], values[:, 0])
