"""A multirun's plots."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.app.sweeps.choice import CRITERIA, Choice
from mmreg.app.sweeps.effects import HELD_OUT

_STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's text is a dollar
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
_COLOURS = {"better": "#0072b2", "worse": "#d55e00"}
_MOST_INCHES = 100


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Any]:
    """A figure that is saved at the end."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, min(height, _MOST_INCHES)), dpi=100, layout="constrained")
        yield figure
        figure.savefig(path)


def plot_changes(changes: pd.DataFrame, path: Path) -> None:
    """`changes` has the rows of `score_changes` that have a difference."""
    jobs = changes.drop_duplicates("job")
    labels = [_wrapped(f"{row.setting} {row.regularizers}".strip()) for row in jobs.itertuples()]
    panels = changes.groupby("metric", sort=False)
    lines = max(label.count("\n") for label in labels)
    size = 0.07 * min(max(map(len, labels)), 40) + 0.6 + 2.3 * len(panels), 1.3 + (0.3 + 0.15 * lines) * len(jobs)
    with drawing(path, *size) as figure:
        [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (metric, panel) in zip(row, panels, strict=True):
            axes.axvline(0, color="0.6", linewidth=1)
            for place, change in zip(pd.Index(jobs["job"]).get_indexer(panel["job"]), panel.itertuples(), strict=True):
                colour = _COLOURS.get(str(change.verdict), "0.3")
                axes.plot([change.lower, change.upper], [place, place], color=colour)
                axes.plot(change.difference, place, "o", color=colour)
            axes.set(title=metric, xlabel=f"{HELD_OUT[str(metric)]} is better" if metric in HELD_OUT else "last fit")
            axes.locator_params(axis="x", nbins=4)
        row[0].set_yticks(range(len(jobs)), labels)
        row[0].set_ylim(len(jobs) - 0.5, -0.5)
        intervals = "with 95% intervals over the folds" if changes["lower"].notna().any() else "without intervals"
        figure.suptitle(f"Change from the unregularized run, {intervals}")


def plot_choices(choices: list[Choice], path: Path) -> None:
    names = [name for name in CRITERIA if any(name in choice.scores for choice in choices)]
    sizes = sorted({size for choice in choices for size in choice.scores["n_components"]})
    with drawing(path, max(2.6 * len(names), 7), 2.9 + 0.2 * len(choices)) as figure:
        [row] = figure.subplots(1, len(names), squeeze=False)
        legend = {}
        for axes, name in zip(row, names, strict=True):
            for number, (label, scores, (best, picks, _)) in enumerate(choices):
                if name in picks:
                    by_size, colour = scores.set_index("n_components"), f"C{number % 10}"
                    line = axes.errorbar(by_size.index, by_size[name], by_size.get(f"{name}_se"), fmt=".-", c=colour)
                    axes.plot(picks[name], by_size[name][picks[name]], "o", markersize=12, mfc="none", color=colour)
                    axes.axvline(best, color=colour, linestyle=":", linewidth=1)
                    legend[f"{_wrapped(label, 80)}{': ' * bool(label)}{best} topics recommended (dotted)"] = line
            axes.set(title=f"{CRITERIA[name]}, {HELD_OUT.get(name, 'higher')} is better", xlabel="topics", xscale="log")
            shown = sizes[:: 1 + len(sizes) // 9]
            axes.set_xticks(shown, map(str, shown))
            axes.minorticks_off()
        figure.suptitle("How many topics? A ring marks each criterion's pick")
        figure.legend(legend.values(), legend.keys(), loc="outside lower center")


def _wrapped(label: str, width: int = 40) -> str:
    return textwrap.fill(label, width, max_lines=4, placeholder=" …")
