"""Exact Affinity Propagation that converges, needs no n x n memory, and is fast."""

from ._cluster import cluster
from ._result import Clustering

__all__ = ["Clustering", "cluster"]
