"""Exemplar-based agglomeration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _affinities, _arguments, _core, _tables, _tree
from ._call import Call
from ._result import Clustering, SiteChoice
from ._settings import Settings
from ._types import Affinity, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """A tree over m leaves, which are points or a result's clusters. Merge j makes node m + j.

    Attributes
    ----------
    linkage
        The merges in SciPy's format. A height is how far the lowest `similarity` so far lies
        below the largest similarity of a point to itself: with distances, a mean distance.
    similarity
        For each merge, the mean of the two sides' mean similarities to their joint exemplar. It is
        -inf where forbidden links leave them none; those merges are drawn above all others.
    exemplars
        For each node, leaves first, its exemplar's index in the data, or -1.
    leaves
        Each point's leaf.
    index
        The points' names, if they had any.
    """

    linkage: Floats
    similarity: Floats
    exemplars: Indices
    leaves: Indices
    index: Any
    _source: tuple[Any, Affinity, float | None]
    _preference: float | Floats
    # The data, if it is strings. Older pickles fall back on this default.
    _texts: Any = None

    def cut(self, k: int) -> Clustering:
        """The `k` clusters that are left before the last `k - 1` merges, with their exemplars.

        A point stays in its branch even if another exemplar is nearer, so a margin can be negative.
        No messages are passed: `evidence` is NaN. It reads the data again, which must be unchanged.
        """
        m = len(self.linkage) + 1
        fewest = 1 + int(np.isneginf(self.similarity).sum())
        if not fewest <= (_arguments.count("k", k) or 0) <= m:
            cause = ": forbidden links leave fewer clusters no exemplars" if fewest > 1 else ""
            raise ValueError(f"k must be from {fewest} to {m}, not {k}{cause}")
        root = _tree.roots(self.linkage, k)
        exemplars, labels = np.unique(self.exemplars[root[self.leaves]], return_inverse=True)

        data, affinity, power = self._source
        with Call(data, Settings(affinity, power)) as call:
            similarity, rows = call.given.similarity, np.arange(len(labels))
            _, own, second = _core.membership(similarity, rows, exemplars, labels, call.runtime)
            own[exemplars] = _core.self_similarity(similarity, call.runtime)[exemplars]
        terms = own.copy()
        terms[exemplars] = np.broadcast_to(self._preference, len(own))[exemplars]
        return Clustering(
            labels=labels,
            exemplars=exemplars,
            net_similarity=float(terms.sum()),
            preference=self._preference,
            converged=True,
            evidence=np.full(len(own), np.nan),
            self_responsibility=np.full(len(own), np.nan),
            similarity=own,
            margin=own - second,
            history=np.empty(0, _core.HISTORY).view(np.recarray),
            **call.given.description,
        )

    def __repr__(self) -> str:
        return f"Hierarchy(n_points={len(self.leaves)}, n_leaves={len(self.linkage) + 1})"


def hierarchy(
    data: Any,
    result: Clustering | None = None,
    *,
    affinity: Affinity | None = None,
    power: float | None = None,
) -> Hierarchy:
    """Merges the clusters of `result`, or else single points, two at a time.

    Two clusters' joint exemplar is the member of their union with the best mean similarity from
    that union, its own included. The pair whose two sides are on average most similar to their
    joint exemplar merges first. Every point counts once, whatever its weight was in `result`.

    It reads every similarity once, and holds a number for each leaf and point.

    Parameters
    ----------
    data, affinity, power
        As in `cluster`. By default, the affinity and the power are those of `result`, unless that
        had a function or another kind of data; and otherwise Euclidean.
    result
        A clustering of `data`. Cuts count its preference in their net similarity; without it, they
        count each exemplar's similarity to itself. A point that its preference bars is never an
        exemplar.
    """
    if not isinstance(result, Clustering | None):
        raise ValueError(f"result must be a Clustering or None, not {type(result).__name__}")
    if isinstance(result, SiteChoice):
        raise ValueError("result is from choose_sites, so its exemplars are not points of data")
    if result and result.labels.min() < 0:
        raise ValueError(
            f"result leaves point {result.labels.argmin()} out as an outlier, but a tree holds "
            "every point: drop the rows with a label of -1 from data, and cluster the rest"
        )
    if affinity is None:
        affinity, usual = _affinity_of(result, data)
        power = usual if power is None else power
    with Call(data, Settings(affinity, power)) as call:
        similarity, n = call.given.similarity, len(call.given.similarity)
        diagonal = _core.self_similarity(similarity, call.runtime)
        if result and len(result.labels) != n:
            raise ValueError(f"result has {len(result.labels)} points, but data has {n}")
        _tables.require_same_order(call.given.index, result.index if result else None)
        leaves = result.labels.copy() if result else np.arange(n)
        barred = np.flatnonzero(np.isneginf(result.preference if result else 0))
        first = leaves
        if not result and _affinities.is_computed_distance(affinity) and not diagonal.any():
            first = similarity.copies(call.runtime)[0]
        # The core is faster from single points, unless copies are most of them.
        if not result and 4 * np.count_nonzero(first == leaves) <= n:
            merges = _copies_first(call, first, diagonal)
        else:
            merges = _core.agglomerate(similarity, diagonal, leaves, call.runtime, barred)

    exemplars = result.exemplars if result else leaves
    unjoined = (0, len(exemplars) - 1 - len(merges))
    children = np.column_stack([merges["first"], merges["second"]])
    depths = merges["linkage"].max(initial=diagonal.max()) - merges["linkage"]
    return Hierarchy(
        _tree.linkage(children, np.maximum.accumulate(depths), len(exemplars)),
        np.pad(merges["linkage"], unjoined, constant_values=-np.inf),
        np.pad(np.concatenate([exemplars, merges["exemplar"]]), unjoined, constant_values=-1),
        leaves,
        call.given.index,
        (data, affinity, power),
        result.preference if result else diagonal if np.ptp(diagonal) else float(diagonal[0]),
        call.given.texts,
    )


def _copies_first(call: Call, first: Indices, diagonal: Floats) -> NDArray[np.void]:
    """The merges from single points, where each is at distance 0 from its `first` copy."""
    n, labels = len(first), np.unique(first, return_inverse=True)[1]
    later = _core.agglomerate(call.given.similarity, diagonal, labels, call.runtime, labels[:0])
    # Each node pairs off with the one that waits among its copies, and makes a new node.
    nodes, waiting, early = list(zip(labels.tolist(), range(n), strict=True)), {}, []
    for node, (label, exemplar) in enumerate(nodes):
        if label not in waiting:
            waiting[label] = node
            continue
        other = waiting.pop(label)
        nodes.append((label, min(exemplar, nodes[other][1])))
        early.append((other, node, nodes[-1][1], 0.0))
    names = np.r_[[waiting[label] for label in sorted(waiting)], len(nodes) : 2 * n - 1]
    later["first"], later["second"] = names[later["first"]], names[later["second"]]
    return np.concatenate([np.array(early, later.dtype), later])


def _affinity_of(result: Clustering | None, data: Any) -> tuple[str, float | None]:
    if result is None or result._affinity is None:
        return "euclidean", None
    # The points behind a matrix may be passed in its place.
    are_points = len(set(getattr(data, "shape", ()))) == 2
    if are_points and _affinities.is_precomputed(result._affinity):
        return "euclidean", None
    return result._affinity, result._power
