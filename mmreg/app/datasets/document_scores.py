"""The scores of held-out documents, beside the baselines'."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.evaluation import classification, prediction
from mmreg.evaluation.perplexity import perplexity
from mmreg.topics.inference import NewDocuments, complete
from mmreg.topics.model import TopicModel
from mmreg.topics.scoring import word_frequencies

_LEVEL = 0.9


def perplexities(model: TopicModel, documents: NewDocuments) -> dict[str, float]:
    """Perplexity by document completion, and that of word frequencies. It needs a document with two known words."""
    if not (documents.counts.sum(axis=1) > 1).any():
        return {}
    scored, proportions = complete(model, documents)
    unigram = perplexity(scored, np.ones((scored.shape[0], 1)), [word_frequencies(model)])
    return {"perplexity": perplexity(scored, proportions, model.components_), "unigram_perplexity": unigram}


def score_predictions(
    model: TopicModel, known: sparse.csr_array, held_out: NewDocuments, targets: tuple[np.ndarray, np.ndarray]
) -> tuple[dict[str, float], np.ndarray]:
    """The model's and the baselines' scores, and the predictions. `targets` are (training, held-out)."""
    train, test = targets
    predictions = model.predict(held_out)
    classes = list(getattr(model, "classes_", []))
    probabilities = model.predict_proba(held_out)[:, 1] if "predict_proba" in model.offers() else None
    numbers = predictions
    if test.dtype == object:  # named classes count as 0 and 1
        train = _is_second(train, classes)
        test = _is_second(test, classes)
        numbers = _is_second(predictions, classes) if probabilities is None else probabilities
        predictions = predictions.astype(str)
    if np.isnan(test).all():
        return {}, predictions
    ridge = prediction.ridge_on_tfidf(known, train, held_out.counts)
    means = np.full(len(test), np.nanmean(train))
    metrics = {}
    for prefix, predicted in {"": numbers, "mean_baseline_": means, "ridge_": ridge}.items():
        metrics[f"{prefix}mse"] = prediction.mse(test, predicted)
        metrics[f"{prefix}r2"] = prediction.r2(test, predicted)
    # A fold may hold out a third value that its training part never saw.
    if probabilities is not None and np.isin(targets[1][~pd.isna(targets[1])], classes).all():
        midpoint = (np.nanmin(train) + np.nanmax(train)) / 2
        metrics |= _binary_scores(targets, classes, probabilities, ridge - midpoint)
    elif "predict_interval" in model.offers():
        metrics["coverage"] = prediction.interval_coverage(test, *model.predict_interval(held_out, level=_LEVEL).T)
        lower, upper = np.nanquantile(train, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2])
        ends = np.full(len(test), lower), np.full(len(test), upper)
        metrics["mean_baseline_coverage"] = prediction.interval_coverage(test, *ends)
    return metrics, predictions


def _binary_scores(
    targets: tuple[np.ndarray, np.ndarray], classes: list[Any], probabilities: np.ndarray, ridge_margins: np.ndarray
) -> dict[str, float]:
    truth = _is_second(targets[1], classes)
    frequencies = np.full(len(truth), np.nanmean(_is_second(targets[0], classes)))
    metrics = {
        "ridge_accuracy": prediction.accuracy(truth, ridge_margins > 0),
        "ridge_auc": prediction.auc(truth, ridge_margins),
    }
    for prefix, chances in {"": probabilities, "mean_baseline_": frequencies}.items():
        metrics[f"{prefix}accuracy"] = prediction.accuracy(truth, chances)
        metrics[f"{prefix}auc"] = prediction.auc(truth, chances)
        metrics[f"{prefix}log_loss"] = prediction.log_loss(truth, chances)
    return metrics


def score_classes(
    model: TopicModel, known: sparse.csr_array, held_out: NewDocuments, targets: tuple[np.ndarray, np.ndarray]
) -> tuple[dict[str, float], np.ndarray]:
    """`score_predictions` for more than two classes, of which the training part may lack some."""
    train, test = targets
    probabilities = model.predict_proba(held_out)
    predictions = model.classes_[probabilities.argmax(axis=1)]
    if pd.isna(test).all():
        return {}, predictions
    contenders = {
        "": (probabilities, model.classes_),
        "logistic_": classification.logistic_on_tfidf(known, train, held_out.counts),
        "majority_": classification.majority_baseline(train, len(test)),
    }
    scores = {prefix: classification.class_scores(test, *answer) for prefix, answer in contenders.items()}
    return {prefix + name: value for prefix in scores for name, value in scores[prefix].items()}, predictions


def _is_second(values: np.ndarray, classes: list[Any]) -> np.ndarray:
    return np.where(pd.isna(values), np.nan, values == classes[1]).astype(float)
