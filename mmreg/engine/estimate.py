"""What a chain has learnt once it has run, and what a later one may inherit."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")


class Inheritance(NamedTuple):
    """What a chain takes over from an earlier model."""

    priors: dict[str, np.ndarray]
    """By axis. An emission uses the inherited prior in place of its own; a mixture starts learning from it."""
    start: dict[str, np.ndarray]
    """For two axes, groups × K. A site's first label is drawn in proportion to the product of its groups' rows."""
    may_learn: bool = True
    """False if there is too little data to learn a prior from."""


@dataclass(frozen=True)
class Estimate:
    """One chain's result. Counts and parameters are means over the sweeps after burn-in."""

    counts: dict[str, np.ndarray]
    """By axis, groups × K."""
    priors: dict[str, np.ndarray]
    """By axis, (K,); or groups × K where each group has a prior of its own."""
    parameters: dict[str, np.ndarray]
    """By "term.parameter"; and as "pseudo_counts.<axis>", what the terms add to an axis's proportions."""
    trace: dict[str, np.ndarray]
    """"sweep", "log_joint", "moved" (the share of sites) and "<axis>_entropy", at every traced sweep. With
    regularizers also "model_log_joint", which leaves their terms out, and each one's "<label>_strength"."""
    regularizers: dict[str, dict[str, float]]
    """By label: the "strength" that burn-in ended with, and where they apply, the "mean" reached and the "variance"."""

    def proportions(self, axis: str, groups: np.ndarray | slice = slice(None)) -> np.ndarray:
        """groups × K: each group's distribution over the components."""
        counts = self.counts[axis]
        smoothed = counts[groups] + np.broadcast_to(self.priors[axis], counts.shape)[groups]
        if f"pseudo_counts.{axis}" in self.parameters:
            smoothed += self.parameters[f"pseudo_counts.{axis}"][groups]
        smoothed[~smoothed.any(axis=1)] = 1.0  # a group with no sites and no prior gets even shares
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return smoothed

    def emissions(self, axis: str) -> np.ndarray:
        """K × groups: each component's distribution over the groups."""
        smoothed = (self.counts[axis] + self.priors[axis]).T
        return smoothed / smoothed.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Fitted(Estimate):
    """An estimate as new data sees it. It lasts as long as its model is loaded, and is never saved."""

    _tables: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which may depend on training alone. All batches and threads share it, to read."""
        if key not in self._tables:
            self._tables.setdefault(key, work())
        return self._tables[key]
