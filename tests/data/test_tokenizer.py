import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from mmreg.data import words
from mmreg.data.stop_words import NEGATIONS, NON_ANSWERS, STOP_WORDS
from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.errors import InputError

repeatable = settings(derandomize=True, deadline=None, max_examples=60, database=None)
REVIEWS = ["The fit is good, good!", "Not good.", "Not a good fit", "Never comfortable", "A comfortable size"]


def counted(tokenizer, document):
    row = tokenizer.transform([document])
    return dict(zip(tokenizer.vocabulary_[row.indices], row.data, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is not very comfortable", "not_comfortable"),
        *((f"It {form} fit", "not_fit") for form in ["didn't", "didn’t", "did n't", "didn ' t", "didnt", "DIDN'T"]),
        *((f"It {form} fit", "not_fit") for form in ["can't", "ca n't", "cannot", "won&#39;t", "dosen't", "don´t"]),
        ("Warm? No. Soft, though", "warm no soft"),
        ("not<br />good", "not good"),
        ("not\n\ngood", "not good"),
        ('not\n"<b>good</b>"', "not_good"),
        ("not for me but great", "not great"),
        ("not only cheap", "not cheap"),
        ("not particularly user-friendly", "particularly not_user-friendly"),
        ("no, never again", "no never"),
        ("John's dogs' bowls, they’re 'fine' and I'd've kept it 's lid", "john dogs bowls fine kept lid"),
        (
            "salt &amp; pepper &amp;quot;mill&amp;quot;&nbsp;caf&eacute; black&notable",
            "salt pepper mill café black notable",
        ),
        ('<a href="https://example.com/x">shop</a> www.example.com ann@example.com', "shop"),
        ("price<value and size>weight", "price value size weight"),
        ("5 mp3 players, 3.5mm jack, $1,200.50 x", "mp3 players 3.5mm jack"),
        ("cafe\u0301 ＦＵＬＬ ﬁne Pyrex™ soft\xadware İyi", "café full fine pyrex software iyi"),
        ("हिन्दी किताब। Хороший جيد 좋다 👍🏽", "हिन्दी किताब хороший جيد 좋다 👍"),
        ("电池很好。iPhone壳", "电池 池很 很好 iphone 壳"),
        ("น้ำดีมาก", "น้ำดี ดีม มา าก"),
    ],
)
def test_reading_text(text, expected):
    assert Tokenizer().tokens(text) == expected.split()


@pytest.mark.parametrize(
    ("params", "text", "expected"),
    [
        ({"stop_words": "german"}, "Die Größe ist nicht sehr gut", ["größe", "nicht_gut"]),
        ({"stop_words": "French"}, "L’écran dont je n'aime rien", ["écran", "ne_aime", "rien"]),
        ({"stop_words": "spanish"}, "No es muy cómodo", ["no_cómodo"]),
        ({"stop_words": "italian"}, "Non è buono nell'acqua", ["non_buono", "acqua"]),
        ({"stop_words": "portuguese"}, "Não é bom no frio", ["não_bom", "frio"]),
        ({"stop_words": "dutch"}, "Het is niet erg goed", ["niet_goed"]),
        ({"stop_words": "russian"}, "Это не очень удобно", ["не_удобно"]),
        ({"stop_words": None}, "It isn't very good", ["it", "is", "very", "not_good"]),
        ({"stop_words": ["The", "not"]}, "the lid is not hot", ["lid", "is", "not_hot"]),
        ({"extra_stop_words": ["Film"]}, "the film rocks", ["rocks"]),
        ({"keep_words": ["C", "off", "5"]}, "5 vitamin C off", ["5", "vitamin", "c", "off"]),
        ({"bind_negations": False}, "didn't fit", ["not", "fit"]),
        ({"negations": ["scarcely"]}, "scarcely warm", ["scarcely_warm"]),
        ({"lowercase": False}, "The Apple apple", ["Apple", "apple"]),
        ({"bigrams": True}, "battery life, lid of pot", ["battery", "life", "battery life", "lid", "pot"]),
        ({"bigrams": True}, "not good fit", ["not_good", "fit"]),
        ({"unspaced_ngram": 1}, "电池", ["电", "池"]),
        ({"split": lambda text: text.split("|")}, "New York|the|C++|42", ["new york", "c++", "42"]),
        ({}, ["The", "C++", "42", "n't", "Good", "not", ",", "x"], ["C++", "42", "n't_Good", "not", "x"]),
    ],
)
def test_settings_steer_the_tokens(params, text, expected):
    assert Tokenizer(**params).tokens(text) == expected


def test_word_lists_are_in_the_form_that_text_is_compared_in():
    assert STOP_WORDS.keys() == NEGATIONS.keys() == NON_ANSWERS.keys()
    for language, text in STOP_WORDS.items():
        assert Tokenizer(stop_words=language).tokens(text) == []
        assert not set(text.split()) & set(NEGATIONS[language].split())


@repeatable
@given(st.text(st.characters(max_codepoint=127), max_size=60) | st.text("ab1.,'-_ ", max_size=20))
def test_ascii_shortcut_agrees_with_the_general_rule(text):
    for chunk in (text, "".join(map(chr, range(128)))):
        assert words.cut(chunk, 2, english=True) == words.cut(chunk + " ©", 2, english=True)


@pytest.mark.parametrize("limits", [{}, {"min_df": 3}, {"min_df": 0.07, "max_df": 0.4}, {"max_df": 20}])
@pytest.mark.parametrize("once", [False, True])
def test_counts_match_scikit_learn_on_plain_words(limits, once):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.zipf(1.5, rng.integers(30))) for _ in range(100)]
    limits = {"min_df": 1} | limits
    ours = Tokenizer(count_once=once, **limits)
    theirs = CountVectorizer(binary=once, **limits | ({"min_df": 7} if limits["min_df"] == 0.07 else {}))
    np.testing.assert_array_equal(ours.fit_transform(texts).toarray(), theirs.fit_transform(texts).toarray())
    assert list(ours.vocabulary_) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("limits", [{"min_df": 2}, {"max_words": 4}, {"min_df": 2, "max_df": 2}])
def test_rare_negated_word_counts_as_its_negation(limits):
    tokenizer = Tokenizer(**limits).fit([*REVIEWS, "not warm", "comfortable"])
    assert counted(tokenizer, "never comfortable, not comfortable") == {"never": 1, "not": 1}


def test_unseen_negated_word_never_counts_as_the_word():
    tokenizer = Tokenizer().fit(REVIEWS)
    assert counted(tokenizer, "not comfortable") == {}
    assert tokenizer.ignored("The zip is not comfortable, good zip") == ["the", "is", "zip", "not_comfortable"]


def test_max_words_keeps_protected_words_then_the_commonest():
    tokenizer = Tokenizer(max_words=3, keep_words=["rare"]).fit(["aa bb rare", "bb cc", "bb aa not dd"])
    assert list(tokenizer.vocabulary_) == ["bb", "not", "rare"]


@pytest.mark.parametrize("container", [list, iter, pd.Series, lambda texts: np.array(texts, dtype=object)])
def test_every_document_keeps_its_row(container):
    counts = Tokenizer().fit_transform(container(["", "null null", None, "the", np.nan, pd.NA, "NA null null"]))
    assert counts.toarray().tolist() == [[0, 0], [0, 2], [0, 0], [0, 0], [0, 0], [0, 0], [1, 2]]


def test_summary():
    tokenizer = Tokenizer(min_df=2).fit(["the lid, the pot", "the lid lid", "the pan", None])
    assert tokenizer.summary_ == TokenizerSummary(
        documents=4,
        empty_documents=2,
        words_kept=1,
        words_dropped=3,
        tokens_kept=3,
        tokens_dropped=6,
        commonest_dropped=(("the", 4), ("pot", 1), ("pan", 1)),
    )


def test_unseen_tokens_are_counted_without_stop_words_or_bigrams():
    tokenizer = Tokenizer(bigrams=True).fit(REVIEWS)
    assert tokenizer.count_unseen(["the good size", "zip zip lid"]) == 3
    assert tokenizer.transform([]).shape == (0, len(tokenizer.vocabulary_))


@repeatable
@given(st.lists(st.text(max_size=30) | st.sampled_from(REVIEWS), max_size=6), st.booleans())
def test_any_text_gives_its_own_tokens_whatever_the_batch(texts, bigrams):
    texts = [*texts, "word"]
    tokenizer = Tokenizer(bigrams=bigrams)
    counts = tokenizer.fit_transform(texts)
    assert (counts.format, counts.dtype) == ("csr", np.int32)
    for text, row in zip(texts, counts, strict=True):
        assert np.all(np.diff(row.indices) > 0)
        assert (row != tokenizer.transform([text])).nnz == 0
        assert counted(tokenizer, text) == Counter(tokenizer.tokens(text))


def test_frozen_settings_outlive_an_edit_of_the_word_lists(monkeypatch):
    fitted = Tokenizer(extra_stop_words=("size",), bigrams=True, min_df=np.int64(1)).fit(REVIEWS)
    expected = fitted.transform(REVIEWS).toarray()
    params, vocabulary = json.loads(json.dumps([fitted.frozen_params(), list(fitted.vocabulary_)]))
    monkeypatch.setitem(STOP_WORDS, "english", "good")
    monkeypatch.setitem(NEGATIONS, "english", "fit")
    restored = Tokenizer(**params).with_vocabulary(vocabulary)
    np.testing.assert_array_equal(restored.transform(REVIEWS).toarray(), expected)
    assert not np.array_equal(fitted.transform(REVIEWS).toarray(), expected)


def test_works_in_a_cloned_and_pickled_pipeline():
    pipeline = clone(make_pipeline(Tokenizer(), Ridge())).fit(REVIEWS, [5, 1, 1, 1, 5])
    blame, praise = pickle.loads(pickle.dumps(pipeline)).predict(["wasn't good", "was good"])
    assert blame < praise


def test_million_token_document():
    assert Tokenizer().fit_transform(["lid pot " * 500_000]).toarray().tolist() == [[500_000, 500_000]]


@pytest.mark.parametrize(
    ("params", "documents", "message"),
    [
        ({}, "one text", r"pass \[text\]"),
        ({}, pd.DataFrame({"text": REVIEWS}), "one column"),
        ({}, {"text": REVIEWS}, "not dict"),
        ({}, None, "not NoneType"),
        ({}, ["fine", 7], "Document 1 "),
        ({}, [b"bytes"], "Document 0 "),
        ({}, [[(0, 2)]], "list of strings"),
        ({}, [], "no documents"),
        ({}, ["the", None], "No words are left.*stop_words"),
        ({"min_df": 2}, ["lid", "pot"], "No words are left.*min_df"),
        ({"stop_words": "klingon"}, REVIEWS, "Choose from: arabic, bengali"),
        ({"extra_stop_words": "film"}, REVIEWS, "extra_stop_words must be a list"),
        ({"max_df": 1.5}, REVIEWS, "max_df must be"),
        ({"min_df": -1}, REVIEWS, "min_df must be"),
        ({"max_words": 0}, REVIEWS, "max_words must be"),
        ({"bigrams": "no"}, REVIEWS, "bigrams must be"),
        ({"split": "spaces"}, REVIEWS, "split must be a function"),
        ({"split": str.lower}, REVIEWS, "split must return"),
    ],
)
def test_bad_input_names_its_cause(params, documents, message):
    with pytest.raises(InputError, match=message):
        Tokenizer(**params).fit(documents)


def test_needs_a_vocabulary():
    with pytest.raises(NotFittedError):
        Tokenizer().transform(REVIEWS)
    with pytest.raises(InputError, match="no word twice"):
        Tokenizer().with_vocabulary(["lid", "lid"])


def test_an_extra_stop_word_removes_even_a_negation():
    tokenizer = Tokenizer(extra_stop_words=["not"])
    for each in (tokenizer, Tokenizer(**tokenizer.frozen_params())):
        assert each.tokens("It didn't fit, not good, never washed") == ["fit", "good", "never_washed"]
