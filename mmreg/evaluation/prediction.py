"""How well targets are predicted, and the baselines to beat. A NaN target is unlabelled and is skipped."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn import metrics

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_training_and_test, labelled_rows
from mmreg.evaluation.inner_splits import inner_splits

_PENALTIES = np.logspace(2.5, -1.5, 9)  # strongest first, so that it wins a tie
_RISEN = 1.005  # times the least error so far, at which no weaker penalty is tried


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
    [known] = _labelled(y_train)
    return mse(y_test, np.full(np.shape(y_test), known.mean()))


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
    train, test = as_training_and_test(X_train, X_test)
    y, rows = _labelled(y_train, np.arange(train.shape[0]))
    labelled = train[rows]
    splits = inner_splits(labelled)
    if not splits:
        return np.full(test.shape[0], y.mean())
    idf = inverse_frequencies(train)
    weightings = [partial(tf_idf, idf=idf), partial(tf_idf, idf=idf, damping=None)]
    errors = np.array([_validation_errors(weigh(labelled), y, splits) for weigh in weightings])
    best_weighting, best_penalty = np.unravel_index(errors.argmin(), errors.shape)
    weigh = weightings[best_weighting]
    [predictions] = _ridge_path(weigh(labelled), y, weigh(test), [_PENALTIES[best_penalty]])
    return predictions


def _validation_errors(features: sparse.csr_array, y: np.ndarray, splits: list[np.ndarray]) -> np.ndarray:
    """Each penalty's summed squared error on the splits. Weak penalties are slow, so they stop once the error rises."""
    paths = [(_ridge_path(features[~out], y[~out], features[out], _PENALTIES), y[out]) for out in splits]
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
    n_rows, n_words = train.shape
    by_word = train.T
    means = np.bincount(train.indices, train.data, n_words) / n_rows
    squares = np.bincount(train.indices, train.data**2, n_words) - n_rows * means**2
    moments = by_word @ (y - y.mean())
    weights = np.zeros(n_words)

    def as_operator(multiply: Callable[..., np.ndarray], *fixed: object) -> LinearOperator:
        """On a small corpus, SciPy's sums and wrappers of operators take longer than the products do."""
        return LinearOperator((n_words, n_words), partial(multiply, *fixed), dtype=float)

    def times_penalized_gram(penalty: float, vector: np.ndarray) -> np.ndarray:
        return by_word @ (train @ vector - (means * vector).sum()) + penalty * vector

    for penalty in penalties:
        preconditioner = as_operator(np.multiply, 1 / (squares + penalty))
        weights, _ = cg(as_operator(times_penalized_gram, penalty), moments, weights, rtol=1e-4, M=preconditioner)
        predictions = test @ weights - means @ weights + y.mean()
        yield predictions.clip(y.min(), y.max())


def _labelled(y: ArrayLike, *columns: ArrayLike) -> list[np.ndarray]:
    """The targets that aren't NaN, and the same rows of each column."""
    targets = np.asarray(y, dtype=float)
    others = [np.asarray(column) for column in columns]
    for other in others:
        if other.shape != targets.shape:
            raise InputError(f"Each document needs one target, but the shapes are {other.shape} and {targets.shape}.")
    known = labelled_rows(targets)
    return [column[known] for column in (targets, *others)]


def _binary(y: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    y, scores = _labelled(y, scores)
    if not np.isin(y, (0, 1)).all():
        raise InputError(f"A binary measure needs targets of 0 and 1, but they include {np.setdiff1d(y, (0, 1))[0]}.")
    return y, scores
