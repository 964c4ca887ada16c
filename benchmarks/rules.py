"""Constraints, sites and updates, beside exact solvers and peers. Name the parts to run."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
from scipy import optimize, sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pair_confusion_matrix

import affinityprop as ap

type Rows = Iterator[list[object]]
# Seconds after which an exact solver is stopped.
PATIENCE = 12


def by_milp(cost, opening, count=None, sizes=None):
    """The least total cost, by the usual formulation. With `sizes`, a site is its own customer."""
    n, m = cost.shape
    serves, opens = sparse.eye(n * m), sparse.kron(np.ones((n, 1)), sparse.eye(m))
    loads = sparse.kron(np.ones((1, n)), sparse.eye(m))
    own = np.eye(n, m).ravel() if sizes else np.zeros(n * m)
    rules = [
        (sparse.hstack([sparse.kron(sparse.eye(n), np.ones((1, m))), np.zeros((n, m))]), 1, 1),
        (sparse.hstack([serves, -opens]), np.where(own, 0, -np.inf), 0),
    ]
    if count:
        rules.append((np.r_[np.zeros(n * m), np.ones(m)], count, count))
    if sizes:
        rules.append((sparse.hstack([loads, -sizes[0] * sparse.eye(m)]), 0, np.inf))
        rules.append((sparse.hstack([loads, -sizes[1] * sparse.eye(m)]), -np.inf, 0))
    return optimize.milp(
        np.r_[cost.ravel(), opening],
        constraints=[optimize.LinearConstraint(*rule) for rule in rules],
        integrality=np.r_[np.zeros(n * m), np.ones(m)],
        bounds=(0, 1),
        options={"time_limit": PATIENCE},
    )


def hubs(folder: Path) -> Rows:
    places = harness.points("airports", folder)
    places = places[((places >= (25, -125)) & (places <= (50, -66))).all(axis=1)]
    yield ["airports", "km", "hubs", "seconds"]
    for limit in (100, 300, 1000):
        rules = ap.Constraints(max_distance=limit)
        call = partial(ap.cluster, places, affinity="haversine", constraints=rules)
        seconds, result = harness.timed(call, 2)
        yield [len(places), limit, result.n_clusters, seconds]


def pairwise_f1(truth, labels) -> float:
    (_, wrong), (missed, right) = pair_confusion_matrix(truth, labels)
    return 2 * right / (2 * right + wrong + missed)


def records(folder: Path) -> Rows:
    data = np.load(folder / "chicago_sites.npz")
    features = TfidfVectorizer(analyzer="char", ngram_range=(3, 3)).fit_transform(data["texts"])
    distances = np.maximum(1 - (features @ features.T).toarray(), 0)
    tree = linkage(squareform(distances, checks=False), "average")
    yield ["limit", "F1", "seconds", "average linkage's F1"]
    for limit in (0.3, 0.4, 0.5, 0.6, 0.7):
        rules = ap.Constraints(max_distance=limit)
        call = partial(ap.cluster, features, affinity="cosine", constraints=rules)
        seconds, result = harness.timed(call, 1)
        peer = fcluster(tree, limit, "distance")
        yield [
            limit,
            pairwise_f1(data["labels"], result.labels),
            seconds,
            pairwise_f1(data["labels"], peer),
        ]


def misspelt_names(n: int) -> list[str]:
    """About four spellings of each name, each with up to one wrong letter."""
    generator = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    names = generator.integers(26, size=(n // 4, 16))[generator.integers(n // 4, size=n)]
    names[np.arange(n), generator.integers(16, size=n)] = generator.integers(26, size=n)
    return ["".join(name) for name in letters[names]]


def prepare_names(n: int, affinity: str):
    data, limit = misspelt_names(n), 2.0
    if affinity == "cosine":
        data, limit = TfidfVectorizer(analyzer="char", ngram_range=(3, 3)).fit_transform(data), 0.5
    rules = ap.Constraints(max_distance=limit)
    return lambda: ap.cluster(data, affinity=affinity, constraints=rules).n_clusters


def names(_: Path) -> Rows:
    yield ["names", "affinity", "clusters", "seconds", "MB"]
    for n, affinity in ((50_000, "cosine"), (200_000, "cosine"), (50_000, "levenshtein")):
        seconds, size, count = harness.measured(prepare_names, n, affinity)
        yield [n, affinity, count, seconds, round(size / 1e6)]


def facilities(folder: Path) -> Rows:
    yield ["problem", "over the optimum", "seconds"]
    for path in sorted(folder.glob("ufl_*.npz")):
        data = dict(np.load(path))
        call = partial(
            ap.choose_sites, data["cost"], affinity="distances", opening_cost=data["opening_cost"]
        )
        seconds, result = harness.timed(call)
        yield [path.stem, f"{-result.net_similarity / data['optimum'] - 1:.3%}", seconds]


def sites(_: Path) -> Rows:
    places = harness.planar(102_000)
    customers, depots = places[:100_000], places[100_000:]
    yield ["100,000 customers, 2,000 sites", "open", "cost", "seconds"]
    for aim in ({"opening_cost": 300}, {"opening_cost": 10_000}, {"n_sites": 20}, {"n_sites": 500}):
        seconds, result = harness.timed(
            partial(ap.choose_sites, customers, depots, power=1, **aim), 1
        )
        yield [aim, result.n_clusters, round(-result.net_similarity), seconds]


def exact_sites(_: Path) -> Rows:
    yield ["1,000 customers", "over milp's optimum", "seconds", "milp's", "ratio"]
    for m, opening, count in ((100, 200, None), (100, 0, 10)):
        places = harness.planar(1000 + m)
        cost = cdist(places[:1000], places[1000:])
        call = partial(
            ap.choose_sites, cost, affinity="distances", opening_cost=opening, n_sites=count
        )
        seconds, result = harness.timed(call)
        slow, exact = harness.timed(partial(by_milp, cost, np.full(m, opening), count), 1)
        excess = f"{-result.net_similarity / exact.fun - 1:.3%}"
        yield [f"{m} sites, {result.n_clusters} open", excess, seconds, slow, slow / seconds]


def exact_sizes(_: Path) -> Rows:
    yield ["points", "clusters", "sizes", "over milp's bound", "seconds", "milp's"]
    cases = ((50, 5, 10, 10), (60, 12, 4, 6), (70, 4, 1, 18), (80, 8, 9, 11), (100, 5, 20, 20))
    for n, count, least, most in cases:
        points, rules = harness.planar(n, seed=n), ap.Constraints(min_size=least, max_size=most)
        call = partial(ap.cluster, points, power=1, n_clusters=count, constraints=rules)
        seconds, result = harness.timed(call, 2)
        cost = cdist(points, points)
        slow, exact = harness.timed(partial(by_milp, cost, np.zeros(n), count, (least, most)), 1)
        excess = f"{-result.similarity.sum() / exact.mip_dual_bound - 1:.2%}"
        yield [n, count, f"{least} to {most}", excess, seconds, slow]


def equal_sizes(_: Path) -> Rows:
    from k_means_constrained import KMeansConstrained

    points, rules = harness.planar(20_000), ap.Constraints(min_size=400, max_size=400)
    peer = KMeansConstrained(50, size_min=400, size_max=400, n_init=1, max_iter=20, random_state=0)
    calls = {
        "affinityprop": lambda: ap.cluster(points, n_clusters=50, constraints=rules).labels,
        "k-means-constrained, 1 start of 20 steps": lambda: peer.fit(points).labels_,
    }
    yield ["20,000 points, 50 equal clusters", "squared error about the means", "seconds"]
    for name, call in calls.items():
        seconds, labels = harness.timed(call, 1)
        error = sum(400 * points[labels == label].var(axis=0).sum() for label in range(50))
        yield [name, round(error), seconds]


def updates(folder: Path) -> Rows:
    """The first fit has a tenth of the data and nine tenths follow, or half and ten twentieths."""
    yield ["data", "first fit", "clusters", "one fit's", "more cost", "seconds", "one fit's"]
    for name in ("digits", "embeddings:5000", "planar:10000", "uci_pendigits"):
        points = np.random.default_rng(0).permutation(harness.points(name, folder))
        for share, steps in ((0.5, 10), (0.1, 9)):
            first, rest = np.split(points, [int(share * len(points))])
            start = time.perf_counter()
            model = ap.AffinityPropagation().fit(first)
            for batch in np.array_split(rest, steps):
                model.partial_fit(batch)
            seconds, found = time.perf_counter() - start, model.result_
            slow, whole = harness.timed(partial(ap.cluster, points, preference=found.preference), 1)
            excess = f"{found.net_similarity / whole.net_similarity - 1:.1%}"
            yield [name, f"{share:.0%}", found.n_clusters, whole.n_clusters, excess, seconds, slow]


PARTS = (hubs, records, names, facilities, sites, exact_sites, exact_sizes, equal_sizes, updates)

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = harness.parser(__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.parts:
        rows = parts[name](arguments.data)
        harness.table(next(rows), rows)
