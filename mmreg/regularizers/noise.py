"""The Gaussian noise through which a group's statistic is pseudo-observed."""

import numpy as np

SIDES = ("both", "above", "below")

Noise = np.ndarray
"""(groups, 3): the target, and 1 / 2σ² for values below it and above it. Both are 0 for a group that is left out."""


def make_noise(target: np.ndarray, variance: np.ndarray, side: str, chosen: np.ndarray) -> Noise:
    weight = np.where(chosen, 0.5 / variance, 0.0)
    return np.column_stack([np.where(chosen, target, 0.0), weight * (side != "above"), weight * (side != "below")])


def is_active(noise: Noise, group: int) -> bool:
    return noise[group, 1] + noise[group, 2] > 0


def log_noise(noise: Noise, group: int, value: float) -> float:
    miss = value - noise[group, 0]
    return -noise[group, np.uint32(1 + (miss > 0))] * miss * miss if is_active(noise, group) else 0.0
