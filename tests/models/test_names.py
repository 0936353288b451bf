"""Topics' names from their texts, and their words by group."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

import mmreg
from mmreg.app.datasets.document_tables import topic_words
from mmreg.app.report.words import Words
from mmreg.errors import InputError
from mmreg.topics.naming import text_names
from mmreg.topics.naming.themes import Source, Theme, name_themes

PHRASES = ["unblock my PIN", "make a phone call", "top-up failed"]


def written(phrases, n=30, seed=0):
    """Each text has its phrase, between words that only it has, so no two are copies."""
    draw = random.Random(seed)

    def own_words():
        return " ".join("".join(draw.choices("bcdfghjklm", k=7)) for _ in range(3))

    return [f"{own_words()}. So, {phrase}! Again, {phrase}! {own_words()}" for phrase in phrases for _ in range(n)]


def fit(texts, k=3, **inputs):
    return mmreg.LDA(k, n_sweeps=60, alpha=0.05, random_state=0).fit(texts, **inputs)


TEXTS = written(PHRASES)


@pytest.fixture(scope="module")
def model():
    return fit(TEXTS)


def names_of(texts, n=30, writers=None, **settings):
    """The names of each n texts in turn, whatever the topics are."""
    whole = mmreg.LDA(1, n_sweeps=2, **settings).fit(texts)
    themes = [Theme(range(start, start + n), [0]) for start in range(0, len(texts), n)]
    return [each.name for each in name_themes(whole, Source(texts, writers), themes)]


def test_names_are_whole_phrases_with_a_typical_text(model):
    assert sorted(model.topic_names_) == sorted(PHRASES)
    assert all(name in TEXTS[row] for name, row in zip(model.topic_names_, model.typical_rows_, strict=True))


def test_names_outlive_saving_and_no_text_does(model, tmp_path):
    model.save(tmp_path / "model.npz")
    pickled = pickle.dumps(model)
    assert not any(text.encode() in pickled for text in TEXTS)
    for each in (mmreg.load(tmp_path / "model.npz"), pickle.loads(pickled)):
        assert (each.topic_names_, each.typical_rows_) == (model.topic_names_, model.typical_rows_)


def test_names_are_worked_out_late_but_from_the_texts_as_they_were(monkeypatch):
    texts = list(TEXTS)
    with monkeypatch.context() as patch:
        patch.setattr(text_names, "name_themes", None)
        fitted = fit(texts)
        fitted.score(TEXTS)
    texts.reverse()
    assert all(name in TEXTS[row] for name, row in zip(fitted.topic_names_, fitted.typical_rows_, strict=True))


def test_counts_and_tokens_have_names_by_words_until_given_texts(model):
    counted = fit(model.count_words(TEXTS), vocabulary=model.vocabulary_)
    for each in (counted, fit([text.split() for text in TEXTS])):
        assert each.topic_names_ == each.names_by_words()
        assert each.typical_rows_ == [None] * 3
    with pytest.raises(InputError, match="Pass texts="):
        counted.name_topics()
    assert counted.name_topics(texts=TEXTS).topic_names_ == model.topic_names_


@pytest.mark.parametrize("private", ["ann@example.org", "555 0199", "AB-2231-X", "www.example.org/ann", "secret"])
def test_no_name_has_an_address_a_number_or_a_word_left_out(private):
    texts = written([f"write to {private} today", "lost parcel"])
    names = names_of(texts, tokenizer=mmreg.Tokenizer(extra_stop_words=["secret"]))
    assert set(names[0].replace(",", "").split()) <= {"write", "today"}


def test_a_phrase_needs_five_writers():
    def first_name(texts, **keywords):
        return names_of([*texts, *written(["lost parcel"], len(texts), seed=1)], len(texts), **keywords)[0]

    assert first_name(written(["my landlord Smith"], 5)) == "landlord Smith"
    assert first_name([*written(["my landlord Smith"], 4), ""]) is None
    assert first_name(written(["my landlord Smith"], 1) * 30) is None
    authors = pd.Series([0, 1, 2] * 10 + list(range(3, 33))).to_numpy()
    assert first_name(written(["my landlord Smith"]), writers=authors) is None


def test_siblings_differ_in_more_than_order():
    names = names_of(written(["lost parcel", "parcel lost", "late refund"]))
    assert names[2] == "late refund"
    assert len({frozenset(name.replace(",", "").split()) for name in names}) == 3


def test_a_name_has_what_tells_its_texts_from_their_nearest_rivals():
    others = ["lost parcel", "late refund", "broken screen", "forgotten password"]
    names = names_of(written(["cash withdrawal, and it is pending", "cash withdrawal, and it was declined", *others]))
    assert [set(name.split(", ")) for name in names[:2]] == [
        {"cash withdrawal", "pending"},
        {"cash withdrawal", "declined"},
    ]


def test_a_name_speaks_for_each_kind_of_text_and_has_no_filler():
    mixed = written(["please, lost parcel", "I think, broken screen"], 15)
    assert set(names_of([*mixed, *written(["late refund"], seed=1)])[0].split(", ")) == {"lost parcel", "broken screen"}


def test_wordings_that_differ_in_padding_make_one_headline():
    wordings = ["my PIN is blocked", "the PIN got blocked", "our PIN has been blocked", "this PIN was blocked"]
    assert names_of([*written(wordings, 2), *written(["lost parcel"], 8, seed=1)], 8)[0] == "PIN blocked"
    assert names_of([*written(wordings, 1), *written(["lost parcel"], 4, seed=1)], 4)[0] is None


def test_a_name_never_drops_a_negation():
    wordings = ["not flattering", "never flattering", "isn't very flattering", "not so flattering", "hardly flattering"]
    others = written(["lost parcel"], 10, seed=1)
    assert names_of([*written(wordings, 2), *others], 10)[0] is None
    assert names_of([*written(wordings[:1], 6), *written(wordings[1:], 1), *others], 10)[0] == "not flattering"


def test_short_requests_in_other_words_are_not_copies():
    asked = ["flip a coin", "can you flip a coin", "flip a coin for me", "just flip a coin", "now flip a coin again"]
    assert names_of([*asked, *written(["lost parcel"], 5)], 5)[0] == "flip a coin"


def test_a_topic_with_no_documents_has_no_typical_text():
    fitted = mmreg.LDA(12, n_sweeps=60, alpha=0.05, random_state=0).fit([f"{text} " * 3 for text in TEXTS[::9]])
    topics = fitted.assign()["topic"]
    assert topics.nunique() < 12
    for k, row in enumerate(fitted.typical_rows_):
        assert topics[row] == k if (topics == k).any() else row is None


def test_names_in_other_languages():
    phrases = [
        "die Lieferung ist zu spät, und das war auch sehr",
        "我们的电池续航也很差",
        "soldiers die in the war",
        "这是在航空公司的吗",
    ]
    names = names_of(written(phrases))
    assert names[0] == "Lieferung ist zu spät"
    assert names[1].startswith("电池续航")
    assert names[2:] == ["soldiers die in the war", "航空公司"]


def test_edits_and_updates_keep_names_and_respect_bans(model):
    pin, call, top_up = map(model.topic_names_.index, PHRASES)
    banned = model.ban_words("pin", TEXTS)
    assert [banned.topic_names_[k] for k in (pin, call, top_up)] == ["unblock", *PHRASES[1:]]
    merged = pickle.loads(pickle.dumps(model)).merge_topics([pin, call])
    assert set(merged.topic_names_[min(pin, call)].split(", ")) == set(PHRASES[:2])
    updated = model.update(written([*PHRASES, "lost my new card"], seed=1), n_new_components=1)
    assert updated.topic_names_ == [*model.topic_names_, "lost my new card"]


def test_a_name_by_words_still_finds_its_topic(model):
    by_words = model.names_by_words()
    assert pickle.loads(pickle.dumps(model)).rename_topics({by_words[1]: "typed"}).topic_names_[1] == "typed"
    assert model.merge_topics(by_words[1:], name="both").topic_names_ == [model.topic_names_[0], "both"]


def test_a_namer_of_the_users_own(model):
    loaded = pickle.loads(pickle.dumps(model)).rename_topics({0: "typed"})

    def namer(texts, words):
        assert all(words[0] in text.lower() for text in texts)
        return "same"

    with pytest.raises(InputError, match="aren't the model's"):
        loaded.name_topics(namer, texts=TEXTS[:1] * len(TEXTS))
    with pytest.raises(InputError, match="must return text"):
        loaded.name_topics(lambda texts, words: words, texts=TEXTS)
    assert loaded.name_topics(namer, texts=TEXTS).topic_names_ == ["typed", "same", "same (topic 2)"]


def test_words_by_group_are_each_groups_own():
    texts = written(["refund money cash", "refund money coins", "parcel courier van", "parcel courier bike"])
    groups = (["old"] * 30 + ["new"] * 30) * 2
    fitted = fit(texts, 2)
    table = fitted.words_by(groups, n_words=4)
    found = {(row.group, *sorted(set(row.top_words.split(", ")))) for row in table.itertuples()}
    assert {("old", "cash", "money", "refund"), ("new", "bike", "courier", "parcel")} < found
    assert table["tokens"].sum() == pytest.approx(fitted.count_words(texts).sum(), abs=2)
    loaded = pickle.loads(pickle.dumps(fitted))
    with pytest.raises(InputError, match="X=texts"):
        loaded.words_by(groups)
    pd.testing.assert_frame_equal(loaded.words_by(groups, 4, X=texts), table)


def test_no_list_of_a_multilingual_models_words_has_a_bare_negation():
    fitted = fit(written(["die Lieferung ist zu spät, und das geht nicht", "the parcel is late, is it not"]), 2)
    assert {"nicht", "not"} < set(fitted.vocabulary_)
    page = Words(fitted, withheld=set())
    lists = [
        fitted.top_words()[0] + fitted.top_words()[1],
        topic_words(fitted)["word"],
        [record[0] for record in page.records([])],
        [row[0] for k in range(2) for row in page.of_topic(k)["probable"] + page.of_topic(k)["distinctive"]],
    ]
    for words in lists:
        assert {"nicht", "not", "lieferung", "parcel"} & set(words) == {"lieferung", "parcel"}


def test_a_branchs_name_starts_with_what_its_texts_share_and_not_with_one_topics_phrase():
    cards = written(["disposable virtual mastercard", "stolen. Card"]) + written(["card"], 140, seed=1)
    texts = cards + written(["transfer", "transfer. Card"], 100, seed=2)
    branches = [Theme(np.arange(200), [0, 1]), Theme(np.arange(200, 400), [0, 1])]
    names = [each.name for each in name_themes(fit(texts, 2), Source(texts), branches)]
    assert [name.lower().split(", ")[0] for name in names] == ["card", "transfer"]
