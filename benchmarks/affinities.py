"""Each affinity in one call, against building its matrix and running scikit-learn on that.

--data adds places (airports.npz) and words (words_sgb.txt); without it both are generated.
"""

import importlib
import re
import warnings
from functools import cache
from pathlib import Path

import harness
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist as string_distances
from sklearn.cluster import AffinityPropagation
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import affinityprop as ap


def sentences() -> list[str]:
    """The first lines of the installed scientific libraries' docstrings."""
    found = set()
    for library in ("numpy", "scipy", "sklearn", "pandas", "matplotlib"):
        for path in Path(importlib.import_module(library).__path__[0]).rglob("*.py"):
            source = path.read_text(errors="ignore")
            found.update(re.findall(r':\n\s+r?"""\s*([A-Z][^\n"]{30,160}\.)', source))
    return sorted(found)


def chebyshev(A, B):
    return -pairwise_distances(A, B, metric="chebyshev")


def cases(n: int, folder: Path | None):
    """A name, the data, our affinity, and the usual way to build its matrix."""
    generator = np.random.default_rng(0)

    def some(rows):
        return np.asarray(rows)[np.sort(generator.permutation(len(rows))[:n])]

    def minus(metric):
        return lambda data: -pairwise_distances(data, metric=metric)

    def kilometres(places):
        return 6371.0088 * minus("haversine")(np.radians(places))

    def edits(words):
        return -string_distances(words, words, scorer=Levenshtein.distance, dtype=float, workers=-1)

    text = some(sentences())
    blobs = make_blobs(n, 32, centers=50, cluster_std=4, random_state=0)[0]
    if folder:
        places = some(harness.points("airports", folder))
        words = some((folder / "words_sgb.txt").read_text().split())
    else:
        places, words = harness.planar(n) - 50, some(sorted(set(" ".join(text).split())))
    yield "cosine, 384 dimensions", harness.embeddings(n), "cosine", minus("cosine")
    yield "correlation, 32 dimensions", blobs, "correlation", minus("correlation")
    yield "manhattan, 32 dimensions", blobs, "manhattan", minus("manhattan")
    yield "haversine", places, "haversine", kilometres
    yield "sparse TF-IDF, cosine", TfidfVectorizer().fit_transform(text), "cosine", minus("cosine")
    yield "levenshtein", words.tolist(), "levenshtein", edits
    yield "callable, 32 dimensions", blobs, chebyshev, minus("chebyshev")


@cache
def peer_iteration(n: int, dtype: np.dtype) -> float:
    """The seconds of one iteration of scikit-learn, which does the same work whatever the data."""
    matrix = -pairwise_distances(harness.planar(n)).astype(dtype)

    def seconds(limit: int) -> float:
        settings = harness.SKLEARN_SETTINGS | {"max_iter": limit}
        peer = AffinityPropagation(affinity="precomputed", **settings)
        return harness.timed(lambda: peer.fit(matrix), repeats=1)[0]

    start = seconds(1)
    return (seconds(81) - start) / 80


def compare(name, data, affinity, build) -> list[object]:
    seconds, ours = harness.timed(lambda: ap.cluster(data, affinity=affinity))
    building, matrix = harness.timed(lambda: build(data), repeats=1)
    expected = ap.cluster(matrix, affinity="precomputed")
    agreement = adjusted_rand_score(ours.labels, expected.labels)
    # These settings count iterations as scikit-learn does. It is never charged more than we ran.
    textbook = {"convergence": "exemplars", "max_iter": ours.n_iter, "damping": 0.9}
    iterations = ap.cluster(matrix, affinity="precomputed", **textbook).n_iter
    theirs = building + iterations * peer_iteration(len(matrix), matrix.dtype)
    row = [name, ours.n_clusters, ours.converged, f"{agreement:.3f}", seconds]
    return [*row, iterations, theirs, round(theirs / seconds)]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--points", type=int, default=5000)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of cases' names")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["affinity", "clusters", "converged", "adjusted Rand index with its matrix", "ours, s"]
    header += ["peer's iterations", "peer, s (extrapolated)", "ratio"]
    every = cases(arguments.points, arguments.data)
    chosen = (case for case in every if case[0].startswith(tuple(arguments.only)))
    harness.table(header, (compare(*case) for case in chosen))


if __name__ == "__main__":
    main()
