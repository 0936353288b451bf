"""A plain sentence for each effect and trend that is clear, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

_NEAR_AN_END = 0.1  # of the curve's range of shares
_HEADINGS = {"trends": "Trends along", "contrasts": "Effect of", "curves": "Effect along"}


class Finding(NamedTuple):
    topic: int
    name: str
    predicate: str
    """The sentence after the topic's name."""
    size: float


def by_subject(tables: Mapping[str, pd.DataFrame], name: str) -> dict[str, list[Finding]]:
    """For each column or contrast of "trends", "contrasts" or "curves", its findings with the largest first."""
    found: dict[str, list[Finding]] = {}
    if name not in tables:
        return found
    if name == "contrasts":
        for term, rows in tables[name].groupby("term", sort=False):
            found[term] = [_of_contrast(row) for row in rows[rows["differs"]].to_dict("records")]
    else:
        for column, rows in tables[name].groupby("column", sort=False):
            curves = rows[rows["differs"]].dropna(subset="estimate").groupby(["topic", "within"], sort=False)
            found[column] = [_of_curve(curve) for _, curve in curves]
    return {subject: sorted(each, key=lambda finding: -finding.size) for subject, each in found.items()}


def in_short(tables: Mapping[str, pd.DataFrame]) -> dict[str, list[Finding]]:
    """All the findings under their headings, but for those of a curve that only repeat its contrast."""
    compared = set(tables["contrasts"]["column"]) if "contrasts" in tables else set()
    under_headings = {}
    for name, heading in _HEADINGS.items():
        for subject, found in by_subject(tables, name).items():
            if name != "curves" or subject not in compared:
                under_headings[f"{heading} {subject}"] = found
    return under_headings


def _of_contrast(row: dict[str, Any]) -> Finding:
    ends = sorted(abs(100 * row[end]) for end in ("lower", "upper"))
    amount = f"{abs(100 * row['estimate']):.1f} points"
    interval = f"(95% interval {ends[0]:.1f} to {ends[1]:.1f})"
    step = f"where {row['column']} is {row['value']} than where it is {row['versus']}"
    way = "more" if row["estimate"] > 0 else "less"
    if row["other_column"]:
        other = f"as {row['other_column']} goes from {row['other_versus']} to {row['other_value']}"
        predicate = f"gains {amount} {way} {other} {step} {interval}."
    else:
        predicate = f"takes {amount} {way} of a document {step} {interval}."
    return Finding(row["topic"], row["name"], predicate, abs(row["estimate"]))


def _of_curve(curve: pd.DataFrame) -> Finding:
    first = curve.iloc[0]
    last = curve.iloc[-1]
    low = curve.loc[curve["estimate"].idxmin()]
    high = curve.loc[curve["estimate"].idxmax()]
    size = high["estimate"] - low["estimate"]
    change = last["estimate"] - first["estimate"]

    def share(point: pd.Series) -> str:
        return f"{min(max(point['estimate'], 0), 1):.0%}"

    def place(point: pd.Series) -> str:
        return point["value"] if isinstance(point["value"], str) else f"{point['value']:.6g}"

    if abs(change) >= (1 - 2 * _NEAR_AN_END) * size:
        predicate = (
            f"{'rises' if change > 0 else 'falls'} from {share(first)} to {share(last)} of a document as "
            f"{first['column']} goes from {place(first)} to {place(last)}"
        )
    else:
        peak = f"where {first['column']} is {place(high)}"
        usual = max(curve["estimate"].median(), 0)
        predicate = f"peaks at {share(high)} of a document {peak}, against a usual {usual:.0%}"
    within = f" ({first['within']})" if first["within"] else ""
    return Finding(first["topic"], first["name"], f"{predicate}{within}.", size)
