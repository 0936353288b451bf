"""How common each code is: the mean prediction, corrected by its errors on a random sample that a person coded.

The estimate is prediction-powered inference with a tuned weight on the predictions (Angelopoulos, Duchi and Zrnic,
2023), which survey statistics knows as the regression estimator. A normal interval around it fails for a rare code,
since a sample that happens to hold none of the model's errors shows no variance. So each end of the interval allows
for part of one more coded text, with the worst error that a text could have, and for the errors' skew. With no
predictions, that is close to the mid-p binomial interval.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats

_UNSEEN_TEXT = 0.5
"""How much of a worst text each end allows for, as in Jeffreys' interval."""
_MORE_IF_NONE_SEEN = 0.2
"""With that added, a code that n texts lack is below 3 / n, as in the mid-p rule. It fades as such errors are seen."""
_STEEPEST = 1.5  # a weight above 1 stretches predictions that are too timid
_PULL_TO_COMMON_SLOPE = 1.0  # a sum of squared deviations, about that of one text that is predicted to have the code


class Shares(NamedTuple):
    """Each has a number from 0 to 1 for each code."""

    share: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Prevalence:
    predicted: np.ndarray
    """Texts × codes probabilities. No text's own codes went into its row."""
    given: np.ndarray
    """Texts × codes, 0 or 1, with a row of NaN for a text that isn't coded."""
    is_drawn: np.ndarray
    """The random sample. If one of its texts isn't coded, the interval allows for any codes that it may have."""
    weights: np.ndarray
    is_exclusive: bool = False
    """Whether a text has at most one code."""
    population: bool = False
    """Whether the intervals are for a population that the texts were drawn from, rather than for the texts."""
    level: float = 0.95

    @cached_property
    def is_coded(self) -> np.ndarray:
        return ~np.isnan(self.given).any(axis=1)

    @cached_property
    def is_checked(self) -> np.ndarray:
        return self.is_drawn & self.is_coded

    def shares(self, rows: np.ndarray | None = None) -> Shares:
        """Among all the texts, or those at these positions. Without a sample, the mean prediction and no interval."""
        rows = np.arange(len(self.weights)) if rows is None else rows
        weights = self.weights[rows]
        if not self.is_checked.any():
            best = np.where(self.is_coded[rows, None], self.given[rows], self.predicted[rows])
            share = np.average(best, axis=0, weights=weights)
            return Shares(share, np.full_like(share, np.nan), np.full_like(share, np.nan))

        # The codes that are known, however their texts were chosen, leave only this much room.
        least = np.average(self.given[rows] == 1, axis=0, weights=weights)
        most = np.average(self.given[rows] != 0, axis=0, weights=weights)
        share = np.clip(self._corrected(rows), least, most)
        if self.is_exclusive and share.sum() > max(1, least.sum()):  # clipping has added to it
            share = least + (share - least) * (1 - least.sum()) / (share - least).sum()
        lower, upper = self._ends(rows) if self.is_checked[rows].any() else (least, most)
        found = Shares(share, np.clip(lower, least, share), np.clip(upper, share, most))
        return self._for_population(found, _effective_size(weights)) if self.population else found

    def texts_needed(self, margin: float) -> int | None:
        """About how large the coded sample must be for every code's interval to be within ± `margin`.

        None if coding every text wouldn't do. The model improves with more texts, so the figure tends to be high.
        """
        n_texts = len(self.weights)
        n_checked = int(self.is_checked.sum())
        share, lower, upper = replace(self, is_drawn=self.is_checked, population=False).shares()
        spread = self._z**2 * share * (1 - share) * n_texts / _effective_size(self.weights)
        room = margin**2 - spread / n_texts if self.population else np.full_like(spread, margin**2)
        if (room <= 0).any():
            return None
        if 0 < n_checked < n_texts:
            spread = ((upper - lower) / 2) ** 2 / (1 / n_checked - 1 / n_texts)
        return int(np.ceil(np.max(spread / (room + spread / n_texts))))

    @cached_property
    def _z(self) -> float:
        return float(stats.norm.ppf((1 + self.level) / 2))

    @cached_property
    def _slopes(self) -> np.ndarray:
        """The weight on each code's predictions that leaves the least error. It is 0 for useless ones."""
        weights = self.weights[self.is_checked] / self.weights[self.is_checked].mean()
        predicted = self.predicted[self.is_checked]
        deviations = predicted - np.average(predicted, axis=0, weights=weights)
        products = weights @ (deviations * self.given[self.is_checked])
        squares = weights @ deviations**2
        common = np.clip(products.sum() / (squares.sum() + _PULL_TO_COMMON_SLOPE), 0, _STEEPEST)
        if self.is_exclusive:  # so that the shares add up to 1
            return np.full(len(squares), common)
        return np.clip((products + _PULL_TO_COMMON_SLOPE * common) / (squares + _PULL_TO_COMMON_SLOPE), 0, _STEEPEST)

    @cached_property
    def _mean_error(self) -> np.ndarray:
        errors = self.given[self.is_checked] - self._slopes * self.predicted[self.is_checked]
        return np.average(errors, axis=0, weights=self.weights[self.is_checked])

    def _mean_prediction(self, rows: np.ndarray) -> np.ndarray:
        return self._slopes * np.average(self.predicted[rows], axis=0, weights=self.weights[rows])

    def _corrected(self, rows: np.ndarray) -> np.ndarray:
        """The whole sample's mean error counts as one more text, which is all that a group with none has to go by."""
        checked = rows[self.is_checked[rows]]
        errors = np.vstack([self.given[checked] - self._slopes * self.predicted[checked], self._mean_error])
        weights = np.append(self.weights[checked], self.weights[rows].mean())
        return self._mean_prediction(rows) + np.average(errors, axis=0, weights=weights)

    def _ends(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        drawn = rows[self.is_drawn[rows]]
        scaled = self._slopes * self.predicted[rows]
        unseen_weight = np.average(self.weights[rows], weights=self.weights[rows])
        undrawn_part = 1 - len(drawn) / len(rows)

        def end(worst_code: int, tail: float) -> np.ndarray:
            errors = np.nan_to_num(self.given[drawn], nan=worst_code) - self._slopes * self.predicted[drawn]
            worst_error = 1 - scaled.min(axis=0) if worst_code else -scaled.max(axis=0)
            mean = np.average(errors, axis=0, weights=self.weights[drawn])
            far = _quantile_of_mean(errors, self.weights[drawn], worst_error, unseen_weight, tail)
            return self._mean_prediction(rows) + mean + (far - mean) * np.sqrt(undrawn_part)

        return end(0, (1 - self.level) / 2), end(1, (1 + self.level) / 2)

    def _for_population(self, found: Shares, size: float) -> Shares:
        """Add the error of drawing the texts, by Wilson's interval, to that of coding only some of them."""
        share = found.share
        added = self._z**2 / size
        middle = (share + added / 2) / (1 + added)
        half = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
        lower = share - np.hypot(share - found.lower, share - (middle - half))
        upper = share + np.hypot(found.upper - share, middle + half - share)
        return Shares(share, lower.clip(0, 1), upper.clip(0, 1))


def _quantile_of_mean(
    errors: np.ndarray, weights: np.ndarray, worst_error: np.ndarray, unseen_weight: float, tail: float
) -> np.ndarray:
    """A quantile of the weighted mean under the Bayesian bootstrap, from its first three moments."""
    severities = np.divide(errors, worst_error, out=np.zeros_like(errors), where=worst_error != 0).clip(0, 1)
    unseen = _UNSEEN_TEXT + _MORE_IF_NONE_SEEN / (1 + (severities**2).sum(axis=0)) ** 2
    counts = np.vstack([np.ones_like(errors), unseen])
    errors = np.vstack([errors, worst_error])
    weights = np.append(weights, unseen_weight)
    shares = weights[:, None] / (weights @ counts)
    mean = (counts * shares * errors).sum(axis=0)
    pulls = shares * (errors - mean)
    deviation = np.sqrt((counts * pulls**2).sum(axis=0))
    standardized = np.divide(pulls, deviation, out=np.zeros_like(pulls), where=deviation > 0)
    return mean + deviation * stats.pearson3.ppf(tail, skew=2 * (counts * standardized**3).sum(axis=0))


def _effective_size(weights: np.ndarray) -> float:
    """Kish's: the number of equally weighted texts that would be as precise."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def sample_length(is_coded: np.ndarray) -> int:
    """How many texts at the start of a random order to take as the sample, given which of them are coded.

    A text that was passed over may have been so for its content, so it stays in the sample and widens the intervals.
    The sample ends where they are narrowest.
    """
    if not is_coded.any():
        return 0
    lengths = np.flatnonzero(is_coded) + 1
    n_coded = np.arange(1, len(lengths) + 1)
    widths = 2 / np.sqrt(n_coded) + 1 - n_coded / lengths
    return int(lengths[widths.argmin()])


def agreement(given: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of two texts × codes masks, how well the predictions match. NaN where a figure is undefined."""
    n_both = (given & predicted).sum(axis=0)
    n_given = given.sum(axis=0)
    n_predicted = predicted.sum(axis=0)
    agreed = (given == predicted).mean(axis=0)
    by_chance = (n_given * n_predicted + (len(given) - n_given) * (len(given) - n_predicted)) / len(given) ** 2
    with np.errstate(invalid="ignore"):
        return {
            "coded": n_given,
            "predicted": n_predicted,
            "precision": n_both / n_predicted,
            "recall": n_both / n_given,
            "agreement": agreed,
            "kappa": (agreed - by_chance) / (1 - by_chance),
        }
