"""The tables with a row for each document, and the table of the topics' words."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.result import Fold
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import name_of
from mmreg.topics import coding
from mmreg.topics.group_words import bare_negations
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel
from mmreg.topics.themes.assignment import Assignment, with_gaps
from mmreg.topics.themes.tree import level_column

_MOST_TO_CODE = 100
_NO_CODE = "none"


def share_column(topic_name: str) -> str:
    return f"share: {topic_name}"


def share_columns(model: TopicModel, proportions: np.ndarray) -> dict[str, np.ndarray]:
    names = model.topic_names_
    return {share_column(names[topic]): proportions[:, topic] for topic in model.topic_order_}


def training_rows(
    model: TopicModel, corpus: Corpus, documents: NewDocuments, kept: dict[str, list[str]], folds: list[Fold]
) -> pd.DataFrame:
    columns: dict[str, Any] = {} if corpus.labels is None else {"target": corpus.labels}
    if _has_many_classes(model):
        columns |= predictions(model, documents)
    elif "predict" in model.offers():
        columns["prediction"] = _unless_guessed(model.predict(documents), documents)
    if folds:
        held_out = pd.concat(pd.DataFrame(fold.columns).assign(fold=number) for number, fold in enumerate(folds))
        held_out = held_out.astype({"fold": "Int64"}).set_index("row").reindex(range(len(corpus)))
        if "prediction" in held_out:
            held_out["prediction"] = _unless_guessed(held_out["prediction"].to_numpy(), documents)
        columns |= held_out.rename(columns={"prediction": "held_out_prediction"}).to_dict("series")
    if "predict_labels" in model.offers():
        columns |= {"coded": _as_cells(model.given_labels_)} | _class_columns(model, model.doc_label_proba_)
    columns["tokens"] = documents.counts.sum(axis=1)
    return document_rows(model, corpus, kept, columns, model.doc_topics_, model.assignment())


def new_rows(
    model: TopicModel, batch: Corpus, documents: NewDocuments, kept: dict[str, list[str]]
) -> tuple[pd.DataFrame, np.ndarray]:
    """What task=predict and the MLflow model say of new documents, and the documents' shares by topic number."""
    asked = model.remembering()
    assignment = asked.assignment(documents)
    shares = asked.transform(documents)
    columns = predictions(asked, documents) | coded_classes(asked, documents)
    columns["tokens"] = documents.counts.sum(axis=1)
    return document_rows(model, batch, kept, columns, shares, assignment), shares


def predictions(model: TopicModel, documents: NewDocuments) -> dict[str, Any]:
    """The prediction, and its probabilities or its 90% interval, as far as the model gives them."""
    if _has_many_classes(model):
        probabilities = model.predict_proba(documents)
        by_class = {f"probability: {name}": each for name, each in zip(model.classes_, probabilities.T, strict=True)}
        return {"prediction": _unless_guessed(model.classes_[probabilities.argmax(axis=1)], documents)} | by_class
    columns = {}
    if "predict" in model.offers():
        columns["prediction"] = _unless_guessed(model.predict(documents), documents)
    if "predict_proba" in model.offers():
        columns[f"probability: {model.classes_[1]}"] = model.predict_proba(documents)[:, 1]
    elif "predict_interval" in model.offers():
        columns["lower"], columns["upper"] = model.predict_interval(documents, level=0.9).T
    return columns


def _unless_guessed(predicted: np.ndarray, documents: NewDocuments) -> np.ndarray:
    """The predictions, with no class for a document that has no known word. A number stays, as the best estimate."""
    if predicted.dtype.kind == "f":
        return predicted
    return np.where(documents.counts.sum(axis=1) > 0, predicted.astype(object), np.array(None))


def coded_classes(model: TopicModel, documents: NewDocuments) -> dict[str, Any]:
    """The codes of new documents, if the model has any. It should be `remembering`."""
    if "predict_labels" not in model.offers():
        return {}
    return _class_columns(model, model.predict_label_proba(documents))


def _class_columns(model: TopicModel, chances: pd.DataFrame) -> dict[str, Any]:
    codes = coding.chosen(model, chances)
    if codes.dtype == object:
        has_no_code = pd.isna(codes) & chances.notna().all(axis=1).to_numpy()
        codes = np.where(has_no_code, np.array(_NO_CODE, object), _as_cells(codes))
    columns = {"class": codes, "class_probability": coding.sureness(model, chances).to_numpy()}
    return columns | {f"class: {name}": each.to_numpy() for name, each in chances.items()}


def _as_cells(codes: np.ndarray) -> np.ndarray:
    """Lists of codes as `labels` reads them back."""
    cells = (";".join(map(name_of, each)) or _NO_CODE if isinstance(each, list) else each for each in codes)
    return np.fromiter(cells, object)


def coding_tables(model: TopicModel, corpus: Corpus, documents: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """How many documents each code has, and those that are most worth coding next."""
    found = coding.of(model)
    chances = model.doc_label_proba_
    has_code = coding.as_ticks(model.doc_labels_, chances.columns)
    classes = pd.DataFrame({"coded": (found.given == 1).sum(axis=0), "documents": has_code.sum(axis=0)})
    classes = classes.set_index(chances.columns.rename("class"))
    classes["mean_probability"] = chances.where(has_code & ~found.is_coded[:, None]).mean()
    wanted = model.documents_to_code(_MOST_TO_CODE)
    rows = wanted["row"]
    to_code = documents.loc[rows, ["id", "topic", "topic_name", "class", "class_probability"]]
    if isinstance(corpus.documents, list):
        to_code["text"] = [corpus.documents[row] for row in rows]
    return {
        "classes": classes.sort_values("documents", ascending=False, kind="stable").reset_index(),
        "to_code": to_code,
    }


def _has_many_classes(model: TopicModel) -> bool:
    return "predict_proba" in model.offers() and len(model.classes_) > 2


def topic_words(model: TopicModel) -> pd.DataFrame:
    """A row for each topic and each word that it has at least half a token of, with the likeliest first."""
    tokens = model.best_chain_.counts["word"].T
    chances = model.components_
    order = model.topic_order_
    places, words = np.nonzero((tokens[order] >= 0.5) & ~bare_negations(model))
    ranked = np.lexsort((-chances[order[places], words], places))
    topics = order[places[ranked]]
    words = words[ranked]
    table = pd.DataFrame({"topic": topics, "name": model.get_feature_names_out()[topics]})
    table["rank"] = table.groupby("topic").cumcount() + 1
    return table.assign(word=model.vocabulary_[words], probability=chances[topics, words], tokens=tokens[topics, words])


def _place_columns(model: TopicModel, assignment: Assignment) -> dict[str, Any]:
    """The topic and the branches above it, with their names. They are blank for a document that fits no topic."""
    tree = model.tree()
    *branches, topics = tree.nodes.T
    levels = {"topic": topics} | {level_column(level): nodes for level, nodes in enumerate(branches, 1)}
    columns: dict[str, Any] = {}
    for column, nodes in levels.items():
        columns[column] = with_gaps(np.append(nodes, -1)[assignment.topics])
        names = [tree.names[node] for node in nodes.tolist()]
        columns[f"{column}_name"] = np.array([*names, None], object)[assignment.topics]
    return columns | {"typicality": assignment.typicality}


def document_rows(
    model: TopicModel,
    corpus: Corpus,
    kept: dict[str, list[str]],
    columns: dict[str, Any],
    proportions: np.ndarray,
    assignment: Assignment,
) -> pd.DataFrame:
    """Each document's id, its `kept` input columns, the given `columns`, its place in the tree and its shares."""
    columns = columns | _place_columns(model, assignment) | share_columns(model, proportions)
    inputs = {}
    for name, cells in kept.items():
        is_taken = name in columns or (name == "id" and cells != corpus.ids)
        inputs[f"{name} (input)" if is_taken else name] = cells
    return pd.DataFrame({"id": corpus.ids} | inputs | columns)
