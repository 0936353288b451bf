import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mmreg import LDA, SLDA, DocEntropy, InputError, Tokenizer, WordEntropy
from mmreg.data.demo import generate_reviews
from mmreg.topics import tokens

TEXTS, STARS = generate_reviews(200)[["text", "label"]].T.to_numpy()
STARS = STARS.astype(float)
NEW = [*generate_reviews(12, seed=1)["text"], ""]
BOTH = [WordEntropy(), DocEntropy()]


@pytest.fixture
def rounding(monkeypatch):
    """scikit-learn's checks feed fractions, which the models refuse."""
    whole_counts = tokens.whole_counts

    def rounded(X):
        X = sparse.csr_array(X, dtype=float, copy=True)
        X.data = np.sign(X.data) * np.ceil(np.abs(X.data))
        return whole_counts(X)

    monkeypatch.setattr(tokens, "whole_counts", rounded)


@pytest.mark.usefixtures("rounding")
@parametrize_with_checks(
    [
        LDA(3, n_sweeps=4, n_inference_sweeps=4),
        SLDA(3, n_sweeps=4, n_inference_sweeps=4, n_chains=1, response_variance=0.1, target_type="numbers"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(
    scope="module",
    params=[LDA(n_chains=1), LDA(regularizers=BOTH, n_chains=1), SLDA(regularizers=BOTH, n_chains=2)],
    ids=["lda", "regularized lda", "regularized slda"],
)
def model(request):
    return clone(request.param).set_params(n_components=4, n_sweeps=30).fit(TEXTS, STARS)


def answers(model, texts):
    shares = model.transform(texts)
    return np.column_stack([shares, model.predict(texts)]) if isinstance(model, SLDA) else shares


def assert_same_fit(a, b):
    assert_equal([vars(chain) for chain in a.chains_], [vars(chain) for chain in b.chains_])


def test_a_document_s_answer_depends_on_neither_the_call_nor_the_batch(model):
    expected = answers(model, NEW)
    order = np.random.default_rng(0).permutation(len(NEW))
    assert_array_equal(answers(model, NEW), expected)
    assert_array_equal(answers(model, [NEW[row] for row in order]), expected[order])
    assert_array_equal(answers(model, [*TEXTS[:5], *NEW, *NEW])[5:], np.vstack([expected, expected]))
    assert_array_equal(np.vstack([answers(model, [text]) for text in NEW]), expected)


def test_clones_and_pickles_give_the_same_answers(model):
    assert_array_equal(answers(pickle.loads(pickle.dumps(model)), NEW), answers(model, NEW))
    assert_same_fit(clone(model).set_params(n_jobs=model.n_chains).fit(TEXTS, STARS), model)
    assert not np.array_equal(clone(model).set_params(random_state=1).fit(TEXTS, STARS).components_, model.components_)


def test_sample_is_the_chain_that_fit_runs(model):
    single = clone(model).set_params(n_chains=1)
    states = list(single.sample(TEXTS, STARS))
    assert not hasattr(single, "vocabulary_")
    single.fit(TEXTS, STARS)
    assert [state.log_joint for state in states] == list(single.trace_["log_joint"])
    for axis in ("doc", "word"):
        mean = np.mean([state.counts(axis) for state in states if not state.burning_in], axis=0)
        assert_allclose(mean, single.best_chain_.counts[axis], rtol=1e-6)


@pytest.mark.parametrize("sweep", [3, 15, 25, 30])
def test_a_resumed_fit_equals_the_uninterrupted_one(model, sweep):
    snapshot = {}

    def interrupt(progress):
        if progress.sweep == sweep and progress.stage in ("burn-in", "averaging"):
            snapshot.update(progress.snapshot())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(TEXTS, STARS, callback=interrupt)
    seen = []
    resumed = clone(model).fit(TEXTS, STARS, resume=snapshot, callback=seen.append)
    assert [p.sweep for p in seen if p.stage in ("burn-in", "averaging")] == list(range(sweep + 1, 31))
    assert_same_fit(resumed, model)
    assert_array_equal(answers(resumed, NEW), answers(model, NEW))
    with pytest.raises(InputError, match="different data"):
        clone(model).fit(TEXTS[1:], STARS[1:], resume=snapshot)


def test_pipelines_take_the_model_as_a_last_or_middle_step():
    slda = SLDA(4, n_sweeps=30)
    piped = make_pipeline(Tokenizer(count_once=True), clone(slda)).fit(TEXTS, STARS)
    assert_array_equal(piped.predict(NEW), slda.fit(TEXTS, STARS).predict(NEW))
    features = make_pipeline(CountVectorizer(stop_words="english"), LDA(12, n_sweeps=60), Ridge())
    assert features.fit(TEXTS[:150], STARS[:150]).score(TEXTS[150:], STARS[150:]) > 0
    assert list(features[:-1].get_feature_names_out()) == features[1].topic_names_


@pytest.mark.parametrize("model_class", [LDA, SLDA])
def test_a_grid_search_prefers_several_topics_to_one(model_class):
    model = model_class(n_sweeps=40, n_chains=1, tokenizer=Tokenizer())
    search = GridSearchCV(model, {"n_components": [1, 10], "tokenizer__min_df": [2]}, cv=2, error_score="raise")
    best = search.fit(TEXTS, STARS).best_estimator_
    assert (best.n_components, best.tokenizer_.min_df) == (10, 2)
