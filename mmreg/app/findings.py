"""A sentence that a reader can quote for each clear difference, effect and trend, for the terminal and the report."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.curve_sentences import describe_curve, percent, with_interval
from mmreg.evaluation.shares import SMALL_GROUP

_HEADINGS = {"trends": "Trends along", "contrasts": "Effect of", "curves": "Effect along"}


class Finding(NamedTuple):
    topic: int
    name: str
    predicate: str
    """The sentence after the topic's name."""
    rise: float
    """The largest rise in share that the sentence tells of, or 0."""
    fall: float


def by_subject(tables: Mapping[str, pd.DataFrame], name: str) -> dict[str, list[Finding]]:
    """For each column or contrast of "trends", "contrasts" or "curves", its findings.

    The largest rise and the largest fall come first, and then the rest by size.
    """
    found: dict[str, list[Finding]] = {}
    if name not in tables:
        return found
    if name == "contrasts":
        for term, rows in tables[name].groupby("term", sort=False):
            found[str(term)] = [_of_contrast(row) for row in rows[rows["differs"]].to_dict("records")]
    else:
        for column, rows in tables[name].groupby("column", sort=False):
            curves = rows[rows["differs"]].dropna(subset="estimate").groupby(["topic", "within"], sort=False)
            found[str(column)] = [_of_curve(curve) for _, curve in curves]
    return {subject: _in_order(each) for subject, each in found.items()}


def in_short(tables: Mapping[str, pd.DataFrame]) -> dict[str, list[Finding]]:
    """The trends and effects under their headings, with one account of each column."""
    trends = by_subject(tables, "trends")
    all_curves = by_subject(tables, "curves")
    curves = {column: found for column, found in all_curves.items() if not _is_in(column, trends)}
    contrasts = by_subject(tables, "contrasts")
    for term, column in _simple_contrasts(tables).items():
        is_a_trend = _is_in(column, trends) and column in all_curves
        has_a_turn = any(each.rise and each.fall for each in all_curves.get(column, []))  # which two ends would hide
        if is_a_trend or has_a_turn:
            del contrasts[term]
        else:
            curves.pop(column, None)
    subjects = {"trends": trends, "contrasts": contrasts, "curves": curves}
    return {f"{_HEADINGS[name]} {subject}": found for name in subjects for subject, found in subjects[name].items()}


def extremes(found: Iterable[Finding]) -> list[Finding]:
    """The findings with the largest rise and the largest fall, the larger first. One curve may have both."""
    found = list(found)
    rises = sorted((each for each in found if each.rise), key=lambda each: -each.rise)
    falls = sorted((each for each in found if each.fall), key=lambda each: -each.fall)
    return sorted(dict.fromkeys(rises[:1] + falls[:1]), key=_smallness)


def of_groups(tables: Mapping[str, pd.DataFrame]) -> list[Finding]:
    """The `extremes` of each column of "shares" that no trend or contrast tells of already.

    A contrast that holds other columns equal tells only of the topics in its own headlines.
    """
    if "shares" not in tables:
        return []
    told = [column for column, found in by_subject(tables, "trends").items() if found]
    if "contrasts" in tables:
        contrasts = tables["contrasts"]
        told += list(contrasts["column"][contrasts["differs"] & ~contrasts["others_equal"]])
    headlines = []
    for column, cells in tables["shares"].groupby("column", sort=False):
        if _is_in(str(column), told):
            continue
        if cells["size"].max() >= SMALL_GROUP:  # chance makes small groups extreme
            cells = cells[cells["size"] >= SMALL_GROUP]
        if cells["group"].nunique() == 2:  # one group's rise is the other's fall
            marked = cells[cells["differs"]]
            cells = marked[marked["group"].isin(marked["group"].tail(1))]
        found = extremes(map(_of_group, cells[cells["differs"]].to_dict("records")))
        adjusted = _topics_in_contrasts(tables, str(column))
        headlines += [finding for finding in found if finding.topic not in adjusted]
    return headlines


def _topics_in_contrasts(tables: Mapping[str, pd.DataFrame], column: str) -> set[int]:
    """The topics that the headlines of this column's contrasts name."""
    terms = [term for term, of in _simple_contrasts(tables).items() if _is_in(of, [column])]
    found = by_subject(tables, "contrasts")
    return {finding.topic for term in terms for finding in extremes(found[term])}


def _is_in(column: str, columns: Iterable[str]) -> bool:
    """Settings name a file's columns in any case."""
    return column.casefold() in {each.casefold() for each in columns}


def _simple_contrasts(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """The column of each contrast that isn't an interaction."""
    if "contrasts" not in tables:
        return {}
    simple = tables["contrasts"][tables["contrasts"]["other_column"] == ""]
    return dict(zip(simple["term"], simple["column"], strict=True))


def _smallness(finding: Finding) -> float:
    return -max(finding.rise, finding.fall)


def _in_order(found: list[Finding]) -> list[Finding]:
    return list(dict.fromkeys(extremes(found) + sorted(found, key=_smallness)))


def _finding(row: Mapping[Any, Any], predicate: str, change: float) -> Finding:
    return Finding(row["topic"], row["name"], predicate, max(change, 0), max(-change, 0))


def _of_group(cell: Mapping[Any, Any]) -> Finding:
    share = with_interval(cell["share"], cell["lower"], cell["upper"], is_first=True)
    few = f" (only {cell['size']:,} documents)" if cell["size"] < SMALL_GROUP else ""
    elsewhere = percent(cell["share"] - cell["difference"])
    predicate = f"takes {share} where {cell['column']} is {cell['group']}{few}, against {elsewhere} elsewhere."
    return _finding(cell, predicate, cell["difference"])


def _of_contrast(row: Mapping[Any, Any]) -> Finding:
    ends = sorted(abs(100 * row[end]) for end in ("lower", "upper"))
    amount = f"{abs(100 * row['estimate']):.1f} points"
    interval = f"(95% interval {ends[0]:.1f} to {ends[1]:.1f})"
    step = f"where {row['column']} is {row['value']} than where it is {row['versus']}"
    way = "more" if row["estimate"] > 0 else "less"
    if row["other_column"]:
        other = f"as {row['other_column']} goes from {row['other_versus']} to {row['other_value']}"
        predicate = f"gains {amount} {way} {other} {step} {interval}"
    else:
        predicate = f"takes {amount} {way} of a document {step} {interval}"
    condition = ", other things equal" if row["others_equal"] else ""
    return _finding(row, f"{predicate}{condition}.", row["estimate"])


def _of_curve(curve: pd.DataFrame) -> Finding:
    return Finding(curve["topic"].iloc[0], curve["name"].iloc[0], *describe_curve(curve))
