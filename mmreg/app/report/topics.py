"""The topics as the page lists them: their figures, their closest others, and their best documents."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report import topic_map
from mmreg.app.report.quotes import Quotes
from mmreg.app.report.style import decimals_for
from mmreg.app.report.words import Words
from mmreg.evaluation.matching import STABLE
from mmreg.topics.model import TopicModel

_MOST_TOPICS = 1000
_MOST_WITH_EXAMPLES = 100
_EXAMPLES = 3
_MARKED = 25


def describe(
    model: TopicModel, table: pd.DataFrame, best: list[np.ndarray], quotes: Quotes, words: Words
) -> dict[str, Any]:
    """The variables of topics.html and examples.html. `best` has each topic's best rows."""
    table = table.assign(unstable=table["stability"] < STABLE if "stability" in table else False)
    shown = table.head(_MOST_TOPICS)
    trusted = table[~table["unstable"]]
    rows = shown.to_dict("records")
    overlap = topic_map.overlaps(words.chances[shown["topic"]])
    for at, (row, others) in enumerate(zip(rows, topic_map.closest(overlap), strict=True)):
        row["closest"] = [(rows[other]["topic"], rows[other]["name"], overlap[at, other]) for other in others]
        topic = row["topic"]
        is_large = at < _MOST_WITH_EXAMPLES
        row["examples"] = quotes.of(best[topic], _EXAMPLES, words.marked(topic)[:_MARKED]) if is_large else []
    has_effects = "effect" in table and table["effect"].notna().any()
    return {
        "topics": rows,
        "map": topic_map.describe(overlap),
        "n_unstable": int(table["unstable"].sum()),
        "has_stability": "stability" in table,
        "stable": STABLE,
        "effect_scale": _effect_scale(shown) if has_effects else None,
        "decimals": max(2, decimals_for(table["effect"].abs().max(), 2)) if has_effects else 0,
        "raises": _strongest(trusted, "effect_low", 1) if has_effects else None,
        "lowers": _strongest(trusted, "effect_high", -1) if has_effects else None,
        "ambiguous": [part.to_dict("records") for part in model.ambiguous_words()] if len(table) > 1 else [],
    }


def _effect_scale(topics: pd.DataFrame) -> Callable[[float], float]:
    """From an effect to its place across a cell, in percent. Vast intervals are cut off, so the others stay legible."""
    reach = 1.5 * topics["effect"].abs().max()
    ends = np.append(topics.filter(["effect", "effect_low", "effect_high"]).to_numpy().clip(-reach, reach), 0)
    span = (np.nanmin(ends), np.nanmax(ends)) if reach > 0 else (-1, 1)
    return lambda effect: round(float(np.interp(effect, span, (3, 97))), 1)


def _strongest(topics: pd.DataFrame, nearer_end: str, sign: int) -> dict[str, Any] | None:
    """The topic with the largest effect of this sign, among those whose interval doesn't include zero."""
    clear = topics[sign * topics[nearer_end] > 0] if nearer_end in topics else topics[:0]
    return clear.loc[(sign * clear["effect"]).idxmax()].to_dict() if len(clear) else None
