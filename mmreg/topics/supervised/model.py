"""What models that predict a target share: reading it, clipping, classes, and scoring."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import require_same_order
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto, require_choice, require_switch
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel
from mmreg.topics.scoring import is_scored_by_classes
from mmreg.topics.supervised import targets
from mmreg.topics.supervised.classes import class_columns, class_probabilities, class_sizes, lone_class_warning

_NO_CLASSES = np.empty((0, 0))


def _has_classes(model: "Supervised") -> bool:
    """Before a fit the model may have classes, and scikit-learn's cross_val_predict asks then."""
    return bool(model._classes()) or not model.__sklearn_is_fitted__()


def _has_two_numbers(model: "Supervised") -> bool:
    return bool(model._classes()) and not model.predicted_classes()


class Supervised(RegressorMixin, TopicModel):
    """A topic model that predicts y: a number for each document, or a class. NaN or None is unlabelled."""

    takes_many_classes: ClassVar[bool] = False
    """Whether the subclass handles more than two. `targets_` then numbers them, and `unclipped` scores each."""

    target_type: str = "auto"
    """"classes", "numbers", or "auto": text, unordered categories, booleans and the integers 0 and 1 are classes."""
    clip: bool = True
    """Keep predictions within the range of the training targets."""

    # What a continued model has from the earlier one. Annotations would make these settings.
    known_classes_ = None
    """The earlier model's `predicted_classes()`."""
    past_sizes_ = np.zeros(0)
    """How many documents each of `known_classes_` had before the last fit, as weighted."""
    past_range_ = cast(Sequence[float], ())
    """The earlier model's `target_range()`, if it predicted numbers."""
    past_classes_ = cast(Sequence[Any], ())
    """The earlier model's two numbers, if it had just two."""

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("target_type", self.target_type, ("auto", "classes", "numbers"))
        require_switch("clip", self.clip)

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        self.targets_, classes = targets.read(y, n_documents, self.target_type, self.known_classes_)
        if len(classes) > 2 and not self.takes_many_classes:
            raise InputError(
                f"The target has {len(classes):,} classes, but {self.name} needs numbers or exactly two classes. "
                "Give ordered classes numbers, or use SLDA."
            )
        if not classes and is_scored_by_classes(self):  # or the scores would be NaN, and a search pick blindly
            raise InputError(
                "This scorer compares classes, but y is read as a quantity, so predict gives any number. "
                'Set target_type="classes", or score by "r2", or by "roc_auc" if y has two values.'
            )
        if classes:
            self.classes_ = np.array(classes)
            self._warn_of_lone_classes()
        elif two_numbers := self._two_numbers():
            self.classes_ = np.array(two_numbers)
        elif self.target_type == "auto":
            # A search around this model has the unfitted model's tags, so scorers ask it for its classes.
            self.classes_ = _NO_CLASSES
        return {}

    @property
    def target_type_(self) -> str:
        """`target_type`, with "auto" settled."""
        return "classes" if self.predicted_classes() else "numbers"

    def _two_numbers(self) -> list[float]:
        """The target's values, if all the documents so far have had just two."""
        distinct = np.unique(self.targets_[~np.isnan(self.targets_)]).tolist()
        if self.past_range_:
            return list(self.past_classes_) if set(distinct) <= set(self.past_classes_) else []
        return distinct if len(distinct) == 2 else []

    def _warn_of_lone_classes(self) -> None:
        are_new = ~np.isin(self.targets_, np.flatnonzero(self._past_class_sizes()))
        warning = lone_class_warning(self.targets_[are_new], self._classes())
        if warning:
            warnings.warn(warning, MmregWarning, stacklevel=3)

    def training_target(self) -> Any:
        classes = self.predicted_classes()
        if not classes:
            return self.targets_
        codes = np.nan_to_num(self.targets_, nan=-1).astype(int)
        names = np.array([*classes, None], object)[codes]
        return pd.Series(pd.Categorical(names)) if self.has_many_classes() else names

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        self.known_classes_ = earlier.predicted_classes()
        if not self.known_classes_:
            self.past_range_ = earlier.target_range()
            self.past_classes_ = earlier._classes()
        elif past_weight is None:
            self.past_sizes_ = earlier._past_class_sizes()
        else:
            self.past_sizes_ = past_weight * earlier.class_sizes()

    def class_sizes(self) -> np.ndarray:
        """How many documents each class has, before an update too. A class that has been forgotten has a sliver."""
        sizes = class_sizes(self.targets_, len(self.classes_)) + self._past_class_sizes()
        return np.maximum(sizes, 1e-3)

    def _past_class_sizes(self) -> np.ndarray:
        if not self.known_classes_:
            return np.zeros(len(self.classes_))
        return self.past_sizes_ @ class_columns(self.known_classes_, self._classes())

    def target_range(self) -> tuple[float, float]:
        """The lowest and the highest target, of the documents before an update too."""
        classes = self.predicted_classes()
        if classes:
            return 0.0, len(classes) - 1.0
        known = np.append(self.targets_, self.past_range_)
        return float(np.nanmin(known)), float(np.nanmax(known))

    def tokenizer_for(self, y: Any) -> Tokenizer:
        """Repeating a word says little more of a rating, but it does of a subject."""
        tokenizer = super().tokenizer_for(y)
        if is_auto((self.tokenizer or Tokenizer).count_once):
            with suppress(InputError, TypeError), warnings.catch_warnings(action="ignore"):  # read_target will say
                tokenizer.count_once = len(targets.read(y, len(y), self.target_type).classes) <= 2
        return tokenizer

    def has_many_classes(self) -> bool:
        """Whether the model was fitted on a target with more than two classes."""
        return len(self._classes()) > 2

    def predicted_classes(self) -> list[Any]:
        """The classes that `predict` gives and `targets_` counts from 0, or [] if those are numbers.

        Two floats have `classes_` too, but they stay a regression unless `target_type` says otherwise.
        """
        classes = self._classes()
        are_two_floats = len(classes) == 2 and self.classes_.dtype.kind == "f"
        if are_two_floats and self.as_fitted().target_type != "classes":
            return []
        return classes

    def _classes(self) -> list[Any]:
        return vars(self).get("classes_", _NO_CLASSES).tolist()

    def predict(self, X: Any, **inputs: Any) -> np.ndarray:
        """Each document's number, or its likeliest class."""
        check_is_fitted(self)
        if self.predicted_classes():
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
        given = np.asarray(y, object).ravel()
        known = ~pd.isna(given)
        if len(given) != len(predictions) or not known.any():
            raise InputError(f"score needs a y for each of the {len(predictions):,} documents, not all missing.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self.predicted_classes():
            truth = given[known].astype(str) if self.classes_.dtype.kind == "U" else given[known]
            return float(np.average(predictions[known] == truth, weights=weights))
        return float(r2_score(given[known].astype(float), predictions[known], sample_weight=weights))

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which isn't counts of words
        if self.__sklearn_is_fitted__():
            is_classifier = bool(self.predicted_classes())
        else:
            # scikit-learn asks before it shows y, and deals each class to every fold only for a classifier.
            is_classifier = self.target_type != "numbers"
        if is_classifier:
            tags.estimator_type = "classifier"
            tags.regressor_tags = None
            tags.classifier_tags = ClassifierTags(poor_score=True, multi_class=self.takes_many_classes)
        return tags


def standardize(target: np.ndarray) -> tuple[np.ndarray, float, float]:
    """(standard scores, mean, spread). Rounding the scores makes a change of units give the very same chain."""
    largest = np.nanmax(np.abs(target)) or 1.0  # dividing first keeps squares of huge targets finite
    mean = np.nanmean(target / largest) * largest
    spread = np.nanstd(target / largest) * largest
    if np.nanmin(target) == np.nanmax(target):
        mean = np.nanmin(target)
        spread = 1.0
    scores = np.round((target - mean) / spread * 2**20) / 2**20
    return scores, float(mean), float(spread)


def weighted_sums(features: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """`features @ coef`, but rounded the same whatever the other rows are, which a matrix product doesn't promise."""
    if coef.ndim == 1:
        return (features * coef).sum(axis=1)
    return np.column_stack([weighted_sums(features, column) for column in coef.T])
