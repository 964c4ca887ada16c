"""What the plots take from matplotlib. Kept apart, so that `help(ap.plot)` works without it."""

lazy from matplotlib import colormaps, pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection

__all__ = ["Axes", "LineCollection", "colormaps", "new_axes"]


def new_axes(size: tuple[float, float] | None) -> Axes:
    try:
        figure = pyplot.figure
    except ImportError as error:
        raise ImportError("plots need matplotlib: install affinityprop[plot]") from error
    return figure(figsize=size, layout="constrained").add_subplot()
