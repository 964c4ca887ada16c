"""From a clustering of the nodes to the result in the caller's rows."""

import numpy as np

from . import _core
from ._job import Job
from ._nodes import Nodes
from ._result import Clustering
from ._solve import Solution
from ._types import Floats, Indices


def _by_criterion(nodes: Nodes, solution: Solution) -> tuple[Indices, Floats, Floats]:
    """Labels by the largest R + A, with each node's similarity to that exemplar and the next."""
    exemplars, everyone = solution.assignment.exemplars, np.arange(len(nodes))
    run, shape = solution.run, (len(nodes), len(nodes))
    criterion = run.responsibility.reshape(shape)[:, exemplars]
    criterion += run.availability.reshape(shape)[:, exemplars]
    labels = criterion.argmax(axis=1)
    labels[exemplars] = np.arange(len(exemplars))
    similarities = nodes.similarity.block(everyone, exemplars)
    own = similarities[everyone, labels]
    similarities[everyone, labels] = -np.inf
    return labels, own, similarities.max(axis=1)


def _nearest_two(nodes: Nodes, rows: Indices, exemplars: Indices) -> tuple[Indices, Floats]:
    labels, best = _core.nearest(nodes.source.similarity, rows, exemplars, 2, nodes.runtime)
    if labels[:, 0].min() < 0:
        raise ValueError(
            f"point {rows[labels[:, 0].argmin()]} can neither be an exemplar nor reach one: its "
            "sample_weight is 0, and it has no link to any of the exemplars"
        )
    return labels[:, 0], best


def _messages_by_row(nodes: Nodes, messages: Floats) -> Floats:
    matrix, n = messages.reshape(len(nodes), -1), len(nodes.of_row)
    if len(nodes) == n:
        return matrix
    whole = np.full((n, n), -np.inf)
    whole[np.ix_(nodes.rows, nodes.rows)] = matrix
    return whole


def to_result(job: Job, solution: Solution, upper_bound: float | None = None) -> Clustering:
    nodes, run, assignment = job.nodes, solution.run, solution.assignment
    labels, own, second = assignment.labels, assignment.similarity, assignment.second_similarity
    net_similarity = assignment.net_similarity
    if job.settings.assign == "criterion":
        nearest = own
        labels, own, second = _by_criterion(nodes, solution)
        moved = labels != assignment.labels
        net_similarity += float(nodes.weights[moved] @ (own[moved] - nearest[moved]))
    own = own.copy()
    own[assignment.exemplars] = nodes.own_similarity[assignment.exemplars]

    exemplars = nodes.rows[assignment.exemplars].astype(np.intp)
    labels, own, second = labels[nodes.of_row], own[nodes.of_row], second[nodes.of_row]
    evidence, ranking = run.evidence[nodes.of_row], run.self_responsibility[nodes.of_row]
    if (weightless := np.flatnonzero(nodes.of_row < 0)).size:
        labels[weightless], best = _nearest_two(nodes, weightless, exemplars)
        own[weightless], second[weightless] = best.T
        evidence[weightless] = ranking[weightless] = -np.inf
    keep = job.settings.keep_messages
    return Clustering(
        labels=labels.astype(np.intp),
        exemplars=exemplars,
        net_similarity=net_similarity,
        preference=solution.preference,
        converged=run.converged,
        evidence=evidence,
        self_responsibility=ranking,
        similarity=own,
        margin=own - second,
        history=run.history.copy().view(np.recarray),
        responsibility=_messages_by_row(nodes, run.responsibility) if keep else None,
        availability=_messages_by_row(nodes, run.availability) if keep else None,
        upper_bound=upper_bound,
        index=job.index,
    )
