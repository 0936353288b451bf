"""The map of the topics, and the table of their figures."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mmreg.app.report import topic_map
from mmreg.app.report.style import decimals_for
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View
from mmreg.evaluation.matching import STABLE

_REACH = 1.5  # times the largest effect. Longer intervals are cut off, so that the others stay legible.
_ENDS_OF_CELL = (3, 97)  # percent


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics):
        return None
    shown = subject.table.head(len(subject.listed))
    has_words = subject.tokens > 0
    variables = {
        "topics": subject.listed,
        "free": [row for row in subject.listed if not row.get("note")],
        "steered": [row for row in subject.listed if row.get("note")],
        "map": topic_map.describe(subject.overlap),
        "mean_shares": [shares.mean(where=has_words) for shares in subject.shares_by_topic],
        "counts_once": getattr(subject.model.tokenizer_, "count_once", None) is True,
        "has_stability": "stability" in shown,
        "stable": STABLE,
        "effect_scale": _effect_scale(shown) if _has_effects(shown) else None,
        "decimals": effect_decimals(subject.table),
    }
    return View("Topics", variables)


def effect_decimals(topics: pd.DataFrame) -> int:
    return max(2, decimals_for(topics["effect"].abs().max(), digits=2)) if _has_effects(topics) else 0


def _has_effects(topics: pd.DataFrame) -> bool:
    return "effect" in topics and bool(topics["effect"].notna().any())


def _effect_scale(topics: pd.DataFrame) -> Callable[[float], float]:
    """From an effect to its place across a cell, in percent."""
    reach = _REACH * topics["effect"].abs().max()
    figures = topics.filter(["effect", "effect_low", "effect_high"]).to_numpy()
    ends = np.append(figures.clip(-reach, reach), 0)
    span = (np.nanmin(ends), np.nanmax(ends)) if reach > 0 else (-1, 1)
    return lambda effect: round(float(np.interp(effect, span, _ENDS_OF_CELL)), 1)
