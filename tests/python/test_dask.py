import _thread
import gc
import os
import threading
import time
from contextlib import contextmanager
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, Status
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

import affinityprop as ap
from affinityprop import _actor, _dask, _progress, _workers

SHORT = {"damping": 0.7, "convergence_iter": 10}


@contextmanager
def local_cluster(n_workers):
    with LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=100,
        # Dask serves a few HTTP routes even without a dashboard, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(3) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    with Client(cluster, direct_to_workers=True, set_as_default=False) as client:
        yield client


@pytest.fixture
def traffic(monkeypatch):
    """The size of every reply from a worker."""
    sizes, exchange = [], _dask.Team._exchange

    def counted(*arguments):
        for worker, reply in exchange(*arguments):
            sizes.append(reply.nbytes)
            yield worker, reply

    monkeypatch.setattr(_dask.Team, "_exchange", counted)
    return sizes


def blobs(n=600, dimensions=2, centres=12):
    generator = np.random.default_rng(0)
    places = generator.uniform(0, 30, (centres, dimensions))
    return places[generator.integers(centres, size=n)] + generator.standard_normal((n, dimensions))


def similarities(points):
    return -cdist(points, points, "sqeuclidean")


def assert_same(spread, alone):
    assert spread.n_iter == alone.n_iter
    assert spread.net_similarity == alone.net_similarity
    for name in ("labels", "exemplars", "evidence", "preference", "margin", "upper_bound"):
        np.testing.assert_array_equal(getattr(spread, name), getattr(alone, name))


def check(client, data, chunks=None, **options):
    options = SHORT | options
    given = data if chunks is None else da.from_array(data, chunks)
    spread = ap.cluster(given, client=client, **options)
    assert_same(spread, ap.cluster(data, **options))
    return spread


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def reserved(client):
    """The bytes that each actor holds."""

    def here(dask_worker):
        return [rows.reserved for rows in dask_worker.state.actors.values()]

    return [size for sizes in client.run(here).values() for size in sizes]


def assert_released_and_usable(client):
    def held(dask_worker):
        actors = [each for each in gc.get_objects() if type(each) is _actor.Rows]
        return bool(dask_worker.state.tasks) or any(rows._worker for rows in actors)

    eventually(lambda: not any(client.run(held).values()))
    check(client, blobs(200))


def test_three_two_and_one_workers_match_one_machine_as_they_are_killed():
    points = blobs(1500)
    alone = ap.cluster(points)
    with local_cluster(3) as cluster, Client(cluster, set_as_default=False) as client:
        nannies = list(cluster.workers.values())

        def check_workers():
            def count(progress):
                if progress.iteration == 2:
                    assert np.count_nonzero(reserved(client)) == len(nannies)

            eventually(lambda: len(client.nthreads()) == len(nannies) and not reserved(client))
            assert_same(ap.cluster(points, client=client, callback=count), alone)

        def lose_one(through):
            nanny = nannies.pop()
            nanny.close_gracefully()  # So that it starts no other worker.

            def kill(progress):
                if progress.iteration == 5:
                    psutil.Process(nanny.pid).kill()

            with pytest.raises(RuntimeError, match=f"worker at {nanny.worker_address} was lost"):
                ap.cluster(points, client=through, callback=kill)

        check_workers()
        lose_one(client)
        check_workers()
        with Client(cluster, direct_to_workers=True, set_as_default=False) as direct:
            lose_one(direct)
        check_workers()


@pytest.mark.parametrize("dimensions", [2, 20])
@pytest.mark.parametrize("chunks", [None, (170, 1)])
def test_points_match_one_machine(client, dimensions, chunks):
    check(client, blobs(dimensions=dimensions).astype(np.float32), chunks)


@pytest.mark.parametrize("n", [1, 2, 70, 129, 193])
@pytest.mark.parametrize("engine", ["auto", "pruned"])
def test_fewer_blocks_than_workers(client, n, engine):
    check(client, blobs(n), engine=engine)
    check(client, similarities(blobs(n)), 50, affinity="precomputed", engine=engine)


def test_a_look_just_as_a_transfer_starts_leaves_the_client_usable(cluster, monkeypatch):
    monkeypatch.setattr(_workers, "_LOOK_INTERVAL", 1e-9)
    with Client(cluster, set_as_default=False) as client:
        future = client.submit(abs, -1)
        eventually(future.done)
        assert _workers.Workers(client, None).result(future) == 1
        assert client.submit(abs, -2).result(10) == 2


def test_ties_and_copies_match_one_machine(client):
    check(client, blobs(900).round(), damping="auto", convergence_iter=None)


@pytest.mark.parametrize("affinity", ["manhattan", "cosine", "haversine"])
def test_other_distances(client, affinity):
    check(client, blobs(300, 2 if affinity == "haversine" else 6), affinity=affinity)


def test_a_callable_a_frame_and_a_sparse_graph(client):
    points = blobs(300)
    check(client, points, affinity=lambda a, b: -cdist(a, b))
    frame = pd.DataFrame(points, index=np.arange(300) + 7)
    assert check(client, frame).index.equals(frame.index)
    matrix = similarities(points)
    check(client, sparse.csr_array(np.where(matrix > -9, matrix, 0)), affinity="precomputed")


@pytest.mark.parametrize("chunks", [None, (100, -1), (250, 170), (-1, -1)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_a_matrix_matches_one_machine(client, chunks, dtype):
    matrix = 100 * similarities(blobs(400)) * np.linspace(1, 2, 400)
    check(client, matrix.astype(dtype), chunks, affinity="precomputed")


def test_slabs_follow_the_merged_copies_and_forbidden_links_hold(client):
    points = blobs()
    points[:250] = points[np.arange(250) % 5 + 400]
    matrix = similarities(points)
    matrix[matrix < -300] = -np.inf
    result = check(client, matrix, (128, -1), affinity="precomputed")
    np.testing.assert_array_equal(result.labels[:5], result.labels[400:405])


WEIGHTS = np.random.default_rng(1).choice([0, 0.1, 1, 2.7], 400)


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"sample_weight": WEIGHTS},
        {"preference": np.where(WEIGHTS > 0, -300, -np.inf)},
        {"preference_quantile": 0.1, "convergence": "exemplars", "refine": None},
        {"candidates": 0.3, "sweeps": 2},
        {"n_clusters": 9},
        {"refine": "swap", "certify": True},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_match_one_machine(client, precomputed, options):
    if precomputed:
        check(client, similarities(blobs(400)), (90, -1), affinity="precomputed", **options)
    else:
        check(client, blobs(400), **options)


@pytest.mark.parametrize(
    ("rules", "options", "uses_workers"),
    [
        ({"fixed": [3, 200]}, {"certify": True}, True),
        ({"fixed": [3]}, {"n_clusters": 30}, True),
        ({"min_size": 20, "max_size": 60}, {}, True),
        ({"max_distance": 2}, {"preference": -20}, False),
        ({"max_distance": 2}, {}, False),
    ],
    ids=["fixed", "count", "sizes", "limit", "fewest"],
)
def test_rules_match_one_machine(client, traffic, rules, options, uses_workers):
    check(client, blobs(400), constraints=ap.Constraints(**rules), engine="pruned", **options)
    assert bool(traffic) == uses_workers


def test_outliers_in_a_dask_matrix_match_one_machine(client):
    matrix, rules = similarities(blobs(400)), ap.Constraints(min_similarity=-4, outliers=True)
    run = partial(ap.cluster, affinity="precomputed", preference=-20, constraints=rules, **SHORT)
    # One machine stores the links within the limit, so its messages round differently.
    spread, alone = run(da.from_array(matrix, (90, -1)), client=client), run(matrix)
    assert -1 in alone.labels
    np.testing.assert_array_equal(spread.labels, alone.labels)
    np.testing.assert_array_equal(spread.margin, alone.margin)


def test_sites_match_one_machine(client, traffic):
    customers, sites = np.split(blobs(1600), [1500])
    alone = ap.choose_sites(customers, sites, opening_cost=30)
    assert_same(ap.choose_sites(customers, sites, opening_cost=30, client=client), alone)
    assert len(traffic) > alone.n_iter


def test_progress_is_shown_and_a_callback_can_stop_the_run(client, capsys):
    with pytest.warns(ConvergenceWarning):
        result = check(client, blobs(), verbose=True, callback=lambda p: p.iteration == 4)
    assert not result.converged
    assert "messages" in capsys.readouterr().err


def test_the_estimator_takes_a_client_and_a_dask_matrix(client, traffic):
    matrix = similarities(blobs(300))
    model = ap.AffinityPropagation(affinity="precomputed", client=client, **SHORT)
    model.fit(da.from_array(matrix, 100))
    assert traffic
    assert_same(model.result_, ap.cluster(matrix, affinity="precomputed", **SHORT))


@pytest.mark.parametrize("options", [{}, {"n_clusters": 160}])
def test_a_dask_matrix_stays_on_the_workers(client, traffic, monkeypatch, options):
    points = da.from_array(blobs(3000, centres=200), (500, -1))
    matrix = points.map_blocks(
        lambda rows, others: -cdist(rows, others), blobs(3000, centres=200), chunks=(500, 3000)
    )
    phases = [("checking", 0)]

    def begin(_, phase):
        last, start = phases[-1]
        if last == "messages":
            del traffic[start:]
        phases.append((phase, len(traffic)))

    monkeypatch.setattr(_progress.Reporter, "on_phase", begin)
    monkeypatch.delattr(da.Array, "__array__")
    ap.cluster(matrix, affinity="precomputed", client=client, **SHORT, **options)
    assert 0 < sum(traffic) < 0.15 * matrix.nbytes


def test_a_persisted_matrix_outlives_the_run(client):
    matrix = similarities(blobs(384))
    held = client.persist(da.from_array(matrix, (128, -1)))
    ap.cluster(held, affinity="precomputed", client=client, **SHORT)
    eventually(lambda: not reserved(client))
    np.testing.assert_array_equal(client.compute(held).result(), matrix)


def test_workers_share_the_lists_and_release_them(client):
    sizes = []

    def measure(progress):
        if progress.iteration == 20:
            sizes.extend(reserved(client))

    eventually(lambda: not reserved(client))
    ap.cluster(blobs(3000), client=client, callback=measure, **SHORT)
    assert len(sizes) == 3
    assert 0 < max(sizes) < 0.5 * sum(sizes)
    assert_released_and_usable(client)


def test_errors_arrive_as_on_one_machine_and_release_the_workers(client):
    matrix = similarities(blobs(400))
    spoilt, cut_off = matrix.copy(), matrix.copy()
    spoilt[333, 7], cut_off[222] = np.nan, -np.inf
    barred = np.where(np.arange(400) == 222, -np.inf, -50)
    cases = [
        (spoilt, {}, ValueError, "NaN at row 333, column 7"),
        (matrix, {"sample_weight": [1, 2]}, ValueError, "sample_weight"),
        (cut_off, {"preference": barred}, ValueError, "point 222 can neither"),
        (matrix, {"max_memory": 1e5}, MemoryError, "max_memory"),
        (matrix, {"callback": lambda progress: 1 / 0}, ZeroDivisionError, "division"),
    ]
    # Kept, as a notebook keeps the last traceback.
    caught = []
    for data, options, kind, message in cases:
        with pytest.raises(kind, match=message) as error:
            ap.cluster(da.from_array(data, 100), affinity="precomputed", client=client, **options)
        caught.append(error)
    assert_released_and_usable(client)


def test_an_interrupt_stops_workers_in_the_middle_of_a_pass(client, tmp_path):
    driver = os.getpid()

    def slow(a, b):
        # Only the first pass asks for rows and columns that differ. It would take minutes.
        if os.getpid() != driver and not np.array_equal(a, b):
            (tmp_path / str(os.getpid())).touch()
            time.sleep(0.1)
        return -cdist(a, b)

    def interrupt():
        eventually(lambda: len(list(tmp_path.iterdir())) == 3)
        _thread.interrupt_main()

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        ap.cluster(blobs(40_000), affinity=slow, preference=-1e3, client=client)
    thread.join()
    assert_released_and_usable(client)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_messages": True}, "keep_messages"),
        ({"convergence": "criterion"}, 'convergence="criterion"'),
        ({"assign": "criterion"}, 'assign="criterion"'),
        ({"engine": "dense"}, 'engine="dense"'),
        ({"affinity": partial(cdist, out=threading.Lock())}, "affinity must be picklable"),
        ({"client": "a scheduler's address"}, "client must be a dask.distributed.Client"),
    ],
)
def test_what_cannot_work_is_refused_by_name(client, options, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(blobs(), **{"client": client} | options)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (da.ones((4, 5)), {}, "square"),
        (da.ones((0, 0)), {}, "square"),
        (da.ones((4, 4), dtype=complex), {}, "real numbers"),
        (da.ones((4, 4))[da.ones(4) > 0], {}, "compute_chunk_sizes"),
        (da.ones((4, 4)).map_blocks(sparse.csr_array), {}, "NumPy chunks"),
        (da.ones((4, 4)), {"power": 1}, "power"),
    ],
)
def test_an_unusable_dask_matrix_is_refused(client, matrix, options, message):
    with pytest.raises(ValueError, match=message):
        ap.cluster(matrix, affinity="precomputed", client=client, **options)


def test_a_client_without_workers_or_closed_is_refused():
    with (
        local_cluster(0) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.raises(ValueError, match="no workers"),
    ):
        ap.cluster(blobs(), client=client)
    with pytest.raises(ValueError, match="closed"):
        ap.cluster(blobs(), client=client)


def test_distances_match_one_machine(client):
    distances = cdist(blobs(300), blobs(300)).astype(np.float32)
    for chunks in (None, (70, 200)):
        check(client, distances, chunks, affinity="distances", power=1.5)
    distances[207, 3] = -1
    with pytest.raises(ValueError, match="row 207, column 3"):
        ap.cluster(da.from_array(distances, 100), affinity="distances", client=client)


@pytest.mark.parametrize("half", [np.tril, np.triu])
def test_a_triangle_is_completed_in_memory_and_refused_as_a_dask_array(client, half):
    triangle = half(similarities(blobs(300)))
    check(client, triangle, affinity="precomputed")
    with pytest.raises(ValueError, match=f"one triangle.*{half.__name__}"):
        ap.cluster(da.from_array(triangle, 100), affinity="precomputed", client=client)


@pytest.mark.parametrize("affinity", ["euclidean", "precomputed"])
@pytest.mark.parametrize("has_client", [True, False])
def test_a_dask_dataframe_gives_the_result_of_pandas(client, affinity, has_client):
    names = [f"point {i:03}" for i in range(200)]
    frame = pd.DataFrame(blobs(200), names, ["x", "y"])
    if affinity == "precomputed":
        frame = pd.DataFrame(similarities(frame), names, names)
    weights = pd.Series(1 + WEIGHTS[:200], names)
    expected = ap.AffinityPropagation(affinity=affinity, **SHORT).fit(frame, None, weights)

    lazy, lazy_weights = dd.from_pandas(frame, 3), dd.from_pandas(weights, 2)
    options = SHORT | {"affinity": affinity, "client": client if has_client else None}
    model = ap.AffinityPropagation(**options).fit(lazy, None, lazy_weights)
    for result in model.result_, ap.cluster(lazy, sample_weight=lazy_weights, **options):
        assert_same(result, expected.result_)
        assert list(result.index) == names
    np.testing.assert_array_equal(model.predict(lazy), expected.predict(frame))


@contextmanager
def paused(client, addresses):
    def set_status(name, dask_worker):
        # Or the worker would see that it has memory to spare, and resume.
        dask_worker.memory_manager.memory_pause_fraction = name == "running" and 0.8
        dask_worker.status = Status[name]

    def switch(name):
        client.run(set_status, name, workers=addresses)
        states = partial(client.run_on_scheduler, _workers._states)
        eventually(lambda: all(states()[address] == name for address in addresses))

    switch("paused")
    try:
        yield
    finally:
        switch("running")


def test_paused_workers_are_left_out_or_named(client, monkeypatch):
    monkeypatch.setattr(_workers, "_LONGEST_PAUSE", 0.5)
    addresses = sorted(client.nthreads())
    with paused(client, addresses[:1]):
        check(client, blobs(), engine="pruned")
    with paused(client, addresses), pytest.raises(MemoryError, match="stays paused"):
        ap.cluster(blobs(), client=client)
    assert_released_and_usable(client)


@contextmanager
def spare_memory(client, n_bytes):
    """Has Dask pause a worker that grows by this much."""

    def limit(n_bytes, dask_worker):
        used = dask_worker.monitor.get_process_memory()
        dask_worker.memory_manager.memory_limit = (used + n_bytes) / 0.8

    client.run(limit, n_bytes)
    try:
        yield
    finally:
        client.run(limit, 1e10)


@pytest.mark.parametrize("chunks", [None, 500])
def test_a_matrix_beyond_the_workers_memory_is_refused_before_it_is_sent(client, chunks):
    matrix = similarities(blobs(3000))
    matrix = da.from_array(matrix, chunks) if chunks else matrix
    refusal = pytest.raises(MemoryError, match=r"share of the data is 2\d(\.\d+)? MB.*add workers")
    with spare_memory(client, 1e7), refusal:
        ap.cluster(matrix, affinity="precomputed", preference=-50, client=client)


def test_a_run_beyond_the_workers_memory_names_their_limit(client):
    with spare_memory(client, 2e7), pytest.raises(MemoryError, match="memory_limit"):
        ap.cluster(blobs(5000, 8), preference=-1e7, engine="pruned", client=client)
    assert_released_and_usable(client)


def test_an_adaptive_cluster_may_not_retire_workers_during_a_run(client):
    def retirable():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.workers_to_close(n=3))

    seen = []
    eventually(lambda: not reserved(client))
    ap.cluster(blobs(), client=client, callback=lambda _: seen.extend(retirable()), **SHORT)
    assert not seen
    eventually(lambda: len(retirable()) == 3)
