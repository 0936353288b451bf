"""How many topics: what each criterion picks from a multirun, and one recommendation."""

from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError

_TOLERANCE = 0.01
_FOLDS_TO_CONVINCE = 3  # a K that loses so many, and wins none, is worse however small the gap


class _Criterion(NamedTuple):
    description: str
    lower_is_better: bool
    prefers: str = "smallest"


# The median of the criteria's picks is recommended. Between two medians, it is the K that gives up the least on
# all criteria, each as a share of its range; and in a tie, the pick of the criterion listed first.
# A model with too few topics is as stable as one with the right number, so stability prefers the largest.
CRITERIA = {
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


def recommend_n_components(table: pd.DataFrame, folds: pd.DataFrame | None = None) -> Recommendation:
    """Choose from a table with one row for each K, which is its column `n_components` or its index of that name.

    The criteria are the columns `mse`, `macro_f1`, `perplexity`, `stability` and `npmi`, each with an optional standard
    error such as `mse_se`. A K whose score is NaN is no candidate for that criterion. `folds` has the columns
    `n_components`, `fold` and any criteria. With it, each K is compared with the best on the same folds.
    """
    if "n_components" in table:
        table = table.set_index("n_components")
    if table.index.name != "n_components" or not table.index.is_unique:
        raise InputError("The table needs a column n_components, and one row for each of its values.")
    picks = {}
    rules = {}
    regrets = {}
    for name, criterion in CRITERIA.items():
        scores, errors = (column for _, column in table.reindex(columns=[name, f"{name}_se"]).astype(float).items())
        sign = 1 if criterion.lower_is_better else -1
        if (losses := sign * scores[np.isfinite(scores)]).empty:
            continue
        by_fold = pd.DataFrame()
        if folds is not None and name in folds:
            by_fold = sign * folds.pivot(index="fold", columns="n_components", values=name)
        close, how = _near_the_best(losses, errors, by_fold)
        picks[name] = int(close.min() if criterion.prefers == "smallest" else close.max())
        regrets[name] = ((losses - losses.min()) / (np.ptp(losses) or 1)).mask(losses.index.isin(close), 0)
        edge = "; it is also the largest tried, so more may do better" if picks[name] == table.index.max() else ""
        rules[name] = (
            f"{picks[name]} is the {criterion.prefers} number of topics whose {criterion.description} {how}{edge}."
        )
    if not picks:
        raise InputError(f"The table has no scores to choose by. It needs one of the columns {', '.join(CRITERIA)}.")
    # One criterion alone can be far off: a few topics that only tell praise from blame may have the best MSE.
    low = median_low(picks.values())
    high = median_high(picks.values())
    first = next(iter(picks))
    regret = pd.DataFrame(regrets).fillna(1).sum(axis=1)
    candidates = [size for size in (*picks.values(), *sorted(regret.index)) if low <= size <= high]
    best = int(min(candidates, key=lambda size: round(regret[size], 9)))
    compromise = f"{best} lies between the criteria's picks, and gives up the least on all of them together."
    rule = next((rules[name] for name, pick in picks.items() if pick == best), compromise)
    outvoted = f" By {CRITERIA[first].description} it would be {picks[first]}, but every criterion has a vote."
    return Recommendation(best, picks, rule + outvoted * (picks[first] != best))


def _near_the_best(losses: pd.Series, errors: pd.Series, by_fold: pd.DataFrame) -> tuple[pd.Index, str]:
    """The Ks that are as good as the best, and in words, what that took."""
    best = losses.idxmin()
    tolerance = _TOLERANCE * abs(losses[best])
    behind = losses - losses[best]
    if len(by_fold) < 2:
        within = "one standard error" if errors[best] > tolerance else f"{_TOLERANCE:.0%}"
        return losses.index[behind <= np.fmax(tolerance, errors[best])], f"is within {within} of the best"
    # Folds differ from each other far more than settings do on one fold, and pairing takes that out.
    gaps = by_fold.reindex(columns=losses.index).sub(by_fold[best], axis=0)
    is_close = (behind <= np.fmax(tolerance, gaps.sem())) & ~((gaps > 0).all() & (len(gaps) >= _FOLDS_TO_CONVINCE))
    return losses.index[is_close], "is as good as the best on the same folds"
