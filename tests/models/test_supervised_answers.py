"""Supervised models under updates and scikit-learn's searches, and their effects where nothing is going on."""

import copy
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

import mmreg
from mmreg import LDA, SLDA, WordsAndTopics
from mmreg.data.demo import generate_reviews
from mmreg.topics.supervised import effects

REVIEWS = generate_reviews(800)
TEXTS = REVIEWS["text"].tolist()
STARS = REVIEWS["label"].to_numpy(float)
LIKED = STARS > 3
QUICK = {"n_sweeps": 40, "n_inference_sweeps": 20}
THEMES = np.array(["cat", "dog", "elk", "fox"])


def themed(n_each, seed=0):
    """Texts sorted by class, each with six of its class's words and two of any."""
    random = np.random.default_rng(seed)
    classes = np.repeat(THEMES, n_each)
    stems = [[name] * 6 + list(random.choice(THEMES, 2)) for name in classes]
    texts = [" ".join(stem + random.choice(list("abcdefghijklmnopqrst")) for stem in row) for row in stems]
    return np.array(texts, object), classes


def reloaded(model, folder):
    model.save(folder / "model.npz")
    return mmreg.load(folder / "model.npz")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (WordsAndTopics(6, **QUICK), STARS),
        (WordsAndTopics(6, learner="svr", **QUICK), STARS),
        (WordsAndTopics(6, **QUICK), np.where(LIKED, "good", "bad")),
        (SLDA(6, **QUICK), STARS),
    ],
    ids=["ridge", "svr", "two classes", "slda"],
)
def test_a_small_update_keeps_what_was_learnt(model, y, tmp_path):
    before = model.fit(TEXTS[:400], y[:400]).score(TEXTS[500:], y[500:])
    once = reloaded(model, tmp_path).update(TEXTS[400:430], y[400:430])
    twice = reloaded(once, tmp_path).update(TEXTS[430:431], y[430:431])
    edited = once.ban_words("battery", TEXTS[400:430], topics=[0])
    for later in (once, twice, edited):
        assert later.score(TEXTS[500:], y[500:]) > before - 0.05


def test_an_update_learns_as_much_as_a_refit_and_can_forget():
    first = WordsAndTopics(6, **QUICK).fit(TEXTS[:60], STARS[:60])
    refit = WordsAndTopics(6, **QUICK).fit(TEXTS[:400], STARS[:400]).score(TEXTS[500:], STARS[500:])
    assert first.score(TEXTS[500:], STARS[500:]) < refit - 0.07
    assert first.update(TEXTS[60:400], STARS[60:400]).score(TEXTS[500:], STARS[500:]) > refit - 0.03
    assert_allclose(first.update(TEXTS[60:70], np.full(10, 2.0), past_weight=0).predict(TEXTS[:5]), 2)


@pytest.mark.parametrize("kind", [SLDA, WordsAndTopics])
def test_an_update_keeps_the_classes_that_it_does_not_see(kind):
    texts, classes = themed(40)
    new, truth = themed(10, seed=1)
    model = kind(4, alpha=0.1, **QUICK).fit(texts[40:], classes[40:])
    of_one_class = model.update(new[10:15], ["DOG"] * 5)
    assert_array_equal(of_one_class.classes_, THEMES[1:])
    assert of_one_class.score(new[10:], truth[10:]) > 0.9
    with_a_new_class = model.update(texts[:40], classes[:40], n_new_components=1)
    assert with_a_new_class.score(new, truth) > 0.9
    assert np.isfinite(with_a_new_class.predict_proba(new)).all()
    with pytest.raises(mmreg.InputError, match="were classes, and the new ones are numbers"):
        model.update(new, np.arange(40.0))


@pytest.mark.parametrize("kind", [SLDA, WordsAndTopics])
def test_cross_validation_deals_sorted_classes_to_every_fold(kind):
    texts, classes = themed(30)
    assert cross_val_score(kind(6, alpha=0.1, **QUICK), texts, classes, cv=2).min() > 0.9


@pytest.mark.parametrize("y", [LIKED, LIKED * 1, LIKED * 2 - 1], ids=["booleans", "0 and 1", "-1 and 1"])
def test_a_search_by_f1_on_yes_and_no_prefers_several_topics(y):
    scoring = ["f1", "accuracy"]
    search = GridSearchCV(SLDA(**QUICK), {"n_components": [1, 6]}, scoring=scoring, refit="f1", cv=2)
    search.fit(TEXTS[:300], y[:300])
    assert search.best_params_ == {"n_components": 6}
    assert search.cv_results_["mean_test_accuracy"][1] > 0.7
    assert search.predict(TEXTS[:5]).dtype == y.dtype


@pytest.mark.parametrize(("y", "target_type"), [(LIKED * 1.0, "auto"), (LIKED * 1, "numbers")])
def test_yes_and_no_can_still_be_a_quantity(y, target_type):
    model = SLDA(4, target_type=target_type, **QUICK).fit(TEXTS[:100], y[:100])
    assert len(set(model.predict(TEXTS[:20]))) > 2


@pytest.mark.parametrize("scoring", ["accuracy", ["roc_auc", "f1"]])
def test_a_quantity_is_refused_by_a_scorer_of_classes_unless_a_classifier_follows(scoring):
    y = LIKED[:100] * 1.0
    with pytest.raises(ValueError, match='Set target_type="classes"'):
        cross_validate(make_pipeline(SLDA(4, **QUICK)), TEXTS[:100], y, scoring=scoring, cv=2)
    piped = make_pipeline(SLDA(4, **QUICK), DummyClassifier())
    assert cross_validate(piped, TEXTS[:100], y, scoring=scoring, cv=2, error_score="raise")["fit_time"].size == 2


def test_a_search_on_numbers_can_itself_be_scored():
    search = GridSearchCV(SLDA(**QUICK), {"n_components": [6]}, scoring="neg_mean_squared_error", cv=2)
    assert cross_val_score(search, TEXTS[:400], STARS[:400], scoring="r2", cv=2, error_score="raise").min() > 0


@pytest.mark.parametrize("is_routed", [True, False])
def test_a_search_whose_scorer_would_lack_the_vectors_is_refused(is_routed):
    texts, classes = themed(10)
    vectors = (classes[:, None] == THEMES) + np.random.default_rng(0).normal(0, 0.1, (40, 4))
    model = SLDA(regularizers=[mmreg.Neighbors()], **QUICK)
    search = GridSearchCV(model, {"n_components": [1, 4]}, scoring="accuracy", cv=2)
    with sklearn.config_context(enable_metadata_routing=is_routed), pytest.raises(ValueError, match="pass mmreg"):
        search.fit(texts, classes, embeddings=vectors)


def test_a_search_does_not_prefer_a_small_vocabulary():
    texts, _ = themed(60)
    texts = [f"{text} plain words" for text in np.random.default_rng(0).permutation(texts)]
    own = GridSearchCV(LDA(4, tokenizer=mmreg.Tokenizer(max_df=1.0), **QUICK), {"tokenizer__min_df": [100, 2]}, cv=2)
    piped = GridSearchCV(make_pipeline(CountVectorizer(), LDA(4, **QUICK)), {"countvectorizer__min_df": [100, 2]}, cv=2)
    for search in (own, piped):
        few_words, all_words = search.fit(texts).cv_results_["mean_test_score"]
        assert all_words > few_words + 1


def test_near_copies_do_not_narrow_the_intervals_and_such_a_fit_resumes():
    random = np.random.default_rng(0)
    words = [f"word{a}{b}" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"]
    posts = [" ".join(random.choice(words, 8)) for _ in range(300)]
    noise = random.normal(size=300)
    texts = [prefix + post for post in posts[:150] for prefix in ("", "via ann ", "via bob ", "from sue ")]
    snapshots = []
    model = SLDA(20, alpha=0.1, n_sweeps=60)
    model.fit(texts, np.repeat(noise[:150], 4), callback=lambda now: snapshots.append(now.snapshot()))
    low, high = model.predict_interval(posts[150:]).T
    assert np.mean((low <= noise[150:]) & (noise[150:] <= high)) > 0.8
    resumed = sklearn.clone(model).fit(texts, np.repeat(noise[:150], 4), resume=snapshots[45])
    assert_array_equal(resumed.held_out_errors_, model.held_out_errors_)


def test_near_copies_of_some_documents_do_not_make_noise_pass_for_a_signal():
    random = np.random.default_rng(0)
    words = [f"word{a}{b}" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"]
    posts = [" ".join(random.choice(words, 8)) for _ in range(230)]
    noise = random.normal(size=230)
    noise[:30] *= 3
    shared = [f"via {word} {post}" for post in posts[:30] for word in words[:10]]
    y = np.append(np.repeat(noise[:30], 10), noise[30:])
    model = SLDA(20, alpha=0.1, n_sweeps=60).fit(shared + posts[30:], y)
    assert model.response_variance_ == pytest.approx(y.var())


def excludes_zero(table):
    return (table["effect_low"] > 0) | (table["effect_high"] < 0)


@pytest.mark.parametrize("case", ["numbers", "classes", "copies", "authors"])
def test_effects_on_noise_hold_their_level(case):
    found = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        rows = random.permutation(len(TEXTS))[:300]
        units = np.arange(300) // (5 if case in ("copies", "authors") else 1)
        texts = [TEXTS[row] for row in (rows[units] if case == "copies" else rows)]
        if case == "authors":  # each adds a favourite phrase
            texts = [f"{text} {TEXTS[rows[unit]]}" for text, unit in zip(texts, units, strict=True)]
        y = random.choice(THEMES, 300) if case == "classes" else random.normal(size=300)[units]
        model = SLDA(8, n_sweeps=100, random_state=seed)
        model.fit(texts, y, cluster_by=units if case == "authors" else None)
        table = model.topic_effects(of_class="cat" if case == "classes" else None)
        found += excludes_zero(table.dropna()).tolist()
    assert len(found) > 60
    assert np.mean(found) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / len(found))


def test_effects_are_the_same_wherever_the_model_is_and_outlast_edits_and_updates(tmp_path):
    model = SLDA(6, n_sweeps=100).fit(TEXTS[:500], STARS[:500], cluster_by=np.arange(500) // 2)
    table = model.topic_effects()
    assert excludes_zero(table).sum() >= 2
    for same in (reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_frame_equal(same.topic_effects(), table)
    updated = reloaded(model.update(TEXTS[500:505], STARS[500:505]), tmp_path)
    for later in (model.merge_topics([4, 5]), model.drop_topics(5, TEXTS[:500]), updated, updated.merge_topics([4, 5])):
        assert excludes_zero(later.topic_effects()).any()
    assert_array_equal(model.drop_topics(5, TEXTS[:500]).clusters_, model.clusters_)


def test_an_interval_is_the_jackknife_s_over_units():
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.ones(3), 25)
    units = np.append(np.repeat(range(15), 4), range(15, 25))
    y = random.normal(size=25)[units]
    rows = effects.Rows(shares[units], y, [], units, np.ones(70))
    contrasts = effects.ten_points(rows.shares.mean(axis=0))
    whole, *without = [np.linalg.lstsq(rows.shares[units != u], y[units != u])[0] for u in range(-1, 25)]
    found, margins = effects.measure(rows, y, 0.95)
    assert_allclose(found, contrasts @ whole)
    influence = np.linalg.multi_dot([contrasts, np.linalg.pinv(rows.shares), np.eye(25)[units]]) ** 2
    quantiles = stats.t.ppf(0.975, influence.sum(axis=1) ** 2 / (influence**2).sum(axis=1))
    assert_allclose(margins, quantiles * np.linalg.norm((without - whole) @ contrasts.T, axis=0), rtol=1e-4)
