"""How many topics: what each criterion picks from a sweep, and one recommendation."""

from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError

_TOLERANCE = 0.01


class _Criterion(NamedTuple):
    description: str
    lower_is_better: bool
    prefers: str = "smallest"


# The median of the criteria's picks is recommended. If there are two medians, the criterion listed first decides.
# A model with too few topics is as stable as one with the right number, so stability prefers the largest.
_CRITERIA = {
    "mse": _Criterion("held-out MSE", lower_is_better=True),
    "macro_f1": _Criterion("held-out macro F1", lower_is_better=False),
    "perplexity": _Criterion("held-out perplexity", lower_is_better=True),
    "stability": _Criterion("stability", lower_is_better=False, prefers="largest"),
    "npmi": _Criterion("coherence", lower_is_better=False),
}


class Recommendation(NamedTuple):
    """The recommended K, the K that each criterion picks, and the rule as a sentence."""

    n_components: int
    picks: dict[str, int]
    rule: str


def recommend_n_components(table: pd.DataFrame) -> Recommendation:
    """Choose from a table with one row for each K, which is its column `n_components` or its index of that name.

    The criteria are the columns `mse`, `macro_f1`, `perplexity`, `stability` and `npmi`, each with an optional standard
    error such as `mse_se`. A K whose score is NaN is no candidate for that criterion.
    """
    if "n_components" in table:
        table = table.set_index("n_components")
    if table.index.name != "n_components" or not table.index.is_unique:
        raise InputError("The table needs a column n_components, and one row for each of its values.")
    picks, rules = {}, {}
    for name, criterion in _CRITERIA.items():
        scores, errors = (column for _, column in table.reindex(columns=[name, f"{name}_se"]).astype(float).items())
        losses = scores[np.isfinite(scores)] * (1 if criterion.lower_is_better else -1)
        if losses.empty:
            continue
        best = losses.idxmin()
        tolerance = _TOLERANCE * abs(losses[best])
        within = "one standard error" if errors[best] > tolerance else f"{_TOLERANCE:.0%}"
        close = losses.index[losses <= losses[best] + np.fmax(tolerance, errors[best])]
        picks[name] = int(close.min() if criterion.prefers == "smallest" else close.max())
        edge = "; it is also the largest tried, so more may do better" if picks[name] == table.index.max() else ""
        rules[name] = (
            f"{picks[name]} is the {criterion.prefers} number of topics whose {criterion.description} "
            f"is within {within} of the best{edge}."
        )
    if not picks:
        raise InputError(f"The table has no scores to choose by. It needs one of the columns {', '.join(_CRITERIA)}.")
    # One criterion alone can be far off: a few topics that only tell praise from blame may have the best MSE.
    middle = {median_low(picks.values()), median_high(picks.values())}
    first, decider = next(iter(picks)), next(name for name, pick in picks.items() if pick in middle)
    outvoted = f" By {_CRITERIA[first].description} it would be {picks[first]}, but the middle pick decides."
    return Recommendation(picks[decider], picks, rules[decider] + (outvoted if decider != first else ""))
