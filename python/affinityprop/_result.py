"""What a call returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from ._html import counted, largest_rows
from ._types import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters, their exemplars, and how the run went.

    Attributes
    ----------
    labels
        Each point's cluster, from 0 to `n_clusters - 1`; -1 for an outlier.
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
        The points' names, if they had any: a pandas index, or a graph's ids.
    oscillated
        Whether the messages needed help to settle: a higher damping, or local search.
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
    # Whether it aimed at the fewest clusters that keep a limit.
    _is_fewest: bool = False
    # The data, if it was strings.
    _texts: Any = None
    # Its name, unless it was a function.
    _affinity: str | None = None
    _power: float | None = None

    @property
    def n_clusters(self) -> int:
        return len(self.exemplars)

    @property
    def sizes(self) -> Indices:
        """The number of points in each cluster."""
        return np.bincount(self.labels + 1, minlength=self.n_clusters + 1)[1:]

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
        """The indices of the points in cluster `k`, or with -1 of the outliers."""
        if not -1 <= k < self.n_clusters:
            raise IndexError(f"k must be a label from 0 to {self.n_clusters - 1}, not {k}")
        return np.flatnonzero(self.labels == k)

    def to_frame(self) -> pd.DataFrame:
        """A row for each point, under its name. Needs pandas.

        Strings show as `text` and `exemplar_text`. An outlier's exemplar is missing.
        """
        is_exemplar = np.zeros(len(self.labels), bool)
        is_exemplar[self._exemplar_rows()] = True
        columns = {
            "label": self.labels,
            "exemplar": _by_label(as_index(self._exemplar_names()).to_flat_index(), self.labels),
            "is_exemplar": is_exemplar,
            "similarity": self.similarity,
            "margin": self.margin,
        }
        if self._texts is not None:
            exemplar_texts = _by_label(self._exemplar_texts(), self.labels)
            columns = {"text": self._texts, "exemplar_text": exemplar_texts, **columns}
        return pd.DataFrame(columns, index=as_index(self._names()))

    def summary(self) -> pd.DataFrame:
        """A row for each cluster: its exemplar, size, and mean and worst similarity. Needs pandas.

        For strings, `exemplar_text` shows the exemplar. Outliers are left out.
        """
        columns = self._summary(as_index(self._exemplar_names()).to_flat_index())
        return pd.DataFrame(columns, index=pd.RangeIndex(self.n_clusters, name="label"))

    def _summary(self, exemplar_names: Any) -> dict[str, Any]:
        sizes, is_in = self.sizes, self.labels >= 0
        totals = np.bincount(self.labels[is_in], self.similarity[is_in], self.n_clusters)
        # An exemplar's similarity to itself may be a placeholder.
        is_in[self._exemplar_rows()] = False
        worst = np.full(self.n_clusters, np.nan)
        np.fmin.at(worst, self.labels[is_in], self.similarity[is_in])
        # A fixed site may serve nobody.
        means = totals / np.where(sizes, sizes, np.nan)
        texts = {} if self._texts is None else {"exemplar_text": self._exemplar_texts()}
        return {
            "exemplar": exemplar_names,
            **texts,
            "size": sizes,
            "mean_similarity": means,
            "worst_similarity": np.where(np.isnan(worst), means, worst),
        }

    def _names(self) -> Any:
        return range(len(self.labels)) if self.index is None else self.index

    def _exemplar_names(self) -> Any:
        return self.exemplars if self.index is None else self.index[self.exemplars]

    def _exemplar_texts(self) -> Any:
        return self._texts[self.exemplars]

    def _exemplar_rows(self) -> Indices:
        """The exemplars that are among the labelled points."""
        return self.exemplars

    def _repr_html_(self) -> str:
        value = f"net similarity {self.net_similarity:.6g}"
        return self._html("Clustering", "point", "cluster", value)

    def _html(self, title: str, point: str, cluster: str, value: str) -> str:
        facts = [counted(len(self.labels), point), counted(self.n_clusters, cluster)]
        if outliers := len(self.members(-1)):
            facts.append(counted(outliers, "outlier"))
        facts.append(value)
        if self.gap is not None:
            facts.append(f"gap {self.gap:.2%}")
        if not self.converged:
            facts.append("not converged")
        columns = self._summary(self._exemplar_names().tolist())
        return largest_rows(title, facts, {"label": range(self.n_clusters), **columns})

    def __repr__(self) -> str:
        gap = "" if self.gap is None else f", gap={self.gap:.2%}"
        return (
            f"Clustering(n_points={len(self.labels)}, n_clusters={self.n_clusters}, "
            f"net_similarity={self.net_similarity:.6g}, converged={self.converged}, "
            f"n_iter={self.n_iter}{gap})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class SiteChoice(Clustering):
    """Its exemplars, preferences and evidence go with the sites; the rest with the customers."""

    _site_names: Any = None
    _site_texts: Any = None

    def to_frame(self) -> pd.DataFrame:
        """A row for each customer, with its site as `exemplar`. Needs pandas."""
        return super().to_frame().drop(columns="is_exemplar")

    def _exemplar_names(self) -> Any:
        if self._site_names is None:
            return self.exemplars
        return np.fromiter(self._site_names, object)[self.exemplars]

    def _exemplar_texts(self) -> Any:
        return self._site_texts[self.exemplars]

    def _exemplar_rows(self) -> Indices:
        return np.arange(0)

    def _repr_html_(self) -> str:
        return self._html("Sites", "customer", "open site", f"cost {-self.net_similarity:.6g}")


def as_index(names: Any) -> pd.Index:
    if isinstance(names, pd.Index):
        # Or naming the index of a new table would rename that of the data.
        return names.copy()
    is_loose = isinstance(names, np.ndarray) and names.dtype == object
    return pd.Index(names.tolist() if is_loose else names, tupleize_cols=False)


def _by_label(values: Any, labels: Indices) -> Any:
    """Each point's value of its cluster, missing for an outlier."""
    if labels.min() >= 0:
        return values[labels]
    # Nullable types keep integers whole.
    return pd.array(pd.Series(values).convert_dtypes()).take(labels, allow_fill=True)
