import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, sparse, special, stats

from mmreg import InputError
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.effects import Effects
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.trends import MOST_PERIODS, periods_of, trend, words_by_period
from mmreg.evaluation.unshrunk import unshrunk_shares


def mean_of(scores):
    return special.expit(scores) + 0.002 * scores


@pytest.mark.parametrize("size", [1, 4])
def test_a_contrast_has_the_error_of_bell_and_mccaffrey(size):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": (random.random(60) < 0.25).astype(int), "x": random.normal(size=60)})
    units = random.permutation(60) // size
    X = np.c_[np.ones(60), frame]
    y = mean_of(X @ [-1, 1, 0.5]) + random.normal(size=60) * np.where(frame["a"], 0.1, 0.01)
    coef = optimize.fsolve(lambda coef: X.T @ (y - mean_of(X @ coef)), np.zeros(3))

    def contrast(coef):
        return (mean_of(coef[0] + coef[1] + coef[2] * X[:, 2]) - mean_of(coef[0] + coef[2] * X[:, 2])).mean()

    root = np.sqrt((mean_of(X @ coef + 1e-6) - mean_of(X @ coef - 1e-6)) / 2e-6)
    Z = X * root[:, None]
    weights = optimize.approx_fprime(coef, contrast) @ np.linalg.pinv(Z)
    left = (np.eye(60) - Z @ np.linalg.pinv(Z)) * (units == units[:, None])
    pulls = weights * np.linalg.solve(linalg.sqrtm(left), (y - mean_of(X @ coef)) / root)
    found = Effects(Covariates("a + x", frame), Sample.of(y[:, None], units)).contrasts().iloc[0]
    assert found["estimate"] == pytest.approx(contrast(coef))
    assert found["std_error"] == pytest.approx(np.linalg.norm(np.bincount(units, pulls)), rel=1e-4)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([10, 30, 1000]))
def test_groups_contrasts_and_coefficients_give_one_answer(seed, n_units):
    random = np.random.default_rng(seed)
    units = random.integers(n_units, size=80)
    sample = Sample.of(random.dirichlet([0.1, 0.5, 1], 80) + random.normal(0, 0.2, (n_units, 3))[units], units)
    frame = pd.DataFrame({"x": random.integers(2, size=80)})
    effects = Effects(Covariates("x", frame), sample)
    by_group = shares_by_group(sample, frame["x"]).query("group == 1")
    expected = by_group[["difference", "difference_lower", "difference_upper", "p_value"]]
    for table in effects.contrasts(), effects.coefficients().query("term == 'x'"):
        np.testing.assert_allclose(table[["estimate", "lower", "upper", "p_adjusted"]], expected, atol=1e-7)


def test_a_steep_effect_stays_within_bounds_and_has_one_verdict():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": np.linspace(0, 1, 60)})
    share = (frame["age"] > 0.5) + random.normal(0, 0.1, 60)
    effects = Effects(Covariates("age", frame), Sample.of(np.c_[share, 1 - share, random.normal(0, 0.1, 60)]))
    contrasts = effects.contrasts()
    curves = effects.curves()
    assert contrasts["estimate"][0] > 0.95
    assert contrasts.filter(regex="estimate|lower|upper").abs().max(axis=None) <= 1
    assert curves[["estimate", "lower", "upper"]].stack().between(0, 1).all()
    ends = curves.groupby("topic")["estimate"]
    np.testing.assert_allclose(ends.last() - ends.first(), contrasts["estimate"], atol=1e-9)
    np.testing.assert_allclose(curves.groupby("topic")["p_adjusted"].first(), contrasts["p_adjusted"])
    np.testing.assert_allclose(effects.coefficients()["estimate"][1::2], contrasts["estimate"])


def test_what_one_topic_gains_the_others_lose():
    frame = pd.DataFrame({"age": np.arange(60.0)})
    topics = np.where(frame["age"] >= 30, 0, 1 + np.arange(60) % 2)
    contrasts = Effects(Covariates("age", frame), Sample.of(np.eye(3)[topics])).contrasts()
    np.testing.assert_allclose(contrasts["estimate"], [1, -0.5, -0.5], atol=0.05)


def test_what_one_cluster_alone_decides_is_not_tested():
    random = np.random.default_rng(0)
    authors = np.repeat(range(8), 20)
    frame = pd.DataFrame({"is_first": (authors == 0).astype(int), "x": random.integers(2, size=160)})
    share = 0.2 + 0.4 * frame["is_first"] + 0.3 * frame["x"] + random.normal(0, 0.05, 160)
    sample = Sample.of(share.to_frame(), authors)
    contrasts = Effects(Covariates("is_first + x", frame), sample).contrasts()
    assert (contrasts["lower"].isna().tolist(), contrasts["differs"].tolist()) == ([True, False], [False, True])
    assert shares_by_group(sample, frame["is_first"])["p_value"].isna().all()


def test_clustering_holds_the_level_when_authors_differ():
    random = np.random.default_rng(0)
    authors = np.repeat(np.arange(30), 10)
    frame = pd.DataFrame({"x": authors % 2})
    shares = random.normal(0.5, 0.1, (30, 400))[authors] + random.normal(0, 0.1, (300, 400))
    plain, clustered = (Effects(Covariates("x", frame), Sample.of(shares, by)).contrasts() for by in (None, authors))
    assert (plain["p_value"] < 0.05).mean() > 0.3
    assert stats.binomtest((clustered["p_value"] < 0.05).sum(), 400, 0.05).pvalue > 0.001
    np.testing.assert_allclose(clustered["p_adjusted"], np.minimum(400 * clustered["p_value"], 1))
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

    def truth(is_b, x):
        return mean_of(-1 + 0.5 * is_b + x + 1.5 * is_b * x)

    share = truth(is_b, frame["x"])
    effects = Effects(Covariates("side * x", frame), Sample.of(np.c_[share, 1 - share]))
    found = effects.contrasts().query("topic == 0").set_index("term")["estimate"].to_dict()
    assert found == pytest.approx(
        {
            "side: b vs a": (truth(1, frame["x"]) - truth(0, frame["x"])).mean(),
            "x: 1 vs 0": (truth(is_b, 1) - truth(is_b, 0)).mean(),
            "side: b vs a × x: 1 vs 0": truth(1, 1) - truth(1, 0) - truth(0, 1) + truth(0, 0),
        }
    )
    curve = effects.curves().query("topic == 0 and within == 'side: b'")
    np.testing.assert_allclose(curve["estimate"], truth(1, curve["value"].astype(float)))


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
        assert (row.share, row.difference) == pytest.approx((own.mean(), own.mean() - rest.mean()))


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
    shares = random.beta(1, 6, size=(len(years), 101))
    shares[:, 0] += 0.6 * np.exp(-(((years - 1944) / 8) ** 2))
    curves = trend(years, Sample.of(shares))
    assert curves.groupby("topic")["differs"].first().tolist() == [True] + [False] * 100
    assert (curves.groupby("topic")["p_value"].first()[1:] < 0.05).mean() < 0.08
    curve = trend(years, Sample.of(shares[:, :1]))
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


def test_the_band_of_an_empty_topic_holds_zero():
    shares = np.random.default_rng(0).dirichlet([1, 1], 60) @ np.eye(2, 3)
    curves = trend(pd.Series(np.arange(60.0), name="day"), Sample.of(shares))
    assert (curves.query("topic == 2")["lower"] == 0).all()
