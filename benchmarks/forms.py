"""Times fingerprints, strings, named pairs and a matrix helper, each beside its yardstick."""

from collections.abc import Iterator
from functools import partial

import harness
import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from sklearn.metrics import euclidean_distances

import affinityprop as ap

type Rows = Iterator[tuple[str, str, float, float]]


def seconds(call, *arguments, **options) -> float:
    return harness.timed(partial(call, *arguments, **options), repeats=3, patience=1.5)[0]


def fingerprints(n: int) -> np.ndarray:
    """2,048 bits: some common, some shared by a family of about 50, and some each row's own."""
    generator = np.random.default_rng(0)
    bits, rows = np.zeros((n, 2048), bool), np.arange(n)[:, None]
    families = generator.integers(2048, size=(n // 50, 40))[generator.integers(n // 50, size=n)]
    common = generator.zipf(1.3, (n, 20)) % 2048
    bits[rows, np.where(generator.random((n, 40)) < 0.8, families, 0)] = True
    bits[rows, np.hstack([common, generator.integers(2048, size=(n, 8))])] = True
    return bits


def names(n: int) -> list[str]:
    """Made-up first and last names, each in about five spellings."""
    generator = np.random.default_rng(0)
    syllables = [a + b for a in "bcdfghjklmnprstvwz" for b in ("a", "e", "i", "o", "u", "an", "er")]

    def word() -> str:
        return "".join(generator.choice(syllables, generator.integers(2, 5)))

    def misspelt(name: str) -> str:
        for at in generator.integers(len(name), size=generator.integers(1, 3)):
            name = name[:at] + chr(generator.integers(97, 123)) + name[at + generator.integers(2) :]
        return name

    people = [f"{word()} {word()}" for _ in range(n // 5)]
    return [misspelt(people[j]) for j in generator.integers(len(people), size=n)]


def jaccard(n: int = 100_000) -> Rows:
    bits = fingerprints(n)
    theirs = seconds(cdist, bits[:500], bits[:1000], "jaccard") * n**2 / (500 * 1000)
    ours = seconds(ap.cluster, bits, affinity="jaccard")
    yield f"{n:,} fingerprints", "SciPy's cdist, extrapolated", ours, theirs


def edits(n: int = 50_000) -> Rows:
    texts = names(n)

    def one_pass() -> None:
        for first in range(0, n, 2000):
            process.cdist(
                texts[first : first + 2000], texts, scorer=Levenshtein.distance, workers=-1
            )

    ours = seconds(ap.cluster, texts, affinity="levenshtein")
    yield f"{n:,} names", "one pass of rapidfuzz's cdist", ours, seconds(one_pass)


def pairs(n: int = 10_000_000) -> Rows:
    generator = np.random.default_rng(0)
    for count in (n // 100, n // 10):
        ids = pd.Series([f"protein_{j}" for j in range(count)])
        ends = {side: ids.array.take(generator.integers(count, size=n)) for side in "ab"}
        table = pd.DataFrame({**ends, "score": generator.random(n)})
        theirs = seconds(pd.factorize, pd.concat([table["a"], table["b"]]))
        ours = seconds(ap.similarity.from_pairs, table)
        yield f"{n:,} pairs of {count:,} ids", "pandas.factorize", ours, theirs


def matrix(n: int = 5000) -> Rows:
    for dimensions in (2, 32, 128, 384):
        points = np.random.default_rng(0).standard_normal((n, dimensions))
        theirs = seconds(lambda points=points: -euclidean_distances(points, squared=True))
        ours = seconds(ap.similarity.negative_distance, points)
        yield f"negative_distance, {n:,} x {dimensions}", "scikit-learn", ours, theirs


def main() -> None:
    parts = {part.__name__: part for part in (jaccard, edits, pairs, matrix)}
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--n", type=int, help="in place of each part's own size")
    arguments = parser.parse_args()
    size = [arguments.n] if arguments.n else []
    rows = (row for name in arguments.only for row in parts[name](*size))
    header = ["input", "yardstick", "ours, s", "yardstick, s", "ours / yardstick"]
    harness.table(header, ([*row, row[2] / row[3]] for row in rows))


if __name__ == "__main__":
    main()
