"""How well classes are predicted, and the baselines to beat. A target of None or NaN is unlabelled and is skipped."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_training_and_test, labelled_rows
from mmreg.evaluation.copies import copy_groups
from mmreg.evaluation.inner_splits import inner_splits

_COSTS = np.logspace(-1, 4, 11)  # scikit-learn's C, from the strongest penalty to the weakest
_ENOUGH_TO_CHOOSE = 1000  # validation documents, after which further inner folds are skipped
_LEAST_PROBABILITY = 1e-6


def class_scores(y: ArrayLike, probabilities: ArrayLike, classes: ArrayLike) -> dict[str, float]:
    """`accuracy`, `macro_f1` and `log_loss` of documents × classes probabilities, whose columns are `classes`.

    A document of any other class is a miss. No probability counts as less than one in a million, so its loss is finite.
    """
    targets = np.asarray(y, object)
    chances = np.asarray(probabilities, float)
    names = np.asarray(classes, object)
    if chances.shape != (len(targets), len(names)):
        raise InputError(f"The probabilities need the shape {(len(targets), len(names))}, not {chances.shape}.")
    known = labelled_rows(targets)
    # Numbering the names first gives each class its column, and any other class a higher number.
    numbers, _ = pd.factorize(np.append(names, targets[known]))
    codes = numbers[len(names) :]
    chances = chances[known]
    predicted = chances.argmax(axis=1)
    of_truth = (chances * (codes[:, None] == np.arange(len(names)))).sum(axis=1)
    return {
        "accuracy": float(np.mean(predicted == codes)),
        "macro_f1": float(f1_score(codes, predicted, average="macro")),
        "log_loss": float(-np.log(of_truth.clip(_LEAST_PROBABILITY)).mean()),
    }


def majority_baseline(y_train: ArrayLike, n_documents: int) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) that give every document the training frequencies, and so the commonest class."""
    targets = np.asarray(y_train, object)
    classes, sizes = np.unique(targets[labelled_rows(targets)], return_counts=True)
    return np.tile(sizes / sizes.sum(), (n_documents, 1)), classes


def logistic_on_tfidf(X_train: Counts, y_train: ArrayLike, X_test: Counts) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) from `tuned_logistic` on sublinear tf-idf."""
    train, test = as_training_and_test(X_train, X_test)
    idf = inverse_frequencies(train)
    return tuned_logistic(tf_idf(train, idf), y_train, tf_idf(test, idf), copy_groups(train))


def tuned_logistic(
    train: np.ndarray | sparse.csr_array, y_train: ArrayLike, test: np.ndarray | sparse.csr_array, originals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) from a multinomial logistic regression on any features.

    The penalty is weakened for as long as that lowers the log loss of inner folds. Training documents that share a
    number in `originals`, as `copy_groups` gives, stay in one fold.
    """
    targets = np.asarray(y_train, object)
    rows = np.flatnonzero(labelled_rows(targets))
    train = train[rows]
    classes, codes = np.unique(targets[rows], return_inverse=True)
    splits = inner_splits([[number] for number in originals[rows]], _ENOUGH_TO_CHOOSE)
    if len(classes) < 2 or not splits:
        return majority_baseline(targets, test.shape[0])
    trials = [(_logistic(), out) for out in splits if np.ptp(codes[~out])]
    best = _COSTS[0]
    least = np.inf
    for cost in _COSTS:
        loss = 0.0
        for model, out in trials:
            model.set_params(C=cost).fit(train[~out], codes[~out])
            loss += class_scores(codes[out], model.predict_proba(train[out]), model.classes_)["log_loss"]
        if loss >= least:
            break
        best = cost
        least = loss
    chosen = _logistic().set_params(C=best).fit(train, codes)
    return chosen.predict_proba(test), classes


def _logistic() -> LogisticRegression:
    # Unlike L-BFGS, this solver keeps no history, each step of which would be words × classes.
    return LogisticRegression(solver="newton-cg", tol=1e-5, warm_start=True)
