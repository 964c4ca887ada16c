"""`groups` beside HDBSCAN, Leiden and EVoC: the adjusted Rand index, and the time.

The peers need `pip install igraph leidenalg fast_hdbscan evoc`. Their noise counts as one cluster.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import parser, points, table, timed
from sklearn import datasets
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import affinityprop as ap

# A name, the points, and the accepted labellings, in which 0 marks noise.
type Labelled = tuple[str, np.ndarray, np.ndarray]


def affinity(X: np.ndarray) -> str:
    return "cosine" if X.shape[1] == 384 else "euclidean"


def least_size(X: np.ndarray) -> int:
    return int(np.clip(len(X) // 100, 5, 100))


def leiden(X: np.ndarray) -> np.ndarray:
    import igraph
    import leidenalg

    links = np.column_stack(kneighbors_graph(X, 15).nonzero())
    graph = igraph.Graph(len(X), links).simplify()
    found = leidenalg.find_partition(graph, leidenalg.ModularityVertexPartition, seed=0)
    return np.array(found.membership)


def fast_hdbscan(X: np.ndarray) -> np.ndarray:
    import fast_hdbscan

    return fast_hdbscan.HDBSCAN(min_cluster_size=least_size(X)).fit_predict(X)


def evoc(X: np.ndarray) -> np.ndarray:
    import evoc

    return evoc.EVoC(random_state=0).fit_predict(X.astype(np.float32))


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "groups": lambda X: ap.groups(X, affinity=affinity(X)).labels,
    "cluster": lambda X: ap.cluster(X, affinity=affinity(X)).labels,
    "HDBSCAN": lambda X: HDBSCAN(least_size(X), copy=True).fit_predict(X),
    "Leiden": leiden,
    "fast_hdbscan": fast_hdbscan,
    "EVoC": evoc,
}


def labelled(name: str, X: np.ndarray, y: np.ndarray) -> Labelled:
    return name, X.astype(np.float32 if X.dtype == np.float16 else float), y.reshape(1, -1) + 1


def stored(folder: Path, name: str) -> Labelled:
    file = np.load(folder / f"{name}.npz")
    return labelled(name, file["X"], file["labels"].astype(int))


def shapes(folder: Path) -> Iterator[Labelled]:
    file = np.load(folder / "shapes.npz")
    for name in (key[:-2] for key in file if key.endswith("_X")):
        yield name, file[f"{name}_X"], file[f"{name}_labels"]


def digits(folder: Path) -> Iterator[Labelled]:
    yield labelled("digits", *datasets.load_digits(return_X_y=True))
    yield stored(folder, "uci_pendigits")


def texts(folder: Path) -> Iterator[Labelled]:
    for name, X, y in (stored(folder, f"text_{each}") for each in ("banking77", "stackoverflow")):
        yield name, X, y
        yield f"{name}, a third", X[::3], y[:, ::3]


def topics(folder: Path) -> Iterator[Labelled]:
    """Half of the points of some of the topics."""
    for each, counts in (("banking77", (15, 40)), ("stackoverflow", (6, 14))):
        name, X, y = stored(folder, f"text_{each}")
        for count in counts:
            rows = np.flatnonzero(np.isin(y[0], np.unique(y)[-count:]))[1::2]
            yield f"{name}, {count} topics", X[rows], y[:, rows]


def others(folder: Path) -> Iterator[Labelled]:
    """Sets that had no part in choosing the rule."""
    yield labelled("iris", *datasets.load_iris(return_X_y=True))
    X, y = datasets.load_wine(return_X_y=True)
    yield labelled("wine, standardised", X / X.std(axis=0), y)
    X, y = datasets.make_blobs(1500, random_state=170)
    yield labelled("sheared blobs", X @ [[0.6, -0.6], [-0.4, 0.8]], y)
    blobs = partial(datasets.make_blobs, random_state=170)
    yield labelled("blobs of varied width", *blobs(1500, cluster_std=[1, 2.5, 0.5]))
    yield labelled("20 blobs in 8 dimensions", *blobs(3000, 8, centers=20, cluster_std=2))
    yield stored(folder, "uci_letter")


def quality(sets: Iterator[Labelled], methods: list[str]) -> Iterator[list[object]]:
    scores = []
    for name, X, answers in sets:
        found = [METHODS[method](X) for method in methods]
        scores.append(
            [max(adjusted_rand_score(y[y > 0], f[y > 0]) for y in answers) for f in found]
        )
        yield [name, *scores[-1]]
    yield ["mean", *np.mean(scores, axis=0)]


def speed(X: np.ndarray, methods: list[str]) -> Iterator[list[object]]:
    for method in methods:
        # Compiles the peers that use Numba.
        METHODS[method](X[:2000])
        seconds, labels = timed(partial(METHODS[method], X), 3, 4)
        yield [method, seconds, len(np.unique(labels))]


if __name__ == "__main__":
    suites = {each.__name__: each for each in (shapes, digits, texts, topics, others)}
    arguments = parser(__doc__)
    arguments.add_argument("inputs", nargs="+", help=f"{', '.join(suites)}, or points to time")
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS)[:4])
    given = arguments.parse_args()
    for name in given.inputs:
        if name in suites:
            table([name, *given.methods], quality(suites[name](given.data), given.methods))
        else:
            table([name, "seconds", "groups"], speed(points(name, given.data), given.methods))
