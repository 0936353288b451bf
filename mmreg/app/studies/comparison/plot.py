"""comparison.png: each difference that has an interval, coloured by its verdict."""

from pathlib import Path
from typing import Any

from mmreg.app.report.pictures import drawing
from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison.jobs import wrapped
from mmreg.app.studies.comparison.verdicts import Change

_COLOURS = {"better": "#0072b2", "worse": "#d55e00", "unclear": "0.45", "needs seeds": "0.1"}
_MOST_PANELS_IN_A_ROW = 4


def plot_changes(changes: list[Change], path: Path) -> None:
    """Every change must have a verdict, and so an interval."""
    labels = list(dict.fromkeys(_label(change) for change in sorted(changes, key=_job_numbers)))
    metrics = list(dict.fromkeys(change.metric for change in changes))
    n_columns = min(len(metrics), _MOST_PANELS_IN_A_ROW)
    n_rows = -(-len(metrics) // n_columns)
    lines = [line for label in labels for line in label.splitlines()]
    # In inches, as the labels need.
    width = max(0.6 + 0.07 * max(map(len, lines)) + 2.3 * n_columns, 6)
    row_height = 0.9 + len(labels) * (0.3 + 0.15 * max(label.count("\n") for label in labels))
    with drawing(path, width, 0.8 + n_rows * row_height) as figure:
        panels = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
        legend = {}
        for axes, metric in zip(panels, metrics, strict=False):
            axes.axvline(0, color="0.6", linewidth=1)
            for change in changes:
                if change.metric == metric:
                    legend[change.verdict] = _draw(axes, change, labels.index(_label(change)))
            axes.set(title=metric, xlabel=f"{SCORES[metric].better} is better")
            axes.locator_params(axis="x", nbins=4)
        for spare in panels[len(metrics) :]:
            spare.remove()
        panels[0].set_yticks(range(len(labels)), labels)
        panels[0].set_ylim(len(labels) - 0.5, -0.5)
        figure.suptitle("Differences between settings, with 95% intervals")
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend))


def _draw(axes: Any, change: Change, place: int) -> Any:
    difference, lower, upper = change.gap.interval()
    colour = _COLOURS[change.verdict]
    face = "white" if change.verdict == "needs seeds" else colour
    axes.plot([lower, upper], [place, place], color=colour)
    [dot] = axes.plot(difference, place, "o", color=colour, markerfacecolor=face)
    return dot


def _label(change: Change) -> str:
    return wrapped(f"{change.setting.label} against {change.against.label}")


def _job_numbers(change: Change) -> tuple[int, int]:
    return change.against.first.number, change.setting.first.number
