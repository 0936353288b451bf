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


def matrix_of(formula, frame, new=None):
    """The columns after the intercept, for the training rows or for new ones."""
    matrix, _ = Design.learn(formula, frame).apply(frame if new is None else new)
    return matrix[:, 1:]


def standardized(values):
    return (values - values.mean()) / values.std()


@pytest.mark.parametrize(
    ("name", "values", "period"),
    [
        ("month", range(1, 13), 12),
        ("Birth Month", range(3, 11), 12),
        ("mois", range(1, 13), 12),
        ("hour", np.arange(6, 22, 0.5), 24),
        ("day_of_week", range(7), 7),
        ("week", range(1, 54), 53),
    ],
)
def test_a_cyclic_spline_goes_round_in_the_calendar_s_period(name, values, period):
    frame = pd.DataFrame({name: values})
    formula = f'cc(`{name}`, df=4, constraints="center")'
    matrix = matrix_of(formula, frame)
    assert len(np.unique(matrix.round(6), axis=0)) == len(frame)
    np.testing.assert_allclose(matrix_of(formula, frame, frame + period), matrix, atol=1e-9)


def test_a_cycle_of_dates_is_a_year_and_bounds_set_any_other():
    new = pd.DataFrame({"date": ["2023-03-01", "2031-03-01", "2023-09-01"], "x": [2, 12, 7]})
    for formula in ("cc(date, df=4)", "cc(x, df=4, lower_bound=0, upper_bound=10)"):
        first, a_cycle_later, halfway = matrix_of(formula, FRAME, new)
        np.testing.assert_allclose(a_cycle_later, first, atol=0.01)
        assert np.abs(halfway - first).max() > 0.5


def test_a_repeated_transform_remembers_its_training():
    square = matrix_of("I(center(x) * center(x))", FRAME, FRAME[:1])
    assert square.item() == pytest.approx((FRAME["x"][0] - FRAME["x"].mean()) ** 2)


@pytest.mark.parametrize("names", [("a b", "a-b"), ("a b", "a_b"), ("a b c", "a b"), ("a", "scale"), ("class", "it's")])
def test_each_column_has_its_own_scale_whatever_its_name(names):
    first, second = names
    frame = pd.DataFrame({first: FRAME["x"], second: 100.0 * FRAME["wave"]})
    scaled = standardized(frame).to_numpy()[:3]
    formula = f"scale(`{first}`) + scale(`{second}`) + I(scale(`{first}`) * scale(`{second}`))"
    np.testing.assert_allclose(matrix_of(formula, frame, frame[:3]), np.c_[scaled, scaled.prod(axis=1)])


def test_a_column_is_a_category_only_inside_c():
    design = Design.learn("C(wave, contr.treatment(2)) + x:wave + I(x * (wave > 1))", FRAME)
    columns = pd.DataFrame(design.apply(FRAME)[0], columns=list(design.terms))
    assert columns.shape[1] == 5
    np.testing.assert_allclose(columns["x:wave"], FRAME["x"] * FRAME["wave"])
    np.testing.assert_allclose(columns["I(x * (wave > 1))"], FRAME["x"] * (FRAME["wave"] > 1))


@pytest.mark.parametrize("term", ["scale(log(x))", "poly(log(x), 2)", "bs(1 / x, df=4)", "cr(center(log(x)), df=3)"])
def test_a_row_that_isn_t_finite_spoils_no_other(term):
    frame = FRAME.assign(x=FRAME["x"].mask(FRAME.index == 0, 0))
    matrix = matrix_of(term, frame)
    assert np.isnan(matrix[0]).all()
    np.testing.assert_allclose(matrix[1:], matrix_of(term, FRAME[1:]))
    assert np.isnan(matrix_of(term, frame, frame[:1])).all()


@pytest.mark.parametrize("curve", ["bs(x / wave, df=4)", "cr(x / wave, df=3)", "poly(x / wave, 2)"])
def test_a_curve_is_level_beyond_the_range_of_its_own_argument(curve):
    highest = (FRAME["x"] / FRAME["wave"]).max()
    new = pd.DataFrame({"x": [highest, 500, 4, 400], "wave": [1, 1, 2, 200]})
    matrix = matrix_of(f"x + {curve}", FRAME, new)
    np.testing.assert_allclose(matrix[:, 0], new["x"])
    np.testing.assert_allclose(matrix[0, 1:], matrix[1, 1:])
    np.testing.assert_allclose(matrix[2, 1:], matrix[3, 1:])


@pytest.mark.parametrize("dtype", [object, "category"])
def test_categories_that_differ_only_in_spelling_are_one(dtype):
    frame = pd.DataFrame({"side": pd.Series(["Café", "Café", "CAFE\u0301 ", "Left wing", "left  wing"], dtype=dtype)})
    formula = "C(side, contr.treatment('LEFT WING')) + I(side == 'café')"
    assert Design.learn(formula, frame).levels == {"side": ["Left wing", "Café"]}
    new = pd.DataFrame({"side": ["café", "LEFT wing"]})
    assert matrix_of(formula, frame, new).tolist() == [[1, 1], [0, 0]]


def test_a_design_from_before_versions_answers_as_it_did():
    saved = {
        "formula": "side + scale(`a b`) + scale(`a-b`) + poly(x, 1, raw=True)",
        "levels": {"side": ["Red", "red"]},
        "ranges": {"a b": [0, 9], "a-b": [0, 9], "x": [0, 5]},
        "dates": [],
        "state": {"scale(a_b)": {"ddof": 1, "center": 1.0, "scale": 2.0}, "poly(x, 1, raw=True)": {}},
        "terms": dict.fromkeys("12345"),
    }
    matrix, _ = Design(**saved).apply(pd.DataFrame({"side": ["red", "RED"], "a b": 3, "a-b": 5, "x": 8}))
    np.testing.assert_array_equal(matrix, [[1, 1, 1, 2, 5], [np.nan] * 5])


def test_a_design_from_before_versions_finds_its_categories_that_are_dates_now():
    terms = {"Intercept": "1", "wave[T.05mar2024]": "wave"}
    design = Design("wave", {"wave": ["02jan2024", "05mar2024"]}, {}, [], terms=terms)
    matrix, fault = design.apply(pd.DataFrame({"wave": ["05mar2024", "02jan2024"]}))
    assert (matrix.tolist(), fault) == ([[1, 1], [1, 0]], None)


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
        ("bs(x, df=4, extrapolation='\"]')", "doesn't fit the data"),
        ("bs(`party name`, df=4)", "needs numbers"),
        ("scale(log(-x))", r"log\(-x\) isn't finite in any row"),
        ("x + x**2", r"write I\(x\*\*2\)"),
        ("wave * (x + log(x)^3)", r"write I\(log\(x\)\*\*3\)"),
        ("x + x:x", r"write I\(x\*\*2\)"),
        ("x * `x`", r"write I\(x\*\*2\)"),
        ("x - wave", r"write I\(... - wave\)"),
        ("cc(x, df=4)", "where its cycle starts"),
        ("cc(wave, df=2, lower_bound=1)", "where its cycle starts"),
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
