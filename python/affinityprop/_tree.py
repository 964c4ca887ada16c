"""Trees of merges in SciPy's format: with m leaves, merge j makes node m + j."""

from typing import Protocol, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ._types import Floats, Indices


def linkage(children: Indices, heights: Floats, m: int) -> Floats:
    """SciPy wants one tree, so the roots that did not merge are paired off above the rest."""
    merged = children.ravel()
    children = np.concatenate([merged, np.setdiff1d(np.arange(2 * m - 2), merged)]).reshape(-1, 2)
    above = np.full(m - 1 - len(heights), 1.25 * heights.max(initial=0) or 1.0)
    sizes = [1] * m
    for first, second in children.tolist():
        sizes.append(sizes[first] + sizes[second])
    return np.column_stack([children, np.concatenate([heights, above]), sizes[m:]])


def roots(tree: Floats, k: int) -> Indices:
    """For each leaf, the node that holds it before the last `k - 1` merges."""
    m = len(tree) + 1
    root = np.arange(2 * m - k)
    root[tree[: m - k, :2].astype(np.intp)] = np.arange(m, 2 * m - k)[:, None]
    while not np.array_equal(root, higher := root[root]):
        root = higher
    return root[:m]


class Parts(Protocol):
    """Sets that can be merged."""

    def pairs(self) -> tuple[Indices, Indices, Floats]:
        """The pairs that may merge, each once, and at what height."""

    def merged(self, labels: Indices) -> Self:
        """A part for each label."""


class Forest:
    """A tree in the making. Each call of `grow` adds merges after those so far."""

    def __init__(self, n_leaves: int) -> None:
        # For each leaf, the part that it is in now.
        self.labels: Indices = np.arange(n_leaves)
        # For each merge, a leaf of either side.
        self._ends: list[list[int]] = []

    def grow[Kind: Parts](self, parts: Kind, limit: float = np.inf) -> tuple[Kind, Floats]:
        """Merges, in rounds, the parts that are each other's first choice, up to a height.

        Returns what is left, and the merges' heights in rising order.
        """
        leaves = np.unique(self.labels, return_index=True)[1]
        floors = np.full(len(leaves), -np.inf)
        ends, heights = [np.empty((0, 2), np.intp)], [np.empty(0)]
        while True:
            first, second, height = parts.pairs()
            chosen = _first_choices(first, second, height, np.flatnonzero(height <= limit))
            if not chosen.size:
                break
            first, second, height = first[chosen], second[chosen], height[chosen]
            links = sparse.coo_array((np.ones(len(chosen)), (first, second)), (len(leaves),) * 2)
            count, labels = connected_components(links, directed=False)
            ends.append(np.column_stack([leaves[first], leaves[second]]))
            heights.append(np.max([height, floors[first], floors[second]], axis=0))
            np.maximum.at(floors, first, heights[-1])
            floors = largest(floors, labels, count)
            leaves = leaves[np.unique(labels, return_index=True)[1]]
            parts, self.labels = parts.merged(labels), labels[self.labels]
        order = np.argsort(np.concatenate(heights), kind="stable")
        self._ends += np.concatenate(ends)[order].tolist()
        return parts, np.concatenate(heights)[order]

    def linkage(self, heights: Floats) -> Floats:
        m = len(self.labels)
        parents, children = list(range(2 * m)), []
        for node, ends in enumerate(self._ends, m):
            for end in ends:
                while parents[end] != end:
                    parents[end] = parents[parents[end]]
                    end = parents[end]
                parents[end] = node
                children.append(end)
        return linkage(np.array(children, np.intp), heights, m)


def _first_choices(first: Indices, second: Indices, heights: Floats, allowed: Indices) -> Indices:
    """The pairs that both sides rank lowest, and the lowest twentieth that one side does.

    The latter keep a hub from taking a round for each of its neighbours. They make no cycle.
    """
    if not allowed.size:
        return allowed
    ends, places = np.concatenate([first[allowed], second[allowed]]), np.tile(allowed, 2)
    count = ends.max() + 1
    is_lowest = -heights[places] == largest(-heights[places], ends, count)[ends]
    choices = np.full(count, len(heights))
    np.minimum.at(choices, ends[is_lowest], places[is_lowest])
    chosen, votes = np.unique(choices[choices < len(heights)], return_counts=True)
    votes[np.argsort(heights[chosen], kind="stable")[: len(chosen) // 20]] = 2
    return np.asarray(chosen[votes == 2])


def largest(values: Floats, labels: Indices, count: int) -> Floats:
    """The largest of each label's values."""
    tops = np.full(count, -np.inf)
    np.maximum.at(tops, labels, values)
    return tops
