"""A target of classes: reading it, and turning a score for each class into probabilities."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from mmreg.data.categories import respell, unify
from mmreg.data.inputs import name_of
from mmreg.errors import InputError

MOST_CLASSES = 300
_TOO_FEW_TO_BE_IDS = 20
_MOST_NAMED = 5
_SLOPE_SPREAD = 20.0  # the prior's standard deviations, in log odds: of the common slope,
_CLASS_SPREAD = 1.0  # and of what each class adds to the slope and the intercept


def encode_classes(values: np.ndarray, known: Sequence[Any] = ()) -> tuple[np.ndarray, list[Any]]:
    """`number_classes` for a target, which must have at least two classes, and not hold ids or free text.

    The `known` classes of an earlier model keep their spelling, and count even if no document has them.
    """
    if known:
        values = np.concatenate([np.array(known, object), _as_known(values, known)])
    codes, classes = number_classes(values)
    _require_classes(Counter(classes[int(code)] for code in codes[~np.isnan(codes)]), len(known))
    return codes[len(known) :], classes


def _as_known(values: np.ndarray, known: Sequence[Any]) -> np.ndarray:
    by_name = {name_of(each): each for each in known}
    labelled = ~pd.isna(values)
    names = respell([name_of(value) for value in values[labelled]], list(by_name))
    matched = values.copy()
    matched[labelled] = [by_name.get(name, value) for name, value in zip(names, values[labelled], strict=True)]
    return matched


def class_columns(earlier: Sequence[Any], later: Sequence[Any]) -> np.ndarray:
    """Earlier × later classes, with a 1 where they are the same class."""
    return np.equal.outer([name_of(each) for each in earlier], [name_of(each) for each in later]).astype(float)


def number_classes(values: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """(each document's class, counted from 0 and NaN if it is unknown; the classes in order).

    Classes that are all numbers stay numbers. Any others become strings.
    """
    labelled = ~pd.isna(values)
    known = pd.Series(values[labelled]).infer_objects()
    names = known.tolist() if known.dtype.kind in "biuf" else unify(map(str, known))
    classes = sorted(set(names))
    numbers = pd.to_numeric(np.array(classes, object), errors="coerce")
    if not pd.isna(numbers).any():
        classes = [classes[place] for place in np.argsort(numbers, kind="stable")]  # "2" comes before "10"
    codes = np.full(len(values), np.nan)
    codes[labelled] = pd.Index(classes).get_indexer(pd.Index(names))
    return codes, classes


def _require_classes(sizes: Counter[Any], n_known: int) -> None:
    if len(sizes) < 2:
        raise InputError(f"Every labelled document is of the class {_listed(sizes)}. At least two classes are needed.")
    found = f"The target has {len(sizes):,} different values, such as {_listed(sizes, 3)}"
    advice = "If it holds ids or free text, choose another target. Otherwise merge the rare classes."
    if len(sizes) > MOST_CLASSES:
        raise InputError(f"{found}, and the limit is {MOST_CLASSES} classes. {advice}")
    n_lone = list(sizes.values()).count(1) - n_known
    if len(sizes) > _TOO_FEW_TO_BE_IDS and 2 * n_lone > sizes.total():
        raise InputError(f"{found}. With over {_TOO_FEW_TO_BE_IDS} classes, most documents must share theirs. {advice}")


def lone_class_warning(codes: np.ndarray, classes: list[Any]) -> str | None:
    """What to tell the user if some class has a single example."""
    lone = [classes[code] for code in np.flatnonzero(class_sizes(codes, len(classes)) == 1)]
    if not lone:
        return None
    more = f" and {len(lone) - _MOST_NAMED} more" if len(lone) > _MOST_NAMED else ""
    subject = f"The class {_listed(lone)} has" if len(lone) == 1 else f"The classes {_listed(lone)}{more} each have"
    return (
        f"{subject} only one example, which is too few to learn from or to check. "
        "Correct the label if it is a typo. Otherwise label more documents, merge classes, or leave the label empty."
    )


def _listed(names: Iterable[Any], most: int = _MOST_NAMED) -> str:
    return ", ".join(repr(name[:30] if isinstance(name, str) else name) for name in list(names)[:most])


def class_sizes(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """How many documents each class has."""
    return np.bincount(codes[~np.isnan(codes)].astype(int), minlength=n_classes)


def one_hot(codes: np.ndarray, n_classes: int) -> sparse.csr_array:
    """Documents × classes, with a 1 for each document's class. Every code must be known."""
    return sparse.eye_array(n_classes, format="csr")[codes.astype(int)]


def fit_softmax(codes: np.ndarray, scores: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Calibrate held-out documents' scores against their classes. Gives (the link, each document's log loss under it).

    The link is 2 × classes: an intercept and a slope for each class, whose softmax gives the probabilities. They are
    shrunk towards one common slope, and towards intercepts that follow the training classes' `sizes`, so that a class
    with few held-out documents borrows from the others.
    """
    n_classes = len(sizes)
    log_sizes = np.log(sizes / sizes.sum())
    # One imagined document of each class, scored perfectly, keeps the fit defined when a class is absent.
    scores = np.vstack([scores, np.eye(n_classes)])
    codes = np.append(codes, range(n_classes)).astype(int)
    truth = np.arange(len(codes)), codes
    spreads = np.array([_CLASS_SPREAD, _SLOPE_SPREAD, *[_CLASS_SPREAD] * (2 * n_classes)])

    def link_of(parameters: np.ndarray) -> np.ndarray:
        size_weight = 1 + parameters[0]
        slope = parameters[1]
        own = parameters[2:].reshape(2, n_classes)
        return own + np.array([size_weight * log_sizes, np.full(n_classes, slope)])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        intercepts, slopes = link_of(parameters)
        logs = special.log_softmax(intercepts + slopes * scores, axis=1)
        errors = np.exp(logs)
        errors[truth] -= 1
        by_intercept = errors.sum(axis=0)
        by_slope = (errors * scores).sum(axis=0)
        gradient = np.concatenate([[by_intercept @ log_sizes, by_slope.sum()], by_intercept, by_slope])
        penalty = np.sum((parameters / spreads) ** 2) / 2
        return penalty - logs[truth].sum(), gradient + parameters / spreads**2

    found = optimize.minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B")
    link = link_of(found.x)
    losses = -special.log_softmax(link[0] + link[1] * scores, axis=1)[truth]
    return link, losses[:-n_classes]  # without the imagined documents


def class_probabilities(scores: np.ndarray, link: np.ndarray | None) -> np.ndarray:
    """Documents × classes, under `fit_softmax`'s link. Without one, the scores themselves are read as chances."""
    if link is not None:
        return special.softmax(link[0] + link[1] * scores, axis=1)
    chances = scores.clip(0.01 / scores.shape[1])  # a linear score can be negative, but no class is impossible
    return chances / chances.sum(axis=1, keepdims=True)
