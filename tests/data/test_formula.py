import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from mmreg import InputError
from mmreg.data.column_types import as_dates, as_years, natural_order, typed
from mmreg.data.formula import Design, Formula

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": RANDOM.uniform(1, 9, 60),
        "party name": RANDOM.choice(["red", "blue", "=odd"], 60),
        "wave": RANDOM.integers(1, 4, 60),
        "date": pd.date_range("2023-01-01", periods=60, freq="5D").strftime("%Y-%m-%d"),
    }
)
RICH = "`party name` * log(x) + C(wave, contr.treatment(2)) + bs(date, df=4) + poly(x, 2) + I(x > 5)"


def test_categories_interactions_and_splines_are_the_textbook_columns():
    design = Design.learn("C(wave) * x + bs(date, df=5)", FRAME)
    columns = pd.DataFrame(design.apply(FRAME)[0], columns=list(design.terms))
    np.testing.assert_array_equal(columns["C(wave)[T.3]"], FRAME["wave"] == 3)
    np.testing.assert_allclose(columns["C(wave)[T.2]:x"], (FRAME["wave"] == 2) * FRAME["x"])
    days = np.arange(60.0)
    basis = BSpline.design_matrix(days, [0] * 4 + [59 / 3, 118 / 3] + [59] * 4, 3).toarray()
    np.testing.assert_allclose(columns.filter(like="bs("), basis[:, 1:], atol=1e-9)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.integers(0, 59), min_size=1, max_size=5))
def test_a_row_is_the_same_in_any_batch(rows):
    design = Design.learn(RICH, FRAME)
    np.testing.assert_allclose(design.apply(FRAME.iloc[rows])[0], design.apply(FRAME)[0][rows])


def test_rows_that_can_t_be_used_are_counted_by_cause():
    design = Design.learn("`party name` + log(x)", FRAME)
    matrix, reason = design.apply(pd.DataFrame({"party name": ["red", "green", " ", "red"], "x": [1, 2, 3, 0]}))
    assert np.isnan(matrix).all(axis=1).tolist() == [False, True, True, True]
    for part in "3 of 4 rows", "missing in 1", "unseen category in 1, such as 'green'", "isn't finite in 1":
        assert part in reason


@pytest.mark.parametrize(
    "template",
    [
        "I(open({path}, 'w'))",
        "x + {{__import__('os').mkdir({path})}}",
        "I(x.to_csv({path}))",
        "I(np.save({path}, x))",
        "I([open({path}, 'w') for _ in x])",
        "I((lambda: x)())",
        "bs(x, df=4, extrapolation='\"]')",
        "bs(x, df=4, _state=x)",
        "I(x + 9**9**9)",
        "bs(x, df=1000000)",
    ],
)
def test_a_formula_runs_no_code(template, tmp_path):
    with pytest.raises(InputError, match="A formula can't have"):
        Design.learn(template.format(path=json.dumps(str(tmp_path / "made"))), FRAME)
    assert not list(Path(tmp_path).iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x +* wave", "Can't read the formula"),
        ("bs(x, df=", "Can't read the formula"),
        ("party name", "backticks"),
        ("share ~ x", "one side"),
        ("0 + x", "keep its intercept"),
        ("y", "needs one column 'y'"),
        ("log(`party name`)", "doesn't fit the data"),
    ],
)
def test_a_bad_formula_says_why(formula, message):
    with pytest.raises(InputError, match=message):
        Design.learn(formula, FRAME)


def test_a_typo_doesn_t_turn_numbers_into_categories():
    with pytest.raises(InputError, match=r"not in 1 row.*'4o'"):
        Design.learn("age", pd.DataFrame({"age": ["31", "52", "4o", "27"]}))
    assert Formula.parse("~ a:b + C(c)").columns == ["c", "a", "b"]


@pytest.mark.parametrize(
    "written",
    [
        ["2023-01-31", "2023-02-01"],
        ["31/01/2023", "01/02/2023"],
        ["1/31/2023", "2/1/2023"],
        ["31.1.2023", "1.2.2023"],
        ["Jan 31, 2023", "1 February 2023"],
        ["2023-01-31T23:30:00-05:00", "2023-02-01T00:10:00Z"],
    ],
)
def test_dates_as_people_write_them(written):
    dates = typed(pd.Series([*written, None], name="when"))
    assert as_dates(as_years(dates[:2])) == ["2023-01-31", "2023-02-01"]
    assert pd.isna(dates[2])


def test_doubtful_dates_are_refused():
    with pytest.raises(InputError, match="day or the month"):
        typed(pd.Series(["01/02/2023", "03/04/2023"]))
    with pytest.raises(InputError, match="'2023-02-30'"):
        typed(pd.Series(["2023-02-28", "2023-02-30", "2023-03-01"]))


@pytest.mark.parametrize(
    "ordered", [["-3", "1.25", "1.5", "10"], ["Week 2", "week 10"], ["Jan", "Feb", "Apr"], ["monday", "friday"]]
)
def test_natural_order(ordered):
    assert natural_order(reversed(ordered)) == ordered
