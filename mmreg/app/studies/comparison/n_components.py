"""Recommends a number of topics, K, for each group of settings that differ only in K."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.report.pictures import drawing
from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison.jobs import COMPONENTS, SEED, UNREGULARIZED, wrapped
from mmreg.app.studies.comparison.settings import Setting, config_without, grouped
from mmreg.app.terminal import heading, number_or_blank, table
from mmreg.evaluation.comparison import Contest, Gap
from mmreg.evaluation.selection import CRITERIA, Recommendation, recommend_n_components
from mmreg.settings import is_auto

_TITLES = {name: criterion.description.removeprefix("held-out ") for name, criterion in CRITERIA.items()}
_MOST_TICKS = 9


class Choice(NamedTuple):
    """The evidence and the recommendation for one group of settings."""

    label: str
    scores: pd.DataFrame
    """A row for each K."""
    recommendation: Recommendation

    def headline(self) -> str:
        subject = f" for {self.label}" if self.label else ""
        return f"Recommended{subject}: {self.recommendation.n_components} topics. {self.recommendation.rule}"

    def agreement(self) -> str:
        picks = self.recommendation.picks
        listed = ", ".join(f"{_TITLES[name]} {pick}" for name, pick in picks.items())
        subject = f"For {self.label}, the" if self.label else "The"
        verb = "agree" if len(set(picks.values())) == 1 else "disagree"
        return f"{subject} criteria {verb}: {listed}."


def choose(settings: list[Setting]) -> list[Choice]:
    given = [setting for setting in settings if not is_auto(setting.first.config["model"]["n_components"])]
    scored = [setting for setting in given if any(map(setting.has, CRITERIA))]
    groups = grouped(scored, [config_without(setting.first, COMPONENTS, SEED) for setting in scored])
    labels = [group[0].first.label(COMPONENTS, SEED) for group in groups]
    if labels == [UNREGULARIZED]:
        labels = [""]
    choices = []
    for label, group in zip(labels, groups, strict=True):
        if len(group) > 1:
            by_size = {setting.first.config["model"]["n_components"]: setting for setting in group}
            choices.append(_choice(label, dict(sorted(by_size.items()))))
    return choices


def _choice(label: str, by_size: dict[int, Setting]) -> Choice:
    by_fold = {size: _mean_folds(setting) for size, setting in by_size.items()}
    rows = []
    for size, setting in by_size.items():
        row: dict[str, float] = {"n_components": size, "job": setting.first.number, "seeds": len(setting.jobs)}
        for name in filter(setting.has, CRITERIA):
            row[name] = setting.mean(name)
            if name in by_fold[size] and len(by_fold[size]) > 1:
                row[f"{name}_se"] = by_fold[size][name].sem()
        rows.append(row)
    scores = pd.DataFrame(rows)
    folds = pd.concat(by_fold, names=["n_components", "fold"]).reset_index()

    @cache
    def contest(name: str) -> Contest[int]:
        return Contest({size: setting.measured(name) for size, setting in by_size.items() if setting.has(name)})

    def gap_between(name: str, first: int, second: int) -> Gap:
        return contest(name).gap(first, second)

    return Choice(label, scores, recommend_n_components(scores, folds, gap_between))


def _mean_folds(setting: Setting) -> pd.DataFrame:
    """Each fold's scores, as means over the seeds."""
    return pd.concat(job.folds for job in setting.jobs).groupby(level=0).mean()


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
    scores = choice.scores
    picks = choice.recommendation.picks
    heading("How many topics?", choice.label)
    sizes = scores["n_components"]
    criteria = {title: map(number_or_blank, scores[name]) for name, title in _TITLES.items() if name in scores}
    picked_by = [", ".join(_TITLES[name] for name, pick in picks.items() if pick == size) for size in sizes]
    table({"topics": sizes, **criteria, "picked by": picked_by}, words=["picked by"])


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
