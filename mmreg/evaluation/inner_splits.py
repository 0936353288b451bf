"""Cross-validation inside the training data, by which a predictor chooses its own settings."""

import numpy as np

from mmreg.evaluation.copies import numbered
from mmreg.evaluation.splits import Documents, folds_by_key, repeat_keys

_N_FOLDS = 5


def inner_splits(documents: Documents, enough: int = 3000) -> list[np.ndarray]:
    """Masks of validation documents, with near-copies kept together. A single distinct document gives no mask.

    Once the folds hold `enough` documents, further ones are skipped.
    """
    keys = repeat_keys(documents)
    n_folds = min(_N_FOLDS, numbered(keys).max() + 1)
    if n_folds < 2:
        return []
    folds = folds_by_key(keys, n_folds, seed=0)
    return [folds == fold for fold in range(n_folds) if np.sum(folds < fold) < enough]
