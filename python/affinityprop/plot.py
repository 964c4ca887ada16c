"""Pictures of results. They need matplotlib: install `affinityprop[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes. `names` has a name for each
point, and defaults to the data's pandas index. Names are shown as typed, dollar signs included,
up to 32 characters.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from . import _affinities, _checks, _matrices
from ._types import Floats, Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._hierarchy import Hierarchy
    from ._result import Clustering

__all__ = ["clusters", "convergence", "dendrogram", "heatmap", "path"]

_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
# Beyond these, marks only hide one another.
_MOST_NAMES, _MOST_SPOKES, _MOST_CELLS = 40, 5000, 1000


def clusters(X: Any, result: Clustering, *, names: Any = None, ax: Axes | None = None) -> Axes:
    """Points coloured by cluster, each joined to its marked exemplar.

    Above two dimensions it shows the first two principal components. Above 5,000 points, all are
    drawn but only a sample is joined.
    """
    places, axis_names = _plane(X, len(result.labels))
    n, centres = len(places), places[result.exemplars]
    names = _names(names, result.index, n)
    ax = _axes(ax)
    from matplotlib import colormaps
    from matplotlib.collections import LineCollection

    palette = colormaps["tab10"](np.arange(10))
    colours = palette[_distinct_from_neighbours(centres, len(palette))]
    joined = np.random.default_rng(0).permutation(n)[:_MOST_SPOKES]
    spokes: Any = np.stack([places[joined], centres[result.labels[joined]]], axis=1)
    width = np.clip(20 / np.sqrt(n), 0.25, 1)
    tints = colours[result.labels]
    ax.add_collection(LineCollection(spokes, colors=tints[joined], lw=width, alpha=0.45, zorder=1))
    size = np.clip(8000 / n, 0.4, 20)
    ax.scatter(places[:, 0], places[:, 1], s=size, c=tints, lw=0, rasterized=n > _MOST_SPOKES)
    size = np.clip(2500 / len(centres), 4, 60)
    x, y = centres.T
    ax.scatter(x, y, s=size, c=colours, edgecolors="black", lw=np.sqrt(size) / 6, zorder=3)
    if names is not None and len(centres) <= _MOST_NAMES:
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "lw": 0}
        style = {"textcoords": "offset points", "fontsize": "small", "bbox": box, **_AS_TYPED}
        for exemplar, (x, y) in zip(result.exemplars, centres, strict=True):
            ax.annotate(_name(names, exemplar), (x, y), (6, 6), zorder=4, **style)
    ax.set_xlabel(axis_names[0], **_AS_TYPED)
    ax.set_ylabel(axis_names[1], **_AS_TYPED)
    ax.set_title(f"{n:,} points, {result.n_clusters:,} cluster{'s' * (result.n_clusters > 1)}")
    return ax


def convergence(result: Clustering, *, ax: Axes | None = None) -> Axes:
    """The number of exemplars in each iteration, how many changed, and where the damping rose."""
    if not result.n_iter:
        raise ValueError("result has no history, as no messages were passed to find it")
    history, ax = result.history, _axes(ax)
    ax.plot(history.iteration, history.n_exemplars, label="exemplars", zorder=3)
    ax.plot(history.iteration, history.n_changed, label="changed", lw=0.8)
    for step in history[1:][np.diff(history.damping) != 0]:
        ax.axvline(step.iteration, color="grey", ls=":")
        where = ax.get_xaxis_transform()
        text = f"damping {step.damping:.3g}"
        ax.text(step.iteration, 0.5, text, transform=where, rotation=90, ha="right", va="center")
    ax.set_yscale("symlog", linthresh=1, linscale=0.3)
    ax.set_yticks([0, *np.outer(10 ** np.arange(9), [1, 2, 5]).ravel()])
    ax.yaxis.set_major_formatter("{x:,.0f}")
    outcome = "Converged" if result.converged else "Not converged"
    title = f"{outcome} after {result.n_iter:,} iterations; exemplars: {history.n_exemplars[-1]:,}"
    ax.set(xlabel="iteration", ylabel="points", title=title)
    ax.set_ylim(0, 2 * max(history.n_exemplars.max(), 1))
    ax.legend(loc="upper right")
    return ax


def heatmap(S: Any, result: Clustering, *, names: Any = None, ax: Axes | None = None) -> Axes:
    """The similarities `S` in the order of the clusters, which are outlined.

    A cluster starts with its exemplar. Forbidden links are blank.
    """
    n = len(result.labels)
    if np.shape(S) != (n, n):
        raise ValueError(f"S must have shape {n, n} to fit the result, not {np.shape(S)}")
    names = _names(names, result.index, n)
    is_member = result.exemplars[result.labels] != np.arange(n)
    order = np.lexsort((-result.similarity, is_member, result.labels))
    cells = np.ma.masked_invalid(_cells(S, order))
    # A few outliers would take most of the colours.
    low, high = np.percentile(cells.compressed(), [2, 99.9]) if cells.count() else (0, 1)
    ax = _axes(ax)
    image = ax.imshow(cells, vmin=low, vmax=high, extent=(0, n, n, 0), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="similarity")
    ends = np.bincount(result.labels).cumsum()
    starts, gap = np.append(0, ends[:-1]), np.full(len(ends), np.nan)
    corners = np.array(
        [[starts, ends, ends, starts, starts, gap], [starts, starts, ends, ends, starts, gap]]
    )
    ax.plot(corners[0].T.ravel(), corners[1].T.ravel(), color="crimson", lw=0.8)
    ticks, shown = (
        (np.arange(n) + 0.5, order) if n <= _MOST_NAMES else ((starts + ends) / 2, result.exemplars)
    )
    if len(shown) <= _MOST_NAMES:
        texts = [_name(names, i) for i in shown]
        ax.set_xticks(ticks, texts, rotation=90, fontsize="small", **_AS_TYPED)
        ax.set_yticks(ticks, texts, fontsize="small", **_AS_TYPED)
    return ax


def dendrogram(tree: Hierarchy, *, names: Any = None, ax: Axes | None = None) -> Axes:
    """The top of the tree, down to 40 branches, each named by its exemplar and its size."""
    from scipy.cluster import hierarchy

    if not len(tree.linkage):
        raise ValueError("tree has a single leaf, so there are no merges to draw")
    names = _names(names, tree.index, len(tree.leaves))
    ax = _axes(ax)
    drawn = hierarchy.dendrogram(tree.linkage, _MOST_NAMES, "lastp", no_labels=True, ax=ax)
    sizes = np.bincount(tree.leaves).tolist()
    for left, right in tree.linkage[:, :2].astype(int):
        sizes.append(sizes[left] + sizes[right])
    texts = []
    for node in drawn["leaves"]:
        exemplar = tree.exemplars[node]
        name = "no exemplar" if exemplar < 0 else _name(names, exemplar)
        texts.append(f"{name} ({sizes[node]})" if sizes[node] > 1 else name)
    # SciPy puts leaf j at 10 j + 5.
    ax.set_xticks(10 * np.arange(len(texts)) + 5, texts, rotation=90, fontsize="small", **_AS_TYPED)
    ax.set(xlabel="exemplar (points)", ylabel="dissimilarity")
    return ax


def path(results: Iterable[Clustering], *, ax: Axes | None = None) -> Axes:
    """The number of clusters against the preference. Plateaus, the natural counts, are bold."""
    steps = sorted((float(np.median(each.preference)), each.n_clusters) for each in results)
    if not steps:
        raise ValueError("results is empty")
    preferences, counts = np.array(steps).T
    ax = _axes(ax)
    ax.plot(preferences, counts, marker="o", markersize=3, lw=1)
    for count, run in groupby(steps, key=lambda step: step[1]):
        if len(ends := [preference for preference, _ in run]) > 1:
            ax.plot([ends[0], ends[-1]], [count, count], color="C1", lw=5, zorder=1)
            style: dict[str, Any] = {"textcoords": "offset points", "fontweight": "bold"}
            ax.annotate(str(count), (ends[0], count), (0, 6), **style)
    sizes = np.abs(preferences[preferences != 0])
    if sizes.size and sizes.max() > 30 * sizes.min():
        ax.set_xscale("symlog", linthresh=sizes.min())
    if counts.max() > 30 * counts.min():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.locator_params(axis="y", integer=True)
    ax.autoscale()
    ax.set(xlabel="preference", ylabel="clusters")
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("plots need matplotlib: install affinityprop[plot]") from error
    return plt.figure(layout="constrained").add_subplot()


def _names(given: Any, index: Any, n: int) -> list[Any] | None:
    if given is None:
        # Row numbers would only clutter a picture.
        return None if index is None or np.array_equal(index, np.arange(n)) else list(index)
    if len(names := list(given)) != n:
        raise ValueError(f"names must have one name for each of the {n} points, not {len(names)}")
    return names


def _name(names: list[Any] | None, point: int) -> str:
    text = str(point if names is None else names[point])
    return text if len(text) <= 32 else text[:31] + "…"


def _plane(X: Any, n: int) -> tuple[Floats, list[str]]:
    """Two coordinates for each point, and what they are."""
    points = _affinities.checked(X, "euclidean")
    if points.shape[0] != n:
        raise ValueError(f"X has {points.shape[0]} rows, but the result has {n} points")
    if points.shape[1] > 2:
        return _principal_components(points), ["principal component 1", "principal component 2"]
    places = points.toarray() if sparse.issparse(points) else points
    names = [str(name) for name in getattr(X, "columns", [""] * places.shape[1])]
    if places.shape[1] == 1:
        return np.column_stack([places, np.arange(n)]), [*names, "row"]
    return places, names


def _principal_components(points: Any) -> Floats:
    from sklearn.decomposition import PCA

    n = points.shape[0]
    if sparse.issparse(points):
        # Features that no point has would cost the solver memory, and change nothing.
        used, columns = np.unique(points.indices, return_inverse=True)
        points = sparse.csr_array((points.data, columns, points.indptr), (n, max(len(used), 3)))
        points = points.toarray() if n < 3 else points
    if (points.max(axis=0) - points.min(axis=0)).max() == 0:
        return np.zeros((n, 2))
    return np.asarray(PCA(2, random_state=0).fit_transform(points))


def _distinct_from_neighbours(centres: Floats, colours: int) -> Indices:
    """Gives each centre the colour whose nearest use so far is farthest away."""
    count = len(centres)
    if count <= colours:
        return np.arange(count)
    chosen = np.full(count, -1)
    for k, neighbours in enumerate(KDTree(centres).query(centres, min(count, 3 * colours))[1]):
        nearest_first = dict.fromkeys(chosen[neighbours].tolist())
        unused = [
            each % colours for each in range(k, k + colours) if each % colours not in nearest_first
        ]
        chosen[k] = unused[0] if unused else [each for each in nearest_first if each >= 0][-1]
    return chosen


def _cells(S: Any, order: Indices) -> Floats:
    """`S` in this order, thinned to what a picture can show."""
    n, side = len(order), min(len(order), _MOST_CELLS)
    if not sparse.issparse(S):
        shown = order[np.arange(side) * n // side]
        return np.asarray(_matrices.square(S)[np.ix_(shown, shown)])
    # A sample would miss most links, so each cell shows the best of those that fall in it.
    side = min(side, _MOST_CELLS // 4)
    links, cell = _checks.sparse_rows(S).tocoo(), np.argsort(order) * side // n
    cells = np.full((side, side), -np.inf)
    np.maximum.at(cells, (cell[links.row], cell[links.col]), links.data)
    return cells
