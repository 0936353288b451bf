"""Recommends a number of topics, K, for each group of jobs that differ only in K."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.report.pictures import drawing
from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison.jobs import COMPONENTS, UNREGULARIZED, Job, wrapped
from mmreg.app.terminal import console, heading, number_or_blank, plain, table
from mmreg.evaluation.selection import CRITERIA, Recommendation, recommend_n_components

_TITLES = {name: criterion.description.removeprefix("held-out ") for name, criterion in CRITERIA.items()}
_MOST_TICKS = 9


class Choice(NamedTuple):
    """The evidence and the recommendation for one group of jobs."""

    label: str
    scores: pd.DataFrame
    """A row for each K."""
    recommendation: Recommendation

    def agreement(self) -> str:
        picks = self.recommendation.picks
        listed = ", ".join(f"{_TITLES[name]} {pick}" for name, pick in picks.items())
        return f"The criteria {'agree' if len(set(picks.values())) == 1 else 'disagree'}: {listed}."


def choose(jobs: list[Job]) -> list[Choice]:
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        if CRITERIA.keys() & job.metrics.keys():
            groups.setdefault(job.label(COMPONENTS), []).append(job)
    needs_labels = list(groups) != [UNREGULARIZED]
    choices = []
    for label, group in groups.items():
        if len(group) > 1:
            scores = _scores(group)
            choices.append(Choice(label if needs_labels else "", scores, recommend_n_components(scores, _folds(group))))
    return choices


def _scores(jobs: list[Job]) -> pd.DataFrame:
    rows = []
    for job in jobs:
        row = {"n_components": job.config["model"]["n_components"], "job": job.number}
        for name in [name for name in CRITERIA if name in job.metrics]:
            row[name] = job.metrics[name]
            if name in job.folds and len(job.folds) > 1:
                row[f"{name}_se"] = job.folds[name].sem()
        rows.append(row)
    return pd.DataFrame(rows).sort_values("n_components", ignore_index=True)


def _folds(jobs: list[Job]) -> pd.DataFrame:
    scores = {job.config["model"]["n_components"]: job.folds for job in jobs}
    return pd.concat(scores, names=["n_components", "fold"]).reset_index()


def choice_table(choices: list[Choice]) -> pd.DataFrame:
    tables = []
    for label, scores, (best, picks, rule) in choices:
        sizes = scores["n_components"]
        picked_by = [" ".join(name for name, pick in picks.items() if pick == size) for size in sizes]
        rules = [rule if size == best else "" for size in sizes]
        rows = scores.assign(picked_by=picked_by, recommended=sizes == best, rule=rules)
        tables.append(rows.assign(setting=label)[["setting", *rows]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def show_choice(choice: Choice) -> None:
    label, scores, (best, picks, rule) = choice
    heading("How many topics?", label)
    sizes = scores["n_components"]
    criteria = {title: map(number_or_blank, scores[name]) for name, title in _TITLES.items() if name in scores}
    picked_by = [", ".join(_TITLES[name] for name, pick in picks.items() if pick == size) for size in sizes]
    table({"topics": sizes, **criteria, "picked by": picked_by}, words=["picked by"])
    console.print(plain(f"\n  Recommended: {best} topics.", "bold"), plain(rule), soft_wrap=True)
    console.print(plain(f"  {choice.agreement()}"), soft_wrap=True)


def plot_choices(choices: list[Choice], path: Path) -> None:
    names = [name for name in CRITERIA if any(name in choice.scores for choice in choices)]
    sizes = sorted({size for choice in choices for size in choice.scores["n_components"]})
    with drawing(path, max(2.6 * len(names), 7), 2.9 + 0.2 * len(choices)) as figure:
        [row] = figure.subplots(1, len(names), squeeze=False)
        legend = {}
        for axes, name in zip(row, names, strict=True):
            for number, choice in enumerate(choices):
                if name in choice.recommendation.picks:
                    legend[_legend_entry(choice)] = _plot_criterion(axes, choice, name, colour=f"C{number % 10}")
            axes.set(title=f"{_TITLES[name]}, {SCORES[name].better} is better", xlabel="topics", xscale="log")
            shown = sizes[:: 1 + len(sizes) // _MOST_TICKS]
            axes.set_xticks(shown, map(str, shown))
            axes.minorticks_off()
        figure.suptitle("How many topics? A ring marks each criterion's pick")
        figure.legend(legend.values(), legend.keys(), loc="outside lower center")


def _plot_criterion(axes: Any, choice: Choice, name: str, colour: str) -> Any:
    """Draws the score against K, a ring at its pick and a dotted line at the recommendation. Returns the curve."""
    by_size = choice.scores.set_index("n_components")
    pick = choice.recommendation.picks[name]
    curve = axes.errorbar(by_size.index, by_size[name], by_size.get(f"{name}_se"), fmt=".-", c=colour)
    axes.plot(pick, by_size[name][pick], "o", markersize=12, mfc="none", color=colour)
    axes.axvline(choice.recommendation.n_components, color=colour, linestyle=":", linewidth=1)
    return curve


def _legend_entry(choice: Choice) -> str:
    entry = f"{choice.recommendation.n_components} topics recommended (dotted)"
    return f"{wrapped(choice.label, 80)}: {entry}" if choice.label else entry
