import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline

from mmreg.errors import InputError
from mmreg.evaluation import prediction


def test_regression_measures_skip_unlabelled_documents():
    y = [1, np.nan, 2, 6]
    predictions = [2, 100, 2, 4]
    assert prediction.mse(y, predictions) == pytest.approx(5 / 3)
    assert prediction.r2(y, predictions) == pytest.approx(1 - 5 / 14)
    assert prediction.mean_baseline_mse([0, np.nan, 4], y) == pytest.approx(17 / 3)
    assert prediction.interval_coverage(y, [1, 0, 0, 0], [3, 9, 2, 5]) == pytest.approx(2 / 3)


def test_binary_measures():
    y = [1, 0, np.nan, 1, 0]
    probabilities = [0.9, 0.4, 0.1, 0.4, 0.2]
    assert prediction.accuracy(y, probabilities) == 0.75
    assert prediction.auc(y, probabilities) == 3.5 / 4
    assert prediction.log_loss(y, probabilities) == pytest.approx(-np.log([0.9, 0.6, 0.4, 0.8]).mean())


def test_undefined_measures_are_nan():
    assert np.isnan(prediction.r2([0.1, 0.1, 0.1], [1, 2, 3]))
    assert np.isnan(prediction.auc([1, 1], [0.2, 0.3]))


def test_ridge_is_as_good_as_leave_one_out_tuning_and_free_of_units():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.4, (400, 60))
    y = (X > 0) @ rng.normal(size=60) + rng.normal(size=400)
    oracle = make_pipeline(TfidfTransformer(sublinear_tf=True), RidgeCV(np.logspace(-2, 3, 20))).fit(X[:200], y[:200])
    y[:3] = np.nan
    predictions = prediction.ridge_on_tfidf(X[:200], y[:200], X[200:])
    assert prediction.mse(y[200:], predictions) < 1.1 * prediction.mse(y[200:], oracle.predict(X[200:]))
    rescaled = prediction.ridge_on_tfidf(X[:200], 1000 * y[:200] + 7, X[200:205])
    assert (rescaled - 7) / 1000 == pytest.approx(predictions[:5], abs=0.01)


@pytest.mark.parametrize("n_rows", [30, 300])
def test_each_penalty_on_the_path_gives_the_exact_ridge_solution(n_rows):
    rng = np.random.default_rng(0)
    X = rng.poisson(2 / np.arange(1, 61), (n_rows + 20, 60)) / 4
    X[:, -1] = 0
    y = rng.normal(size=n_rows)
    penalties = [100, 1, 0.03]
    path = prediction._ridge_path(sparse.csr_array(X[:n_rows]), y, sparse.csr_array(X[n_rows:]), penalties)
    for penalty, predictions in zip(penalties, path, strict=True):
        exact = Ridge(penalty, solver="cholesky").fit(X[:n_rows], y).predict(X[n_rows:])
        assert predictions == pytest.approx(exact.clip(y.min(), y.max()), abs=0.005)


def test_repeated_texts_do_not_talk_ridge_into_fitting_noise():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.4, (200, 60))
    y = rng.normal(size=100)
    assert prediction.ridge_on_tfidf(np.tile(X[:100], (3, 1)), np.tile(y, 3), X[100:]).std() < 0.3


def test_ridge_on_one_distinct_document_predicts_the_mean():
    assert prediction.ridge_on_tfidf(np.ones((2, 3)), [1, 2], np.eye(3)).tolist() == [1.5] * 3


@pytest.mark.parametrize(
    ("measure", "y", "message"),
    [(prediction.mse, [np.nan] * 2, "has a target"), (prediction.r2, [1], "shapes"), (prediction.auc, [1, 5], "5")],
)
def test_bad_targets(measure, y, message):
    with pytest.raises(InputError, match=message):
        measure(y, [0.1, 0.2])
