"""How many topics: the criteria at each K, for each group of jobs that differ in K alone."""

from typing import NamedTuple

import pandas as pd

from mmreg.app.sweeps.jobs import COMPONENTS, UNREGULARIZED, Job
from mmreg.evaluation.selection import Recommendation, recommend_n_components

CRITERIA = {"mse": "MSE", "perplexity": "perplexity", "stability": "stability", "npmi": "coherence"}


class Choice(NamedTuple):
    label: str
    scores: pd.DataFrame
    """A row for each K."""
    recommendation: Recommendation

    def agreement(self) -> str:
        picks = self.recommendation.picks
        listed = ", ".join(f"{CRITERIA[name]} {pick}" for name, pick in picks.items())
        return f"The criteria {'agree' if len(set(picks.values())) == 1 else 'disagree'}: {listed}."


def choose(jobs: list[Job]) -> list[Choice]:
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        if CRITERIA.keys() & job.metrics.keys():
            groups.setdefault(job.label(but=COMPONENTS), []).append(job)
    tables = {label: _scores(group) for label, group in groups.items() if len(group) > 1}
    return [
        Choice("" if list(groups) == [UNREGULARIZED] else label, table, recommend_n_components(table))
        for label, table in tables.items()
    ]


def choice_table(choices: list[Choice]) -> pd.DataFrame:
    tables = []
    for label, scores, (best, picks, rule) in choices:
        sizes = scores["n_components"]
        picked_by = [" ".join(name for name, pick in picks.items() if pick == size) for size in sizes]
        table = scores.assign(picked_by=picked_by, recommended=sizes == best, rule=[rule * (k == best) for k in sizes])
        tables.append(table.assign(setting=label)[["setting", *table]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _scores(jobs: list[Job]) -> pd.DataFrame:
    rows = []
    for job in jobs:
        row = {"n_components": job.config["model"]["n_components"], "job": job.number}
        for name in filter(job.metrics.__contains__, CRITERIA):
            row[name] = job.metrics[name]
            if name in job.folds and len(job.folds) > 1:
                row[f"{name}_se"] = job.folds[name].sem()
        rows.append(row)
    return pd.DataFrame(rows).sort_values("n_components", ignore_index=True)
