"""Chooses which towns get a depot. cpp/facilities.cpp solves the same problem.

A depot costs money to open, and a delivery costs demand times distance. No truck goes farther than
its range, so the similarities are sparse.
"""

import numpy as np
from scipy.spatial import KDTree

import affinityprop as ap

TRUCK_RANGE = 150

town = np.arange(400)
places = KDTree(np.column_stack([town**2 * 37 % 1009, town**3 * 11 % 1013]))
demand = 1 + town % 5
opening_cost = 2000 + 100 * (town % 7)

distances = places.sparse_distance_matrix(places, TRUCK_RANGE)
result = ap.cluster(
    -distances.tocoo(),
    affinity="precomputed",
    preference=-opening_cost,
    sample_weight=demand,
    refine="swap",
)
print("depots:", *result.exemplars)
print(f"total cost: {-result.net_similarity:.2f}")
