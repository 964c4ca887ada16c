"""The algorithm of Frey and Dueck, transcribed with no thought of speed."""

import numpy as np
from scipy import sparse


def negative_squares(points):
    points = np.asarray(points, float).reshape(len(points), -1)
    return -((points[:, None] - points) ** 2).sum(axis=2)


def as_graph(matrix):
    """Stores the finite entries off the diagonal, zeros included."""
    stored = np.nonzero((matrix > -np.inf) & ~np.eye(len(matrix), dtype=bool))
    return sparse.csr_array((matrix[stored], stored), matrix.shape)


def messages(matrix, preference, damping):
    """Yields R and A after each iteration. Every point needs two options at least."""
    s = np.array(matrix, float)
    np.fill_diagonal(s, preference)
    same = np.eye(len(s), dtype=bool)
    r, a = np.zeros_like(s), np.zeros_like(s)
    # Here we differ from the paper: a barred point makes no offers in the first iteration either.
    a[(s.diagonal() == -np.inf) & ~same] = -np.inf

    def damped(old, new):
        return damping * old + (1 - damping) * new if damping else new

    while True:
        # rival[i, k] is the largest a(i,j) + s(i,j) over j other than k.
        rival = np.where(same, -np.inf, (a + s)[:, None, :]).max(axis=2)
        r = damped(r, s - rival)
        # others[i, k] is the sum of max(0, r(j,k)) over j other than i and k.
        others = ~same @ np.where(same, 0, np.maximum(r, 0))
        a = damped(a, np.where(same, others, np.minimum(0, r.diagonal() + others)))
        yield r, a


def nearest_exemplars(matrix, exemplars):
    chosen = exemplars[matrix[:, exemplars].argmax(axis=1)]
    chosen[exemplars] = exemplars
    return chosen


def net_similarity(matrix, preference, chosen, weights=1):
    """`chosen` has each point's exemplar. A weight of w is w copies, of which one is exemplar."""
    everyone = np.arange(len(chosen))
    own = np.where(matrix.diagonal() > -np.inf, matrix.diagonal(), 0)
    as_exemplar = preference + (weights - 1) * own
    return np.where(chosen == everyone, as_exemplar, weights * matrix[everyone, chosen]).sum()
