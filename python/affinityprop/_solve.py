"""From a preference to a clustering of the nodes: messages, then refinement."""

from dataclasses import dataclass

import numpy as np

from . import _core
from ._job import Job
from ._nodes import Nodes
from ._settings import Settings
from ._types import Floats, Indices

# Under the textbook's stopping rule, copies are not merged.
POINTS_AS_GIVEN = Settings(convergence="exemplars")


@dataclass(frozen=True)
class Solution:
    """A clustering of the nodes, and the run that led to it."""

    preference: float | Floats
    run: _core.Run
    assignment: _core.Assignment


class Lists:
    """The neighbour lists that the steps of a job share, among the `allowed` exemplars or all."""

    def __init__(self, allowed: Indices | None = None) -> None:
        self.allowed = allowed
        self._neighbors: _core.Neighbors | None = None

    def of(self, problem: _core.Problem) -> _core.Neighbors:
        if self._neighbors is None:
            self._neighbors = _core.Neighbors(problem)
        return self._neighbors


def largest_similarity(nodes: Nodes, among: Indices) -> float:
    """Unweighted; -inf if there is no link."""
    return float(_core.nearest(nodes.similarity, among, among, 1, nodes.runtime)[1].max())


def allowed_nodes(nodes: Nodes, preference: float | Floats) -> Indices:
    return np.flatnonzero(np.broadcast_to(preference, len(nodes.of_row))[nodes.rows] > -np.inf)


def sample(nodes: Nodes, among: Indices, size: int, generator: np.random.Generator) -> Indices:
    """Without replacement, and in proportion to weight."""
    if size >= len(among):
        return among
    keys = generator.exponential(size=len(nodes))[nodes.ranks] / nodes.weights
    return among[np.argpartition(keys[among], size)[:size]]


def solve(job: Job, preference: float | Floats, lists: Lists) -> Solution:
    problem = job.nodes.problem(preference, lists.allowed)
    neighbors = lists.of(problem)
    run = job.propagate(problem, neighbors)
    exemplars = _core.exemplars_of(run)
    with job.reporter.phase("refining"):
        if not run.converged:
            among = allowed_nodes(job.nodes, preference) if lists.allowed is None else lists.allowed
            exemplars = _topped_up(job, problem, exemplars, among)
        exemplars = refined(job, problem, exemplars)
        if needs_local_search(job, run):
            exemplars = _core.local_search(problem, exemplars, neighbors)
        return Solution(preference, run, _core.assign(problem, exemplars))


def refines(job: Job) -> bool:
    return bool(job.settings.refine) and job.settings.assign == "nearest"


def needs_local_search(job: Job, run: _core.Run) -> bool:
    # Ending an oscillation takes small liberties with the preferences, which local search undoes.
    return job.settings.refine == "swap" or not run.converged or (run.oscillated and refines(job))


def refined(job: Job, problem: _core.Problem, exemplars: Indices) -> Indices:
    """The medoid step, if the settings ask for it."""
    if refines(job):
        return _core.medoids(problem, _core.assign(problem, exemplars).labels)
    return exemplars


def _topped_up(job: Job, problem: _core.Problem, exemplars: Indices, among: Indices) -> Indices:
    """Adds as many random exemplars again, for as long as that pays.

    A run that ends early may have just one, and local search from there would list every pair.
    """
    generator, best = np.random.default_rng(job.seed), _core.assign(problem, exemplars)
    while True:
        extra = sample(job.nodes, among, len(best.exemplars) + 4, generator)
        doubled = _core.assign(problem, np.union1d(best.exemplars, extra))
        if doubled.net_similarity <= best.net_similarity:
            return best.exemplars
        best = doubled
