"""Burn-in, in order: learn the priors with the regularizers off, freeze them, ramp up, tune, freeze that too.

Learning a prior beside a regularizer that pulls the same way collapses it, so the two never overlap.
After burn-in, only a requested mean that drifts away changes anything: its strength is tuned again.
"""

import math
from dataclasses import dataclass

import numpy as np

from mmreg.engine.terms import Goal, Term

_LEARN_EVERY = 5  # sweeps
_FIRST_LEARNT = 10  # sweep: counts that are still random would ask for huge priors
# The share of burn-in that passes before the regularizers come on, if priors are learnt and if none is.
_SHARE_FOR_LEARNING = 0.5
_SHARE_FOR_MIXING = 0.2
_SHARE_FOR_RAMP = 0.7  # of the rest of burn-in, so that the chain can settle at full strength
_LARGEST_STEP = 0.25  # of a strength's logarithm, in a sweep
_MEMORY = 4  # sweeps over which tuning takes the pace of a regularizer's mean
_FORESIGHT = 24  # sweeps for which tuning expects that pace to go on
# The limits of a tuned strength.
_WEAKEST = 1e-9
_STRONGEST = 1e9
_HELD_SHARE_OF_DISTANCE = 0.04  # how far a mean may stray after burn-in, as a share of its distance from the target
_HELD_SHARE_OF_TOLERANCE = 0.4  # the same, as a share of the goal's tolerance: a correction takes time to act
_LEAST_DISTANCE = 1e-9  # keeps the logarithm of a distance finite


@dataclass(frozen=True)
class Schedule:
    """Sweeps count from 0. From sweep `burn_in` on, priors are fixed, and so is any strength whose goal stays met."""

    burn_in: int
    regularizers_from: int

    @classmethod
    def plan(cls, burn_in: int, has_priors_to_learn: bool) -> "Schedule":
        """The schedule doesn't depend on the regularizers, so that runs being compared learn the very same priors."""
        share = _SHARE_FOR_LEARNING if has_priors_to_learn else _SHARE_FOR_MIXING
        return cls(burn_in, regularizers_from=int(share * burn_in))

    def learns_after(self, sweep: int) -> bool:
        """Whether priors are learnt after `sweep`. The last time is just before the regularizers come on."""
        first = min(_FIRST_LEARNT, self.burn_in // 10)  # a short run can't wait that long
        last = self.regularizers_from - 1
        return first <= sweep <= last and (last - sweep) % _LEARN_EVERY == 0

    def strength(self, term: Term, sweep: int, last: float, recent: np.ndarray) -> float:
        """A regularizer's strength in `sweep`, given `last`, its strength in the sweep before.

        `recent` holds one number, at first NaN: a running mean of how far the term's measure has missed its goal.
        """
        if term.ramp_from is None or self.burn_in == 0:
            return 1.0
        if sweep < self.regularizers_from:
            return 0.0
        if term.goal is None or term.measure is None:
            ramp_length = _SHARE_FOR_RAMP * (self.burn_in - self.regularizers_from)
            progress = (sweep + 1 - self.regularizers_from) / ramp_length
            return float(term.ramp_from ** max(1 - progress, 0))
        if last == 0:
            return term.ramp_from
        foresight = min(_FORESIGHT, self.burn_in / 4)  # a short run can't wait and see
        miss = _log_miss(term.measure(), term.goal)
        recent[0] = miss if np.isnan(recent[0]) else (_MEMORY * recent[0] + miss) / (_MEMORY + 1)
        if sweep >= self.burn_in and _is_held(term.goal, recent[0]):
            return last
        return _tuned(last, miss, recent[0], foresight)


def _log_miss(reached: float, goal: Goal) -> float:
    """The logarithm of the distance to the target, less that of the distance which was asked for."""
    distance = abs(reached - goal.target) + _LEAST_DISTANCE
    wanted_distance = abs(goal.mean - goal.target) + _LEAST_DISTANCE
    return math.log(distance / wanted_distance)


def _is_held(goal: Goal, recent_miss: float) -> bool:
    """Whether the mean is near enough to be left alone, so that the kept sweeps are those of one posterior."""
    share_missed = abs(math.expm1(recent_miss))
    if share_missed > _HELD_SHARE_OF_DISTANCE:
        return False
    missed_by = share_missed * abs(goal.mean - goal.target)
    return goal.tolerance is None or missed_by <= _HELD_SHARE_OF_TOLERANCE * goal.tolerance


def _tuned(strength: float, miss: float, recent_miss: float, foresight: float) -> float:
    """The strength for the next sweep, given the last one's `_log_miss` and its running mean.

    The distance to the target falls roughly as a power of the strength, so tuning steers in logarithms. Large groups go
    on moving long after a change, so a mean that is on its way to the goal is judged by where it is heading.
    """
    change_to_come = foresight * (miss - recent_miss) / _MEMORY
    is_on_its_way = change_to_come * miss < 0
    expected_miss = miss + change_to_come if is_on_its_way else miss
    step = np.clip(expected_miss, -_LARGEST_STEP, _LARGEST_STEP)
    return float(np.clip(strength * math.exp(step), _WEAKEST, _STRONGEST))
