"""Times one-thread Dask workers on this machine against one process with as many threads."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import harness
import numpy as np
from distributed import Client, LocalCluster

import affinityprop as ap
from affinityprop import _actor, _dask, _resources

# A first run pays for mapping fresh memory, so all but long ones get a second.
timed = partial(harness.timed, repeats=2, patience=20)


def record_answers(dask_worker: Any) -> None:
    """Has this worker note the seconds and reserved bytes of each answer."""
    answer, dask_worker.answers = _actor.Rows.answer, []

    def recorded(rows: _actor.Rows, shared: Any, own: Any) -> Any:
        start = time.perf_counter()
        reply = answer(rows, shared, own)
        dask_worker.answers.append((time.perf_counter() - start, rows.reserved))
        return reply

    _actor.Rows.answer = recorded


def alone(points: np.ndarray, threads: int) -> tuple[float, ap.Clustering, int]:
    """Seconds, the result, and the most bytes that lists and messages took."""
    runtime, reserved = _resources.runtime(len(points), threads), []
    with mock.patch.object(_resources, "runtime", return_value=runtime):
        seconds, result = timed(
            lambda: ap.cluster(points, callback=lambda _: reserved.append(runtime.reserved))
        )
    return seconds, result, max(reserved)


def spread(points: np.ndarray, client: Client) -> tuple[float, ap.Clustering, list[float]]:
    """Seconds, the result, and the figures from "MB of lists" on."""
    exchange, exchanges = _dask.Team._exchange, []

    def recorded(team: _dask.Team, shared: Any, own: list[Any]) -> Iterator[Any]:
        start, received = time.perf_counter(), 0
        for worker, reply in exchange(team, shared, own):
            received += reply.nbytes / len(own)
            yield worker, reply
        sent = shared.nbytes + sum(message.nbytes for message in own) / len(own)
        exchanges.append((time.perf_counter() - start, sent, received))

    with mock.patch.object(_dask.Team, "_exchange", recorded):
        seconds, result = timed(lambda: ap.cluster(points, client=client))
    last = slice(-result.n_iter, None)
    answers = np.array(list(client.run(lambda dask_worker: dask_worker.answers[last]).values()))
    slowest, reserved = answers.max(axis=0).T
    waited, sent, received = np.transpose(exchanges[last])
    sizes = [size / 1e6 for size in (reserved.max(), sent.mean(), received.mean())]
    return seconds, result, [*sizes, 1e3 * slowest.mean(), 1e3 * (waited - slowest).mean()]


def rows(name: str, points: np.ndarray, cluster: LocalCluster, routes: list[str]) -> Iterator[Any]:
    workers = len(cluster.workers)
    base, expected, reserved = alone(points, workers)
    yield name, f"{workers} threads", base, 1.0, expected.n_iter, "", reserved / 1e6, *[""] * 4
    for route in routes:
        with Client(cluster, direct_to_workers=route == "direct") as client:
            seconds, result, figures = spread(points, client)
        same = result.n_iter == expected.n_iter and np.array_equal(result.labels, expected.labels)
        run = f"{workers} workers, {route}"
        yield name, run, seconds, seconds / base, result.n_iter, "yes" if same else "NO", *figures


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("names", nargs="*", default=["planar:20000", "embeddings:20000"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--routes", nargs="+", choices=["direct", "scheduler"], default=["direct", "scheduler"]
    )
    arguments = parser.parse_args()
    header = ["input", "run", "seconds", "ratio", "iterations", "same", "MB of lists"]
    header += ["MB sent", "MB received", "ms in the rows", "ms of latency"]
    with LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        with Client(cluster) as client:
            client.run(record_answers)
        harness.table(
            header,
            (
                row
                for name in arguments.names
                for row in rows(
                    name, harness.points(name, arguments.data), cluster, arguments.routes
                )
            ),
        )


if __name__ == "__main__":
    main()
