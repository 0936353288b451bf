"""Fits new documents with an earlier model's topics as the prior, and says what changed."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents
from mmreg.engine.counts import MOST_COMPONENTS
from mmreg.engine.estimate import Inheritance
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.evaluation import changes
from mmreg.settings import is_auto, require_whole
from mmreg.topics import tokens
from mmreg.topics.editing import origin
from mmreg.topics.editing.origin import TopicsT
from mmreg.topics.tables import FittedTopics

_DOCUMENTS_TO_LEARN_FROM = 10  # for each topic; with fewer, α stays as it was
_GROWTH = 1.25
_STANDARD_ERRORS = 3
_DRIFT = 0.05
_WORDS_SHOWN = 8
_HEAVIEST_PAST = 1e6
_FIRST_WEIGHT = 0.1  # a new topic starts small beside an old one, and grows only as far as the data asks


def update(earlier: TopicsT, X: Any, y: Any, n_new: int, past_weight: float | str, keywords: dict[str, Any]) -> TopicsT:
    check_is_fitted(earlier)
    check_update(earlier, n_new, past_weight)
    X = tokens.materialize(X)
    topics = origin.topics_of(earlier)
    given = (X.inputs if isinstance(X, Documents) else {}) | keywords
    blank = {part: np.zeros_like(getattr(topics[0], part)) for part in ("words", "past", "docs", "sources")}
    topics += [origin.Topic(**blank) for _ in range(n_new)]
    banned = origin.banned_everywhere(earlier)
    idle = _idle_regularizers(earlier, given)
    n_older = getattr(earlier, "n_past_tokens_", 0)
    n_latest = round(sum(topic.words.sum() for topic in topics))
    # Early tokens were placed by topics that knew little, and at full weight would hold the topics to those mistakes.
    fade, past_weight = (n_older / (n_older + n_latest), 1.0) if is_auto(past_weight) else (1.0, float(past_weight))
    model = origin.successor(earlier, topics, banned, past_weight, idle)
    model.n_past_tokens_ = n_older + n_latest
    counts, n_unknown = _read_words(model, X.X if isinstance(X, Documents) else X, keywords.pop("vocabulary", None))
    counts = model.without_banned(counts)
    n_known = len(earlier.vocabulary_)
    n_old = len(topics) - n_new
    if not counts[:, :n_known].nnz:
        examples = ", ".join(earlier.vocabulary_[np.argsort(-sum(topic.words for topic in topics))[:5]])
        raise InputError(
            f"The new documents share no word with the model, whose commonest are: {examples}. "
            "Check that they are the texts you meant. If they are, fit a new model."
        )

    before = np.zeros((counts.shape[1], len(topics)))
    before[:n_known] = np.column_stack([topic.words + fade * topic.past for topic in topics])
    chances = before + origin.flat_prior(earlier)
    # A new topic starts as the new documents' word frequencies, so it takes most of what the old ones make unlikely.
    chances[:, n_old:] += counts.sum(axis=0)[:, None]
    chances *= ~origin.banned_cells(model) / chances.sum(axis=0)
    priors = {"word": origin.word_priors(model, past_weight * before)}
    if earlier.alpha_.ndim == 1:
        priors["doc"] = np.append(earlier.alpha_, [earlier.alpha_.mean()] * n_new)
    start = {"doc": np.ones((counts.shape[0], len(topics)), np.float32), "word": chances}
    start["doc"][:, n_old:] = _FIRST_WEIGHT
    inherited = Inheritance(priors, start, may_learn=counts.shape[0] >= _DOCUMENTS_TO_LEARN_FROM * len(topics))
    origin.continue_fit(model, earlier, X, y, counts, inherited, keywords)
    chain = model.best_chain_
    model.changes_ = _changes(earlier, model, before[:, :n_old] + origin.flat_prior(earlier))
    # The old topics are judged as they were, or they would have made room for any group of strange documents.
    before[:, n_old:] = chain.counts["word"][:, n_old:]
    model.doc_fit_ = changes.document_fit(counts, chain.counts["doc"], model.alpha_, before, model.gamma_, n_old)
    model.doc_unknown_ = n_unknown / np.maximum(n_unknown + np.diff(counts.indptr), 1)
    return model


def check_update(earlier: FittedTopics, n_new: int, past_weight: float | str) -> None:
    require_whole("n_new_components", n_new, 0, MOST_COMPONENTS - earlier.n_components)
    if not is_auto(past_weight) and (
        isinstance(past_weight, bool) or not isinstance(past_weight, Real) or not 0 <= past_weight <= _HEAVIEST_PAST
    ):
        raise InputError(
            f'past_weight must be "auto" or a number from 0 to {_HEAVIEST_PAST:,.0f}, not {past_weight!r}.'
        )
    require_memory(memory_needed(0, 3 * len(earlier.vocabulary_), 2, earlier.n_components + n_new), "n_new_components")


def _idle_regularizers(earlier: FittedTopics, given: dict[str, Any]) -> list[str]:
    """Those that lack an input which only a fit needs, such as the classes of a few documents."""
    idle = []
    for label, regularizer in earlier.fitted_regularizers().items():
        if lacking := [
            each.name for each in regularizer.needs() if each.required == "fit" and given.get(each.name) is None
        ]:
            message = f"The new documents have no {lacking[0]}, so the new model is without the regularizer {label}."
            warnings.warn(f"{message} Its topics keep their names and classes.", MmregWarning, stacklevel=4)
            idle.append(label)
    return idle


def _read_words(model: FittedTopics, X: Any, vocabulary: Any) -> tuple[sparse.csr_array, np.ndarray]:
    """Add the new words to the model. Gives the counts, and how many of each document's words were left out."""
    if tokens.is_text(X) and model.tokenizer_ is not None:
        if vocabulary is not None:
            raise InputError("vocabulary names the columns of a count matrix. Texts need none.")
        counts, n_unknown = model.tokenizer_.extend(X)
        words = model.tokenizer_.vocabulary_.tolist()
    else:
        if vocabulary is None and isinstance(X, pd.DataFrame) and hasattr(model, "feature_names_in_"):
            vocabulary = X.columns
        if vocabulary is None or tokens.is_text(X) or tokens.has_no_entries(X):
            counts = model.count_all_words(X)
            words = model.vocabulary_.tolist()
        else:
            counts, words = over_more_words(X, [str(word) for word in tokens.word_list(vocabulary)], model.vocabulary_)
        n_unknown = np.zeros(counts.shape[0])
        if model.tokenizer_ is not None:
            model.tokenizer_.with_vocabulary(words)
    model.vocabulary_ = np.array(words, object)
    model.n_features_in_ = len(words)
    if hasattr(model, "feature_names_in_") and len(words) > len(model.feature_names_in_):
        model.feature_names_in_ = model.vocabulary_
    return tokens.whole_counts(counts), n_unknown


def over_more_words(X: Any, columns: list[str], known: np.ndarray) -> tuple[sparse.csr_array, list[str]]:
    """Counts with these `columns`, laid out over the `known` words and then the others that occur; and those words."""
    try:
        matrix = check_array(tokens.from_pairs(X, len(columns)), accept_sparse="csr")
    except ValueError as error:
        raise InputError(str(error)) from None
    if (counts := tokens.whole_counts(matrix)).shape[1] != len(columns):
        raise InputError(f"The vocabulary has {len(columns):,} words, but X has {counts.shape[1]:,} columns.")
    place = {word: column for column, word in enumerate(known)}
    new = list(dict.fromkeys(columns[used] for used in np.unique(counts.indices) if columns[used] not in place))
    place |= {word: len(known) + number for number, word in enumerate(new)}
    moved = np.array([place.get(word, 0) for word in columns])[counts.indices]
    return sparse.csr_array(
        (counts.data.copy(), moved, counts.indptr.copy()), (counts.shape[0], len(known) + len(new))
    ), [*known, *new]


def _changes(earlier: FittedTopics, model: FittedTopics, before: np.ndarray) -> dict[str, list[Any]]:
    """The columns of `topic_changes`. `before` is the old topics' earlier counts over the new vocabulary."""
    n_old = before.shape[1]
    found = model.best_chain_.counts["word"].astype(float)
    surplus = changes.surplus(found[:, :n_old], before)
    drift = surplus.sum(axis=0) / np.maximum(found[:, :n_old].sum(axis=0), 1)
    then = earlier.topic_sizes_
    now = model.topic_sizes_[:n_old]
    errors = np.hypot(*(changes.share_errors(each.best_chain_.counts["doc"])[:n_old] for each in (earlier, model)))
    is_clear = np.abs(now - then) > _STANDARD_ERRORS * errors
    verdicts = {"grew": is_clear & (now > _GROWTH * then), "shrank": is_clear & (then > _GROWTH * now)}
    verdicts["drifted"] = drift >= _DRIFT
    rising = [
        [word for word in np.argsort(-column, kind="stable")[:_WORDS_SHOWN] if column[word] >= 1]
        for column in surplus.T
    ]
    new_words = model.distinctive_words(_WORDS_SHOWN)[n_old:]
    unknown = [np.nan] * (model.n_components - n_old)
    return {
        "change": [", ".join(name for name, holds in verdicts.items() if holds[k]) or "steady" for k in range(n_old)]
        + ["new"] * len(new_words),
        "size_before": [*then, *unknown],
        "size": model.topic_sizes_.tolist(),
        "drift": [*drift, *unknown],
        "rising_words": [", ".join(words) for words in [*(model.vocabulary_[each] for each in rising), *new_words]],
    }
