"""What models that predict a target share: reading it, clipping, two classes, and scoring."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.errors import InputError
from mmreg.estimator.topic_model import NewDocuments, TopicModel
from mmreg.settings import require_switch


def _is_binary(model: "Supervised") -> bool:
    return "classes_" in vars(model)


class Supervised(RegressorMixin, TopicModel):
    """A topic model that predicts y: a number for each document, or one of two classes. NaN or None is unlabelled."""

    clip: bool = True
    """Keep predictions within the range of the training targets."""

    def check_settings(self) -> None:
        super().check_settings()
        require_switch("clip", self.clip)

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        self.targets_, classes = _as_numbers(y, n_documents)
        if classes:
            self.classes_ = np.array(classes)
        return {}

    def predict(self, X: Any, **inputs: Any) -> np.ndarray:
        """A number for each document; or the likelier class, if the classes have names."""
        check_is_fitted(self)
        if self._has_named_classes():
            return self.classes_[self.predict_proba(X, **inputs).argmax(axis=1)]
        return self.clipped(self.unclipped(self.read_new(X, **inputs)))

    @available_if(_is_binary)
    def predict_proba(self, X: Any, **inputs: Any) -> np.ndarray:
        """Documents × 2, in the order of `classes_`. Without calibration, it is the prediction read as a chance."""
        chance = self.chance(self.between_classes(self.unclipped(self.read_new(X, **inputs))))
        return np.column_stack([1 - chance, chance])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **inputs: Any) -> float:
        """R² over the labelled documents, or accuracy if the classes have names."""
        predictions, targets = self.predict(X, **inputs), np.asarray(y, object).ravel()
        known = ~pd.isna(targets)
        if len(targets) != len(predictions) or not known.any():
            raise InputError(f"score needs a y for each of the {len(predictions):,} documents, not all missing.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self._has_named_classes():
            return float(np.average(predictions[known] == targets[known].astype(str), weights=weights))
        return float(r2_score(targets[known].astype(float), predictions[known], sample_weight=weights))

    def unclipped(self, documents: NewDocuments) -> np.ndarray:
        """A number for each document. Subclasses define it; named classes count as 0 and 1."""
        raise NotImplementedError

    def chance(self, position: np.ndarray) -> np.ndarray:
        """The probability of the second class, given `between_classes` of a prediction."""
        return position.clip(0, 1)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(np.nanmin(self.targets_), np.nanmax(self.targets_)) if self.clip else values

    def between_classes(self, values: np.ndarray) -> np.ndarray:
        """0 at the first class, and 1 at the second."""
        low, high = np.nanmin(self.targets_), np.nanmax(self.targets_)
        return (values - low) / (high - low)

    def _has_named_classes(self) -> bool:
        return _is_binary(self) and self.classes_.dtype.kind not in "iuf"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which isn't counts of words
        return tags


def _as_numbers(y: Any, n_documents: int) -> tuple[np.ndarray, list[Any]]:
    """(floats with NaN for unlabelled, the two classes if the target is binary). Named classes become 0 and 1."""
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
