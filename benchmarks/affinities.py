"""Each affinity in one call, against building its matrix and running scikit-learn on that.

--data adds places (airports.npz) and words (words_sgb.txt); without it both are generated.
"""

import importlib
import re
import warnings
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


def compare(name, data, affinity, build, with_peer: bool) -> list[object]:
    seconds, ours = harness.timed(lambda: ap.cluster(data, affinity=affinity))
    row = [name, len(ours.labels), ours.n_clusters, ours.converged, seconds]
    if not with_peer:
        return row
    peer = AffinityPropagation(affinity="precomputed", **harness.SKLEARN_SETTINGS)
    peer_seconds, _ = harness.timed(lambda: peer.fit(build(data)), repeats=1)
    agreement = adjusted_rand_score(ours.labels, peer.labels_)
    return [*row, peer_seconds, peer.n_iter_, round(peer_seconds / seconds), agreement]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--points", type=int, default=5000)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    parser.add_argument("--no-peer", action="store_true", help="time affinityprop alone")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["affinity", "points", "clusters", "converged", "seconds"]
    if not arguments.no_peer:
        header += ["scikit-learn, seconds", "its iterations", "speed-up", "adjusted Rand index"]
    chosen = (case for case in cases(arguments.points, arguments.data) if arguments.only in case[0])
    harness.table(header, (compare(*case, not arguments.no_peer) for case in chosen))


if __name__ == "__main__":
    main()
