"""Exactly k clusters: a search for the preference, finished by local search."""

from math import exp, inf, isfinite, log, sqrt

import numpy as np

from . import _core
from ._job import Job
from ._solve import Lists, Solution, largest_similarity, needs_local_search, refined, sample
from ._types import Floats, Indices

_MOST_RUNS = 3
# Local search closes a miss of one cluster, or of this share, at far less cost than another run.
_NEAR_ENOUGH = 0.05
# The draft ignores swaps that gain less than this share of an exemplar's worth.
_ROUGH = 0.03
# The count falls about as this power of the preference's depth below the largest similarity.
_USUAL_EXPONENT = 0.7
_WIDEST_PLATEAU = 16


def solve_for_count(job: Job, count: int, lists: Lists) -> Solution:
    nodes = job.nodes
    unpriced = nodes.problem(0.0, lists.allowed)
    if count == 1 and not job.settings.dense_option and (single := _single_cluster(job, lists)):
        return single

    # A quick draft shows whether the count is possible, and what an exemplar is worth there.
    among = np.arange(len(nodes)) if lists.allowed is None else lists.allowed
    with job.reporter.phase("drafting"):
        draft = sample(nodes, among, count, np.random.default_rng(job.seed))
        draft, add_gain, drop_loss = _core.local_search_at_count(
            unpriced, draft, count, _ROUGH, lists.of(unpriced)
        )
        top = largest_similarity(nodes, among)
    preference, run = _search(job, count, lists, *_first_guess(top, -add_gain, -drop_loss))
    return finish_at_count(job, preference, run, draft, lists)


def _single_cluster(job: Job, lists: Lists) -> Solution | None:
    """The best single exemplar is the medoid, which takes no messages and no lists."""
    nodes = job.nodes
    low, _ = _core.preference_range(nodes.problem(0.0, lists.allowed), False)
    if low == -inf:
        return None
    problem = nodes.problem(low, lists.allowed)
    return Solution(low, _core.run_without_messages(len(nodes)), around_medoid(job, problem))


def around_medoid(job: Job, problem: _core.Problem) -> _core.Assignment:
    return _core.assign(problem, _core.medoids(problem, np.zeros(len(job.nodes), int)))


def _first_guess(top: float, adding: float, dropping: float) -> tuple[float, float]:
    """A ceiling, and a depth below it between the preferences at which an add and a drop pay."""
    if adding < top:
        # Nothing is gained deeper in a wide plateau, and a huge penalty would make it very deep.
        dropping = max(dropping, top - _WIDEST_PLATEAU * (top - adding))
    known = [value for value in (top, adding, dropping) if isfinite(value)] or [0.0]
    spread = max(known) - min(known) or abs(known[0]) or 1.0
    if adding == inf:
        return max(known) + 2 * spread, spread
    ceiling = max(known) + 1e-3 * spread
    if dropping == -inf:
        return ceiling, 2 * spread
    return ceiling, sqrt(ceiling - adding) * sqrt(ceiling - dropping)


def _search(
    job: Job, count: int, lists: Lists, ceiling: float, depth: float
) -> tuple[float, _core.Run]:
    """The preference and run that came nearest to `count`, by secants on logarithmic scales."""
    tried: list[tuple[float, float]] = []
    best: tuple[float, float, _core.Run] | None = None
    for _ in range(_MOST_RUNS):
        problem = job.nodes.problem(ceiling - depth, lists.allowed)
        run = job.propagate(problem, lists.of(problem))
        found = len(_core.exemplars_of(run))
        excess, is_near = log(found / count), abs(found - count) <= max(1, _NEAR_ENOUGH * count)
        if best is None or job.reporter.stopped or (run.converged and abs(excess) < best[0]):
            best = abs(excess), ceiling - depth, run
        if not run.converged or job.reporter.stopped or is_near:
            break
        tried.append((log(depth), excess))
        depth = exp(_next_log_depth(tried))
    assert best
    return best[1:]


def _next_log_depth(tried: list[tuple[float, float]]) -> float:
    too_many = max((pair for pair in tried if pair[1] > 0), default=None)
    too_few = min((pair for pair in tried if pair[1] < 0), default=None)
    if too_many and too_few:
        share = too_many[1] / (too_many[1] - too_few[1])
        return too_many[0] + min(max(share, 0.2), 0.8) * (too_few[0] - too_many[0])
    # Steps double until they cross the target, which takes them over a plateau.
    last, excess = tried[-1]
    return last + min(max(excess / _USUAL_EXPONENT * (1 << len(tried) - 1), -1.5), 1.5)


def finish_at_count(
    job: Job, preference: float | Floats, run: _core.Run, draft: Indices, lists: Lists
) -> Solution:
    """Refines the run's exemplars to as many as `draft` has, which stands in if that fails."""
    # At a fixed count the preference decides nothing, and would only cost the sums digits.
    problem, count = job.nodes.problem(0.0, lists.allowed), len(draft)
    neighbors = lists.of(problem)
    with job.reporter.phase("refining"):
        best = refined(job, problem, _core.exemplars_of(run)) if run.converged else draft
        best = _core.assign(problem, best).exemplars
        if len(best) != count or needs_local_search(job, run):
            try:
                best = _core.local_search_at_count(problem, best, count, 0, neighbors)[0]
            except _core.TooFewExemplars:
                best = _core.local_search_at_count(problem, draft, count, 0, neighbors)[0]
        if job.settings.refine == "swap":
            best = _core.escape_local_optimum(problem, best, neighbors)
        priced = job.nodes.problem(preference, lists.allowed)
        return Solution(preference, run, _core.assign(priced, best))
