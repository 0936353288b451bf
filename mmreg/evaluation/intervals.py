"""The intervals and tests of every mean share, and of every difference between such means.

Groups, trends and effects differ only in their design. Each estimate is a weighted sum of the documents' shares, to
first order, and its uncertainty follows from those weights, the residuals and the independent units. It has two
variances. The *robust* one is Bell and McCaffrey's (2002), from its own units' residuals, with Satterthwaite's degrees
of freedom. Shares are skewed, so a few documents that lack a topic look far too sure of it. The *pooled* variance
guards against that, by giving the estimate's documents the spread of them all. The larger of the two counts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.units import membership

LEAST_VARIANCE = 0.002
"""What is added to μ(1 − μ), since estimated shares vary even where their mean is 0."""
_LEAST_FREEDOM = 0.1  # with less, one unit alone decides the estimate
_NEARLY_WHOLE = 1e-4
_ROUNDING = 1e-9


class Sample(NamedTuple):
    """What every design is fitted to. Make one with `of`."""

    shares: np.ndarray
    """Documents × columns, such as topics or sums of them. A share may stray outside 0 to 1, if its mean doesn't."""
    units: np.ndarray
    """Documents with the same number needn't be independent."""
    is_usable: np.ndarray
    inflation: float
    """What every variance is multiplied by, for a dependence between the shares that the units don't show."""

    @classmethod
    def of(cls, shares: ArrayLike, units: ArrayLike | None = None, inflation: float = 1.0) -> "Sample":
        """A document whose shares are NaN, or whose unit is negative, isn't usable."""
        values = np.asarray(shares, float)
        if values.ndim != 2 or np.isinf(values).any():
            raise InputError("The shares must be a documents × topics matrix of finite numbers.")
        numbers = np.arange(len(values)) if units is None else np.asarray(units)
        if numbers.shape != (len(values),) or numbers.dtype.kind not in "iu":
            raise InputError(f"The units must be a whole number for each of the {len(values):,} documents.")
        return cls(values, numbers, ~np.isnan(values).any(axis=1) & (numbers >= 0), inflation)

    def take(self, rows: np.ndarray) -> "Sample":
        """Those of the rows, given as a mask, that are usable. Their units are numbered from 0."""
        chosen = rows & self.is_usable
        units = np.unique(self.units[chosen], return_inverse=True)[1]
        return Sample(self.shares[chosen], units, self.is_usable[chosen], self.inflation)

    @property
    def n_tests(self) -> int:
        """How many columns are searched for a finding. Of two that add up to 1, each is the other's mirror."""
        return 1 if self.shares.shape[1] == 2 and self.adds_up else self.shares.shape[1]

    @property
    def adds_up(self) -> bool:
        """Whether the columns divide each document among them."""
        return np.allclose(self.shares.sum(axis=1)[self.is_usable], 1, atol=_NEARLY_WHOLE)


class Noise(NamedTuple):
    """How all the documents vary about their fitted means, for each column."""

    variance: np.ndarray
    dispersion: np.ndarray
    """The variance as a part of μ(1 − μ), which is the most that a share with the mean μ can have."""
    correlation: np.ndarray
    """Between two documents of one unit."""

    @classmethod
    def of(cls, residuals: np.ndarray, means: np.ndarray, units: np.ndarray) -> "Noise":
        """`residuals` and `means` are documents × columns."""
        if not len(residuals):
            return cls(*np.full((3, residuals.shape[1]), np.nan))
        squares = residuals**2
        most = means.clip(0, 1) * (1 - means.clip(0, 1)) + LEAST_VARIANCE
        dispersion = squares.sum(axis=0) / most.sum(axis=0)
        sizes = np.bincount(units)
        in_units = membership(units)[sizes > 1]
        sizes = sizes[sizes > 1, None]
        own = in_units @ squares
        pairs = (in_units @ residuals) ** 2 - own
        covariance = (pairs / (sizes * (sizes - 1))).sum(axis=0)
        correlation = covariance / np.maximum((own / sizes).sum(axis=0), _ROUNDING**2)
        return cls(squares.mean(axis=0), np.minimum(dispersion, 1), correlation.clip(0, 1))


class Weights(NamedTuple):
    """Sums over the units of an estimate's weights."""

    together: np.ndarray
    """Of the square of a unit's total weight: the variance if a unit's documents were all alike."""
    apart: np.ndarray
    """Of its weights' squares: the variance if they were independent."""
    concentration: np.ndarray
    """Of those two added, times the same once the weights are corrected for the unit's leverage."""


class Estimates(NamedTuple):
    """Estimates × columns figures, with what their intervals need."""

    values: np.ndarray
    robust_variance: np.ndarray
    weights: Weights
    noise: Noise
    inflation: float

    def as_shares(self, level: float) -> dict[str, np.ndarray]:
        """Means, each with an interval between 0 and 1.

        The pooled variance is that of each end's own share, as in Wilson's interval.
        """
        quantile = upper_quantile(level)
        shares = self.values.clip(0, 1)
        margin = stats.t.ppf(quantile, self._freedom()) * np.sqrt(self.inflation * self.robust_variance)
        margin = np.maximum(margin, _ROUNDING)  # or an empty topic's interval could miss 0
        reach = stats.norm.ppf(quantile) ** 2 * self.inflation * self.noise.dispersion * self._design_factor()
        middle = (shares + reach / 2) / (1 + reach)
        half = np.sqrt(reach * (shares * (1 - shares) + reach / 4 + LEAST_VARIANCE * (1 + reach))) / (1 + reach)
        return {
            "estimate": shares,
            "lower": np.minimum(shares - margin, middle - half).clip(0, 1),
            "upper": np.maximum(shares + margin, middle + half).clip(0, 1),
        }

    def as_differences(self, level: float, n_tests: ArrayLike, largest: ArrayLike = 1.0) -> dict[str, np.ndarray]:
        """Differences with intervals and tests, alone and with Bonferroni's correction for `n_tests`."""
        tail = 1 - upper_quantile(level)
        freedom = self._freedom()
        errors = self._errors()
        alone = stats.t.isf(tail, freedom) * errors
        together = stats.t.isf(np.divide(tail, n_tests), freedom) * errors
        ends = {
            "lower": self.values - alone,
            "upper": self.values + alone,
            "lower_adjusted": self.values - together,
            "upper_adjusted": self.values + together,
        }
        return {
            "estimate": self.values,
            "std_error": errors,
            **{name: np.clip(end, np.negative(largest), largest) for name, end in ends.items()},
            **verdicts(self.p_values(), level, n_tests),
        }

    def p_values(self) -> np.ndarray:
        """Of each difference being zero."""
        return 2 * stats.t.sf(np.abs(self.values) / self._errors(), self._freedom())

    def _errors(self) -> np.ndarray:
        variance = self.inflation * np.maximum(self.robust_variance, self.noise.variance * self._design_factor())
        return np.where(np.isnan(self._freedom()), np.nan, np.maximum(np.sqrt(variance), _ROUNDING))

    def _design_factor(self) -> np.ndarray:
        """The estimate's variance if every document's were 1."""
        return self.noise.correlation * self.weights.together + (1 - self.noise.correlation) * self.weights.apart

    def _freedom(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            freedom = (self.weights.together + self.weights.apart) ** 2 / self.weights.concentration
        return np.where(freedom >= _LEAST_FREEDOM, freedom, np.nan)


def verdicts(p_values: np.ndarray, level: float, n_tests: ArrayLike) -> dict[str, np.ndarray]:
    adjusted = np.minimum(np.multiply(p_values, n_tests), 1)
    return {"p_value": p_values, "p_adjusted": adjusted, "differs": adjusted < 1 - level}
