"""Quality against proven optima, certified gaps, the count search and leveraged clustering."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import affinityprop as ap


def facility_location(cost: np.ndarray, opening_cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Similarities and preferences: customers, facilities, and a point for the closed ones."""
    customers, n = len(cost), sum(cost.shape) + 1
    similarities = np.full((n, n), -np.inf)
    similarities[:customers, customers:-1] = -cost
    similarities[customers:-1, -1] = 0
    return similarities, np.concatenate([np.full(customers, -np.inf), -opening_cost, [0]])


def cost(result: ap.Clustering) -> float:
    """The total distance to the exemplars."""
    return -float(result.similarity.sum())


def optima(arguments) -> None:
    def rows() -> Iterator[tuple]:
        for family in ("orlib_pmed", "ufl_cap", "ufl_kcap"):
            excesses = []
            for path in sorted(arguments.data.glob(f"{family}*.npz")):
                data = np.load(path)
                if "k" in data:
                    matrix, options = data["S"], {"n_clusters": int(data["k"])}
                else:
                    matrix, preference = facility_location(data["cost"], data["opening_cost"])
                    options = {"preference": preference}
                solve = partial(ap.cluster, matrix, affinity="precomputed", **options)
                plain, swapped = solve(), solve(refine="swap", certify=True)
                costs = [cost(r) if "k" in data else -r.net_similarity for r in (plain, swapped)]
                costs.append(costs[1] - (swapped.upper_bound - swapped.net_similarity))
                excesses.append(np.array(costs) / data["optimum"] - 1)
                yield path.stem, *(f"{excess:+.3%}" for excess in excesses[-1])
            yield f"mean of {family}*", *(f"{mean:+.3%}" for mean in np.mean(excesses, axis=0))

    harness.table(["cost against the optimum", "default", 'refine="swap"', "bound"], rows())


def certificate(arguments) -> None:
    def rows() -> Iterator[tuple]:
        for name in arguments.sets or ("digits", "sipu_s1", "sipu_d31", "uci_statlog", "airports"):
            affinity = "haversine" if name == "airports" else "euclidean"
            fit = partial(ap.cluster, harness.points(name, arguments.data), affinity=affinity)
            seconds, _ = harness.timed(fit, 3)
            row = [name, seconds]
            for refine in ("medoid", "swap"):
                total, result = harness.timed(partial(fit, refine=refine, certify=True), 3)
                row += [f"{result.gap:.2%}", total / seconds]
            yield row

    header = ["data", "fit, s", "gap", "call / fit", 'gap with refine="swap"', "call / fit"]
    harness.table(header, rows())


def swap(arguments) -> None:
    def row(name: str) -> tuple:
        points, stamps = harness.points(name, arguments.data), []
        note = lambda _: stamps.append(time.perf_counter())  # noqa: E731
        start = time.perf_counter()
        result = ap.cluster(points, refine="swap", callback=note)
        after = time.perf_counter() - stamps[-1]
        return name, result.n_clusters, stamps[0] - start, stamps[-1] - stamps[0], after

    names = arguments.sets or ("sipu_s1", "uci_pendigits", "uci_letter", "sipu_birch1")
    header = ["data", "clusters", "to first iteration, s", "messages, s", "refinement, s"]
    harness.table(header, map(row, names))


def count(arguments) -> None:
    import naffprop

    def rows() -> Iterator[tuple]:
        for name in arguments.sets or ("sipu_d31", "uci_pendigits"):
            points = harness.points(name, arguments.data)[:3000]
            matrix = -cdist(points, points, "sqeuclidean")
            for k in arguments.counts or (30,):
                ours, _ = harness.timed(partial(ap.cluster, points, n_clusters=k))
                theirs, peer = harness.timed(partial(naffprop.apcluster_k, matrix, k, seed=0), 1)
                yield name, k, ours, theirs, len(peer.exemplars), theirs / ours

    header = ["3,000 points of", "k", "ours, s", "naffprop (k ± 10%), s", "its clusters", "ratio"]
    harness.table(header, rows())


def medoids(arguments) -> None:
    import kmedoids

    def rows() -> Iterator[tuple]:
        excesses = []
        for name in arguments.sets or ("digits", "sipu_d31", "uci_statlog", "uci_pendigits"):
            points = harness.points(name, arguments.data)[:3000]
            distances = cdist(points, points)
            for k in arguments.counts or (10, 30, 100):
                runs = (kmedoids.fasterpam(distances, k, random_state=s, n_cpu=1) for s in range(5))
                theirs = min(run.loss for run in runs)
                ours = cost(ap.cluster(points, power=1, n_clusters=k, refine="swap"))
                excesses.append(ours / theirs - 1)
                yield name, k, f"{excesses[-1]:+.3%}"
        yield "mean", "", f"{np.mean(excesses):+.3%}"

    harness.table(["up to 3,000 points of", "k", "cost against the best of 5 FasterPAM"], rows())


def tools(arguments) -> None:
    import kmedoids
    import naffprop
    from scipy.cluster.hierarchy import linkage
    from sklearn import metrics, neighbors

    def rows(points: np.ndarray) -> Iterator[tuple]:
        model = ap.AffinityPropagation().fit(points)
        centres = model.cluster_centers_
        squares = partial(metrics.euclidean_distances, points, squared=True)
        cases = [
            ("default fit", lambda: ap.cluster(points), "", None),
            ("n_clusters=30", lambda: ap.cluster(points, n_clusters=30),
             "FasterPAM", lambda: kmedoids.fasterpam(squares(), 30, random_state=0)),
            ("certify=True", lambda: ap.cluster(points, certify=True), "", None),
            ("preference_range", lambda: ap.preference_range(points),
             "naffprop", lambda: naffprop.preference_range(-squares())),
            ("preference_path", lambda: ap.preference_path(points), "", None),
            ("preference_path, 500 candidates", lambda: ap.preference_path(points, candidates=500),
             "", None),
            ("hierarchy of a result", lambda: ap.hierarchy(points, model.result_), "", None),
            ("hierarchy of points", lambda: ap.hierarchy(points),
             "SciPy's average linkage", lambda: linkage(points, "average")),
            ("predict", lambda: model.predict(points),
             "scikit-learn", lambda: metrics.pairwise_distances_argmin(points, centres)),
            ("negative_distance", lambda: ap.similarity.negative_distance(points),
             "scikit-learn", squares),
            ("nearest", lambda: ap.similarity.nearest(points, 15),
             "scikit-learn", lambda: neighbors.kneighbors_graph(points, 15, n_jobs=-1)),
        ]  # fmt: skip
        for name, ours, peer, theirs in cases:
            time.sleep(0.2)  # BLAS threads spin for a while after their last job.
            seconds = [harness.timed(call, 3, 1)[0] if call else "" for call in (ours, theirs)]
            yield name, len(points), seconds[0], peer, seconds[1]

    sets = (harness.points(name, arguments.data) for name in arguments.sets or ["uci_pendigits"])
    samples = (points[:n] for points in sets for n in arguments.counts or (1000, 10_000))
    header = ["call", "points", "ours, s", "peer", "peer, s"]
    harness.table(header, (row for points in samples for row in rows(points)))


def travel(arguments) -> None:
    data = np.load(arguments.data / "fd_travel.npz")
    shape = (int(data["n"]),) * 2
    links = sparse.coo_array((data["values"], (data["rows"], data["cols"])), shape)

    def row(refine: str) -> tuple:
        result = ap.cluster(
            links, affinity="precomputed", n_clusters=7, refine=refine, certify=True
        )
        return refine, f"{result.gap:.2%}", "; ".join(data["names"][result.exemplars])

    harness.table(["refine", "gap", "hubs"], map(row, ("medoid", "swap")))


def _leveraged_call(name: str, folder: Path | None, candidates: int) -> Callable[[], tuple]:
    points = harness.points(name, folder)

    def call() -> tuple[int, float]:
        result = ap.cluster(points, candidates=candidates)
        return result.n_clusters, cost(result)

    return call


def leveraged(arguments) -> None:
    from sklearn.cluster import KMeans

    def rows() -> Iterator[tuple]:
        for name in arguments.sets or ("planar:1000000",):
            for size in arguments.counts or (20_000,):
                ours, peak, (k, error) = harness.measured(
                    _leveraged_call, name, arguments.data, size
                )
                fit = KMeans(k, n_init=1, random_state=0).fit
                theirs, peer = harness.timed(partial(fit, harness.points(name, arguments.data)))
                yield name, size, k, ours, theirs, f"{error / peer.inertia_ - 1:+.2%}", peak / 1e9

    header = ["data", "candidates", "clusters", "ours, s", "KMeans, s", "squared error", "GB"]
    harness.table(header, rows())


if __name__ == "__main__":
    functions = (optima, certificate, swap, count, medoids, tools, travel, leveraged)
    parts = {function.__name__: function for function in functions}
    parser = harness.parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sets", nargs="+", help="data sets in place of the part's own")
    parser.add_argument(
        "--counts", nargs="+", type=int, help="counts of clusters, candidates or points"
    )
    arguments = parser.parse_args()
    if arguments.data is None and arguments.part in ("optima", "travel"):
        parser.error(f"{arguments.part} needs --data")
    warnings.simplefilter("ignore")
    parts[arguments.part](arguments)
