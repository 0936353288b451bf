"""Burn-in, in order: learn the priors with the regularizers off, freeze them, ramp up, tune, freeze that too.

Learning a prior beside a regularizer that pulls the same way collapses it, so the two never overlap.
"""

import math
from dataclasses import dataclass

import numpy as np

from mmreg.engine.terms import Goal, Term

_LEARN_EVERY = 5
_FIRST_LEARNT = 10  # counts that are still random would ask for huge priors
_LARGEST_STEP = 0.25  # of a strength's logarithm, in a sweep
# Sweeps: over which the mean's pace is taken, and for which it is taken to go on.
_MEMORY = 4
_FORESIGHT = 24
_WEAKEST = 1e-9
_STRONGEST = 1e9


@dataclass(frozen=True)
class Schedule:
    """Sweeps count from 0. From sweep `burn_in` on, priors and strengths are fixed."""

    burn_in: int
    regularizers_from: int

    @classmethod
    def plan(cls, burn_in: int, has_priors_to_learn: bool) -> "Schedule":
        """The same with or without regularizers, so that runs being compared learn the very same priors."""
        return cls(burn_in, int((0.5 if has_priors_to_learn else 0.2) * burn_in))

    def learns_after(self, sweep: int) -> bool:
        remaining = self.regularizers_from - 1 - sweep
        return remaining >= 0 and remaining % _LEARN_EVERY == 0 and sweep >= min(_FIRST_LEARNT, self.burn_in // 10)

    def strength(self, term: Term, sweep: int, last: float, recent: np.ndarray) -> float:
        """A regularizer's strength in `sweep`, given its strength in the one before.

        `recent` holds one number, at first NaN, in which tuning keeps a running mean of how far off it has been.
        """
        if term.ramp_from is None or self.burn_in == 0:
            return 1.0
        if sweep < self.regularizers_from:
            return 0.0
        if term.goal is None or term.measure is None:
            # Full strength comes early enough for the chain to settle before burn-in ends.
            progress = (sweep + 1 - self.regularizers_from) / (0.7 * (self.burn_in - self.regularizers_from))
            return float(term.ramp_from ** max(1 - progress, 0))
        if last == 0:
            return term.ramp_from
        if sweep >= self.burn_in:
            return last
        foresight = min(_FORESIGHT, self.burn_in / 4)  # a short run can't wait and see
        return _tuned(last, term.measure(), term.goal, recent, foresight)


def _tuned(strength: float, reached: float, goal: Goal, recent: np.ndarray, foresight: float) -> float:
    """The distance to the target falls roughly as a power of the strength, so steer in logarithms.

    Large groups go on moving long after a change. So a mean that is on its way is judged by where it is heading.
    """
    excess = math.log((abs(reached - goal.target) + _WEAKEST) / (abs(goal.mean - goal.target) + _WEAKEST))
    recent[0] = excess if np.isnan(recent[0]) else (_MEMORY * recent[0] + excess) / (_MEMORY + 1)
    to_come = foresight * (excess - recent[0]) / _MEMORY
    step = np.clip(excess + to_come if to_come * excess < 0 else excess, -_LARGEST_STEP, _LARGEST_STEP)
    return float(np.clip(strength * math.exp(step), _WEAKEST, _STRONGEST))
