"""Checks a supervised model's target, and puts it on a scale that doesn't depend on its units."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from mmreg.errors import InputError


def read_target(y: Any, n_documents: int) -> tuple[np.ndarray, list[Any]]:
    """(floats with NaN for unlabelled, the two classes if the target is binary). Named classes become 0 and 1."""
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    values = np.asarray(y, object)
    if values.shape == (n_documents, 1):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=6)
        values = values[:, 0]
    if values.shape != (n_documents,):
        raise InputError(
            f"y needs one value for each of the {n_documents:,} documents, but its shape is {values.shape}."
        )
    labelled = ~pd.isna(values)
    if not labelled.any():
        raise InputError("Every target is missing (NaN). At least one document needs one.")
    numbers = np.asarray(pd.to_numeric(values, errors="coerce"))
    if numbers.dtype.kind == "c":
        raise InputError("Complex data not supported: the target must be real.")
    numbers = numbers.astype(float)
    is_category = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) and not y.dtype.ordered
    if np.isnan(numbers).all() or (is_category and len(set(values[labelled])) > 2):
        return _encode_classes(values, labelled)
    if (unfit := labelled & ~np.isfinite(numbers)).any():
        row = unfit.argmax()
        raise InputError(f"The target in row {row} (counting from 0) is {values[row]!r}, which isn't a finite number.")
    distinct = np.unique(numbers[labelled])
    return numbers, distinct.tolist() if len(distinct) == 2 else []


def _encode_classes(values: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    classes = sorted(set(values[labelled]), key=str)
    if len(classes) != 2:
        examples = ", ".join(f"{name!r:.30}" for name in classes[:3])
        raise InputError(
            f"The target is text or a category, with {len(classes):,} different values such as {examples}. "
            "A regression needs numbers or exactly two classes. Give ordered classes numbers, or use LDA."
        )
    encoded = np.full(len(values), np.nan)
    encoded[labelled] = values[labelled] == classes[1]
    return encoded, [str(name) for name in classes]


def standardize(target: np.ndarray) -> tuple[np.ndarray, float, float]:
    """(standard scores, mean, spread). Rounding the scores makes a change of units give the very same chain."""
    largest = np.nanmax(np.abs(target)) or 1.0  # dividing first keeps squares of huge targets finite
    mean, spread = np.nanmean(target / largest) * largest, np.nanstd(target / largest) * largest
    if np.nanmin(target) == np.nanmax(target):
        mean, spread = np.nanmin(target), 1.0
    return np.round((target - mean) / spread * 2**20) / 2**20, float(mean), float(spread)
