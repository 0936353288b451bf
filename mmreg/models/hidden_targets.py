"""SLDA's trial: hide a fifth of the targets, and let the errors in predicting them choose σ² and calibrate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmreg.plugins import Data, Estimate, Trials, one_hot, would_dominate

VARIANCES = (1 / 4, 1 / 16, 1.0)
"""As shares of the target's: the usual one, which is tried; one for a target that words tell exactly; one for noise."""
# The hidden targets' squared error, as a share of the mean's.
_ALL_BUT_EXACT = 0.125
_ALL_BUT_NOISE = 0.85
_HIDDEN_ONE_IN = 5
_FEWEST_TO_HIDE = 10
_LEAST_APART = 1 / 3  # the share of documents with no near-copy or cluster. Fewer would stand badly for the rest


@dataclass(frozen=True)
class HiddenTargets:
    rows: np.ndarray
    are_fair: np.ndarray
    """For each hidden document, whether no other of its unit gives its target away. Only those calibrate."""
    variances: Sequence[float]
    """In the order of VARIANCES; or just one, which then stands."""
    report: Callable[[np.ndarray, np.ndarray, float], None]
    """Is told the hidden targets, their predictions and the variance chosen."""

    def change(self, data: Data) -> Data:
        targets = np.where(self.rows, np.nan, data.observed["target"])
        hidden = replace(data, observed={**data.observed, "target": targets})
        return with_variance(hidden, self.variances[0])

    def measure(self, chains: list[Estimate]) -> np.ndarray:
        """The first chain's predictions, so that the choice doesn't depend on how many chains there are."""
        return chains[0].proportions("doc", self.rows) @ chains[0].parameters["response.coef"]

    def conclude(self, data: Data, found: np.ndarray) -> Data:
        targets = data.observed["target"]
        rows = np.flatnonzero(self.rows)
        # A handful of errors would say less of σ² than all of them do, though some of those are too small.
        judged = self.are_fair if self.are_fair.sum() >= _FEWEST_TO_HIDE else slice(None)
        variance = self._variance_for(_relative_error(targets, rows[judged], found[judged]))
        self.report(targets[rows[self.are_fair]], found[self.are_fair], variance)
        return with_variance(data, variance)

    def _variance_for(self, error: float) -> float:
        if len(self.variances) == 1:
            return self.variances[0]
        usual, for_exact, for_noise = self.variances
        if error < _ALL_BUT_EXACT:
            return for_exact
        return for_noise if error > _ALL_BUT_NOISE else usual


def with_variance(data: Data, variance: float) -> Data:
    return replace(data, observed={**data.observed, "variance": np.array(variance)})


def rows_to_hide(
    data: Data, trials: Trials, units: np.ndarray, seed: int, variance: float
) -> tuple[np.ndarray, np.ndarray, Data]:
    """(a mask of a fifth of the labelled documents, `HiddenTargets.are_fair`, the data to fit). Too few hide none.

    Repeats are hidden together, and so are whole `units` if too few of the hidden would be fair. The mask is then
    part of the data, so that a snapshot which was taken without it goes on with the rows that it had hidden.
    """
    labelled = ~np.isnan(data.observed["target"])
    originals = trials.runner.originals(data)
    hidden = _a_fifth(labelled, originals, seed)
    if not hidden.any():
        return hidden, hidden, data
    is_apart = _n_alike(units[labelled]) <= _n_alike(originals[labelled])
    are_fair = ~np.isin(units[hidden], units[labelled & ~hidden])
    if is_apart.mean() >= _LEAST_APART and are_fair.any():
        return hidden, are_fair, data
    if not trials.resumes(with_variance(data, variance)):
        hidden = _a_fifth(labelled, units, seed)
        data = replace(data, observed={**data.observed, "hidden": hidden})
    return hidden, np.ones(hidden.sum(), bool), data


def _n_alike(numbers: np.ndarray) -> np.ndarray:
    """For each document, how many have its number."""
    return np.bincount(numbers)[numbers]


def _a_fifth(labelled: np.ndarray, originals: np.ndarray, seed: int) -> np.ndarray:
    distinct, copies = np.unique(originals[labelled], return_counts=True)
    candidates = np.random.default_rng(seed).permutation(distinct[~would_dominate(copies, _HIDDEN_ONE_IN)])
    hidden = labelled & np.isin(originals, candidates[: len(candidates) // _HIDDEN_ONE_IN])
    return hidden & (hidden.sum() >= _FEWEST_TO_HIDE)


def _relative_error(targets: np.ndarray, rows: np.ndarray, predictions: np.ndarray) -> float:
    """The predictions' squared error, as a share of the targets' variance among these rows."""
    if predictions.ndim == 2:
        truth = one_hot(targets[rows], predictions.shape[1]).toarray()
        predictions = predictions.clip(0, 1)
    else:
        truth = targets[rows]
        predictions = predictions.clip(np.nanmin(targets), np.nanmax(targets))
    spread = truth.var(axis=0).mean()
    return float(np.mean((truth - predictions) ** 2) / spread) if spread else np.nan
