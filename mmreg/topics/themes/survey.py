"""What a model knows of how its training documents lie around its topics. It is worked out when first needed."""

import copy
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from mmreg.data.inputs import Documents
from mmreg.data.vocabulary import fewest_documents
from mmreg.errors import InputError
from mmreg.estimator.data import Counted, Data
from mmreg.evaluation.copies import equal_rows
from mmreg.structure.layout import KEEPS_WORDS, VECTORS
from mmreg.topics import tokens
from mmreg.topics.themes import examples, landmarks, parts, scale
from mmreg.topics.themes.examples import Examples
from mmreg.topics.themes.landmarks import Content, Landmarks, Nearest
from mmreg.topics.themes.scale import Scale
from mmreg.topics.training import has_the_lengths
from mmreg.topics.words import NewWords

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class Totals(TypedDict):
    """Sums over documents, with a row for each topic, and a sample of them."""

    sums: np.ndarray
    """Of the documents' directions. It has no columns if the model goes by words."""
    sizes: np.ndarray
    """Of the distinct documents: how many each topic has."""
    examples: Examples | None
    """None unless a regularizer keeps the documents' vectors or words in the model anyway."""


class Past(TypedDict):
    """What an updated model has of the documents before the last update."""

    totals: Totals
    scale: Scale | None


class Findings(TypedDict):
    """Plain data, which files and pickles hold as `survey_`."""

    landmarks: Landmarks
    scale: Scale | None
    """None if the documents were never at hand: in a model of the first release, or one that workers read."""
    closeness: np.ndarray
    """Of each training document. It is NaN for one that says nothing."""
    topics: np.ndarray | None
    """After a merge, each training document's strongest topic. None if that is simply its largest share."""
    totals: Totals
    """With the past's."""


class Source(NamedTuple):
    X: Any
    """The documents; or their `Counted`, if the fit has read them as texts."""
    vectors: np.ndarray | None
    keeps_words: bool


class Survey:
    def __init__(self, source: Source | None = None, findings: Findings | None = None) -> None:
        self._source = source
        self._findings = findings

    @classmethod
    def of_fit(cls, X: Any, data: Data) -> "Survey":
        """It has a list of its own, so the caller may go on to change X."""
        documents = X.X if isinstance(X, Documents) else X
        if data.counted and data.counted.n_unseen is not None:
            documents = data.counted._replace(docs=None, words=None)
        elif tokens.is_text(documents) and not isinstance(documents, list):
            documents = list(documents)
        own = copy.copy(documents)  # a copy of `Texts` still has their tokens
        return cls(Source(own, data.derived.get(VECTORS), data.derived.get(KEEPS_WORDS, False)))

    def of(self, model: "TopicModel") -> Findings:
        source = self._source  # first, since another thread may be about to drop it
        findings = self._findings or _find(model, source)
        if source is not None:
            self._findings = findings
            self._source = None
        return findings

    def merged(self, model: "TopicModel", earlier: "TopicModel", moves: np.ndarray) -> "Survey":
        findings = earlier.survey().copy()
        findings["totals"] = moved(findings["totals"], moves)
        if model.lineage_.merged_parts:
            findings["topics"] = moves.argmax(axis=1)[strongest_of_training(earlier, findings)].astype(np.int32)
        return Survey(findings=findings)


def moved(totals: Totals, moves: np.ndarray) -> Totals:
    """The totals of new topics, given earlier K × K shares."""
    sums = (moves.T @ totals["sums"]).astype(np.float32)
    sample = examples.moved(totals["examples"], moves)
    return Totals(sums=sums, sizes=moves.T @ totals["sizes"], examples=sample)


def strongest_of_training(model: "TopicModel", findings: Findings) -> np.ndarray:
    return model.doc_topics_.argmax(axis=1) if findings["topics"] is None else findings["topics"]


def word_counts(model: "TopicModel") -> np.ndarray:
    """Words × topics, with the past's."""
    chain = model.best_chain_
    return model.lineage_.counts_with_past(chain) if model.lineage_.n_past_tokens else chain.counts["word"]


def _find(model: "TopicModel", source: Source | None) -> Findings:
    content = None if source is None else _content(model, source)
    if source is None or content is None:
        return _without_documents(model)
    n_topics = model.n_components_
    past = model.lineage_.past
    width = 0 if content.vectors is None else content.vectors.shape[1]
    if past is not None and past["totals"]["sums"].shape[1] != width:  # the update went without the vectors
        past = None
    before = _no_totals(n_topics, width) if past is None else past["totals"]
    distinct = _distinct(content)
    topics = parts.strongest(model, content.counts, model.doc_topics_)
    sums = before["sums"].astype(float)
    if content.vectors is None:
        counts = word_counts(model)
        marks = landmarks.of_words(counts)
        found = landmarks.nearest_to_others_by_words(counts, content, topics, _is_known_without_one(model, content))
        own_scale = scale.by_words(found.take(distinct))
        kept_rows = content.counts if source.keeps_words else None
    else:
        members = np.where(content.says_something, topics, -1)
        sums += landmarks.sums_by_topic(content.vectors, members, n_topics)
        marks = landmarks.of_vectors(sums)
        found = landmarks.nearest_to_others(sums, content.vectors, members)
        mean = landmarks.sums_by_topic(content.vectors[distinct], np.zeros(len(distinct), int), 1) / len(distinct)
        own_scale = scale.by_vectors(found.take(distinct), by_chance=float((mean**2).sum()))
        kept_rows = content.vectors
    sample = None
    if kept_rows is not None:
        memberships = sparse.eye_array(n_topics, dtype=np.float32, format="csr")[topics[distinct]]
        n_before = before["sizes"].sum()
        sample = examples.sample(kept_rows[distinct], memberships, before["examples"], n_before, model.seed_)
    kept_scale = own_scale if past is None else past["scale"]  # or a month full of strays would make them seem usual
    sizes = before["sizes"] + np.bincount(topics[distinct], minlength=n_topics)
    merged_parts = model.lineage_.merged_parts
    closeness = parts.or_nearer(found, merged_parts, content, marks).closeness
    return Findings(
        landmarks=parts.with_centres(merged_parts, marks),
        scale=kept_scale,
        closeness=np.where(content.says_something, closeness, np.nan).astype(np.float32),
        topics=topics.astype(np.int32) if merged_parts else None,
        totals=Totals(sums=sums.astype(np.float32), sizes=sizes, examples=sample),
    )


def _without_documents(model: "TopicModel") -> Findings:
    has_words = model.best_chain_.counts["doc"].any(axis=1)
    return Findings(
        landmarks=landmarks.of_words(word_counts(model)),
        scale=None,
        closeness=np.where(has_words, 1, np.nan).astype(np.float32),
        topics=None,
        totals=_no_totals(model.n_components_, 0),
    )


def _no_totals(n_topics: int, width: int) -> Totals:
    return Totals(sums=np.zeros((n_topics, width), np.float32), sizes=np.zeros(n_topics), examples=None)


def _distinct(content: Content) -> np.ndarray:
    """The rows that say something and copy no earlier one. Texts with only unseen words differ, for all that shows."""
    is_distinct = np.diff(content.counts.indptr) == 0
    is_distinct[np.unique(equal_rows(content.counts), return_index=True)[1]] = True
    return np.flatnonzero(is_distinct & content.says_something)


def fewest_for_a_word(model: "TopicModel") -> float:
    """How many of the last fit's documents had to have a word, for the vocabulary to take it."""
    tokenizer = model.tokenizer_
    if tokenizer is None:
        return 1
    n_documents = len(model.best_chain_.counts["doc"])
    return max(fewest_documents(tokenizer.min_df, n_documents, len(tokenizer.languages_)), 1)


def _is_known_without_one(model: "TopicModel", content: Content) -> np.ndarray:
    """For each word, whether the vocabulary would have it without one of its documents."""
    is_known = np.bincount(content.counts.indices, minlength=content.counts.shape[1]) > fewest_for_a_word(model)
    if model.lineage_.n_past_tokens:
        is_known |= model.lineage_.past_counts(model.best_chain_).sum(axis=1) >= 1
    return is_known


def nearest_topics(model: "TopicModel", content: Content) -> Nearest:
    """For new documents, with a topic's number as each one's `centre`, which after a merge the `Findings` lack."""
    sums = model.survey()["totals"]["sums"]
    marks = landmarks.of_vectors(sums) if sums.shape[1] else landmarks.of_words(word_counts(model))
    return parts.or_nearer(landmarks.nearest(marks, content), model.lineage_.merged_parts, content, marks)


def _content(model: "TopicModel", source: Source) -> Content | None:
    """None if the documents no longer give the fit's counts, as when a plugin model counts in its own way."""
    reader = NewWords(model)
    try:
        if isinstance(source.X, Counted):
            counts, _, _, n_unseen = source.X
            assert n_unseen is not None
        else:
            counts, n_unseen = reader.count_with_unseen(source.X)
    except InputError:
        return None
    counts = reader.without_banned(counts)
    if counts.shape[0] != len(model.best_chain_.counts["doc"]) or not has_the_lengths(model, counts):
        return None
    return Content(counts, n_unseen, source.vectors)
