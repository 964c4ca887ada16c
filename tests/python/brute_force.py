"""Small random problems, and their answers by enumeration."""

from itertools import combinations

import numpy as np
from scipy import sparse

# Tiny problems with ties may oscillate; these tests are about what comes after the messages.
MAY_NOT_CONVERGE = "ignore::sklearn.exceptions.ConvergenceWarning"


class Instance:
    """By seed: symmetric or not, tied or not, with or without weights and forbidden links."""

    def __init__(self, seed, n=9):
        generator = np.random.default_rng(seed)
        self.n = n
        points = generator.normal(size=(n, 2))
        self.matrix = -((points[:, None] - points) ** 2).sum(axis=2)
        if seed & 1:
            self.matrix = generator.normal(size=(n, n)) - 1
        if seed & 2:
            self.matrix = np.round(2 * self.matrix)
        if seed & 4:
            self.matrix[generator.random((n, n)) < generator.uniform(0.2, 0.85)] = -np.inf
        # Distinct, so that no two points are merged as copies.
        np.fill_diagonal(self.matrix, 1e-3 * generator.random(n))
        self.weights = generator.uniform(0.3, 3, n) if seed & 8 else np.ones(n)
        self.preference = -generator.uniform(0.5, 6, n)
        self.data = self.matrix
        if seed & 16:
            stored = np.nonzero(self.matrix > -np.inf)
            self.data = sparse.csr_array((self.matrix[stored], stored), (n, n))
        self.options = {"affinity": "precomputed", "sample_weight": self.weights}

    def net(self, exemplars, preference):
        exemplars = list(exemplars)
        terms = self.weights * self.matrix[:, exemplars].max(axis=1)
        terms[exemplars] = (preference + (self.weights - 1) * self.matrix.diagonal())[exemplars]
        return terms.sum()

    def best(self, preference, counts=None):
        counts = counts or range(1, self.n + 1)
        return max(self.net(s, preference) for k in counts for s in combinations(range(self.n), k))

    def best_neighbour(self, exemplars, preference, swaps_only=False):
        inside = set(exemplars)
        outside = set(range(self.n)) - inside
        sets = [inside - {e} | {k} for e in inside for k in outside]
        if not swaps_only:
            sets += [inside ^ {k} for k in range(self.n)]
        return max((self.net(s, preference) for s in sets if s), default=-np.inf)


def best_net(matrix, preference, count=None):
    """The highest net similarity, over every set of exemplars or those of this size."""
    n = len(matrix)
    subsets = (np.arange(1, 2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    subsets = subsets if count is None else subsets[subsets.sum(axis=1) == count]
    served = np.where(subsets[:, None], matrix, -np.inf).max(axis=2)
    return np.where(subsets, preference, served).sum(axis=1).max()


def best_after_a_swap(matrix, exemplars):
    """The largest total similarity with one exemplar replaced. The diagonal is each row's best."""
    rests = (matrix[:, np.delete(exemplars, j)].max(axis=1) for j in range(len(exemplars)))
    return max(np.maximum(matrix, rest[:, None]).sum(axis=0).max() for rest in rests)


def blobs(n, dimensions=2, centres=8, seed=0):
    generator = np.random.default_rng(seed)
    middles = generator.uniform(-10, 10, (centres, dimensions))
    return middles[generator.integers(centres, size=n)] + generator.normal(size=(n, dimensions))


# The input of the values that the tests quote from R's apcluster 1.4.10.
R_POINTS = np.column_stack(
    [[81, 17, 18, 86, 3, 33, 62, 26, 69, 3, 45, 88], [8, 23, 80, 58, 9, 43, 47, 15, 73, 11, 39, 51]]
)
