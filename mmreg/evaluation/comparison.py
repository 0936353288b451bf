"""Whether one setting beats another on the same cross-validation folds, or under the same seeds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.arrays import upper_quantile


class Difference(NamedTuple):
    """A mean difference and its confidence interval."""

    mean: float
    lower: float
    upper: float


def paired_difference(a: ArrayLike, b: ArrayLike, level: float = 0.95, *, independent: bool = False) -> Difference:
    """The mean of a − b over the k folds of one cross-validation. With one fold, the interval is NaN.

    Folds share training data, so a plain t interval is too narrow. Nadeau and Bengio's correction multiplies
    the differences' variance by 1/k + test size/training size, which is 1/k + 1/(k − 1), in place of 1/k.
    Pairs that are `independent`, as fits under different seeds are, get the plain interval.
    """
    if np.ndim(a) != 1 or np.shape(a) != np.shape(b) or np.size(a) == 0:
        raise InputError(f"Both settings need one score for each fold, not shapes {np.shape(a)} and {np.shape(b)}.")
    quantile = upper_quantile(level)
    differences = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    k = len(differences)
    mean = float(differences.mean())
    if k == 1:
        return Difference(mean, np.nan, np.nan)
    variance = differences.var(ddof=1) * (1 / k + (0 if independent else 1 / (k - 1)))
    margin = float(stats.t.ppf(quantile, k - 1) * np.sqrt(variance))
    return Difference(mean, mean - margin, mean + margin)
