"""Communities of a symmetric weighted graph, and how wide they are."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ._types import Floats, Indices

# Three times finer than plain modularity, as communities can be joined later but not divided.
_RESOLUTION = 3
_MOST_SWEEPS = 20
_SMOOTHING_STEPS = 30


def communities(graph: sparse.csr_array, generator: np.random.Generator) -> Indices:
    """Connected sets of high modularity, by two rounds of the Louvain method.

    The diagonal holds the links within each node.
    """
    labels = np.arange(graph.shape[0])
    for _ in range(2):
        labels = _pieces(graph, _moved(graph, labels, generator))
        while True:
            coarse = contracted(graph, labels)
            joint = _moved(coarse, np.arange(coarse.shape[0]), generator)
            labels = joint[labels]
            if joint.max() + 1 == len(joint):
                break
    return _pieces(graph, _moved(graph, labels, generator))


def contracted(graph: sparse.csr_array, labels: Indices) -> sparse.csr_array:
    """The graph with a node for each label."""
    members = _indicator(labels)
    return sparse.csr_array(members.T) @ (graph @ members)


def _indicator(labels: Indices) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))


def within(graph: sparse.csr_array, labels: Indices) -> sparse.csr_array:
    """The graph without the links between labels."""
    inner = graph.copy()
    inner.data *= np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices]
    inner.eliminate_zeros()
    return inner


def _pieces(graph: sparse.csr_array, labels: Indices) -> Indices:
    return np.asarray(connected_components(within(graph, labels), directed=False)[1], np.intp)


def _moved(graph: sparse.csr_array, labels: Indices, generator: np.random.Generator) -> Indices:
    """Moves nodes to the neighbouring label that gains the most modularity, until none gains."""
    volume, labels = graph.sum(axis=1), labels.copy()
    price = _RESOLUTION * volume / (volume.sum() or 1)
    links = graph - sparse.diags_array(graph.diagonal())
    nodes = np.flatnonzero(np.diff(links.indptr))
    for _ in range(_MOST_SWEEPS):
        if not nodes.size:
            break
        totals, offers = np.bincount(labels, volume), links[nodes] @ _indicator(labels)
        row = np.repeat(np.arange(len(nodes)), np.diff(offers.indptr))
        is_own = offers.indices == labels[nodes][row]
        gains = offers.data - price[nodes][row] * totals[offers.indices]
        staying = np.bincount(row[is_own], offers.data[is_own], len(nodes))
        staying = staying - price[nodes] * (totals[labels[nodes]] - volume[nodes])
        best = best_of_rows(gains, offers.indptr)
        would_move = gains[best] > staying + 1e-9 * volume[nodes]
        # If all moved at once, neighbours would only trade places.
        moves = would_move & (generator.random(len(nodes)) < 0.5)
        labels[nodes[moves]] = offers.indices[best[moves]]
        is_unsettled = np.zeros(len(labels), bool)
        is_unsettled[nodes[would_move]] = is_unsettled[links[nodes[moves]].indices] = True
        nodes = np.flatnonzero(is_unsettled)
    return np.unique(labels, return_inverse=True)[1]


def best_of_rows(values: Floats, offsets: Indices) -> Indices:
    """The position of each row's first largest value. No row is empty."""
    tops = np.repeat(np.maximum.reduceat(values, offsets[:-1]), np.diff(offsets))
    found = np.flatnonzero(values == tops)
    return found[found.searchsorted(offsets[:-1])]


def cross_sections(
    graph: sparse.csr_array, labels: Indices, generator: np.random.Generator
) -> Floats:
    """For each label, the weight of the links that a cut across its middle would sever.

    Smoothing noise along the links lines the nodes up on their label's longest axis. The cut is the
    mean of those between the quartiles of that line.
    """
    inner, sizes = within(graph, labels), np.bincount(labels)
    degree = np.maximum(inner.sum(axis=1), np.finfo(float).tiny)
    place, volume = generator.standard_normal(len(labels)), np.bincount(labels, degree)
    place -= (np.bincount(labels, place * degree) / volume)[labels]
    for _ in range(_SMOOTHING_STEPS):
        place += 3 * (inner @ place) / degree
    ranks = np.empty(len(labels))
    ranks[np.lexsort((place, labels))] = np.arange(len(labels))
    shares = np.clip((ranks - (sizes.cumsum() - sizes)[labels] + 0.5) / sizes[labels], 0.25, 0.75)
    inner.data *= np.abs(np.repeat(shares, np.diff(inner.indptr)) - shares[inner.indices])
    return np.asarray(np.bincount(labels, inner.sum(axis=1)), float)
