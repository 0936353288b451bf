"""Each kind of sentence is read back, and checked against the table that it was made from."""

import re

import numpy as np
import pandas as pd
import pytest

from mmreg.app import findings
from mmreg.app.report.curves import panels
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.effects import Effects
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.trends import trend

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"day": np.arange(1000) // 10 * 1.0, "side": RANDOM.choice(["a", "b"], 1000)})
DAY = FRAME["day"].to_numpy()
IS_B = (FRAME["side"] == "b").to_numpy()
STOP = re.compile(r"(\S+)%(?: of a document)? \((?:95% interval )?(\S+)% to (\S+)%\) (?:at|where day is) (\d+)")


def bump(middle):
    return np.exp(-(((DAY - middle) / 10) ** 2))


def sample_of(*means):
    return Sample.of(np.column_stack(means) + np.random.default_rng(1).normal(0, 0.05, (1000, len(means))))


def named(table):
    return table.assign(name=[f"topic {topic}" for topic in table["topic"]])


def stops_of(sentence, curve):
    """The days that a sentence quotes, once each one's figures have been found in the table."""
    days = []
    for *figures, day in STOP.findall(sentence):
        [row] = 100 * curve[curve["value"] == int(day)][["estimate", "lower", "upper"]].to_numpy()
        for figure, exact in zip(figures, row, strict=True):
            assert float(figure) == pytest.approx(exact, abs=0.05 if "." in figure else 0.5)
        days.append(int(day))
    return days


@pytest.mark.parametrize(
    ("means", "verbs", "days"),
    [
        (0.1 + 0.004 * DAY, ["rises"], [0, 99]),
        (0.5 - 0.4 * bump(40), ["falls", "rises"], [None, 40, None]),
        (0.1 + 0.4 * bump(60), ["rises", "peak", "falls"], [0, 60, 99]),
        (0.1 + 0.3 * bump(25) + 0.4 * bump(70), ["rises", "peak", "falls"] * 2, [0, 25, 48, 70, 99]),
        (0.1 + 0.4 * bump(25) + 0.2 * bump(70), ["rises", "peak", "falls"] * 2, [0, 25, 48, 70, 99]),
    ],
)
def test_a_trend_s_sentence_has_every_turn_of_its_curve(means, verbs, days):
    curve = named(trend(FRAME["day"], sample_of(means)))
    [finding] = findings.by_subject({"trends": curve}, "trends")["day"]
    assert re.findall("rises|falls|peak", finding.predicate) == verbs
    for quoted, day in zip(stops_of(finding.predicate, curve), days, strict=True):
        assert day is None or abs(quoted - day) <= 5
    assert "other things equal" not in finding.predicate


def test_an_end_that_one_cluster_decides_is_not_quoted():
    authors = np.where(DAY < 25, 0, np.arange(1000) // 25)
    offsets = np.random.default_rng(0).normal(0, 0.03, 40)[authors]
    sample = Sample.of(sample_of(0.1 + 0.005 * DAY + offsets).shares, authors)
    curve = named(Effects(Covariates("side + bs(day, df=6)", FRAME), sample).curves())
    [finding] = findings.by_subject({"curves": curve}, "curves")["day"]
    assert stops_of(finding.predicate, curve)[0] > 10
    assert re.search(r"other things equal\..* The data can't fix its share before 2\d", finding.predicate)


def test_contrasts_give_their_largest_rise_and_fall_with_intervals():
    sample = sample_of(0.5 - 0.3 * IS_B, 0.3 - 0.2 * IS_B, 0.1 + 0.1 * IS_B + 0.003 * IS_B * (DAY - 50))
    table = named(Effects(Covariates("side * day", FRAME), sample).contrasts())
    found = findings.by_subject({"contrasts": table}, "contrasts")
    assert [each.topic for each in found["side: b vs a"]] == [0, 2, 1]
    assert [each.topic for each in findings.extremes(found["side: b vs a"])] == [0, 2]
    rows = table.set_index(["term", "topic"])[["estimate", "lower", "upper"]] * 100
    estimate, lower, upper = -rows.loc["side: b vs a", 0]
    assert found["side: b vs a"][0].predicate == (
        f"takes {estimate:.1f} points less of a document where side is b than where it is a "
        f"(95% interval {upper:.1f} to {lower:.1f}), other things equal."
    )
    estimate, lower, upper = rows.loc["side: b vs a × day: 99 vs 0", 2]
    assert found["side: b vs a × day: 99 vs 0"][0].predicate == (
        f"gains {estimate:.1f} points more as day goes from 0 to 99 where side is b than where it is a "
        f"(95% interval {lower:.1f} to {upper:.1f})."
    )


def test_a_group_s_sentence_has_its_row_and_gives_way_to_the_same_contrast():
    sample = sample_of(0.5 - 0.3 * IS_B, 0.2 + 0.2 * IS_B, 0.3 + 0 * IS_B)
    shares = named(shares_by_group(sample, FRAME["side"])).assign(column="side")
    fall, rise = findings.of_groups({"shares": shares})
    cells = shares.set_index(["group", "topic"])
    for finding in fall, rise:
        cell = cells.loc["b", finding.topic]
        assert finding.predicate == (
            f"takes {cell['share']:.0%} of a document (95% interval {cell['lower']:.0%} to {cell['upper']:.0%}) "
            f"where side is b, against {cells.loc['a', finding.topic]['share']:.0%} elsewhere."
        )
    contrasts = named(Effects(Covariates("side", FRAME), sample).contrasts())
    assert findings.of_groups({"shares": shares, "contrasts": contrasts}) == []
    adjusted = contrasts.assign(others_equal=True)
    assert findings.of_groups({"shares": shares, "contrasts": adjusted}) == []
    assert findings.of_groups({"shares": shares, "contrasts": adjusted[adjusted["topic"] != rise.topic]}) == [rise]


def test_a_column_has_one_account():
    effects = Effects(Covariates("day + I(day**2)", FRAME), sample_of(0.1 + 0.002 * DAY + 0.4 * bump(60)))
    tables = {"contrasts": named(effects.contrasts()), "curves": named(effects.curves())}
    assert list(findings.in_short(tables)) == ["Effect along day"]
    assert list(findings.in_short(tables | {"trends": tables["curves"]})) == ["Trends along day"]


@pytest.mark.parametrize(("sizes", "n_dots"), [([100, 100, 7], 2), ([10, 10, 7], 3), ([900, 900, 60], 3)])
def test_a_period_of_unusually_few_documents_has_no_dot(sizes, n_dots):
    curve = named(trend(FRAME["day"], sample_of(0.1 + 0.004 * DAY)))
    means = pd.DataFrame({"column": "day", "topic": 0, "middle": [20, 60, 99], "share": 0.3, "size": sizes})
    [panel] = panels({"trends": curve, "shares": means}, "trends")["day"]
    assert len(panel.chart().layers[-1].points) == n_dots
