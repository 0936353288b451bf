"""How many nodes each role of a network has, for a slide."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.app.report import slide

_MOST_ROWS = 200


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    if len(tables[name]) > 1:
        slide.draw(_title(tables[name]), _bars(tables[name]), path)


def for_page(roles: pd.DataFrame) -> dict[str, Any]:
    """The `rows` and the `chart` of the macro for_slide."""
    total = int(roles["nodes"].sum())
    listed = roles.sort_values("nodes", ascending=False, kind="stable").head(_MOST_ROWS).itertuples()
    rows = [[row.name, row.nodes, f"{row.nodes / total:.1%}", row.best_connected] for row in listed]
    chart = {
        "title": _title(roles),
        "subtitle": "Each role with its best-connected nodes. A node is counted under its strongest role",
        "bars": [bar._asdict() | {"figure": bar.figure(total)} for bar in _bars(roles)],
    }
    return {"rows": [["Role", "Nodes", "Of all", "Best connected"], *rows], "chart": chart}


def _title(roles: pd.DataFrame) -> str:
    return f"{len(roles):,} roles among {roles['nodes'].sum():,} linked nodes"


def _bars(roles: pd.DataFrame) -> list[slide.Bar]:
    """A role's number says nothing, so its best-connected nodes follow it."""
    pairs = zip(roles["name"], roles["best_connected"], strict=True)
    names = [f"{name}: {', '.join(members.split(', ')[:3])}" if members else name for name, members in pairs]
    return slide.largest(names, roles["nodes"].tolist(), "roles")
