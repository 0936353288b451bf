"""The Gaussian noise through which a group's statistic is pseudo-observed."""

import numpy as np

SIDES = ("both", "above", "below")

Noise = np.ndarray
"""(groups, 3): the target, and 1 / 2σ² for values below it and above it. Both are 0 for a group that is left out.

When all groups agree there is one row, which then stays in the CPU's cache.
"""


def make_noise(target: np.ndarray, variance: np.ndarray, side: str, chosen: np.ndarray) -> Noise:
    weight = np.where(chosen, 0.5 / variance, 0.0)
    return np.column_stack([np.where(chosen, target, 0.0), weight * (side != "above"), weight * (side != "below")])


def shared_if_equal(noise: Noise, sizes: np.ndarray) -> Noise:
    in_use = noise[sizes > 0]
    return in_use[:1].copy() if len(in_use) and (in_use == in_use[0]).all() else noise


def penalized_range(noise: Noise) -> tuple[float, float]:
    """The lowest and highest value − target that costs anything."""
    return -np.inf if noise[:, 1].any() else 0.0, np.inf if noise[:, 2].any() else 0.0


def target_of(noise: Noise, group: int) -> float:
    return noise[_row(noise, group), 0]


def weight_of(noise: Noise, group: int) -> float:
    row = _row(noise, group)
    return max(noise[row, 1], noise[row, 2])


def is_active(noise: Noise, group: int) -> bool:
    return weight_of(noise, group) > 0


def log_noise(noise: Noise, group: int, value: float) -> float:
    row = _row(noise, group)
    miss = value - noise[row, 0]
    return -noise[row, np.uint32(1 + (miss > 0))] * miss * miss


def _row(noise: Noise, group: int) -> np.uint32:
    return np.uint32(group if len(noise) > 1 else 0)
