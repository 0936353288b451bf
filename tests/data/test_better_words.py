"""Stems, phrases, seeds that go through the tokenizer, and passages."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmreg
from mmreg.data.word_finder import WordFinder

FILLERS = [f"item{letter}" for letter in "abcdefghijkl"]


def counted(tokenizer, text):
    row = tokenizer.transform([text])
    return dict(zip(tokenizer.vocabulary_[row.indices], row.data, strict=True))


@pytest.fixture
def complaints():
    random = np.random.default_rng(0)
    phrases = ["customer service", "customer services", "customer service", "delivered", "not delivered", "delivering"]
    return [" ".join([*random.choice(FILLERS, 4), phrase, *random.choice(FILLERS, 4)]) for phrase in phrases * 10]


def test_forms_count_as_the_commonest_even_if_unseen():
    tokenizer = mmreg.Tokenizer(stem="english", keep_words=["news"], min_df=2)
    tokenizer.fit(["batteries news", "batteries new", "battery, not charging, new", "not charged"])
    assert tokenizer.vocabulary_.tolist() == ["batteries", "new", "news", "not_charged"]
    assert counted(tokenizer, "A battery never seen doesn't charge") == {"batteries": 1, "not_charged": 1}
    german = mmreg.Tokenizer(stem="german", stop_words="german").fit(["Die Häuser und das Haus", "Häuser"])
    assert german.vocabulary_.tolist() == ["häuser"]


def test_a_phrase_replaces_its_words_and_chance_pairs_make_none(complaints):
    tokenizer = mmreg.Tokenizer(phrases=True, stem="english")
    counts = tokenizer.fit_transform(iter(complaints))
    assert [word for word in tokenizer.vocabulary_ if " " in word or "custom" in word] == ["customer service"]
    assert (counts != tokenizer.transform(complaints)).nnz == 0
    assert counted(tokenizer, "Customers serviced. Customer. Service") == {"customer service": 1}
    limited = mmreg.Tokenizer(phrases=True, min_df=21)  # each phrase is in at most 20 texts, and "customer" in 30
    assert (limited.fit_transform(complaints) != limited.transform(complaints)).nnz == 0
    assert counted(limited, "customer service") == {"customer": 1}


def test_a_saved_and_updated_model_keeps_its_forms_and_phrases(complaints, tmp_path):
    tokenizer = mmreg.Tokenizer(phrases=True, stem="english")
    mmreg.LDA(2, n_sweeps=5, tokenizer=tokenizer).fit(complaints).save(tmp_path / "model.npz")
    model = mmreg.load(tmp_path / "model.npz")
    later = model.update(["customers servicing, delivers, refunds", "refund, refunds"])
    assert later.vocabulary_.tolist() == [*model.vocabulary_, "refunds"]
    assert later.best_chain_.counts["word"].sum() == pytest.approx(5)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Customer Services", ["customer service"]),
        ("delivers", ["delivered"]),
        ("wasn't delivering", ["not_delivered"]),
        ("*deliver*", ["delivered", "not_delivered"]),
        ("itema deliv*", ["itema", "delivered"]),
        ("the itema of itemb", ["itema", "itemb"]),
        ("ite.a*", []),
        ("*", []),
    ],
)
def test_typed_words_are_read_as_the_documents_were(complaints, typed, words):
    tokenizer = mmreg.Tokenizer(phrases=True, stem="english").fit(complaints)
    assert tokenizer.vocabulary_[WordFinder(tokenizer.vocabulary_, tokenizer)(typed)].tolist() == words


@pytest.mark.filterwarnings("error::mmreg.MmregWarning")
def test_seeds_match_phrases_and_patterns():
    texts = pd.read_csv(Path(__file__).with_name("files") / "months.csv")["text"]
    seeds = mmreg.Seeds({"post": ["parcel late", "cour*"]}, clamp=True)
    model = mmreg.LDA(2, n_sweeps=30, regularizers=[seeds]).fit(texts)
    for word in ("parcel", "late", "courier"):
        assert model.word_topics(word)["name"].tolist() == ["post"]


@pytest.mark.filterwarnings("error::mmreg.MmregWarning")
def test_stop_words_of_another_language_get_a_warning():
    texts = ["Das Paket ist nicht angekommen, und ich habe es zu spät bemerkt.", "Der Akku ist sehr schnell leer."]
    with pytest.warns(mmreg.MmregWarning, match="seem to be German.*stop_words to german"):
        mmreg.Tokenizer(stop_words="english").fit(texts)
    mmreg.Tokenizer(stop_words="german").fit(texts)
    mmreg.Tokenizer(stop_words="english").fit(["die hard", "la la land", "The parcel was late and it was wet."])


@pytest.mark.parametrize("seed", range(10))
def test_passages_lose_no_word_and_keep_their_columns(seed):
    random = np.random.default_rng(seed)
    n_words = int(random.integers(1, 30))
    pieces = ["word", "word", "other", "end.", "so?\n\n"]
    texts = [" ".join(random.choice(pieces, length)) for length in random.integers(0, 200, 5)]
    frame = pd.DataFrame({"text": texts, "year": range(5)}, index=list("abcde"))
    passages = mmreg.cut_into_passages(frame, n_words=n_words)
    for name, own in passages.groupby(level=0):
        lengths = [len(text.split()) for text in own["text"]]
        assert " ".join(own["text"]).split() == frame["text"][name].split()
        assert (own["year"] == frame["year"][name]).all()
        assert own["passage"].tolist() == list(range(1, len(own) + 1))
        assert max(lengths) <= 1.5 * n_words
        assert len(own) == 1 or min(lengths) >= n_words / 2


def test_passages_end_with_sentences_in_any_script():
    frame = pd.DataFrame({"text": ["One two three. " * 4, "电池很好用啊。" * 4, None, list("abcdefgh")]})
    cut = mmreg.cut_into_passages(frame, n_words=4)["text"]
    assert cut[0].tolist() == ["One two three."] * 2 + ["One two three. One two three."]
    assert cut[1].tolist()[0] == "电池很好用啊。"
    assert (cut[2], cut[3].tolist()) == (None, [list("abcd"), list("efgh")])
