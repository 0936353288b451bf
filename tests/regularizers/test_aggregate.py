import math

import numba
import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny, draws
from regularizers.statistics import gini

import mmreg
from mmreg.plugins import Counts, Grouping, compile_kernel

X = np.array([[2, 1, 0], [0, 1, 1], [0, 0, 1]])
TINY = Tiny(X, 3)
ROWS = np.array([[3.0, 1, 0], [1, 1, 1], [0, 0, 2]])
GINI = np.array([gini(row) for row in ROWS])  # 0.375, 0.667 and 0
YEARS = np.array(["1999", "2000", "2001"], object)
GINI_SUM = mmreg.Sum(each=lambda count: count**2, finish=lambda total, size: 1 - total / size**2)


def log_density(regularizer):
    """With ROWS as the counts of three documents, and of three years."""
    groups, labels = np.divmod(np.repeat(np.arange(9), ROWS.astype(int).ravel()), 3)
    counts = Counts({"doc": Grouping(groups, range(3)), "year": Grouping(groups, YEARS)}, 3)
    counts["doc"].prior[:] = 0.5
    term = regularizer.term(counts)
    counts.assign(labels)
    compile_kernel(term.refresh, term.state)()
    return compile_kernel(term.log_density, term.state)()


@pytest.mark.parametrize("statistic", [gini, GINI_SUM], ids=["function", "sum"])
@pytest.mark.parametrize(
    ("settings", "misses"),
    [
        ({"target": 0.5, "variance": 0.25}, (GINI - 0.5) / 0.5),
        ({"target": [0.1, 0.2, 0.3], "variance": [1, 4, 9]}, (GINI - [0.1, 0.2, 0.3]) / [1, 2, 3]),
        ({"target": 0.5, "side": "above"}, GINI[1] - 0.5),
        ({"target": 0.5, "side": "below"}, GINI[[0, 2]] - 0.5),
        ({"mask": [True, False, True]}, GINI[0]),
        ({"mask": [1]}, GINI[1]),
        ({"mask": []}, 0),
        ({"smoothed": True}, [gini(row + 0.5) for row in ROWS]),
        ({"over": "all"}, gini(ROWS.sum(axis=0))),
        ({"over": "year", "target": {2000: 0.5, "2001": 1}}, GINI[1:] - [0.5, 1]),
        ({"over": "year", "variance": pd.Series([4.0], [2000.0])}, GINI[1] / 2),
        ({"over": "year", "mask": pd.Series([True, False, False], [2000, 1999, 2001])}, GINI[1]),
        ({"target": pd.Series([0.1, 0.2, 0.3], index=[2, 0, 1])}, GINI - [0.1, 0.2, 0.3]),
    ],
)
def test_the_density_is_the_gaussian_of_the_chosen_groups(statistic, settings, misses):
    assert log_density(mmreg.Aggregate(statistic, **settings)) == pytest.approx(-np.sum(np.square(misses)) / 2)


def sorting(counts):
    counts.sort()
    return counts[-1] - counts[-2]


def typed_at_a_prompt():
    exec(compile("def first(counts): return counts[0]", "<stdin>", "exec"), scope := {"__name__": "__main__"})
    return scope["first"]


@pytest.mark.parametrize(
    ("statistic", "values"),
    [
        ("regularizers.statistics.gini", GINI),
        (numba.njit(gini), GINI),
        (typed_at_a_prompt(), [3, 1, 0]),
        (np.max, [3, 1, 2]),
        (sorting, [2, 0, 2]),
        (lambda counts: counts[0] > 0, [1, 1, 0]),
        (mmreg.Sum(math.sqrt, lambda total, size: total), np.sqrt(ROWS).sum(axis=1)),
    ],
    ids=["path", "njit", "prompt", "numpy", "sorting", "boolean", "library-each"],
)
def test_a_statistic_can_be_written_in_many_ways(statistic, values):
    assert log_density(mmreg.Aggregate(statistic)) == pytest.approx(-np.sum(np.square(values)) / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variance": 0}, "variance must be a number above 0"),
        ({"variance": [1, 2]}, "2 values, but there are 3 groups"),
        ({"target": "high"}, "target must be a finite number"),
        ({"target": [0, 1, 2], "mean": 1}, "mean needs one target"),
        ({"over": "year", "mask": [1998]}, r"1998, which isn't among the groups \(1999"),
        ({"side": "left"}, "Choose from: both, above, below"),
        ({"statistic": "no_such_module.gini"}, "can't be imported"),
        ({"statistic": 3}, "must be a function"),
        ({"statistic": lambda counts: counts}, "must return one number"),
        ({"statistic": lambda counts: counts[3]}, r"IndexError.*test_aggregate.py, line \d+"),
    ],
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(mmreg.InputError, match=message):
        log_density(mmreg.Aggregate(**{"statistic": gini} | settings))


def test_a_missing_axis_is_named():
    with pytest.raises(mmreg.InputError, match=r"node needs a 'node' axis, which lda doesn't .* doc, word, all"):
        mmreg.LDA(regularizers=[mmreg.NodeEntropy()]).fit(X)


def plain_entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()


def test_a_plain_entropy_has_the_posterior_of_word():
    def chain(regularizer):
        return draws(mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=[regularizer], block_moves=False), X)

    plain = chain(mmreg.Aggregate(plain_entropy, "word", 0.0, 0.5))
    assert TINY.distance(TINY.lda(0.5, 0.4) + TINY.low_entropy(TINY.by_word, 0.5), plain) < 1
    np.testing.assert_array_equal(plain, chain(mmreg.WordEntropy(0.5)))


def test_several_aggregates_with_a_user_s_grouping_are_exact():
    regularizers = [
        mmreg.Aggregate(gini, "author", {"ann": 0.6}, 0.05, side="below"),
        mmreg.Aggregate(gini, "doc", 0.0, [0.3, 0.1, 1.0]),
    ]
    model = mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=regularizers, block_every=1)
    ann = np.apply_along_axis(gini, 1, TINY.by_doc[:, 0] + TINY.by_doc[:, 2])
    docs = np.apply_along_axis(gini, 2, TINY.by_doc)
    exact = TINY.lda(0.5, 0.4) - np.minimum(ann - 0.6, 0) ** 2 / 0.1 - (docs**2 / [0.6, 0.2, 2.0]).sum(axis=1)
    assert TINY.distance(exact, draws(model, X, groupings={"author": ["ann", "bo", "ann"]})) < 1


def test_a_statistic_that_gives_nan_is_named_with_its_line():
    regularizer = mmreg.Aggregate(statistic := lambda counts: np.sqrt(counts[0] - 1))
    where = f"test_aggregate.py, line {statistic.__code__.co_firstlineno}"
    with pytest.raises(mmreg.PluginError, match=f"doc_aggregate gave a log-weight that is NaN.*{where}"):
        mmreg.LDA(3, regularizers=[regularizer], block_moves=False).fit(X)
