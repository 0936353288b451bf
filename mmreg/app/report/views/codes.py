"""Each code's percentage, how well the model codes, and a paragraph of methods."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import code_sentences, files
from mmreg.app.report import code_shares
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View
from mmreg.topics import coding
from mmreg.topics.label_shares import is_coded, is_counted, predicted_codes

_MOST_CODES = 200
_MOST_CELLS = 2000  # in a table by groups
_MOST_GROUPS = 40
_MOST_COLUMNS = 8
_MOST_WITH_EXAMPLES = 60
_EXAMPLES = 3
_MISTAKES = 8
_CANDIDATES = 50  # rows among which distinct texts are looked for


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics) or "label_shares" not in subject.tables:
        return None
    result = subject.result
    record = coding.record(subject.model)
    overall = code_sentences.overall(result)
    codes = overall["label"].head(_MOST_CODES).tolist()
    table = subject.tables["label_shares"]
    by_column = list(table[table["column"] != ""].groupby("column", sort=False))[:_MOST_COLUMNS]
    scores = subject.tables.get("label_agreement")
    variables = {
        "rows": _worded(overall.head(_MOST_CODES)),
        "exported": code_shares.as_rows(overall),
        "chart": code_shares.chart(table),
        "n_codes": len(overall),
        "scale": 100 / max(overall[["share", "upper"]].max(axis=None), 0.01),
        "descriptions": dict(zip(record.codes, record.descriptions, strict=True)) if subject.settings.texts else {},
        "meaning": code_sentences.meaning(result),
        "without_code": code_sentences.without_code(result),
        "next_step": code_sentences.next_step(result),
        "grids": [_grid(str(name), part, codes) for name, part in by_column],
        "scores": [] if scores is None else scores.head(_MOST_CODES).to_dict("records"),
        "methods": "" if scores is None else code_sentences.methods(result, len(overall)),
        "examples": _examples(subject, record, codes[:_MOST_WITH_EXAMPLES]) if subject.quotes.are_shown else [],
        "mistakes": _mistakes(subject, record) if subject.quotes.are_shown else [],
    }
    return View("Codes", variables)


def _worded(table: pd.DataFrame) -> list[dict[Any, Any]]:
    rows = table.to_dict("records")
    return [
        row | {"percent": code_sentences.percent(row["share"]), "interval": code_sentences.interval(row)}
        for row in rows
    ]


def _grid(name: str, table: pd.DataFrame, codes: list[Any]) -> dict[str, Any]:
    groups = table.drop_duplicates("group").head(_MOST_GROUPS)
    codes = codes[: _MOST_CELLS // len(groups)]
    shown = table[table["group"].isin(groups["group"]) & table["label"].isin(codes)]
    cells = {code: _worded(part) for code, part in shown.groupby("label", sort=False)}
    return {
        "name": name,
        "groups": groups.to_dict("records"),
        "rows": [(code, cells[code]) for code in codes],
        "exported": code_shares.as_rows(shown),
        "is_cut": len(shown) < len(table),
    }


def _examples(subject: Topics, record: coding.Record, codes: list[Any]) -> list[dict[str, Any]]:
    """None is a text that waits in to_check.csv, whose coder mustn't see what the model thinks of it."""
    is_free = is_counted(record) & ~is_coded(record)
    is_free[subject.tables[files.sheet_among(subject.tables) or files.TO_CHECK].index] = False
    free = np.flatnonzero(is_free)
    found = []
    for code in codes:
        position = record.codes.index(code)
        surest = free[np.argsort(-record.unaided[free, position], kind="stable")[:_CANDIDATES]]
        surest = surest[predicted_codes(subject.model, record, surest)[:, position]]
        if quotes := subject.quotes.of(surest.tolist(), _EXAMPLES):
            found.append({"code": code, "quotes": quotes})
    return found


def _mistakes(subject: Topics, record: coding.Record) -> list[dict[str, Any]]:
    """The coded texts on which the model, without their codes, most firmly disagrees with the coder."""
    rows = np.flatnonzero(is_counted(record) & is_coded(record))
    given = record.given[rows] == 1
    predicted = predicted_codes(subject.model, record, rows)
    gaps = np.where(given != predicted, np.abs(given - record.unaided[rows]), 0).max(axis=1)
    worst = np.argsort(-gaps, kind="stable")[: min(np.count_nonzero(gaps), _CANDIDATES)]
    names = np.array(record.codes, object)
    found = []
    for quote in subject.quotes.of(rows[worst].tolist(), _MISTAKES):
        at = np.searchsorted(rows, quote.row)
        found.append({"quote": quote, "given": names[given[at]].tolist(), "predicted": names[predicted[at]].tolist()})
    return found
