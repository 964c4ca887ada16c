"""Chooses where to open depots. cpp/facilities.cpp solves the same problems.

A delivery costs demand times distance, and no truck goes farther than its range.
"""

import numpy as np

import affinityprop as ap

TRUCK_RANGE = 300

town, site = np.arange(400), np.arange(60)
towns = np.column_stack([town**2 * 37 % 1009, town**3 * 11 % 1013])
sites = np.column_stack([site**2 * 53 % 997, site**3 * 29 % 991])
demand = 1 + town % 5
opening_cost = 2000 + 100 * (site % 7)


def show(title: str, result: ap.Clustering) -> None:
    print(f"{title}:", *result.exemplars, f"(net similarity {result.net_similarity:.2f})")


show("central towns", ap.cluster(towns))
show("five central towns", ap.cluster(towns, n_clusters=5))

# The first two depots exist already.
rules = ap.Constraints(fixed=[0, 1], max_distance=TRUCK_RANGE)
result = ap.choose_sites(
    towns, sites, power=1, opening_cost=opening_cost, sample_weight=demand, constraints=rules
)
show("depots", result)
