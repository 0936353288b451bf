"""The corrected shares, against populations whose true shares are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from mmreg.evaluation.prevalence import Prevalence, sample_length

RATES = np.array([0.4, 0.2, 0.1, 0.04, 0.02, 0.01])
N_TEXTS = 1500


def population(skill, seed=0):
    """True codes, and predictions that are too high."""
    rng = np.random.default_rng(seed)
    truth = (rng.random((N_TEXTS, len(RATES))) < RATES).astype(float)
    return truth, special.expit(2 * (skill * (truth - 0.5) + rng.normal(size=truth.shape)) - 1)


def coded(truth, predicted, rows, weights=None, **settings):
    is_drawn = np.isin(np.arange(len(truth)), rows)
    weights = np.ones(len(truth)) if weights is None else weights
    return Prevalence(predicted, np.where(is_drawn[:, None], truth, np.nan), is_drawn, weights, **settings)


def draws(n_draws=150, size=100):
    rng = np.random.default_rng(1)
    return [rng.choice(N_TEXTS, size, replace=False) for _ in range(n_draws)]


def coverage(found, target):
    _, lower, upper = np.moveaxis(np.array(found), 1, 0)
    assert (lower >= 0).all()
    assert (upper <= 1).all()
    return ((lower <= target + 1e-12) & (target <= upper + 1e-12)).mean(axis=0)


def width(found):
    return np.mean([each.upper - each.lower for each in found], axis=0)


@pytest.mark.parametrize("skill", [0, 4])
def test_intervals_cover_common_and_rare_codes_and_cost_nothing_if_predictions_are_useless(skill):
    truth, predicted = population(skill)
    found = [coded(truth, predicted, rows).shares() for rows in draws()]
    covered = coverage(found, truth.mean(axis=0))
    assert covered.mean() >= 0.93
    assert covered.min() >= 0.9
    counts = np.array([truth[rows].sum(axis=0) for rows in draws()])
    wilson = 2 * 1.96 * np.sqrt(counts * (100 - counts) / 100 + 1.96**2 / 4) / (100 + 1.96**2)
    ratios = width(found) / wilson.mean(axis=0)
    assert ratios.max() < 1.05
    assert ratios[0] < (0.6 if skill else 1.05)


def test_intervals_cover_in_groups_where_the_model_errs_differently_and_with_weights():
    truth, predicted = population(4)
    groups = [np.arange(30), np.arange(30, 300), np.arange(300, N_TEXTS)]
    predicted[groups[1]] = 0.01
    weights = np.random.default_rng(2).lognormal(0, 0.6, N_TEXTS) * (1 + 2 * truth[:, 0])
    samples = [coded(truth, predicted, rows, weights) for rows in draws(100)]
    for group in groups:
        target = np.average(truth[group], axis=0, weights=weights[group])
        assert coverage([each.shares(group) for each in samples], target).mean() >= 0.93


def test_texts_that_the_coder_passed_over_for_their_content_leave_the_intervals_valid():
    truth, predicted = population(1)
    found = []
    for rows in draws(60):
        whole = coded(truth, predicted, rows)
        given = whole.given.copy()
        given[rows[truth[rows, 1] == 1]] = np.nan
        found.append(replace(whole, given=given).shares())
    assert coverage(found, truth.mean(axis=0)).min() >= 0.9


def test_a_code_that_the_sample_lacks_is_below_three_in_n():
    found = coded(np.zeros((10**5, 1)), np.zeros((10**5, 1)), range(200)).shares()
    assert found.lower == 0
    assert found.upper == pytest.approx(3 / 200, rel=0.05)


def test_coding_every_text_leaves_only_the_error_of_drawing_them():
    truth, predicted = population(2)
    everything = coded(truth, predicted, range(N_TEXTS))
    np.testing.assert_allclose(everything.shares(), [truth.mean(axis=0)] * 3)
    found = replace(everything, population=True).shares()
    wilson = stats.binomtest(int(truth[:, 0].sum()), N_TEXTS).proportion_ci(method="wilson")
    np.testing.assert_allclose([found.lower[0], found.upper[0]], wilson)


def test_a_group_with_no_coded_text_could_have_any_share():
    truth, predicted = population(4)
    found = coded(truth, predicted, range(100)).shares(np.arange(500, 600))
    assert (found.lower == 0).all()
    assert (found.upper == 1).all()


def test_exclusive_shares_add_up_to_one():
    rng = np.random.default_rng(0)
    truth = np.eye(40)[rng.integers(40, size=N_TEXTS)]
    predicted = special.softmax(5 * truth + 2 * rng.normal(size=truth.shape), axis=1)
    assert coded(truth, predicted, range(60), is_exclusive=True).shares().share.sum() == pytest.approx(1)


def test_coding_as_many_texts_as_advised_reaches_the_margin():
    truth, predicted = population(2)
    needed = coded(truth, predicted, range(150)).texts_needed(0.03)
    found = coded(truth, predicted, range(needed)).shares()
    assert np.max(found.upper - found.lower) / 2 == pytest.approx(0.03, rel=0.15)
    assert coded(truth, predicted, range(150), population=True).texts_needed(0.01) is None


def test_the_sample_spans_a_few_gaps_but_not_the_texts_that_were_picked_from_far_down():
    is_coded = np.zeros(2000, bool)
    assert sample_length(is_coded) == 0
    is_coded[:100] = True
    is_coded[[3, 40]] = False
    is_coded[150::20] = True
    assert sample_length(is_coded) == 100
