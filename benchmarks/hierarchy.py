"""`hierarchy` from single points, beside SciPy's average linkage, with and without ties."""

import numpy as np
from harness import parser, planar, table, timed
from scipy.cluster.hierarchy import linkage

import affinityprop as ap


def inputs(n: int) -> dict[str, np.ndarray]:
    generator = np.random.default_rng(0)
    spokes = generator.standard_normal((n - 1, 64))
    spokes /= np.linalg.norm(spokes, axis=1, keepdims=True)
    return {
        "planar": planar(n),
        "normal in 16 dimensions": generator.standard_normal((n, 16)),
        "9 distinct values": generator.integers(3, size=(n, 2)).astype(float),
        "a grid": np.column_stack(np.divmod(np.arange(n), int(n**0.5))).astype(float),
        "a hub and its spokes": np.vstack([np.zeros(64), spokes]),
    }


def row(name: str, points: np.ndarray) -> tuple[str, float, float, float]:
    ours = timed(lambda: ap.hierarchy(points), 3, 1)[0]
    theirs = timed(lambda: linkage(points, "average", "sqeuclidean"), 3, 1)[0]
    return name, ours, theirs, ours / theirs


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--points", type=int, default=4000)
    rows = (row(*each) for each in inputs(arguments.parse_args().points).items())
    table(["input", "seconds", "SciPy's seconds", "our time, in SciPy's"], rows)
