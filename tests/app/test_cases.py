"""Files as people really export them, through the whole command line. In the dated ones, the topic of pay rises."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from mmreg.estimator.storage import load

FILES = Path(__file__).parents[1] / "data" / "files"
CODED = "model.n_components=5 regularizer=[labels,neighbors] regularizer.labels.column=code"


@pytest.fixture
def case(mmreg):
    def run(name, settings="", **options):
        shutil.copy(FILES / name, name)
        return mmreg(
            f"model.n_components=3 model.n_sweeps=40 evaluation.folds=0 data.path={name} {settings}", **options
        )

    return run


def topic_of(word):
    return load("out/model.npz").word_topics(word)["topic"][0]


def test_a_document_without_a_row_of_metadata_is_refused(case):
    refused = case("join_texts.csv", f"data.metadata={FILES / 'join_teams.csv'} data.keep=team", status=1)
    assert "no row with the id '3'" in refused.err


def test_spellings_are_one_class_and_none_is_a_class(case):
    classes = case("class_codes.csv", CODED).table("classes", na_filter=False)
    assert classes.set_index("class")["documents"].to_dict() == {"Billing": 30, "Delivery": 30, "None": 30}


def test_minus_one_is_uncoded_in_the_fit_and_in_its_score(case):
    run = case("labels_minus1.csv", f"{CODED} evaluation.folds=2")
    assert run.table("classes").set_index("class")["documents"].to_dict() == {0: 50, 1: 50, 2: 50}
    assert run.metrics["labels_held_out"] == 15


def test_a_row_with_no_known_word_has_no_topic_or_class_in_any_table(case, mmreg):
    run = case("non_answers.csv", "regularizer=seeds 'regularizer.seeds.components={pay: [salary, wage]}'")
    answers = pd.read_csv("non_answers.csv", na_filter=False)
    is_blank = answers["text"].isin(["N/A", "No comment", "Don't know"])
    assert (run.cells("documents")["topic"] == "").equals(is_blank)
    mmreg("task=rename load=out 'names={pay: money}'", None)
    assert run.cells("documents")["topic_name"][is_blank].eq("").all()
    assert "money" in set(run.cells("documents")["topic_name"])

    codes = answers["text"].str.lower().str.contains("wage").map({True: "pay", False: "other"})
    answers.assign(code=codes.where(~is_blank & (answers.index < 30))).to_csv("coded.csv", index=False)
    run = case("non_answers.csv", f"{CODED} data.path=coded.csv")
    scored = mmreg("task=predict load=out data.path=non_answers.csv", "new")
    for table in run.cells("documents"), scored.cells("predictions"):
        for column in ("topic", "topic_name", "class", "class_probability"):
            assert (table[column] == "").equals(is_blank), column
    assert run.table("classes")["documents"].sum() == (~is_blank).sum()
    assert '"nan"' not in Path("out/report.html").read_text()


def test_five_ways_to_write_a_date_give_one_trend(case):
    trends = case("dates.csv", "data.by=[twitter,gforms_est,whatsapp,stata,iso]").table("trends")
    of_pay = trends[trends["topic"] == topic_of("wage")]
    assert of_pay["column"].nunique() == 5
    assert (of_pay.groupby("column")["estimate"].agg(lambda curve: curve.iloc[-1] - curve.iloc[0]) > 0.4).all()
    assert of_pay["differs"].all()


def test_unix_times_go_by_month(case):
    run = case("reddit.jsonl", "data.text=body data.by=created_utc data.period=month")
    groups = run.cells("shares")["group"].unique()
    assert [group[:7] for group in groups] == [f"2024-{month:02}" for month in range(1, 13)]


def test_instants_amounts_and_powers(case):
    run = case("amounts_and_zones.csv", "'data.where=sent < 2024-03-01T23:45:00+00:00' data.by=spend")
    assert len(run.table("documents")) == 60
    assert run.table("trends")["differs"].any()
    assert "I(x**2)" in case("amounts_and_zones.csv", "'data.formula=x + x**2'", status=1).err


def test_a_qualtrics_export_loses_its_further_headers(case):
    run = case("qualtrics.csv", "data.text=Q1 data.by=[StartDate,Q2]")
    assert len(run.table("documents")) == 120
    assert set(run.table("trends")["column"]) == {"StartDate", "Q2"}


def test_nested_json_mail_and_stata(case):
    assert len(case("tweets.json", "data.text=tweet.full_text").table("documents")) == 120
    assert case("html_mail.csv").table("documents")["tokens"].sum() == 540
    kept = case("survey.dta", "data.keep=age").table("documents")["age"]
    assert kept.tolist() == pd.read_stata(FILES / "survey.dta")["age"].tolist()


def test_vectors_as_numpy_prints_them(case):
    case("emb_numpy.csv", "regularizer=neighbors data.embeddings=embedding")
    indexes = load("out/model.npz").fitted_regularizers()["neighbors"].indexes_
    assert list(indexes) == ["embeddings"]


def test_phrases_and_turkish(case, mmreg):
    case("phrases.txt", "tokenizer.phrases=true")
    words = {word.replace("_", " ") for word in load("out/model.npz").vocabulary_}
    assert {"cost of living", "point of sale", "natural language processing"} <= words
    Path("turkish.txt").write_text("Işık ışık IŞIK\nİstanbul istanbul\n", encoding="utf-8")
    turkish = "tokenizer.stop_words=turkish tokenizer.stem=turkish tokenizer.min_df=1"
    mmreg(f"model.n_components=2 model.n_sweeps=20 evaluation.folds=0 data.path=turkish.txt {turkish}")
    assert len(load("out/model.npz").vocabulary_) == 2
