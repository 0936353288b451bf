"""The Gaussian noise through which a group's statistic is pseudo-observed."""

import numpy as np

SIDES = ("both", "above", "below")

Noise = np.ndarray
"""(groups, 3): the target, and 1 / 2σ² for values below and above the target. Both are 0 for a group that is left out.

When all groups agree there is one row, which then stays in the CPU's cache.
"""

_TARGET = 0
_BELOW = 1
_ABOVE = 2


def make_noise(target: np.ndarray, variance: np.ndarray, side: str, chosen: np.ndarray) -> Noise:
    noise = np.zeros((len(chosen), 3))
    noise[chosen, _TARGET] = target[chosen]
    weight = 0.5 / variance[chosen]
    if side != "above":
        noise[chosen, _BELOW] = weight
    if side != "below":
        noise[chosen, _ABOVE] = weight
    return noise


def shared_if_equal(noise: Noise, sizes: np.ndarray) -> Noise:
    in_use = noise[sizes > 0]
    if len(in_use) and (in_use == in_use[0]).all():
        return in_use[:1].copy()
    return noise


def penalized_range(noise: Noise) -> tuple[float, float]:
    """The lowest and highest value − target that costs anything."""
    lowest = -np.inf if noise[:, _BELOW].any() else 0.0
    highest = np.inf if noise[:, _ABOVE].any() else 0.0
    return lowest, highest


def target_of(noise: Noise, group: int) -> float:
    return noise[_row(noise, group), _TARGET]


def weight_of(noise: Noise, group: int) -> float:
    row = _row(noise, group)
    return max(noise[row, _BELOW], noise[row, _ABOVE])


def is_active(noise: Noise, group: int) -> bool:
    return weight_of(noise, group) > 0


def log_noise(noise: Noise, group: int, value: float) -> float:
    row = _row(noise, group)
    miss = value - noise[row, _TARGET]
    side = np.uint32(_ABOVE if miss > 0 else _BELOW)
    return -noise[row, side] * miss * miss


def _row(noise: Noise, group: int) -> np.uint32:
    """Unsigned, so that compiled code needn't test for an index from the end."""
    return np.uint32(group if len(noise) > 1 else 0)
