"""What SLDA remembers of the targets of documents that it no longer has: the sums that its regression needs."""

from typing import Any

import numpy as np

from mmreg.plugins import Supervised, class_columns, one_hot

Memory = dict[str, Any]
""""gram" is Σ z̄ z̄ᵀ. "sums" is Σ z̄ y in the target's units, or with "classes", has a column for each of those."""


def remember(model: Supervised, moves: np.ndarray, past_weight: float | None) -> Memory | None:
    """The memory of a new model. In an update, that includes the documents of the earlier `model`'s last fit."""
    memory = getattr(model, "past_targets_", None)
    if past_weight is not None:
        memory = _with_last_fit(model, memory, past_weight)
    if memory is None:
        return None
    return memory | {"gram": moves.T @ memory["gram"] @ moves, "sums": moves.T @ memory["sums"]}


def _with_last_fit(model: Supervised, memory: Memory | None, weight: float) -> Memory:
    labelled = ~np.isnan(model.targets_)
    shares = model.doc_topics_[labelled]
    responses = model.targets_[labelled]
    classes = model.predicted_classes()
    if classes:
        responses = one_hot(responses, len(classes)).toarray()
    gram = shares.T @ shares
    sums = shares.T @ responses
    if memory is not None:
        gram = gram + memory["gram"]
        sums = sums + _sums_for(memory, classes)
    return {"gram": weight * gram, "sums": weight * sums, "classes": classes}


def in_standard_scores(model: Supervised) -> dict[str, np.ndarray]:
    """The memory as `data.observed` has it, for a model that has just read its target."""
    memory = getattr(model, "past_targets_", None)
    if memory is None:
        return {}
    classes = model.predicted_classes()
    sums = _sums_for(memory, classes)
    if len(classes) == 2:
        sums = sums[:, 1]
    if len(classes) <= 2:
        total_shares = memory["gram"].sum(axis=1)  # a document's shares add up to 1
        sums = (sums - model.target_mean_ * total_shares) / model.target_scale_
    return {"past_gram": memory["gram"], "past_sums": sums}


def _sums_for(memory: Memory, classes: list[Any]) -> np.ndarray:
    return memory["sums"] @ class_columns(memory["classes"], classes) if classes else memory["sums"]
