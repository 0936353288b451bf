"""A few coded documents name and steer the first topics, one for each class. The other topics stay free."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import normalize

from mmreg.plugins import (
    GRAPH,
    POSITIONS,
    Axis,
    Clamp,
    Column,
    Counts,
    InputError,
    Regularizer,
    Rows,
    Term,
    clustering,
    inverse_frequencies,
    name_of,
    number_classes,
    require_positive,
    tf_idf,
)
from mmreg.regularizers.given_classes import GivenClasses
from mmreg.regularizers.neighbors import Neighbors

_POSITIONS = "labels.positions"
_BY_WORDS = "labels.by_words"
_SPREADINGS = 30  # steps along the graph, by when 4% of a label is still on its way
_PASSED_ON = 0.9  # the share of a label that survives each step
_REFINEMENTS = 3  # rounds of guessing the classes' members and their words
_EVEN_REACH = 0.1  # added to a topic's reach over all classes, as a share of a named topic's reach in its own
_MOST_DOUBT = 0.9  # so that the likeliest class always stays ahead


class Labels(Regularizer):
    """Names the first topics after the classes of a few coded documents, and gives every document a class.

    >>> model = LDA(20, regularizers=[Labels(), Neighbors()]).fit(texts, labels=["billing", None, None, ...])
    >>> model.doc_labels_, model.predict_labels(new_texts)
    """

    over = "doc"
    inputs = (Column("labels", required="fit"),)

    column: str | None = None
    """The column that has the classes, and is empty where unknown: of the data, or of a DataFrame given as `labels`."""
    boost: float | None = None
    """None holds a coded document's tokens in its class's topic. A number makes that topic so many times likelier."""
    minus_one: str = "auto"
    """What the label -1 means: "uncoded", as in scikit-learn, or a "class". "auto" goes by the other labels, and
    refuses if they leave it open."""

    def needs(self) -> Sequence[Column]:
        return (GivenClasses("labels", required="fit", column=self.column, minus_one=self.minus_one),)

    def read_training(self, rows: Rows) -> dict[str, Any]:
        if rows.counts is None:
            raise InputError("it is for documents. To name a network's roles, use seeds.")
        if self.boost is not None:
            require_positive("boost", self.boost)
        codes, self.classes_ = number_classes(rows.inputs["labels"])
        self.codes_ = np.nan_to_num(codes, nan=-1).astype(np.int64)
        if len(self.classes_) > rows.n_components:
            raise InputError(f"there are {len(self.classes_)} classes, so n_components must be at least that.")
        alike = rows.inputs
        if GRAPH not in alike:  # without the regularizer neighbors, documents are alike by their words
            alike = Neighbors().read_training(rows._replace(inputs={}))
        self.spread_ = _spread(alike[GRAPH], self._indicators()).astype(np.float32)
        self.around_ = sparse.csr_array(alike[GRAPH][self.codes_ >= 0])
        return {_POSITIONS: alike[POSITIONS], _BY_WORDS: self._nearest_in_words(rows.counts, alike[GRAPH])}

    def _nearest_in_words(self, counts: sparse.csr_array, graph: sparse.csr_array) -> np.ndarray:
        """The class whose words each document and its neighbors have most of, or -1 if they have no class's words."""
        words = tf_idf(counts, inverse_frequencies(counts), dtype=np.float32)
        likeness = self.spread_
        for _ in range(_REFINEMENTS):  # as in k-means: better members give better words
            words_by_class = (words.T @ _members(likeness, self.codes_)).T
            likeness = words @ normalize(words_by_class).T
            likeness += graph @ likeness
        return _likeliest(likeness)

    def _indicators(self) -> np.ndarray:
        """Documents × classes, true where the document is coded so."""
        return self.codes_[:, None] == np.arange(len(self.classes_))

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """Each token takes one of two guesses at its document's topic, and where they differ, sampling decides."""
        random = clustering.generator_of(labels)
        docs = counts["doc"].groups
        positions = counts.inputs[_POSITIONS]
        by_words = counts.inputs[_BY_WORDS]
        free = _free_topics(positions, self.codes_, counts.n_components, random)
        is_coded = self.codes_ >= 0
        is_named = is_coded | (free < 0)
        members = _members(self.spread_, self.codes_) & is_named[:, None]
        centres = normalize(members.T @ positions)
        by_centre = (positions @ centres.T).argmax(axis=1)
        guesses = np.array([np.where(by_words >= 0, by_words, by_centre), by_centre])
        guesses = np.where(free >= 0, free, guesses)
        guesses = np.where(is_coded, self.codes_, guesses).astype(labels.dtype)
        taken = random.integers(len(guesses), size=len(docs), dtype=np.uint8)
        return guesses[taken, docs]

    def term(self, counts: Counts) -> Term:
        docs = counts["doc"]
        is_coded = self.codes_ >= 0
        is_own = self.codes_[:, None] == np.arange(counts.n_components)
        is_firm = self.boost is None
        bonus = 0.0 if self.boost is None else math.log(self.boost)
        return Term(
            state=_Codes(docs, self.codes_, bonus),
            log_weight=_log_weight,
            log_density=_log_density,
            local_to="doc",
            clamp=Clamp("doc", is_own | ~is_coded[:, None]) if is_firm else None,
            ramp_from=None,
            measure=lambda: float(docs.counts[is_own].sum() / max(docs.sizes[is_coded].sum(), 1)),
            pseudo_counts=lambda _: is_own.astype(float),
        )

    def for_new_documents(self) -> None:
        return None

    def component_names(self) -> list[str]:
        return [name_of(each) for each in getattr(self, "classes_", [])]

    def coding(self, doc_topics: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """A named topic stands for its class, and a free one for the classes whose labels reach its documents."""
        reach = (doc_topics.T @ self.spread_) / doc_topics.sum(axis=0)[:, None]
        n_classes = len(self.classes_)
        # A topic that few labels reach, as one that nobody has coded, says little for any class.
        even_reach = _EVEN_REACH * reach[:n_classes].diagonal().mean() / n_classes
        chances = normalize(reach + even_reach, norm="l1")
        chances[:n_classes] = np.eye(n_classes)
        doubt = self._doubt(doc_topics @ chances)
        return pd.DataFrame((1 - doubt) * chances + doubt / n_classes, columns=self.classes_), self.codes_

    def _doubt(self, chances: np.ndarray) -> float:
        """How much probability must go to all classes alike, given documents × classes.

        Topics are purer than people's classes. The doubt makes the coded documents' neighbors no surer than they are
        right about the coded documents.
        """
        votes = self.around_ @ chances
        is_right = votes.argmax(axis=1) == self.codes_[self.codes_ >= 0]
        is_right = is_right[votes.any(axis=1)]
        earned = (is_right.sum() + 0.5) / (len(is_right) + 1)  # Jeffreys' estimate, which is never 0 or 1
        claimed = np.average(chances.max(axis=1), weights=self.around_.sum(axis=0) + 1e-9)
        above_chance = max(claimed - 1 / len(self.classes_), 1e-9)
        return np.clip((claimed - earned) / above_chance, 0, _MOST_DOUBT)


class _Codes(NamedTuple):
    docs: Axis
    codes: np.ndarray  # (documents,) each one's class, or -1
    bonus: float  # the log of the boost


def _log_weight(state: _Codes, site: int, old: int, new: int) -> float:
    code = state.codes[state.docs.groups[site]]
    return state.bonus * (np.int64(new == code) - np.int64(old == code))


def _log_density(state: _Codes) -> float:
    total = 0.0
    for doc in range(len(state.codes)):
        if state.codes[doc] >= 0:
            total += state.bonus * state.docs.counts[doc, state.codes[doc]]
    return total


def _spread(graph: sparse.csr_array, indicators: np.ndarray) -> np.ndarray:
    """Label spreading (Zhou et al., 2004): how much of each class reaches each document along the graph."""
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-30) ** -0.5)
    step = scale @ graph @ scale
    sources = indicators / indicators.sum(axis=0)
    reached = sources
    for _ in range(_SPREADINGS):
        reached = _PASSED_ON * (step @ reached) + sources
    return reached


def _likeliest(scores: np.ndarray) -> np.ndarray:
    """Each document's class with the highest score, or -1 if all its scores are 0."""
    return np.where(scores.any(axis=1), scores.argmax(axis=1), -1)


def _members(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Documents × classes: true for a coded document's own class, and for another's likeliest."""
    classes = np.where(codes >= 0, codes, _likeliest(scores))
    return classes[:, None] == np.arange(scores.shape[1])


def _free_topics(positions: np.ndarray, codes: np.ndarray, n_topics: int, random: np.random.Generator) -> np.ndarray:
    """Each document's free topic, or -1. Of K clusters, the free topics take the ones that the classes match least."""
    n_classes = codes.max() + 1
    if n_classes == n_topics:
        return np.full(len(codes), -1)
    found = clustering.clusters(positions, n_topics, random)
    is_coded = codes >= 0
    overlaps = np.zeros((n_topics, n_classes))
    np.add.at(overlaps, (found[is_coded], codes[is_coded]), 1)
    named, _ = linear_sum_assignment(overlaps, maximize=True)
    unnamed = np.setdiff1d(range(n_topics), named)
    topic_of = np.full(n_topics, -1)
    topic_of[unnamed] = range(n_classes, n_topics)
    return topic_of[found]
