"""Times small and awkward inputs through each interface, beside the peers and our other engine."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from peers import PEERS
from scipy import sparse
from sklearn.metrics import euclidean_distances

import affinityprop as ap


def cases(n: int) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    generator = np.random.default_rng(0)
    given = {"affinity": "precomputed"}
    hasty = {"damping": 0.5, "convergence_iter": 15, "max_iter": 200}
    for size in (10, 30, 100, 200):
        yield f"{size} points", generator.standard_normal((size, 5)), {}
    points = generator.standard_normal((n, 8))
    matrix = -euclidean_distances(points, squared=True)
    yield "8 dimensions", points, {}
    yield "2,000 dimensions", generator.standard_normal((n, 2000)), {}
    yield "float32 matrix", matrix.astype(np.float32), given
    yield "Fortran-order matrix", np.asfortranarray(matrix * generator.uniform(1, 2, (n, 1))), given
    yield "random asymmetric matrix", -generator.random((n, n)), given
    yield "integer ties", generator.integers(4, size=(n, 10)), {}
    yield "one giant cluster", points, {"preference": -30.0 * n}
    yield "one giant planar cluster", points[:, :2], {"preference": -30.0 * n}
    yield "nearly all singletons", points, {"preference": -1.0}
    yield "tight clumps", points[generator.integers(4, size=n)] + 1e-3 * points, {}
    yield "damping 0.5", points, hasty
    yield "planar, damping 0.5", harness.planar(n), hasty
    yield "sparse, 30 links each", sparse.csr_matrix(ap.similarity.nearest(points, 30)), given


def milliseconds(call: Any) -> float:
    return 1e3 * harness.timed(call, repeats=200, patience=0.3)[0]


def row(name: str, data: Any, options: dict[str, Any], peers: list[str]) -> list[object]:
    function = milliseconds(partial(ap.cluster, data, **options))
    estimator = milliseconds(partial(ap.AffinityPropagation(**options).fit, data))
    best_engine = min(
        milliseconds(partial(ap.cluster, data, engine=engine, **options))
        for engine in ("dense", "pruned")
    )
    cells: list[object] = [name, function, estimator, function / best_engine]
    for peer in peers:
        model = PEERS[peer](**{**harness.SKLEARN_SETTINGS, **options})
        refuses = sparse.issparse(data) and peer == "scikit-learn"
        cells.append("" if refuses else milliseconds(partial(model.fit, data)) / estimator)
    return cells


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["input", "function, ms", "estimator, ms", "auto / better engine"]
    harness.table(
        [*header, *(f"{peer} / estimator" for peer in arguments.peers)],
        (row(*case, arguments.peers) for case in cases(arguments.n)),
    )


if __name__ == "__main__":
    main()
