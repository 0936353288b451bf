"""Targets with more than two classes."""

import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny, draws
from regularizers.planted import NAMES, planted
from sklearn import metrics
from sklearn.model_selection import cross_val_score

import mmreg
from mmreg.evaluation.classification import class_scores

DATA = planted(600, own_words=0.4)
NEW = planted(400, seed=1, own_words=0.4)
Y = NAMES[DATA.classes]
TRUTH = NAMES[NEW.classes]
KINDS = [mmreg.SLDA, mmreg.WordsAndTopics]


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    return request.param(6, n_sweeps=60).fit(DATA.texts, Y)


@pytest.mark.parametrize("sampler", ["fast", "gibbs"])
def test_slda_matches_enumeration(sampler):
    X = np.array([[2, 0], [1, 1], [0, 1], [1, 1]])
    coef = np.array([[1.5, 0, -0.5], [0, 1, 0.2], [-1, 0.3, 2]])
    model = mmreg.SLDA(3, alpha=0.5, gamma=0.4, fixed_coef=coef, response_variance=0.2, sampler=sampler)
    with pytest.warns(mmreg.MmregWarning, match="each have only one example"):
        visited = draws(model, X, ["a", "b", "c", None])
    tiny = Tiny(X, 3)
    shares = (tiny.by_doc + 0.5) / (tiny.by_doc + 0.5).sum(axis=2, keepdims=True)
    misses = ((shares[:, :3] @ coef - np.eye(3)) ** 2).sum(axis=(1, 2))
    assert tiny.distance(tiny.lda(0.5, 0.4) - misses / 0.4, visited) < 1
    assert tiny.distance(tiny.lda(0.5, 0.4) - misses / 0.8, visited) > 1


def test_probabilities_are_calibrated_and_agree_with_predictions(fitted):
    chances = fitted.predict_proba(NEW.texts)
    assert fitted.classes_.tolist() == NAMES.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(fitted.predict(NEW.texts), NAMES[chances.argmax(axis=1)])
    accuracy = fitted.score(NEW.texts, TRUTH)
    assert accuracy == metrics.accuracy_score(TRUTH, NAMES[chances.argmax(axis=1)]) > 0.85
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


def test_a_row_is_the_same_alone_and_after_saving(fitted, tmp_path):
    fitted.save(tmp_path / "model.npz")
    alone = mmreg.load(tmp_path / "model.npz").predict_proba(NEW.texts[5:6])
    np.testing.assert_array_equal(alone, fitted.predict_proba(NEW.texts)[5:6])


@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learn_scores_the_probabilities(kind):
    scores = cross_val_score(kind(4, n_sweeps=20), DATA.texts, Y, cv=2, scoring="roc_auc_ovr", error_score="raise")
    assert scores.min() > 0.9


@pytest.mark.parametrize(
    ("y", "settings", "classes"),
    [
        (pd.Series(DATA.classes, dtype="category"), {}, [0, 1, 2, 3]),
        (DATA.classes, {"target_type": "classes"}, [0, 1, 2, 3]),
        (np.where(np.arange(600) % 5, Y, None), {}, NAMES.tolist()),
        (DATA.classes, {}, []),
    ],
)
def test_what_counts_as_classes(y, settings, classes):
    model = mmreg.SLDA(4, n_sweeps=4, response_variance=0.1, **settings).fit(DATA.texts, y)
    assert list(getattr(model, "classes_", [])) == classes
    assert hasattr(model, "predict_proba") == bool(classes)


def test_an_explanation_adds_up_to_its_class_s_score():
    model = mmreg.SLDA(4, n_sweeps=30, response_variance=0.05).fit(DATA.texts, Y)
    why = model.explain("returnsag returnsbh returnsci")
    assert why.of_class == "returns"
    assert why.baseline + sum(part.amount for part in why.contributions) == pytest.approx(why.unclipped)
    assert set(model.topic_table()["favors"]) == set(NAMES)
    with pytest.raises(mmreg.InputError, match="Set of_class to one of 'billing'"):
        model.topic_effects()


def test_ids_are_not_taken_for_classes():
    with pytest.raises(mmreg.InputError, match="600 different values"):
        mmreg.SLDA().fit(DATA.texts, [f"id{number}" for number in range(600)], callback=pytest.fail)


def test_the_scores_are_scikit_learn_s():
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 400)
    said = NAMES[chances.argmax(axis=1)]
    expected = metrics.accuracy_score(TRUTH, said), metrics.f1_score(TRUTH, said, average="macro")
    found = class_scores([*TRUTH, None], np.vstack([chances, chances[:1]]), NAMES)
    assert list(found.values()) == pytest.approx([*expected, metrics.log_loss(TRUTH, chances)])


@pytest.mark.parametrize(("y", "expected"), [(["a", "b", "c"] * 2, 2), (["a", "b"] * 3, 1), ([1, 2, 3] * 2, 1)])
def test_repeated_words_count_only_among_many_classes(y, expected):
    model = mmreg.SLDA(2, n_sweeps=2).fit(["zip zip"] * 6, y)
    assert model.count_words(["zip zip"]).sum() == expected
