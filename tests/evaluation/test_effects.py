import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from mmreg import InputError
from mmreg.evaluation.effects import Covariates, Effects
from mmreg.evaluation.regression import least_squares
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.trends import MOST_PERIODS, periods_of, trend, words_by_period
from mmreg.evaluation.unshrunk import unshrunk_shares


@pytest.mark.parametrize("size", [1, 4])
def test_errors_are_those_of_refitting_without_each_cluster(size):
    random = np.random.default_rng(0)
    X = np.c_[np.ones(40), random.normal(size=(40, 2))]
    groups = random.permutation(40) // size
    Y = random.normal(size=(40, 3)) * (1 + X[:, 1:2] ** 2)
    fit = least_squares(X, Y, groups if size > 1 else None)
    whole = np.linalg.lstsq(X, Y)[0]
    shifts = np.array([np.linalg.lstsq(X[groups != g], Y[groups != g])[0] - whole for g in range(40 // size)])
    np.testing.assert_allclose(fit.coef, whole)
    np.testing.assert_allclose(fit.jackknife, np.einsum("gak,gbk->kab", shifts, shifts) * (0.9 if size > 1 else 1))
    one = np.eye(3)[1:2]
    np.testing.assert_allclose(fit.p_all_zero(np.r_[one, 2 * one]), fit.p_values(*fit.estimates(one))[0])


def test_clustering_holds_the_level_when_authors_differ():
    random = np.random.default_rng(0)
    authors = np.repeat(np.arange(30), 10)
    frame = pd.DataFrame({"x": authors % 2})
    shares = random.normal(size=(30, 1000))[authors] + random.normal(size=(300, 1000))
    plain, clustered = (Effects(Covariates("x", frame, by), shares).coefficients()[1::2] for by in (None, authors))
    assert (plain["p_value"] < 0.05).mean() > 0.3
    assert stats.binomtest((clustered["p_value"] < 0.05).sum(), 1000, 0.05).pvalue > 0.001
    np.testing.assert_allclose(clustered["p_adjusted"], np.minimum(1000 * clustered["p_value"], 1))
    assert (plain["differs"] == (plain["lower_adjusted"] * plain["upper_adjusted"] > 0)).all()


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_unshrunk_shares_are_right_on_average_even_for_one_word(seed, n_topics):
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(40, 0.3), n_topics)
    truth = random.dirichlet(np.ones(n_topics))
    each_word = unshrunk_shares(sparse.eye_array(40, format="csr"), topics.T * random.uniform(100, 900, n_topics))
    np.testing.assert_allclose(truth @ topics @ each_word, truth, atol=1e-8)
    np.testing.assert_allclose(each_word.sum(axis=1), 1)


def test_contrasts_and_curves_average_over_the_other_column():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"side": random.choice(["a", "b"], 200), "x": random.integers(11, size=200) / 10})
    is_b = frame["side"] == "b"
    share = (0.2 + 0.1 * is_b + 0.2 * frame["x"] + 0.3 * is_b * frame["x"]).to_numpy()
    effects = Effects(Covariates("side * x", frame), np.c_[share, 1 - share])
    found = effects.contrasts().query("topic == 0").set_index("term")["estimate"].to_dict()
    side = "side: b vs a"
    x = "x: 1 vs 0"
    assert found == pytest.approx(
        {side: 0.1 + 0.3 * frame["x"].mean(), x: 0.2 + 0.3 * is_b.mean(), f"{side} × {x}": 0.3}
    )
    curve = effects.curves().query("topic == 0 and within == 'side: b'")
    np.testing.assert_allclose(curve["estimate"], 0.3 + 0.5 * curve["value"].astype(float))


@pytest.mark.parametrize(
    ("formula", "message"),
    [("x + same", "'same' is constant in the 9 rows.*1 of 10 rows"), ("x + twice", "'twice' is collinear with x")],
)
def test_a_redundant_column_is_named(formula, message):
    frame = pd.DataFrame({"x": [*range(9), None], "same": "a", "twice": np.arange(10) * 2 + 1})
    with pytest.raises(InputError, match=message):
        Covariates(formula, frame)


def test_a_document_counts_under_each_of_its_groups_and_never_against_them():
    shares = np.random.default_rng(0).dirichlet([1, 1], 30)
    groups = [["a2"], ["a10", "a2"], ["a10"], [], ["b"]] * 6
    table = shares_by_group(shares, groups).query("topic == 0")
    assert table["group"].tolist() == ["a2", "a10", "b"]
    for row in table.itertuples():
        own, rest = (shares[[bool(g) and (row.group in g) == inside for g in groups], 0] for inside in (True, False))
        p_value = max(stats.ttest_ind(own, rest, equal_var=pooled).pvalue for pooled in (False, True))
        assert (row.share, row.difference) == pytest.approx((own.mean(), own.mean() - rest.mean()))
        assert row.p_value == pytest.approx(min(6 * p_value, 1))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=60), st.sampled_from([1, 0.001, "date"]))
def test_periods_are_few_and_in_order(numbers, unit):
    values = pd.Series(sorted(numbers), dtype=float)
    values = pd.Timestamp("2000-01-01") + pd.to_timedelta(values, "h") if unit == "date" else values * unit
    periods = periods_of(values)
    assert len(periods.categories) <= MOST_PERIODS
    assert periods.codes[0] == 0
    assert (np.diff(periods.codes) >= 0).all()


def test_a_trend_finds_a_peak_keeps_a_gap_and_holds_its_level():
    random = np.random.default_rng(0)
    years = pd.Series(np.r_[1900:1960, 1985:2020], dtype=float, name="year")
    shares = random.beta(1, 6, size=(len(years), 401))
    shares[:, 0] += 0.6 * np.exp(-(((years - 1944) / 8) ** 2))
    curves = trend(years, shares)
    assert curves.groupby("topic")["differs"].first().tolist() == [True] + [False] * 400
    assert (curves.groupby("topic")["p_value"].first()[1:] < 0.05).mean() < 0.08
    curve = trend(years, shares[:, :1])
    assert 1940 <= curve["value"][curve["estimate"].idxmax()] < 1950
    [gap] = curve.index[curve["estimate"].isna()]
    assert (curve["value"][gap - 1], curve["value"][gap + 1]) == (1959, 1985)


def test_a_topic_s_words_follow_the_period():
    counts = sparse.csr_array([[20, 30, 0, 9], [20, 0, 30, 0]])
    words = ["war", "horse", "tank", "tax"]
    topics = np.array([[0.4, 0.3, 0.3, 0], [0, 0, 0, 1]])
    table = words_by_period(counts, np.full((2, 2), 0.5), topics, pd.Categorical(["1900", "1940"]), words)
    assert table["tokens"].tolist() == [50, 9, 50, 0]
    assert table["top_words"].tolist() == ["horse, war", "tax", "tank, war", ""]
    assert table["rising_words"].tolist() == ["horse", "", "tank", ""]
