"""Joins fine clusters into one tree, in which the merges up to a height of 1 make the groups."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from . import _core
from ._borders import LEAST_SEPARATION, Borders, borders
from ._communities import communities, contracted, cross_sections, within
from ._neighborhoods import Neighborhoods
from ._tree import Forest
from ._types import Floats, Indices

# Borders up to this separation are closed if all the others are twice as sharp.
_DOUBTFUL = 2
# The sharpest border among n featureless points seldom passes 1 by this over the root of n.
_SAMPLING_ERROR = 9


def join(
    near: Neighborhoods,
    lengths: Floats,
    clusters: Indices,
    exemplars: Indices,
    similarity: _core.Similarity,
    runtime: _core.Runtime,
    generator: np.random.Generator,
) -> tuple[Floats, int]:
    """The tree over the clusters, which label the points, and the number of groups."""
    forest = Forest(len(exemplars))
    heights: Floats = np.empty(0)
    n_groups = len(exemplars)
    if near.strengths.any():
        heights, n_groups = _along_links(forest, near, lengths, clusters, generator)
    # A component is where its largest cluster is.
    largest_first = np.argsort(-np.bincount(clusters), kind="stable")
    leaders = largest_first[np.unique(forest.labels[largest_first], return_index=True)[1]]
    _, gaps = forest.grow(_Apart(exemplars[leaders], similarity, runtime))
    steps = np.linspace(1.25, 1.5, len(gaps)) * heights.max(initial=1)
    return forest.linkage(np.concatenate([heights, steps])), n_groups


def _along_links(
    forest: Forest,
    near: Neighborhoods,
    lengths: Floats,
    clusters: Indices,
    generator: np.random.Generator,
) -> tuple[Floats, int]:
    links = near.graph(near.strengths)
    links = links + links.T
    graph = contracted(links, clusters)
    _, inner = forest.grow(_Linked(within(graph, communities(graph, generator)), graph.sum(axis=1)))

    labels = forest.labels[clusters]
    parts = borders(near, lengths, labels, cross_sections(links, labels, generator))
    level = _level_of_cut(parts)
    groups, joined = forest.grow(parts, level)

    is_tiny = groups.sizes <= groups.few
    is_tiny[groups.first] = is_tiny[groups.second] = False
    rest, pooled = forest.grow(_TinyComponents(groups, np.flatnonzero(is_tiny)))
    _, divided = forest.grow(rest.parts)

    inner *= LEAST_SEPARATION / 2 / inner.max(initial=1e-300)
    heights = np.concatenate([inner / level, joined / level, pooled, np.log2(1 + divided / level)])
    return np.maximum.accumulate(heights), len(groups.sizes)


def _level_of_cut(parts: Borders) -> float:
    """1, unless the borders just above it are doubtful."""
    components, separations = Forest(len(parts.sizes)).grow(parts)
    is_connected = np.count_nonzero(components.sizes > parts.few) <= 1
    chance = 1 + _SAMPLING_ERROR / math.sqrt(parts.sizes.sum())
    if is_connected and separations.max(initial=0) < chance:
        return chance
    is_gap = np.append(separations, 0 if is_connected else np.inf)[1:] > 2 * separations
    return float(separations.max(where=is_gap & (separations < _DOUBTFUL), initial=1))


@dataclass(frozen=True)
class _Linked:
    """Average linkage: those merge first that have the most links for their volumes."""

    graph: sparse.csr_array
    volumes: Floats

    def pairs(self) -> tuple[Indices, Indices, Floats]:
        links = sparse.triu(self.graph, 1)
        return links.row, links.col, self.volumes[links.row] * self.volumes[links.col] / links.data

    def merged(self, labels: Indices) -> _Linked:
        return _Linked(
            contracted(self.graph, labels), np.bincount(labels, self.volumes).astype(float)
        )


@dataclass(frozen=True)
class _TinyComponents:
    """A graph's tiny components merge right above the cut, so that they do not use up a count."""

    parts: Borders
    tiny: Indices

    def pairs(self) -> tuple[Indices, Indices, Floats]:
        return self.tiny[:-1:2], self.tiny[1::2], np.full(len(self.tiny) // 2, 1.001)

    def merged(self, labels: Indices) -> _TinyComponents:
        return _TinyComponents(self.parts.merged(labels), np.unique(labels[self.tiny]))


@dataclass(frozen=True)
class _Apart:
    """Parts that no neighbour links merge by the similarity of an exemplar of each."""

    exemplars: Indices
    similarity: _core.Similarity
    runtime: _core.Runtime

    def pairs(self) -> tuple[Indices, Indices, Floats]:
        found, best = _core.nearest(
            self.similarity, self.exemplars, self.exemplars, 1, self.runtime
        )
        order = np.argsort(-best[:, 0], kind="stable")[: np.count_nonzero(found >= 0)]
        ends = np.sort([order, found[order, 0]], axis=0)
        (first, second), once = np.unique(ends, axis=1, return_index=True)
        return first, second, -best[order[once], 0]

    def merged(self, labels: Indices) -> _Apart:
        kept = np.unique(labels, return_index=True)[1]
        return _Apart(self.exemplars[kept], self.similarity, self.runtime)
