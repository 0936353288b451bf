"""How the topics' shares and words change along a column of numbers or dates."""

from typing import Any

from mmreg.app import findings
from mmreg.app.report import curves
from mmreg.app.report.style import evenly
from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

_MOST_WITH_WORDS = 6
_MOST_PERIODS = 15


def describe(subject: Subject) -> View | None:
    by_column = curves.panels(subject.tables, "trends")
    if not by_column:
        return None
    variables = {
        "by_column": by_column,
        "found": findings.by_subject(subject.tables, "trends"),
        "words": {column: _words(subject, panels) for column, panels in by_column.items()},
    }
    return View("Trends", variables)


def _words(subject: Subject, panels: list[curves.Panel]) -> list[list[dict[Any, Any]]]:
    """For each of the first panels, some of its topic's rows of period_words.csv."""
    if "period_words" not in subject.tables:
        return []
    table = subject.tables["period_words"]
    table = table[(table["column"] == panels[0].column) & (table["top_words"] != "")]
    by_topic = [table[table["topic"] == panel.topic] for panel in panels[:_MOST_WITH_WORDS]]
    return [rows.iloc[evenly(len(rows), _MOST_PERIODS)].to_dict("records") for rows in by_topic if len(rows)]
