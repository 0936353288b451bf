"""Whether a fit's chains ran for long enough."""

import numpy as np

from mmreg.estimator.model import Model

_FEWEST_DRAWS = 10
_LARGEST_CLIMB = 0.003
_NOISE = 2  # standard deviations of the log joint


def log_joints(model: Model) -> np.ndarray:
    """Chains × the recorded sweeps after burn-in."""
    burn_in = model.burn_in_sweeps()
    return np.array([chain.trace["log_joint"][chain.trace["sweep"] > burn_in] for chain in model.chains_])


def why_too_short(model: Model) -> str | None:
    """Why the run was too short, if its trace shows that it was.

    Chains settle in different modes and creep for thousands of sweeps, so R-hat is seldom near 1 even when more
    sweeps would change little. This therefore asks only whether a chain was still climbing fast.
    """
    if not len(model.trace_["sweep"]):
        return None
    averaged = model.n_sweeps - model.burn_in_sweeps()
    if averaged < _FEWEST_DRAWS:
        return f"the estimates average only {averaged} of its sweeps"
    draws = log_joints(model)
    if draws.shape[1] < _FEWEST_DRAWS:
        return None
    early, late = np.array_split(draws, 2, axis=1)
    climb = late.mean(axis=1) - early.mean(axis=1)
    size = np.abs(late.mean(axis=1))
    climbing = climb > np.maximum(_LARGEST_CLIMB * size, _NOISE * late.std(axis=1))
    if not climbing.any():
        return None
    return f"the log joint was still rising after burn-in, by {(climb / size)[climbing].max():.1%}"
