"""What a file's cells mean: dates, amounts, codes, categories and missing values, alone and in `data.where`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg.app.columns import column, matching_rows
from mmreg.data.categories import key, respell, unify
from mmreg.data.column_types import natural_order
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError

FILES = Path(__file__).parent / "files"


def corpus_of(**columns):
    frame = pd.DataFrame(columns, dtype=object)
    return Corpus([f"d{row}" for row in frame.index], [""] * len(frame), columns=frame)


def values(cells, name="x", **options):
    return corpus_of(**{name: cells}).values(cells, name, **options)


def values_in(file, name, **options):
    corpus = CorpusFile(path=FILES / file, **options).read()
    return corpus.values(column(corpus, name, "data.by"), name)


@pytest.mark.parametrize("style", ["twitter", "gforms_est", "whatsapp", "stata"])
def test_every_style_gives_the_same_days(style):
    assert values_in("dates.csv", style).dt.normalize().tolist() == values_in("dates.csv", "iso").tolist()


def test_unix_times_are_dates():
    days = values_in("reddit.jsonl", "created_utc", text="body").dt.normalize()
    assert days.tolist() == values_in("dates.csv", "iso").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "Wed, 31 Jan 2024 13:54:00 +0100",
        "Wed Jan 31 2024 13:54:00 GMT+0100 (Central European Standard Time)",
        "Wed Jan 31 13:54:00 CST 2024",
        "2024/01/31 1:54:00 p.m. GMT+5:30",
        "2024-01-31 13:54:00 +0000 UTC",
        "2024-01-31T13:54:00.000Z",
        "January 31st, 2024 at 1:54 PM",
        "1/31/24, 1:54\u202fPM",
        "31.01.24, 13:54",
        "31-JAN-24 13:54",
        "31JAN2024:13:54:00",
        "31/Jan/2024:13:54:00 -0700",
        "2024年1月31日 13:54",
        "2024년 1월 31일 13:54",
        "2024年1月31日13時54分",
        "2024. 1. 31. 13:54",
        "31. 1. 2024 13:54",
        "31. Januar 2024 um 13:54",
        "31 janv. 2024 à 13:54",
        "31 de enero de 2024, 13:54",
        "31 января 2024 г., 13:54",
        "[31/01/2024, 13:54:00]",
        "31.1.2024 13.54.00",
        "20240131T135400Z",
        "2024-01-31T13:54:00+01:00[Europe/Paris]",
        "2024-01-31 13:54:00 America/New_York",
        "1706709240",
        "1706709240000",
        "1706709240000000",
        "45322.5791666667",
    ],
)
def test_one_moment_in_many_styles(cell):
    assert values([cell, "NA"], "StartDate").tolist() == [pd.Timestamp("2024-01-31 13:54"), pd.NaT]


def test_a_day_first_column_leaves_year_first_dates_alone():
    assert values(["13/02/2024", "01/02/2024", "2024/01/02 1:54 PM"]).dt.month.tolist() == [2, 2, 1]


def test_large_numbers_are_dates_only_by_name_or_on_request():
    assert values(["1706709240"], "revenue").tolist() == [1706709240]
    assert values(["1706709240"], "t", dated=True).dt.year.tolist() == [2024]
    assert values(["20240131"], "day").tolist() == [pd.Timestamp("2024-01-31")]
    assert values(["1706659200000", "1706745600000"], "wave").dt.day.tolist() == [31, 1]
    assert values(["1200000000", "1500000000"], "revenue").tolist() == [1.2e9, 1.5e9]
    assert values(["45322"], "created_at").tolist() == [pd.Timestamp("2024-01-31")]
    assert values(["35000", "41000"], "response_time").tolist() == [35000, 41000]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$900", "$1,011", "-$5", "($1,200)", "N/A"], [900, 1011, -5, -1200, np.nan]),
        (["1.200,50 €", "900 €", "1.200 €"], [1200.5, 900, 1200]),
        (["€1,200", "€900"], [1200, 900]),
        (["₹1,20,000", "₹900"], [120000, 900]),
        (["１２００．５", "3"], [1200.5, 3]),
        (["45%", "7.5 %", "None"], [45, 7.5, np.nan]),
        (["(1,200.50)", "7-", "3"], [-1200.5, -7, 3]),
        (["Rs. 1,200.50", "Rs. 50"], [1200.5, 50]),
        (["3.5", "3.50", "2.99"], [3.5, 3.5, 2.99]),
    ],
)
def test_amounts_are_numbers(cells, expected):
    np.testing.assert_array_equal(values(cells), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€5"], "another unit"),
        (["1.200 €", "900 €"], "could be 1.2 or 1200"),
        (["1,200", "900"], "could be 1200 or 1.2"),
        ([*map(str, range(20)), "about 5"], r"not in 1 row\(s\), such as 'about 5'"),
        (["1/2/24", "3/4/24"], "day or the month"),
        (["24/01/13", "24/02/15"], "day or the year"),
    ],
)
def test_ambiguous_values_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        values(cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("python", ["3.9", "3.10", "3.11"]),
        ("appVersion", ["2.1", "2.2", "3.0"]),
        ("app", ["1.2.10", "1.2.11", "1.13.12"]),
        ("ZIP Code", ["90210", "10001", "60614"]),
        ("item", ["(1)", "(2)"]),
        ("school", [*map(str, range(20)), "other"] * 3),
        ("place", ["02134", "10001"]),
        ("user", ["1234567890123456705", "1234567890123456706"]),
    ],
)
def test_versions_and_codes_are_not_quantities(name, cells):
    assert values(cells, name).tolist() == cells


def test_versions_have_their_own_order():
    assert natural_order(["3.10", "3.9", "3.1"]) == ["3.1", "3.9", "3.10"]


def test_spellings_of_one_value_become_the_commonest():
    spellings = ["cafe\u0301  bar", "Café bar", " Café bar", "CAFÉ\xa0BAR.", "Ｃafé bar\u200b"]
    assert unify([*spellings, "cafe bar", None, 1]) == [*["Café bar"] * 5, "cafe bar", None, 1]
    assert key("İZMİR") == key("izmir")
    assert respell(["billing ", "Other", "b", "B"], ["Billing", "B", "b"]) == ["Billing", "Other", "b", "B"]


def test_typographic_signs_and_padding_make_no_other_group():
    cells = ["don't know", "don’t know", "18-24", "18–24", "pay", "pay\0"]
    assert values(cells).tolist() == ["don't know"] * 2 + ["18-24"] * 2 + ["pay"] * 2


def test_none_is_a_class_and_billing_is_one():
    counts = values_in("class_codes.csv", "code").value_counts()
    assert {key(name): count for name, count in counts.items()} == {"billing": 9, "delivery": 9, "none": 9}


@pytest.mark.parametrize(
    ("cells", "beside", "expected"),
    [
        (["pay", "NA", "none", ""], "1234", ["pay", "NA", "none", None]),
        (["pay", "nan", "<NA>", "NULL"], "1234", ["pay", None, None, None]),
        (["1", "NA", "None", "2"], "1234", ["1", None, None, "2"]),
        (["TRUE", "NA", "FALSE", "TRUE"], "1234", ["TRUE", None, "FALSE", "TRUE"]),
        (["pay", "NA", "NA", "NA"], ["1", "NA", "3", "4"], ["pay", None, None, None]),
        (["EU", "NA", "NA", "NA"], ["1", "NA", "3", "4"], ["EU", "NA", "NA", "NA"]),
    ],
)
def test_the_column_and_its_file_decide_what_is_missing(cells, beside, expected):
    assert corpus_of(code=cells, age=list(beside)).classes(cells, "code") == expected


def test_na_in_most_rows_could_be_a_class_or_none():
    cells = ["pay", "boss", "NA", "NA", "NA"]
    with pytest.raises(InputError, match="3 of the 5 rows of 'code' hold 'NA'"):
        corpus_of(code=cells).classes(cells, "code")


TABLE = corpus_of(
    user=["1234567890123456705", "1234567890123456706", "1234567890123456707", ""],
    ver=["3.1", "3.10", "3.9", ""],
    price=["3.1", "3.10", "3.99", ""],
    agent=["007", "7", "8", ""],
    spend=["$900", "$1,011", "$5", ""],
    team=["Billing", "billing ", "NA", ""],
    day=["31/01/2024 15:30", "01/02/2024", "31/12/2023", ""],
    unix=["1706715000", "1706745600", "1703980800", ""],
    sent=["2024-03-01T23:30:00Z", "2024-03-02T00:30:00+01:00", "2024/03/01 6:50:00 PM EST", ""],
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("user == 1234567890123456705", [0]),
        ("user > 1234567890123456705", [1, 2]),
        ("ver == 3.10", [1]),
        ("ver >= 3.9", [1, 2]),
        ("price == 3.10", [0, 1]),
        ("agent == 007", [0]),
        ("spend > 900", [1]),
        ("spend >= $900", [0, 1]),
        ("team == BILLING", [0, 1]),
        ("team == NA", [2]),
        ("team != billing", [2, 3]),
        ("id == D1", []),
        ("day <= 2024-01-31", [0, 2]),
        ("day == 2024", [0, 1]),
        ("day != 2024-02", [0, 2, 3]),
        ("day == 01/02/2024", [1]),
        ("unix == 2024-01-31", [0]),
        ("unix > 1706715000", [1]),
        ("sent < 2024-03-01T23:45:00+00:00", [0, 1]),
        ("sent == 2024-03-01T18:30-05:00", [0, 1]),
        ("sent == 2024-03-01", [0, 2]),
    ],
)
def test_a_filter_compares_what_the_values_mean(where, rows):
    assert np.flatnonzero(matching_rows(TABLE, where)).tolist() == rows


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("day < 2024-01-31T12:00Z", "Leave the zone out"),
        ("day < 1/2/2024", "write them like 2024-01-31"),
        ("day < 01/02/2024", "write them like 2024-01-31"),
        ("price < 2024-01-31", "aren't dates"),
    ],
)
def test_a_filter_that_could_mean_two_things_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        matching_rows(TABLE, where)


def test_each_name_reads_the_files_column_of_that_name(tmp_path):
    (tmp_path / "a.csv").write_text("id,Respondent,text,Body,label,Stars\n1,r,t,b,l,5\n")
    corpus = CorpusFile(path=tmp_path / "a.csv", id="respondent", text="body", target="stars").read()
    assert (corpus.id_column, corpus.text_column, corpus.target_column) == ("Respondent", "Body", "Stars")
    names = ["id", "respondent", "text", "body", "label", "stars"]
    assert [column(corpus, name, "data.keep")[0] for name in names] == list("1rtbl5")
    corpus = CorpusFile(path=tmp_path / "a.csv", id=None, target=None).read()
    assert (corpus.id_column, corpus.target_column) == (None, None)
