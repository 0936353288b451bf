"""Learns Dirichlet priors from counts, by Minka's fixed-point iteration for the maximum of the evidence."""

import numpy as np
from scipy.special import digamma

from mmreg.plugins import Axis

FIRST_ALPHA, FIRST_GAMMA = 0.1, 0.05
SMALLEST, LARGEST = 1e-9, 1e9
# A component that is empty for a while must be able to come back, and counts that are still random ask for infinity.
_LEARNT_RANGE = (1e-3, 10.0)
_ITERATIONS = 20


def learn_mixture_prior(axis: Axis) -> None:
    """One α for each component."""
    n_components = len(axis.prior)
    if n_components == 1 or not axis.sizes.any():
        return
    cells = np.flatnonzero(axis.counts)
    pairs, repeats = np.unique(
        axis.counts.ravel()[cells].astype(np.int64) * n_components + cells % n_components, return_counts=True
    )
    counts, components = np.divmod(pairs, n_components)
    sizes, size_repeats = np.unique(axis.sizes, return_counts=True)
    alpha = axis.prior
    for _ in range(_ITERATIONS):
        gains = np.bincount(components, repeats * _gain(counts, alpha[components]), n_components)
        alpha = np.clip(alpha * gains / (size_repeats @ _gain(sizes, alpha.sum())), *_LEARNT_RANGE)
    axis.prior[:] = alpha


def learn_emission_prior(axis: Axis, totals: np.ndarray) -> None:
    """One γ for all groups."""
    counts, repeats = np.unique(axis.counts[axis.counts > 0], return_counts=True)
    gamma, n_groups = axis.prior[0], len(axis.sizes)
    for _ in range(_ITERATIONS):
        ratio = repeats @ _gain(counts, gamma) / (n_groups * _gain(totals, n_groups * gamma).sum())
        gamma = np.clip(gamma * ratio, *_LEARNT_RANGE)
    axis.prior[:] = gamma


def _gain(counts: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    return digamma(counts + prior) - digamma(prior)
