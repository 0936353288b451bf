"""The scores that a run can have. The terminal, the report and the comparison of runs show those that are listed here.

To add one, put it under its name among a fold's metrics or the last fit's, in `datasets/`, and give it an entry below.
"""

from typing import Literal, NamedTuple

import pandas as pd

from mmreg.app.result import Result
from mmreg.app.terminal import number


class Score(NamedTuple):
    name: str
    """Its key in metrics.json, and its column in folds.csv."""
    title: str
    meaning: str
    better: Literal["lower", "higher"] | None
    """Which way a change is a gain. With None, runs aren't compared by this score."""
    is_held_out: bool
    """Whether each fold has the score, or else the fit on all the data."""


_AGREEMENT = "Agreement with labels that the model didn't see. 0 is chance, and 1 is perfect."
_ENTRIES = (
    Score("mse", "Mean squared error", "The mean squared miss. Lower is better.", better="lower", is_held_out=True),
    Score(
        "r2",
        "R²",
        "The share of the target's variance explained. 1 is perfect.",
        better=None,  # a comparison would only repeat that of the MSE
        is_held_out=True,
    ),
    Score(
        "coverage",
        "Inside the 90% interval",
        "How often the truth fell in the interval. It should be near 0.9.",
        better=None,
        is_held_out=True,
    ),
    Score("accuracy", "Accuracy", "The share put in the right class.", better="higher", is_held_out=True),
    Score(
        "macro_f1",
        "Macro F1",
        "Precision and recall, with each class counting the same. 1 is perfect.",
        better="higher",
        is_held_out=True,
    ),
    Score(
        "label_accuracy",
        "Coded documents put in their class",
        "With several codes, all must be right. With few coded documents, this is rough. More folds score them all.",
        better="higher",
        is_held_out=True,
    ),
    Score(
        "label_f1",
        "F1 of the codes",
        "Precision and recall over all the codes that were given or found. 1 is perfect.",
        better="higher",
        is_held_out=True,
    ),
    Score(
        "label_average_precision",
        "Mean average precision of the codes",
        "How well each code's probability puts its documents first. 1 is perfect.",
        better="higher",
        is_held_out=True,
    ),
    Score(
        "auc", "AUC", "How often a true case outranks a false one. 0.5 is chance.", better="higher", is_held_out=True
    ),
    Score("log_loss", "Log loss", "The error of the probabilities. Lower is better.", better="lower", is_held_out=True),
    Score(
        "average_precision",
        "Average precision",
        "How far real links crowd the top of the ranking. 1 is perfect.",
        better="higher",
        is_held_out=True,
    ),
    Score(
        "perplexity",
        "Perplexity",
        "How many words, in effect, the model hesitates between. Lower is better.",
        better="lower",
        is_held_out=True,
    ),
    Score(
        "npmi",
        "Coherence (NPMI)",
        "Whether a topic's top words occur together. 0 is chance, and 1 always.",
        better="higher",
        is_held_out=False,
    ),
    Score(
        "diversity",
        "Diversity",
        "The share of the topics' top words that are distinct.",
        better=None,  # topics of random words have the most
        is_held_out=False,
    ),
    Score(
        "stability",
        "Stability",
        "How closely the topics came back in other chains, from 0 to 1.",
        better="higher",
        is_held_out=False,
    ),
    Score("nmi", "NMI with the labels", _AGREEMENT, better="higher", is_held_out=False),
    Score("overlapping_f1", "F1 with the labels", _AGREEMENT, better="higher", is_held_out=False),
)
SCORES = {score.name: score for score in _ENTRIES}
"""In the order in which they are shown."""
BASELINES = {
    "mean_baseline_": "the mean",
    "ridge_": "ridge on tf-idf",
    "adamic_adar_": "Adamic-Adar",
    "majority_": "the commonest class",
    "logistic_": "logistic on tf-idf",
    "unigram_": "word frequencies",
}
"""Each baseline's title, by the prefix that its scores have, as in ridge_mse."""


class HeldOut(NamedTuple):
    """A run's held-out scores as text. Each list has a cell for each of `scores`."""

    n_folds: int
    scores: list[Score]
    of_model: list[str]
    of_baselines: dict[str, list[str]]


def held_out(result: Result) -> HeldOut | None:
    folds = result.tables.get("folds")
    if folds is None:
        return None
    scores = [score for score in SCORES.values() if score.is_held_out and score.name in folds]
    of_baselines = {}
    for prefix, title in BASELINES.items():
        cells = [_over_folds(folds, prefix + score.name) for score in scores]
        if any(cells):
            of_baselines[title] = cells
    return HeldOut(len(folds), scores, [_over_folds(folds, score.name) for score in scores], of_baselines)


def _over_folds(folds: pd.DataFrame, name: str) -> str:
    if name not in folds:
        return ""
    mean = number(folds[name].mean())
    return f"{mean} ± {number(folds[name].std())}" if len(folds) > 1 else mean


def of_last_fit(result: Result) -> dict[Score, str]:
    """The scores of the fit on all the data, as text."""
    scores = [score for score in SCORES.values() if not score.is_held_out and score.name in result.metrics]
    return {score: number(result.metrics[score.name]) for score in scores}


def n_labels_held_out(result: Result) -> int:
    folds = result.tables.get("folds", pd.DataFrame())
    return int(folds["labels_held_out"].sum()) if "labels_held_out" in folds else 0
