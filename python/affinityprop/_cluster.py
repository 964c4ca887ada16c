"""The main entry point."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _mistakes
from ._call import Call
from ._constraints import Constraints
from ._extraction import to_result
from ._result import Clustering
from ._settings import Settings
from ._types import Affinity, Seed


def cluster(
    data: Any,
    *,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    preference: ArrayLike | Literal["min", "median"] | None = None,
    preference_quantile: float | None = None,
    n_clusters: int | None = None,
    sample_weight: ArrayLike | None = None,
    constraints: Constraints | None = None,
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
        Points (an array, a pandas, polars or Arrow table, sparse features, strings or sets), or if
        precomputed a square matrix, one padded triangle, a condensed vector, a sparse matrix or a
        networkx graph. In a matrix, -inf and an absent entry forbid a link. The data is never
        changed.
    affinity
        "euclidean", "manhattan", "cosine", "correlation", "haversine" (degrees of latitude and
        longitude in, kilometres out), "levenshtein", "jaccard", "hamming", "gower" or another
        metric of SciPy's: the similarity is minus that distance to the `power`. Or "precomputed"
        for similarities, "distances" for precomputed distances, or `f(A, B)` that returns a block
        of similarities.
    power
        2 for "euclidean" and 1 for the other distances, unless given.
    preference
        What it is worth to make a point an exemplar: a number, or one for each point. Higher gives
        more clusters, and -inf bars a point. The default is "median": that of the finite
        similarities, diagonal included (of the stored off-diagonal ones if sparse), with pairs
        counted by their weights. If that is the similarity of copies, it is the median over
        distinct points. From points it is exact up to 30,000 distinct ones, and a seeded estimate
        above. Its depth below a copy's similarity is multiplied by the mean weight. "min" is the
        lowest similarity.
    preference_quantile
        That quantile in place of the median.
    n_clusters
        Exactly this many clusters, at the least cost that can be found. A `preference` for each
        point may go with it: -inf bars, and finite values keep their differences. Above 600 points,
        large clusters are found from coarse to fine: messages pass over a summary, and swaps over
        all points finish.
    sample_weight
        At a given preference, a weight of w acts as w copies. The default does not depend on the
        weights' unit. A point of weight 0 is labelled, and is never an exemplar.
    constraints
        Fixed exemplars, a limit on the distance, outliers and sizes: see `Constraints`.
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
        "medoid" moves each exemplar to its cluster's best member, once; with `n_clusters` it swaps
        exemplars. "swap" adds, drops and swaps them up to a local optimum. None keeps the messages'
        choice.
    assign
        "nearest" joins a point to its most similar exemplar; "criterion" to the one with its
        largest R + A, without refinement.
    certify
        Also compute `upper_bound` and `gap`: over all clusterings, or over those of `n_clusters`.
        A sample of `candidates` does not narrow it, and so does not make it cheaper.
    candidates, sweeps
        Indices or a mask name the only points that may be exemplars. A count or a share is an
        approximation for very large data: messages go only to so many sampled points, and each
        further sweep resamples around the best exemplars. Refinement may then leave the sample.
        With `n_clusters`, a count or share makes the search quicker and rougher.
    engine
        "dense" stores every message, and "pruned" passes the same ones without n x n storage.
    keep_messages
        Return R and A as n x n arrays. This and the "criterion" options need the dense engine.
    max_memory
        Bytes that the call may add to the process before it raises MemoryError; by default nine
        tenths of what is free.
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
    keywords = locals().copy()
    del keywords["data"]
    with Call(data, Settings(**keywords)) as call:
        result = to_result(call, _core.cluster(call.given.similarity, call.options))
        if call.given.preference is not None and n_clusters is None and constraints is None:
            _warn_if_all_alone(call, result)
    return result


def _warn_if_all_alone(call: Call, result: Clustering) -> None:
    if result.n_clusters == np.count_nonzero(call.given.weights):
        largest = (result.similarity - result.margin)[result.exemplars].max()
        _mistakes.warn_about_preference(result.preference, float(largest))
