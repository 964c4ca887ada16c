"""Exact Affinity Propagation that converges, needs no n x n memory, and is fast."""

from . import plot, similarity
from ._cluster import cluster
from ._estimator import AffinityPropagation, affinity_propagation
from ._group_estimator import ExemplarGroups
from ._groups import Grouping, groups
from ._hierarchy import Hierarchy, hierarchy
from ._preferences import preference_path, preference_range
from ._result import Clustering

__all__ = [
    "AffinityPropagation",
    "Clustering",
    "ExemplarGroups",
    "Grouping",
    "Hierarchy",
    "affinity_propagation",
    "cluster",
    "groups",
    "hierarchy",
    "plot",
    "preference_path",
    "preference_range",
    "similarity",
]
