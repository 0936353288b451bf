"""Whether chains agree, from chains × draws of a quantity that doesn't depend on the components' order.

Both measures cut each chain in two, so that a drift shows even in one chain. With fewer than 4 draws they are NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from mmreg.errors import InputError


def split_rhat(draws: ArrayLike) -> float:
    """√(total variance / variance within half-chains): near 1 when they agree, infinite when stuck apart."""
    halves = _halves(draws)
    if halves.shape[1] < 2:
        return np.nan
    if not np.ptp(halves, axis=1).any():
        return np.inf if np.ptp(halves) else 1.0
    within, total = _variances(halves)
    return float(np.sqrt(total / within))


def effective_sample_size(draws: ArrayLike) -> float:
    """How many independent draws would give the mean as precisely, at most the number of draws."""
    halves = _halves(draws)
    n_draws = halves.shape[1]
    if n_draws < 2:
        return np.nan
    if not np.ptp(halves):
        return float(halves.size)
    spectra = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n_draws)
    autocovariance = np.fft.irfft(np.abs(spectra) ** 2)[:, :n_draws].mean(axis=0) / n_draws
    within, total = _variances(halves)
    autocorrelation = 1 - (within - autocovariance) / total
    autocorrelation[0] = 1
    # Geyer's rule: sums of adjacent lags are positive and falling, and whatever breaks that is noise.
    pair_sums = autocorrelation[: n_draws // 2 * 2].reshape(-1, 2).sum(axis=1)
    autocorrelation_time = 2 * np.minimum.accumulate(pair_sums).clip(min=0).sum() - 1
    return float(halves.size / max(autocorrelation_time, 1))


def _halves(draws: ArrayLike) -> np.ndarray:
    chains = np.atleast_2d(np.asarray(draws, dtype=float))
    if chains.ndim != 2 or len(chains) == 0 or not np.isfinite(chains).all():
        raise InputError("Draws must be a chains × draws array of finite numbers.")
    length = chains.shape[1]
    return np.vstack([chains[:, : length // 2], chains[:, length - length // 2 :]])


def _variances(halves: np.ndarray) -> tuple[float, float]:
    """The variance within half-chains, and an estimate of the total that adds the variance between them."""
    within = halves.var(axis=1, ddof=1).mean()
    between = halves.mean(axis=1).var(ddof=1)
    return within, halves.var(axis=1).mean() + between
