"""Each distinct point's nearest neighbours, and what each of those links is worth."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from . import _core
from ._input import Input
from ._types import Floats, Indices

_MOST_NEIGHBORS = 24
_BYTES_PER_LINK = 130
# Shorter lengths, as a share of a neighbourhood's radius, are all alike.
_RESOLVED = 1e-3


@dataclass(frozen=True)
class Neighborhoods:
    """The arrays of links have a row for each point, nearest first.

    A point that has too few links fills its row with links to itself, of strength 0.
    """

    # For each point, its row of the data and its copies' total weight.
    rows: Indices
    weights: Floats
    # For each row of the data, its point; -1 where neither it nor any copy has weight.
    of_row: Indices
    neighbors: Indices
    similarities: Floats
    # Falls with the neighbour's rank. A point's links, out and in, sum to 1 on average.
    strengths: Floats
    # The share of the point's neighbourhood that the neighbour's has too.
    overlaps: Floats

    def graph(self, values: Floats) -> sparse.csr_array:
        """The links that have strength, with these values for each row's first few."""
        is_link = self.strengths[:, : values.shape[1]] > 0
        offsets = np.append(0, is_link.sum(axis=1).cumsum())
        columns = self.neighbors[:, : values.shape[1]][is_link]
        return sparse.csr_array((values[is_link], columns, offsets), (len(self.rows),) * 2)


def neighborhoods(
    given: Input, runtime: _core.Runtime, generator: np.random.Generator
) -> Neighborhoods:
    is_graph, n = given.source.kind == "graph", len(given.weights)
    # In a graph, the members of a clique would pass for copies.
    first = np.arange(n) if is_graph else given.similarity.copies(runtime)[0]
    totals, leaders = np.bincount(first, given.weights, n), np.full(n, n)
    np.minimum.at(leaders, first[given.weights > 0], np.flatnonzero(given.weights))
    # Ties go to the earlier column, and sorted data must not gain by that.
    rows = generator.permutation(leaders[totals > 0])

    # A neighbour graph stays connected if its degree grows with the logarithm of its size.
    count = max(1, min(int(2.5 * math.log(len(rows))), _MOST_NEIGHBORS))
    size = _BYTES_PER_LINK * count * len(rows)
    runtime.require_room(size, "its neighbour graph", "Group a sample, and predict the rest.")
    found, values = _core.nearest(given.similarity, rows, rows, count + 1, runtime)

    # Numbered by their similarities, the points do not depend on the order of the rows.
    order = np.argsort(-values.sum(axis=1, where=found >= 0), kind="stable")
    rows, found, values = rows[order], found[order, :count], values[order]
    neighbors = np.where(found >= 0, np.argsort(order)[found], np.arange(len(rows))[:, None])
    point_of = np.full(n, -1)
    point_of[first[rows]] = np.arange(len(rows))
    return Neighborhoods(
        rows,
        totals[first[rows]],
        point_of[first],
        neighbors,
        values[:, :count],
        _strengths(values),
        _overlaps(neighbors, found >= 0),
    )


def _strengths(values: Floats) -> Floats:
    """`values` has one column more than is listed. Tied neighbours share their ranks."""
    listed, places = values[:, :-1], np.arange(values.shape[1] - 1)
    is_link, starts = listed > -np.inf, np.ones(values.shape, bool)
    starts[:, 1:-1] = listed[:, 1:] != listed[:, :-1]
    first = np.maximum.accumulate(starts[:, :-1] * places, axis=1)
    last = np.minimum.accumulate(np.where(starts[:, 1:], places, places[-1])[:, ::-1], axis=1)
    ranks = (first + last[:, ::-1]) / 2
    # A tie that runs on past the list may be that of all the pairs that have nothing in common.
    ranks[(listed == values[:, -1:]) & (first > 0)] = places[-1]
    strengths = is_link * (1 - ranks / np.maximum(is_link.sum(axis=1, keepdims=True), 1))
    return np.asarray(strengths * (is_link[:, 0].sum() / (2 * strengths.sum() or 1)))


def _overlaps(neighbors: Indices, is_link: np.typing.NDArray[np.bool_]) -> Floats:
    n, batch = len(neighbors), 64
    lists = np.column_stack([np.arange(n), np.where(is_link, neighbors, n)]).astype(np.int32)
    shared = np.empty(neighbors.shape)
    # Bit b of a point's mark says whether the batch's point b lists it.
    marks, bits = np.zeros(n + 1, np.uint64), np.uint64(1) << np.arange(batch, dtype=np.uint64)
    for top in range(0, n, batch):
        own = lists[top : top + batch]
        np.bitwise_or.at(marks, own, bits[: len(own), None])
        marks[n] = 0
        theirs = marks.take(lists.take(neighbors[top : top + batch], axis=0))
        theirs &= bits[: len(own), None, None]
        shared[top : top + batch] = np.count_nonzero(theirs, axis=2)
        marks[own] = 0
    return np.asarray(shared / (1 + is_link.sum(axis=1, keepdims=True)))


def lengths(near: Neighborhoods, diagonal: Floats, power: float | None) -> Floats:
    """How far each link's similarity lies below that of copies, as a distance."""
    best, is_link = near.similarities[:, 0], near.strengths > 0
    own = diagonal[near.rows]
    own = np.where((own >= best) & (own > -np.inf), own, best.max(initial=0))
    depths = np.where(is_link, (own[:, None] + own[near.neighbors]) / 2 - near.similarities, 0)
    depths = np.maximum(depths, 0) ** (1 / (power or 1))
    depths /= depths.max() or 1
    if _are_squares(depths, near.neighbors):
        depths = np.sqrt(depths)
    return np.asarray(depths + _RESOLVED * depths.max(axis=1, keepdims=True) + 1e-100)


def _are_squares(depths: Floats, neighbors: Indices) -> bool:
    """Whether some detour is shorter than the direct link, as with cosines and most kernels."""
    some = np.arange(0, len(depths), 1 + len(depths) // 256)
    middle, direct = neighbors[some], depths[some]
    detours = (direct[:, :, None] + depths[middle]).reshape(len(some), -1, 1)
    arrives = neighbors[middle].reshape(len(some), -1, 1) == middle[:, None]
    return bool((arrives & (1.01 * detours < direct[:, None])).any())


def dimension(near: Neighborhoods, link_lengths: Floats) -> float:
    """The intrinsic dimension: the power of the radius by which neighbourhoods fill up."""
    is_link = near.strengths > 0
    inner = is_link.sum() - is_link[:, 0].sum()
    spread = np.log(link_lengths.max(axis=1, keepdims=True) / link_lengths)[is_link].sum()
    # Lengths that are all tied tell nothing, but overlaps that are large rule out many dimensions.
    most = 1 + 30 * math.log(np.average(near.overlaps, weights=near.strengths)) ** 2
    return float(min(inner / spread if spread else most, most, 20))
