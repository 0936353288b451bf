import copy

import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny, draws
from regularizers.planted import neighbors_factor
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import normalize

import mmreg
from mmreg.data.inputs import TrainingRows
from mmreg.regularizers import code_classifier
from mmreg.topics import coding

pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")

THEMES = {
    "pay": "salary wage bonus pension overtime raise",
    "boss": "manager supervisor feedback leadership trust respect",
    "office": "desk parking heating noise chair building",
    "lunch": "canteen coffee sandwich soup salad fruit",
}
WORDS = " ".join(THEMES.values()).split()
BOOK = {"pay": "salary and wage", "boss": "the manager or supervisor", "office": "desk, parking"}


class Encoder:
    """A word's vector is its theme's and a little of its own. "Yes" is about pay."""

    def encode(self, texts):
        table = np.hstack([np.repeat(np.eye(4), 6, axis=0), 0.4 * np.eye(24)])
        vectors = dict(zip(WORDS, table, strict=True)) | {"yes": table[0]}
        return [
            sum((vectors.get(word.strip(",").lower(), 0) for word in text.split()), np.full(28, 0.01)) for text in texts
        ]


def answers(n, most_themes, seed=0):
    """Texts and their codes. The codebook lacks lunch."""
    random = np.random.default_rng(seed)
    themes = [random.choice(list(THEMES), random.integers(most_themes) + 1, replace=False) for _ in range(n)]
    texts = [" ".join(word for each in row for word in random.choice(THEMES[each].split(), 4)) for row in themes]
    return texts, [[code for code in BOOK if code in row] for row in themes]


TEXTS, CODES = answers(240, 2)
FEW = CODES[:40] + [None] * 200
SINGLE, ITS_CODE = answers(240, 1)


def lda(n_components=4, encoder=None, **labels):
    regularizers = [mmreg.Labels(**labels), mmreg.Neighbors(encoder=encoder)]
    return mmreg.LDA(n_components, regularizers=regularizers, n_sweeps=30, random_state=0)


def share_right(found, truth):
    return np.mean([set(coding.codes_in(each)) == set(codes) for each, codes in zip(found, truth, strict=True)])


@pytest.fixture(scope="module")
def coded():
    return lda(encoder=Encoder(), codebook=BOOK).fit(TEXTS, labels=FEW)


@pytest.mark.parametrize("boost", [None, 3.0])
def test_the_chain_matches_enumeration(boost):
    counts = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]])
    links = np.eye(5, k=1) + np.eye(5, k=-1)
    regularizers = [mmreg.Labels(codebook={"a": "ant", "b": "bee"}, boost=boost), mmreg.Neighbors(strength=1.5)]
    model = mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=regularizers)
    inputs = {"labels": [["a", "b"], "b", [], None, "a"], "links": links, "vocabulary": ["ant", "bee", "cow"]}
    visited = draws(model, counts, **inputs)
    tiny = Tiny(counts, 3)
    tokens = tiny.labellings
    in_place = (tokens[:, :2] < 2).sum(axis=1) + (tokens[:, [2, 3, 5]] == [1, 2, 0]).sum(axis=1)
    others = tiny.lda(0.5, 0.4) + neighbors_factor(tiny.by_doc, links, 1.5) + in_place * np.log(boost or 1e200)
    guide = (tokens[:, 4] == 0) * np.log(20)  # the uncoded document is just the first description
    assert tiny.distance(others + guide, visited) < 1
    assert tiny.distance(others, visited) > 1


@pytest.mark.parametrize("encoder", [None, Encoder()], ids=["words", "encoder"])
def test_descriptions_alone_code_the_texts_and_a_free_topic_shows_what_they_lack(encoder):
    model = lda(encoder=encoder, codebook=BOOK).fit(SINGLE)
    has_code = np.array(list(map(bool, ITS_CODE)))
    assert share_right(model.doc_labels_[has_code], list(filter(None, ITS_CODE))) > 0.95
    assert model.topic_names_[:3] == list(BOOK)
    assert np.mean((model.doc_topics_.argmax(axis=1) == 3) == ~has_code) > 0.95


def test_a_theme_that_the_codebook_lacks_gets_no_code_unless_the_coder_gives_it_one():
    lacking = lda(encoder=Encoder(), codebook=BOOK).fit(SINGLE)
    assert share_right(lacking.doc_labels_, ITS_CODE) > 0.95
    assert lacking.predict_labels(["soup and salad", "wage"]).tolist() == [None, "pay"]

    with_lunch = [codes or ["office"] for codes in ITS_CODE]
    taught = lda(encoder=Encoder(), codebook=BOOK).fit(SINGLE, labels=with_lunch[:40] + [None] * 200)
    assert share_right(taught.doc_labels_, with_lunch) > 0.95
    complete = lda(encoder=Encoder(), codebook=BOOK | {"lunch": "canteen"}).fit(SINGLE)
    for model in (taught, complete):
        np.testing.assert_allclose(model.doc_label_proba_.sum(axis=1), 1, rtol=1e-5)


class EncoderOfStyle(Encoder):
    """Like a real one, it finds a text of one word more like every description than any full answer is."""

    def encode(self, texts):
        about_all = np.sum(super().encode(list(BOOK.values())), axis=0)
        vectors = normalize(super().encode(texts))
        vectors[np.isin(texts, ["n/a", "everything"])] = about_all / np.linalg.norm(about_all)
        return np.column_stack([vectors, [5 * (text in SINGLE) for text in texts]])


@pytest.mark.parametrize("filler", ["n/a", "everything"])
def test_answers_that_say_nothing_take_no_code_from_the_others(filler):
    texts = SINGLE + [filler] * 20
    found = lda(encoder=EncoderOfStyle(), codebook=BOOK).fit(texts).doc_labels_
    assert share_right(found[: len(SINGLE)], ITS_CODE) > 0.95


def test_a_code_that_the_data_lacks_takes_no_other_codes_texts():
    texts = [text for text, codes in zip(SINGLE, ITS_CODE, strict=True) if codes]
    book = {"work": "salary, wage, manager", "lunch": "canteen soup salad fruit coffee trust", "office": "desk"}
    model = lda(encoder=Encoder(), codebook=book).fit(texts)
    assert model.doc_labels_.tolist() == ["office" if codes == ["office"] else "work" for codes in ITS_CODE if codes]


def test_texts_get_several_codes_or_none(coded):
    assert coded.given_labels_.tolist() == FEW
    assert share_right(coded.doc_labels_[40:], CODES[40:]) > 0.9
    texts, codes = answers(60, 2, seed=1)
    assert share_right(coded.predict_labels(texts), codes) > 0.9


def test_one_code_or_none_is_found_from_enough_coded_texts():
    model = lda(codebook=BOOK).fit(SINGLE, labels=ITS_CODE[:60] + [None] * 180)
    assert not coding.record(model).several
    assert share_right(model.doc_labels_[60:], ITS_CODE[60:]) > 0.95


def test_coded_texts_overrule_a_misleading_codebook():
    swapped = dict(zip(BOOK, np.roll(list(BOOK.values()), 1).tolist(), strict=True))
    assert share_right(lda(codebook=swapped).fit(TEXTS, labels=CODES[:100] + [None] * 140).doc_labels_, CODES) > 0.85


def test_a_coded_text_and_its_copies_are_predicted_without_its_codes():
    texts = TEXTS + [TEXTS[0]] * 3
    wrong = [code for code in BOOK if code not in CODES[0]]
    fits = [lda(codebook=BOOK).fit(texts, labels=[own, *FEW[1:], own, own, None]) for own in (CODES[0], wrong)]
    with_right, with_wrong = (coding.record(each).unaided[[0, -3, -2, -1]] for each in fits)
    assert (with_wrong == with_wrong[0]).all()
    np.testing.assert_allclose(with_wrong, with_right, atol=0.15)  # the calibration is shared


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_the_left_out_errors_are_those_of_refits(shape):
    random = np.random.default_rng(0)
    design = random.normal(size=shape)
    targets = random.normal(size=(shape[0], 2))
    _, errors = code_classifier._ridge(design, targets)
    for row in range(shape[0]):
        others = np.delete(design, row, axis=0)
        gram = others.T @ others + code_classifier._RIDGE * np.eye(shape[1])
        weights = np.linalg.solve(gram, others.T @ np.delete(targets, row, axis=0))
        np.testing.assert_allclose(errors[row], targets[row] - design[row] @ weights)


def test_a_saved_model_codes_a_text_alone_as_in_a_batch(coded, tmp_path):
    coded.save(tmp_path / "model.npz")
    loaded = mmreg.load(tmp_path / "model.npz", functions={"neighbors.encoder": Encoder()})
    texts = ["", "N/A", "?", "Yes", *answers(6, 2, seed=1)[0]]
    alone = pd.concat([loaded.predict_label_proba([text]) for text in texts], ignore_index=True)
    pd.testing.assert_frame_equal(alone, coded.predict_label_proba(texts), check_exact=True)
    assert loaded.predict_labels(texts[:4]).tolist() == [None, None, None, ["pay"]]


def test_the_model_keeps_the_codebook_and_not_its_path(tmp_path):
    path = tmp_path / "codes.yaml"
    path.write_text("pay: salary\nboss: manager\nunused: coffee")
    model = lda(codebook=path)
    path.unlink()
    clone(model).fit(SINGLE, labels=["pay"] + [None] * 239).save(tmp_path / "model.npz")
    assert coding.record(mmreg.load(tmp_path / "model.npz")).descriptions == ["salary", "manager", "coffee"]


def test_with_more_codes_than_topics_every_topic_is_free():
    with pytest.warns(mmreg.MmregWarning, match="3 codes and 2 topics"):
        model = lda(2, codebook=BOOK).fit(TEXTS, labels=FEW)
    assert not set(model.topic_names_) & set(BOOK)
    assert share_right(model.doc_labels_, CODES) > 0.85


def test_auto_has_a_topic_for_each_code():
    assert lda("auto", codebook=BOOK).fit(SINGLE).topic_names_[:3] == list(BOOK)


def test_an_edit_keeps_the_codes():
    model = lda(5).fit(TEXTS, labels=FEW)
    for edited in (model.merge_topics([3, 4]), model.drop_topics(4, TEXTS, labels=FEW)):
        assert edited.doc_labels_.tolist() == model.doc_labels_.tolist()
    assert share_right(model.drop_topics(4, TEXTS, labels=None).doc_labels_, CODES) > 0.9


@pytest.mark.parametrize(("encoder", "codebook"), [(None, None), (Encoder(), BOOK)], ids=["words", "encoder"])
def test_an_updated_model_codes_as_the_earlier_one_did(encoder, codebook, tmp_path):
    model = lda(5, encoder, codebook=codebook).fit(TEXTS, labels=FEW)
    later = ["canteen soup brandnew", *answers(8, 2, seed=1)[0]]
    updated = model.update(later)
    pd.testing.assert_frame_equal(updated.doc_label_proba_[1:], model.predict_label_proba(later)[1:], atol=1e-5)
    updated.drop_topics(4, later).update(later[:3]).save(tmp_path / "model.npz")
    loaded = mmreg.load(tmp_path / "model.npz", functions={"neighbors.encoder": encoder} if encoder else {})
    texts, _ = answers(30, 2, seed=2)
    pd.testing.assert_frame_equal(loaded.predict_label_proba(texts), model.predict_label_proba(texts), atol=1e-5)


def test_a_free_topic_changes_with_its_words_and_not_when_a_code_takes_its_texts():
    model = lda(4, Encoder(), codebook=BOOK).fit(SINGLE, labels=ITS_CODE)
    later, codes = answers(240, 1, seed=1)
    is_lunch = np.array([not each for each in codes])
    absorbed = model.update(later, labels=[each or ["office"] for each in codes])
    assert absorbed.topic_sizes_[3] == 0
    table = absorbed.topic_changes().set_index("topic")
    assert set(table["change"]) == {"steady"}
    assert table.loc[3, "size_before"] == pytest.approx(np.mean([not each for each in ITS_CODE]))
    assert table.loc[3, "size"] == pytest.approx(is_lunch.mean(), abs=0.01)

    without_lunch = model.update(np.array(later)[~is_lunch].tolist()).topic_changes().set_index("topic")
    assert without_lunch.loc[3, "change"] == "shrank"
    assert without_lunch.loc[3, "size"] == pytest.approx(0, abs=0.01)


def test_a_code_finds_its_topic_under_another_name(coded):
    model = copy.deepcopy(coded).rename_topics({"boss": "words on boss"})
    assert model.top_documents("boss").equals(model.top_documents(1))
    assert model.merge_topics(["boss", 3], name="people").topic_names_ == ["pay", "people", "office"]
    assert model.rename_topics({"boss": "managers"}).topic_names_[1] == "managers"


def test_an_update_with_no_coded_texts_still_has_its_vectors_to_look_for_new_themes_by():
    model = lda(5, Encoder()).fit(TEXTS, labels=FEW)
    assert model.update(answers(60, 2, seed=1)[0], n_new_components="auto").n_components_ == 5


def test_an_update_adds_its_coded_texts_to_what_the_earlier_ones_taught():
    book = {"a": "salary", "b": "manager", "c": "zebra"}
    of_theme = {"pay": "b", "boss": "a", "office": "c"}  # against the descriptions
    truth = [[of_theme[code] for code in codes] for codes in CODES]
    first = [codes if row < 150 and "c" not in codes else None for row, codes in enumerate(truth)]
    with pytest.warns(mmreg.MmregWarning, match="share no word"):
        model = lda(codebook=book).fit(TEXTS, labels=first)
    later = [" ".join(np.roll(THEMES["office"].split(), shift)[:size]) for shift in range(6) for size in (2, 3, 4)]
    updated = model.update(later, labels=[["c"]] * len(later))
    texts = ["salary wage bonus", "manager trust respect", "desk noise chair"]
    assert model.predict_labels(texts).tolist() == [["b"], ["a"], []]
    assert updated.predict_labels(texts).tolist() == [["b"], ["a"], ["c"]]


def test_a_coded_text_that_comes_again_in_an_update_is_still_predicted_without_its_codes(coded):
    updated = coded.update(TEXTS[:60], labels=FEW[:60])
    np.testing.assert_allclose(coding.record(updated).unaided[:40], coding.record(coded).unaided[:40], atol=1e-6)
    pd.testing.assert_frame_equal(updated.predict_label_proba(SINGLE), coded.predict_label_proba(SINGLE), atol=1e-5)


def test_a_codebook_that_says_nothing_of_the_texts_is_explained():
    with pytest.raises(mmreg.InputError, match="no text has a word of any code's description"):
        lda(codebook={"q1": "", "q2": "zebra"}).fit(TEXTS)


def read(labels, **settings):
    [column] = mmreg.Labels(**settings).needs()
    n_rows = np.shape(labels)[0] if hasattr(labels, "shape") else len(labels)
    return column.check(labels, n_rows, "document", TrainingRows(np.arange(n_rows), n_rows)).tolist()


TICKS = pd.DataFrame({"pay": [1, 0, 0, None], "boss": [1, 1, 0, None], "office": [0, None, 0, None]})


@pytest.mark.parametrize("codebook", [None, BOOK], ids=["alone", "codebook"])
@pytest.mark.parametrize(
    "labels",
    [
        [["pay", "boss"], ["boss"], [], None],
        pd.Series([np.array(["pay", "boss"]), "boss", set(), np.nan]),
        ["pay; boss;", "boss", "None", " "],
        ["pay,boss", "boss", "-", None, "pay"],
        ["['pay', 'boss']", '["boss"]', "[]", ""],
        TICKS,
        TICKS.replace({1: "x", 0: "no"}),
    ],
)
def test_codes_are_read_as_people_keep_them(labels, codebook):
    assert read(labels, codebook=codebook)[:4] == [("pay", "boss"), ("boss",), (), None]


def test_a_codebook_settles_what_a_cell_means():
    assert read(["Health, safety; none", "NONE"], codebook=["health, safety", "none"]) == [
        ("health, safety", "none"),
        ("none",),
    ]
    assert read([1.0, "1 2", "02", -1], codebook={1: "a", 2: "b"}) == [(1,), (1, 2), (2,), None]
    assert read(["yes", 0, None], codebook={"pay": ""}) == [("pay",), (), None]
    assert read(sparse.csr_array([[0, 1, 1]]), codebook=BOOK) == [("boss", "office")]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["pay", "pay;ofice"], "'ofice' in row 1 .* nearest code is 'office'"),
        (["pay;none"], "says that no code applies, and names one"),
        (TICKS[["pay", "boss"]], "none for 'office'"),
        (TICKS.replace({1: 2}), "must hold 1, 0 or nothing"),
        ([[0, 1, 0]], "lists of 0 and 1"),
    ],
)
def test_bad_codes_are_explained(labels, message):
    with pytest.raises(mmreg.InputError, match=message):
        read(labels, codebook=BOOK)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "\ufeffno: never, ever\r\n01: the first one"),
        ("a.yml", "codes:\n- code: no\n  description: never, ever\n- code: 01\n  description: the first one"),
        ("a.yaml", "no:\n  definition: never, ever\n01: [the first one]"),
        ("a.json", '{"no": "never, ever", "01": "the first one"}'),
        ("a.csv", '\ufeffCode,Description\r\nno,"never, ever"\r\n,\r\n01,the first one\r\n'),
        ("a.csv", "Notes;Definition;Code\ncaf\udce9;never, ever;no\n;the first one;01"),
        ("a.csv", 'no,"never, ever"\n01,the first one'),
        (
            "a.xlsx",
            [
                ["Codebook 2026", None],
                [None, None],
                ["Code", "Meaning"],
                ["no", "never, ever"],
                ["01", "the first one"],
            ],
        ),
    ],
)
def test_a_codebook_is_read_as_people_save_it(name, content, tmp_path):
    if isinstance(content, str):
        (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
    else:
        pd.DataFrame(content).to_excel(tmp_path / name, header=False, index=False)
    assert mmreg.Labels(codebook=tmp_path / name).codebook == {"no": "never, ever", "01": "the first one"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "pay: a\npay: b", "'pay' 2 times"),
        ("a.csv", "code,description\npay,a\nPay,b", "'pay' 2 times"),
        ("a.yaml", "pay: money: all of it", "can't be read"),
        ("a.yaml", "work:\n  pay: a\n  boss: b", "List each code at the top level"),
        ("a.csv", "Kode,Beschreibung\npay,the money\nboss,the manager", "Head two of its columns"),
        ("a.yaml", "pay: the café", "isn't UTF-8"),
        ("a.csv", "code;description\npay;money\nlunch;the café", "entry 'lunch' .* CSV UTF-8"),
        ("a.yaml", "", "must be a mapping"),
    ],
)
def test_a_bad_codebook_is_explained(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, "cp1252")
    with pytest.raises(mmreg.InputError, match=message):
        mmreg.Labels(codebook=tmp_path / name)
