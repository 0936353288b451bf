import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from mmreg import LDA, SLDA, DocEntropy, InputError, WordEntropy, WordsAndTopics, load
from mmreg.app.cli import main
from mmreg.data.demo import generate_reviews
from mmreg.data.readers import CorpusFile
from mmreg.engine.chain import Chain
from mmreg.evaluation.prediction import interval_coverage, log_loss, mse, ridge_on_tfidf
from mmreg.evaluation.splits import document_folds

QUICK = {"n_components": 4, "n_sweeps": 60, "n_inference_sweeps": 30, "trace_every": 0}
NOISE = 0.3


def planted(n_documents, seed, words_per_topic=15):
    """(counts, targets) from four topics with words of their own. The target is linear in the topics' shares."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(4, 0.5), n_documents)
    counts = random.multinomial(30, np.repeat(shares, words_per_topic, axis=1) / words_per_topic)
    return sparse.csr_array(counts), shares @ [1, 2, 4, 5] + random.normal(0, NOISE, n_documents)


X, Y = planted(400, seed=0)
NEW, NEW_Y = planted(1000, seed=1)
HIGH = Y > 3
NEW_HIGH = NEW_Y > 3
NAMES = np.array(["bad", "good"])
BOTH_MODELS = pytest.mark.parametrize(
    "model", [SLDA(**QUICK), WordsAndTopics(**QUICK, topic_weight=1)], ids=lambda model: model.name
)


@pytest.fixture(scope="module")
def slda():
    return SLDA(**QUICK).fit(X, Y)


def test_auto_variance_costs_no_more_sweeps_and_predicts_as_well_as_a_given_one(slda):
    stages = []
    model = clone(slda).set_params(trace_every=1).fit(X, Y, callback=lambda progress: stages.append(progress.stage))
    assert stages == ["compiling", *["burn-in"] * 40, *["averaging"] * 20]
    assert model.trace_["sweep"].tolist() == list(range(1, 61))
    assert model.response_variance_ == pytest.approx(Y.var() / 4)
    given = SLDA(**QUICK, response_variance=model.response_variance_).fit(X, Y)
    assert mse(NEW_Y, model.predict(NEW)) == pytest.approx(mse(NEW_Y, given.predict(NEW)), rel=0.05)


def test_auto_variance_tightens_when_the_words_tell_the_target():
    topics = np.arange(400) % 4
    counts = np.random.default_rng(0).multinomial(30, np.repeat(np.eye(4)[topics], 15, axis=1) / 15)
    assert SLDA(**QUICK).fit(counts, topics).response_variance_ == pytest.approx(topics.var() / 16)


def test_hidden_targets_reach_the_chain_only_after_the_trial():
    def states(y):
        return [state.labels for state in SLDA(**QUICK).sample(X, y)]

    usual = states(Y)
    for rows in ([first, first + 1] for first in range(0, 400, 2)):
        swapped = Y.copy()
        swapped[rows] = Y[rows[::-1]]
        if (same := [np.array_equal(*pair) for pair in zip(usual, states(swapped), strict=True)])[20]:
            break
    assert all(same[:30])
    assert not same[-1]


@pytest.mark.parametrize("sweep", [25, 30, 31, 50])
@pytest.mark.parametrize("n_chains", [1, 2])
def test_a_fit_resumes_in_the_trial_and_after_it(sweep, n_chains):
    model = SLDA(**QUICK, n_chains=n_chains)
    snapshots = []
    whole = clone(model).fit(X, Y, callback=lambda progress: snapshots.append(progress.snapshot()))
    model.fit(X, Y, resume=snapshots[sweep])
    assert_array_equal(model.predict_interval(NEW[:20]), whole.predict_interval(NEW[:20]))


def test_a_snapshot_from_after_trial_runs_of_their_own_keeps_their_variance(monkeypatch):
    noise = np.random.default_rng(0).normal(size=len(Y))
    snapshots = []
    with monkeypatch.context() as patch:
        patch.setattr(SLDA, "trial_sweeps", lambda self: 0)  # as the first release had it
        whole = SLDA(**QUICK).fit(X, noise, callback=lambda progress: snapshots.append(progress.snapshot()))
    model = SLDA(**QUICK).fit(X, noise, resume=snapshots[-50])
    assert model.response_variance_ == whole.response_variance_ == pytest.approx(noise.var())
    assert_array_equal(model.predict(NEW[:20]), whole.predict(NEW[:20]))
    assert len(model.held_out_errors_) == len(whole.held_out_errors_)


def test_a_remembering_model_samples_the_same_documents_once(slda, monkeypatch):
    expected = slda.predict_interval(NEW[:9])
    steps = []
    step = Chain.step
    monkeypatch.setattr(Chain, "step", lambda chain: steps.append(step(chain)))
    model = slda.remembering()
    model.transform(NEW[:9])[:] = 0
    assert_array_equal(model.predict_interval(NEW[:9]), expected)
    assert len(steps) == 30
    model.predict(NEW[1:10])
    assert len(steps) == 60


def test_new_documents_on_threads_get_the_same_shares(slda):
    many = sparse.vstack([NEW] * 40)
    threaded = copy.copy(slda).set_params(n_jobs=2, n_inference_sweeps=3)
    assert_array_equal(threaded.transform(many)[-1000:], threaded.set_params(n_jobs=1).transform(NEW))


def test_auto_variance_loosens_when_a_tight_one_would_fit_noise():
    random = np.random.default_rng(0)
    short = random.multinomial(8, np.full(1500, 1 / 1500), 1500)
    noise = random.normal(size=1500)
    assert SLDA(**QUICK).fit(short, noise).response_variance_ == pytest.approx(noise.var())


def test_too_few_documents_for_trials_still_fit_and_say_why_there_is_no_interval():
    model = SLDA(**QUICK).fit(X[:30], Y[:30])
    assert model.response_variance_ == pytest.approx(Y[:30].var() / 4)
    with pytest.raises(AttributeError) as caught:
        model.predict_interval(NEW)
    assert "50 distinct labelled documents" in str(caught.value.__cause__)


@BOTH_MODELS
def test_predictions_stay_in_the_target_s_range_unless_asked_otherwise(model):
    stars = Y.clip(2.5, 3.5)
    free = clone(model).set_params(clip=False).fit(X, stars).predict(NEW)
    assert free.min() < 2.5 < 3.5 < free.max()
    assert_array_equal(clone(model).fit(X, stars).predict(NEW), free.clip(2.5, 3.5))


def test_several_chains_predict_their_mean():
    model = SLDA(**QUICK, n_chains=3, clip=False).fit(X, Y)
    each = [model.infer(NEW, chain) @ coef for chain, coef in zip(model.chains_, model.chain_coefs_, strict=True)]
    assert not np.allclose(each[0], each[1])
    assert_allclose(model.predict(NEW), np.mean(each, axis=0))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_share_of_new_targets(level):
    model = SLDA(**QUICK, response_variance=NOISE**2, calibrate=True).fit(*planted(2500, seed=2))
    error = np.sqrt(level * (1 - level) * (1 / len(model.held_out_errors_) + 1 / len(NEW_Y)))
    assert interval_coverage(NEW_Y, *model.predict_interval(NEW, level).T) == pytest.approx(level, abs=3 * error)


def test_a_level_that_too_few_errors_support_gives_the_whole_range(slda):
    n_errors = len(slda.held_out_errors_)
    assert (slda.predict_interval(NEW, 1 - 0.5 / n_errors) == [Y.min(), Y.max()]).all()
    assert (slda.predict_interval(NEW, 1 - 2 / n_errors) != [Y.min(), Y.max()]).any()


def test_calibration_is_paid_for_only_with_trials_or_on_request(slda):
    assert hasattr(slda, "predict_interval")
    for settings in ({"response_variance": 0.1}, {"calibrate": False}):
        assert not hasattr(SLDA(**QUICK, **settings).fit(X, Y), "predict_interval")
    with pytest.raises(InputError, match="between 0 and 1"):
        slda.predict_interval(NEW, level=90)


@BOTH_MODELS
def test_unlabelled_documents_shape_the_topics(model):
    """With 1,000 words, 40 labelled documents can't tell which belong together."""
    (counts, y) = planted(800, 3, words_per_topic=250)
    (new, new_y) = planted(300, 4, words_per_topic=250)
    with_unlabelled = clone(model).fit(counts, np.where(np.arange(800) < 40, y, np.nan))
    without = clone(model).fit(counts[:40], y[:40])
    assert mse(new_y, with_unlabelled.predict(new)) < 0.6 * mse(new_y, without.predict(new))


@BOTH_MODELS
def test_every_spelling_of_two_classes_gives_the_same_probabilities(model):
    expected = clone(model).fit(X, np.where(np.arange(400) < 390, HIGH, np.nan)).predict_proba(NEW)
    assert_allclose(expected.sum(axis=1), 1)
    assert np.mean(expected.argmax(axis=1) == NEW_HIGH) > 0.8
    for values, dtype, classes in [
        (HIGH, object, [0, 1]),
        (HIGH, "boolean", [0, 1]),
        (1 + 4 * HIGH, "Int64", [1, 5]),
        (NAMES[HIGH * 1], "string", NAMES),
        (NAMES[HIGH * 1], "category", NAMES),
    ]:
        fitted = clone(model).fit(X, pd.Series([*values[:390].tolist(), *[None] * 10], dtype=dtype))
        assert_array_equal(fitted.classes_, classes)
        assert_allclose(fitted.predict_proba(NEW[:50]), expected[:50], atol=1e-9)


def test_probabilities_are_calibrated_and_only_for_two_classes(slda):
    calibrated, plain = (SLDA(**QUICK, calibrate=on).fit(X, HIGH).predict_proba(NEW)[:, 1] for on in (True, False))
    assert log_loss(NEW_HIGH, calibrated) < log_loss(NEW_HIGH, plain)
    assert not hasattr(slda, "predict_proba")


def test_named_classes_are_predicted_scored_and_explained():
    model = SLDA(**QUICK).fit(X, NAMES[HIGH * 1])
    predictions = model.predict(NEW)
    assert_array_equal(predictions, NAMES[model.predict_proba(NEW).argmax(axis=1)])
    assert model.score(NEW, NAMES[NEW_HIGH * 1]) == np.mean(predictions == NAMES[NEW_HIGH * 1])
    as_numbers = SLDA(**QUICK, target_type="numbers").fit(X, HIGH).predict(NEW[:5])
    for row, expected in enumerate(as_numbers):
        why = model.explain(NEW[[row]])
        assert why.prediction == pytest.approx(expected)
        assert why.baseline + sum(part.amount for part in why.contributions) == pytest.approx(why.unclipped)


@BOTH_MODELS
@pytest.mark.parametrize(("scale", "shift"), [(100, -7), (1e-9, 0), (-3, 1e6), (1e150, 0)])
def test_the_target_s_units_change_nothing_else(model, scale, shift):
    plain = clone(model).fit(X, Y)
    rescaled = clone(model).fit(X, scale * Y + shift)
    assert_array_equal(rescaled.components_, plain.components_)
    for method in {"predict", "predict_interval"} & {*dir(plain)}:
        found = ((getattr(rescaled, method)(NEW[:50]) - shift) / scale).reshape(50, -1)
        assert_allclose(np.sort(found), getattr(plain, method)(NEW[:50]).reshape(50, -1), atol=1e-6)


@BOTH_MODELS
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([f"id {row}" for row in range(400)], "400 different values"),
        ([*Y[:-1], "n/a"], "row 399"),
        ([np.inf, *Y[1:]], "row 0"),
        (np.full(400, np.nan), "Every target is missing"),
        (Y[:10], "each of the 400 documents"),
    ],
)
def test_a_target_that_is_no_quantity_is_refused(model, y, message):
    with pytest.raises(InputError, match=message):
        clone(model).fit(X, y)


@BOTH_MODELS
@pytest.mark.parametrize("y", [np.full(400, 2.5), [2.5, *[None] * 399]], ids=["constant", "one label"])
def test_a_single_value_is_predicted_for_everything(model, y):
    assert_allclose(clone(model).set_params(clip=False).fit(X, y).predict(NEW[:5]), 2.5)


@BOTH_MODELS
def test_shuffled_targets_predict_nothing(model):
    assert clone(model).fit(X, Y).score(NEW, NEW_Y) > 0.7
    # A chance fit is as likely to follow the real signal as to oppose it, so new targets are shuffled too.
    random = np.random.default_rng(0)
    assert clone(model).fit(X, random.permutation(Y)).score(NEW, random.permutation(NEW_Y)) < 9 / len(NEW_Y)


@pytest.mark.parametrize("name", ["slda", "words_and_topics"])
def test_a_fold_s_own_targets_change_none_of_its_predictions(name, tmp_path):
    def held_out(reviews, run):
        reviews.to_csv(path := tmp_path / f"{run}.csv", index=False)
        line = f"model={name} model.n_components=4 model.n_sweeps=30 evaluation.folds=2 tracking.enabled=false"
        assert main([*line.split(), f"data.path={path}", f"hydra.run.dir={tmp_path / run}"]) == 0
        return pd.read_csv(tmp_path / run / "documents.csv")

    reviews = generate_reviews(160)
    before = held_out(reviews, "before")
    changed = before["fold"] == 0
    after = held_out(reviews.assign(label=reviews["label"].mask(changed, 100 - reviews["label"])), "after")
    assert_array_equal(before["held_out_prediction"] == after["held_out_prediction"], changed)


def test_words_and_topics_is_ridge_on_tfidf_beside_the_roots_of_lda_s_proportions():
    model = WordsAndTopics(**QUICK, topic_weight=0.5, clip=False).fit(X, Y)
    lda = LDA(**QUICK).fit(X)
    tfidf = TfidfTransformer(sublinear_tf=True).fit(X)
    train, new = (
        np.hstack([tfidf.transform(counts).toarray(), 0.5 * np.sqrt(shares)])
        for counts, shares in [(X, lda.doc_topics_), (NEW, lda.transform(NEW))]
    )
    assert_allclose(model.predict(NEW), Ridge(model.penalty_).fit(train, Y).predict(new), atol=0.01)


def test_the_svr_agrees_with_libsvm_on_counts_and_proportions():
    model = WordsAndTopics(**QUICK, learner="svr", clip=False).fit(X, Y)
    train = np.hstack([X.toarray(), model.doc_topics_])
    new = np.hstack([NEW.toarray(), model.transform(NEW)])
    assert_allclose(model.predict(NEW), SVR(kernel="linear", C=0.05).fit(train, Y).predict(new), atol=0.05)


def test_words_alone_are_the_ridge_baseline_and_cost_one_sweep():
    once = X.sign()
    new = NEW.sign()
    sweeps = []
    model = WordsAndTopics(topic_weight=0).fit(once, Y, callback=lambda progress: sweeps.append(progress.sweep))
    assert_allclose(model.predict(new), ridge_on_tfidf(once, Y, new), atol=0.01)
    assert (max(sweeps), model.n_sweeps) == (1, 300)


def test_topics_get_weight_where_words_are_too_rare_to_learn_from():
    (counts, y) = planted(400, 3, words_per_topic=250)
    (new, new_y) = planted(300, 4, words_per_topic=250)
    model = WordsAndTopics(**QUICK).fit(counts, y)
    assert model.topic_weight_ > 0
    assert mse(new_y, model.predict(new)) < mse(new_y, ridge_on_tfidf(counts, y, new))


@pytest.mark.parametrize("settings", [{"n_chains": 2}, {"learner": "svr"}, {"topic_weight": 0}], ids=str)
def test_words_and_topics_predicts_the_same_once_saved_and_in_any_batch(settings, tmp_path):
    reviews = generate_reviews(100)
    new = [*generate_reviews(5, seed=1)["text"], ""]
    model = WordsAndTopics(**QUICK, **settings, regularizers=[WordEntropy(), DocEntropy()])
    model.fit(iter(reviews["text"]), reviews["label"]).save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert_array_equal([loaded.predict([text])[0] for text in new], model.predict(new))
    assert loaded.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("name", "value"), [("learner", "lasso"), ("C", 0), ("topic_weight", -1), ("topic_weight", "a")]
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        WordsAndTopics(**{name: value}).fit(X, Y)


def test_regularized_slda_beats_the_paper_s_error_on_movie_reviews(data_folder):
    corpus = CorpusFile(path=str(data_folder / "corpora/polarity_v2.jsonl.gz")).read()
    held_out = document_folds(corpus.documents, 2, seed=0) == 0  # training on half is quicker, and harder
    train = corpus.take(~held_out)
    test = corpus.take(held_out)
    model = SLDA(regularizers=[WordEntropy(), DocEntropy()]).fit(train.documents, train.numeric_target())
    assert mse(test.numeric_target(), model.predict(test.documents)) < 0.208
