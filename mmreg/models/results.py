"""What a run hands out: progress on the way, the chain's states, and each chain's averages at the end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mmreg.errors import InputError


@dataclass(frozen=True)
class Progress:
    """Given to `fit`'s callback: once before compiling, with sweep 0, and then after every sweep."""

    stage: str
    """"compiling", "rehearsing" (trial runs that choose a setting), "burn-in" or "averaging"."""
    sweep: int
    n_sweeps: int
    trace: Mapping[str, float] = field(default_factory=dict)
    """This sweep's entry in the first chain's trace, if it has one."""
    snapshot: Callable[[], dict[str, np.ndarray]] = dict
    """Call it inside the callback for plain arrays from which `fit(..., resume=)` carries on."""


@dataclass(frozen=True)
class State:
    """A copy of the chain after one sweep."""

    sweep: int
    burning_in: bool
    labels: np.ndarray
    log_joint: float
    parameters: Mapping[str, np.ndarray]
    _counts: Mapping[str, np.ndarray] = field(repr=False)

    def counts(self, axis: str) -> np.ndarray:
        """groups × K, in the input's order."""
        if axis not in self._counts:
            raise InputError(f"There is no {axis!r} axis. The axes are: {', '.join(self._counts)}.")
        return self._counts[axis]


@dataclass(frozen=True)
class Estimate:
    """One chain's result. Counts and parameters are means over the sweeps after burn-in."""

    counts: dict[str, np.ndarray]
    """By axis, groups × K."""
    priors: dict[str, np.ndarray]
    """By axis, (K,)."""
    parameters: dict[str, np.ndarray]
    """By "term.parameter"."""
    trace: dict[str, np.ndarray]
    """"sweep", "log_joint", "moved" (the share of sites) and "<axis>_entropy", at every traced sweep."""
    regularizers: dict[str, dict[str, float]]
    """By label: the "strength" that burn-in ended with, and where they apply, the "mean" reached and the "variance"."""

    def proportions(self, axis: str) -> np.ndarray:
        """Each group's smoothed shares of the components. Rows sum to 1."""
        smoothed = self.counts[axis] + self.priors[axis]
        smoothed[~smoothed.any(axis=1)] = 1.0
        return smoothed / smoothed.sum(axis=1, keepdims=True)
