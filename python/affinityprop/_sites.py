"""Exemplars from a separate set: sites that serve customers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import (
    _affinities,
    _arguments,
    _blocks,
    _checks,
    _core,
    _discrete,
    _graphs,
    _input,
    _matrices,
    _mistakes,
    _tables,
)
from ._affinities import Source
from ._call import Call
from ._constraints import Constraints
from ._extraction import to_result
from ._pairs import stacked
from ._result import Clustering, SiteChoice
from ._settings import Settings
from ._types import Affinity, Floats, Indices, Seed

_FEW_PAIRS = 10**6


def choose_sites(
    data: Any,
    sites: Any = None,
    *,
    n_sites: int | None = None,
    opening_cost: ArrayLike | None = None,
    affinity: Affinity = "euclidean",
    power: float | None = None,
    sample_weight: ArrayLike | None = None,
    constraints: Constraints | None = None,
    refine: Literal["auto", "medoid", "swap"] | None = "auto",
    certify: bool = False,
    max_memory: float | None = None,
    n_threads: int | None = None,
    client: Any = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Clustering:
    """Chooses which sites to open, and which of them serves each customer.

    In the result, `exemplars` indexes the sites, and `labels` has a value for each customer. Its
    `net_similarity` is minus the total cost: that of opening, plus each customer's weighted one.

    Parameters
    ----------
    data, sites
        Customers and sites as points of one form. Or, with `affinity="distances"` or
        `"precomputed"`, `data` alone as a customers x sites matrix, dense or sparse.
    n_sites
        Open exactly this many.
    opening_cost
        A number, or one for each site; inf bars a site. It may go with `n_sites`. With neither, a
        limit among the `constraints` asks for the fewest sites that keep it.
    affinity, power
        As in `cluster`: "euclidean" costs the squared distance, unless `power=1`. A function is
        called as `f(customers, sites)`.
    sample_weight
        Each customer's demand, which multiplies its cost.
    constraints
        `fixed` indexes the sites, and sizes count customers.
    refine
        "swap" ends where no single add, drop or swap gains. "medoid" is as thorough with few
        customers to a site, and far quicker with many. "auto" is "swap" up to a million pairs.
    certify, max_memory, n_threads, client, random_state, verbose
        As in `cluster`.
    """
    _arguments.count("n_sites", n_sites)
    data, sites = _tables.gathered(data, client), _tables.gathered(sites, client)
    if _affinities.is_precomputed(affinity) != (sites is None):
        raise ValueError(
            "give sites as points, or else data alone as a customers x sites matrix with "
            'affinity="distances" or "precomputed"'
        )
    if client is not None and (sites is None or callable(affinity)):
        raise ValueError("with a client, customers and sites must be points under a named affinity")
    rows = (
        _matrix(data, affinity, power) if sites is None else _points(data, sites, affinity, power)
    )
    n, m, customer_names = rows.customers, rows.sites, _tables.row_names(data)
    weights = _input.weights(sample_weight, n, customer_names)
    settings = Settings(
        affinity,
        power,
        preference=_preference(opening_cost, n, m, rows.site_names),
        n_clusters=n_sites,
        sample_weight=np.append(weights, np.ones(m)),
        constraints=constraints or Constraints(),
        refine=("swap" if n * m <= _FEW_PAIRS else "medoid") if refine == "auto" else refine,
        certify=certify,
        max_memory=max_memory,
        n_threads=n_threads,
        client=client,
        random_state=random_state,
        verbose=verbose,
    )
    with Call(rows.data, settings, source=rows.source, sites=m) as call:
        found = to_result(call, _core.cluster(call.given.similarity, call.options))
    fields = vars(replace(found, index=customer_names, _counted=False)).copy()
    for name in ("labels", "similarity", "margin"):
        fields[name] = fields[name][:n]
    for name in ("evidence", "self_responsibility"):
        fields[name] = fields[name][n:]
    if np.ndim(found.preference):
        costs = fields["preference"][n:]
        fields["preference"] = float(costs[0]) if (costs == costs[0]).all() else costs
    fields["exemplars"] = found.exemplars - n
    if (texts := _input.texts_of(rows.data)) is not None:
        fields |= {"_texts": texts[:n], "_site_texts": texts[n:]}
    return SiteChoice(**fields, _site_names=rows.site_names)


@dataclass(frozen=True)
class _Rows:
    """The customers, and then the sites."""

    data: Any
    source: Callable[[_core.Runtime], Source]
    customers: int
    sites: int
    site_names: Any


def _points(data: Any, sites: Any, affinity: Affinity, power: float | None) -> _Rows:
    sites = _affinities.in_order_of(data, sites, affinity)
    customers = _affinities.checked(data, affinity)
    try:
        places = _affinities.checked(sites, affinity)
    except ValueError as error:
        raise ValueError(f"in sites: {error}") from error
    if affinity == "haversine":
        _mistakes.warn_about_places(data, customers)
    n, m, names = customers.shape[0], places.shape[0], _tables.row_names(sites)
    if callable(affinity):
        _affinities.exponent(affinity, power)
        between = _between(customers, places, affinity)
        return _Rows(range(n + m), lambda _: Source(between, "computed"), n, m, names)
    if affinity == "jaccard" and customers.ndim != places.ndim:
        # Lists that happen to have one length were read as rows.
        customers, places = (
            _affinities.checked(_discrete.sets(x), affinity) for x in (data, sites)
        )
    if customers.shape[1:] != places.shape[1:]:
        raise ValueError(
            f"data and sites must have the same features, not shapes {customers.shape} and "
            f"{places.shape}"
        )
    both = stacked(customers, places)
    return _Rows(
        both, lambda runtime: _affinities.make_source(both, affinity, power, runtime), n, m, names
    )


def _between(customers: Any, sites: Any, function: Callable[[Any, Any], Any]) -> _core.Similarity:
    """The function sees only customers as rows, and sites as columns."""
    n, size = customers.shape[0], customers.shape[0] + sites.shape[0]

    def block(rows: Indices, columns: Indices) -> Floats:
        values = np.full((len(rows), len(columns)), -np.inf)
        down, across = np.flatnonzero(rows < n), np.flatnonzero(columns >= n)
        if down.size and across.size:
            returned = function(customers[rows[down]], sites[columns[across] - n])
            values[np.ix_(down, across)] = _blocks.checked_block(returned, down.size, across.size)
        return values

    return _core.from_function(size, block, np.arange(size))


def _matrix(data: Any, affinity: Affinity, power: float | None) -> _Rows:
    if _graphs.node_names(data) is not None:
        raise ValueError(
            "data is a graph of one set of points, not of customers by sites: for rows of "
            "(customer, site, cost), pass table.pivot(...).fillna(np.inf)"
        )
    exponent = _affinities.exponent(affinity, power) or 0
    matrix = _checks.sparse_rows(data) if sparse.issparse(data) else _checks.table(data)
    n, m = matrix.shape
    if not (n and m):
        raise ValueError(f"data is empty: its shape is {matrix.shape}")

    def source(runtime: _core.Runtime) -> Source:
        if not sparse.issparse(matrix):
            return Source(_core.from_customers_by_sites(matrix, runtime, exponent), "matrix")
        # Checked here, while the columns have the caller's numbers.
        if exponent:
            _matrices.require_distances(matrix)
        offsets, indices, values, _ = _checks.compressed(matrix, runtime)
        offsets = np.pad(offsets, (0, m), "edge")
        graph = _core.from_graph(offsets, indices + np.int32(n), values, (n + m, n + m), exponent)
        return Source(graph, "graph")

    return _Rows(data, source, n, m, _tables.column_names(data))


def _preference(opening_cost: Any, n: int, m: int, names: Any) -> Floats | None:
    if opening_cost is None:
        return None
    costs = _input.one_each("opening_cost", opening_cost, m, names, "sites")
    if not (costs >= 0).all():
        raise ValueError("opening_cost must not be negative or NaN: it is a cost, not a preference")
    if costs.min() == np.inf:
        raise ValueError("opening_cost is inf for every site, so none can open")
    return np.append(np.full(n, -np.inf), np.broadcast_to(0 - costs, m))
