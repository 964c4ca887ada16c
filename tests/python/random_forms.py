"""Seeded data in each form that users hold it in, and the distances that it stands for."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.spatial.distance import cdist, squareform

import affinityprop as ap

POINTS = ["plane", "plane", "space", "cosine", "cdist", "jaccard", "hamming", "gower", "strings"]
MATRICES = ["square", "condensed", "triangle", "graph", "pairs", "networkx"]


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def one_of(self, values):
        return values[self.random.integers(len(values))]

    def chance(self, probability):
        return self.random.random() < probability


class RandomForm(Dice):
    """`rows(index)` is the data; a matrix has all its rows or none.

    Under "precomputed", a similarity is `top` minus the distance.
    """

    def __init__(self, seed, n):
        super().__init__([seed, n])
        self.n, self.top, self.names = n, 0, None
        self.kind = self.one_of(POINTS + MATRICES)
        self.has_points = self.kind in POINTS
        self.shape = self.one_of(["normal", "blobs", "far clumps", "ties", "copies", "one crowd"])
        getattr(self, f"_{self.kind}")()
        self.is_similarity = self.affinity == "precomputed"
        self.options = {"affinity": self.affinity}
        self.power = 1 if self.is_similarity else self.one_of([1, 1, 2, 0.5])
        if not self.is_similarity:
            self.options["power"] = self.power

    def rows(self, index=slice(None)):
        return self._wrap(self._values[index]) if self.has_points else self._values

    def _points(self, dimensions):
        random, n = self.random, self.n
        points, clump = random.normal(size=(n, dimensions)), random.integers(5, size=n)
        centres = random.normal(size=(5, dimensions))[clump]
        if self.shape == "blobs":
            return 0.3 * points + centres
        if self.shape == "far clumps":
            return points * 0.3 ** clump[:, None] + centres * (2 if n < 20 else 1000)
        if self.shape == "copies":
            return points[random.integers(2 + n // 3, size=n)]
        if self.shape == "one crowd":
            points[clump < 3] = points[0]
        return np.round(1.5 * points) if self.shape == "ties" else points

    def _numbers(self, values, affinity, metric=None, wraps=(sparse.csr_array,)):
        self._values, self.affinity = values, affinity
        self.distances = cdist(values, values, metric or affinity)
        self._wrap = self.one_of([np.asarray, pd.DataFrame, _polars, *wraps])

    def _plane(self):
        self._numbers(self._points(2), "euclidean")

    def _space(self):
        metric = self.one_of([("euclidean", None), ("manhattan", "cityblock")])
        self._numbers(self._points(self.one_of([1, 3, 12])), *metric)

    def _cosine(self):
        points = self._points(6) + 0.1
        self._numbers(points, "cosine")
        # Near-parallel rows lose their digits in 1 - cosine.
        units = points / np.linalg.norm(points, axis=1, keepdims=True)
        self.distances = cdist(units, units, "sqeuclidean") / 2

    def _cdist(self):
        self._numbers(self._points(3), self.one_of(["chebyshev", "canberra"]), wraps=())

    def _jaccard(self):
        bits = np.sin(self._points(self.one_of([6, 70]))) > 0.3
        self._numbers(bits, "jaccard", wraps=(sparse.csr_array, _sets))

    def _hamming(self):
        codes = np.floor(self._points(self.one_of([4, 20]))) % self.one_of([2, 4])
        self._numbers(codes.astype(int), "hamming", wraps=(sparse.csr_array, _words))

    def _gower(self):
        values = self._points(4)
        values[:, 3] = np.floor(values[:, 3]) % 3
        # The first rows span the ranges, so that a first fit on part of the rows learns them.
        values[:2, :3] = values[:, :3].min(axis=0) - 1, values[:, :3].max(axis=0)
        spans = values[1] - values[0]
        values[2:, 0][self.random.random(self.n - 2) < self.one_of([0, 0.2])] = np.nan
        gaps = [abs(values[:, j, None] - values[:, j]) for j in range(4)]
        total = np.nan_to_num(gaps[0] / spans[0]) + gaps[1] / spans[1] + gaps[2] / spans[2]
        self.distances = (total + (gaps[3] > 0)) / (4 - np.isnan(gaps[0]))
        table = self.one_of([pd.DataFrame, pl.DataFrame])
        self._values, self.affinity = values, "gower"
        self._wrap = lambda rows: table(
            {"a": rows[:, 0], "b": rows[:, 1], "c": rows[:, 2], "kind": _words(rows[:, 3:])}
        )

    def _strings(self):
        words = [word.replace("a", "") for word in _words(np.floor(self._points(7)) % 4)]
        self._values, self.affinity = np.array(words, object), "levenshtein"
        self._wrap = self.one_of([list, pd.Series, lambda rows: pl.Series(list(rows))])
        self.distances = -ap.similarity.negative_distance(words, metric="levenshtein", power=1)

    def _matrix(self, affinities=("distances", "precomputed"), neighbours=None):
        points = self._points(self.one_of([2, 5]))
        self.distances, self.affinity = cdist(points, points), self.one_of(affinities)
        if neighbours:
            nearest = np.argsort(self.distances, axis=1, kind="stable")[:, :neighbours]
            is_link = np.eye(self.n, dtype=bool)
            np.put_along_axis(is_link, nearest, True, axis=1)
            self.distances[~(is_link | is_link.T)] = np.inf
        if self.affinity == "distances":
            return self.distances.copy()
        self.top = self.one_of([0, 3])
        return self.top - self.distances

    def _square(self):
        matrix = self._matrix(neighbours=self.one_of([None, None, 2 + self.n // 4]))
        self._values = self.one_of([np.asarray, np.asfortranarray, pd.DataFrame, _polars])(matrix)

    def _condensed(self):
        self._values = squareform(self._matrix(["distances"]), checks=False)

    def _triangle(self):
        is_kept = np.tri(self.n, dtype=bool)
        self._values = np.where(self.one_of([is_kept, is_kept.T]), self._matrix(), np.nan)

    def _links(self):
        """Rows, columns and values, with each point's link to itself."""
        matrix = self._matrix(neighbours=min(2 + self.n // 4, self.one_of([8, 30])))
        rows, columns = np.nonzero(np.isfinite(matrix))
        return rows, columns, matrix[rows, columns]

    def _graph(self):
        rows, columns, values = self._links()
        self._values = sparse.coo_array((values, (rows, columns)), (self.n, self.n))

    def _pairs(self):
        rows, columns, values = self._links()
        self.names, half = 10 + 3 * np.arange(self.n), rows <= columns
        table = {"a": self.names[rows[half]], "b": self.names[columns[half]], "c": values[half]}
        self._values = ap.similarity.from_pairs(
            self.one_of([pd.DataFrame, pl.DataFrame])(table), distances=self.affinity == "distances"
        )
        self.affinity = "precomputed"

    def _networkx(self):
        rows, columns, values = self._links()
        self.names = np.array([f"node {i}" for i in range(self.n)])
        self._values = self.one_of([nx.Graph, nx.DiGraph])()
        self._values.add_nodes_from(self.names.tolist())
        self._values.add_weighted_edges_from(
            zip(self.names[rows].tolist(), self.names[columns].tolist(), values, strict=True)
        )


def _polars(rows):
    return pl.DataFrame(rows, orient="row")


def _sets(bits):
    return [set(np.flatnonzero(row).tolist()) for row in bits]


def _words(codes):
    return ["".join("abcd"[int(code)] for code in row) for row in codes]
