"""The checked options of a call."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _checks, _core
from ._types import Seed

_ENGINES = _core.Engine.__members__
_RULES = _core.Convergence.__members__


@dataclass(frozen=True)
class Settings:
    """The keywords of `cluster` that say how to solve a problem, rather than what it is."""

    damping: float | str = "auto"
    convergence: str = "auto"
    convergence_iter: int | None = None
    max_iter: int | None = None
    tol: float = 1e-6
    refine: str | None = "medoid"
    assign: str = "nearest"
    certify: bool = False
    candidates: Any = None
    sweeps: int = 1
    engine: str = "auto"
    keep_messages: bool = False
    max_memory: float | None = None
    n_threads: int | None = None
    client: Any = None
    random_state: Seed = 0
    verbose: bool = False
    callback: Callable[[_core.Progress], object] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.damping, str) and self.damping == "auto"):
            below_one = math.nextafter(1, 0)
            _checks.number("damping", self.damping, 0, below_one, '"auto" or a number in [0, 1)')
        _checks.choice("convergence", self.convergence, _RULES)
        _checks.choice("refine", self.refine, (None, "medoid", "swap"))
        _checks.choice("assign", self.assign, ("nearest", "criterion"))
        _checks.choice("engine", self.engine, _ENGINES)
        _checks.number("tol", self.tol, 0, 1e300, "a number from 0 up")
        for name in ("convergence_iter", "max_iter", "n_threads"):
            _checks.count(name, getattr(self, name))
        if _checks.count("sweeps", self.sweeps) is None:
            raise ValueError("sweeps must be a positive integer, not None")
        if self.max_memory is not None:
            _checks.number("max_memory", self.max_memory, 1, math.inf, "a number of bytes")
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be callable, not {self.callback!r}")
        if self.sweeps != 1 and self.candidates is None:
            raise ValueError("sweeps resamples the candidates, so it needs candidates too")
        if self.assign == "criterion" and self.refine == "swap":
            raise ValueError('assign="criterion" leaves exemplars unrefined: drop refine="swap"')
        if self.dense_option and self.engine == "pruned":
            raise ValueError(f'{self.dense_option} needs all messages: drop engine="pruned"')
        if self.client is not None:
            self._check_client()

    def _check_client(self) -> None:
        # Whoever has a client has imported Dask.
        distributed = sys.modules.get("distributed")
        if not (distributed and isinstance(self.client, distributed.Client)):
            raise ValueError(f"client must be a dask.distributed.Client, not {self.client!r}")
        if self.client.status != "running":
            raise ValueError(f"client must be running, but it is {self.client.status}")
        if self.client.asynchronous:
            raise ValueError("client must be a blocking one, not asynchronous")
        if option := self.dense_option or (self.engine == "dense" and 'engine="dense"'):
            raise ValueError(f"{option} needs all messages on one machine: drop it, or client")

    @property
    def dense_option(self) -> str | None:
        """An option in use that only the dense engine can serve."""
        if self.keep_messages:
            return "keep_messages=True"
        if self.convergence == "criterion":
            return 'convergence="criterion"'
        return 'assign="criterion"' if self.assign == "criterion" else None

    @property
    def merges_copies(self) -> bool:
        return self.convergence == "auto" and not self.keep_messages

    def options(
        self, seed: int, callback: Callable[[_core.Progress], bool] | None
    ) -> _core.Options:
        return _core.Options(
            None if isinstance(self.damping, str) else float(self.damping),
            _RULES[self.convergence],
            self.convergence_iter,
            self.max_iter,
            float(self.tol),
            seed,
            _ENGINES[self.engine],
            bool(self.keep_messages) or self.assign == "criterion",
            callback,
        )
