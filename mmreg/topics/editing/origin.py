"""Where a fit starts if it continues an earlier model, after an edit or with new documents."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents
from mmreg.engine.estimate import Inheritance
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.fingerprint import fingerprint
from mmreg.estimator.plugin import Earlier, Regularizer
from mmreg.estimator.regularizing import by_label
from mmreg.estimator.settling import why_too_short
from mmreg.terms.dirichlet import PRIOR_RANGE
from mmreg.topics import coding, words
from mmreg.topics.editing.lineage import Lineage
from mmreg.topics.editing.seen import Seen
from mmreg.topics.themes import parts, survey
from mmreg.topics.training import Training

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

ModelT = TypeVar("ModelT", bound="TopicModel")
RUN_SETTINGS = ("n_sweeps", "burn_in", "n_jobs", "partitions", "trace_every")
"""The settings that may change when a model is continued."""


class Origin(NamedTuple):
    """What a fit takes over from an earlier model. `fit_successor` passes it to `fit` as the keyword `continues`."""

    counts: sparse.csr_array
    """The documents, over the new model's vocabulary."""
    state: Mapping[str, Any]
    """What `successor` gave the new model, such as its words and its lineage. A fit starts by clearing those."""
    inherited: Inheritance
    named: Mapping[str, list[str]]
    """By regularizer, the names that it must still give to the first topics."""
    has_text_names: bool
    """Whether the earlier model's names came from texts. New topics are named as the old ones were."""
    earlier: Earlier

    def require_same_names(self, regularizers: Mapping[str, Regularizer]) -> None:
        for label, names in self.named.items():
            now = regularizers[label].component_names() if label in regularizers else names
            if now[: len(names)] != names:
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
    path: tuple[int, ...] = ()
    """Its branches in the tree, coarsest first."""

    def blank(self) -> "Topic":
        """A topic with tables of the same shapes, that holds nothing."""
        no_words = np.zeros_like(self.words)
        return Topic(words=no_words, past=no_words, docs=np.zeros_like(self.docs), sources=np.zeros_like(self.sources))


def to_continue(model: ModelT) -> ModelT:
    """The model as it was fitted, with its present `RUN_SETTINGS`. A change of any other setting is refused."""
    check_is_fitted(model)
    now = model.get_params(deep=False)
    earlier = model.as_fitted().set_params(**{name: now[name] for name in RUN_SETTINGS})
    for name, value in model.as_asked().get_params(deep=False).items():
        is_free = name in RUN_SETTINGS or (name == "n_components" and now[name] == earlier.n_components)
        if not is_free and value is not now[name] and fingerprint(value) != fingerprint(now[name]):
            raise InputError(
                f"{name} was changed after the fit, but an edit or an update keeps the model's settings. Set it back, "
                f"or fit again. Only these may change: {', '.join(RUN_SETTINGS)}."
            )
    return earlier


def topics_of(model: "TopicModel") -> list[Topic]:
    lineage = model.lineage_
    counts = model.best_chain_.counts["word"]
    past = lineage.past_counts(model.best_chain_)
    shares = model.doc_topics_
    sources = np.eye(counts.shape[1])
    paths = model.tree().paths
    return [
        Topic(
            words=counts[:, k].astype(float),
            past=past[:, k],
            docs=shares[:, k],
            sources=sources[k],
            numbers={k},
            banned={word for word, topics in lineage.banned_words.items() if k in (topics or ())},
            given_name=lineage.given_names.get(k),
            kept_name=name,
            path=paths[k],
        )
        for k, name in enumerate(model.topic_names_)
    ]


def moves_of(topics: Sequence[Topic], sizes: np.ndarray) -> np.ndarray:
    """Earlier K × K: where each earlier topic's tokens go. A dropped one's go to the others by their sizes."""
    moves = np.column_stack([topic.sources for topic in topics])
    is_dropped = ~moves.any(axis=1)
    moves[is_dropped] = (sizes + 1e-12) @ moves
    return normalize(moves, norm="l1")


class Succession(NamedTuple):
    """How a new model differs from the earlier one. The fields from `past_weight` on are for an update."""

    topics: Sequence[Topic]
    banned: Collection[str]
    """The words that no topic may hold."""
    given_branch_names: Mapping[int, str]
    kept_branch_names: Mapping[int, str]
    past_weight: float | None = None
    vocabulary: words.Words | None = None
    """With the new documents' words added."""
    n_added_tokens: int = 0
    """The tokens that now become part of the past, less those that the new documents bring again."""
    newly_seen: Sequence[Seen] = ()
    left_out: Collection[str] = ()
    """The labels of regularizers that have nothing to read in the new documents."""


def successor(earlier: ModelT, succession: Succession) -> ModelT:
    """An unfitted model with the earlier one's settings, words and recipe, and the new topics' names and bans."""
    moves = moves_of(succession.topics, earlier.topic_sizes_)
    regularizers = list(_followed(earlier, succession).values())
    changed = {"n_components": len(succession.topics), "n_chains": 1, "regularizers": regularizers}
    model = type(earlier)(**earlier.get_params(deep=False) | changed)
    model._inherit(succession.vocabulary or words.of(earlier), _lineage(earlier, succession, moves))
    is_edit = succession.past_weight is None
    model.set_recipe(earlier.recipe_ if is_edit else earlier.recipe_.for_other_documents())
    model.carry_over(earlier, moves, succession.past_weight)
    return model


def warn_of_lost_chains(earlier: "TopicModel") -> None:
    if earlier.n_chains > 1:
        message = f"Topics don't line up across chains, so the new model has only the best of the {earlier.n_chains}."
        warnings.warn(message, MmregWarning, stacklevel=4)


def _followed(earlier: "TopicModel", succession: Succession) -> dict[str, Regularizer]:
    """The new model's regularizers, by their earlier labels. One that needs no renumbering is the earlier object."""
    places = {number: k for k, topic in enumerate(succession.topics) for number in topic.numbers}
    numbers = [places.get(number) for number in range(len(earlier.topic_sizes_))]
    settings = by_label(earlier.regularizers)
    followed = {}
    for label, fitted in earlier.fitted_regularizers().items():
        renumbered = None if label in succession.left_out else fitted.renumbered(numbers)
        if renumbered is not None:
            followed[label] = settings[label] if renumbered is fitted else renumbered
    return followed


def _lineage(earlier: "TopicModel", succession: Succession, moves: np.ndarray) -> Lineage:
    topics = succession.topics
    banned_in_some = sorted({word for topic in topics for word in topic.banned})
    bans = {word: [k for k, topic in enumerate(topics) if word in topic.banned] for word in banned_in_some}
    loses_its_coder = bool(succession.left_out) or earlier.lineage_.kept_coding is not None
    was_sampled = len(earlier.trace_["sweep"]) > 0
    branches = {node for topic in topics for node in topic.path}
    factor = _branch_factor(branches, len(topics))

    def of_branches(names: Mapping[int, str]) -> dict[int, str]:
        return {factor * node: name for node, name in names.items() if node in branches}

    return Lineage(
        paths=[[factor * node for node in topic.path] for topic in topics],
        given_branch_names=of_branches(succession.given_branch_names),
        kept_branch_names=of_branches(succession.kept_branch_names),
        size_was_chosen=earlier.choice_ is not None or earlier.lineage_.size_was_chosen,
        past=_past(earlier, succession),
        merged_parts=parts.after_edit(earlier, np.column_stack([topic.sources for topic in topics])),
        given_names={k: topic.given_name for k, topic in enumerate(topics) if topic.given_name},
        kept_names={k: topic.kept_name for k, topic in enumerate(topics) if topic.kept_name},
        banned_words=bans | dict.fromkeys(sorted(succession.banned)),
        flat_gamma=earlier.lineage_.flat_prior(earlier.best_chain_),
        n_past_tokens=earlier.lineage_.n_past_tokens + succession.n_added_tokens,
        ancestors=(*earlier.lineage_.ancestors, earlier.digest_),
        seen=[*earlier.lineage_.seen, *succession.newly_seen],
        kept_coding=_moved_coding(earlier, moves) if loses_its_coder else None,
        earlier_stability=_moved_stability(earlier, topics) if succession.past_weight is None else (),
        earlier_shortness=why_too_short(earlier) if was_sampled else earlier.lineage_.earlier_shortness,
    )


def _branch_factor(branches: Collection[int], n_topics: int) -> int:
    """The power of ten by which the branches' numbers are multiplied, so that none is also a topic's number."""
    factor = 1
    while factor * min(branches, default=n_topics) < n_topics:
        factor *= 10
    return factor


def _moved_stability(earlier: "TopicModel", topics: Sequence[Topic]) -> list[float]:
    stability = earlier.stability_ if len(earlier.chains_) > 1 else earlier.lineage_.earlier_stability
    if not len(stability):
        return []
    return [float(stability[int(np.argmax(topic.sources * (earlier.topic_sizes_ + 1e-12)))]) for topic in topics]


def _past(earlier: "TopicModel", succession: Succession) -> survey.Past | None:
    sources = np.column_stack([topic.sources for topic in succession.topics])
    if succession.past_weight is not None:
        findings = earlier.survey()
        return survey.Past(
            totals=survey.moved(findings["totals"], succession.past_weight * sources), scale=findings["scale"]
        )
    past = earlier.lineage_.past
    return past and survey.Past(totals=survey.moved(past["totals"], sources), scale=past["scale"])


def _moved_coding(earlier: "TopicModel", moves: np.ndarray) -> tuple[Any, ...] | None:
    """Each new topic's classes are the mean of its sources', by their sizes."""
    found = coding.find(earlier)
    if found is None:
        return None
    sizes = moves.T * (earlier.topic_sizes_ + 1e-12)
    has_sources = sizes.any(axis=1)
    chances = np.full((len(sizes), found.by_topic.shape[1]), 0 if found.several else 1 / found.by_topic.shape[1], float)
    chances[has_sources] = (sizes[has_sources] / sizes[has_sources].sum(axis=1)[:, None]) @ found.by_topic.to_numpy()
    return chances, found.by_topic.columns.tolist(), found.several


def banned_cells(model: "TopicModel") -> np.ndarray:
    return model.lineage_.banned_cells(model.vocabulary_, model.n_components)


def word_priors(model: "TopicModel", past: np.ndarray) -> np.ndarray:
    """A successor's V × K prior. A ban is the smallest prior that there is, and its word starts with no token there."""
    least, most = PRIOR_RANGE
    return np.where(banned_cells(model), least, np.minimum(past + model.lineage_.flat_gamma, most))


def _require_same_inputs(model: "TopicModel", earlier: "TopicModel", training: Training, is_update: bool) -> None:
    """An optional input that is forgotten would change what the model goes by, as from vectors to words."""
    given = [*training.keywords, *training.X.inputs] if isinstance(training.X, Documents) else [*training.keywords]
    if is_update:  # nothing is lost without an input that new documents never have, such as their codes
        for_training = [each for each in model.regularizers if each.for_new_documents() is None]
        given += [need.name for each in for_training for need in each.needs()]
    for name, kind in model.all_inputs().items():
        if name in earlier.given_inputs_ and not kind.required and name not in given:
            raise InputError(
                f"The model was fitted with {name}. Pass {name}=... for these documents, or {name}=None to go without."
            )


def fit_successor(
    model: "TopicModel",
    earlier: "TopicModel",
    training: Training,
    counts: sparse.csr_array,
    inherited: Inheritance,
    *,
    is_update: bool = False,
) -> None:
    """Fit a `successor` on `training`, whose documents have these `counts`."""
    _require_same_inputs(model, earlier, training, is_update)
    counts = words.NewWords(model).without_banned(counts)
    if not counts.nnz:
        raise InputError("No words are left: the documents have none but banned ones.")
    fitted = earlier.fitted_regularizers()
    named = {
        label: fitted[label].component_names()
        for label, setting in by_label(earlier.regularizers).items()
        if any(setting is kept for kept in model.regularizers)
    }
    before = Earlier(list(fitted.values()), is_update)
    origin = Origin(counts, model._fit_state(), inherited, named, earlier._text_names.exist, before)
    model.fit(training.X, training.y, continues=origin, **training.keywords)
    if model.best_chain_.priors["word"].ndim < inherited.priors["word"].ndim:
        raise InputError(
            f"{model.name} can't be continued, since its words don't come from the toolkit's emission_term."
        )
    model.best_chain_.counts["word"][banned_cells(model)] = 0  # a clamp may have held tokens there
