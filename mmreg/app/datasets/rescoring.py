"""Scores of any part of what a fold held out, from which a multirun pairs the documents or the links of two fits."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mmreg.app.datasets.coding_scores import coding_scorer
from mmreg.evaluation import classification, communities, prediction
from mmreg.evaluation.comparison import Rescoring
from mmreg.evaluation.perplexity import log_likelihoods
from mmreg.topics.inference import NewDocuments, complete
from mmreg.topics.model import TopicModel

BATCHES = "batches.csv"
"""In the folder of a multirun's job. It stays there, and isn't tracked."""
_Scorer = Callable[[np.ndarray], dict[str, float]]
"""Takes a mask of the held-out rows."""


def of_documents(
    model: TopicModel, held_out: NewDocuments, units: np.ndarray, targets: np.ndarray | None, codes: np.ndarray | None
) -> Rescoring:
    """`units`, `targets` and `codes` are those of the held-out rows. The model should be `remembering`."""
    scorers = [_perplexity(model, held_out)]
    if targets is not None:
        scorers.append(_predictions(model, held_out, targets))
    if codes is not None and "predict_labels" in model.offers():
        scorers.append(coding_scorer(model, held_out, codes))

    def score(rows: np.ndarray) -> dict[str, float]:
        return {name: value for scorer in scorers for name, value in scorer(rows).items()}

    return Rescoring(units, score)


def of_pairs(pairs: np.ndarray, scores: np.ndarray, n_links: int) -> Rescoring:
    """The links come first among the pairs. A link and its reverse are one unit, as they are held out together."""
    is_link = np.arange(len(pairs)) < n_links
    _, units = np.unique(np.sort(pairs, axis=1), axis=0, return_inverse=True)

    def score(rows: np.ndarray) -> dict[str, float]:
        ranked = scores[rows & is_link], scores[rows & ~is_link]
        return {"auc": communities.link_auc(*ranked), "average_precision": communities.link_average_precision(*ranked)}

    return Rescoring(units.ravel(), score)


def _perplexity(model: TopicModel, held_out: NewDocuments) -> _Scorer:
    scored, proportions = complete(model, held_out)
    likelihoods = log_likelihoods(scored, proportions, model.components_)
    lengths = scored.sum(axis=1)

    def score(rows: np.ndarray) -> dict[str, float]:
        n_tokens = lengths[rows].sum()
        return {"perplexity": np.exp(-likelihoods[rows].sum() / n_tokens)} if n_tokens else {}

    return score


def _predictions(model: TopicModel, held_out: NewDocuments, targets: np.ndarray) -> _Scorer:
    is_known = ~pd.isna(targets)
    classes = np.asarray(getattr(model, "classes_", []), object)
    chances = model.predict_proba(held_out) if "predict_proba" in model.offers() else None
    are_named = targets.dtype == object
    if chances is not None and are_named and len({*classes, *targets[is_known]}) > 2:
        return lambda rows: classification.class_scores(targets[rows], chances[rows], classes)

    is_second = np.where(is_known, targets == classes[-1], np.nan) if len(classes) else targets
    truth = is_second if are_named else targets
    numbers = model.predict(held_out)
    if are_named:
        numbers = numbers == classes[-1] if chances is None else chances[:, -1]

    def score(rows: np.ndarray) -> dict[str, float]:
        if not is_known[rows].any():
            return {}
        scores = {"mse": prediction.mse(truth[rows], numbers[rows])}
        if chances is not None:
            for measure in (prediction.accuracy, prediction.auc, prediction.log_loss):
                scores[measure.__name__] = measure(is_second[rows], chances[rows, -1])
        return scores

    return score
