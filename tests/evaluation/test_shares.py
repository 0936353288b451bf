import numpy as np
import pytest
from scipy import stats

from mmreg.errors import InputError
from mmreg.evaluation.shares import shares_by_group


def test_rows_agree_with_scipy():
    rng = np.random.default_rng(0)
    groups = np.repeat(["c", "a", "b"], [30, 50, 20])
    proportions = np.vstack([rng.dirichlet([3, 2], 30), rng.dirichlet([2, 3], 70)])
    table = shares_by_group([*proportions, [1, 0]], [*groups, None], level=0.9)
    assert table["group"].tolist() == list("aabbcc")
    for row in table.itertuples():
        inside = proportions[groups == row.group, row.topic]
        outside = proportions[groups != row.group, row.topic]
        assert (row.size, row.share) == pytest.approx((len(inside), inside.mean()))
        assert (row.lower, row.upper) == pytest.approx(stats.ttest_1samp(inside, 0).confidence_interval(0.9))
        assert row.difference == pytest.approx(inside.mean() - outside.mean())
        p_value = max(stats.ttest_ind(inside, outside, equal_var=pooled).pvalue for pooled in (False, True))
        assert row.p_value == pytest.approx(min(1, 6 * p_value))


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
    tables = [shares_by_group(rng.dirichlet(np.full(10, 0.1), len(groups)), groups) for _ in range(100)]
    assert sum(table["differs"].any() for table in tables) <= stats.binom.ppf(0.999, 100, 0.05)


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
