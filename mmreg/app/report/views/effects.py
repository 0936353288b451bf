"""The effects of the columns of data.formula on the topics' shares."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import findings
from mmreg.app.report import contrasts, curves
from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

_ENDS_OF_CELL = (2, 98)  # percent
_LEAST_SPAN = 1e-9  # for a contrast whose figures are all zero


def describe(subject: Subject) -> View | None:
    tables = subject.tables
    if "effects" not in tables:
        return None
    largest = contrasts.largest(tables["contrasts"]) if "contrasts" in tables else {}
    in_trends = {column.casefold() for column in curves.panels(tables, "trends")}
    by_column = curves.panels(tables, "curves")
    variables = {
        "method": tables["effects"]["method"].iloc[0],
        "contrasts": {term: _on_a_scale(rows) for term, rows in largest.items()},
        "by_column": {column: [] if column.casefold() in in_trends else each for column, each in by_column.items()},
        "found": {name: findings.by_subject(tables, name) for name in ("contrasts", "curves")},
    }
    return View("Effects", variables)


def _on_a_scale(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows, each with `at`: where its figures and zero lie across a cell, in percent."""
    figures = rows[["estimate", "lower_adjusted", "upper_adjusted"]].assign(zero=0.0)
    span = figures.min(axis=None) - _LEAST_SPAN, figures.max(axis=None) + _LEAST_SPAN
    places = figures.apply(lambda column: np.interp(column, span, _ENDS_OF_CELL).round(1))
    return rows.assign(at=places.to_dict("records")).to_dict("records")
