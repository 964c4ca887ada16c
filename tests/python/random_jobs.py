"""Seeded calls with every kind of data and option, and the similarities that they stand for."""

import numpy as np
from oracle import as_graph
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap

SHAPES = ["normal", "clumps", "grid", "copies", "outliers", "line", "shifted", "decades"]
AFFINITIES = ["euclidean"] * 4 + ["manhattan", "cosine", "correlation", "callable"]
MATRICES = ["distances", "kernel", "asymmetric", "integers", "penalised"]


class RandomJob:
    """`data` and `options` for `cluster`, with the float64 `matrix` and `weights` they mean."""

    def __init__(self, seed, n=None):
        self._random = np.random.default_rng(seed)
        self.n = n or int(self._random.integers(1, self._one_of([5, 12, 12, 60, 60, 330])))
        self.options = {"random_state": seed, "n_threads": self._one_of([None, 1, 2])}
        self.dtype = self._one_of([np.float64, np.float64, np.float32])
        extreme = 1e12 if self.dtype is np.float32 else 1e100
        self._scale = self._one_of([1, 1, 1, 1 / extreme, extreme])
        self._make_points() if self._chance(0.55) else self._make_matrix()
        self._choose_weights()
        self._choose_preference()
        self._choose_settings()

    def keep_only(self, *names):
        self.options = {name: value for name, value in self.options.items() if name in names}
        self.weights = self.options.get("sample_weight", np.ones(self.n))

    def _one_of(self, values):
        return values[self._random.integers(len(values))]

    def _chance(self, probability):
        return self._random.random() < probability

    def _points(self, dimensions):
        random, n, shape = self._random, self.n, self._one_of(SHAPES)
        points = random.normal(size=(n, dimensions))
        if shape == "clumps":
            clump = random.integers(4, size=n)
            points = (
                points * 0.01 ** clump[:, None] + 5 * random.normal(size=(4, dimensions))[clump]
            )
        elif shape == "grid":
            points = np.round(points)
        elif shape == "copies":
            points = points[random.integers(1 + n // 3, size=n)]
        elif shape == "outliers":
            points[random.random(n) < 0.05] *= 1e5
        elif shape == "line":
            points = np.arange(n)[:, None] * np.ones(dimensions)
        elif shape == "shifted":
            points += 1e4
        elif shape == "decades":
            points *= 10 ** random.uniform(-3, 3, (n, 1))
        return points

    def _laid_out(self, array):
        layout = self._random.integers(4)
        if layout == 0:
            return np.asfortranarray(array)
        if layout == 1:
            return np.repeat(array[::-1], 3, axis=1)[::-1, ::3]
        return array

    def _make_points(self):
        affinity, dimensions = self._one_of(AFFINITIES), self._one_of([1, 2, 2, 3, 5, 9, 17, 40])
        points = (self._scale * self._points(dimensions)).astype(self.dtype)
        self.data, points = self._laid_out(points), points.astype(float)
        self.options["affinity"] = affinity
        if affinity == "callable":
            self.options["affinity"] = lambda A, B: -cdist(A, B, "chebyshev")
            self.matrix = -cdist(points, points, "chebyshev")
            return
        if self._chance(0.15):
            self.data = sparse.csr_array(self.data)
        power = self.options["power"] = self._one_of([None, None, 0.5, 1, 2])
        power = power or (2 if affinity == "euclidean" else 1)
        if affinity in ("euclidean", "manhattan"):
            self.matrix = -(
                cdist(points, points, affinity.replace("manhattan", "cityblock")) ** power
            )
        else:
            # Near-parallel rows lose their digits in any other formula.
            self.matrix = -(
                (-ap.similarity.negative_distance(self.data, metric=affinity, power=1)) ** power
            )

    def _make_matrix(self):
        random, n, kind = self._random, self.n, self._one_of(MATRICES)
        points = self._points(self._one_of([1, 2, 8]))
        matrix = -cdist(points, points, "sqeuclidean")
        if kind == "kernel":
            matrix = np.exp(matrix / 4)
        elif kind == "asymmetric":
            matrix = random.normal(size=(n, n))
        elif kind == "integers":
            matrix = -random.integers(4, size=(n, n)).astype(float)
        elif kind == "penalised":
            matrix = np.where(matrix < np.median(matrix), 1e6 * matrix.min(), matrix)
        if kind in ("asymmetric", "integers"):
            np.fill_diagonal(matrix, matrix.max())
        matrix = (self._scale * matrix).astype(self.dtype)
        if self._chance(0.4):
            matrix[(random.random((n, n)) < random.random()) & ~np.eye(n, dtype=bool)] = -np.inf
        self.data, self.matrix = self._laid_out(matrix), matrix.astype(float)
        self.options["affinity"] = "precomputed"
        if self._chance(0.3):
            diagonal = sparse.coo_array((matrix.diagonal(), np.diag_indices(n)), (n, n))
            links = sparse.coo_array(as_graph(matrix))
            parts = [
                np.r_[getattr(links, part), getattr(diagonal, part)]
                for part in ("data", "row", "col")
            ]
            self.data = sparse.coo_array((parts[0], parts[1:]), (n, n)).asformat(
                self._one_of(["csr", "csc", "coo"])
            )

    def _choose_weights(self):
        self.weights = np.ones(self.n)
        if self._chance(0.3):
            whole = self._random.integers(0, 5, self.n).astype(float)
            self.weights = self._one_of([whole, 10 ** self._random.uniform(-2, 2, self.n)])
            self.weights[0] += 1
            self.options["sample_weight"] = self.weights

    def _choose_preference(self):
        random, finite = self._random, self.matrix[self.matrix > -np.inf]
        low = self._one_of([np.median(finite), finite.min(), finite.min() - 30 * np.ptp(finite)])
        own = low - random.random(self.n) * abs(low)
        barred = np.where((random.random(self.n) < 0.5) & (np.arange(self.n) > 0), -np.inf, own)
        self.options |= self._one_of(
            [
                {},
                {},
                {},
                {"preference": low},
                {"preference": own},
                {"preference": barred},
                {"preference_quantile": self._one_of([0, 0.1, 0.9, 1])},
                {"n_clusters": int(random.integers(1, 2 + self.n // 3))},
            ]
        )

    def _choose_settings(self):
        dense_only = [
            {"keep_messages": True},
            {"convergence": "criterion"},
            {"assign": "criterion"},
        ]
        engines = [{}, {}, {"engine": "pruned"}, {"engine": "pruned"}, {"engine": "dense"}]
        self.options |= self._one_of(engines + dense_only * (self.n < 60))
        for name, values in {
            "damping": [0, 0.5, 0.8],
            "convergence": ["exemplars"],
            "convergence_iter": [1, 15],
            "max_iter": [1, 3, 40],
            "refine": [None] if "assign" in self.options else [None, "swap", "swap"],
            "certify": [True],
            "candidates": [0.3, 7],
        }.items():
            if self._chance(0.18):
                self.options[name] = self._one_of(values)
        if "candidates" in self.options:
            self.options["sweeps"] = self._one_of([1, 2])
