"""A fitted model answers as it was made, whatever happens to the object afterwards."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.estimator.recipe import Recipe

REVIEWS = generate_reviews(120)
TEXTS = REVIEWS["text"]
NEW = generate_reviews(5, seed=1)["text"]
CHANGES = {
    "n_components": 7,
    "alpha": 9.0,
    "regularizers": [],
    "n_inference_sweeps": 3,
    "block_moves": False,
    "sampler": "gibbs",
    "clip": False,
    "target_type": "classes",
    "random_state": 5,
    "tokenizer": mmreg.Tokenizer(min_df=9),
}


def slda():
    regularizers = [mmreg.WordEntropy(), mmreg.DocEntropy()]
    return mmreg.SLDA(3, regularizers=regularizers, n_sweeps=12, n_inference_sweeps=12).fit(TEXTS, REVIEWS["label"])


@pytest.fixture(scope="module")
def fitted():
    return slda()


def reloaded(model, folder):
    model.save(folder / "model.npz")
    return mmreg.load(folder / "model.npz")


def stopped(progress):
    if progress.sweep == 2:
        raise KeyboardInterrupt


@settings(max_examples=12, derandomize=True, deadline=None)
@given(steps=st.lists(st.sampled_from([*CHANGES, "pickle", "copy", "save", "refused fit"]), min_size=2, max_size=6))
def test_no_later_step_changes_an_answer(fitted, tmp_path_factory, steps):
    model = copy.deepcopy(fitted)
    for step in steps:
        if step == "pickle":
            model = pickle.loads(pickle.dumps(model))
        elif step == "copy":
            model = copy.deepcopy(model)
        elif step == "save":
            model = reloaded(model, tmp_path_factory.mktemp("saved"))
            assert repr(model) == repr(fitted)
        elif step == "refused fit":
            with pytest.raises(mmreg.InputError):
                model.fit([])
        else:
            model.set_params(**{step: CHANGES[step]})
    assert_array_equal(model.predict(NEW), fitted.predict(NEW))
    assert_frame_equal(model.topic_table(), fitted.topic_table())


def test_every_changed_setting_waits_for_the_next_fit(fitted):
    model = copy.deepcopy(fitted).set_params(**CHANGES)
    assert_array_equal(model.predict(NEW), fitted.predict(NEW))
    model.set_params(sampler="fast", target_type="auto", n_sweeps=2)
    assert model.fit(TEXTS, REVIEWS["label"]).transform(NEW).shape == (5, 7)


def test_a_regularizer_that_is_changed_for_another_model_leaves_this_one_alone():
    model = slda()
    before = model.transform(NEW)
    model.regularizers[1].set_params(variance=1e-3)
    assert_array_equal(model.transform(NEW), before)


def test_an_interrupted_fit_leaves_the_last_one():
    model = slda().rename_topics({0: "mine"})
    before = model.predict(NEW)
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS[:50], REVIEWS["label"][:50], callback=stopped)
    assert_array_equal(model.predict(NEW), before)
    assert model.topic_names_[0] == "mine"


def test_an_edit_takes_changed_run_settings_and_refuses_others(fitted):
    model = copy.deepcopy(fitted).set_params(n_sweeps=3)
    assert len(model.drop_topics(0, TEXTS).trace_["sweep"]) == 3
    with pytest.raises(mmreg.InputError, match="alpha was changed after the fit"):
        model.set_params(alpha=9.0).merge_topics([0, 1])


@pytest.mark.parametrize("way", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_effects_without_the_documents_are_refused_and_with_them_are_the_same(way):
    model = mmreg.LDA(3, n_sweeps=12).fit(TEXTS)
    expected = model.estimate_effects("product", REVIEWS)
    with pytest.raises(mmreg.InputError, match="Pass what it was fitted on"):
        way(model).estimate_effects("product", REVIEWS)
    assert_frame_equal(way(model).estimate_effects("product", REVIEWS, X=TEXTS), expected)
    with pytest.raises(mmreg.InputError, match="aren't the model's"):
        way(model).estimate_effects("product", REVIEWS, X=TEXTS.to_numpy()[::-1])


def test_the_recipe_and_the_ancestors_follow_the_model(tmp_path):
    recipe = Recipe(reading={"text": "body"}, sharing={"texts": False})
    first = mmreg.LDA(3, n_sweeps=6).fit(TEXTS).set_recipe(recipe)
    merged = reloaded(first, tmp_path).merge_topics([0, 1])
    updated = reloaded(pickle.loads(pickle.dumps(merged)).update(TEXTS[:40]), tmp_path)
    assert updated.recipe_ == recipe
    assert updated.lineage_.ancestors == (first.digest_, merged.digest_)
    assert updated.fit(TEXTS).recipe_ == Recipe()
    assert not updated.lineage_.is_continued


def test_a_row_with_no_known_word_has_no_class():
    texts = [*TEXTS, ""]
    labels = [*REVIEWS["product"][:40], *[None] * 81]
    model = mmreg.LDA(6, regularizers=[mmreg.Labels()], n_sweeps=6).fit(texts, labels=labels)
    found = model.predict_labels(["", "zzzz qqqq", TEXTS[0]])
    assert found[:2].tolist() == [None, None]
    assert found[2] in set(labels) - {None}
    assert model.doc_labels_[-1] is None
    assert np.isnan(model.predict_label_proba([""]).to_numpy()).all()
