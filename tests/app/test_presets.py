"""preset=themes and preset=communities, and the column of texts that every command finds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from mmreg import load
from mmreg.data.encoder import suitable, suitable_encoder
from mmreg.data.readers import CorpusFile
from mmreg.errors import InputError

THEMES = "preset=themes model.n_sweeps=30"
ENGLISH = ["my card has not arrived yet", "how do I change my address", "the app logs me out all the time"]
SWEDISH = ["mitt kort har inte kommit ännu", "hur ändrar jag min adress hos er", "appen loggar ut mig hela tiden"]


class HashedWords:
    def encode(self, texts):
        return HashingVectorizer(n_features=64).transform(texts).toarray().astype(np.float32)


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the hub, and lists the pins by which texts were encoded."""
    used = []

    def encode(texts, encoder, download):
        used.append(encoder)
        return HashedWords().encode(texts)

    monkeypatch.setattr("mmreg.regularizers.neighbors.pin_encoder", lambda name: name.removesuffix("@1") + "@1")
    monkeypatch.setattr("mmreg.regularizers.neighbors.open_encoder", lambda pin: pin)
    monkeypatch.setattr("mmreg.regularizers.neighbors.encode", encode)
    return used


def test_themes_go_from_a_raw_file_to_a_model_that_keeps_its_encoder_and_column(mmreg, reviews, hub):
    reviews.rename(columns={"text": "Message"}).to_csv("tickets.csv", index=False)
    run = mmreg(f"{THEMES} data.path=tickets.csv")
    assert suitable.ENGLISH in run.out
    assert "'Message'" in run.out
    assert suitable.ENGLISH in (run.folder / "report.html").read_text()
    assert "perplexity" not in run.metrics
    assert load("out/model.npz").partitions_ == 1
    pd.DataFrame({"Message": SWEDISH, "Reply": ENGLISH}).to_csv("new.csv", index=False)
    assert len(mmreg("task=predict load=out data.path=new.csv", "scored").table("predictions")) == 3
    assert set(hub) == {f"{suitable.ENGLISH}@1"}


def test_without_an_encoder_themes_go_by_words_and_say_so(mmreg, monkeypatch):
    monkeypatch.setattr("mmreg.data.encoder.find_spec", lambda name: None)
    run = mmreg(f"{THEMES} data.path=reviews.csv")
    said = " ".join((run.out + run.err).split())
    assert "by their words alone" in said
    assert "less accurate" in said
    assert "mmreg[embed]" in said
    assert len(mmreg("task=update load=out data.path=reviews.csv", "later").table("documents")) == 200


def test_counts_go_by_words_and_say_so(mmreg):
    counts = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((20, 6))))
    pd.DataFrame(counts).add_prefix("word").to_csv("counts.csv", index=False)
    run = mmreg(f"{THEMES} data.path=counts.csv data.format=counts")
    assert "this data has only counts" in " ".join(run.out.split())
    assert len(run.table("topics")) == 3


def test_every_setting_of_a_preset_can_be_overridden(mmreg):
    run = mmreg(f"{THEMES} model=slda 'regularizer=[word,doc]' model.n_components=3 evaluation.folds=1")
    model = load("out/model.npz")
    assert (model.name, model.n_components_) == ("slda", 3)
    assert [each.name for each in model.regularizers] == ["word", "doc"]
    assert "mse" in run.metrics


def test_communities_are_found_with_no_settings(mmreg):
    pairs = [(a, b) for a in range(36) for b in range(a) if a // 12 == b // 12] + [(0, 12), (13, 24)]
    pd.DataFrame(pairs).to_csv("edges.tsv", sep="\t", header=False, index=False)
    run = mmreg("preset=communities data.path=edges.tsv model.n_sweeps=30")
    assert run.table("roles")["nodes"].tolist() == [12, 12, 12]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([*ENGLISH * 30, "", "12345", SWEDISH[0]], suitable.ENGLISH),
        (SWEDISH * 30, suitable.MULTILINGUAL),
        (ENGLISH * 27 + SWEDISH * 3, suitable.MULTILINGUAL),
        (["zu teuer", "Karte gesperrt", "sehr gut", "zu langsam"] * 10, suitable.MULTILINGUAL),
    ],
)
def test_the_encoder_suits_the_languages(texts, expected):
    assert suitable_encoder(texts) == expected


def tickets(**columns):
    rows = range(30)
    others = {
        "Ticket": [f"T-{row}" for row in rows],
        "Customer": [f"Ada B{'a' * row} Lee" for row in rows],
        "Opened": [f"{row + 1} March 2024 10:00" for row in rows],
        "Queue": ["cards and payments", "all other things"] * 15,
    }
    return pd.DataFrame(others | columns)


MESSAGES = [f"{ENGLISH[row % 3]} since day {row}" for row in range(30)]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("column", ["Message", "What could we have done better?"])
def test_the_one_column_of_free_text_is_found(name, column):
    table = tickets(**{column: MESSAGES})
    {
        "t.csv": lambda: table.to_csv(name, index=False, sep=";"),
        "t.xlsx": lambda: table.to_excel(name, index=False),
        "t.jsonl": lambda: table.to_json(name, orient="records", lines=True),
        "t.parquet": lambda: table.to_parquet(name),
    }[name]()
    assert CorpusFile(path=name).find_text() == column


def test_a_script_without_spaces_is_text_too():
    tickets(内容=[f"我的卡第{row}天还没有寄到" for row in range(30)]).to_csv("t.csv", index=False)
    assert CorpusFile(path="t.csv").find_text() == "内容"


def test_two_columns_of_text_are_listed():
    tickets(Likes=MESSAGES, Dislikes=MESSAGES).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=r"one of: 'Likes', 'Dislikes'\."):
        CorpusFile(path="t.csv").find_text()


@pytest.mark.parametrize("others", [[], ["Ticket"], ["Queue"]])
def test_the_first_text_of_a_file_without_a_header_is_not_taken_for_one(others):
    tickets(Message=MESSAGES)[[*others, "Message"]].to_csv("t.csv", index=False, header=False)
    assert CorpusFile(path="t.csv").find_text() == "text"


def test_a_column_that_was_asked_for_is_never_replaced(mmreg):
    tickets(Message=MESSAGES).to_csv("t.csv", index=False)
    assert "no column 'text'" in mmreg("data.path=t.csv data.text=text", status=1).err
