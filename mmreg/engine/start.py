"""Where a chain starts, and the clamps that limit where it can go."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmreg.engine.compose import Bound
from mmreg.engine.counts import Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.streams import Runs, random_bits, uniform
from mmreg.engine.terms import Clamp
from mmreg.errors import InputError

_CELLS_AT_ONCE = 2**22


def first_labels(
    counts: Counts, runs: Runs, clamps: Sequence[Clamp], start: np.ndarray | None, key: np.uint64, offset: int = 0
) -> np.ndarray:
    """The model's start or else random labels, with any that a clamp forbids drawn again among those allowed.

    `offset` is how many sites come before these in their run, if other processes hold some.
    """
    randoms = np.zeros_like(counts.labels)
    compile_kernel(_fill_randomly, randoms, runs, counts.n_components, key, offset)()
    labels = randoms if start is None else np.array(start)
    step = max(_CELLS_AT_ONCE // counts.n_components, 1)
    for first in range(0, len(labels) if clamps else 0, step):
        sites = slice(first, first + step)
        allowed = np.logical_and.reduce([clamp.allowed[counts[clamp.axis].groups[sites]] for clamp in clamps])
        n_allowed = allowed.sum(axis=1)
        if not n_allowed.all():
            site = first + n_allowed.argmin()
            where = " and ".join(f"{c.axis} {counts.names[c.axis][counts[c.axis].groups[site]]}" for c in clamps)
            raise InputError(f"The clamps leave no component for {where}.")
        redrawn = (allowed.cumsum(axis=1) > (randoms[sites] % n_allowed)[:, None]).argmax(axis=1)
        labels[sites] = np.where(allowed[np.arange(len(allowed)), labels[sites]], labels[sites], redrawn)
    return labels


def barrier(counts: Counts, clamp: Clamp) -> Bound:
    """Refuses every move to a component that the clamp forbids."""
    axis = counts[clamp.axis]
    if clamp.allowed.shape != axis.counts.shape:
        raise InputError(f"A clamp on {clamp.axis} needs the shape {axis.counts.shape}, not {clamp.allowed.shape}.")
    return Bound(_barrier_weight, (axis.groups, np.ascontiguousarray(clamp.allowed, bool)))


def _barrier_weight(state: Any, site: int, old: int, new: int) -> float:
    groups, allowed = state
    return 0.0 if allowed[groups[site], new] else -math.inf


def _fill_randomly(labels: np.ndarray, runs: Runs, n_components: int, key: Any, offset: int) -> None:
    for run in range(len(runs.keys)):
        stream, first = random_bits(key, runs.keys[run]), runs.starts[run]
        for site in range(first, runs.starts[run + 1]):
            labels[site] = np.int64(uniform(stream, offset + site - first) * n_components)
