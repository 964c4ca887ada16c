"""One call's data, settings and resources, made ready for the core."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from . import _arguments, _constraints, _core, _input, _resources
from ._affinities import Source
from ._progress import Reporter
from ._settings import Settings
lazy from ._dask import Team


class Call:
    """Reads the data. On exit, it closes the progress bar and releases any Dask workers.

    With a `source`, the caller has read the data, and the settings' arrays are clean. The last so
    many of its rows may be `sites`.
    """

    def __init__(
        self,
        data: Any,
        settings: Settings,
        source: Callable[[_core.Runtime], Source] | None = None,
        sites: int = 0,
    ) -> None:
        self.settings = settings
        self.reporter = Reporter(bool(settings.verbose), settings.callback)
        self._team: Team | None = None
        try:
            self._read(data, source)
            self.options = self._options()
            if rules := settings.constraints:
                least = _constraints.least_similarity(
                    rules, settings.affinity, settings.power, data
                )
                _constraints.impose(self.options, rules, least, len(self.given.weights), sites)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.reporter.close()
        if self._team:
            self._team.release()

    def _read(self, data: Any, source: Callable[[_core.Runtime], Source] | None) -> None:
        settings, tick = self.settings, self.reporter.on_tick
        affinity, power, threads = settings.affinity, settings.power, settings.n_threads
        if settings.client is not None:
            self._team = Team(data, affinity, power, settings, tick)
            data = self._team.data
        # A callable need not be thread-safe, and threads would only wait for a remote matrix.
        if callable(affinity) or (self._team and self._team.is_remote):
            threads = 1
        self.runtime = _resources.runtime(_input.length(data), threads, settings.max_memory, tick)
        self.reporter.begin("checking")
        if source:
            weights, preference = settings.sample_weight, settings.preference
            self.given = _input.Input(
                source(self.runtime), weights, preference, None, None, affinity, power
            )
            return
        self.given = _input.read(
            data,
            affinity,
            power,
            self.runtime,
            sample_weight=settings.sample_weight,
            preference=settings.preference,
            team=self._team,
        )

    def _options(self) -> _core.Options:
        settings, given, reporter = self.settings, self.given, self.reporter
        seed = _arguments.seed(settings.random_state)
        options = _core.Options(
            settings, seed, self.runtime, reporter.on_iteration, reporter.on_phase
        )
        options.weights = given.weights
        if given.preference is not None:
            options.preference = given.preference
        if settings.candidates is not None:
            _set_candidates(options, settings.candidates, len(given.weights), given.index)
        if self._team:
            self._team.serve(options, len(given.weights))
        return options


def _set_candidates(options: _core.Options, candidates: Any, n: int, index: Any) -> None:
    if isinstance(candidates, Integral):
        options.sample_size = _arguments.count("candidates", candidates)
    elif isinstance(candidates, Real):
        wanted = "a count or a share in (0, 1]"
        options.sample_share = _arguments.number("candidates", candidates, 1e-300, 1, wanted)
    else:
        rows = np.asarray(candidates)
        if rows.dtype == bool and rows.ndim == 1:
            rows = np.flatnonzero(_input.one_each("candidates", candidates, n, index, "points"))
        is_list = rows.ndim == 1 and rows.size and rows.dtype.kind in "iu"
        if not is_list or rows.min() < 0 or rows.max() >= n:
            raise ValueError(
                f"candidates must be a count, a share, a mask, or indices from 0 to {n - 1}"
            )
        options.candidates = rows
