"""Where a fit starts if it continues an earlier model, after an edit or with new documents."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.engine.estimate import Inheritance
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.plugin import Regularizer
from mmreg.terms.dirichlet import PRIOR_RANGE
from mmreg.topics.tables import FittedTopics

TopicsT = TypeVar("TopicsT", bound=FittedTopics)
_CARRIED_OVER = ("tokenizer_", "vocabulary_", "n_features_in_", "feature_names_in_", "n_past_tokens_")


class Origin(NamedTuple):
    """The keyword `continues` of `fit`."""

    counts: sparse.csr_array
    """The documents, over the new model's vocabulary."""
    attributes: Mapping[str, Any]
    """Fitted attributes that the new model starts with."""
    inherited: Inheritance
    named: Mapping[str, list[str]]
    """By regularizer, the names that it must still give to the first topics."""

    def require_same_names(self, regularizers: Mapping[str, Regularizer]) -> None:
        for label, names in self.named.items():
            if label in regularizers and (now := regularizers[label].component_names())[: len(names)] != names:
                raise InputError(
                    f"The regularizer {label} named the first topics {names}, and by these documents they would be "
                    f"{now}. Give it examples of the same classes, or none at all."
                )


@dataclass(eq=False)
class Topic:
    """One topic of the model to be."""

    words: np.ndarray
    """(V,) its tokens in the documents that the earlier model was last fitted on."""
    past: np.ndarray
    """(V,) its tokens in the documents before those, as weighted."""
    docs: np.ndarray
    """(D,) its share of each document."""
    sources: np.ndarray
    """(earlier K,) how much it takes of each earlier topic."""
    numbers: set[int] = field(default_factory=set)
    """The earlier topics whose place it takes."""
    banned: set[str] = field(default_factory=set)
    given_name: str | None = None
    kept_name: str | None = None
    """A default name from before, which would otherwise change with the words."""


def past_counts(model: FittedTopics) -> np.ndarray:
    """V × K: what the documents before the last update add to the prior on the topics' words."""
    chain = model.best_chain_
    return np.broadcast_to(np.maximum(chain.priors["word"] - flat_prior(model), 0), chain.counts["word"].shape)


def flat_prior(model: FittedTopics) -> float:
    return model.flat_gamma_ if hasattr(model, "flat_gamma_") else float(model.best_chain_.priors["word"].min())


def topics_of(model: FittedTopics) -> list[Topic]:
    words = model.best_chain_.counts["word"]
    past = past_counts(model)
    shares = model.doc_topics_
    given = getattr(model, "given_names_", {})
    bans = getattr(model, "banned_words_", {})
    sources = np.eye(len(words.T))
    return [
        Topic(
            words=words[:, k].astype(float),
            past=past[:, k],
            docs=shares[:, k],
            sources=sources[k],
            numbers={k},
            banned={word for word, topics in bans.items() if k in (topics or ())},
            given_name=given.get(k),
            kept_name=name,
        )
        for k, name in enumerate(model.topic_names_)
    ]


def banned_everywhere(model: FittedTopics) -> set[str]:
    return {word for word, topics in getattr(model, "banned_words_", {}).items() if topics is None}


def banned_cells(model: FittedTopics) -> np.ndarray:
    """V × K, true where a word is banned from a topic."""
    cells = np.zeros((len(model.vocabulary_), model.n_components), bool)
    bans = getattr(model, "banned_words_", {})
    for column, word in enumerate(model.vocabulary_ if bans else ()):
        if word in bans:
            cells[column, slice(None) if bans[word] is None else bans[word]] = True
    return cells


def has_lengths(model: FittedTopics, counts: sparse.csr_array, rows: np.ndarray | slice) -> bool:
    """Whether these documents are as long as the training documents in those rows."""
    by_word, by_doc = (model.best_chain_.counts[axis].sum(axis=1, dtype=float) for axis in ("word", "doc"))
    has_other_sites = by_doc.sum() > 1.001 * by_word.sum()  # such as links, which add to a document's length
    return bool(has_other_sites or np.allclose(counts.sum(axis=1), by_doc[rows], rtol=1e-3, atol=0.4))


def moves_of(topics: Sequence[Topic], sizes: np.ndarray) -> np.ndarray:
    """Earlier K × K: where each earlier topic's tokens go. A dropped one's go to the others by their sizes."""
    moves = np.column_stack([topic.sources for topic in topics])
    moves[~moves.any(axis=1)] = (sizes + 1e-12) @ moves
    return normalize(moves, norm="l1")


def successor(
    earlier: TopicsT, topics: Sequence[Topic], banned: set[str], past_weight: float | None, without: Sequence[str] = ()
) -> TopicsT:
    """An unfitted model with the earlier one's settings, and these topics' names and bans.

    `past_weight` is None if it is to be fitted on the same documents. The regularizers named in `without` are left out.
    """
    model = type(earlier)(**earlier.get_params(deep=False)).set_params(n_components=len(topics), n_chains=1)
    if earlier.n_chains > 1:
        message = f"Topics don't line up across chains, so the new model has only the best of the {earlier.n_chains}."
        warnings.warn(message, MmregWarning, stacklevel=4)
    places = {number: k for k, topic in enumerate(topics) for number in topic.numbers}
    numbers = [places.get(number) for number in range(len(topics[0].sources))]
    regularizers = []
    for setting, (label, fitted) in zip(earlier.regularizers, earlier.fitted_regularizers().items(), strict=True):
        if label not in without and (followed := fitted.renumbered(numbers)) is not None:
            regularizers.append(setting if followed is fitted else followed)
    model.regularizers = regularizers
    vars(model).update({name: copy.copy(value) for name, value in vars(earlier).items() if name in _CARRIED_OVER})
    model.flat_gamma_ = flat_prior(earlier)
    model.given_names_ = {k: topic.given_name for k, topic in enumerate(topics) if topic.given_name}
    model.kept_names_ = {k: topic.kept_name for k, topic in enumerate(topics) if topic.kept_name}
    in_some = sorted({word for topic in topics for word in topic.banned})
    model.banned_words_ = {word: [k for k, topic in enumerate(topics) if word in topic.banned] for word in in_some}
    model.banned_words_ |= dict.fromkeys(sorted(banned))
    moves = moves_of(topics, earlier.topic_sizes_)
    if hasattr(earlier, "kept_coding_") or (without and "predict_labels" in earlier.offers()):
        by_topic = earlier.label_proba_of(np.eye(len(moves)))
        weighted = moves.T @ ((earlier.topic_sizes_[:, None] + 1e-12) * by_topic.to_numpy())
        model.kept_coding_ = normalize(weighted + 1e-30, norm="l1"), by_topic.columns.tolist()
    model.carry_over(earlier, moves, past_weight)
    return model


def word_priors(model: FittedTopics, past: np.ndarray) -> np.ndarray:
    """V × K. A ban is the smallest prior that there is, and the word starts with no token in that topic."""
    return np.where(banned_cells(model), PRIOR_RANGE[0], np.minimum(past + flat_prior(model), PRIOR_RANGE[1]))


def continue_fit(
    model: TopicsT,
    earlier: TopicsT,
    X: Any,
    y: Any,
    counts: sparse.csr_array,
    inherited: Inheritance,
    keywords: Mapping[str, Any],
) -> TopicsT:
    """Fit a `successor`."""
    if not (counts := model.without_banned(counts)).nnz:
        raise InputError("No words are left: the documents have none but banned ones.")
    attributes = {name: value for name, value in vars(model).items() if name.endswith("_")}
    fitted = zip(earlier.fitted_regularizers().items(), earlier.regularizers, strict=True)
    named = {
        label: each.component_names()
        for (label, each), setting in fitted
        if any(setting is kept for kept in model.regularizers)
    }
    model.fit(X, y, continues=Origin(counts, attributes, inherited, named), **keywords)
    if model.best_chain_.priors["word"].ndim < inherited.priors["word"].ndim:
        raise InputError(
            f"{model.name} can't be continued, since its words don't come from the toolkit's emission_term."
        )
    model.best_chain_.counts["word"][banned_cells(model)] = 0  # a clamp may have held tokens there
    return model
