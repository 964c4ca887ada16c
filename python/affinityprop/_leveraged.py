"""Leveraged clustering: messages go only to a sample of candidate exemplars."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from . import _checks, _core
from ._count import finish_at_count, solve_for_count
from ._job import Job
from ._solve import Lists, Solution, allowed_nodes, refines, sample, solve
from ._types import Floats, Indices

# Medoid steps end at this many, or once one gains less than this share of what all have gained.
_MOST_MEDOID_STEPS = 20
_LEAST_SHARE = 0.02


def best_of_sweeps(job: Job, preference: float | Floats, count: int | None) -> Solution:
    """Each later sweep keeps the best exemplars so far, and samples the other candidates anew."""
    nodes, generator = job.nodes, np.random.default_rng(job.seed)
    allowed = allowed_nodes(nodes, preference)
    first = _first_sample(job, allowed, generator)
    best = _among_members(job, _first_sweep(job, preference, count, first))
    for _ in range(job.settings.sweeps - 1):
        if job.reporter.stopped:
            break
        kept = best.assignment.exemplars
        others = np.setdiff1d(allowed, kept, assume_unique=True)
        fresh = sample(nodes, others, max(len(first) - len(kept), len(first) // 2, 1), generator)
        lists = Lists(np.concatenate([kept, fresh]))
        if count:
            problem = nodes.problem(best.preference, lists.allowed)
            run = job.propagate(problem, lists.of(problem))
            solution = finish_at_count(job, best.preference, run, kept, lists)
        else:
            solution = solve(job, preference, lists)
        solution = _among_members(job, solution)
        best = max(best, solution, key=lambda each: each.assignment.net_similarity)
    return best


def _first_sample(job: Job, allowed: Indices, generator: np.random.Generator) -> Indices:
    candidates, nodes = job.settings.candidates, job.nodes
    n = len(nodes.of_row)
    if isinstance(candidates, Integral):
        size = _checks.count("candidates", candidates)
    elif isinstance(candidates, Real):
        share = _checks.number("candidates", candidates, 1e-300, 1, "a count or a share in (0, 1]")
        size = round(share * len(allowed))
    else:
        rows = np.asarray(candidates)
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= n)).any():
            raise ValueError(f"candidates must be a count, a share, or indices from 0 to {n - 1}")
        if not (given := np.intersect1d(nodes.of_row[rows], allowed)).size:
            raise ValueError("candidates has no point with weight and a finite preference")
        return given
    return sample(nodes, allowed, size or 1, generator)


def _first_sweep(
    job: Job, preference: float | Floats, count: int | None, among: Indices
) -> Solution:
    if job.nodes.source.may_forbid_links:
        # Adds candidates for the points whose links miss the whole sample.
        among = _core.assign(job.nodes.problem(preference), among).exemplars
    lists = Lists(among)
    if not count:
        return solve(job, preference, lists)
    if count > len(among):
        raise ValueError(f"n_clusters={count} is more than the {len(among)} distinct candidates")
    try:
        return solve_for_count(job, count, lists)
    except _core.TooFewExemplars as error:
        raise ValueError(f"{error} from these candidates; more candidates may need fewer") from None


def _among_members(job: Job, solution: Solution) -> Solution:
    """Repeats the medoid step with every point allowed, which makes up for a coarse sample."""
    if not refines(job):
        return solution
    problem, best = job.nodes.problem(solution.preference), solution.assignment
    with job.reporter.phase("refining"):
        for _ in range(_MOST_MEDOID_STEPS):
            last, best = best, _core.assign(problem, _core.medoids(problem, best.labels))
            total = best.net_similarity - solution.assignment.net_similarity
            if best.net_similarity - last.net_similarity <= _LEAST_SHARE * total:
                break
    return replace(solution, assignment=best)
