"""Reads y as numbers or as classes."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from mmreg.errors import InputError
from mmreg.topics.supervised.classes import encode_classes

_YES_AND_NO = ({0, 1}, {-1, 1})  # the numbers that scikit-learn's scorers take for two classes


class Target(NamedTuple):
    values: np.ndarray
    """A float for each document, with NaN for an unlabelled one. Classes are counted from 0."""
    classes: list[Any]
    """Empty for numbers."""


def read(y: Any, n_documents: int, target_type: str, known_classes: list[Any] | None = None) -> Target:
    """`known_classes` are those of the model that is being continued, and [] if that model predicted numbers."""
    values = _one_for_each(y, n_documents)
    labelled = ~pd.isna(values)
    if not labelled.any():
        raise InputError("Every target is missing (NaN). At least one document needs one.")
    numbers = np.asarray(pd.to_numeric(values, errors="coerce"))
    if numbers.dtype.kind == "c":
        raise InputError("Complex data not supported: the target must be real.")
    numbers = numbers.astype(float)
    if target_type == "classes":
        are_classes = True
    elif target_type == "numbers":
        are_classes = False
    else:
        are_classes = np.isnan(numbers).all() or _stand_for_classes(y, values[labelled], known_classes)
    if known_classes is not None and are_classes != bool(known_classes):
        change = "numbers, and the new ones are classes" if are_classes else "classes, and the new ones are numbers"
        raise InputError(f"The model's targets were {change}.")
    if are_classes:
        return Target(*encode_classes(values, known_classes or []))
    unfit = labelled & ~np.isfinite(numbers)
    if unfit.any():
        row = unfit.argmax()
        raise InputError(
            f"The target in row {row} (counting from 0) is {values[row]!r}, which isn't a finite number. "
            'If the targets are classes, set target_type="classes".'
        )
    return Target(numbers, [])


def _one_for_each(y: Any, n_documents: int) -> np.ndarray:
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    values = np.asarray(y, object)
    if values.shape == (n_documents, 1):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.shape != (n_documents,):
        raise InputError(
            f"y needs one value for each of the {n_documents:,} documents, but its shape is {values.shape}."
        )
    return values


def _stand_for_classes(y: Any, given: np.ndarray, known_classes: list[Any] | None) -> bool:
    """Whether the values that are `given`, some of which are numbers, are classes all the same."""
    distinct = set(given)
    is_category = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) and not y.dtype.ordered
    if known_classes:
        return is_category or distinct <= set(known_classes)
    if is_category and len(distinct) > 2:
        return True
    are_whole = all(isinstance(value, Integral | np.bool_) for value in distinct)
    return known_classes is None and are_whole and distinct in _YES_AND_NO
