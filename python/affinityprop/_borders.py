"""How sharply neighbouring sets of points are divided."""

from dataclasses import dataclass

import numpy as np

from ._neighborhoods import Neighborhoods, dimension
from ._tree import largest
from ._types import Floats, Indices

# The columns of what is summed over links. A link's weight in the density is its strength, but for
# one from an outlier.
_STRENGTH, _OVERLAP, _DENSITY_WEIGHT, _LOG_DENSITY = range(4)
# Just above the contrast that chance gives in featureless data, times its dimension's power.
_CHANCE = 15.0
_DIMENSION_POWER = 0.75
# The separation of a part that is too small or too open to be a group.
LEAST_SEPARATION = 0.1


@dataclass(frozen=True)
class Borders:
    """Parts of a neighbour graph, and the borders between them."""

    # A row for each border: its two parts, and the sums over its links.
    first: Indices
    second: Indices
    across: Floats
    # A row for each part: the sums over its inner links, its number of points, its widest
    # cross-section, and the log density of its densest community.
    inside: Floats
    sizes: Floats
    cross_sections: Floats
    peaks: Floats
    # The contrast that divides groups, and the size that a group exceeds.
    threshold: float
    few: float

    def pairs(self) -> tuple[Indices, Indices, Floats]:
        """Each border's separation, which is above 1 between groups."""
        sides = np.stack([self.first, self.second])
        strength, overlap, density_weight, log_density = self.across.T
        outgoing = np.bincount(sides.ravel(), np.tile(strength, 2), len(self.sizes))
        volumes = 2 * self.inside[:, _STRENGTH] + outgoing
        smaller = np.where(volumes[self.first] <= volumes[self.second], *sides)

        sizes, cross_sections, peaks, overlaps = (
            values[sides].min(axis=0)
            for values in (
                self.sizes,
                self.cross_sections,
                self.peaks,
                _mean(self.inside, _OVERLAP, _STRENGTH),
            )
        )
        # Judged twice by the cross-section and once by all the smaller side's borders. One point's
        # links more keep a border of very few from looking decisive.
        fewer = np.cbrt((cross_sections / (strength + 1)) ** 2 * outgoing[smaller] / strength)
        longer = np.exp(np.minimum(peaks - log_density / density_weight, 50))
        fewer_triangles = overlaps * strength / overlap
        separation = fewer * longer * fewer_triangles / self.threshold

        is_no_group = (sizes <= self.few) | (2 * outgoing > volumes)[smaller]
        pull = strength / (volumes[smaller] * np.sqrt(volumes[sides].max(axis=0)))
        forced = LEAST_SEPARATION / (1 + pull)
        return *sides, np.where(is_no_group, forced, np.maximum(separation, LEAST_SEPARATION))

    def merged(self, labels: Indices) -> Borders:
        count, first, second = int(labels.max()) + 1, labels[self.first], labels[self.second]
        first, second, across, inside = _summed(first, second, self.across, count)
        return Borders(
            first,
            second,
            across,
            inside + _totals(self.inside, labels, count),
            np.bincount(labels, self.sizes).astype(float),
            # A border that is closed becomes a cross-section.
            np.maximum(largest(self.cross_sections, labels, count), inside[:, _STRENGTH]),
            largest(self.peaks, labels, count),
            self.threshold,
            self.few,
        )


def borders(
    near: Neighborhoods, lengths: Floats, labels: Indices, cross_sections: Floats
) -> Borders:
    """The borders between the points of different labels."""
    dimensions, is_link = dimension(near, lengths), near.strengths > 0
    radii = lengths.max(axis=1)
    density_weight = near.strengths * np.minimum(1, 2 * radii[near.neighbors] / radii[:, None]) ** 2
    # By the lighter end, so that the copies of a lone point change nothing.
    log_weights = np.log(near.weights / near.weights.min())
    log_densities = np.minimum(log_weights[:, None], log_weights[near.neighbors])
    log_densities -= dimensions * np.log(lengths)
    columns = (
        near.strengths,
        near.strengths * near.overlaps,
        density_weight,
        density_weight * log_densities,
    )
    first, second, across, inside = _summed(
        np.broadcast_to(labels[:, None], is_link.shape)[is_link],
        labels[near.neighbors[is_link]],
        np.array([column[is_link] for column in columns]).T,
        len(cross_sections),
    )
    return Borders(
        first,
        second,
        across,
        inside,
        np.bincount(labels).astype(float),
        cross_sections,
        _mean(inside, _LOG_DENSITY, _DENSITY_WEIGHT),
        _CHANCE / dimensions**_DIMENSION_POWER,
        max(1, is_link.sum() / is_link[:, 0].sum() / 2),
    )


def _summed(
    first: Indices, second: Indices, sums: Floats, count: int
) -> tuple[Indices, Indices, Floats, Floats]:
    """The distinct pairs of different parts with their totals, and the total within each part."""
    crosses = first != second
    inside = _totals(sums, np.where(crosses, count, first), count + 1)[:-1]
    low, high = np.sort([first[crosses], second[crosses]], axis=0).astype(np.int64)
    keys, border = np.unique(low * count + high, return_inverse=True)
    return keys // count, keys % count, _totals(sums[crosses], border, len(keys)), inside


def _totals(sums: Floats, labels: Indices, count: int) -> Floats:
    return np.column_stack([np.bincount(labels, column, count) for column in sums.T]).astype(float)


def _mean(sums: Floats, column: int, weight: int) -> Floats:
    return sums[:, column] / np.where(sums[:, weight] > 0, sums[:, weight], np.inf)
