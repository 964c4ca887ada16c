"""Pictures of results. They need matplotlib: install `affinityprop[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes. `names` has a name for each
point, and defaults to the data's own names or strings. Names are shown as typed, dollar signs
included, up to 32 characters.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
lazy from scipy.cluster import hierarchy

from . import _captions, _matrices, _plane, _tables
from . import _matplotlib as mpl
from ._captions import AS_TYPED
from ._html import counted
from ._result import Clustering, SiteChoice
from ._types import Floats, Indices
lazy from ._hierarchy import Hierarchy

__all__ = ["clusters", "convergence", "dendrogram", "heatmap", "path"]

# Beyond these, marks only hide one another.
_MOST_NAMES, _MOST_SPOKES, _MOST_CELLS = 40, 5000, 1000
# Inches, for a figure that has to hold names.
_ROOMY = (9, 7)


def clusters(X: Any, result: Any, *, names: Any = None, ax: mpl.Axes | None = None) -> mpl.Axes:
    """Points coloured by cluster, each joined to its marked exemplar. Outliers are grey crosses.

    `result` is a `Clustering`, or a `Grouping` to colour by group. Places have longitude across.
    Above two dimensions it shows the first two principal components, and for strings those of their
    letters and pairs of letters. Above 5,000 points, all are drawn but only a sample is joined.
    """
    fine, group_of, leaders = _parts(result)
    n, is_in = len(fine.labels), fine.labels >= 0
    _tables.require_same_order(_tables.row_names(X), fine.index)
    places, axis_names, is_map = _plane.coordinates(X, n, fine._affinity == "haversine")
    centres, names = places[fine.exemplars], _names(names, fine, n)
    ax = _axes(ax, _ROOMY if is_map or names is not None else None)
    palette = mpl.colormaps["tab10"](np.arange(10))
    if not is_in.all():
        palette = np.delete(palette, 7, axis=0)  # Grey.
    palette = palette[_distinct_from_neighbours(places[leaders], len(palette))]
    colours = palette[group_of]
    joined = np.random.default_rng(0).permutation(np.flatnonzero(is_in))[:_MOST_SPOKES]
    spokes: Any = np.stack([places[joined], centres[fine.labels[joined]]], axis=1)
    if is_map:
        # The short way round, which may leave the picture.
        spokes[:, 1, 0] -= 360 * np.round((spokes[:, 1, 0] - spokes[:, 0, 0]) / 360)
        latitude = float(places[:, 1].min() + places[:, 1].max()) / 2
        ax.set_aspect(1 / np.cos(np.radians(min(abs(latitude), 70))))
    width, tints = np.clip(20 / np.sqrt(n), 0.25, 1), colours[fine.labels[joined]]
    ax.add_collection(
        mpl.LineCollection(spokes, colors=tints, lw=width, alpha=0.45, zorder=1), False
    )
    size, tints = np.clip(8000 / n, 0.4, 20), colours[fine.labels[is_in]]
    x, y = places[is_in].T
    ax.scatter(x, y, s=size, c=tints, lw=0, rasterized=n > _MOST_SPOKES)
    mark = np.clip(2500 / max(len(centres), 1), 4, 60)
    x, y = centres.T
    ax.scatter(x, y, s=mark, c=colours, edgecolors="black", lw=np.sqrt(mark) / 6, zorder=3)
    facts = [counted(n, "point"), counted(len(leaders), "cluster" if fine is result else "group")]
    if not is_in.all():
        x, y = places[~is_in].T
        ax.scatter(x, y, s=max(size, 8), c="grey", marker="x", lw=0.6)
        facts.append(counted(len(x), "outlier"))
    ax.set_xlabel(axis_names[0], **AS_TYPED)
    ax.set_ylabel(axis_names[1], **AS_TYPED)
    ax.set_title(", ".join(facts))
    if names is not None and 0 < len(leaders) <= _MOST_NAMES:
        _captions.beside_points(ax, places[leaders], [_name(names, i) for i in leaders], palette)
    return ax


def convergence(result: Any, *, ax: mpl.Axes | None = None) -> mpl.Axes:
    """The number of exemplars in each iteration, how many changed, and where the damping rose."""
    result = getattr(result, "clusters", result)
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


def heatmap(S: Any, result: Any, *, names: Any = None, ax: mpl.Axes | None = None) -> mpl.Axes:
    """The similarities `S` in the order of the clusters, or of a `Grouping`'s groups, outlined.

    A cluster starts with its exemplar, and outliers come last. Forbidden links are blank.
    """
    fine, group_of, leaders = _parts(result)
    n = len(fine.labels)
    _tables.require_same_order(_tables.row_names(S), fine.index)
    if len(shape := getattr(S, "shape", ())) != 2 or shape == (n, n):
        shape = (S := _matrices.square(S)).shape
    if shape != (n, n):
        raise ValueError(f"S must have shape {n, n} to fit the result, not {shape}")
    names = _names(names, fine, n)
    groups = np.append(group_of, len(leaders))[fine.labels]
    is_member = ~np.isin(np.arange(n), fine.exemplars)
    order = np.lexsort((-fine.similarity, is_member, fine.labels, groups))
    cells = np.ma.masked_invalid(_cells(S, order))
    # A few extreme values would take most of the colours.
    low, high = np.percentile(cells.compressed(), [2, 99.9]) if cells.count() else (0, 1)
    ax = _axes(ax, None if names is None else _ROOMY)
    image = ax.imshow(cells, vmin=low, vmax=high, extent=(0, n, n, 0), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="similarity")
    ends = np.bincount(groups)[: len(leaders)].cumsum()
    starts, gap = np.append(0, ends)[:-1], np.full(len(ends), np.nan)
    corners = np.array(
        [[starts, ends, ends, starts, starts, gap], [starts, starts, ends, ends, starts, gap]]
    )
    ax.plot(corners[0].T.ravel(), corners[1].T.ravel(), color="crimson", lw=0.8)
    ticks, shown = (
        (np.arange(n) + 0.5, order) if n <= _MOST_NAMES else ((starts + ends) / 2, leaders)
    )
    if 0 < len(shown) <= _MOST_NAMES:
        _captions.along_sides(ax, ticks, [_name(names, i) for i in shown], n)
    return ax


def dendrogram(tree: Any, *, names: Any = None, ax: mpl.Axes | None = None) -> mpl.Axes:
    """The top of a `Hierarchy` or a `Grouping`, down to 40 branches, with exemplars and sizes."""
    if not len(tree.linkage):
        raise ValueError("tree has a single leaf, so there are no merges to draw")
    fine = getattr(tree, "clusters", None)
    leaves = tree.leaves if fine is None else fine.labels
    names = _names(names, fine or tree, len(leaves))
    ax = _axes(ax, None if names is None else _ROOMY)
    drawn = hierarchy.dendrogram(tree.linkage, _MOST_NAMES, "lastp", no_labels=True, ax=ax)
    sizes = np.bincount(leaves[leaves >= 0]).tolist()
    largest_leaf = list(range(len(sizes)))
    for left, right in tree.linkage[:, :2].astype(int):
        sizes.append(sizes[left] + sizes[right])
        largest_leaf.append(max(largest_leaf[left], largest_leaf[right], key=sizes.__getitem__))
    exemplars = tree.exemplars if fine is None else fine.exemplars[largest_leaf]
    texts = []
    for node in drawn["leaves"]:
        name = "no exemplar" if exemplars[node] < 0 else _name(names, exemplars[node])
        texts.append(f"{name} ({sizes[node]})" if sizes[node] > 1 else name)
    # SciPy puts leaf j at 10 j + 5.
    ax.set_xticks(10 * np.arange(len(texts)) + 5, texts, rotation=90, fontsize="small", **AS_TYPED)
    ax.set(xlabel="exemplar (points)", ylabel="dissimilarity" if fine is None else "separation")
    return ax


def path(results: Iterable[Clustering], *, ax: mpl.Axes | None = None) -> mpl.Axes:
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


def _axes(ax: mpl.Axes | None, size: tuple[float, float] | None = None) -> mpl.Axes:
    return mpl.new_axes(size) if ax is None else ax


def _parts(result: Any) -> tuple[Clustering, Indices, Indices]:
    """The clusters, each one's group, and each group's exemplar: that of its largest cluster."""
    if isinstance(result, SiteChoice):
        raise ValueError("result comes from choose_sites, so its exemplars are no rows of the data")
    if isinstance(result, Clustering):
        return result, np.arange(result.n_clusters), result.exemplars
    if not isinstance(fine := getattr(result, "clusters", None), Clustering):
        hint = "; pass the estimator's result_" if hasattr(result, "result_") else ""
        raise ValueError(
            f"result must be a Clustering or a Grouping, not {type(result).__name__}{hint}"
        )
    leaders = [result.exemplars(group)[0] for group in range(result.n_groups)]
    return fine, result.labels[fine.exemplars], np.array(leaders)


def _names(given: Any, owner: Clustering | Hierarchy, n: int) -> list[Any] | None:
    if given is None:
        given = owner.index
        # Row numbers would only clutter a picture.
        if given is None or np.array_equal(given, np.arange(n)):
            given = owner._texts
        if given is None:
            return None
    if len(names := list(given)) != n:
        raise ValueError(f"names must have one name for each of the {n} points, not {len(names)}")
    return names


def _name(names: list[Any] | None, point: int) -> str:
    text = " ".join(str(point if names is None else names[point]).splitlines())
    return text if len(text) <= 32 else text[:31] + "…"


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
        return np.asarray(S[np.ix_(shown, shown)])
    # A sample would miss most links, so each cell shows the best of those that fall in it.
    side = min(side, _MOST_CELLS // 4)
    links, cell = S.tocoo(), np.argsort(order) * side // n
    cells = np.full((side, side), -np.inf)
    np.maximum.at(cells, (cell[links.row], cell[links.col]), links.data)
    return cells
