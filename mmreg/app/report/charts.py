"""Figures by matplotlib: pictures in files, and the report's small charts as SVG elements for the page."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from mmreg.app.report import pictures

BLUE, ORANGE, GREY, FAINT, INK = "#2563b8", "#e0a458", "#b4bfcc", "#5b6675", "#1c2430"  # as in style.css
_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, so the browser's fonts show any script
    "text.parse_math": False,  # a $ in a user's text is a dollar
    "axes.formatter.useoffset": False,
    "font.sans-serif": ["DejaVu Sans"],
    "path.simplify": False,  # it would drop dots, which are strokes of no length
}
_PICTURE_STYLE = {"axes.titlesize": 10, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
_MOST_INCHES = 100


class Chart(NamedTuple):
    title: str
    x_label: str
    note: str
    drawing: Markup
    """The content of an <svg> element of 360 × 216 points."""


@contextmanager
def new_figure(inches: tuple[float, float], font_size: float, more_style: Any = None) -> Iterator[Any]:
    """A matplotlib figure that ignores the user's matplotlibrc. Save it before the block ends."""
    from matplotlib import figure, style  # slow to import, and most tasks draw nothing

    with style.context(["default", _STYLE, {"font.size": font_size}, more_style or {}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield figure.Figure(inches)


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Any]:
    """A figure of this size in inches, which is saved to `path`, in every format, when the block ends."""
    with new_figure((width, min(height, _MOST_INCHES)), 9, _PICTURE_STYLE) as figure:
        figure.set_layout_engine("constrained")
        yield figure
        pictures.save(figure, path)


@contextmanager
def new_axes() -> Iterator[Any]:
    """Axes to draw one chart on. Pass them to `finish` before the block ends."""
    with new_figure((5, 3), font_size=11.5) as figure:
        axes = figure.add_subplot(frame_on=False, axisbelow=True)
        axes.grid(axis="y", color="#e1e6ec")
        axes.tick_params(left=False, bottom=False, labelcolor=FAINT)
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        yield axes


def finish(axes: Any, title: str, x_label: str, note: str = "") -> Chart:
    axes.set_xlabel(shortened(x_label, 40), color=FAINT)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.isDefault_majfmt and np.abs(axis.get_view_interval()).max() >= 1000:
            axis.set_major_formatter("{x:,.10g}")
    axes.figure.tight_layout(pad=0.3)
    for artist in axes.findobj():
        artist.set_clip_on(False)  # a clipping path needs an id, which another chart on the page might share
    axes.figure.savefig(stream := StringIO(), format="svg", transparent=True)
    svg = stream.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<g ") : svg.rindex("</svg>")])
    # One decimal of a point is enough, and halves the size.
    svg = re.sub(r'<path d="[^"]*"', lambda path: re.sub(r"(?<=\.\d)\d+|\n", "", path[0]), svg)
    return Chart(title, x_label, note, Markup(svg))


def dots(plot: Any, xs: Any, ys: Any, colour: str = BLUE, **style: float) -> None:
    """Round strokes of no length, all in one path. Markers would take several times as many bytes."""
    plot.plot(
        *(np.outer(values, [1, 1, np.nan]).ravel() for values in (xs, ys)), colour, solid_capstyle="round", **style
    )


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def evenly(n_items: int, most: int) -> np.ndarray:
    """The positions of at most that many items, evenly spread from the first to the last."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(int)
