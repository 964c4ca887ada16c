"""The main entry point."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core, _mistakes
from ._count import around_medoid, solve_for_count
from ._extraction import to_result
from ._job import Job, prepare
from ._leveraged import best_of_sweeps
from ._result import Clustering
from ._settings import Settings
from ._solve import Lists, Solution, largest_similarity, solve
from ._types import Affinity, Floats, Seed


def cluster(
    data: Any,
    *,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    preference: ArrayLike | None = None,
    preference_quantile: float | None = None,
    n_clusters: int | None = None,
    sample_weight: ArrayLike | None = None,
    damping: float | Literal["auto"] = "auto",
    convergence: Literal["auto", "exemplars", "criterion"] = "auto",
    convergence_iter: int | None = None,
    max_iter: int | None = None,
    tol: float = 1e-6,
    refine: Literal["medoid", "swap"] | None = "medoid",
    assign: Literal["nearest", "criterion"] = "nearest",
    certify: bool = False,
    candidates: float | ArrayLike | None = None,
    sweeps: int = 1,
    engine: Literal["auto", "dense", "pruned"] = "auto",
    keep_messages: bool = False,
    max_memory: float | None = None,
    n_threads: int | None = None,
    client: Any = None,
    random_state: Seed = 0,
    verbose: bool = False,
    callback: Callable[[_core.Progress], object] | None = None,
) -> Clustering:
    """Clusters `data` by Affinity Propagation, around exemplars that are points of the data.

    Identical points are merged and share a cluster, except under `convergence="exemplars"`,
    `convergence="criterion"` or `keep_messages`, which take the points as given.

    Parameters
    ----------
    data
        Points (an array, a DataFrame, sparse features or strings), or with
        `affinity="precomputed"` a square matrix of similarities, dense or sparse. In a matrix, -inf
        and an absent entry forbid a link. The data is never changed.
    affinity
        "euclidean", "manhattan", "cosine", "correlation", "haversine" (degrees of latitude and
        longitude in, kilometres out) or "levenshtein": the similarity is minus that distance to
        the `power`. Or "precomputed", or `f(A, B)` that returns a block of similarities.
    power
        2 for "euclidean" and 1 for the other distances, unless given.
    preference
        What it is worth to make a point an exemplar: a number, or one for each point. Higher gives
        more clusters, and -inf bars a point. The default is the median of the finite similarities,
        diagonal included (of the stored off-diagonal ones if sparse), with pairs counted by their
        weights. If that is the similarity of copies, it is the median over distinct points. From
        points it is exact up to 30,000 distinct ones, and a seeded estimate above.
    preference_quantile
        That quantile in place of the median.
    n_clusters
        Exactly this many clusters: a search for the preference, which local search finishes if
        the messages miss the count. Give at most one of these three.
    sample_weight
        A weight of w acts as w copies. A point of weight 0 is labelled, and is never an exemplar.
    damping
        "auto" starts at 0.9 and rises if the run oscillates; or a fixed number in [0, 1).
    convergence
        "auto": the exemplars are stable and no decision is about to flip. "exemplars": stable
        alone, counted as scikit-learn does. "criterion": no entry of R + A changes by more than
        the relative `tol`.
    convergence_iter, max_iter
        The stable window and the iteration limit. Unset, they scale with the damping.
    tol
        For `convergence="criterion"`.
    refine
        "medoid" moves each exemplar to its cluster's best member, once. "swap" then adds, drops
        and swaps exemplars up to a local optimum. None keeps the messages' choice.
    assign
        "nearest" joins a point to its most similar exemplar; "criterion" to the one with its
        largest R + A, without refinement.
    certify
        Also compute `upper_bound` and `gap`: over all clusterings, or over those of `n_clusters`.
        It covers every point as an exemplar, so `candidates` does not make it cheaper.
    candidates, sweeps
        An approximation for very large data: messages go only to this many sampled points, this
        share of them, or these indices. Each further sweep resamples around the best exemplars.
        Refinement then repeats its medoid step among all points; swaps stay within the sample.
    engine
        "dense" stores every message, and "pruned" passes the same ones without n x n storage.
    keep_messages
        Return R and A as n x n arrays. This and the "criterion" options need the dense engine.
    max_memory
        Bytes that the run may take before it raises MemoryError; by default what is free.
    n_threads
        By default every core that the process may use. It never changes the result.
    client
        A `dask.distributed.Client` to spread the rows over.
    random_state
        Seeds tie-breaking and sampling.
    verbose
        Show a progress bar for each phase.
    callback
        Called after each iteration with the fields of a `history` record. A true value stops the
        run.
    """
    settings = Settings(
        damping=damping,
        convergence=convergence,
        convergence_iter=convergence_iter,
        max_iter=max_iter,
        tol=tol,
        refine=refine,
        assign=assign,
        certify=certify,
        candidates=candidates,
        sweeps=sweeps,
        engine=engine,
        keep_messages=keep_messages,
        max_memory=max_memory,
        n_threads=n_threads,
        client=client,
        random_state=random_state,
        verbose=verbose,
        callback=callback,
    )
    if sum(value is not None for value in (preference, preference_quantile, n_clusters)) > 1:
        raise ValueError("give at most one of preference, preference_quantile and n_clusters")
    quantile = 0.5 if preference_quantile is None else preference_quantile
    quantile = _checks.number("preference_quantile", quantile, 0, 1, "a number in [0, 1]")
    count = _checks.count("n_clusters", n_clusters)

    # The search for a count needs no quantile, so any number will do in its place.
    given = 0.0 if count else preference
    with (
        prepare(
            data,
            settings,
            affinity,
            power,
            sample_weight,
            given,
            quantile,
            preference_varies=bool(count),
        ) as job,
        job.naming_rows(),
    ):
        result = clustering(job, job.preference, count)
        if preference is not None and result.n_clusters == len(job.nodes):
            largest = largest_similarity(job.nodes, np.arange(len(job.nodes)))
            # Merged copies are similar to each other too.
            copies = np.bincount(job.nodes.of_row + 1)[1:] > 1
            largest = job.nodes.own_similarity.max(where=copies, initial=largest)
            _mistakes.warn_about_preference(job.preference, largest)
    return result


def clustering(
    job: Job, preference: float | Floats, count: int | None = None, lists: Lists | None = None
) -> Clustering:
    """Solves at `preference`, or for `count` clusters, and certifies if the job asks for it."""
    if count and count > len(job.nodes):
        raise ValueError(
            f"n_clusters={count} is more than the {len(job.nodes)} distinct points with weight"
        )
    lists = lists or Lists()
    if job.settings.candidates is not None:
        solution = best_of_sweeps(job, preference, count)
    elif count:
        solution = solve_for_count(job, count, lists)
    else:
        solution = solve(job, preference, lists)

    bound = _upper_bound(job, solution, count, lists) if job.settings.certify else None
    result = to_result(job, solution, bound)
    if not result.converged:
        _mistakes.warn_unconverged(result.n_iter, job.reporter.stopped)
    return result


def _upper_bound(job: Job, solution: Solution, count: int | None, lists: Lists) -> float:
    problem, found = job.nodes.problem(solution.preference), solution.assignment
    with job.reporter.phase("certifying"):
        if count == 1:
            return max(around_medoid(job, problem).net_similarity, found.net_similarity)
        return _core.upper_bound(problem, found.exemplars, bool(count), lists.of(problem))
