"""Natural groups, as unions of clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from . import _affinities, _arguments, _tree
from ._call import Call
from ._fine_clusters import fine_clusters
from ._html import counted, largest_rows
from ._joining import join
from ._neighborhoods import lengths, neighborhoods
from ._result import Clustering, as_index
from ._settings import Settings
from ._types import Affinity, Floats, Indices, Seed


@dataclass(frozen=True, eq=False, repr=False)
class Grouping:
    """Groups of any shape, each a union of small clusters with exemplars.

    Attributes
    ----------
    labels
        Each point's group, from 0 for the largest to `n_groups - 1`.
    clusters
        The `Clustering` that the groups are made of.
    linkage
        The tree over those clusters, in SciPy's format. A height tells how sharply a merge's two
        sides are divided, and the automatic cut is at 1.
    """

    labels: Indices
    clusters: Clustering
    linkage: Floats

    @property
    def n_groups(self) -> int:
        return int(self.labels.max()) + 1

    def members(self, g: int) -> Indices:
        """The indices of the points in group `g`."""
        return np.flatnonzero(self.labels == self._checked(g))

    def exemplars(self, g: int) -> Indices:
        """The indices of the exemplars in group `g`, that of the largest cluster first."""
        exemplars = self.clusters.exemplars
        inside = np.flatnonzero(self.labels[exemplars] == self._checked(g))
        return exemplars[inside[np.argsort(-self.clusters.sizes[inside], kind="stable")]]

    def _checked(self, g: int) -> int:
        if not 0 <= g < self.n_groups:
            raise IndexError(f"g must be a label from 0 to {self.n_groups - 1}, not {g}")
        return g

    def cut(self, k: int) -> Grouping:
        """The `k` groups that are left before the tree's last `k - 1` merges."""
        if not 1 <= (_arguments.count("k", k) or 0) <= self.clusters.n_clusters:
            raise ValueError(
                f"k must be from 1 to the {self.clusters.n_clusters} clusters, not {k}; for more, "
                "call groups with n_groups"
            )
        return _cut(self.clusters, self.linkage, k)

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: its group as `label`, its `cluster`, and that cluster's columns."""
        frame = self.clusters.to_frame().rename(columns={"label": "cluster"})
        frame.insert(frame.columns.get_loc("cluster"), "label", self.labels)
        return frame

    def summary(self) -> pd.DataFrame:
        """A row for each group: its first exemplar, its size and its number of clusters."""
        columns = self._summary(as_index(self.clusters._names()).to_flat_index())
        return pd.DataFrame(columns, index=pd.RangeIndex(self.n_groups, name="label"))

    def _summary(self, names: Any) -> dict[str, Any]:
        clusters = self.clusters
        exemplars = clusters.exemplars[np.argsort(-clusters.sizes, kind="stable")]
        _, first, counts = np.unique(self.labels[exemplars], return_index=True, return_counts=True)
        leaders = exemplars[first]
        return {
            "exemplar": names[leaders],
            **({} if clusters._texts is None else {"exemplar_text": clusters._texts[leaders]}),
            "size": np.bincount(self.labels),
            "n_clusters": counts,
        }

    def _repr_html_(self) -> str:
        n, index = len(self.labels), self.clusters.index
        columns = self._summary(np.arange(n) if index is None else index)
        facts = [counted(n, "point"), counted(self.n_groups, "group")]
        return largest_rows("Grouping", facts, {"label": range(self.n_groups), **columns})

    def __repr__(self) -> str:
        return (
            f"Grouping(n_points={len(self.labels)}, n_groups={self.n_groups}, "
            f"n_clusters={self.clusters.n_clusters})"
        )


def _cut(clusters: Clustering, linkage: Floats, k: int) -> Grouping:
    roots = _tree.roots(linkage, k)[clusters.labels]
    _, first, labels, sizes = np.unique(
        roots, return_index=True, return_inverse=True, return_counts=True
    )
    return Grouping(np.argsort(np.lexsort((first, -sizes)))[labels], clusters, linkage)


def groups(
    data: Any,
    *,
    n_groups: int | None = None,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    sample_weight: ArrayLike | None = None,
    max_memory: float | None = None,
    n_threads: int | None = None,
    client: Any = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Grouping:
    """Finds the natural groups in `data`, of any shape, and the exemplars that describe each.

    Affinity Propagation makes small clusters on the graph of nearest neighbours, and those are
    gathered into communities. Two communities join unless the links across their border are
    clearly fewer, longer and in fewer triangles than the links inside both. Data without structure
    is one group.

    Parameters
    ----------
    data, affinity, power, max_memory, n_threads, random_state, verbose
        As in `cluster`.
    n_groups
        Exactly this many groups, in place of the automatic cut.
    sample_weight
        A weight of w acts as w copies: it raises the density where the neighbours are heavy too.
        A point of weight 0 is labelled, and changes nothing.
    client
        A `dask.distributed.Client` that holds the data. The work is done in this process.
    """
    count = _arguments.count("n_groups", n_groups)
    seed = _arguments.seed(random_state)
    settings = Settings(
        affinity,
        power,
        sample_weight=sample_weight,
        max_memory=max_memory,
        n_threads=n_threads,
        client=client,
        random_state=seed,
        verbose=verbose,
    )
    generator = np.random.default_rng(seed)
    with Call(data, settings) as call:
        similarity, runtime = call.given.similarity, call.runtime
        call.reporter.begin("neighbours")
        near = neighborhoods(call.given, runtime, generator)
        if count and count > len(near.rows):
            raise ValueError(
                f"n_groups={count} is more than the {len(near.rows)} distinct points with weight"
            )
        clusters = fine_clusters(call, near, count or 1, generator)
        call.reporter.begin("joining")
        # Clusters are numbered like the points, so that the order of the rows does not matter.
        order = np.argsort(near.of_row[clusters.exemplars])
        linkage, found = join(
            near,
            lengths(near, similarity.diagonal(runtime), _affinities.exponent(affinity, power)),
            np.argsort(order)[clusters.labels[near.rows]],
            clusters.exemplars[order],
            similarity,
            runtime,
            generator,
        )
    is_leaf = linkage[:, :2] < len(order)
    linkage[:, :2][is_leaf] = order[linkage[:, :2][is_leaf].astype(np.intp)]
    return _cut(clusters, linkage, count or found)
