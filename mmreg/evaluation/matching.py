"""Which topics of one run are which of another, and which recur from run to run."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from mmreg.errors import InputError
from mmreg.evaluation.arrays import as_distributions

STABLE = 0.6
"""A topic recurs when its `stability` is at least this. It is a convention, explained in docs/metrics.md."""


def match_topics(a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """(permutation, similarities), one-to-one, such that b[permutation[k]] matches a[k] with similarities[k].

    Both are K × words over one vocabulary; `b` may have more topics. The similarity, from 0 to 1, is the overlap
    of the two topics' excesses over the mean topic, so the words that all topics share count for nothing.
    """
    first = as_distributions(a, "topics")
    second = as_distributions(b, "topics to match", first.shape[1])
    if len(second) < len(first):
        raise InputError(f"{len(first)} topics can't be matched one-to-one with {len(second)}. Swap the two.")
    # A lone topic is its own mean, and is compared whole.
    common = (first.mean(axis=0) + second.mean(axis=0)) / 2 if len(first) > 1 else 0.0
    similarities = _excess(first, common) @ _excess(second, common).T
    rows, permutation = linear_sum_assignment(similarities, maximize=True)
    return permutation, similarities[rows, permutation].clip(0, 1)


def stability(runs: Sequence[ArrayLike], reference_index: int = 0) -> np.ndarray:
    """For each topic of the reference run, its mean similarity to its matches in the other runs."""
    if len(runs) < 2:
        raise InputError("Stability compares chains, so it needs at least 2.")
    others = list(runs)
    reference = others.pop(reference_index)
    return np.mean([match_topics(reference, other)[1] for other in others], axis=0)


def _excess(topics: np.ndarray, common: np.ndarray | float) -> np.ndarray:
    """Unit vectors whose dot products are Bhattacharyya coefficients of the probability above `common`."""
    excess = np.maximum(topics - common, 0)
    return np.sqrt(excess / np.maximum(excess.sum(axis=1, keepdims=True), 1e-12))
