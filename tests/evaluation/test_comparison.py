import numpy as np
import pytest
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.comparison import paired_difference


def test_the_interval_is_the_paired_t_interval_widened():
    a, b = np.random.default_rng(0).normal(size=(2, 10))
    plain = stats.ttest_rel(a, b).confidence_interval(0.9)
    mean = np.mean(a - b)
    margin = (plain.high - mean) * np.sqrt(1 + 10 / 9)
    assert paired_difference(a, b, 0.9) == pytest.approx((mean, mean - margin, mean + margin))


def test_degenerate_folds():
    assert paired_difference([1, 2], [1, 2]) == (0, 0, 0)
    assert paired_difference([3], [1]) == pytest.approx((2, np.nan, np.nan), nan_ok=True)
    with pytest.raises(InputError, match="each fold"):
        paired_difference([1, 2], [1])
    with pytest.raises(InputError, match="level"):
        paired_difference([1, 2], [1, 2], level=95)
