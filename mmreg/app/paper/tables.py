"""The paper's tables, with our figures beside the published ones."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.paper import published
from mmreg.evaluation.comparison import paired_difference

_SOURCES = {"paper": "likely settings", "defaults": "our defaults"}
_TITLES = {
    "table1": "Table 1: the corpora",
    "table2": "Table 2: SLDA's MSE and the word regularizer",
    "table3": "Table 3: MSE of a linear model on words and topics",
    "table4": "Table 4: SLDA's MSE and the document regularizer",
}
_IN_TABLE_3 = {"none": "+ topics", "word 0.5": "+ word 0.5"}


class Table(NamedTuple):
    title: str
    note: str
    cells: pd.DataFrame

    def markdown(self) -> str:
        rows = [list(self.cells), ["---"] * self.cells.shape[1], *self.cells.to_numpy().tolist()]
        return "\n".join([f"## {self.title}", "", self.note, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def tables_of(scores: pd.DataFrame) -> Iterator[Table]:
    for experiment, title in _TITLES.items():
        runs = scores[scores["experiment"] == experiment]
        if runs.empty:
            continue
        if experiment == "table1":
            yield Table(title, "Words and tokens are those that the tokenizer keeps.", _cells(_sizes, runs))
        else:
            note = (
                f"Means over {runs['fold'].nunique()} folds. A change is from the setting before, with its 95% "
                "interval, and * marks an interval without 0."
            )
            yield Table(title, note, _cells(_errors, runs))


def _cells(rows_of: Any, runs: pd.DataFrame) -> pd.DataFrame:
    by_corpus = runs.groupby("corpus", sort=False)
    rows = [{"corpus": corpus} | row for corpus, own in by_corpus for row in rows_of(corpus, own)]
    table = pd.DataFrame(rows).fillna("")
    table.loc[table["corpus"].duplicated(), "corpus"] = ""
    return table


def _sizes(corpus: str, runs: pd.DataFrame) -> Iterator[dict[str, str]]:
    if corpus in published.WORDS:
        documents, words = published.DOCUMENTS[corpus], published.WORDS[corpus]
        yield {"from": "published", "documents": f"{documents:,}", "words": f"{words:,}"}
    for run in runs.to_dict("records"):
        sizes = {name: f"{run[name]:,.0f}" for name in ("documents", "words", "tokens")}
        yield {"from": _SOURCES[run["recipe"]]} | sizes


def _errors(corpus: str, runs: pd.DataFrame) -> Iterator[dict[str, str]]:
    experiment, settings = runs["experiment"].iloc[0], list(runs["setting"].unique())
    names = {each: _IN_TABLE_3.get(each, each) if experiment == "table3" else each for each in settings}
    changes = ["change"] if len(settings) == 2 else [f"change {number}" for number in range(1, len(settings))]
    steps = list(zip(changes, pairwise(settings), strict=True))
    printed = {setting: published.MSE.get((experiment, setting), {}).get(corpus, 0) for setting in settings}
    if all(printed.values()):
        row = {"from": "published"} | {names[setting]: f"{printed[setting]:.3f}" for setting in settings}
        yield row | {name: f"{printed[after] - printed[before]:+.3f}" for name, (before, after) in steps}
    for recipe, own in runs.groupby("recipe", sort=False):
        folds = own.pivot(index="fold", columns="setting", values="mse")
        row = {"from": _SOURCES[str(recipe)]} | {names[setting]: f"{folds[setting].mean():.3f}" for setting in settings}
        row |= {name: _change(folds[after], folds[before]) for name, (before, after) in steps}
        yield row | {"ridge": f"{own['ridge_mse'].mean():.3f}"}


def _change(after: pd.Series, before: pd.Series) -> str:
    mean, lower, upper = paired_difference(after, before)
    return f"{mean:+.3f} ± {upper - mean:.3f}" + " *" * (lower > 0 or upper < 0)
