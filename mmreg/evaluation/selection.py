"""How many topics: what each criterion picks from a multirun, and one recommendation."""

from collections.abc import Callable
from functools import partial
from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError
from mmreg.evaluation.comparison import Gap, paired_gap

_TOLERANCE = 0.01
_FOLDS_TO_CONVINCE = 3  # a K that loses so many, and wins none, is worse however small the gap
_CHANCE = 0.05  # of asking for more topics that are no better


class _Criterion(NamedTuple):
    description: str
    lower_is_better: bool
    is_held_out: bool
    prefers: str = "smallest"

    @property
    def sign(self) -> int:
        """Turns a score into a loss."""
        return 1 if self.lower_is_better else -1


# A model with too few topics is as stable as one with the right number, so stability prefers the largest.
CRITERIA = {
    "mse": _Criterion("held-out MSE", lower_is_better=True, is_held_out=True),
    "macro_f1": _Criterion("held-out macro F1", lower_is_better=False, is_held_out=True),
    "perplexity": _Criterion("held-out perplexity", lower_is_better=True, is_held_out=True),
    "stability": _Criterion("stability", lower_is_better=False, is_held_out=False, prefers="largest"),
    "npmi": _Criterion("coherence", lower_is_better=False, is_held_out=False),
}
GapBetween = Callable[[str, int, int], Gap]
"""Takes a criterion and two Ks, and gives the score at the first less that at the second."""


class Recommendation(NamedTuple):
    """The recommended K, the K that each criterion picks, and the rule as a sentence."""

    n_components: int
    picks: dict[str, int]
    rule: str


class _Vote(NamedTuple):
    """What one criterion says."""

    losses: pd.Series
    """By K."""
    pick: int
    rule: str
    regret: pd.Series
    """By K, what is lost against the best, as a share of the criterion's range."""


def recommend_n_components(
    table: pd.DataFrame, folds: pd.DataFrame | None = None, gap_between: GapBetween | None = None
) -> Recommendation:
    """Choose from a table with one row for each K, which is its column `n_components` or its index of that name.

    The criteria are the columns `mse`, `macro_f1`, `perplexity`, `stability` and `npmi`, each with an optional standard
    error such as `mse_se`. A K whose score is NaN is no candidate for that criterion. `folds` has the columns
    `n_components`, `fold` and any criteria. With it, each K is compared with the best on the same folds.
    `gap_between` is for a caller that can pair two Ks more closely, as by their held-out documents.
    """
    if "n_components" in table:
        table = table.set_index("n_components")
    if table.index.name != "n_components" or not table.index.is_unique:
        raise InputError("The table needs a column n_components, and one row for each of its values.")
    scored = [name for name in CRITERIA if name in table and np.isfinite(table[name].astype(float)).any()]
    if not scored:
        raise InputError(f"The table has no scores to choose by. It needs one of the columns {', '.join(CRITERIA)}.")
    votes = {name: _vote(name, table, folds) for name in scored}
    picks = {name: vote.pick for name, vote in votes.items()}
    best = _compromise(votes)

    held_out = {name: vote.losses for name, vote in votes.items() if CRITERIA[name].is_held_out}
    if not held_out:
        return Recommendation(best, picks, f"{_rule_for(best, votes)} No held-out score confirms it.")
    enough = _enough(held_out, gap_between or partial(_gap_in_tables, table, folds))
    if best <= enough:
        return Recommendation(best, picks, _rule_for(best, votes))
    rule = f"{enough} is enough: no larger number of topics scores better on held-out data by more than chance."
    return Recommendation(enough, picks, rule)


def _vote(name: str, table: pd.DataFrame, folds: pd.DataFrame | None) -> _Vote:
    criterion = CRITERIA[name]
    scores = table[name].astype(float)
    losses = criterion.sign * scores[np.isfinite(scores)]
    close, how = _near_the_best(losses, _errors(name, table), criterion.sign * _by_fold(name, folds))
    pick = int(close.min() if criterion.prefers == "smallest" else close.max())
    edge = "; it is also the largest tried, so more may do better" if pick == table.index.max() else ""
    rule = f"{pick} is the {criterion.prefers} number of topics whose {criterion.description} {how}{edge}."
    regret = (losses - losses.min()) / (np.ptp(losses) or 1)
    return _Vote(losses, pick, rule, regret.mask(losses.index.isin(close), 0))


def _errors(name: str, table: pd.DataFrame) -> pd.Series:
    return table.reindex(columns=[f"{name}_se"]).iloc[:, 0].astype(float)


def _by_fold(name: str, folds: pd.DataFrame | None) -> pd.DataFrame:
    """Folds × K."""
    if folds is None or name not in folds:
        return pd.DataFrame()
    return folds.pivot(index="fold", columns="n_components", values=name)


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
    always_loses = (gaps > 0).all() & (len(gaps) >= _FOLDS_TO_CONVINCE)
    is_close = (behind <= np.fmax(tolerance, gaps.sem())) & ~always_loses
    return losses.index[is_close], "is as good as the best on the same folds"


def _compromise(votes: dict[str, _Vote]) -> int:
    """The median pick. Between two medians, the K of least regret; and in a tie, the first criterion's pick.

    One criterion alone can be far off: a few topics that only tell praise from blame may have the best MSE.
    """
    picks = [vote.pick for vote in votes.values()]
    regret = pd.DataFrame({name: vote.regret for name, vote in votes.items()}).fillna(1).sum(axis=1)
    candidates = [size for size in (*picks, *sorted(regret.index)) if median_low(picks) <= size <= median_high(picks)]
    return int(min(candidates, key=lambda size: round(regret[size], 9)))


def _rule_for(best: int, votes: dict[str, _Vote]) -> str:
    between = f"{best} lies between the criteria's picks, and gives up the least on all of them together."
    rule = next((vote.rule for vote in votes.values() if vote.pick == best), between)
    first_name, first = next(iter(votes.items()))
    if first.pick == best:
        return rule
    return f"{rule} By {CRITERIA[first_name].description} it would be {first.pick}, but every criterion has a vote."


def _enough(held_out: dict[str, pd.Series], gap_between: GapBetween) -> int:
    """The smallest K that no larger one beats on held-out data. The other criteria can favour topics of noise."""
    sizes = sorted({int(size) for losses in held_out.values() for size in losses.index})
    for size in sizes[:-1]:
        rivals = [(name, int(rival)) for name, losses in held_out.items() for rival in losses.index if rival > size]
        wins = []
        for name, rival in rivals:
            if size in held_out[name]:
                wins.append(_is_a_gain(gap_between(name, rival, size), name, held_out[name][size], len(rivals)))
        if wins and not any(wins):
            return size
    return sizes[-1]


def _is_a_gain(gap: Gap, name: str, loss: float, n_tests: int) -> bool:
    """A gap whose error leaves out the luck of the sampler has to be large as well as clear."""
    gain = -CRITERIA[name].sign * gap.mean
    least = 0 if gap.covers_sampler else _TOLERANCE * abs(loss)
    may_be_chance = n_tests * gap.p_value() / 2 > _CHANCE
    return gain > least and not may_be_chance


def _gap_in_tables(table: pd.DataFrame, folds: pd.DataFrame | None, name: str, first: int, second: int) -> Gap:
    by_fold = _by_fold(name, folds).reindex(columns=[first, second]).dropna()
    if len(by_fold) > 1:
        return paired_gap((by_fold[first] - by_fold[second]).to_numpy(), are_folds=True)
    errors = _errors(name, table)
    error = np.hypot(errors[first], errors[second])
    return Gap(table[name][first] - table[name][second], error, np.inf)
