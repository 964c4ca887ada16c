"""What a call returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._types import Floats, Indices

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters, their exemplars, and how the run went.

    Attributes
    ----------
    labels
        Each point's cluster, from 0 to `n_clusters - 1`.
    exemplars
        The exemplars' indices in rising order: `exemplars[labels]` is each point's exemplar.
    net_similarity
        The exemplars' preferences plus every other point's weighted similarity to its exemplar.
    preference
        The preference that was used: a number, or one for each point.
    converged
        Whether the messages converged. If not, local search finished the clustering.
    evidence, self_responsibility
        The diagonals of R + A and of R. The messages chose the points with positive evidence;
        refinement may have moved them since.
    similarity
        Each point's similarity to its exemplar.
    margin
        That similarity minus the one to the next best exemplar; infinite if there is none.
    history
        A record for each iteration, with the fields `iteration`, `n_exemplars`, `n_changed`,
        `damping`, `stable` and `window`.
    responsibility, availability
        R and A, with `keep_messages=True`.
    upper_bound
        With `certify=True`, a net similarity that no clustering can beat.
    index
        The data's pandas index, if it had one.
    oscillated
        Whether local search or nudges had to settle the run.
    """

    labels: Indices
    exemplars: Indices
    net_similarity: float
    preference: float | Floats
    converged: bool
    evidence: Floats
    self_responsibility: Floats
    similarity: Floats
    margin: Floats
    history: np.recarray[Any, Any]
    responsibility: Floats | None = None
    availability: Floats | None = None
    upper_bound: float | None = None
    index: Any = None
    # Older pickles lack the fields from here on, and fall back on these defaults.
    oscillated: bool = False
    # Whether the run had `n_clusters`.
    _counted: bool = False
    # The data, if it was strings.
    _texts: Any = None

    @property
    def n_clusters(self) -> int:
        return len(self.exemplars)

    @property
    def n_iter(self) -> int:
        return len(self.history)

    @property
    def gap(self) -> float | None:
        """`(upper_bound - net_similarity) / |net_similarity|`, with `certify=True`.

        With `n_clusters`, the divisor leaves out the exemplars' preferences.
        """
        if self.upper_bound is None:
            return None
        scale = self.net_similarity
        if self._counted:
            preferences = np.asarray(self.preference)
            chosen = preferences[self.exemplars] if preferences.ndim else preferences
            scale -= float(np.broadcast_to(chosen, self.n_clusters).sum())
        excess = self.upper_bound - self.net_similarity
        # What is left of a difference that should be zero is rounding.
        if abs(scale) <= (rounding := 1e-12 * abs(self.net_similarity)):
            return 0.0 if excess <= rounding else np.inf
        return excess / abs(scale)

    def members(self, k: int) -> Indices:
        """The indices of the points in cluster `k`."""
        if not 0 <= k < self.n_clusters:
            raise IndexError(f"k must be a label from 0 to {self.n_clusters - 1}, not {k}")
        return np.flatnonzero(self.labels == k)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each point, under the data's own index. Needs pandas."""
        import pandas as pd

        index = pd.RangeIndex(len(self.labels)) if self.index is None else self.index
        exemplar = self.exemplars[self.labels]
        columns = {
            "label": self.labels,
            "exemplar": index.to_flat_index()[exemplar],
            "is_exemplar": exemplar == np.arange(len(exemplar)),
            "similarity": self.similarity,
            "margin": self.margin,
        }
        return pd.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        gap = "" if self.gap is None else f", gap={self.gap:.2%}"
        return (
            f"Clustering(n_points={len(self.labels)}, n_clusters={self.n_clusters}, "
            f"net_similarity={self.net_similarity:.6g}, converged={self.converged}, "
            f"n_iter={self.n_iter}{gap})"
        )
