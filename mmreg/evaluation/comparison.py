"""Whether one setting beats another: over folds, over seeds, or over the documents of a single held-out part."""

from collections.abc import Callable, Hashable, Mapping
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.arrays import upper_quantile

_MOST_BATCHES = 100
_FEWEST_BATCHES = 5
Key = TypeVar("Key", bound=Hashable)


class Difference(NamedTuple):
    """A mean difference and its confidence interval."""

    mean: float
    lower: float
    upper: float


class Gap(NamedTuple):
    """A mean difference with its standard error, which is NaN if nothing was repeated."""

    mean: float
    error: float = np.nan
    degrees_of_freedom: float = np.nan
    covers_data: bool = False
    """Whether the error allows for which data was held out."""
    covers_sampler: bool = False
    """Whether the error allows for the luck of the sampler."""

    def interval(self, level: float = 0.95) -> Difference:
        margin = float(stats.t.ppf(upper_quantile(level), self.degrees_of_freedom) * self.error)
        return Difference(self.mean, self.mean - margin, self.mean + margin)

    def p_value(self) -> float:
        """The two-sided chance of so large a gap between settings that are equally good."""
        if self.error == 0:
            # Scores that take few values can repeat exactly by chance, so only their signs are evidence.
            return 0.5**self.degrees_of_freedom if self.mean else 1.0
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.degrees_of_freedom))


class Measured(NamedTuple):
    """One score of one setting. Each table has a row for each seed, and is indexed by seed."""

    values: pd.DataFrame
    """A column for each fold, or one column for a score of the fit on all the data."""
    without_batch: pd.DataFrame | None = None
    """For a single fold: the score's column of `scores_without_batches`."""


class Rescoring(NamedTuple):
    """What it takes to score a part of the held-out rows."""

    units: np.ndarray
    """A number for each row, shared by rows that aren't independent, such as the copies of a text."""
    score: Callable[[np.ndarray], Mapping[str, float]]
    """Takes a mask of the rows, and gives their scores by name."""


def paired_difference(a: ArrayLike, b: ArrayLike, level: float = 0.95, *, independent: bool = False) -> Difference:
    """The mean of a − b over the k folds of one cross-validation. With one fold, the interval is NaN.

    Folds share training data, so a plain t interval is too narrow. Nadeau and Bengio's correction multiplies
    the differences' variance by 1/k + test size/training size, which is 1/k + 1/(k − 1), in place of 1/k.
    Pairs that are `independent`, as fits under different seeds are, get the plain interval.
    """
    if np.ndim(a) != 1 or np.shape(a) != np.shape(b) or np.size(a) == 0:
        raise InputError(f"Both settings need one score for each fold, not shapes {np.shape(a)} and {np.shape(b)}.")
    differences = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    return paired_gap(differences, are_folds=not independent).interval(level)


def paired_gap(differences: np.ndarray, are_folds: bool) -> Gap:
    """The gap from its value in each fold, or else under each seed. Every fold has a chain of its own."""
    k = len(differences)
    mean = float(differences.mean())
    if k == 1:
        return Gap(mean)
    overlap = 1 / (k - 1) if are_folds else 0
    variance = differences.var(ddof=1) * (1 / k + overlap)
    return Gap(mean, float(np.sqrt(variance)), k - 1, covers_data=are_folds, covers_sampler=True)


def scores_without_batches(rescoring: Rescoring) -> pd.DataFrame:
    """Deal the units into batches, and give a row of scores for each batch, with that batch left out.

    This is a jackknife. It pairs the documents of two fits for any score, such as AUC, which is no mean of losses,
    and it keeps nothing about a single document but its part in a batch's figure.
    """
    unit_of_row, units = pd.factorize(rescoring.units)
    n_batches = min(len(units), _MOST_BATCHES)
    batch_of_unit = np.random.default_rng(0).permutation(len(units)) % n_batches
    batch_of_row = batch_of_unit[unit_of_row]
    rows = []
    for batch in range(n_batches if n_batches >= _FEWEST_BATCHES else 0):
        try:
            rows.append(rescoring.score(batch_of_row != batch))
        except InputError:  # the batch holds all that can be scored
            rows.append({})
    return pd.DataFrame(rows).replace([np.inf, -np.inf], np.nan).dropna(axis="columns")


class Contest(Generic[Key]):
    """Settings that were scored on the same data. Any two are compared seed by seed, over the seeds that both have."""

    def __init__(self, settings: Mapping[Key, Measured]) -> None:
        self._settings = settings
        splits = [_split_variance(a, b) for a, b in combinations(settings.values(), 2)]
        repeated = [split for split in splits if split and split.n_seeds > 1]
        # Two seeds say little about the luck of the sampler, so all the settings pool what they know of it.
        between_seeds = sum(split.between_seeds for split in repeated)
        scatter = sum(split.scatter for split in repeated)
        self._luck_per_scatter = max(between_seeds / scatter - 1, 0) if scatter else 0.0
        self._luck_freedom = sum(split.n_seeds - 1 for split in repeated) * 2 / max(len(settings), 1)

    def gap(self, first: Key, second: Key) -> Gap:
        """The score of the first setting, less that of the second."""
        a = self._settings[first]
        b = self._settings[second]
        differences = (a.values - b.values).dropna(how="all").dropna(axis="columns", how="all")
        if differences.empty:
            return Gap(float(np.nanmean(a.values) - np.nanmean(b.values)))
        if differences.shape[1] > 1:
            return paired_gap(differences.mean().to_numpy(), are_folds=True)
        by_seed = differences.to_numpy().ravel()
        split = _split_variance(a, b)
        if split is None:
            return paired_gap(by_seed, are_folds=False)

        luck = self._luck_per_scatter * split.scatter
        variance = split.between_batches + luck
        freedom: float = split.n_batches - 1
        if luck:  # Satterthwaite's approximation
            freedom = variance**2 / (split.between_batches**2 / freedom + luck**2 / self._luck_freedom)
        mean = float(by_seed.mean())
        return Gap(mean, float(np.sqrt(variance)), freedom, covers_data=True, covers_sampler=split.n_seeds > 1)


class _SplitVariance(NamedTuple):
    """Estimates of the variance of a mean difference, from a table of seeds × batches."""

    between_batches: float
    between_seeds: float
    scatter: float
    """The sampler's noise that differs from document to document. Both of the other estimates include it."""
    n_batches: int
    n_seeds: int


def _split_variance(a: Measured, b: Measured) -> _SplitVariance | None:
    if a.without_batch is None or b.without_batch is None or a.without_batch.shape[1] != b.without_batch.shape[1]:
        return None
    differences = (a.without_batch - b.without_batch).dropna().to_numpy()
    n_seeds, n_batches = differences.shape
    if n_seeds == 0:
        return None
    between_batches = (n_batches - 1) * differences.mean(axis=0).var()
    if n_seeds == 1:
        return _SplitVariance(between_batches, 0.0, 0.0, n_batches, n_seeds)
    between_seeds = differences.mean(axis=1).var(ddof=1) / n_seeds
    from_mean_seed = differences - differences.mean(axis=0)
    scatter = (n_batches - 1) * from_mean_seed.var(axis=1).mean() / (n_seeds - 1)
    return _SplitVariance(between_batches, between_seeds, scatter, n_batches, n_seeds)


def allowing_for_number(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment: calling those under 5% real risks a 5% chance of any false finding. NaNs are no tests."""
    given = np.asarray(p_values, dtype=float)
    n_tests = int(np.isfinite(given).sum())
    order = np.argsort(given)[:n_tests]
    adjusted = np.full(len(given), np.nan)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(n_tests, 0, -1)).clip(max=1)
    return adjusted
