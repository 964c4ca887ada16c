"""Small problems under random combinations of rules, and their answers by enumeration."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import affinityprop as ap

# Far above any real cost, and still leaves the costs their digits.
BARRED = 1e6


class RuledJob:
    def __init__(self, seed):
        generator = np.random.default_rng(seed)

        def sometimes(chance):
            return generator.random() < chance

        self.has_sites = sometimes(0.3)
        self.n = n = int(generator.integers(6, 10))
        self.points = generator.normal(size=(n, 2))
        self.sites = generator.normal(size=(6, 2)) if self.has_sites else self.points
        if sometimes(0.25):
            self.points, self.sites = np.round(self.points), np.round(self.sites)
        self.m = m = len(self.sites)
        self.form = generator.choice(["points", "matrix", "graph"])
        self.distances = cdist(self.points, self.sites)
        if self.form != "points" and sometimes(0.5):
            self.distances *= generator.uniform(0.5, 1.5, (n, m))
            if sometimes(0.5):
                self.distances[(generator.random((n, m)) < 0.2) & (self.distances > 0)] = np.inf
        self.weights = generator.uniform(0.3, 3, n) if sometimes(0.3) else np.ones(n)
        if sometimes(0.15):
            self.weights[generator.integers(n)] = 0

        limit = generator.uniform(0.8, 2.2) if sometimes(0.55) else None
        has_sizes = sometimes(0.4)
        self.rules = ap.Constraints(
            fixed=generator.choice(m, generator.integers(1, 3), False) if sometimes(0.4) else (),
            max_distance=limit,
            outliers=bool(limit and sometimes(0.4)),
            min_size=int(generator.integers(2, 4)) if has_sizes and sometimes(0.6) else None,
            max_size=int(generator.integers(3, 6)) if has_sizes and sometimes(0.6) else None,
        )
        self.has_sizes = bool(self.rules.min_size or self.rules.max_size)
        self.count = self.prices = None
        self.is_fewest = bool(limit and sometimes(0.35))
        if not self.is_fewest and sometimes(0.5):
            self.count = int(generator.integers(2, 5))
        elif not self.is_fewest:
            self.prices = generator.uniform(0.5, 4, m if sometimes(0.5) else ()) * np.ones(m)
        self.allowed = np.ones(m, bool) if self.has_sites else self.weights > 0
        self.candidates = None
        if not self.has_sites and sometimes(0.2):
            self.candidates = generator.choice(n, 5, False)
            self.allowed &= np.isin(np.arange(n), self.candidates)
        self.allowed[list(self.rules.fixed)] = True

    def run(self, **options):
        options |= {"power": 1, "sample_weight": self.weights, "constraints": self.rules}
        data, sites = self.points, self.sites
        if self.form != "points":
            data, sites, options["affinity"] = self.distances, None, "distances"
        if self.form == "graph":
            links = np.nonzero(data < np.inf)
            data = sparse.csr_array((data[links], links), data.shape)
        if self.has_sites:
            return ap.choose_sites(
                data, sites, n_sites=self.count, opening_cost=self.prices, **options
            )
        preference = None if self.prices is None else -self.prices
        return ap.cluster(
            data,
            preference=preference,
            n_clusters=self.count,
            candidates=self.candidates,
            **options,
        )

    @property
    def is_link(self):
        return (self.distances <= (self.rules.max_distance or np.inf)) & (self.distances < np.inf)

    def may_stay_out(self):
        if not (self.rules.outliers and self.is_fewest):
            return np.full(self.n, self.rules.outliers)
        links = self.is_link & self.allowed
        if not self.has_sites:
            np.fill_diagonal(links, False)
        return ~links.any(axis=1) | self.has_sizes

    def cost(self, exemplars, labels):
        """Asserts that every rule is kept."""
        rules, is_in = self.rules, labels >= 0
        assert set(rules.fixed) <= set(exemplars)
        assert self.allowed[exemplars].all()
        assert self.count in (None, len(exemplars))
        assert self.may_stay_out()[~is_in].all()
        assert self.is_link[is_in, exemplars[labels[is_in]]].all()
        assert self.has_sites or (labels[exemplars] == np.arange(len(exemplars))).all()
        sizes = np.bincount(labels[is_in], minlength=len(exemplars))
        assert np.array_equal(sizes, sizes.clip(rules.min_size or 0, rules.max_size))
        lengths = np.full(self.n, rules.max_distance or 0.0)
        lengths[is_in] = self.distances[is_in, exemplars[labels[is_in]]]
        return self.weights @ lengths + (0 if self.prices is None else self.prices[exemplars].sum())

    def _cheapest_with(self, exemplars):
        """Each cluster has a row of seats, of which the first must be taken."""
        rules, n = self.rules, self.n
        least, most = rules.min_size or 0, rules.max_size or n
        costs = np.where(self.is_link, self.distances, 0) * self.weights[:, None]
        costs = np.where(self.is_link, costs, BARRED)[:, exemplars]
        outside = np.where(self.may_stay_out(), self.weights * (rules.max_distance or 0), BARRED)
        if not self.has_sites:
            costs[exemplars] = np.where(np.eye(len(exemplars)), 0, BARRED)
            outside[exemplars] = BARRED
        bonus = np.tile(np.arange(most) < least, len(exemplars)) * (BARRED / 100)
        seats = np.hstack([np.repeat(costs, most, axis=1) - bonus, np.tile(outside[:, None], n)])
        total = seats[linear_sum_assignment(seats)].sum() + bonus.sum()
        total += 0 if self.prices is None else self.prices[exemplars].sum()
        return total if total < BARRED / 200 else np.inf

    def optimum(self, count=None):
        """The least cost and its count: of this `count`, or of the one that the job asks for."""
        fixed = list(self.rules.fixed)
        free = [k for k in np.flatnonzero(self.allowed) if k not in fixed]
        best = np.inf, None
        for size in range(len(fixed), len(fixed) + len(free) + 1):
            if (self.count if count is None else count) not in (None, size):
                continue
            for others in combinations(free, size - len(fixed)):
                cost = self._cheapest_with(np.array([*fixed, *others], int))
                best = (cost, size) if cost < best[0] else best
            if self.is_fewest and best[0] < np.inf:
                break
        return best
