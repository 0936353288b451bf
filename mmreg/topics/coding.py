"""Codes for every document, from a regularizer that has a codebook or a few coded ones."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from mmreg.data.inputs import name_of
from mmreg.errors import InputError
from mmreg.estimator.plugin import Rows
from mmreg.settings import require_whole
from mmreg.topics import tokens
from mmreg.topics.inference import NewDocuments

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_UNCODED = -1
_CLASSIFIED_AT_ONCE = 4096


class Coding(NamedTuple):
    """What a regularizer's `coding` gives."""

    by_topic: pd.DataFrame
    """Topics × codes probabilities."""
    given: np.ndarray
    """Training documents × codes: 1 or 0, and a row of NaN for a document that isn't coded."""
    several: bool = False
    """Whether a document can have several codes."""
    descriptions: Sequence[str] = ()
    unaided: np.ndarray | None = None
    """Training documents × codes probabilities, each as if the document and its copies weren't coded."""
    classify: Callable[[Rows], np.ndarray] | None = None
    """New documents × codes probabilities. If it is set, it and `unaided` code documents, and `by_topic` doesn't."""

    @classmethod
    def of_classes(cls, by_topic: pd.DataFrame, codes: np.ndarray) -> "Coding":
        """`codes` has each training document's given class, as a column of `by_topic`, or -1."""
        given = (codes[:, None] == np.arange(by_topic.shape[1])).astype(np.float32)
        given[codes == _UNCODED] = np.nan
        return cls(by_topic, given)

    @property
    def is_coded(self) -> np.ndarray:
        return ~np.isnan(self.given[:, 0])


class Record(NamedTuple):
    """What an estimate of the codes' percentages needs. The fields are as in `Coding`."""

    codes: list[Any]
    descriptions: list[str]
    several: bool
    given: np.ndarray
    unaided: np.ndarray
    """A row of NaN for a document that says nothing."""


def find(model: "TopicModel") -> Coding | None:
    """The first regularizer's coding, or else the one that the model kept from before an update."""
    return model._once("coding", lambda: _worked_out(model))


def _worked_out(model: "TopicModel") -> Coding | None:
    shares = model.doc_topics_
    for regularizer in model.fitted_regularizers().values():
        if found := regularizer.coding(shares):
            return found if isinstance(found, Coding) else Coding.of_classes(*found)
    if model.lineage_.kept_coding is None:
        return None
    chances, classes, *several = model.lineage_.kept_coding  # the first release stored no third part
    kept = Coding.of_classes(pd.DataFrame(chances, columns=classes), np.full(len(shares), _UNCODED))
    return kept._replace(several=any(several))


def of(model: "TopicModel") -> Coding:
    coding = find(model)
    if coding is None:
        raise AttributeError("Classes need coded documents. Fit with regularizers=[mmreg.Labels()] and labels=...")
    return coding


def record(model: "TopicModel") -> Record:
    coding = of(model)
    if coding.unaided is None:
        raise InputError("This model has no predictions of its coded documents. Fit it again, with mmreg.Labels.")
    codes = coding.by_topic.columns.tolist()
    descriptions = list(coding.descriptions) or [""] * len(codes)
    return Record(codes, descriptions, coding.several, coding.given.astype(float), coding.unaided.astype(float))


def given_labels(model: "TopicModel") -> np.ndarray:
    """A coded document with no code has [], so that None always means "not coded"."""
    coding = of(model)
    given = pd.DataFrame(coding.given, columns=coding.by_topic.columns)
    labels = chosen(model, given).astype(object)
    for row in np.flatnonzero(coding.given.sum(axis=1) == 0):
        labels[row] = []
    return labels


def chances_of(coding: Coding, proportions: np.ndarray) -> pd.DataFrame:
    # Not a matrix product, whose rounding can depend on the other rows.
    by_class = [(proportions * chances).sum(axis=1) for chances in coding.by_topic.to_numpy().T]
    return pd.DataFrame(np.column_stack(by_class), columns=coding.by_topic.columns.copy())


def training_chances(model: "TopicModel") -> pd.DataFrame:
    coding = of(model)
    if coding.classify is None or coding.unaided is None:
        chances = chances_of(coding, model.doc_topics_).to_numpy(copy=True)
        chances[~_has_words(model)] = np.nan
    else:
        chances = coding.unaided.astype(float)
    chances[coding.is_coded] = coding.given[coding.is_coded]
    return pd.DataFrame(chances, columns=coding.by_topic.columns.copy())


def new_chances(model: "TopicModel", X: Any, inputs: dict[str, Any]) -> pd.DataFrame:
    coding = of(model)
    documents = model.read_new(X, **inputs)
    if coding.classify is not None:
        return pd.DataFrame(_classified(model, coding, documents), columns=coding.by_topic.columns.copy())
    has_words = tokens.lengths(documents.counts) > 0
    return chances_of(coding, np.where(has_words[:, None], model.transform(documents), np.nan))


def _classified(model: "TopicModel", coding: Coding, documents: NewDocuments) -> np.ndarray:
    assert coding.classify is not None
    n_documents = documents.counts.shape[0]
    chances = np.zeros((n_documents, coding.by_topic.shape[1]))
    for batch in gen_batches(n_documents, _CLASSIFIED_AT_ONCE) if n_documents else ():
        rows = np.arange(batch.start, batch.stop)
        chances[rows] = coding.classify(model.inference().as_rows(documents.take(rows)))
    return chances


def chosen(model: "TopicModel", chances: pd.DataFrame) -> np.ndarray:
    """Each row's code, or the list of those that are likelier than not. None where the row has no probabilities."""
    if not of(model).several:
        return _likeliest(chances)
    codes = chances.columns.to_numpy()
    return np.fromiter((None if np.isnan(row[0]) else codes[row >= 0.5].tolist() for row in chances.to_numpy()), object)


def _likeliest(chances: pd.DataFrame) -> np.ndarray:
    """What a row lacks of 1 is the probability that no code applies."""
    has_code = (chances.max(axis=1) > 1 - chances.sum(axis=1)).to_numpy()
    found = chances.columns.to_numpy()[chances.fillna(0).to_numpy().argmax(axis=1)]
    return found if has_code.all() else np.where(has_code, found.astype(object), np.array(None))


def as_ticks(labels: Sequence[Any] | np.ndarray, codes: Sequence[Any] | pd.Index) -> np.ndarray:
    """Documents × codes, true where a document's label, which is a code or a list of them, has the code."""
    column_of = {name_of(code): column for column, code in enumerate(codes)}
    ticks = np.zeros((len(labels), len(codes)), bool)
    for row, label in enumerate(labels):
        names = [name_of(code) for code in codes_in(label)]
        ticks[row, [column_of[name] for name in names if name in column_of]] = True
    return ticks


def codes_in(label: Any) -> list[Any]:
    if isinstance(label, list | tuple):
        return list(label)
    return [] if label is None else [label]


def sureness(model: "TopicModel", chances: pd.DataFrame) -> pd.Series:
    """The probability that what is `chosen` for each row is right: all of it, if there are several codes."""
    if of(model).several:
        return np.maximum(chances, 1 - chances).prod(axis=1, min_count=1)
    return np.maximum(chances.max(axis=1), 1 - chances.sum(axis=1))


def documents_to_code(model: "TopicModel", n_documents: int) -> pd.DataFrame:
    require_whole("n_documents", n_documents, 1)
    is_coded = of(model).is_coded
    shares = model.doc_topics_
    chances = training_chances(model)
    table = pd.DataFrame({"row": range(len(shares)), "topic": shares.argmax(axis=1)})
    table["label"] = chosen(model, chances)
    table["probability"] = sureness(model, chances)
    topics = table["topic"]
    doubt = 1 - table["probability"]
    doubt_in_topic = doubt.groupby(topics).transform("sum")
    n_coded_in_topic = pd.Series(is_coded).groupby(topics).transform("sum")
    merit = (doubt * shares.max(axis=1))[~is_coded & _has_words(model)]
    place_in_topic = merit.groupby(topics).rank(method="first", ascending=False)
    worth = (doubt_in_topic / (n_coded_in_topic + place_in_topic)).dropna()
    best = worth.sort_values(ascending=False, kind="stable").index[:n_documents]
    return table.loc[best].reset_index(drop=True)


def _has_words(model: "TopicModel") -> np.ndarray:
    return model.best_chain_.counts["doc"].sum(axis=1) > 0
