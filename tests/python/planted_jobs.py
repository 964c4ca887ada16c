"""Random forms, rules and options together. The rules are drawn around a planted clustering."""

from dataclasses import replace

import numpy as np
from random_forms import Dice, RandomForm
from random_rules import RuledJob

import affinityprop as ap


class PlantedJob(RuledJob, Dice):
    """`distances` and `rules` are in units of cost, and `options` in the caller's.

    `planted` has the exemplars and labels of a clustering that keeps every rule. It is None where
    the rules were tightened afterwards, which is only done if enumeration can judge them.
    """

    def __init__(self, seed, n):
        Dice.__init__(self, seed)
        self.form = form = RandomForm(seed, n)
        self.has_sites = form.has_points and self.chance(0.2)
        self.m = max(3, n // 3) if self.has_sites else n
        self.n = n - self.m * self.has_sites
        self._lengths = form.distances[: self.n, -self.m :]
        self.distances = self._lengths**form.power
        self.options = form.options | {"random_state": seed, "certify": self.chance(0.6)}
        self._choose_weights()
        self._plant()
        self._choose_rules()
        self._choose_aim()
        self._choose_settings()

    def run(self, **changes):
        options = self.options | changes
        if not self.has_sites:
            return ap.cluster(self.form.rows(), **options)
        customers, sites = self.form.rows(slice(self.n)), self.form.rows(slice(self.n, None))
        return ap.choose_sites(customers, sites, **options)

    def _choose_weights(self):
        random, n = self.random, self.n
        skewed = 10 ** (random.uniform(-1, 1, n) * (1 if n < 20 else 3))
        self.weights = self.one_of([np.ones(n), np.ones(n), skewed, random.integers(4, size=n) / 2])
        self.weights[0] = 1
        self.options["sample_weight"] = self.weights
        self.allowed = np.ones(self.m, bool) if self.has_sites else self.weights > 0

    def _plant(self):
        count = self.one_of([1, 2, 2, 3, 3] if self.m < 20 else [1, 2, 2, 7, 20, self.m // 10])
        exemplars, nearest = [], np.full(self.n, np.inf)
        for k in self.random.permutation(np.flatnonzero(self.allowed)):
            is_new = self.has_sites or nearest[k] > 0
            if (len(exemplars) < count and is_new) or np.isinf(nearest[k % self.n]):
                exemplars.append(k)
                nearest = np.minimum(nearest, self._lengths[:, k])
        for i in np.flatnonzero(np.isinf(nearest)):
            self.weights[i], self.allowed[i], nearest[i] = 1, True, 0
            exemplars.append(i)
        exemplars = np.sort(exemplars)
        labels = self._lengths[:, exemplars].argmin(axis=1)
        if not self.has_sites:
            labels[exemplars] = np.arange(len(exemplars))
        self.planted = exemplars, labels

    def _choose_rules(self):
        (exemplars, labels), form, fields = self.planted, self.form, {}
        is_tightened = self.n < 20 and self.chance(0.3)
        if self.chance(0.35):
            fields["fixed"] = self.random.choice(exemplars, self.one_of([1, 2, 9]))
        limit = None
        if self.chance(0.5):
            lengths = self._lengths[np.arange(self.n), exemplars[labels]]
            fields["outliers"] = self.chance(0.4)
            share = self.one_of([0.5, 0.9]) if fields["outliers"] or is_tightened else 1
            # Clear of every distance, so that rounding decides nothing.
            limit = np.quantile(lengths, share, method="lower") * (1 + 1e-7) + 1e-7
            labels[lengths > limit] = -1
        if self.chance(0.3):
            sizes, room = np.bincount(labels + 1, minlength=len(exemplars) + 1)[1:], self.n // 50
            most = int(max(sizes.max() + room - is_tightened, 1))
            least = int(np.clip(sizes.min() - room + is_tightened, 1, most))
            both = {"min_size": least, "max_size": most}
            fields |= self.one_of([{"min_size": least}, {"max_size": most}, both])
        self.rules = ap.Constraints(**fields, max_distance=limit and limit**form.power)
        self.has_sizes = bool(self.rules.min_size or self.rules.max_size)
        given = replace(self.rules, max_distance=limit)
        if limit and form.is_similarity:
            given = replace(given, max_distance=None, min_similarity=form.top - limit)
        self.options["constraints"] = given if fields else None
        self._is_spare = ~np.isin(np.arange(self.m), exemplars)
        self._planted_count = len(exemplars)
        if is_tightened:
            self.planted = None

    def _choose_aim(self):
        random, m = self.random, self.m
        aim = self.one_of(["default", "price", "prices", "count", "count", "count and prices"])
        self.is_fewest = bool(self.rules.max_distance and aim == "default")
        if aim == "default" and self.has_sites and not self.is_fewest:
            aim = "count"
        self.count = self._planted_count if "count" in aim else None
        self.prices = None
        if "price" in aim:
            finite = self.distances[np.isfinite(self.distances)]
            usual = (finite.mean() or 1.0) * self.one_of([0.1, 1, 1, self.n / 10])
            self.prices = np.full(m, usual)
        if "prices" in aim:
            self.prices *= random.uniform(0.5, 2, m)
            self.prices[self._is_spare & (random.random(m) < self.one_of([0, 0.5]))] = np.inf
            self.allowed &= self.prices < np.inf
        prices = self.prices[0] if aim == "price" else self.prices
        if self.has_sites:
            self.options |= {"n_sites": self.count, "opening_cost": prices}
            return
        preference = None if prices is None else self.form.top - prices
        self.options |= {"n_clusters": self.count, "preference": preference}
        if self.chance(0.2):
            is_named = ~self._is_spare | (random.random(m) < self.one_of([0.05, 0.5]))
            self.options["candidates"] = np.flatnonzero(is_named)
            self.allowed &= is_named

    def _choose_settings(self):
        choices = {"refine": [None, "medoid", "swap", "swap"], "n_threads": [1, 2]}
        if not self.has_sites:
            choices |= {
                "engine": ["pruned", "dense"] if self.n < 700 else ["pruned"],
                "damping": [0.5, 0.8],
                "convergence": ["exemplars"],
                "max_iter": [1, 40],
            }
        for name, values in choices.items():
            if self.chance(0.4 if name == "refine" else 0.1):
                self.options[name] = self.one_of(values)
