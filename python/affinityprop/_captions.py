"""Puts names on a picture so that they do not overlap."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from sklearn.isotonic import isotonic_regression

from ._types import Floats

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
# Lengths are in typographic points.
_FONT, _LEADER = 8.0, 12


def _points_per_pixel(ax: Axes) -> float:
    """Lays the figure out first, so that sizes on it are final."""
    figure: Any = ax.figure
    figure.figure.draw_without_rendering()
    return float(72 / figure.dpi)


def beside_points(ax: Axes, places: Floats, texts: list[str], colours: Floats) -> None:
    """Each name takes the nearest free spot, with a line to its point. One with none is hidden."""
    scale = _points_per_pixel(ax)
    anchors, frame = scale * ax.transData.transform(places), scale * ax.bbox.get_points()
    # The centres and half sizes of what a name must not cover.
    centres, halves = anchors, np.full(anchors.shape, 4.0)
    angles = np.pi * (0.25 + np.arange(16) / 8)
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (40, 1))
    distances = np.repeat(np.arange(5, 245, 6), len(angles))[:, None]
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85}
    style = {"ha": "center", "va": "center", "fontsize": _FONT, **AS_TYPED}
    # The middle is the most crowded, so it chooses first.
    for j in np.argsort(np.linalg.norm(anchors - np.median(anchors, axis=0), axis=1)):
        x, y = places[j]
        name = ax.annotate(texts[j], (x, y), (0, 0), textcoords="offset points", zorder=4, **style)
        name.set(in_layout=False, bbox={**box, "edgecolor": colours[j]})
        half = scale * np.array(name.get_window_extent().size) / 2 + 2
        spots = anchors[j] + directions * (half + distances)
        is_free = (np.abs(spots[:, None] - centres) >= halves + half).any(axis=2).all(axis=1)
        is_free &= ((spots - half >= frame[0]) & (spots + half <= frame[1])).all(axis=1)
        if not is_free.any():
            name.set_visible(False)
            continue
        spot = spots[is_free.argmax()]
        name.set_position(tuple(spot - anchors[j]))
        centres, halves = np.vstack([centres, spot]), np.vstack([halves, half])
        end = np.clip(anchors[j], spot - half + 2, spot + half - 2)
        ends = ax.transData.inverted().transform(np.array([anchors[j], end]) / scale)
        ax.plot(*ends.T, color="black", lw=0.6, zorder=2.5, scalex=False, scaley=False)


def along_sides(ax: Axes, ticks: Floats, texts: list[str], side: float) -> None:
    """Names rows and columns of a square picture. Crowded names move apart, on leader lines."""
    ax.set_xticks(ticks, texts, rotation=90, fontsize=_FONT, **AS_TYPED)
    ax.set_yticks(ticks, texts, fontsize=_FONT, **AS_TYPED)
    ax.tick_params(length=0, pad=_LEADER + 2)
    length = _points_per_pixel(ax) * ax.bbox.height
    pitch = min(1.35 * _FONT, length / len(ticks))
    gap = side * pitch / length
    # With the gaps taken out, the names need only stay in order.
    gaps = gap * (np.arange(len(ticks)) + 0.5)
    moved = gaps + isotonic_regression(ticks - gaps, y_min=0, y_max=max(0, side - gap * len(ticks)))
    ax.set_xticks(moved, texts, fontsize=pitch / 1.35, **AS_TYPED)
    ax.set_yticks(moved, texts, fontsize=pitch / 1.35, **AS_TYPED)
    out = side * _LEADER / length
    pairs = list(zip(ticks, moved, strict=True))
    lines = [[(0, tick), (-out, to)] for tick, to in pairs]
    lines += [[(tick, side), (to, side + out)] for tick, to in pairs]
    leaders = LineCollection(lines, colors="black", lw=0.6, clip_on=False, in_layout=False)
    ax.add_collection(leaders, autolim=False)
