"""One call's data, settings and resources, made ready for message passing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _checks, _core, _input, _nodes, _resources
from ._nodes import Nodes
from ._progress import Reporter
from ._settings import Settings
from ._types import Affinity, Floats

if TYPE_CHECKING:
    from ._dask import Team


@dataclass(frozen=True)
class Job:
    nodes: Nodes
    settings: Settings
    # As given, or else the quantile; by row.
    preference: float | Floats
    seed: int
    reporter: Reporter
    # The data's pandas index, if it had one.
    index: Any
    # The Dask workers, given a client.
    team: "Team | None"

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *error: object) -> None:
        if self.team:
            self.team.release()

    def propagate(self, problem: _core.Problem, neighbors: _core.Neighbors | None) -> _core.Run:
        options = self.settings.options(self.seed, self.reporter.on_iteration)
        with self.reporter.phase("messages", counts_iterations=True):
            # The dense engine is chosen only for problems too small to be worth sending.
            if self.team and not _core.uses_dense_engine(problem, options):
                return self.team.propagate(self.nodes, problem, options)
            return _core.propagate(problem, options, neighbors)

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Restates the core's errors about a node in terms of the caller's rows."""
        try:
            yield
        except _core.UnreachablePoint as error:
            raise ValueError(
                f"point {self.nodes.rows[error.args[0]]} can neither be an exemplar nor reach one: "
                "give it a finite preference, or a link to a point that has one"
            ) from None


def prepare(
    data: Any,
    settings: Settings,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    sample_weight: Any = None,
    preference: Any = None,
    quantile: float = 0.5,
    *,
    preference_varies: bool = False,
) -> Job:
    """Checks the data, merges its copies and finds the preference.

    With `preference_varies`, only merges that suit every preference are made.
    """
    seed = _checks.seed(settings.random_state)
    reporter = Reporter(bool(settings.verbose), settings.callback)
    with ExitStack() as on_error:
        team = None
        if settings.client is not None:
            from ._dask import Team

            team = Team(data, affinity, power, settings, reporter.on_tick)
            on_error.callback(team.release)
            data = team.data
        # A callable need not be thread-safe, and threads would only wait for a remote matrix.
        threads = 1 if callable(affinity) or (team and team.is_remote) else settings.n_threads
        runtime = _resources.runtime(
            _input.length(data), threads, settings.max_memory, reporter.on_tick
        )
        with reporter.phase("checking"):
            given = _input.read(
                data,
                affinity,
                power,
                runtime,
                sample_weight=sample_weight,
                preference=preference,
                team=team,
            )
        source, weights, preference = given.source, given.weights, given.preference
        n = len(weights)

        unmerged, identical = np.arange(n), _nodes.identical_rows(source)
        reorder = not settings.keep_messages
        nodes, groups = None, unmerged if source.kind == "graph" else identical
        if preference is None:
            with reporter.phase("preference"):
                nodes = _nodes.make_nodes(source, runtime, weights, groups, reorder=reorder)
                preference = _nodes.quantile(nodes, quantile, seed)

        if not settings.merges_copies:
            wanted = unmerged
        elif source.kind == "computed" or preference_varies or sample_weight is not None:
            wanted = identical
        else:
            wanted = _nodes.interchangeable_rows(source, preference)
        if nodes is None or not np.array_equal(wanted, groups):
            nodes = _nodes.make_nodes(source, runtime, weights, wanted, preference, reorder=reorder)
        on_error.pop_all()
    return Job(nodes, settings, preference, seed, reporter, given.index, team)
