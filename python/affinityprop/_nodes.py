"""The points that pass messages: one node for each group of copies that has any weight."""

from dataclasses import dataclass

import numpy as np

from . import _core
from ._affinities import Source
from ._types import Floats, Indices


@dataclass(frozen=True)
class Nodes:
    source: Source
    runtime: _core.Runtime
    # Among the nodes, which are numbered for locality.
    similarity: _core.Similarity
    # For each node: the row that stands for it, that row's place among all such rows, its total
    # weight, and its similarity to a copy of itself.
    rows: Indices
    ranks: Indices
    weights: Floats
    own_similarity: Floats
    # For each row, its node; -1 where neither it nor any copy has weight.
    of_row: Indices

    def __len__(self) -> int:
        return len(self.rows)

    def problem(self, preference: float | Floats, allowed: Indices | None = None) -> _core.Problem:
        """`preference` is by row. Given `allowed`, only those nodes may be exemplars."""
        own = preference[self.rows] if isinstance(preference, np.ndarray) else preference
        # An exemplar also serves the other copies that it stands for.
        diagonal = own + (self.weights - 1) * self.own_similarity
        if allowed is not None:
            everyone, diagonal = diagonal, np.full(len(self), -np.inf)
            diagonal[allowed] = everyone[allowed]
        return _core.Problem(self.similarity, diagonal, self.weights, self.ranks, self.runtime)


def identical_rows(source: Source) -> Indices:
    """For each row, the first that equals it, diagonal included."""
    return _first_among(source, source.diagonal == source.copy_similarity)


def interchangeable_rows(source: Source, preference: float | Floats) -> Indices:
    """Also groups the copies in a matrix whose diagonal is absent, a placeholder or rounded.

    Nothing is lost by that while a copy would rather join its twin than be an exemplar.
    """
    with np.errstate(invalid="ignore"):
        rounding = 1e-9 * np.abs(source.diagonal - preference)
        is_nearer = source.diagonal - rounding > source.copy_similarity
    would_join = (source.copy_similarity >= preference) & ~is_nearer
    return _first_among(source, would_join | (source.diagonal == source.copy_similarity))


def _first_among(source: Source, eligible: np.typing.NDArray[np.bool_]) -> Indices:
    first = source.first_copy
    return np.where(eligible & eligible[first], first, np.arange(len(first)))


def make_nodes(
    source: Source,
    runtime: _core.Runtime,
    weights: Floats,
    groups: Indices,
    preference: float | Floats | None = None,
    *,
    reorder: bool = True,
) -> Nodes:
    """Merges the rows of each group. The first with weight and the best preference leads it."""
    n = len(groups)
    totals = np.bincount(groups, weights, n)
    eligible = np.flatnonzero(weights)
    if isinstance(preference, np.ndarray):
        eligible = eligible[np.argsort(-preference[eligible], kind="stable")]
    leaders = np.full(n, n)
    np.minimum.at(leaders, groups[eligible], np.arange(len(eligible)))
    rows = np.sort(eligible[leaders[leaders < n]])

    similarity = source.similarity if len(rows) == n else source.similarity.select(rows)
    ranks: Indices = np.arange(len(rows))
    if reorder and not np.array_equal(order := similarity.locality_order(runtime), ranks):
        ranks, rows, similarity = order, rows[order], similarity.select(order)
    of_group = np.full(n, -1)
    of_group[groups[rows]] = np.arange(len(rows))

    # Without a diagonal, a copy is as near as the nearest link, and no farther than distance 0.
    diagonal, nearest = source.diagonal[rows], source.copy_similarity[rows]
    own = np.where(diagonal > -np.inf, diagonal, np.maximum(nearest, 0))
    own = np.where(np.bincount(groups, minlength=n)[groups[rows]] > 1, nearest, own)
    return Nodes(
        source, runtime, similarity, rows, ranks, totals[groups[rows]], own, of_group[groups]
    )


def quantile(nodes: Nodes, q: float, seed: int) -> float:
    """The quantile of the similarities as if rows were repeated; see `preference` in `cluster`."""

    def over(diagonal: Floats) -> float | None:
        return _core.quantile(nodes.similarity, q, nodes.weights, diagonal, seed, nodes.runtime)

    nothing = np.empty(0)
    diagonal = nothing if nodes.source.kind == "graph" else nodes.source.diagonal[nodes.rows]
    value = over(diagonal)
    # At the similarity of copies, every distinct point would be its own cluster.
    if diagonal.size and (diagonal[nodes.weights > 1] == value).any():
        value = next(v for v in (over(nothing), value) if v is not None)
    return 0.0 if value is None else value
