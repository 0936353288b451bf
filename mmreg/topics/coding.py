"""Classes for every document, from a regularizer that ties topics to a few coded ones."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.settings import require_whole
from mmreg.topics import tokens

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_UNCODED = -1


class Coding(NamedTuple):
    """What a regularizer's `coding` gives."""

    by_topic: pd.DataFrame
    """Topics × classes probabilities."""
    codes: np.ndarray
    """Each training document's given class, as a column of `by_topic`, or -1."""


def find(model: "TopicModel") -> Coding | None:
    """The first regularizer's coding, or else the one that the model kept from before an update."""
    return model._once("coding", lambda: _worked_out(model))


def _worked_out(model: "TopicModel") -> Coding | None:
    shares = model.doc_topics_
    for regularizer in model.fitted_regularizers().values():
        if found := regularizer.coding(shares):
            return Coding(*found)
    if model.lineage_.kept_coding is None:
        return None
    chances, classes = model.lineage_.kept_coding
    return Coding(pd.DataFrame(chances, columns=classes), np.full(len(shares), _UNCODED))


def of(model: "TopicModel") -> Coding:
    coding = find(model)
    if coding is None:
        raise AttributeError("Classes need coded documents. Fit with regularizers=[mmreg.Labels()] and labels=...")
    return coding


def given_labels(model: "TopicModel") -> np.ndarray:
    by_topic, codes = of(model)
    return np.array([*by_topic.columns, None], object)[codes]


def chances_of(coding: Coding, proportions: np.ndarray) -> pd.DataFrame:
    # Not a matrix product, whose rounding can depend on the other rows.
    by_class = [(proportions * chances).sum(axis=1) for chances in coding.by_topic.to_numpy().T]
    return pd.DataFrame(np.column_stack(by_class), columns=coding.by_topic.columns.copy())


def training_chances(model: "TopicModel") -> pd.DataFrame:
    coding = of(model)
    classes = coding.by_topic.columns
    chances = chances_of(coding, model.doc_topics_).to_numpy(copy=True)
    chances[~_has_words(model)] = np.nan
    is_coded = coding.codes != _UNCODED
    chances[is_coded] = np.eye(len(classes))[coding.codes[is_coded]]
    return pd.DataFrame(chances, columns=classes)


def new_chances(model: "TopicModel", X: Any, inputs: dict[str, Any]) -> pd.DataFrame:
    coding = of(model)
    documents = model.read_new(X, **inputs)
    has_words = tokens.lengths(documents.counts) > 0
    return chances_of(coding, np.where(has_words[:, None], model.transform(documents), np.nan))


def likeliest(chances: pd.DataFrame) -> np.ndarray:
    """Each row's likeliest class, or None where the row has no probabilities."""
    is_known = chances.notna().all(axis=1).to_numpy()
    found = chances.columns.to_numpy()[chances.fillna(0).to_numpy().argmax(axis=1)]
    return found if is_known.all() else np.where(is_known, found.astype(object), np.array(None))


def documents_to_code(model: "TopicModel", n_documents: int) -> pd.DataFrame:
    require_whole("n_documents", n_documents, 1)
    is_coded = of(model).codes != _UNCODED
    shares = model.doc_topics_
    chances = training_chances(model)
    table = pd.DataFrame({"row": range(len(shares)), "topic": shares.argmax(axis=1), "label": likeliest(chances)})
    table["probability"] = chances.max(axis=1)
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
