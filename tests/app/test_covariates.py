import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.image import imread

from mmreg import MmregWarning, load
from mmreg.app.pyfunc import _load_pyfunc
from mmreg.app.report.pictures import drawing
from mmreg.app.report.shares import draw as draw_shares
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.shares import shares_by_group

SHORT = "model.n_components=2 model.n_sweeps=40 evaluation.folds=0"


@pytest.fixture(autouse=True)
def cases(workplace):
    shutil.copytree(Path(__file__).parent / "files", ".", dirs_exist_ok=True)


@pytest.fixture
def only_svg(monkeypatch):
    """Drawing is most of a tiny run's time."""
    monkeypatch.setattr("mmreg.app.report.pictures.PICTURE_FORMATS", ["svg"])


def parcel_rows(run, name):
    words = run.table("topic_words").query("word == 'parcel'")
    return run.table(name).query(f"topic == {words['topic'][words['probability'].idxmax()]}")


@pytest.mark.pictures
def test_dates_get_periods_and_a_trend_in_fit_and_predict(mmreg, only_svg):
    run = mmreg(f"{SHORT} data.path=dates.csv data.by=date")
    curve = parcel_rows(run, "trends")
    assert curve["estimate"].iloc[0] < 0.15 < 0.85 < curve["estimate"].iloc[-1]
    assert f"{curve['name'].iloc[0]} rises from" in run.out
    quarters = [f"{year}Q{quarter}" for year in (2023, 2024) for quarter in (1, 2, 3, 4)]
    assert parcel_rows(run, "shares")["group"].tolist() == quarters
    assert all(quarters[-1] in Path("out", name).read_text() for name in ("shares.svg", "report.html"))
    Path("out/shares.png").touch()  # a rename draws again only what has one
    mmreg("task=rename load=out 'names={0: first}'", None)
    assert all(text in Path("out/shares.svg").read_text() for text in (quarters[-1], ">first"))
    assert "parcel" in parcel_rows(run, "period_words")["top_words"].iloc[-1]
    assert "Topic share along date" in Path("out/trends.svg").read_text()

    line = "task=predict load=out data.path=dates.csv data.by=date data.period=year"
    new = mmreg(f"{line} data.formula=date batch_size=50", "new")
    shares = new.table("shares")
    model = load("out/model.npz")
    frame = pd.read_csv("dates.csv")
    in_python = model.topic_shares(frame["date"].str[:4], X=frame["text"])
    np.testing.assert_allclose(shares[["share", "lower", "upper"]], in_python[["share", "lower", "upper"]])
    slopes = new.table("effects").query("term == 'date'").set_index("topic")
    assert slopes["lower"][curve["topic"].iloc[0]] > 0.3
    Path("out/shares.png").unlink()
    assert "would mix" in mmreg(line, status=1).err


@pytest.mark.pictures
def test_months_are_in_order_and_authors_count_under_each(mmreg, only_svg):
    assert mmreg(f"{SHORT} data.path=months.csv data.by=month").table("shares")["group"].unique().tolist() == [
        *range(1, 13)
    ]
    sizes = mmreg(f"{SHORT} data.path=authors.jsonl data.by=authors").table("shares").groupby("group")["size"].first()
    assert sizes.to_dict() == pd.read_json("authors.jsonl", lines=True)["authors"].explode().value_counts().to_dict()
    assert not list(Path("out").glob("trends.*"))


def test_shares_csv_has_the_groups_that_the_report_shows(mmreg):
    columns = {
        "shop": [*map(str, range(39)), "NA"] * 3,
        "tags": ["a; b", "a", "b"] * 40,
        "dose": ["0.50", "1.0", "2"] * 40,
        "day": ["01/02/2024", "03/02/2024", "04/05/2024"] * 40,
    }
    pd.read_csv("dates.csv").assign(**columns).to_csv("dates.csv", index=False)

    def sizes(table):
        return {name: rows.set_index("group")["size"].astype(int).to_dict() for name, rows in table.groupby("column")}

    run = mmreg(f"{SHORT} data.path=dates.csv data.by=[shop,tags]")
    grouped = sizes(run.cells("shares"))
    assert (grouped["tags"], grouped["shop"]["0 to 4"]) == ({"a": 80, "b": 80}, 15)
    assert "shop leave out 3 of 120" in run.out
    assert not Path("out/grouped_shares.csv").exists()
    line = f"{SHORT} data.path=dates.csv data.by=[shop,tags,dose,day]"
    assert "set data.period=none" in mmreg(line, status=1).err
    written = {name: Counter(cells) for name, cells in columns.items()}
    assert sizes(mmreg(f"{line} data.period=none").cells("shares")) == written


@pytest.mark.pictures
def test_dmr_writes_effects_that_follow_a_rename(mmreg):
    frame = pd.read_csv("dates.csv").assign(half=np.repeat(["<i>early", "=late"], 60), x=np.arange(120) % 7)
    frame.assign(author=np.arange(120) % 20).to_csv("dates.csv", index=False)
    run = mmreg(f"{SHORT} model=dmr data.path=dates.csv 'data.formula=half + x' data.cluster_by=author data.by=half")
    assert "Warning" not in run.out.replace("Warning: The run was too short", "")
    [method] = {*run.table("effects")["method"], *run.table("shares")["method"]}
    assert method.startswith("unshrunk shares, cross-fitted in 5 folds; 120 rows in ")
    contrast = parcel_rows(run, "contrasts").iloc[0]
    sentence = f"takes {100 * contrast['estimate']:.1f} points more of a document where half is =late than where it is "
    assert f"{sentence}&lt;i&gt;early" in Path("out/report.html").read_text()

    n_shapes = Path("out/curves.svg").read_text().count("<path")
    mmreg(f"task=rename load=out 'names={{{contrast['topic']}: post}}'", None)
    assert Path("out/curves.svg").read_text().count("<path") == n_shapes
    for name in "effects", "contrasts", "curves", "topic_words":
        assert set(parcel_rows(run, name)["name"]) == {"post"}
    for name in "contrasts.svg", "curves.svg", "report.html":
        assert contrast["name"] not in (text := Path("out", name).read_text())
        assert ">post" in text

    expected = load("out/model.npz").transform(frame["text"], covariates=frame)[:, contrast["topic"]]
    found = mmreg("task=predict load=out data.path=dates.csv batch_size=50", "new").table("predictions")
    np.testing.assert_allclose(found["share: post"], expected)
    np.testing.assert_allclose(_load_pyfunc("out/model.npz").predict(frame)["share: post"], expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("'data.formula=month +'", "Can't read the formula"),
        ("data.formula=year", "data.formula"),
        ("'data.formula=month + I(2 * month)'", "collinear"),
        ("data.cluster_by=month", "doesn't apply"),
        ("data.period=year", "doesn't apply"),
        ("data.by=month data.period=week", "must be a width"),
        ("data.path=dates.csv data.by=date data.period=0.5", "whole years"),
        ("data.formula=month data.cross_fit=1", "at least 2"),
        ("model=dmr", "needs covariates"),
    ],
)
def test_mistakes_are_refused_before_the_fit(mmreg, line, message):
    assert message in mmreg(f"{SHORT} data.path=months.csv {line}", status=1).err
    assert not Path("out/model.npz").exists()


@pytest.mark.pictures
def test_pictures_use_an_installed_font_that_has_the_script(monkeypatch):
    def draw(*fonts):
        monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: fonts)
        with drawing(Path("plot.png"), 2, 1) as figure:
            figure.suptitle("电 battery")
        return Path("plot.pdf").read_bytes()

    with pytest.warns(MmregWarning, match="No installed font has 电"):
        draw()
    font = FontBuilder(1000)
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((900, 0)), pen.lineTo((0, 900)), pen.closePath()
    font.setupGlyphOrder(names := [".notdef", "dian"])
    font.setupCharacterMap({ord("电"): "dian"})
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "OneSign", "styleName": "Regular", "psName": "OneSign"})
    font.setupOS2(), font.setupPost(), font.save(path := str(Path("one.ttf").absolute()))
    assert b"OneSign" in draw(path)


def test_a_column_in_by_and_in_the_formula_has_one_answer(mmreg):
    pd.read_csv("dates.csv").assign(late=np.repeat([0, 1], 60), shop=np.arange(120) % 30).to_csv("dates.csv")
    run = mmreg(f"{SHORT} data.path=dates.csv data.by=late data.formula=late data.cluster_by=shop")
    by_group = run.table("shares").query("group == 1")[["difference", "difference_lower", "p_value"]]
    np.testing.assert_allclose(by_group, run.table("contrasts")[["estimate", "lower", "p_adjusted"]], atol=1e-6)

    run = mmreg(f"{SHORT} data.path=dates.csv data.by=date 'data.formula=\"shop + bs(date, df=4)\"'")
    pd.testing.assert_frame_equal(
        run.table("trends"), run.table("curves").query("column == 'date'").reset_index(drop=True)
    )
    assert ("Trends along date" in run.out, "Effect along date" in run.out) == (True, False)


def test_the_picture_of_shares_cuts_off_no_name_or_legend(monkeypatch):
    monkeypatch.setattr("mmreg.app.report.pictures.PICTURE_FORMATS", ["png"])
    sample = Sample.of(np.random.default_rng(0).dirichlet([1, 1], 40))
    table = shares_by_group(sample, pd.Series(["a", "b"] * 20)).assign(column="side", name="WARM WOOL, " * 4)
    draw_shares({"shares": table}, "shares", Path("shares.png"))
    pixels = imread("shares.png")
    assert pixels.std() > 0
    assert (pixels[:, [0, -1]] == 1).all()
