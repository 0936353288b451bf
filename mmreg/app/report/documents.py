"""The report on a topic model: which views it has, and what they and its script are given."""

from typing import Any, cast

import numpy as np

from mmreg.app import files
from mmreg.app.config import Report
from mmreg.app.datasets.document_tables import share_column
from mmreg.app.report import covariates, filters, fit, predictions, sample, shares, topics
from mmreg.app.report.page import Content
from mmreg.app.report.quotes import Quotes
from mmreg.app.report.words import Words
from mmreg.app.result import Result
from mmreg.app.summary import n_labels_held_out
from mmreg.data.corpus import Corpus
from mmreg.evaluation.shares import SMALL_GROUP
from mmreg.topics.model import TopicModel

_MOST_ROWS = 200
_MOST_UNFIT = 3
_MOST_TO_CODE = 6
_LEAST_COUNT_TO_SHARE = 5  # rarer words, such as names, could give a document away


def describe(result: Result, corpus: Corpus, settings: Report) -> Content:
    model = cast(TopicModel, result.model)
    tables = result.tables
    has_texts = not isinstance(corpus.documents, list) or any(corpus.documents)  # a cluster's workers keep theirs
    quotes = Quotes(corpus, settings.texts and has_texts)
    words = Words(model, 1 if settings.texts else _LEAST_COUNT_TO_SHARE)

    tokens = tables["documents"]["tokens"].to_numpy()
    by_topic = [tables["documents"][share_column(name)].to_numpy() for name in model.topic_names_]
    best = []
    means = []
    has_words = (tokens > 0).astype(float)
    for column in by_topic:
        best.append(sample.best_rows(column := column * has_words))
        means.append(column.sum() / has_words.sum())
    rows = sample.choose(best, len(corpus), settings.documents if quotes.are_shown else 0)
    columns = filters.of_corpus(corpus, rows, result.config) + _found_columns(result, rows) if len(rows) else []
    texts = [corpus.documents[row] for row in rows.tolist()] if isinstance(corpus.documents, list) else []
    longest = sample.longest_text(texts, model.n_components, settings.megabytes)

    def identify(row: int) -> tuple[str, str]:
        text = quotes.text(row)
        return corpus.ids[row], text if len(text) <= longest else f"{text[:longest]} […]"

    prior = model.alpha_.sum(axis=-1)
    variables = topics.describe(model, tables["topics"], best, quotes, words)
    variables |= {
        "kind": "topic",
        "unit": "document",
        "n_units": len(corpus),
        "filters": columns,
        "texts": "shown" if quotes.are_shown else "elsewhere" if settings.texts else "left out",
        "are_counts": corpus.vocabulary is not None,
        "cut_at": longest if any(len(text) > longest for text in texts) else None,
        "target": corpus.target_name,
        "classes": list(getattr(model, "classes_", [])),
        "mean_shares": means,
        "prior_part": float((prior / np.maximum(prior + tokens, 1e-30))[tokens > 0].mean()),
        "counts_once": getattr(model.tokenizer_, "count_once", None) is True,
        "small_group": SMALL_GROUP,
        "grids": shares.grids(tables["shares"], on_page=True) if "shares" in tables else [],
        "update": _update(result, quotes) if "changes" in tables else None,
        "covariates": covariates.describe(tables),
        "coding": _coding(result, quotes) if "classes" in tables else None,
        "predictions": predictions.describe(result, quotes),
    }
    data = {
        "topics": {row["topic"]: words.of_topic(row["topic"]) for row in variables["topics"]},
        "model": files.short_hash(repr(model.topic_sizes_.tolist())),
        "classTopics": _class_topics(model),
    }
    records = sample.records(rows, identify, lambda part: np.column_stack([c[part] for c in by_topic]), best, columns)
    return Content(variables | {"views": _views(result, variables)}, data, words.records(texts), records)


def _views(result: Result, variables: dict[str, Any]) -> dict[str, str]:
    views = {
        "findings": "Findings",
        "changes": variables["update"] and "What changed",
        "topics": "Topics",
        "examples": "Examples",
        "search": "Documents" if variables["texts"] == "shown" else "Words",
        "classes": variables["coding"] and "Classes",
        "shares": variables["grids"] and "Groups",
        "trends": variables["covariates"]["panels"]["trends"] and "Trends",
        "effects": variables["covariates"]["method"] and "Effects",
        "predictions": variables["predictions"] and "Predictions",
        **fit.views(result),
        "edits": "Edits",
    }
    return {name: title for name, title in views.items() if title}


def _found_columns(result: Result, rows: np.ndarray) -> list[filters.Filter]:
    """The class that the model gave each document, if it did."""
    if "classes" not in result.tables:
        return []
    return [filters.choice("likeliest class", ([str(name)] for name in result.tables["documents"]["class"].iloc[rows]))]


def _class_topics(model: TopicModel) -> list[int]:
    """The topics that stand for coded classes. An edit can't drop one, or merge two."""
    coders = [each for each in model.fitted_regularizers().values() if hasattr(each, "coding")]
    return list(range(max((len(each.component_names()) for each in coders), default=0)))


def _update(result: Result, quotes: Quotes) -> dict[str, Any]:
    changes = result.tables["changes"]
    unfit = result.tables["unfit"]
    is_steady = changes["change"] == "steady"
    return {
        "changed": changes[~is_steady].head(_MOST_ROWS).to_dict("records"),
        "counts": {word: changes["change"].str.contains(word).sum() for word in ("new", "grew", "shrank", "drifted")},
        "n_steady": is_steady.sum(),
        "unfit": quotes.of(unfit.index, _MOST_UNFIT),
        "n_unfit": len(unfit),
    }


def _coding(result: Result, quotes: Quotes) -> dict[str, Any]:
    classes = result.tables["classes"]
    to_code = result.tables["to_code"]
    return {
        "classes": classes.head(_MOST_ROWS).to_dict("records"),
        "n_classes": len(classes),
        "n_coded": classes["coded"].sum(),
        "n_held_out": n_labels_held_out(result),
        "to_code": [(quote, to_code.loc[quote["row"]].to_dict()) for quote in quotes.of(to_code.index, _MOST_TO_CODE)],
    }
