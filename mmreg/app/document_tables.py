"""The tables with a row for each document, and the topics' shares by a column."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.result import Fold
from mmreg.data.corpus import Corpus


def share_column(topic_name: str) -> str:
    return f"share: {topic_name}"


def training_rows(model: Any, corpus: Corpus, counts: Any, kept: dict[str, Any], folds: list[Fold]) -> pd.DataFrame:
    columns: dict[str, Any] = {} if corpus.labels is None else {"target": corpus.labels}
    if hasattr(model, "predict"):
        columns["prediction"] = model.predict(counts)
    if folds:
        held_out = pd.concat(pd.DataFrame(fold.columns).assign(fold=number) for number, fold in enumerate(folds))
        held_out = held_out.astype({"fold": "Int64"}).set_index("row").reindex(range(len(corpus)))
        columns |= held_out.rename(columns={"prediction": "held_out_prediction"}).to_dict("series")
    columns["tokens"] = counts.sum(axis=1)
    return _table(corpus, kept, columns | _topics(model, model.doc_topics_))


def sampled_rows(model: Any, corpus: Corpus) -> pd.DataFrame:
    """What the fitted model alone knows of its training documents."""
    tokens = model.best_chain_.counts["doc"].sum(axis=1, dtype=float).round().astype(int)
    return _table(corpus, {}, {"tokens": tokens} | _topics(model, model.doc_topics_))


def new_rows(model: Any, corpus: Corpus, counts: Any, kept: dict[str, Any]) -> pd.DataFrame:
    columns = predictions(model, counts) | {"tokens": counts.sum(axis=1)}
    return _table(corpus, kept, columns | _topics(model, model.transform(counts)))


def predictions(model: Any, documents: Any) -> dict[str, Any]:
    """Whatever this model can say of the documents' targets. The interval is of 90%."""
    columns = {"prediction": model.predict(documents)} if hasattr(model, "predict") else {}
    if hasattr(model, "predict_proba"):
        columns[f"probability: {model.classes_[1]}"] = model.predict_proba(documents)[:, 1]
    elif hasattr(model, "predict_interval"):
        columns["lower"], columns["upper"] = model.predict_interval(documents, level=0.9).T
    return columns


def shares(model: Any, by: dict[str, list[str]]) -> pd.DataFrame:
    parts = {name: model.topic_shares([cell.strip() or None for cell in cells]) for name, cells in by.items()}
    return pd.concat(parts, names=["column"]).reset_index(level="column").reset_index(drop=True)


def _topics(model: Any, proportions: np.ndarray) -> dict[str, Any]:
    names, strongest = np.array(model.topic_names_, object), proportions.argmax(axis=1)
    each = {share_column(names[topic]): proportions[:, topic] for topic in model.topic_order_}
    return {"topic": strongest, "topic_name": names[strongest]} | each


def _table(corpus: Corpus, kept: dict[str, Any], columns: dict[str, Any]) -> pd.DataFrame:
    inputs = {f"{name} (input)" if name in columns else name: cells for name, cells in kept.items()}
    return pd.DataFrame({"id": corpus.ids} | inputs | columns)
