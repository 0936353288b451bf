"""How well targets are predicted, and the baselines to beat. A NaN target is unlabelled and is skipped."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfTransformer

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts
from mmreg.evaluation.splits import folds_by_key, numbered, repeat_keys

_PENALTIES = np.logspace(2.5, -1.5, 9)  # strongest first, so that it wins a tie
_INNER_FOLDS = 5
_RISEN = 1.005
_ENOUGH_TO_CHOOSE = 3000  # validation documents, after which further inner folds are skipped


def mse(y: ArrayLike, predictions: ArrayLike) -> float:
    """The mean squared error."""
    y, predictions = _labelled(y, predictions)
    return float(np.mean((y - predictions) ** 2))


def r2(y: ArrayLike, predictions: ArrayLike) -> float:
    """1 − MSE / the variance of y, or NaN when y doesn't vary."""
    y, predictions = _labelled(y, predictions)
    return float(1 - mse(y, predictions) / y.var()) if np.ptp(y) else np.nan


def mean_baseline_mse(y_train: ArrayLike, y_test: ArrayLike) -> float:
    """The MSE of predicting the training mean for every test document."""
    return mse(y_test, np.full(np.shape(y_test), _labelled(y_train)[0].mean()))


def interval_coverage(y: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> float:
    """The share of targets inside their intervals, ends included."""
    y, lower, upper = _labelled(y, lower, upper)
    return float(np.mean((lower <= y) & (y <= upper)))


def accuracy(y: ArrayLike, probabilities: ArrayLike) -> float:
    """The share of 0/1 targets that are matched by calling a probability above ½ a 1."""
    y, probabilities = _binary(y, probabilities)
    return float(np.mean((probabilities > 0.5) == y))


def auc(y: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a 1 outscores a 0, with ties counting half, or NaN when only one class is present."""
    y, scores = _binary(y, scores)
    return float(metrics.roc_auc_score(y, scores)) if np.ptp(y) else np.nan


def log_loss(y: ArrayLike, probabilities: ArrayLike) -> float:
    """Minus the mean log-probability of 0/1 targets, in nats."""
    return float(metrics.log_loss(*_binary(y, probabilities), labels=[0, 1]))


def ridge_on_tfidf(X_train: Counts, y_train: ArrayLike, X_test: Counts) -> np.ndarray:
    """Ridge regression's predictions from tf-idf, kept within the range of the training targets.

    The penalty, and plain or sublinear term frequencies, are chosen by cross-validation inside the training data.
    """
    train = as_counts(X_train).astype(float)
    test = as_counts(X_test).astype(float)
    if train.shape[1] != test.shape[1]:
        raise InputError(f"The training counts have {train.shape[1]} words but the test counts {test.shape[1]}.")
    y, rows = _labelled(y_train, np.arange(train.shape[0]))
    keys = repeat_keys(train[rows])
    if (n_folds := min(_INNER_FOLDS, numbered(keys).max() + 1)) < 2:
        return np.full(test.shape[0], y.mean())
    folds = folds_by_key(keys, n_folds, seed=0)
    weightings = [TfidfTransformer(sublinear_tf=sublinear).fit(train) for sublinear in (True, False)]
    features = [weighting.transform(train[rows]) for weighting in weightings]
    errors = np.array([_validation_errors(each, y, folds) for each in features])
    weighting, penalty = np.unravel_index(errors.argmin(), errors.shape)
    return next(_ridge_path(features[weighting], y, weightings[weighting].transform(test), [_PENALTIES[penalty]]))


def _validation_errors(features: sparse.csr_array, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each penalty's summed squared error on the inner folds. Weak ones are slow, and not tried once it has risen."""
    n_used = min(np.searchsorted(np.bincount(folds).cumsum(), _ENOUGH_TO_CHOOSE), folds.max()) + 1
    held_out = [folds == fold for fold in range(n_used)]
    paths = [(_ridge_path(features[~out], y[~out], features[out], _PENALTIES), y[out]) for out in held_out]
    errors = np.full(len(_PENALTIES), np.inf)
    for number in range(len(_PENALTIES)):
        errors[number] = sum(np.sum((truth - next(path)) ** 2) for path, truth in paths)
        if errors[number] > _RISEN * errors.min():
            break
    return errors


def _ridge_path(
    train: sparse.csr_array, y: np.ndarray, test: sparse.csr_array, penalties: Iterable[float]
) -> Iterator[np.ndarray]:
    """The predictions under each penalty in turn.

    scikit-learn's solver takes several times as many steps, since it can't start from the last solution, nor allow
    for some words being far commoner than others.
    """
    (n_rows, n_words) = train.shape
    by_word = train.T
    means = np.bincount(train.indices, train.data, n_words) / n_rows
    squares = np.bincount(train.indices, train.data**2, n_words) - n_rows * means**2
    gram = LinearOperator((n_words, n_words), lambda v: by_word @ (train @ v - (means * v).sum()), dtype=float)
    moments = by_word @ (y - y.mean())
    weights = np.zeros(n_words)
    for penalty in penalties:
        penalized = gram + aslinearoperator(penalty * sparse.eye_array(n_words))
        weights, _ = cg(penalized, moments, weights, rtol=1e-4, M=sparse.diags_array(1 / (squares + penalty)))
        yield (test @ weights - means @ weights + y.mean()).clip(y.min(), y.max())


def _labelled(y: ArrayLike, *columns: ArrayLike) -> list[np.ndarray]:
    """The targets that aren't NaN, and the same rows of each column."""
    targets = np.asarray(y, dtype=float)
    others = [np.asarray(column) for column in columns]
    for other in others:
        if other.shape != targets.shape:
            raise InputError(f"Each document needs one target, but the shapes are {other.shape} and {targets.shape}.")
    known = ~np.isnan(targets)
    if not known.any():
        raise InputError("None of these documents has a target. Label more documents, or use fewer folds.")
    return [column[known] for column in (targets, *others)]


def _binary(y: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    y, scores = _labelled(y, scores)
    if not np.isin(y, (0, 1)).all():
        raise InputError(f"A binary measure needs targets of 0 and 1, but they include {np.setdiff1d(y, (0, 1))[0]}.")
    return y, scores
