"""A multirun's conclusions, in the terminal."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.sweeps.choice import CRITERIA, Choice
from mmreg.app.sweeps.effects import HELD_OUT, LAST_FIT
from mmreg.app.terminal import console, heading, number, plain, table
from mmreg.evaluation.matching import STABLE

_STYLES = {"better": "green", "worse": "red"}
_WORDS = ("setting", "regularizers", "verdict", "changed most", "lost", "gained", "picked by")


def show_scores(changes: pd.DataFrame) -> None:
    for metric, better in HELD_OUT.items():
        if len(rows := changes[changes["metric"] == metric]):
            heading(f"Held-out {metric}", f"{better} is better")
            _table(
                _labels(rows),
                {metric: map(number, rows["value"]), "change": map(_signed, rows["difference"])},
                {"95% interval": map(_interval, rows["lower"], rows["upper"])},
                {"verdict": [plain(verdict, _STYLES.get(verdict, "")) for verdict in rows["verdict"]]},
            )
    if len(rows := changes[changes["metric"].isin(LAST_FIT)]):
        heading("The fits on all the data")
        values = rows.pivot(index="job", columns="metric", values="value")
        _table(_labels(rows.drop_duplicates("job")), {n: map(_figure, values[n]) for n in LAST_FIT if n in values})


def show_topic_changes(changes: pd.DataFrame) -> None:
    kind = "topic" if "topic" in changes else "role"
    heading(f"What changed in the {kind}s", f"a {kind} is kept if its match has a similarity of {STABLE} or more")
    similarities = changes.groupby("job")["similarity"]
    least = changes.loc[similarities.idxmin()]
    columns: dict[str, Any] = {
        "kept": [f"{(each >= STABLE).sum()} of {len(each)}" for _, each in similarities],
        "similarity": [f"{mean:.2f}" for mean in similarities.mean()],
    }
    if kind == "topic":
        columns["changed most"] = least["name"]
        for side in ("lost", "gained"):
            columns[side] = [", ".join(words.split(", ")[:3]) for words in least[f"words_{side}"]]
    _table(_labels(least), columns)


def show_choice(choice: Choice) -> None:
    label, scores, (best, picks, rule) = choice
    heading("How many topics?", label)
    sizes = scores["n_components"]
    _table(
        {"topics": sizes},
        {title: map(_figure, scores[name]) for name, title in CRITERIA.items() if name in scores},
        {"picked by": [", ".join(CRITERIA[name] for name, pick in picks.items() if pick == size) for size in sizes]},
    )
    console.print(plain(f"\n  Recommended: {best} topics.", "bold"), plain(rule), soft_wrap=True)
    console.print(plain(f"  {choice.agreement()}"), soft_wrap=True)


def _labels(rows: pd.DataFrame) -> dict[str, Any]:
    return {name: rows[name] for name in ("job", "setting", "regularizers")}


def _table(*parts: dict[str, Any]) -> None:
    """A column with nothing in it is left out."""
    columns = {name: list(cells) for part in parts for name, cells in part.items()}
    table({name: cells for name, cells in columns.items() if any(map(str, cells))}, _WORDS)


def _figure(value: float) -> str:
    return "" if np.isnan(value) else number(value)


def _signed(value: float) -> str:
    return "+" * (value > 0) + _figure(value)


def _interval(lower: float, upper: float) -> str:
    return "" if np.isnan(lower) else f"{_signed(lower)} to {_signed(upper)}"
