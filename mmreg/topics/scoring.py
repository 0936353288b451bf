"""What scikit-learn's searches need of a topic model: a score that compares vocabularies, and a timely refusal."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mmreg.errors import InputError
from mmreg.evaluation import perplexity as completion
from mmreg.topics.inference import NewDocuments, complete

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_ADDED_COUNT = 0.5  # for each word's frequency


def gain_over_frequencies(model: "TopicModel", documents: NewDocuments) -> float:
    """How much likelier the topics make a document's held-out half than word frequencies do, in nats a document.

    A mean over known tokens would be best with the fewest words. Here a word that is left out just gains nothing.
    """
    held_out, proportions = complete(model, documents)
    if not held_out.nnz:
        return 0.0
    by_topics = -held_out.sum() * np.log(completion.perplexity(held_out, proportions, model.components_))
    by_frequencies = held_out.sum(axis=0) @ np.log(word_frequencies(model))
    return float(by_topics - by_frequencies) / held_out.shape[0]


def word_frequencies(model: "TopicModel") -> np.ndarray:
    """The chance of each word in a model without topics, that has read the same tokens, past ones included."""
    chain = model.best_chain_
    totals = model.lineage_.counts_with_past(chain).sum(axis=1, dtype=float) + _ADDED_COUNT
    return totals / totals.sum()


def require_inputs_reach_the_scorer(model: "TopicModel", keywords: Mapping[str, Any]) -> None:
    """Refuse a fit in scikit-learn's cross-validation whose held-out documents will lack an input that they need.

    scikit-learn turns an error in scoring into NaN, and a search then picks its first candidate. An error in every
    fit, though, is raised.
    """
    for_scorer = _cross_validation().get("score_params")
    if for_scorer is None:
        return
    acting = [each for each in model.fitted_regularizers().values() if each.for_new_documents() is not None]
    for plugin in (model, *acting):
        for each in plugin.needs():
            if each.required != "fit" and keywords.get(each.name) is not None and each.name not in for_scorer:
                raise InputError(
                    f"scikit-learn gives {each.name} to fit but not to this scorer, and new documents need it too. "
                    f"Leave it out of the search's params, and pass mmreg.Documents(X, {each.name}=...) as X."
                )


def is_scored_by_classes(model: "TopicModel") -> bool:
    """Whether a cross-validation is calling whose scorer, such as accuracy, takes what `predict` gives for classes."""
    calling = _cross_validation()
    predictor = calling.get("estimator")
    while steps := getattr(predictor, "steps", None):  # a pipeline
        _, predictor = steps[-1]
    if type(predictor) is not type(model):
        return False
    scorer = calling.get("scorer")
    return any(
        getattr(each, "_response_method", None) == "predict"
        and getattr(each._score_func, "__module__", None) == "sklearn.metrics._classification"
        for each in getattr(scorer, "_scorers", {"only": scorer}).values()
    )


def _cross_validation() -> Mapping[str, Any]:
    """The variables of the cross-validation that is calling. It is empty outside of one.

    scikit-learn has no public way to ask. If its private names change, nothing is found, and a test fails.
    """
    frame = inspect.currentframe()
    while frame is not None:
        is_scikit_learn = frame.f_globals.get("__name__") == "sklearn.model_selection._validation"
        if is_scikit_learn and frame.f_code.co_name == "_fit_and_score":
            return frame.f_locals
        frame = frame.f_back
    return {}
