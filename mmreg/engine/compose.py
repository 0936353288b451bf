"""Joins the functions of several terms into one, over a nested tuple of their states."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Counts, count_move
from mmreg.engine.terms import Term, no_update, no_weight


class Bound(NamedTuple):
    """A function of (state, site, old, new), with its state."""

    function: Callable[[Any, int, int, int], Any]
    state: Any


def total_log_weight(parts: Iterable[Bound]) -> Bound:
    """The sum of several log-weights."""
    return _fold([part for part in parts if part.function is not no_weight], _added, no_weight)


def weight_of(term: Term, counts: Counts) -> Bound:
    """A term's log-weight, which is 0 at the sites outside the term's scope."""
    return only_at(counts.mask(term.scope), Bound(term.log_weight, term.state))


def update_of(term: Term, counts: Counts) -> Bound:
    """A term's update, which skips the sites outside the term's scope."""
    return only_at(counts.mask(term.scope), Bound(term.update, term.state), otherwise=no_update)


def whole_move(counts: Counts, terms: Collection[Term]) -> Bound:
    """Everything that a move changes: the label, then the counts, then the terms."""

    def on_axis(name: str, counter: Bound) -> Bound:
        return only_at(counts.mask([name]), counter, otherwise=no_update)

    relabel = Bound(_relabel, counts.labels)
    keepers = [term for term in terms if term.keeps_counts]
    others = [term for term in terms if not term.keeps_counts]
    kept = {"all", *(term.local_to for term in keepers)}
    tables = [on_axis(name, Bound(count_move, axis)) for name, axis in counts.axes.items() if name not in kept]
    with_totals = ["all", *counts.partial_totals]
    totals = [on_axis(name, Bound(_count_in_totals, counts.totals_of(name))) for name in with_totals]
    updates = [update_of(term, counts) for term in (*keepers, *others)]
    return in_turn(relabel, *tables, *totals, *updates)


def in_turn(*parts: Bound) -> Bound:
    """An update that runs several updates, in order."""
    return _fold([part for part in parts if part.function is not no_update], _in_turn, no_update)


def only_at(mask: np.ndarray | None, part: Bound, otherwise: Callable[..., Any] = no_weight) -> Bound:
    """`part` for the sites in the mask, and `otherwise` for the rest. A mask of None holds every site."""
    function = part.function

    def masked(state: Any, site: int, old: int, new: int) -> Any:
        is_chosen, inner_state = state
        if is_chosen[site]:
            return function(inner_state, site, old, new)
        return otherwise(inner_state, site, old, new)

    if mask is None or function is otherwise:
        return part
    return Bound(masked, (mask, part.state))


def at_strength(weight: Bound, strength: np.ndarray) -> Bound:
    """A log-weight times strength[0]."""
    log_weight = weight.function

    def scaled(state: Any, site: int, old: int, new: int) -> float:
        present_strength, inner_state = state
        factor = present_strength[0]
        return factor * log_weight(inner_state, site, old, new) if factor > 0 else 0.0

    return Bound(scaled, (strength, weight.state))


def _fold(parts: list[Bound], join: Callable[..., Any], nothing: Callable[..., Any]) -> Bound:
    """One function from many. `join` makes one from two, and `nothing` stands for an empty list."""
    if not parts:
        return Bound(nothing, 0)
    if len(parts) == 1:
        return parts[0]
    # Halving keeps the calls shallow, which matters since numba goes over the code again at every level.
    middle = len(parts) // 2
    first = _fold(parts[:middle], join, nothing)
    second = _fold(parts[middle:], join, nothing)
    return Bound(join(first.function, second.function), (first.state, second.state))


def _added(first: Callable[..., float], second: Callable[..., float]) -> Callable[..., float]:
    def added(states: Any, site: int, old: int, new: int) -> float:
        return first(states[0], site, old, new) + second(states[1], site, old, new)

    return added


def _in_turn(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    def in_turn(states: Any, site: int, old: int, new: int) -> None:
        first(states[0], site, old, new)
        second(states[1], site, old, new)

    return in_turn


def _relabel(labels: np.ndarray, site: int, old: int, new: int) -> None:
    labels[site] = new


def _count_in_totals(totals: np.ndarray, site: int, old: int, new: int) -> None:
    totals[old] -= 1
    totals[new] += 1
