import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.comparison import (
    Contest,
    Measured,
    Rescoring,
    allowing_for_number,
    paired_difference,
    paired_gap,
    scores_without_batches,
)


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


def measured(losses, units=None):
    """From a table of seeds × documents."""
    units = np.arange(losses.shape[1]) if units is None else units
    batches = [
        scores_without_batches(Rescoring(units, lambda rows, own=own: {"x": own[rows].mean()})) for own in losses
    ]
    return Measured(pd.DataFrame(losses.mean(axis=1)), pd.DataFrame([each["x"].to_numpy() for each in batches]))


def test_one_seed_gives_the_paired_t_interval_of_the_documents_and_says_so():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 60))
    gap = Contest({"a": measured(a), "b": measured(b)}).gap("a", "b")
    oracle = stats.ttest_rel(a[0], b[0])
    assert gap.interval()[1:] == pytest.approx(oracle.confidence_interval())
    assert gap.p_value() == pytest.approx(oracle.pvalue)
    assert (gap.covers_data, gap.covers_sampler) == (True, False)


def test_copies_are_one_unit():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 30))
    units = np.repeat(np.arange(30), 4)
    once = Contest({"a": measured(a), "b": measured(b)}).gap("a", "b")
    copied = Contest({"a": measured(a[:, units], units), "b": measured(b[:, units], units)}).gap("a", "b")
    assert copied == pytest.approx(once)


def test_the_luck_of_seeds_is_added_as_a_two_way_analysis_of_variance_gives_it():
    random = np.random.default_rng(0)
    losses = random.normal(size=(3, 50)) + random.normal(size=50) + random.normal(size=(3, 1))
    by_seed = losses.mean(axis=1)
    by_document = losses.mean(axis=0)
    residuals = losses - by_seed[:, None] - by_document + losses.mean()
    mean_squares = 50 * by_seed.var(ddof=1) + 3 * by_document.var(ddof=1) - (residuals**2).sum() / (2 * 49)
    gap = Contest({"a": measured(losses), "b": measured(0 * losses)}).gap("a", "b")
    assert gap.error == pytest.approx(np.sqrt(mean_squares / losses.size))
    assert 2 < gap.degrees_of_freedom < 4
    assert gap.covers_sampler


def test_a_score_that_repeats_exactly_is_no_proof():
    assert paired_gap(np.array([0.25, 0.25]), are_folds=False).p_value() == 0.5


def test_holm_s_adjustment():
    assert allowing_for_number([0.04, np.nan, 0.01, 0.03]) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)
