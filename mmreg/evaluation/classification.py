"""How well classes are predicted, and the baselines to beat. A target of None or NaN is unlabelled and is skipped."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts
from mmreg.evaluation.splits import distinct_documents, document_folds

_COSTS = np.logspace(-1, 4, 11)  # scikit-learn's C, from the strongest penalty to the weakest
_INNER_FOLDS = 5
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
    known = _labelled(targets)
    codes = pd.factorize(np.append(names, targets[known]))[0][len(names) :]
    chances, predicted = chances[known], chances[known].argmax(axis=1)
    of_truth = (chances * (codes[:, None] == np.arange(len(names)))).sum(axis=1)
    return {
        "accuracy": float(np.mean(predicted == codes)),
        "macro_f1": float(f1_score(codes, predicted, average="macro")),
        "log_loss": float(-np.log(of_truth.clip(_LEAST_PROBABILITY)).mean()),
    }


def majority_baseline(y_train: ArrayLike, n_documents: int) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) that give every document the training frequencies, and so the commonest class."""
    targets = np.asarray(y_train, object)
    classes, sizes = np.unique(targets[_labelled(targets)], return_counts=True)
    return np.tile(sizes / sizes.sum(), (n_documents, 1)), classes


def logistic_on_tfidf(X_train: Counts, y_train: ArrayLike, X_test: Counts) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) from `tuned_logistic` on sublinear tf-idf."""
    train = as_counts(X_train).astype(float)
    test = as_counts(X_test).astype(float)
    if train.shape[1] != test.shape[1]:
        raise InputError(f"The training counts have {train.shape[1]} words but the test counts {test.shape[1]}.")
    weighting = TfidfTransformer(sublinear_tf=True).fit(train)
    return tuned_logistic(weighting.transform(train), y_train, weighting.transform(test), distinct_documents(train))


def tuned_logistic(
    train: np.ndarray | sparse.csr_array, y_train: ArrayLike, test: np.ndarray | sparse.csr_array, originals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(probabilities, classes) from a multinomial logistic regression on any features.

    The penalty is weakened for as long as that lowers the log loss of inner folds. Training documents that share a
    number in `originals`, as `distinct_documents` gives, stay in one fold.
    """
    targets = np.asarray(y_train, object)
    rows = np.flatnonzero(_labelled(targets))
    train = train[rows]
    (classes, codes) = np.unique(targets[rows], return_inverse=True)
    n_folds = min(_INNER_FOLDS, len(np.unique(originals[rows])))
    if min(len(classes), n_folds) < 2:
        return majority_baseline(targets, test.shape[0])
    folds = document_folds([[number] for number in originals[rows]], n_folds, seed=0)
    splits = [folds == fold for fold in range(n_folds) if np.sum(folds < fold) < _ENOUGH_TO_CHOOSE]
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
    return _logistic().set_params(C=best).fit(train, codes).predict_proba(test), classes


def _logistic() -> LogisticRegression:
    # Unlike L-BFGS, this solver keeps no history, each step of which would be words × classes.
    return LogisticRegression(solver="newton-cg", tol=1e-5, warm_start=True)


def _labelled(targets: np.ndarray) -> np.ndarray:
    if not (known := ~pd.isna(targets)).any():
        raise InputError("None of these documents has a target. Label more documents, or use fewer folds.")
    return known
