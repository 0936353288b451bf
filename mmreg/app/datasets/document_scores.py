"""The scores of held-out documents, beside the baselines'."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.evaluation import classification, prediction
from mmreg.evaluation.perplexity import perplexity
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel


def perplexities(model: TopicModel, documents: NewDocuments, proportions: np.ndarray) -> dict[str, float]:
    """Perplexity by document completion, and of the same tokens that the proportions were inferred from.

    There is neither unless some document has two known words.
    """
    if not (documents.counts.sum(axis=1) > 1).any():
        return {}
    fitted = perplexity(documents.counts, proportions, model.components_)
    return {"perplexity": model.perplexity(documents), "fitted_perplexity": fitted}


def score_predictions(
    model: TopicModel, known: sparse.csr_array, held_out: NewDocuments, targets: tuple[np.ndarray, np.ndarray]
) -> tuple[dict[str, float], np.ndarray]:
    """The model's and the baselines' scores, and the predictions. `targets` are (training, held-out)."""
    documents = held_out
    predictions = model.predict(documents)
    classes = list(getattr(model, "classes_", []))
    probabilities = model.predict_proba(documents)[:, 1] if "predict_proba" in model.offers() else None
    train, test, numbers = *targets, predictions
    if test.dtype == object:  # named classes count as 0 and 1
        train, test = (_is_second(each, classes) for each in targets)
        numbers = _is_second(predictions, classes) if probabilities is None else probabilities
        predictions = predictions.astype(str)
    if np.isnan(test).all():
        return {}, predictions
    ridge = prediction.ridge_on_tfidf(known, train, held_out.counts)
    metrics = {
        "mse": prediction.mse(test, numbers),
        "r2": prediction.r2(test, numbers),
        "mean_baseline_mse": prediction.mean_baseline_mse(train, test),
        "mean_baseline_r2": prediction.r2(test, np.full(len(test), np.nanmean(train))),
        "ridge_mse": prediction.mse(test, ridge),
        "ridge_r2": prediction.r2(test, ridge),
    }
    # A fold may hold out a third value that its training part never saw.
    if probabilities is not None and np.isin(targets[1][~pd.isna(targets[1])], classes).all():
        truth = _is_second(targets[1], classes)
        midpoint = (np.nanmin(train) + np.nanmax(train)) / 2
        metrics |= {
            "accuracy": prediction.accuracy(truth, probabilities),
            "auc": prediction.auc(truth, probabilities),
            "log_loss": prediction.log_loss(truth, probabilities),
            "ridge_accuracy": prediction.accuracy(truth, ridge > midpoint),
            "ridge_auc": prediction.auc(truth, ridge),
        }
    elif "predict_interval" in model.offers():
        metrics["coverage"] = prediction.interval_coverage(test, *model.predict_interval(documents, level=0.9).T)
    return metrics, predictions


def score_classes(
    model: TopicModel, known: sparse.csr_array, held_out: NewDocuments, targets: tuple[np.ndarray, np.ndarray]
) -> tuple[dict[str, float], np.ndarray]:
    """`score_predictions` for more than two classes, of which the training part may lack some."""
    (train, test) = targets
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


def score_coding(model: TopicModel, proportions: np.ndarray, given: np.ndarray) -> dict[str, float]:
    """How often the held-out documents that are coded get their own class."""
    if not (coded := ~pd.isna(given)).any():
        return {}
    found = model.label_proba_of(proportions[coded]).idxmax(axis=1)
    return {"label_accuracy": float(np.mean(found == given[coded])), "labels_held_out": int(coded.sum())}


def _is_second(values: np.ndarray, classes: list[Any]) -> np.ndarray:
    return np.where(pd.isna(values), np.nan, values == classes[1]).astype(float)
