"""The tree of themes with their counts of documents, the map of the documents, and the texts of each theme."""

from typing import Any

import pandas as pd

from mmreg.app import files
from mmreg.app.report import theme_counts
from mmreg.app.report.style import shortened
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View

_LONGEST_TYPICAL = 160  # characters
_MOST_WARNINGS = 3
_ANSWERS = ("classes", "effects")
"""Tables that answer a question of the user's own, as predictions do. The findings then come first."""


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics):
        return None
    if "label_shares" in subject.tables:  # the themes' sizes would pass for the codes' percentages
        return None
    themes = subject.themes
    levels = themes.tree["level"]
    variables = {
        "themes": themes,
        "nodes": _nodes(subject),
        "sizes_of_levels": levels.value_counts().sort_index().tolist(),
        "largest": themes.tree.loc[levels == 1, "documents"].max(),
        "noun": "document" if subject.result.config["data"]["passage_words"] is None else "passage",
        "counts": theme_counts.of_page(subject.tables.get(files.THEME_COUNTS)),
        "new_topics": _new_topics(subject),
        "warnings": subject.result.warnings[:_MOST_WARNINGS],
    }
    has_answer = "predict" in subject.model.offers() or any(name in subject.tables for name in _ANSWERS)
    return View("Themes", variables, leads=not has_answer)


def _new_topics(subject: Topics) -> list[dict[str, Any]]:
    """Those that an update added, the largest first."""
    if "changes" not in subject.tables:
        return []
    topics = subject.tables["topics"]
    is_new = topics["topic"].isin(subject.tables["changes"].query("change == 'new'")["topic"])
    return topics[is_new].sort_values("documents", ascending=False, kind="stable").to_dict("records")


def _nodes(subject: Topics) -> list[dict[str, Any]]:
    """The tree's rows, without the topics that the page has no room for. A branch has its first topic's text."""
    tree = subject.themes.tree
    is_topic = tree["level"] == len(subject.themes.nouns)
    listed = {row["topic"] for row in subject.listed}
    typical_rows = subject.model.typical_rows_
    first_topics = tree["node"].where(is_topic).bfill().astype(int)
    n_parts = tree["parent"].value_counts()
    nodes = []
    for node, topic in zip(tree.assign(is_topic=is_topic).to_dict("records"), first_topics, strict=True):
        if node["is_topic"] and topic not in listed:
            continue
        row = typical_rows[topic]
        text = subject.quotes.text(row) if subject.quotes.are_shown and row is not None and node["documents"] else ""
        parent = None if pd.isna(node["parent"]) else int(node["parent"])
        typical = shortened(text, _LONGEST_TYPICAL)
        nodes.append({**node, "parent": parent, "n_parts": n_parts.get(node["node"], 0), "typical": typical})
    return nodes
