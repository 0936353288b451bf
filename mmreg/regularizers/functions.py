"""Aggregates whose statistic is any function of a group's counts. A proposed move costs one call."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmreg.plugins import Axis, Term, allocating
from mmreg.regularizers.noise import Noise, is_active, log_noise


class _Functions(NamedTuple):
    axis: Axis
    noise: Noise
    prior: np.ndarray  # (K,) what is added to the counts
    density: np.ndarray  # (groups,) each group's log noise as it stands
    row: np.ndarray  # (K,) the statistic's argument: a copy, which it is free to sort
    last_move: np.ndarray  # the (site, new) last weighed, so that making that move needs no second call
    last_density: np.ndarray


def function_term(
    statistic: Callable[[np.ndarray], float], axis: Axis, smoothed: bool, noise: Noise
) -> tuple[Term, Callable[..., None]]:
    """The term, and a function that evaluates the statistic for every group's raw counts."""
    function = allocating(statistic)

    def group_density(state: _Functions, group: int, old: int, new: int) -> float:
        """As if one of the group's sites moved from old to new."""
        if not is_active(state.noise, group):
            return 0.0
        for k in range(len(state.row)):  # in 32 bits throughout, so that the loop is vectorized
            change = (np.int32(k) == np.int32(new)) - np.int32(np.int32(k) == np.int32(old))
            state.row[k] = np.int32(state.axis.counts[group, k] + change) + state.prior[k]
        return log_noise(state.noise, group, function(state.row))

    def log_weight(state: _Functions, site: int, old: int, new: int) -> float:
        group = state.axis.groups[site]
        state.last_move[0], state.last_move[1] = site, new
        state.last_density[0] = group_density(state, group, old, new)
        return state.last_density[0] - state.density[group]

    def update(state: _Functions, site: int, old: int, new: int) -> None:
        group = state.axis.groups[site]
        is_known = state.last_move[0] == site and state.last_move[1] == new
        state.density[group] = state.last_density[0] if is_known else group_density(state, group, 0, 0)
        state.last_move[0] = -1

    def log_density(state: _Functions) -> float:
        return state.density.sum()

    def refresh(state: _Functions) -> None:
        state.last_move[0] = -1
        for group in range(len(state.density)):
            state.density[group] = group_density(state, group, 0, 0)

    def evaluate(axis: Axis, values: np.ndarray) -> None:
        for group in range(len(values)):
            if axis.sizes[group] > 0:
                values[group] = function(axis.counts[group].astype(np.float64))

    log_weight.mmreg_source = statistic  # type: ignore[attr-defined]
    n_groups, n_components = axis.counts.shape
    prior = axis.prior if smoothed else np.zeros(n_components)
    state = _Functions(axis, noise, prior, np.zeros(n_groups), np.zeros(n_components), np.full(2, -1), np.zeros(1))
    term = Term(
        state=state,
        log_weight=log_weight,
        update=update,
        log_density=log_density,
        refresh=refresh,
        scratch=("row", "last_move", "last_density"),
    )
    return term, evaluate
