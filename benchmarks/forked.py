"""Times a call in a forked worker beside the same call in its parent."""

import multiprocessing

import harness

import affinityprop as ap


def seconds(name: str, n_threads: int) -> float:
    points = harness.points(name, None)
    return harness.timed(lambda: ap.cluster(points, n_threads=n_threads), patience=1.5)[0]


def row(name: str, n_threads: int) -> list[object]:
    one, parent = seconds(name, 1), seconds(name, n_threads)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply(seconds, (name, n_threads))
    return [name, one, parent, child, child / parent]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    threads = parser.parse_args().threads
    header = ["input", "s, one thread", "s, parent", "s, child", "child / parent"]
    harness.table(header, (row(name, threads) for name in ("digits", "planar:10000")))


if __name__ == "__main__":
    main()
