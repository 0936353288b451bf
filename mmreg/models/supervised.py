"""What models that predict a target share: reading it, clipping, two classes, and scoring."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.errors import InputError
from mmreg.models.data import Data
from mmreg.models.lda import LDA
from mmreg.models.targets import read_target
from mmreg.settings import require_switch


def is_binary(model: "Supervised") -> bool:
    return "classes_" in vars(model)


class Supervised(RegressorMixin, LDA):
    """y has a number for each document, or one of two classes. NaN or None means unlabelled."""

    clip: bool = True
    """Keep predictions within the range of the training targets."""

    def check_settings(self) -> None:
        super().check_settings()
        require_switch("clip", self.clip)

    def prepare(self, X: Any, y: Any, **inputs: Any) -> Data:
        data = super().prepare(X, y, **inputs)
        self.targets_, classes = read_target(y, len(data.groupings["doc"].names))
        if classes:
            self.classes_ = np.array(classes)
        return data

    def predict(self, X: Any) -> np.ndarray:
        """A number for each document; or the likelier class, if the classes have names."""
        check_is_fitted(self)
        if self._has_named_classes():
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self._clipped(self._unclipped(X))

    @available_if(is_binary)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Documents × 2, in the order of `classes_`. Without calibration, it is the prediction read as a chance."""
        chance = self._chance(self._between_classes(self._unclipped(X)))
        return np.column_stack([1 - chance, chance])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² over the labelled documents, or accuracy if the classes have names."""
        predictions, targets = self.predict(X), np.asarray(y, object).ravel()
        known = ~pd.isna(targets)
        if len(targets) != len(predictions) or not known.any():
            raise InputError(f"score needs a y for each of the {len(predictions):,} documents, not all missing.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self._has_named_classes():
            return float(np.average(predictions[known] == targets[known].astype(str), weights=weights))
        return float(r2_score(targets[known].astype(float), predictions[known], sample_weight=weights))

    def _unclipped(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _chance(self, position: np.ndarray) -> np.ndarray:
        return position.clip(0, 1)

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(np.nanmin(self.targets_), np.nanmax(self.targets_)) if self.clip else values

    def _between_classes(self, values: np.ndarray) -> np.ndarray:
        """0 at the first class, and 1 at the second."""
        low, high = np.nanmin(self.targets_), np.nanmax(self.targets_)
        return (values - low) / (high - low)

    def _has_named_classes(self) -> bool:
        return is_binary(self) and self.classes_.dtype.kind not in "iuf"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which isn't counts of words
        return tags
