"""Pairs the topics of one run with those of another, and measures how well each recurs from run to run."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from mmreg.errors import InputError
from mmreg.evaluation.arrays import as_distributions

STABLE = 0.6
"""A topic recurs when its `stability` is at least this. It is a convention, explained in docs/reference/metrics.md."""
_NEARLY_EMPTY = 0.05  # of the mean topic's size


def match_topics(a: ArrayLike, b: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """(permutation, similarities), one-to-one, such that b[permutation[k]] matches a[k] with similarities[k].

    Both are K × words over one vocabulary; `b` may have more topics. The similarity, from 0 to 1, is the overlap
    of the two topics' excesses over the mean topic, so the words that all topics share count for nothing.
    """
    return _assign(_similarities(a, b))


def stability(runs: Sequence[ArrayLike], reference_index: int = 0, sizes: ArrayLike | None = None) -> np.ndarray:
    """For each topic of the reference run, its mean similarity to its matches in the other runs.

    Given that run's topic `sizes`, those that are nearly empty or copy a larger one score 0 and aren't matched.
    """
    if len(runs) < 2:
        raise InputError("Stability compares chains, so it needs at least 2.")
    others = list(runs)
    reference = as_distributions(others.pop(reference_index), "topics")
    needed = np.ones(len(reference), bool) if sizes is None else ~_surplus(reference, sizes)
    matches = [_assign(_similarities(reference, other)[needed]) for other in others]
    scores = np.zeros(len(reference))
    scores[needed] = np.mean([similarities for _, similarities in matches], axis=0)
    return scores


def _surplus(topics: ArrayLike, sizes: ArrayLike) -> np.ndarray:
    """A mask of the topics that are nearly empty, or have a similarity of at least STABLE to a larger one.

    Every chain with too many topics has such leftovers, so they would find matches without being real.
    """
    alike = _similarities(topics, topics) >= STABLE
    shares = as_distributions(np.atleast_2d(sizes), "topic sizes", len(alike))[0]
    rank = np.argsort(np.argsort(-shares, kind="stable"))
    is_nearly_empty = shares * len(shares) < _NEARLY_EMPTY
    copies_a_larger = (alike & (rank < rank[:, None])).any(axis=1)
    return is_nearly_empty | copies_a_larger


def _similarities(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    first = as_distributions(a, "topics")
    second = as_distributions(b, "topics to match", first.shape[1])
    if len(second) < len(first):
        raise InputError(f"{len(first)} topics can't be matched one-to-one with {len(second)}. Swap the two.")
    # A lone topic is its own mean, and is compared whole.
    common = (first.mean(axis=0) + second.mean(axis=0)) / 2 if len(first) > 1 else 0.0
    return _excess(first, common) @ _excess(second, common).T


def _assign(similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, permutation = linear_sum_assignment(similarities, maximize=True)
    return permutation, similarities[rows, permutation].clip(0, 1)


def _excess(topics: np.ndarray, common: np.ndarray | float) -> np.ndarray:
    """Unit vectors whose dot products are Bhattacharyya coefficients of the probability above `common`."""
    excess = np.maximum(topics - common, 0)
    return np.sqrt(excess / np.maximum(excess.sum(axis=1, keepdims=True), 1e-12))
