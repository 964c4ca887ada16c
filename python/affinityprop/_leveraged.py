"""Leveraged clustering: messages go only to a sample of candidate exemplars."""

from collections.abc import Callable
from numbers import Integral, Real

import numpy as np

from . import _checks, _core
from ._extraction import Solution
from ._job import Job
from ._types import Floats, Indices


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
    return _sample(job, allowed, size or 1, generator)


def _sample(job: Job, allowed: Indices, size: int, generator: np.random.Generator) -> Indices:
    """Without replacement, and in proportion to weight."""
    if size >= len(allowed):
        return allowed
    keys = generator.exponential(size=len(job.nodes))[job.nodes.ranks] / job.nodes.weights
    return allowed[np.argpartition(keys[allowed], size)[:size]]


def _covering(job: Job, sample: Indices, preference: float | Floats) -> Indices:
    """Adds candidates for the points whose links miss the whole sample."""
    if not job.nodes.source.may_forbid_links:
        return sample
    return _core.assign(job.nodes.problem(preference), sample).exemplars


def best_of_sweeps(
    job: Job, preference: float | Floats, solve_among: Callable[[Indices], Solution]
) -> Solution:
    """Each later sweep samples anew around the best exemplars so far."""
    nodes, generator = job.nodes, np.random.default_rng(job.seed)
    allowed = np.flatnonzero(np.broadcast_to(preference, len(nodes.of_row))[nodes.rows] > -np.inf)
    sample = _first_sample(job, allowed, generator)
    best = solve_among(_covering(job, sample, preference))
    for _ in range(job.settings.sweeps - 1):
        if job.reporter.stopped:
            break
        kept = best.assignment.exemplars
        others = np.setdiff1d(allowed, kept, assume_unique=True)
        fresh = _sample(job, others, max(len(sample) - len(kept), len(sample) // 2, 1), generator)
        solution = solve_among(np.concatenate([kept, fresh]))
        best = max(best, solution, key=lambda each: each.assignment.net_similarity)
    return best
