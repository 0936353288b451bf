"""Each document's topic, or none if it fits none."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.topics.themes import landmarks, parts, scale
from mmreg.topics.themes.landmarks import Content
from mmreg.topics.themes.survey import Findings, strongest_of_training

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class Assignment(NamedTuple):
    """For each document."""

    topics: np.ndarray
    """Its strongest topic, or -1."""
    shares: np.ndarray
    typicality: np.ndarray
    is_blank: np.ndarray
    """Whether it has no topic because it says nothing, as a non-answer or a text of stop words does too."""

    def table(self, names: list[str]) -> pd.DataFrame:
        columns = {"topic": with_gaps(self.topics), "name": np.array([*names, None], object)[self.topics]}
        return pd.DataFrame(columns | {"share": self.shares, "typicality": self.typicality})

    @property
    def n_blanks(self) -> int:
        return int(self.is_blank.sum())

    @property
    def n_strays(self) -> int:
        """The documents that say something, and fit no topic."""
        return int((self.topics < 0).sum()) - self.n_blanks

    def counts(self, n_topics: int) -> np.ndarray:
        return np.bincount(self.topics[self.topics >= 0], minlength=n_topics)


def with_gaps(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    """Whole numbers that are missing where they were -1."""
    return pd.arrays.IntegerArray(numbers.astype(np.int64), numbers < 0)


def closeness_of_new(findings: Findings, content: Content) -> np.ndarray:
    """NaN for a document that says nothing."""
    found = landmarks.nearest(findings["landmarks"], content)
    return np.where(content.says_something, found.closeness, np.nan)


def of_training(model: "TopicModel", findings: Findings) -> Assignment:
    has_words = model.best_chain_.counts["doc"].sum(axis=1) > 0
    topics = strongest_of_training(model, findings)
    return _assign(findings, topics, model.doc_topics_, findings["closeness"], has_words)


def of_new(model: "TopicModel", counts: sparse.csr_array, proportions: np.ndarray, closeness: np.ndarray) -> Assignment:
    topics = parts.strongest(model, counts, proportions)
    return _assign(model.survey(), topics, proportions, closeness, np.diff(counts.indptr) > 0)


def _assign(
    findings: Findings, topics: np.ndarray, proportions: np.ndarray, closeness: np.ndarray, has_words: np.ndarray
) -> Assignment:
    """Only vectors can place a document that has no known word."""
    measure = findings["scale"]
    is_by_words = findings["landmarks"]["rarities"] is not None
    fits = has_words.copy() if is_by_words else closeness > 0
    typicality = np.full(len(closeness), np.nan)
    if measure is not None:
        fits &= closeness >= measure["cut"]
        typicality = scale.typicality(measure, closeness)
    shares = proportions[np.arange(len(topics)), topics]
    return Assignment(
        np.where(fits, topics, -1).astype(int), np.where(fits, shares, np.nan), typicality, np.isnan(closeness)
    )
