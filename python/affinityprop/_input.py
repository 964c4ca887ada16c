"""Reads a call's data, and the values that go with its rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _checks, _core, _mistakes
from ._affinities import Source, make_source
from ._types import Affinity, Floats

if TYPE_CHECKING:
    from ._dask import Team


@dataclass(frozen=True)
class Input:
    source: Source
    weights: Floats
    preference: float | Floats | None
    # The rows' names, if they have any.
    index: Any
    # The data, if it is strings.
    texts: Any = None

    @property
    def similarity(self) -> _core.Similarity:
        return self.source.similarity


def read(
    data: Any,
    affinity: Affinity,
    power: float | None,
    runtime: _core.Runtime,
    *,
    sample_weight: Any = None,
    preference: Any = None,
    team: "Team | None" = None,
) -> Input:
    """Checks everything, and warns of the usual mistakes."""
    source = team.source(runtime) if team else make_source(data, affinity, power, runtime)
    n = len(source.similarity)
    weights = _checks.weights(sample_weight, n)
    if preference is not None:
        preference = _checks.preference(preference, n)
    _mistakes.warn_about_data(data, affinity, source)
    return Input(source, weights, preference, data.index if hasattr(data, "iloc") else None)


def length(data: Any) -> int:
    """About how many points there are, before the data is read."""
    shape = getattr(data, "shape", None)
    if shape:
        return int(shape[0])
    try:
        return len(data)
    except TypeError:
        raise ValueError(
            f"data must be an array or a sequence, not {type(data).__name__}"
        ) from None
