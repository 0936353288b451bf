import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny, draws
from regularizers.planted import NAMES, few_of, neighbors_factor, planted

import mmreg
from mmreg.data.inputs import TrainingRows

pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")

X = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 2, 1]])
TINY = Tiny(X, 3)
CODES = ["b", "a", "b", "a", None]
LINKS = np.eye(5, k=1) + np.eye(5, k=-1)
DATA = planted()
NEW = planted(120, seed=1)
FEW = few_of(DATA.classes)


def lda(n_components=4, *, near=True, **labels):
    return mmreg.LDA(n_components, regularizers=[mmreg.Labels(**labels), *[mmreg.Neighbors()] * near], n_sweeps=60)


@pytest.fixture(scope="module")
def coded():
    return lda().fit(DATA.texts, labels=FEW, embeddings=DATA.vectors)


@pytest.mark.parametrize("boost", [None, 3.0])
def test_the_chain_matches_enumeration(boost):
    regularizers = [mmreg.Labels(boost=boost), mmreg.Neighbors(strength=1.5)]
    visited = draws(mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=regularizers), X, labels=CODES, links=LINKS)
    others = TINY.lda(0.5, 0.4) + neighbors_factor(TINY.by_doc, LINKS, 1.5)
    in_place = (TINY.labellings[:, :4] == [1, 0, 1, 0]).sum(axis=1)
    assert TINY.distance(others + in_place * (np.log(boost) if boost else 500), visited) < 1
    assert TINY.distance(others + in_place * np.log(1.5), visited) > 1


def test_topics_bear_the_classes_names_and_every_document_gets_one(coded):
    assert coded.topic_names_ == NAMES.tolist()
    assert coded.given_labels_.tolist() == FEW.tolist()
    assert np.mean(coded.doc_labels_ == NAMES[DATA.classes]) > 0.95
    chances = coded.predict_label_proba(NEW.texts, embeddings=NEW.vectors)
    assert chances.columns.tolist() == NAMES.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert np.mean(coded.predict_labels(NEW.texts, embeddings=NEW.vectors) == NAMES[NEW.classes]) > 0.95


def test_it_works_without_neighbors():
    assert np.mean(lda(near=False).fit(DATA.texts, labels=FEW).predict_labels(NEW.texts) == NAMES[NEW.classes]) > 0.8


def test_a_free_topic_finds_what_nobody_coded_and_is_coded_next():
    model = lda().fit(DATA.texts, labels=np.where(FEW == "sizing", None, FEW), embeddings=DATA.vectors)
    is_sizing = DATA.classes == 3
    assert np.mean((model.doc_topics_.argmax(axis=1) == 3) == is_sizing) > 0.95
    sureness = model.doc_label_proba_.max(axis=1)
    assert sureness[is_sizing].mean() < 0.7 < sureness[~is_sizing].mean()
    wanted = model.documents_to_code(5)["row"]
    assert is_sizing[wanted].all()
    assert pd.isna(model.given_labels_[model.documents_to_code(1000)["row"]]).all()


def test_free_topics_inside_a_class_count_towards_it():
    model = lda(10).fit(DATA.texts, labels=FEW, embeddings=DATA.vectors)
    assert np.mean(model.doc_labels_ == NAMES[DATA.classes]) > 0.9


def test_a_soft_label_gives_way_where_a_firm_one_does_not():
    wrong = np.where(np.arange(400) == 0, "delivery", FEW)
    firm, soft = (lda(boost=each).fit(DATA.texts, labels=wrong, embeddings=DATA.vectors) for each in (None, 1.5))
    assert firm.best_chain_.counts["doc"][0].tolist() == [0, 5, 0, 0]
    assert soft.best_chain_.counts["doc"][0].argmax() == 0


def test_a_saved_model_gives_the_same_classes(coded, tmp_path):
    coded.save(tmp_path / "model.npz")
    loaded = mmreg.load(tmp_path / "model.npz")
    assert loaded.topic_names_ == coded.topic_names_
    pd.testing.assert_frame_equal(loaded.doc_label_proba_, coded.doc_label_proba_)
    pd.testing.assert_frame_equal(
        loaded.predict_label_proba(NEW.texts[:1], embeddings=NEW.vectors[:1]),
        coded.predict_label_proba(NEW.texts, embeddings=NEW.vectors)[:1],
        check_exact=True,
    )


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (pd.Series([10, 2, np.nan, 10, 2]), [2, 10]),
        (pd.Series(["b ", "a", " ", "b", "a"], dtype="category"), ["a", "b"]),
        (["Café", "CAFE\u0301 ", "None", "Café", "none"], ["Café", "None"]),
        (pd.DataFrame({"id": range(5), "code": CODES}), ["a", "b"]),
    ],
)
def test_classes_keep_their_own_values(labels, classes):
    model = lda(3, near=False, column="code").set_params(n_sweeps=3).fit(X, labels=labels)
    assert model.doc_label_proba_.columns.tolist() == classes


@pytest.mark.parametrize(
    ("n_components", "labels", "message"),
    [
        (4, None, "labels needs labels"),
        (4, FEW[:-1], "399 rows"),
        (4, [None] * 400, "no class for any document"),
        (4, np.where(FEW == "billing", FEW, None), "only the class 'billing'"),
        (5, [*FEW[:-1], "sizeing"], "The class 'sizeing' has only one example"),
        (3, FEW, "4 classes, so n_components must be at least that"),
    ],
)
def test_bad_labels_are_explained_before_sampling(n_components, labels, message):
    with pytest.raises(mmreg.InputError, match=message):
        lda(n_components).fit(DATA.texts, labels=labels, callback=pytest.fail)


def read(labels, **settings):
    [column] = mmreg.Labels(**settings).needs()
    twice = [*labels, *labels]
    checked = column.check(twice, len(twice), "document", TrainingRows(np.arange(len(twice)), len(twice)))
    return checked[: len(labels)].tolist()


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ([0, 1, 2, -1], [0, 1, 2, None]),
        ([1.0, 2.0, -1.0], [1, 2, None]),
        (["0", "1", "2", "-1"], ["0", "1", "2", None]),
        (["pay", "boss", -1], ["pay", "boss", None]),
        ([-1, 0, 1, None], [-1, 0, 1, None]),
        ([-1, 1], [-1, 1]),
        ([-2, -1, 0, 1, 2], [-2, -1, 0, 1, 2]),
    ],
)
def test_minus_one_means_what_the_other_labels_show(labels, meant):
    assert read(labels) == meant


@pytest.mark.parametrize("labels", [[-1, 0, 1], ["-1", "0", "1"], [-1, 0, 1, 2, None], [-1, "pay", "boss", None]])
def test_minus_one_is_asked_about_where_it_could_mean_either(labels):
    with pytest.raises(mmreg.InputError, match=r"could be a class.*regularizer\.labels\.minus_one"):
        read(labels)
    assert read(labels, minus_one="class") == labels
    assert read(labels, minus_one="uncoded") == [None, *labels[1:]]
    with pytest.raises(mmreg.InputError, match="Choose from: auto, uncoded, class"):
        read(labels, minus_one="missing")


@pytest.mark.parametrize(
    "labels",
    [
        *(["pay", "boss", f"Pay{separator}boss"] for separator in (";", "; ", ", ", "|", " / ", "+", " & ", "\n")),
        ["pay", "boss", "pay;hours"],
        ["pay,boss", "boss,office", "office,pay"],
        ["['pay']", "['boss', 'office']"],
        ["1", "2", "1 2"],
    ],
    ids=repr,
)
def test_several_codes_in_a_cell_are_told_from_one(labels):
    last = read(labels)[-1]
    assert isinstance(last, tuple)
    assert len(last) == 2


@pytest.mark.parametrize(
    "labels",
    [
        ["Health, safety", "Health", "R&D", "N/A", "C++", "C"],
        ["Billing/Refund", "Billing/Other", "Delivery/Other", "Billing"],
        ["Yes; of course", "No"],
    ],
)
def test_a_class_may_have_a_separator_in_its_name(labels):
    assert read(labels) == labels


def test_a_fold_may_leave_a_class_one_example():
    documents = mmreg.Documents(DATA.texts, labels=few_of(DATA.classes, 2))
    with pytest.warns(mmreg.MmregWarning, match="The class 'billing' has only one example"):
        assert lda(near=False).set_params(n_sweeps=3).fit(documents[1:]).topic_names_ == NAMES.tolist()
