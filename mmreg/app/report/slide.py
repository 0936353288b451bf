"""Counts as bars, in the shape of a slide."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmreg.app.report import pictures
from mmreg.app.report.style import BLUE, FAINT, GREY, INK, told_apart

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
    from matplotlib import rcParams

    sizes = [bar.size for bar in bars]
    with pictures.drawing(path, *_SLIDE) as figure:
        rcParams["savefig.dpi"] = _DOTS_PER_INCH  # until the block ends
        figure.get_layout_engine().set(w_pad=0.45, h_pad=0.25)
        figure.suptitle(title, x=0.035, ha="left", size=24, weight="bold", color=INK)
        axes = figure.subplots()
        drawn = axes.barh(range(len(bars)), sizes, color=[GREY if bar.other else BLUE for bar in bars], height=0.7)
        axes.bar_label(drawn, [bar.figure(sum(sizes)) for bar in bars], padding=6, size=14, color=FAINT)
        axes.set_yticks(range(len(bars)), [bar.name for bar in bars], size=15, color=INK)
        axes.set(xticks=[], xlim=(0, 1.3 * max(sizes)), ylim=(max(len(bars), 6) - 0.4, -0.8))
        axes.tick_params(length=0, pad=8)
        axes.spines[:].set_visible(False)
