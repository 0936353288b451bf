"""Whether the chains ran long enough."""

import warnings
from typing import Any

import numpy as np

from mmreg.errors import MmregWarning
from mmreg.evaluation.convergence import effective_sample_size, split_rhat

_FEWEST_DRAWS = 10
_LARGEST_CLIMB = 0.003
_NOISE = 2  # standard deviations of the log joint


def diagnose(model: Any) -> dict[str, float]:
    """R-hat and the effective sample size of the log joint after burn-in, with a warning if the run was too short.

    Chains settle in different modes and creep for thousands of sweeps, so R-hat is seldom near 1 even when more
    sweeps would change little. The warning therefore asks only whether a chain was still climbing fast.
    """
    burn_in = model.burn_in_sweeps()
    draws = np.array([chain.trace["log_joint"][chain.trace["sweep"] > burn_in] for chain in model.chains_])
    if (averaged := model.n_sweeps - burn_in) < _FEWEST_DRAWS:
        _warn(f"the estimates average only {averaged} of its sweeps")
    elif draws.shape[1] >= _FEWEST_DRAWS:
        early, late = np.array_split(draws, 2, axis=1)
        climb, size = late.mean(axis=1) - early.mean(axis=1), np.abs(late.mean(axis=1))
        if (climbing := climb > np.maximum(_LARGEST_CLIMB * size, _NOISE * late.std(axis=1))).any():
            _warn(f"the log joint was still rising after burn-in, by {(climb / size)[climbing].max():.1%}")
    return {"rhat": split_rhat(draws), "ess": effective_sample_size(draws)}


def _warn(reason: str) -> None:
    warnings.warn(f"The run was too short: {reason}. Raise model.n_sweeps.", MmregWarning, stacklevel=3)
