"""What SLDA remembers of the targets of documents that it no longer has: the sums that its regression needs."""

from typing import Any

import numpy as np

from mmreg.plugins import InputError, Supervised, one_hot

Memory = dict[str, Any]
""""gram" is Σ z̄ z̄ᵀ. "sums" is Σ z̄ y in the target's units, or with "classes", has a column for each of those."""


def remember(model: Supervised, moves: np.ndarray, past_weight: float | None) -> Memory | None:
    """The memory of a new model. In an update, that includes the documents of the earlier `model`'s last fit."""
    memory = getattr(model, "past_targets_", None)
    if past_weight is not None:
        labelled = ~np.isnan(model.targets_)
        shares = model.doc_topics_[labelled]
        targets = model.targets_[labelled]
        classes = _named_classes(model)
        gram = shares.T @ shares
        sums = shares.T @ (one_hot(targets, len(classes)).toarray() if classes else targets)
        if memory is not None:
            gram = gram + memory["gram"]
            sums = sums + _in_columns(memory, classes)
        memory = {"gram": past_weight * gram, "sums": past_weight * sums, "classes": classes}
    return memory and memory | {"gram": moves.T @ memory["gram"] @ moves, "sums": moves.T @ memory["sums"]}


def in_standard_scores(model: Supervised) -> dict[str, np.ndarray]:
    """The memory as `data.observed` has it, for a model that has just read its target."""
    if (memory := getattr(model, "past_targets_", None)) is None:
        return {}
    sums = _in_columns(memory, classes := _named_classes(model))
    if len(classes) <= 2:
        # Shares add up to 1, so the Gram matrix's rows add up to Σ z̄.
        sums = (
            (sums[:, 1] if classes else sums) - model.target_mean_ * memory["gram"].sum(axis=1)
        ) / model.target_scale_
    return {"past_gram": memory["gram"], "past_sums": sums}


def _named_classes(model: Supervised) -> list[Any]:
    """The classes, if `targets_` holds their positions."""
    classes = getattr(model, "classes_", np.zeros(0))
    are_named = len(classes) > 2 or classes.dtype.kind not in "iuf" or model.target_type == "classes"
    return classes.tolist() if are_named else []


def _in_columns(memory: Memory, classes: list[Any]) -> np.ndarray:
    if bool(memory["classes"]) != bool(classes):
        then, now = ("classes", "numbers") if memory["classes"] else ("numbers", "classes")
        raise InputError(f"The model's targets were {then}, and the new ones are {now}.")
    if lacking := [name for name in memory["classes"] if name not in classes]:
        raise InputError(f"No new document has the class {lacking[0]!r}. Add a few of each class that the model has.")
    return (
        memory["sums"] @ np.equal.outer(np.array(memory["classes"], object), np.array(classes, object))
        if classes
        else memory["sums"]
    )
