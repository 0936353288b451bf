"""Texts as they come from mail and surveys, in several languages; and what a saved tokenizer keeps."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmreg import InputError, Tokenizer, cut_into_passages
from mmreg.data import stemmer_record
from mmreg.data.word_finder import WordFinder

FILES = Path(__file__).with_name("files")
MAIL = "<html><head><style>p.MsoNormal {font-family: Calibri}</style></head><body><p>Late parcel.</p></body></html>"


def saved_and_loaded(tokenizer):
    params, state = json.loads(json.dumps([tokenizer.frozen_params(), tokenizer.fitted_state()]))
    return Tokenizer(**params).with_fitted_state(state)


def test_the_style_of_a_mail_is_no_words():
    assert Tokenizer().fit_transform(pd.read_csv(FILES / "html_mail.csv")["text"]).sum() == 540


@pytest.mark.parametrize(
    "markup",
    [
        '<STYLE type="text/css"><!-- td > p {color: red} --></STYLE>',
        "<script>if (width < height) { alert('<b>hello</b>') }</script>",
        "<head><title>Newsletter</title><meta charset=utf-8><body>",
        "<!-- tracking -- pixel <img src=x> -->",
        "<!--[if gte mso 9]><xml><w:View>Normal</w:View></xml><![endif]-->",
        "<!--[if !mso]><!--><br><!--<![endif]--><![if !supportLists]><![endif]>",
        '<?xml version="1.0"?><!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0//EN">',
        '<html xmlns:o="urn:office"><o:p>&nbsp;</o:p><my-widget data-ready>',
        '<span style="font-family:&quot;Calibri&quot;,sans-serif" title="more > less">',
        "\x1b[1;32m\x1b[0m",
        '<td nowrap class = "cell">',
        "&lt;style&gt;body {margin: auto}&lt;/style&gt;",
    ],
)
def test_what_a_browser_hides_is_no_words(markup):
    assert Tokenizer().tokens(f"late {markup} parcel {markup} lost") == ["late", "parcel", "lost"]


def test_markup_that_is_never_closed():
    tokens = Tokenizer().tokens
    assert tokens("late <style>p {font-family: Calibri; mar") == ["late"]
    assert tokens("my <script> tag and <style> tag fail") == ["tag", "tag", "fail"]
    assert tokens("<!-- <script> <head> <style> " * 20_000 + "parcel") == ["parcel"]


def test_a_passage_never_starts_inside_markup():
    passages = cut_into_passages(pd.DataFrame({"text": [MAIL * 3]}), n_words=2)["text"]
    assert "".join(passages) == MAIL * 3
    assert [Tokenizer().tokens(passage) for passage in passages] == [["late", "parcel"]] * 3


@pytest.mark.parametrize(
    "settings",
    [
        {"stop_words": "turkish", "stem": "turkish"},
        {"stem": "turkish"},
        {"stop_words": ["english", "turkish"]},
        {"casing": "turkish"},
    ],
)
def test_turkish_capitals(settings):
    tokenizer = saved_and_loaded(Tokenizer(**settings).fit(["Işık ışık IŞIK İstanbul istanbul"]))
    assert tokenizer.vocabulary_.tolist() == ["istanbul", "ışık"]
    assert tokenizer.transform(["IŞIK Işık İSTANBUL"]).toarray().tolist() == [[1, 2]]
    assert WordFinder(tokenizer.vocabulary_, tokenizer)("IŞI*") == [1]


def test_turkish_stop_words_and_endings():
    assert Tokenizer(stop_words="turkish").tokens("BAZI ILIK İzmir'de iyi değil") == ["ılık", "izmir", "iyi", "değil"]
    assert Tokenizer(stop_words=["turkish", "english"]).tokens("It IS Important ve IŞIK") == ["important", "ışık"]


def test_a_list_may_name_languages():
    tokenizer = Tokenizer(stop_words=["english", "German"], extra_stop_words=["french"]).fit(["lid"])
    for each in (tokenizer, saved_and_loaded(tokenizer)):
        text = "The German lid, das ist nicht gut, French, not good, les"
        assert each.tokens(text) == ["german", "lid", "nicht_gut", "not_good", "les"]


@pytest.mark.parametrize("word", ["it", "english"])
def test_a_saved_stop_word_isn_t_taken_for_a_language(word):
    fitted = Tokenizer(stop_words=None, extra_stop_words=[word]).fit(["lid"])
    assert saved_and_loaded(fitted).tokens(f"the {word}") == ["the"]


@pytest.mark.parametrize(
    ("stop_words", "message"),
    [
        (["english", "product"], "either languages or words"),
        (["english", "basque"], "can't be 'basque'"),
        (["en", "de"], "in full"),
    ],
)
def test_a_doubtful_list_of_languages_is_refused(stop_words, message):
    with pytest.raises(InputError, match=message):
        Tokenizer(stop_words=stop_words).fit(["lid"])


@pytest.mark.parametrize("settings", [{}, {"bigrams": True}, {"split": str.split}, {"lowercase": False}])
def test_a_non_answer_has_no_words(settings):
    non_answers = ["N/A", "n.a.", "NA", "No comment.", " no  comment ", "Don’t know", "I dont know!", "[deleted]"]
    answers = ["No", "No comment from my boss", "I don't know my salary", "deleted"]
    counts = Tokenizer(**settings).fit_transform(non_answers + answers)
    assert (counts.getnnz(axis=1) > 0).tolist() == [False] * len(non_answers) + [True] * len(answers)


def test_non_answers_follow_the_settings():
    assert Tokenizer().tokens("<p>No comment</p>") == Tokenizer().tokens(["no", "comment"]) == []
    assert Tokenizer(stop_words="german").tokens("Keine Angabe") == []
    assert Tokenizer(non_answers=["See above"]).tokens("see above.") == []
    assert Tokenizer(non_answers=None).tokens("No comment") == ["no_comment"]
    assert Tokenizer(keep_words=["null"]).tokens("NULL") == ["null"]
    fitted = Tokenizer().fit(["no comment on pay"])
    assert fitted.ignored("No comment") == ["no", "comment"]
    assert WordFinder(fitted.vocabulary_, fitted)("no comment") == [0]


@pytest.mark.parametrize("stem", [None, "english"])
def test_phrases_of_three_words_and_with_stop_words(stem):
    texts = (FILES / "phrases.txt").read_text().splitlines()
    tokenizer = Tokenizer(phrases=True, stem=stem)
    counts = tokenizer.fit_transform(texts)
    phrases = [word for word in tokenizer.vocabulary_ if word.count(" ") > 1]
    assert phrases == ["cost of living", "natural language processing", "point of sale"]
    assert not {"cost", "language", "natural language"}.intersection(tokenizer.vocabulary_)
    assert counts[:, np.isin(tokenizer.vocabulary_, phrases)].sum() == len(texts)
    assert (saved_and_loaded(tokenizer).transform(texts) != counts).nnz == 0
    assert tokenizer.tokens("cost of sale, point. Of sale, cost of") == ["cost", "sale", "point", "sale", "cost"]


def test_a_long_phrase_leaves_its_shorter_one():
    fillers = [f"item{number}, thing{number}" for number in range(30)]
    phrases = ["new york", "new york times", "state of the art"] * 10
    tokenizer = Tokenizer(phrases=True).fit(map(". ".join, zip(fillers, phrases, strict=True)))
    assert [word for word in tokenizer.vocabulary_ if " " in word] == phrases[:3]


def test_a_pickle_from_before_the_rules_had_versions_reads_as_it_did():
    fitted = Tokenizer(stem="turkish", stop_words=["english", "of"], phrases=True).with_vocabulary(["cost of living"])
    for setting in ("rules_version", "casing", "non_answers"):
        del vars(fitted)[setting]
    old = pickle.loads(pickle.dumps(fitted))
    for each in (old, saved_and_loaded(old)):
        assert each.tokens("<style>Calibri</style> IŞIK the English") == ["calibri", "işik", "the"]
        assert each.tokens("No comment") == ["no_comment"]
        assert each.tokens("cost of living") == ["cost", "living"]


@pytest.mark.parametrize("changed", ["batteries", "university"])
def test_a_stemmer_that_differs_is_refused(changed, monkeypatch):
    texts = ["battery secret", "battery", "batteries"]
    fitted = Tokenizer(stem="english", min_df=2).fit(texts)
    loaded = saved_and_loaded(fitted)
    assert loaded.summary_ == fitted.summary_
    assert "secret" not in json.dumps(fitted.fitted_state()["stemmer"])

    class Newer(stemmer_record.Stemmer):
        def stemWords(self, words):
            return [word if word == changed else self.stemWord(word) for word in words]

    monkeypatch.setattr(stemmer_record, "Stemmer", Newer)
    for use in (loaded.transform, loaded.extend, pickle.loads(pickle.dumps(fitted)).transform):
        with pytest.raises(InputError, match=rf"stems '{changed}'.*pip install pystemmer==\d"):
            use(texts)
    assert loaded.fit(texts).transform(texts).sum() == 3
