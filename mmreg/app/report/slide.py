"""Counts or estimates as bars, in the shape of a slide."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mmreg.app.report import pictures
from mmreg.app.report.style import BLUE, FAINT, GREY, INK, PALE_BLUE, told_apart

_SLIDE = (13.33, 7.5)  # inches
_DOTS_PER_INCH = 144
_MOST_BARS = 15
_LONGEST_NAME = 48


class Bar(NamedTuple):
    name: str
    size: int
    other: bool = False
    """Whether it is for the rest, and so grey."""

    def figure(self, total: int) -> str:
        return f"{self.size / total:.1%} ({self.size:,})"


def largest(names: Sequence[str], sizes: Sequence[int], noun: str) -> list[Bar]:
    """A bar for each, largest first. If they are too many, the last bar is for the smaller ones together."""
    ranked = sorted(zip(names, sizes, strict=True), key=lambda each: -each[1])
    shown = ranked[:_MOST_BARS] if len(ranked) > _MOST_BARS + 1 else ranked
    labels = told_apart([name for name, _ in shown], _LONGEST_NAME)
    bars = [Bar(label, size) for label, (_, size) in zip(labels, shown, strict=True)]
    if rest := ranked[len(shown) :]:
        bars.append(Bar(f"{len(rest)} smaller {noun}", sum(size for _, size in rest), other=True))
    return bars


def draw(title: str, bars: Sequence[Bar], path: Path) -> None:
    sizes = [bar.size for bar in bars]
    with _axes(title, [bar.name for bar in bars], path) as axes:
        drawn = axes.barh(range(len(bars)), sizes, color=[GREY if bar.other else BLUE for bar in bars], height=0.7)
        axes.bar_label(drawn, [bar.figure(sum(sizes)) for bar in bars], padding=6, size=14, color=FAINT)
        axes.set_xlim(0, 1.3 * max(sizes))


def draw_estimates(title: str, subtitle: str, bars: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Each bar has a name, a size and a figure, and may have an interval from low to high. Without one, it is grey."""
    ends = [bar.get("high", bar["size"]) for bar in bars]
    with _axes(title, [bar["name"] for bar in bars], path) as axes:
        axes.figure.supxlabel(subtitle, x=0.035, ha="left", size=15, color=FAINT)
        for row, (bar, end) in enumerate(zip(bars, ends, strict=True)):
            axes.barh(row, bar["size"], color=PALE_BLUE if "high" in bar else GREY, height=0.7)
            if "high" in bar:
                axes.plot([bar["low"], end], [row, row], "|-", color=INK, markersize=9, markeredgewidth=1.5)
            axes.annotate(bar["figure"], (end, row), (8, 0), textcoords="offset points", va="center", size=14)
        axes.set_xlim(0, 1.4 * max(ends) or 1)


@contextmanager
def _axes(title: str, names: Sequence[str], path: Path) -> Iterator[Any]:
    """With a row for each name. The slide is saved when the block ends."""
    from matplotlib import rcParams

    with pictures.drawing(path, *_SLIDE) as figure:
        rcParams["savefig.dpi"] = _DOTS_PER_INCH  # until the block ends
        figure.get_layout_engine().set(w_pad=0.45, h_pad=0.25)
        figure.suptitle(title, x=0.035, ha="left", size=24, weight="bold", color=INK)
        axes = figure.subplots()
        axes.set_yticks(range(len(names)), names, size=15, color=INK)
        axes.set(xticks=[], ylim=(max(len(names), 6) - 0.4, -0.8))
        axes.tick_params(length=0, pad=8)
        axes.spines[:].set_visible(False)
        yield axes
