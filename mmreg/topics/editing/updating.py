"""Fits new documents with an earlier model's topics as the prior."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from mmreg.engine.counts import MOST_COMPONENTS
from mmreg.engine.estimate import Inheritance
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.settings import is_auto, require_whole
from mmreg.topics import words
from mmreg.topics.editing import changes, origin, seen
from mmreg.topics.editing.arrivals import Arrivals
from mmreg.topics.editing.origin import ModelT, Succession, Topic
from mmreg.topics.training import Training

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_DOCUMENTS_TO_LEARN_FROM = 10  # for each topic; with fewer, α stays as it was
_HEAVIEST_PAST = 1e6
_FIRST_WEIGHT = 0.1  # a new topic starts small beside an old one, and grows only as far as the data asks
_LEAD = 1000  # of the topic in which a document is known to start


def update(
    earlier: ModelT,
    X: Any,
    y: Any,
    n_new: int | str | None,
    past_weight: float | str,
    cluster_by: Any,
    keywords: dict[str, Any],
) -> ModelT:
    earlier = origin.to_continue(earlier)
    check_update(earlier, n_new, past_weight)
    origin.warn_of_lost_chains(earlier)
    arrivals = Arrivals(earlier, X, cluster_by, keywords)
    keywords.pop("vocabulary", None)
    X = arrivals.X
    given = arrivals.given
    documents = arrivals.documents
    is_repeated = arrivals.is_repeated
    wanted = new_components(earlier, n_new)
    is_guided = is_auto(wanted) or (wanted and arrivals.vectors is not None)
    themes = arrivals.new_themes() if is_guided else []
    n_new = len(themes) if is_auto(wanted) else int(wanted)
    allowed = words.NewWords(earlier).without_banned(
        documents.words.as_first(len(earlier.vocabulary_), documents.counts)
    )
    repeated = allowed[is_repeated].sum(axis=0)
    n_repeated = int(repeated.sum())

    topics = origin.topics_of(earlier)
    n_latest = round(sum(topic.words.sum() for topic in topics))
    fade = 1.0
    if is_auto(past_weight):
        # Early tokens were placed by topics that knew little. At full weight they would hold on to those mistakes.
        n_older = earlier.lineage_.n_past_tokens
        fade = n_older / (n_older + n_latest)
        past_weight = 1.0
    # The rows that come again are counted as new ones, so the past gives up as many tokens.
    n_past = n_latest + fade * sum(topic.past.sum() for topic in topics)
    past_weight = float(past_weight)
    succession = Succession(
        topics=topics + [topics[0].blank() for _ in range(n_new)],
        banned=earlier.lineage_.banned_everywhere,
        given_branch_names=earlier.lineage_.given_branch_names,
        kept_branch_names=earlier.tree().branch_names,
        past_weight=max(past_weight - n_repeated / n_past, 0.0),
        vocabulary=documents.words,
        n_added_tokens=max(n_latest - n_repeated, -earlier.lineage_.n_past_tokens),
        newly_seen=[seen.record(documents.counts[~is_repeated], follows_gap=not seen.remembers_all(earlier))],
        left_out=_idle_regularizers(earlier, given),
    )
    model = origin.successor(earlier, succession)
    counts = words.NewWords(model).without_banned(documents.counts)
    _require_a_known_word(earlier, counts)

    before = _counts_before(succession.topics, fade, counts.shape[1])
    inherited = _inheritance(earlier, model, counts, before, _past(before, past_weight, repeated))
    _guide_start(inherited, arrivals, themes[:n_new], counts, len(topics))
    origin.fit_successor(model, earlier, Training(X, y, keywords), counts, inherited, is_update=True)
    batch = changes.Batch(counts, documents.n_left_out, arrivals.units, is_repeated)
    model._note_update(changes.find(earlier, model, batch, before[:, : len(topics)]))
    return model


def new_components(earlier: "TopicModel", setting: int | str | None) -> int | str:
    """`n_new_components`, with the default settled."""
    if setting is not None:
        return setting
    return "auto" if earlier.choice_ is not None or earlier.lineage_.size_was_chosen else 0


def check_update(earlier: "TopicModel", setting: int | str | None, past_weight: Any) -> None:
    if isinstance(setting, str) and not is_auto(setting):
        raise InputError(f'n_new_components must be "auto" or a whole number, not {setting!r}.')
    n_new: Any = 0 if setting is None or is_auto(setting) else setting
    require_whole("n_new_components", n_new, 0, MOST_COMPONENTS - earlier.n_components_)
    is_number = isinstance(past_weight, Real) and not isinstance(past_weight, bool)
    if not is_auto(past_weight) and not (is_number and 0 <= past_weight <= _HEAVIEST_PAST):
        raise InputError(
            f'past_weight must be "auto" or a number from 0 to {_HEAVIEST_PAST:,.0f}, not {past_weight!r}.'
        )
    require_memory(memory_needed(0, 3 * len(earlier.vocabulary_), 2, earlier.n_components_ + n_new), "n_new_components")


def _idle_regularizers(earlier: "TopicModel", given: Mapping[str, Any]) -> list[str]:
    """The labels of the regularizers that lack an input which only a fit needs, such as a few documents' classes."""
    idle = []
    for label, regularizer in earlier.fitted_regularizers().items():
        lacking = [each.name for each in regularizer.needs() if each.required == "fit" and given.get(each.name) is None]
        if lacking:
            message = f"The new documents have no {lacking[0]}, so the new model is without the regularizer {label}."
            warnings.warn(f"{message} Its topics keep their names and classes.", MmregWarning, stacklevel=4)
            idle.append(label)
    return idle


def _require_a_known_word(earlier: "TopicModel", counts: sparse.csr_array) -> None:
    if counts[:, : len(earlier.vocabulary_)].nnz:
        return
    commonest = np.argsort(-earlier.best_chain_.counts["word"].sum(axis=1))[:5]
    examples = ", ".join(earlier.vocabulary_[commonest])
    raise InputError(
        f"The new documents share no word with the model, whose commonest are: {examples}. "
        "Check that they are the texts you meant. If they are, fit a new model."
    )


def _counts_before(topics: Sequence[Topic], fade: float, n_words: int) -> np.ndarray:
    """Words × topics over the new vocabulary: the last fit's tokens, and the older ones times `fade`."""
    known = np.column_stack([topic.words + fade * topic.past for topic in topics])
    return np.pad(known, [(0, n_words - len(known)), (0, 0)])


def _past(before: np.ndarray, past_weight: float, repeated: np.ndarray) -> np.ndarray:
    """Words × topics: the weighted earlier counts, less each known word's `repeated` tokens."""
    given_up = np.pad(repeated, (0, len(before) - len(repeated))) / np.maximum(before.sum(axis=1), 1e-12)
    return before * np.maximum(past_weight - given_up, 0)[:, None]


def _inheritance(
    earlier: "TopicModel", model: "TopicModel", counts: sparse.csr_array, before: np.ndarray, past: np.ndarray
) -> Inheritance:
    n_documents = counts.shape[0]
    n_topics = model.n_components
    n_old = earlier.n_components
    priors = {"word": origin.word_priors(model, past)}
    if earlier.alpha_.ndim == 1:
        priors["doc"] = np.append(earlier.alpha_, [earlier.alpha_.mean()] * (n_topics - n_old))
    by_word = before + model.lineage_.flat_gamma
    # A new topic starts as the new documents' word frequencies, so it takes most of what the old ones make unlikely.
    by_word[:, n_old:] += counts.sum(axis=0)[:, None]
    by_word *= ~origin.banned_cells(model) / by_word.sum(axis=0)
    by_doc = np.ones((n_documents, n_topics), np.float32)
    by_doc[:, n_old:] = _FIRST_WEIGHT
    may_learn = n_documents >= _DOCUMENTS_TO_LEARN_FROM * n_topics
    return Inheritance(priors, {"doc": by_doc, "word": by_word}, may_learn)


def _guide_start(
    inherited: Inheritance, arrivals: Arrivals, themes: Sequence[np.ndarray], counts: sparse.csr_array, n_old: int
) -> None:
    """Start a new theme's documents in its topic, and any other that has a vector in the topic nearest to that."""
    by_doc = inherited.start["doc"]
    by_word = inherited.start["word"]
    if arrivals.vectors is not None:
        by_doc[np.arange(len(by_doc)), arrivals.nearest.centre] = _LEAD**2
    for k, rows in enumerate(themes, n_old):
        by_doc[:, k] = 1 / _LEAD
        by_doc[rows] = 1 / _LEAD
        by_doc[rows, k] = _LEAD
        own = counts[rows].sum(axis=0)
        by_word[:, k] += own / max(own.sum(), 1)
