"""The checked options of a call."""

import math
import sys
from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import Any

from . import _arguments, _core
from ._constraints import Constraints
from ._types import Affinity, Seed

_NAMED_QUANTILES = {"min": 0.0, "median": 0.5}


@dataclass(slots=True)
class Settings:
    """The keywords of `cluster`. The core reads those that it needs by name."""

    affinity: Affinity = "euclidean"
    power: float | None = None
    preference: Any = None
    preference_quantile: float | None = None
    n_clusters: int | None = None
    sample_weight: Any = None
    constraints: Constraints | None = None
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
        self._check_preference()
        if not (isinstance(self.damping, str) and self.damping == "auto"):
            below_one = math.nextafter(1, 0)
            _arguments.number("damping", self.damping, 0, below_one, '"auto" or a number in [0, 1)')
        _arguments.choice("convergence", self.convergence, ("auto", "exemplars", "criterion"))
        _arguments.choice("refine", self.refine, (None, "medoid", "swap"))
        _arguments.choice("assign", self.assign, ("nearest", "criterion"))
        _arguments.choice("engine", self.engine, ("auto", "dense", "pruned"))
        _arguments.number("tol", self.tol, 0, 1e300, "a number from 0 up")
        for name in ("n_clusters", "convergence_iter", "max_iter", "n_threads"):
            _arguments.count(name, getattr(self, name))
        if _arguments.count("sweeps", self.sweeps) is None:
            raise ValueError("sweeps must be a positive integer, not None")
        if self.max_memory is not None:
            _arguments.number("max_memory", self.max_memory, 1, math.inf, "a number of bytes")
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be callable, not {self.callback!r}")
        if not (self.constraints is None or isinstance(self.constraints, Constraints)):
            raise ValueError(
                f"constraints must be an affinityprop.Constraints, not {self.constraints!r}"
            )
        if self.sweeps != 1 and self.candidates is None:
            raise ValueError("sweeps resamples the candidates, so it needs candidates too")
        if self.assign == "criterion" and self.refine == "swap":
            raise ValueError('assign="criterion" leaves exemplars unrefined: drop refine="swap"')
        if self.dense_option and self.engine == "pruned":
            raise ValueError(f'{self.dense_option} needs all messages: drop engine="pruned"')
        if self.client is not None:
            self._check_client()

    def _check_preference(self) -> None:
        preference, quantile = self.preference, self.preference_quantile
        # Beside a count, only a preference for each point says anything.
        counts = self.n_clusters is not None and (
            preference is None or not is_per_point(preference)
        )
        if (preference is not None) + (quantile is not None) + counts > 1:
            raise ValueError(
                "give at most one of preference, preference_quantile and n_clusters; only a "
                "preference for each point may go with n_clusters"
            )
        if isinstance(preference, str):
            _arguments.choice("preference as a name", preference, _NAMED_QUANTILES)
            self.preference, self.preference_quantile = None, _NAMED_QUANTILES[preference]
        elif quantile is not None:
            _arguments.number("preference_quantile", quantile, 0, 1, "a number in [0, 1]")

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
    def chosen_stopping(self) -> list[str]:
        """The options on which convergence depends that are not at their defaults."""
        names = ("damping", "convergence", "convergence_iter", "max_iter")
        return [name for name in names if getattr(self, name) not in ("auto", None)]

    @property
    def dense_option(self) -> str | None:
        """An option in use that only the dense engine can serve."""
        if self.keep_messages:
            return "keep_messages=True"
        if self.convergence == "criterion":
            return 'convergence="criterion"'
        return 'assign="criterion"' if self.assign == "criterion" else None


def is_per_point(values: Any) -> bool:
    return (
        isinstance(values, Sized) and not isinstance(values, str) and getattr(values, "ndim", 1) > 0
    )
