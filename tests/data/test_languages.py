"""With no stop list given, each text is read with its own language's."""

import json
import pickle

import pytest

from mmreg import Tokenizer

ENGLISH = ["Soldiers die in the war, and it is a pain.", "The man with the hat was not happy about his son."]
GERMAN = ["Die Lieferung war nicht gut, und ich habe es zu spät bemerkt.", "Der Akku ist sehr schnell leer."]
SPANISH = ["La batería de la cámara no funciona y el envío fue muy lento.", "Los precios son altos para una tienda."]
SWEDISH = ["Jag tycker att batteriet är dåligt och det går inte att ladda.", "Paketet kom för sent till oss."]
CHINESE = ["航空公司的服务很好，但是我们的行李也丢了。", "这个电池在冬天不耐用。"]
JAPANESE = ["このカメラのバッテリーはとても小さいと思います。", "配送が遅かったので、返品をしました。"]
KOREAN = ["배송이 너무 느리고 그리고 포장도 정말 별로 안 좋아요.", "저는 이 제품을 다시 쓸 수 있습니다."]
HEBREW = ["המשלוח של החבילה היה לא טוב, אבל זה גם מאוד יקר.", "אני רוצה את הכסף שלי."]
MIXED = [*ENGLISH, *GERMAN, *SPANISH, *SWEDISH, *CHINESE, *JAPANESE, *KOREAN, *HEBREW]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (ENGLISH[0], ["soldiers", "die", "war", "pain"]),
        (ENGLISH[1], ["man", "hat", "not_happy", "son"]),
        ("die hard", ["die", "hard"]),
        (GERMAN[0], ["lieferung", "nicht_gut", "spät", "bemerkt"]),
        ("Keine Angabe", []),
        (SPANISH[1], ["precios", "altos", "tienda"]),
        (SWEDISH[1], ["paketet", "kom", "sent"]),
        (CHINESE[0], ["航空公司", "服务", "好", "行李", "丢"]),
        ("航空公司", ["航空公司"]),
        (JAPANESE[0], ["カメラ", "バッテリー", "小", "思"]),
        (KOREAN[0], ["배송이", "느리고", "포장도", "별로", "안_좋아요"]),
        (HEBREW[0], ["המשלוח", "החבילה", "לא_טוב", "יקר"]),
    ],
)
def test_a_text_has_its_own_languages_stop_words(text, tokens):
    assert Tokenizer().fit(MIXED).tokens(text) == tokens


def test_english_alone_is_read_as_with_its_list():
    texts = [*ENGLISH, "La La Land", "Die Hard", "De Niro in El Paso"]
    found = Tokenizer().fit(texts)
    assert not found.languages_
    assert found.vocabulary_.tolist() == Tokenizer(stop_words="english").fit(texts).vocabulary_.tolist()


def test_a_language_is_not_found_by_words_that_it_shares_with_a_commoner_one():
    shared = ["un viaje de tren en la costa", "el precio del billete es que sube"]
    found = Tokenizer().fit([*SPANISH * 2, *shared]).languages_
    assert [language.name for language in found] == ["spanish", "english"]


def test_rare_words_stay_longer_in_a_corpus_of_several_languages():
    twice = ["Der Zug ist sehr schnell."] * 2
    assert "zug" not in Tokenizer().fit([*GERMAN * 500, *twice]).vocabulary_
    mixed = Tokenizer().fit([*GERMAN * 250, *SPANISH * 250, *twice])
    assert "zug" in mixed.vocabulary_
    assert mixed.min_df_ == 2


def test_tokens_follow_a_change_of_settings_or_a_new_fit():
    extra = []
    tokenizer = Tokenizer(extra_stop_words=extra)
    assert tokenizer.tokens("der Akku") == ["der", "akku"]
    assert tokenizer.fit(GERMAN).tokens("der Akku") == ["akku"]
    extra.append("akku")
    assert tokenizer.tokens("der Akku") == []


def test_a_named_list_or_the_first_rules_find_no_language():
    for tokenizer in (Tokenizer(stop_words=["a"]), Tokenizer(rules_version=1), Tokenizer(find_languages=False)):
        assert "der" in tokenizer.fit(MIXED).vocabulary_
    assert "der" not in Tokenizer(stop_words=["a"], find_languages=True).fit(MIXED).vocabulary_


def test_other_settings_hold_in_every_language():
    tokenizer = Tokenizer(keep_words=["sehr"], extra_stop_words=["akku"], negations=None, unspaced_ngram=3).fit(MIXED)
    assert tokenizer.tokens("Der Akku ist nicht sehr gut") == ["nicht", "sehr", "gut"]
    assert tokenizer.tokens("航空公司") == ["航空公", "空公司"]


def test_a_text_reads_alike_alone_in_a_batch_in_a_stream_and_after_saving():
    fitted = Tokenizer()
    counts = fitted.fit_transform(MIXED)
    params, state = json.loads(json.dumps([fitted.frozen_params(), fitted.fitted_state()]))
    for each in (Tokenizer(**params).with_fitted_state(state), pickle.loads(pickle.dumps(fitted))):
        assert all((each.transform([text]) != counts[row]).nnz == 0 for row, text in enumerate(MIXED))
    assert (Tokenizer().fit_transform(iter(MIXED)) != counts).nnz == 0


def test_an_update_adds_its_languages_and_a_new_fit_forgets_them():
    tokenizer = Tokenizer().fit(GERMAN)
    tokenizer.extend(SPANISH)
    assert tokenizer.tokens(GERMAN[1]) == ["akku", "schnell", "leer"]
    assert "la" not in tokenizer.vocabulary_
    assert not tokenizer.fit(ENGLISH).languages_
