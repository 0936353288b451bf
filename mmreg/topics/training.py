"""The documents that a model was last fitted on. A saved model has none, so they are checked when they come again."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.errors import InputError

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

# A chain's counts are averages in float32, so their sums are near whole numbers but not equal to them.
_RELATIVE_ROUNDING = 1e-3
_ABSOLUTE_ROUNDING = 0.4


class Training(NamedTuple):
    """The arguments of a fit. X is None if they aren't known."""

    X: Any = None
    y: Any = None
    keywords: Mapping[str, Any] = MappingProxyType({})


def training_counts(model: "TopicModel", X: Any) -> sparse.csr_array:
    """X as counts. It is refused unless it is the documents that the model was last fitted on, in the same order."""
    counts = model.count_words(X)
    n_documents = len(model.best_chain_.counts["doc"])
    advice = "Pass those that the model was last fitted on, in the same order. To add new ones, use update."
    if counts.shape[0] != n_documents:
        raise InputError(f"There are {counts.shape[0]:,} documents, and the model had {n_documents:,}. {advice}")
    if not _has_the_words(model, counts) or not has_the_lengths(model, counts):
        raise InputError(f"These documents aren't the model's. {advice}")
    return counts


def are_training_counts(model: "TopicModel", counts: sparse.csr_array) -> bool:
    """Whether these are the documents of the model's last fit, in any order."""
    return counts.shape[0] == len(model.best_chain_.counts["doc"]) and _has_the_words(model, counts)


def has_the_lengths(model: "TopicModel", counts: sparse.csr_array, rows: np.ndarray | slice = slice(None)) -> bool:
    """Whether these documents are as long as the training documents in those rows."""
    learnt = model.best_chain_.counts
    lengths = learnt["doc"].sum(axis=1, dtype=float)
    n_tokens = learnt["word"].sum(dtype=float)
    if lengths.sum() > (1 + _RELATIVE_ROUNDING) * n_tokens:  # other sites, such as links, add to a document's length
        return bool((counts.sum(axis=1) <= (1 + _RELATIVE_ROUNDING) * lengths[rows] + _ABSOLUTE_ROUNDING).all())
    return _agree(counts.sum(axis=1), lengths[rows])


def _has_the_words(model: "TopicModel", counts: sparse.csr_array) -> bool:
    """Banned words aren't compared, since their tokens may have been left out."""
    learnt = model.best_chain_.counts["word"]
    is_free = ~model.lineage_.banned_cells(model.vocabulary_, learnt.shape[1]).any(axis=1)
    return _agree(counts.sum(axis=0)[is_free], learnt.sum(axis=1, dtype=float)[is_free])


def _agree(counted: np.ndarray, learnt: np.ndarray) -> bool:
    return np.allclose(counted, learnt, rtol=_RELATIVE_ROUNDING, atol=_ABSOLUTE_ROUNDING)
