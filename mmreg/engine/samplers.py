"""A compiled pass over the sites, and the two samplers that make one. Both leave the same posterior unchanged."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mmreg.engine.batch_vectors import BATCH
from mmreg.engine.compose import Bound
from mmreg.engine.counts import MOST_SITES, Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.streams import Stretches, high_uniform, low_uniform, random_bits, uniform
from mmreg.engine.terms import Batches, Draw
from mmreg.engine.vectors import lowest_bit, opaque, rarely

UNDEFINED = -1  # what compiled code returns in place of a count or an index, if a weight was NaN


class Sweep:
    """A compiled pass. Called with a random key, it returns how many sites moved, or UNDEFINED on meeting a NaN."""

    def __init__(
        self,
        function: Callable[..., int],
        fixed: tuple[Any, ...],
        stretches: Stretches,
        scratch: Sequence[np.ndarray],
        sites_per_step: int | None = 1,
        apart: int | None = None,
    ) -> None:
        """`function` takes (*fixed, stretches, key), and goes through the stretches in steps.

        `scratch` has the arrays in `fixed` of which each thread needs its own. `sites_per_step` is how many consecutive
        sites a step keeps to, or None if a step may touch any site. `apart` is the position in `fixed` of the argument
        that `compile_kernel` is to keep apart.
        """
        self.scratch = scratch
        self.sites_per_step = sites_per_step
        self._apart = apart
        self._function = function
        self._fixed = fixed
        self._stretches = stretches
        self._whole = self.with_arrays({})

    def __call__(self, key: np.uint64) -> int:
        return self._whole(self._stretches, key)

    def with_arrays(self, stand_ins: Mapping[int, np.ndarray]) -> Callable[[Stretches, np.uint64], int]:
        """This pass, on other arrays. `stand_ins` maps the address of an array to the array that replaces it."""
        fixed = _replaced(self._fixed, stand_ins) if stand_ins else self._fixed
        later = (self._stretches, np.uint64(0))
        apart = None if self._apart is None else fixed[self._apart]
        return compile_kernel(self._function, *fixed, later=later, allocates=False, apart=apart)


def _replaced(state: Any, stand_ins: Mapping[int, np.ndarray]) -> Any:
    if isinstance(state, tuple):
        items = [_replaced(item, stand_ins) for item in state]
        return type(state)(*items) if hasattr(state, "_fields") else tuple(items)
    if isinstance(state, np.ndarray) and state.size and state.ctypes.data in stand_ins:
        return stand_ins[state.ctypes.data].reshape(state.shape)
    return state


def gibbs_sweep(counts: Counts, stretches: Stretches, weights: Bound, mover: Bound) -> Sweep:
    """Evaluate every term for every component, and draw."""
    log_weight = weights.function
    move = mover.function

    def gibbs(
        labels: np.ndarray,
        n_options: np.ndarray,
        weights_state: Any,
        mover_state: Any,
        row: np.ndarray,
        stretches: Stretches,
        key: Any,
    ) -> int:
        n_moved = 0
        for stretch in range(len(stretches.keys)):
            stream = random_bits(key, stretches.keys[stretch])
            first = stretches.starts[stretch]
            for site in range(first, stretches.starts[stretch + 1]):
                old = as_index(labels[site])
                best = 0.0
                n_labels = n_options[site] if len(n_options) else len(row)
                scores = row[:n_labels]
                for k in range(len(scores)):
                    scores[k] = 0.0 if k == old else log_weight(weights_state, site, old, k)
                    best = max(best, scores[k])
                for k in range(len(scores)):
                    scores[k] = math.exp(scores[k] - best)
                new = draw_weighted(scores, uniform(stream, site - first))
                if new == UNDEFINED:
                    return UNDEFINED
                if new != old:
                    move(mover_state, site, old, new)
                    n_moved += 1
        return n_moved

    row = np.zeros(counts.n_options.max(initial=counts.n_components))
    fixed = (counts.labels, counts.n_options, weights.state, mover.state, row)
    return Sweep(gibbs, fixed, stretches, scratch=[row])


def fast_sweep(counts: Counts, stretches: Stretches, proposer: Draw, remaining: Bound, mover: Bound) -> Sweep:
    """Let the model draw from its own conditional, and the remaining terms accept or refuse."""
    if proposer.batches:
        function = _in_batches(proposer, proposer.batches, remaining, mover)
    else:
        function = _one_by_one(proposer, remaining, mover)
    scratch = [getattr(proposer.state, field) for field in proposer.scratch]
    fixed = (counts.labels, proposer.state, remaining.state, mover.state)
    return Sweep(function, fixed, stretches, scratch)


def _one_by_one(proposer: Draw, remaining: Bound, mover: Bound) -> Callable[..., int]:
    draw = proposer.draw
    prepare = proposer.refresh
    log_weight = remaining.function
    move = mover.function

    def fast(
        labels: np.ndarray, draw_state: Any, weights_state: Any, mover_state: Any, stretches: Stretches, key: Any
    ) -> int:
        n_moved = 0
        for stretch in range(len(stretches.keys)):
            prepare(draw_state)
            stream = random_bits(key, stretches.keys[stretch])
            first = stretches.starts[stretch]
            for position in range(stretches.starts[stretch + 1] - first):
                site = as_index(first + position)
                bits = random_bits(stream, position)
                old = as_index(labels[site])
                new = as_index(draw(draw_state, site, old, high_uniform(bits)))
                if new == old:
                    continue
                change = log_weight(weights_state, site, old, new)
                if accepts(change, low_uniform(bits)):
                    move(mover_state, site, old, new)
                    n_moved += 1
                elif math.isnan(change):
                    return UNDEFINED
        return n_moved

    return fast


def _in_batches(proposer: Draw, batches: Batches, remaining: Bound, mover: Bound) -> Callable[..., int]:
    """Cuts a stretch into BATCH lanes of equal length, and takes the next site of each lane at every step."""
    draw = proposer.draw
    prepare = proposer.refresh
    propose, confirm, disturbs = batches
    log_weight = remaining.function
    move = mover.function

    def batched(
        labels: np.ndarray, draw_state: Any, weights_state: Any, mover_state: Any, stretches: Stretches, key: Any
    ) -> int:
        n_moved = 0
        for stretch in range(len(stretches.keys)):
            prepare(draw_state)
            stream = random_bits(key, stretches.keys[stretch])
            first = stretches.starts[stretch]
            n_sites = stretches.starts[stretch + 1] - first
            n_steps = n_sites // BATCH
            for step in range(n_steps + 1):
                # `unsettled` and `spoilt` have a bit for each lane.
                if step < n_steps:
                    start = step
                    gap = n_steps
                    n_lanes = BATCH
                    spoilt = 0
                    unsettled = propose(draw_state, first + start, gap, random_bits(stream, n_sites + step))
                else:  # the few sites that are left over
                    start = n_steps * BATCH
                    gap = 1
                    n_lanes = n_sites - start
                    spoilt = (1 << n_lanes) - 1
                    unsettled = spoilt
                while unsettled:
                    lane = lowest_bit(unsettled)
                    unsettled &= unsettled - 1  # clears the lowest bit
                    position = start + lane * gap
                    site = as_index(first + position)
                    bits = random_bits(stream, position)
                    old = as_index(labels[site])
                    new = -1 if spoilt >> lane & 1 else confirm(draw_state, lane, old)
                    if new < 0:
                        rarely()
                        new = draw(draw_state, site, old, high_uniform(bits))
                    new = as_index(new)
                    if new == old:
                        continue
                    change = log_weight(weights_state, site, old, new)
                    if accepts(change, low_uniform(bits)):
                        move(mover_state, site, old, new)
                        n_moved += 1
                        disturbed_later = disturbs(draw_state, lane) >> lane + 1
                        if disturbed_later:
                            rarely()
                            disturbed = disturbed_later << lane + 1 & (1 << n_lanes) - 1
                            spoilt |= disturbed
                            unsettled |= disturbed
                    elif math.isnan(change):
                        return UNDEFINED
        return n_moved

    return batched


def accepts(log_ratio: float, uniform: float) -> bool:
    """The Metropolis test. For x < 0, exp(x) lies between 1 + x and 1 / (1 − x + x²/2), which settles most moves."""
    if log_ratio == 0 or uniform < 1 + log_ratio:
        return True
    if uniform * (1 - log_ratio + 0.5 * log_ratio * log_ratio) >= 1:
        return False
    rarely()
    return uniform < math.exp(log_ratio)


def accepts_evenly(log_ratio: float, uniform: float) -> bool:
    """`accepts` with no branch that is hard to foresee. Series for exp(±x/4) give close bounds on exp(x) for x < 0."""
    quarter = log_ratio / 4
    half_square = 0.5 * quarter * quarter
    below = 1 + quarter + half_square * (1 + quarter / 3)
    below_inverse = 1 - quarter + half_square
    passes = (below > 0) & (uniform < (below * below) * (below * below))
    fails = uniform * (below_inverse * below_inverse) * (below_inverse * below_inverse) >= 1
    if not opaque(np.int64(passes | fails)):
        rarely()
        return uniform < math.exp(log_ratio)
    return passes


def draw_weighted(weights: np.ndarray, uniform: float) -> int:
    """An index in proportion to its weight, given a number in [0, 1]; UNDEFINED without a finite, positive sum."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    if not 0 < total < math.inf:
        return UNDEFINED
    remaining = uniform * total
    chosen = 0
    for k in range(len(weights)):
        if weights[k] > 0:
            chosen = k
            remaining -= weights[k]
            if remaining < 0:
                break
    return chosen


def as_index(value: int) -> Any:
    """`value`, in a form that LLVM can see isn't negative, so that indexing skips the test for wrapping around."""
    return np.int64(value) & MOST_SITES
