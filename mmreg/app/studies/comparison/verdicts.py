"""Which setting leads on each score, how each differs from its baseline, and whether those differences are real."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.scores import BASELINES, SCORES
from mmreg.app.studies.comparison.jobs import SEED, Job, baseline_of
from mmreg.app.studies.comparison.settings import Setting, grouped, unregularized
from mmreg.evaluation.comparison import Contest, Gap, allowing_for_number

ENTROPIES = ("word_entropy", "doc_entropy", "node_entropy")
"""Shown beside the scores with no verdict, since neither more nor less is better."""
REAL = ("better", "worse")
_CHANCE = 0.05
_COLUMNS = [
    "job",
    "setting",
    "regularizers",
    "metric",
    "value",
    "baseline_job",
    "against",
    "difference",
    "lower",
    "upper",
    "adjusted_p",
    "verdict",
    "covers",
    "seeds",
]


@dataclass(frozen=True)
class Change:
    """One setting's score less another's."""

    metric: str
    setting: Setting
    against: Setting
    gap: Gap
    adjusted_p: float = np.nan
    """It allows for all the comparisons of the multirun."""

    @property
    def direction(self) -> str:
        went = "lower" if self.gap.mean < 0 else "higher"
        return "better" if went == SCORES[self.metric].better else "worse"

    @property
    def verdict(self) -> str:
        """Blank if nothing was repeated, so that there is no interval."""
        if np.isnan(self.adjusted_p):
            return ""
        if self.adjusted_p > _CHANCE:
            return "unclear"
        return self.direction if self.gap.covers_sampler else "needs seeds"

    @property
    def covers(self) -> str:
        sources = {"held-out data": self.gap.covers_data, "sampler": self.gap.covers_sampler}
        return " and ".join(source for source, is_covered in sources.items() if is_covered)


@dataclass(frozen=True)
class Ranking:
    """One score of the settings that it can compare."""

    metric: str
    settings: list[Setting]
    """The best first."""
    changes: list[Change]
    """The first is between the best two settings."""

    def baselines(self) -> dict[str, float]:
        """The score of each simple method that the models have to beat."""
        leader = self.settings[0]
        names = {title: prefix + self.metric for prefix, title in BASELINES.items()}
        return {title: leader.mean(name) for title, name in names.items() if leader.has(name)}


def compared_scores() -> list[str]:
    return [name for name, score in SCORES.items() if score.better]


def rank(settings: list[Setting]) -> list[Ranking]:
    rankings = []
    for metric in compared_scores():
        scored = [setting for setting in settings if setting.has(metric)]
        for rivals in grouped(scored, [setting.ground(metric) for setting in scored]):
            rankings.append(_ranking(metric, rivals))
    adjusted = iter(allowing_for_number([change.gap.p_value() for change in changes_in(rankings)]))
    judged = []
    for ranking in rankings:
        changes = [replace(change, adjusted_p=float(next(adjusted))) for change in ranking.changes]
        judged.append(replace(ranking, changes=changes))
    return judged


def changes_in(rankings: list[Ranking]) -> list[Change]:
    return [change for ranking in rankings for change in ranking.changes]


def _ranking(metric: str, rivals: list[Setting]) -> Ranking:
    best_first = sorted(rivals, key=lambda setting: setting.mean(metric), reverse=SCORES[metric].better == "higher")
    if len(rivals) == 1:
        return Ranking(metric, rivals, [])
    pairs = _with_baselines(rivals)
    best_two = (best_first[0], best_first[1])
    at_the_top = next((pair for pair in pairs if set(pair) == set(best_two)), best_two)
    contest = Contest({setting: setting.measured(metric) for setting in rivals})
    changes = [Change(metric, *pair, contest.gap(*pair)) for pair in dict.fromkeys([at_the_top, *pairs])]
    return Ranking(metric, best_first, changes)


def _with_baselines(rivals: list[Setting]) -> list[tuple[Setting, Setting]]:
    """Each setting with its unregularized twin. Those that have none are paired with the first of their kind."""
    twins = {setting: unregularized(setting, rivals) for setting in rivals}
    first = next(setting for setting, twin in twins.items() if twin is None)
    return [(setting, twin or first) for setting, twin in twins.items() if setting is not first]


def comparison_table(settings: list[Setting], rankings: list[Ranking]) -> pd.DataFrame:
    """A row for each setting, score and comparison. A setting with several seeds has rows for its jobs too."""
    jobs = [job for setting in settings for job in setting.jobs]
    changes = changes_in(rankings)
    scores = compared_scores()
    metrics = [*scores, *ENTROPIES, *(prefix + name for prefix in BASELINES for name in scores)]
    rows = []
    for setting in settings:
        for metric in filter(setting.has, metrics):
            own = [change for change in changes if change.setting is setting and change.metric == metric]
            rows += _setting_rows(setting, metric, own, unregularized(setting, settings))
    for setting in settings:
        if len(setting.jobs) > 1:
            rows += [_job_row(job, name, jobs) for job in setting.jobs for name in metrics if name in job.metrics]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"job": "Int64", "baseline_job": "Int64"})


def _setting_rows(setting: Setting, metric: str, changes: list[Change], twin: Setting | None) -> list[dict[str, Any]]:
    row = {
        "job": _only_job(setting),
        "setting": setting.first.setting(SEED),
        "regularizers": setting.first.regularizers,
        "metric": metric,
        "value": setting.mean(metric),
        "seeds": len(setting.jobs),
    }
    if metric in ENTROPIES and twin:
        changes = [Change(metric, setting, twin, Gap(setting.mean(metric) - twin.mean(metric)))]
    return [row | _change_cells(change) for change in changes] or [row]


def _change_cells(change: Change) -> dict[str, Any]:
    difference, lower, upper = change.gap.interval()
    return {
        "baseline_job": _only_job(change.against),
        "against": change.against.label,
        "difference": difference,
        "lower": lower,
        "upper": upper,
        "adjusted_p": change.adjusted_p,
        "verdict": change.verdict,
        "covers": change.covers,
    }


def _job_row(job: Job, metric: str, jobs: list[Job]) -> dict[str, Any]:
    row = {
        "job": job.number,
        "setting": job.setting(),
        "regularizers": job.regularizers,
        "metric": metric,
        "value": job.metrics[metric],
        "seeds": 1,
    }
    baseline = baseline_of(job, jobs)
    if baseline is None or metric not in baseline.metrics:
        return row
    difference = job.metrics[metric] - baseline.metrics[metric]
    return row | {"baseline_job": baseline.number, "against": baseline.label(), "difference": difference}


def _only_job(setting: Setting) -> int | None:
    return setting.first.number if len(setting.jobs) == 1 else None
