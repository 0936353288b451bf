"""The codes' percentages with their intervals, as a slide and for the page to export."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.app.code_sentences import interval, percent
from mmreg.app.report import slide
from mmreg.app.report.style import told_apart

_MOST_BARS = 16
_LONGEST_NAME = 48


def chart(label_shares: pd.DataFrame) -> dict[str, Any]:
    """What the macro `for_slide` takes. It says so if no sample has checked the shares, as a slide travels alone."""
    overall = label_shares[label_shares["column"] == ""]
    rows = overall.head(_MOST_BARS).to_dict("records")
    bars = []
    for name, row in zip(told_apart([str(row["label"]) for row in rows], _LONGEST_NAME), rows, strict=True):
        bar = {"name": name, "size": row["share"], "figure": percent(row["share"])}
        if row["sampled"]:
            bar |= {"figure": f"{bar['figure']} ({interval(row)})", "low": row["lower"], "high": row["upper"]}
        bars.append(bar)
    what = "Codes" if len(rows) == len(overall) else f"The {len(rows)} commonest of {len(overall):,} codes"
    subtitle = "The model's unchecked guess, which may be far off"
    if n_sampled := rows[0]["sampled"]:
        subtitle = f"With 95% intervals, from {n_sampled:,} texts coded at random"
    return {"title": f"{what} in {rows[0]['size']:,} texts", "subtitle": subtitle, "bars": bars}


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    slide.draw_estimates(**chart(tables[name]), path=path)


def as_rows(label_shares: pd.DataFrame) -> list[list[str]]:
    """Rows of label_shares.csv for a slide or a sheet, headings first, with a figure to a cell."""
    headings = {"label": "Code", "share": "Share", "lower": "95% from", "upper": "95% to"}
    if (label_shares["column"] != "").any():
        headings = {
            "group": str(label_shares["column"].iloc[0]),
            **headings,
            "size": "Texts",
            "sampled": "In the sample",
        }
    if label_shares["lower"].isna().all():
        headings = {key: text for key, text in headings.items() if key not in ("lower", "upper", "sampled")}
        headings["share"] = "Unchecked guess"
    columns = [label_shares[key].map(percent if key in ("share", "lower", "upper") else str) for key in headings]
    return [list(headings.values()), *map(list, zip(*columns, strict=True))]
