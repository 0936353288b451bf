"""What models that predict a target share: reading it, clipping, classes, and scoring."""

import warnings
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import require_same_order
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto, require_choice, require_switch
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel
from mmreg.topics.supervised.classes import class_probabilities, encode_classes, lone_class_warning


def _has_classes(model: "Supervised") -> bool:
    """Before a fit it may have, and scikit-learn's cross_val_predict asks then."""
    return "classes_" in vars(model) or not model.__sklearn_is_fitted__()


def _has_two_numbers(model: "Supervised") -> bool:
    return "classes_" in vars(model) and not model._predicts_classes()


class Supervised(RegressorMixin, TopicModel):
    """A topic model that predicts y: a number for each document, or a class. NaN or None is unlabelled."""

    takes_many_classes: ClassVar[bool] = False
    """Whether the subclass handles more than two. `targets_` then numbers them, and `unclipped` scores each."""

    target_type: str = "auto"
    """"auto": text and unordered categories are classes, and numbers are a quantity. "classes": numbers are too."""
    clip: bool = True
    """Keep predictions within the range of the training targets."""

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("target_type", self.target_type, ("auto", "classes"))
        require_switch("clip", self.clip)

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        self.targets_, classes = _as_numbers(y, n_documents, self.target_type == "classes")
        if len(classes) > 2 and not self.takes_many_classes:
            raise InputError(
                f"The target has {len(classes):,} classes, but {self.name} needs numbers or exactly two classes. "
                "Give ordered classes numbers, or use SLDA."
            )
        if hasattr(self, "past_range_") and len(classes) <= 2 and all(isinstance(each, float) for each in classes):
            # Whether numbers are two classes is a matter of all the documents, and not of the latest.
            classes = self.past_classes_ * set(self.targets_[~np.isnan(self.targets_)]).issubset(self.past_classes_)
        if classes:
            self.classes_ = np.array(classes)
        if self._predicts_classes() and (warning := lone_class_warning(self.targets_, classes)):
            warnings.warn(warning, MmregWarning, stacklevel=2)
        return {}

    def training_target(self) -> Any:
        if not self._predicts_classes():
            return self.targets_
        names = np.array([*self.classes_.tolist(), None], object)[np.nan_to_num(self.targets_, nan=-1).astype(int)]
        return pd.Series(pd.Categorical(names)) if self.has_many_classes() else names

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        if not earlier._predicts_classes():
            self.past_range_ = earlier.target_range()
            self.past_classes_ = list(getattr(earlier, "classes_", []))

    def target_range(self) -> tuple[float, float]:
        """The lowest and the highest target, of the documents before an update too."""
        known = np.append(self.targets_, getattr(self, "past_range_", ()))
        return float(np.nanmin(known)), float(np.nanmax(known))

    def tokenizer_for(self, y: Any) -> Tokenizer:
        """Repeating a word says little more of a rating, but it does of a subject."""
        tokenizer = super().tokenizer_for(y)
        if is_auto((self.tokenizer or Tokenizer).count_once):
            with suppress(InputError, TypeError), warnings.catch_warnings(action="ignore"):  # read_target will say
                tokenizer.count_once = len(_as_numbers(y, len(y), self.target_type == "classes")[1]) <= 2
        return tokenizer

    def has_many_classes(self) -> bool:
        """Whether the target that it was fitted on has more than two classes."""
        return len(vars(self).get("classes_", ())) > 2

    def predict(self, X: Any, **inputs: Any) -> np.ndarray:
        """A number for each document; or its likeliest class, unless the classes were given as plain numbers."""
        check_is_fitted(self)
        if self._predicts_classes():
            likeliest = self.predict_proba(X, **inputs).argmax(axis=1)
            return self.classes_[likeliest]
        return self.clipped(self.unclipped(self.read_new(X, **inputs)))

    @available_if(_has_classes)
    def predict_proba(self, X: Any, **inputs: Any) -> np.ndarray:
        """Documents × classes, in the order of `classes_`. Without calibration, predictions are read as chances."""
        scores = self.unclipped(self.read_new(X, **inputs))
        if self.has_many_classes():
            return class_probabilities(scores, getattr(self, "link_", None))
        chance = self.chance(self.between_classes(scores))
        return np.column_stack([1 - chance, chance])

    @available_if(_has_two_numbers)
    def decision_function(self, X: Any, **inputs: Any) -> np.ndarray:
        """Above 0 where the higher of the target's two numbers is the likelier. scikit-learn's AUC ranks by it."""
        return self.predict_proba(X, **inputs)[:, 1] - 0.5

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **inputs: Any) -> float:
        """R² over the labelled documents, or accuracy if `predict` gives classes."""
        from sklearn.metrics import r2_score

        require_same_order(X, {"y": y})
        predictions = self.predict(X, **inputs)
        targets = np.asarray(y, object).ravel()
        known = ~pd.isna(targets)
        if len(targets) != len(predictions) or not known.any():
            raise InputError(f"score needs a y for each of the {len(predictions):,} documents, not all missing.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self._predicts_classes():
            truth = targets[known].astype(str) if self.classes_.dtype.kind == "U" else targets[known]
            return float(np.average(predictions[known] == truth, weights=weights))
        return float(r2_score(targets[known].astype(float), predictions[known], sample_weight=weights))

    def unclipped(self, documents: NewDocuments) -> np.ndarray:
        """A number for each document. Subclasses define it; two named classes count as 0 and 1.

        With more, it is documents × classes: the prediction of a target that is 1 for that class and otherwise 0.
        """
        raise NotImplementedError

    def chance(self, position: np.ndarray) -> np.ndarray:
        """The probability of the second class, given `between_classes` of a prediction."""
        return position.clip(0, 1)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(*self.target_range()) if self.as_fitted().clip else values

    def between_classes(self, values: np.ndarray) -> np.ndarray:
        """0 at the first class, and 1 at the second."""
        low, high = self.target_range()
        return (values - low) / (high - low)

    def _predicts_classes(self) -> bool:
        """Two numbers have `classes_` too, but they stay a regression unless `target_type` says otherwise."""
        are_named = "classes_" in vars(self) and self.classes_.dtype.kind not in "iuf"
        return (
            are_named or self.has_many_classes() or (self.as_fitted().target_type == "classes" and _has_classes(self))
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which isn't counts of words
        if self._predicts_classes():
            tags.estimator_type = "classifier"
            tags.regressor_tags = None
            tags.classifier_tags = ClassifierTags(poor_score=True, multi_class=self.takes_many_classes)
        return tags


def _as_numbers(y: Any, n_documents: int, are_classes: bool) -> tuple[np.ndarray, list[Any]]:
    """(floats with NaN for unlabelled, the classes if there are any). Named classes become 0, 1, 2, ..."""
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
    if are_classes or np.isnan(numbers).all() or (is_category and len(set(values[labelled])) > 2):
        return encode_classes(values)
    if (unfit := labelled & ~np.isfinite(numbers)).any():
        row = unfit.argmax()
        raise InputError(
            f"The target in row {row} (counting from 0) is {values[row]!r}, which isn't a finite number. "
            'If the targets are classes, set target_type="classes".'
        )
    distinct = np.unique(numbers[labelled])
    return numbers, distinct.tolist() if len(distinct) == 2 else []


def standardize(target: np.ndarray) -> tuple[np.ndarray, float, float]:
    """(standard scores, mean, spread). Rounding the scores makes a change of units give the very same chain."""
    largest = np.nanmax(np.abs(target)) or 1.0  # dividing first keeps squares of huge targets finite
    mean = np.nanmean(target / largest) * largest
    spread = np.nanstd(target / largest) * largest
    if np.nanmin(target) == np.nanmax(target):
        mean = np.nanmin(target)
        spread = 1.0
    return np.round((target - mean) / spread * 2**20) / 2**20, float(mean), float(spread)


def weighted_sums(features: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """`features @ coef`, but rounded the same whatever the other rows are, which a matrix product doesn't promise."""
    if coef.ndim == 1:
        return (features * coef).sum(axis=1)
    return np.column_stack([weighted_sums(features, column) for column in coef.T])
