"""Exact Affinity Propagation that converges, needs no n x n memory, and is fast."""

from . import similarity
from ._cluster import cluster
from ._constraints import Constraints
from ._groups import Grouping, groups
from ._hierarchy import Hierarchy, hierarchy
from ._preferences import preference_path, preference_range
from ._result import Clustering
from ._sites import choose_sites
lazy from . import plot
lazy from ._estimator import AffinityPropagation, affinity_propagation
lazy from ._group_estimator import ExemplarGroups

__all__ = [
    "AffinityPropagation",
    "Clustering",
    "Constraints",
    "ExemplarGroups",
    "Grouping",
    "Hierarchy",
    "affinity_propagation",
    "choose_sites",
    "cluster",
    "groups",
    "hierarchy",
    "plot",
    "preference_path",
    "preference_range",
    "similarity",
]
