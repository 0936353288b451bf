"""How well held-out documents get the codes that they were given, beside always giving the commonest code."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from mmreg.data.inputs import name_of
from mmreg.topics import coding
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel


def score_coding(model: TopicModel, held_out: NewDocuments, known: np.ndarray, given: np.ndarray) -> dict[str, float]:
    """`known` and `given` are the labels of the training documents and of the held-out ones."""
    is_coded = ~pd.isna(given)
    if not is_coded.any():
        return {}
    rows = np.flatnonzero(is_coded)
    everything = np.ones(len(rows), bool)
    metrics = coding_scorer(model, held_out.take(rows), given[rows])(everything) | {"labels_held_out": len(rows)}
    frequencies = Counter(name_of(code) for label in known for code in coding.codes_in(label))
    if frequencies:
        codes = _all_codes(model, given)
        commonest = np.tile(np.array(codes) == frequencies.most_common(1)[0][0], (len(rows), 1))
        baseline = _scores(coding.as_ticks(given[rows], codes), commonest, commonest, coding.of(model).several)
        metrics |= {f"majority_{name}": value for name, value in baseline.items()}
    return metrics


def coding_scorer(model: TopicModel, held_out: NewDocuments, given: np.ndarray) -> Callable[..., dict[str, float]]:
    """A function from a mask of the held-out rows to the scores of the coded ones among them."""
    codes = _all_codes(model, given)
    chances = model.predict_label_proba(held_out)
    found = coding.as_ticks(coding.chosen(model, chances), codes)
    ranking = chances.rename(columns=name_of).reindex(columns=codes).fillna(0).to_numpy()
    truth = coding.as_ticks(given, codes)
    is_coded = ~pd.isna(given)

    def score(rows: np.ndarray) -> dict[str, float]:
        rows = rows & is_coded
        return _scores(truth[rows], found[rows], ranking[rows], coding.of(model).several) if rows.any() else {}

    return score


def _all_codes(model: TopicModel, given: np.ndarray) -> list[str]:
    """The held-out documents may have a code that training didn't."""
    codes = [*coding.of(model).by_topic.columns, *(code for label in given for code in coding.codes_in(label))]
    return list(dict.fromkeys(map(name_of, codes)))


def _scores(truth: np.ndarray, found: np.ndarray, ranking: np.ndarray, several: bool) -> dict[str, float]:
    """Each argument is documents × codes."""
    scores = {"label_accuracy": float((truth == found).all(axis=1).mean())}
    is_used = truth.any(axis=0)
    if several and is_used.any():
        scores["label_f1"] = float(2 * (truth & found).sum() / (truth.sum() + found.sum()))
        by_code = [average_precision_score(truth[:, code], ranking[:, code]) for code in np.flatnonzero(is_used)]
        scores["label_average_precision"] = float(np.mean(by_code))
    return scores
