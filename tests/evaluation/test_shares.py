import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from mmreg.errors import InputError
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.units import independent_units


def test_rows_agree_with_scipy():
    rng = np.random.default_rng(0)
    groups = np.repeat(["c", "a", "b"], [20, 50, 30])
    proportions = np.vstack([rng.dirichlet([0.3, 0.2], 20), rng.dirichlet([20, 30], 80)])
    table = shares_by_group([*proportions, [1, 0]], [*groups, None], level=0.9)
    assert table["group"].tolist() == list("aabbcc")
    for row in table.itertuples():
        inside = proportions[groups == row.group, row.topic]
        outside = proportions[groups != row.group, row.topic]
        assert (row.size, row.share) == pytest.approx((len(inside), inside.mean()))
        assert row.difference == pytest.approx(inside.mean() - outside.mean())
        own = stats.ttest_1samp(inside, 0).confidence_interval(0.9)
        if row.group == "c":  # it varies more than the others, so its own spread counts
            assert (row.lower, row.upper) == pytest.approx(own)
            welch = stats.ttest_ind(inside, outside, equal_var=False)
            freedom = (1 / 20 + 1 / 80) ** 2 / (1 / 20**2 / 19 + 1 / 80**2 / 79)  # Satterthwaite's for equal spreads
            assert row.p_value == pytest.approx(3 * 2 * stats.t.sf(abs(welch.statistic), freedom))
        else:
            assert row.lower < own.low < own.high < row.upper


def test_copies_count_in_a_share_and_not_in_its_certainty():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 30)
    groups = np.arange(30) % 3
    once = shares_by_group(shares, groups)
    rows = np.repeat(range(30), 4)
    repeated = shares_by_group(Sample.of(shares[rows], rows), groups[rows])
    pd.testing.assert_frame_equal(repeated, once.assign(size=40))
    rows = np.r_[[0] * 40, 1:30]
    uneven = shares_by_group(Sample.of(shares[rows], rows), groups[rows])
    np.testing.assert_allclose(uneven["share"][:3], shares[rows][groups[rows] == 0].mean(axis=0))


def test_units_join_passages_copies_and_clusters():
    counts = sparse.csr_array(np.eye(30, dtype=int)[[0, 1, 1, 2, 0, *range(5, 30)]])
    assert independent_units(counts)[:6].tolist() == [0, 1, 1, 2, 0, 3]
    authors = ["ann", "ann", "bo", "bo", None, *range(25)]
    assert independent_units(counts, authors)[:6].tolist() == [0, 0, 0, 0, -1, 1]
    passages = independent_units(counts[[0, 1, 1, 0, 1, 3]], sources=[7, 7, 8, 8, 9, 9])
    assert passages.tolist() == [0, 0, 0, 0, 1, 1]


def test_a_stock_phrase_does_not_make_all_authors_one():
    texts = np.where(np.arange(30) % 3, np.arange(30), 0)
    units = independent_units(sparse.csr_array(np.eye(30, dtype=int)[texts]), np.arange(30) // 3)
    assert units[:6].tolist() == [0, 1, 1, 0, 2, 2]


def test_a_planted_difference_is_found():
    rng = np.random.default_rng(0)
    proportions = np.vstack([rng.dirichlet([0.6, 0.3, 0.3, 0.3, 0.0001], 200), rng.dirichlet([0.3] * 5, 1000)])
    table = shares_by_group(proportions, np.arange(1200) // 200)
    found = table[table["differs"] & (table["group"] == 0)]
    assert found["topic"].tolist() == [0, 4]
    assert np.sign(found["difference"]).tolist() == [1, -1]


@pytest.mark.parametrize("sizes", [[200] * 3, [2, 3, 5, 10, 20, 40, 400]])
def test_none_is_found_where_none_was_planted(sizes):
    rng = np.random.default_rng(0)
    groups = np.repeat(range(len(sizes)), sizes)
    tables = [shares_by_group(rng.dirichlet(np.full(10, 0.1), len(groups)), groups) for _ in range(60)]
    assert sum(table["differs"].any() for table in tables) <= stats.binom.ppf(0.999, 60, 0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("groups", [[0] * 30, range(30), [0] * 29 + [1], [0] * 7 + [1] * 23])
def test_lone_or_equal_groups_never_differ(groups):
    table = shares_by_group(np.tile([0.1, 0.2, 0.7], (30, 1)), groups)
    assert not table["differs"].any()
    assert (table["lower"].isna() == (table["size"] == 1)).all()


@pytest.mark.parametrize(("groups", "message"), [([1], "1 group values"), ([None, None], "No document")])
def test_bad_groups(groups, message):
    with pytest.raises(InputError, match=message):
        shares_by_group(np.eye(2), groups)


def test_a_tuple_is_one_group_and_a_list_is_several():
    shares = np.random.default_rng(0).dirichlet([1, 1], 4)
    pairs = shares_by_group(shares, [("a", 1), ("a", 1), ("a", 2), None]).query("topic == 0")
    assert dict(zip(pairs["group"], pairs["size"], strict=True)) == {("a", 1): 2, ("a", 2): 1}
    assert shares_by_group(shares, [["a", "b"], ["a"], "b", []]).query("topic == 0")["size"].tolist() == [2, 2]
