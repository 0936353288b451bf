"""What a model knows of how its training documents lie around its topics. It is worked out when first needed."""

import copy
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from mmreg.data.inputs import Documents
from mmreg.errors import InputError
from mmreg.evaluation.copies import equal_rows
from mmreg.topics import tokens
from mmreg.topics.themes import landmarks
from mmreg.topics.themes.landmarks import Content, Landmarks, Nearest, Scale
from mmreg.topics.training import has_the_lengths
from mmreg.topics.words import NewWords

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

FRINGE = 0.15
"""Documents with a lower typicality are on a topic's fringe, where a new theme first shows."""
_MOST_EXAMPLES = 5000
_NO_EXAMPLES = np.zeros((0, 0), np.int8)


class Totals(TypedDict):
    """Sums over documents, with a row for each topic, and a sample of them."""

    sums: np.ndarray
    """Of the documents' directions. It has no columns if the model goes by words."""
    tallies: np.ndarray
    """How many distinct documents are nearest to this topic's centre, and how many of those are on its fringe."""
    examples: np.ndarray
    """The directions of a sample of the documents, in 8 bits. It is empty if the model goes by words."""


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
    totals: Totals
    """With the past's."""


class Source(NamedTuple):
    X: Any
    vectors: np.ndarray | None


class Survey:
    def __init__(self, source: Source | None = None, findings: Findings | None = None) -> None:
        self._source = source
        self._findings = findings

    @classmethod
    def of_fit(cls, X: Any, vectors: np.ndarray | None) -> "Survey":
        """It has a list of its own, so the caller may go on to change X."""
        documents = X.X if isinstance(X, Documents) else X
        if tokens.is_text(documents) and not isinstance(documents, list):
            documents = list(documents)
        return cls(Source(copy.copy(documents), vectors))  # a copy of `Texts` still has their tokens

    def of(self, model: "TopicModel") -> Findings:
        source = self._source  # first, since another thread may be about to drop it
        findings = self._findings or _find(model, source)
        if source is not None:
            self._findings = findings
            self._source = None
        return findings

    def merged(self, earlier: "TopicModel", moves: np.ndarray) -> "Survey":
        findings = earlier.survey().copy()
        findings["totals"] = moved(findings["totals"], moves)
        return Survey(findings=findings)


def moved(totals: Totals, moves: np.ndarray) -> Totals:
    """The totals of new topics, given earlier K × K shares."""
    sums = (moves.T @ totals["sums"]).astype(np.float32)
    examples = totals["examples"] if moves.any() else totals["examples"][:0]
    return Totals(sums=sums, tallies=moves.T @ totals["tallies"], examples=examples)


def word_counts(model: "TopicModel") -> np.ndarray:
    """Words × topics, with the past's."""
    chain = model.best_chain_
    return model.lineage_.counts_with_past(chain) if model.lineage_.n_past_tokens else chain.counts["word"]


def _find(model: "TopicModel", source: Source | None) -> Findings:
    content = None if source is None else _content(model, source)
    n_topics = model.n_components_
    if content is None:
        has_words = model.best_chain_.counts["doc"].any(axis=1)
        return Findings(
            landmarks=landmarks.of_words(word_counts(model)),
            scale=None,
            closeness=np.where(has_words, 1, np.nan).astype(np.float32),
            totals=Totals(
                sums=np.zeros((n_topics, 0), np.float32), tallies=np.zeros((n_topics, 2)), examples=_NO_EXAMPLES
            ),
        )
    past = model.lineage_.past
    width = 0 if content.vectors is None else content.vectors.shape[1]
    if past is not None and past["totals"]["sums"].shape[1] != width:  # the update went without the vectors
        past = None
    distinct = np.unique(equal_rows(content.counts), return_index=True)[1]
    distinct = distinct[content.says_something[distinct]]
    sums = np.zeros((n_topics, width)) if past is None else past["totals"]["sums"].astype(float)
    if content.vectors is None:
        counts = word_counts(model)
        examples = _NO_EXAMPLES
        marks = landmarks.of_words(counts)
        found = landmarks.nearest_to_others_by_words(marks, content, counts.sum(axis=1, dtype=float))
        scale = landmarks.scale_by_words(found.take(distinct))
    else:
        topics = np.where(content.says_something, model.doc_topics_.argmax(axis=1), -1)
        sums += landmarks.sums_by_topic(content.vectors, topics, n_topics)
        examples = _examples(content.vectors[distinct], past, model.seed_)
        marks = landmarks.of_vectors(sums)
        found = landmarks.nearest_to_others(sums, content.vectors, topics)
        mean = landmarks.sums_by_topic(content.vectors[distinct], np.zeros(len(distinct), int), 1) / len(distinct)
        scale = landmarks.scale_by_vectors(found.take(distinct), by_chance=float((mean**2).sum()))
    kept_scale = scale if past is None else past["scale"]  # or a month full of strays would make them seem usual
    tallies = tally(found.take(distinct), kept_scale or scale, n_topics)
    return Findings(
        landmarks=marks,
        scale=kept_scale,
        closeness=np.where(content.says_something, found.closeness, np.nan).astype(np.float32),
        totals=Totals(
            sums=sums.astype(np.float32),
            tallies=tallies + (past["totals"]["tallies"] if past else 0),
            examples=examples,
        ),
    )


def tally(found: Nearest, scale: Scale, n_topics: int) -> np.ndarray:
    """The `tallies` of these documents."""
    is_on_fringe = landmarks.typicality(scale, found.closeness) < FRINGE
    columns = [np.bincount(centres, minlength=n_topics) for centres in (found.centre, found.centre[is_on_fringe])]
    return np.column_stack(columns).astype(float)


def _examples(vectors: np.ndarray, past: Past | None, seed: int) -> np.ndarray:
    """A sample of the vectors and of the past's, in proportion to the documents that each stands for."""
    random = np.random.default_rng(seed)
    n_past = 0 if past is None else past["totals"]["tallies"][:, 0].sum()
    rate = min(1, _MOST_EXAMPLES / (len(vectors) + n_past))
    chosen = vectors[random.permutation(len(vectors))[: round(rate * len(vectors))]].astype(np.float32)
    largest = np.abs(chosen).max(axis=1, keepdims=True, initial=1)
    examples = (chosen * (np.iinfo(np.int8).max / largest)).round().astype(np.int8)
    if past is None:
        return examples
    return np.vstack([random.permutation(past["totals"]["examples"])[: round(rate * n_past)], examples])


def _content(model: "TopicModel", source: Source) -> Content | None:
    """None if the documents no longer give the fit's counts, as when a plugin model counts in its own way."""
    reader = NewWords(model)
    try:
        counts, n_unseen = reader.count_with_unseen(source.X)
    except InputError:
        return None
    counts = reader.without_banned(counts)
    if counts.shape[0] != len(model.best_chain_.counts["doc"]) or not has_the_lengths(model, counts):
        return None
    return Content(counts, n_unseen, source.vectors)
