"""Cross-validation inside the training data, by which a predictor chooses its own settings."""

import numpy as np

from mmreg.evaluation.splits import Documents, distinct_documents, document_folds

_N_FOLDS = 5


def inner_splits(documents: Documents, enough: int = 3000) -> list[np.ndarray]:
    """Masks of validation documents, with repeats kept together. A single distinct document gives no mask.

    Once the folds hold `enough` documents, further ones are skipped.
    """
    n_folds = min(_N_FOLDS, distinct_documents(documents).max() + 1)
    if n_folds < 2:
        return []
    folds = document_folds(documents, n_folds, seed=0)
    return [folds == fold for fold in range(n_folds) if np.sum(folds < fold) < enough]
