"""Where a chain starts, and the clamps that limit where it can go."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmreg.engine.compose import Bound, only_at
from mmreg.engine.counts import Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.samplers import UNDEFINED, draw_weighted
from mmreg.engine.streams import Stretches, derive_key, random_bits, uniform
from mmreg.engine.terms import Clamp
from mmreg.errors import InputError

_CELLS_AT_ONCE = 2**22  # sites × components: bounds the memory that checking the clamps takes


def first_labels(
    counts: Counts,
    stretches: Stretches,
    clamps: Sequence[Clamp],
    start: np.ndarray | None,
    key: np.uint64,
    offset: int = 0,
) -> np.ndarray:
    """The model's start or else random labels, with any that a clamp forbids drawn again among those allowed.

    A start may leave out the later kinds of site. If other processes hold some sites of a stretch, `offset` is how many
    of those come before this process's. The result may be `counts.labels` itself, which is then still to be counted.
    """
    if start is not None and len(start) == len(counts.labels) and not clamps:
        return np.asarray(start)
    randoms = counts.labels if start is None and not clamps else np.zeros_like(counts.labels)
    arguments = (randoms, stretches, counts.n_components, counts.n_options, key, offset)
    compile_kernel(_fill_randomly, *arguments, allocates=False)()
    labels = randoms if start is None else np.concatenate([start, randoms[len(start) :]])
    if clamps:
        _redraw_forbidden(labels, randoms, counts, clamps)
    return labels


def _redraw_forbidden(labels: np.ndarray, randoms: np.ndarray, counts: Counts, clamps: Sequence[Clamp]) -> None:
    """Replace each label that a clamp forbids with an allowed one, picked by the site's entry in `randoms`."""
    # The added row allows everything, for the sites that an axis doesn't cover.
    tables = [np.pad(clamp.allowed, [(0, 1), (0, 0)], constant_values=True) for clamp in clamps]
    groups = [counts[clamp.axis].groups for clamp in clamps]
    step = max(_CELLS_AT_ONCE // counts.n_components, 1)
    for first in range(0, counts.n_counted, step):
        sites = slice(first, min(first + step, counts.n_counted))
        by_clamp = [table[of_site[sites]] for table, of_site in zip(tables, groups, strict=True)]
        allowed = np.logical_and.reduce(by_clamp)
        n_allowed = allowed.sum(axis=1)
        if not n_allowed.all():
            site = first + n_allowed.argmin()
            raise InputError(f"The clamps leave no component for {_clamped_groups(counts, clamps, site)}.")
        rank = randoms[sites] % n_allowed
        redrawn = (allowed.cumsum(axis=1) > rank[:, None]).argmax(axis=1)
        is_allowed = allowed[np.arange(len(allowed)), labels[sites]]
        labels[sites] = np.where(is_allowed, labels[sites], redrawn)


def _clamped_groups(counts: Counts, clamps: Sequence[Clamp], site: int) -> str:
    """A site's groups on the clamps' axes, as in "doc 3 and word battery"."""
    described = []
    for clamp in clamps:
        names = counts.names[clamp.axis]
        group = counts[clamp.axis].groups[site]
        if group < len(names):
            described.append(f"{clamp.axis} {names[group]}")
    return " and ".join(described)


def inherited_labels(counts: Counts, weights: Mapping[str, np.ndarray], seed: int, offset: int = 0) -> np.ndarray:
    """A label for each site, in proportion to the product of its groups' weights on two axes.

    `offset` is how many sites come before this process's.
    """
    rows, columns = (counts[axis].groups for axis in weights)
    by_row, by_column = (np.ascontiguousarray(table, np.float32) for table in weights.values())
    labels = np.zeros_like(counts.labels)
    scratch = np.zeros(counts.n_components)
    arguments = (labels, rows, by_row, columns, by_column, scratch, derive_key(seed, 1), offset)
    compile_kernel(_fill_by_weight, *arguments, allocates=False)()
    return labels


def _fill_by_weight(
    labels: np.ndarray,
    rows: np.ndarray,
    by_row: np.ndarray,
    columns: np.ndarray,
    by_column: np.ndarray,
    weights: np.ndarray,
    key: Any,
    offset: int,
) -> None:
    for site in range(len(labels)):
        for k in range(len(weights)):
            weights[k] = np.float64(by_row[rows[site], k]) * by_column[columns[site], k]
        drawn = draw_weighted(weights, uniform(key, offset + site))
        labels[site] = 0 if drawn == UNDEFINED else drawn


def barrier(counts: Counts, clamp: Clamp) -> Bound:
    """Refuses every move to a component that the clamp forbids."""
    axis = counts[clamp.axis]
    if clamp.allowed.shape != axis.counts.shape:
        raise InputError(f"A clamp on {clamp.axis} needs the shape {axis.counts.shape}, not {clamp.allowed.shape}.")
    state = axis.groups, np.ascontiguousarray(clamp.allowed, bool)
    return only_at(counts.mask([clamp.axis]), Bound(_barrier_weight, state))


def _barrier_weight(state: Any, site: int, old: int, new: int) -> float:
    groups, allowed = state
    return 0.0 if allowed[groups[site], new] else -math.inf


def _fill_randomly(
    labels: np.ndarray, stretches: Stretches, n_components: int, n_options: np.ndarray, key: Any, offset: int
) -> None:
    for stretch in range(len(stretches.keys)):
        stream = random_bits(key, stretches.keys[stretch])
        first = stretches.starts[stretch]
        for site in range(first, stretches.starts[stretch + 1]):
            n_labels = n_options[site] if len(n_options) else n_components
            labels[site] = np.int64(uniform(stream, offset + site - first) * n_labels)
