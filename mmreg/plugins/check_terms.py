"""Checks one term against its own log density, on data so small that every labelling can be listed."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

import numpy as np

from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.counts import Counts, count_move
from mmreg.engine.failures import where_defined
from mmreg.engine.terms import Term, arrays_in, no_weight
from mmreg.errors import PluginError, describe_failure

_N_STARTS = 20
_N_STARTS_FOR_WRITES = 5
_TOLERANCE = 1e-5  # loose enough for float32 states


class Enumeration:
    """Terms on tiny data, driven from Python one move at a time."""

    def __init__(self, counts: Counts, terms: Mapping[str, Term]) -> None:
        self.counts = counts
        self.compiled = {name: CompiledTerm(name, term, counts) for name, term in terms.items()}
        n_labels = counts.n_options if len(counts.n_options) else np.full(counts.n_sites, counts.n_components)
        self.allowed = np.arange(n_labels.max(initial=counts.n_components)) < n_labels[:, None]
        for clamp in filter(None, (term.clamp for term in terms.values())):
            sites = self.sites_in([clamp.axis])
            self.allowed[sites, : counts.n_components] &= clamp.allowed[counts[clamp.axis].groups[sites]]
        if not self.allowed.any(axis=1).all():
            raise PluginError(f"The clamps leave no component for site {self.allowed.any(axis=1).argmin()}.")
        self.labellings = np.array(list(itertools.product(*map(np.flatnonzero, self.allowed))))
        """Every labelling that the clamps allow."""
        self._counted = {name: self.sites_in([name]) for name in counts.axes}

    def sites_in(self, names: Collection[str]) -> np.ndarray:
        return np.array([site for kind in self.counts.kinds_in(names) for site in self.counts.kinds[kind].sites], int)

    def count(self, labels: np.ndarray) -> None:
        """Set the labels and the counts, and tell no term."""
        self.counts.labels[:] = labels
        for name, axis in self.counts.axes.items():
            axis.counts.fill(0)
            np.add.at(axis.counts, (axis.groups[self._counted[name]], labels[self._counted[name]]), 1)
        self.counts.add_up_partial_totals()

    def start_from(self, labels: np.ndarray) -> None:
        self.count(labels)
        for compiled in self.compiled.values():
            compiled.refresh()

    def move(self, site: int, new: int) -> None:
        """Move a site as the engine does: the label, then the counts, then the terms."""
        old = int(self.counts.labels[site])
        self.counts.labels[site] = new
        for name, axis in self.counts.axes.items():
            if site in self._counted[name]:
                count_move(axis, site, old, new)
        self.counts.add_up_partial_totals()
        for compiled in self.compiled.values():
            compiled.update(site, old, new)

    def moves(self) -> list[tuple[int, int, int]]:
        """Every (site, old, new) that could come next."""
        labels = self.counts.labels.tolist()
        return [(site, labels[site], new) for site, new in np.argwhere(self.allowed).tolist() if new != labels[site]]

    def fit_parameters(self) -> None:
        """Parameters often start at zero, where a mistake in their use wouldn't show."""
        self.count(self.labellings[np.random.default_rng(0).integers(len(self.labellings))])
        for compiled in self.compiled.values():
            if compiled.term.refit:
                compiled.refresh()
                compiled.term.refit()

    def probabilities(self) -> np.ndarray:
        """The probability of each labelling, from the log densities alone."""
        logs = np.zeros(len(self.labellings))
        for row, labels in enumerate(self.labellings):
            self.start_from(labels)
            logs[row] = sum(compiled.log_density() for compiled in self.compiled.values())
        if not np.isfinite(logs.max()):
            raise PluginError(f"A log density is NaN or infinite at the labels {self.labellings[logs.argmax()]}.")
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()


def check_term(tiny: Enumeration, name: str, title: str) -> None:
    """Check a term's functions against each other, on every move from some random labellings."""
    checker = _Checker(tiny, name, title)
    random = np.random.default_rng(0)
    for labels in random.permutation(tiny.labellings)[:_N_STARTS]:
        checker.check_indices(labels)
        checker.check_refresh(labels)
        for site, old, new in tiny.moves():
            checker.check_move(labels, site, old, new)


def require_exercised(tiny: Enumeration, name: str, title: str) -> None:
    """A term that weighs nothing on this data would pass every other check, right or wrong."""
    term = tiny.compiled[name].term
    weighed = set()
    for labels in np.random.default_rng(0).permutation(tiny.labellings)[:_N_STARTS]:
        tiny.start_from(labels)
        weighed |= {move[0] for move in tiny.moves() if tiny.compiled[name].log_weight(*move) != 0}
    forbids = term.clamp is not None and not term.clamp.allowed.all()
    only_keeps_state = term.log_weight is no_weight and term.clamp is None
    for scope in term.scope:
        if weighed.isdisjoint(tiny.sites_in([scope])) and not forbids and not only_keeps_state:
            where = f" of the {scope!r} sites" if len(tiny.counts.kinds) > 1 else ""
            raise PluginError(
                f"{title} was never exercised: every log-weight{where} is 0 on this data, so nothing was checked. "
                f"Give check_plugin an X, inputs or settings on which it acts ({where_defined(term.log_weight)})."
            )


class _Checker:
    """Checks one term. Its states are compared by how they behave, since some hold scratch."""

    def __init__(self, tiny: Enumeration, name: str, title: str) -> None:
        self.tiny = tiny
        self.compiled = tiny.compiled[name]
        self.term = tiny.compiled[name].term
        self.title = title
        if self.term.local_to not in (None, *tiny.counts.axes):
            axes = ", ".join(tiny.counts.axes)
            raise PluginError(f"{title}: local_to is {self.term.local_to!r}, but the axes are: {axes}.")

    def check_indices(self, labels: np.ndarray) -> None:
        """Compiled code doesn't check indices, so run each function as Python first."""
        self.tiny.count(labels)
        self._in_python(self.term.refresh)
        self._in_python(self.term.log_density)
        moves = [move for move in self.tiny.moves() if move[0] in self.tiny.sites_in(self.term.scope)]
        for move in moves:
            self._in_python(self.term.log_weight, *move)
        for site, old, new in moves:
            self.tiny.count(labels)
            self._in_python(self.term.refresh)
            self.tiny.count(np.where(np.arange(len(labels)) == site, new, labels))
            self._in_python(self.term.update, site, old, new)

    def check_refresh(self, labels: np.ndarray) -> None:
        self.tiny.start_from(labels)
        once = self._behaviour()
        if not np.isfinite(once[0]):
            self._fail(
                "log_density",
                f"is {once[0]} at the labels {labels}",
                "Look for log(0) and 0 / 0. To forbid a component, use a Clamp",
            )
        if not np.isfinite(once).all():
            self._fail("log_weight", f"is NaN or infinite at the labels {labels}", "Look for log(0) and 0 / 0")
        if not _same(self._behaviour(), once):
            self._fail("log_weight", "changes the state", "Only update and refresh may do so")
        self.compiled.refresh()
        if not _same(self._behaviour(), once):
            self._fail("refresh", "gives another state when run twice", "Clear what it adds to")

    def check_move(self, labels: np.ndarray, site: int, old: int, new: int) -> None:
        tiny = self.tiny
        move = f"moving site {site} from {old} to {new} at the labels {labels}"
        tiny.start_from(labels)
        before = self._behaviour()
        others_before = self._weights_outside(site)
        weight = self.compiled.log_weight(site, old, new)
        tiny.move(site, new)
        updated = self._behaviour()
        moved = tiny.counts.labels.copy()
        tables = self._tables()
        tiny.move(site, old)
        restored = self._behaviour()
        tiny.count(moved)
        if not _same(tables, self._tables()):
            self._fail("update", "or log_weight writes to the counts", "The engine keeps those; terms only read them")
        tiny.start_from(moved)
        rebuilt = self._behaviour()

        if not _same(weight, rebuilt[0] - before[0]):
            problem = f"gives {weight:.6g} for {move}, but log_density changes by {rebuilt[0] - before[0]:.6g}"
            self._fail("log_weight", problem, "Mend one of them. In log_weight the site is still counted under old")
        if not _same(updated, rebuilt):
            advice = "It must keep all that refresh builds. In update the counts already show the move"
            self._fail("update", f"and refresh disagree after {move}", advice)
        if not _same(restored, before):
            self._fail("update", f"doesn't restore the state after {move} and back", "It must undo what it does")
        if not _same(self._weights_outside(site), others_before):
            problem = f"changes for the sites of another {self.term.local_to} after {move}"
            self._fail("log_weight", problem, f"The term isn't local_to={self.term.local_to!r}: leave that out")

    def _behaviour(self) -> np.ndarray:
        """The log density, then the log-weight of every move."""
        density = self.compiled.log_density()
        weights = [self.compiled.log_weight(*move) for move in self.tiny.moves()]
        return np.array([density, *weights], float)

    def _weights_outside(self, site: int) -> list[float]:
        groups = self.tiny.counts[self.term.local_to or "all"].groups
        return [self.compiled.log_weight(*move) for move in self.tiny.moves() if groups[move[0]] != groups[site]]

    def _tables(self) -> np.ndarray:
        return np.concatenate([axis.counts.ravel() for axis in self.tiny.counts.axes.values()])

    def _in_python(self, function: Callable[..., Any], *move: int) -> None:
        try:
            with np.errstate(all="ignore"):
                getattr(function, "py_func", function)(self.term.state, *move)
        except IndexError as error:
            raise PluginError(f"{self.title} reaches outside an array: {describe_failure(error)}.") from None
        except Exception:  # Python refuses log(0), which compiled code allows, and the compiler reports the rest
            return

    def _fail(self, function: str, problem: str, advice: str) -> NoReturn:
        where = where_defined(getattr(self.term, function))
        raise PluginError(f"{self.title}: {function} {problem}. {advice} ({where}).")


def _same(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE)


def check_writes(tiny: Enumeration, name: str, title: str) -> None:
    """A term that may run on threads must declare everything that two of them would write."""
    term = tiny.compiled[name].term
    fields = getattr(term.state, "_fields", ())
    declared = (*term.scratch, *(term.tallies or ()))
    for field in set(declared) - set(fields):
        raise PluginError(
            f"{title}: scratch or tallies names {field!r}, but the state's fields are: {', '.join(fields)}."
        )
    if term.local_to is None and term.tallies is None:
        return
    for field in (field for field in fields if field not in declared):
        n_writers = _most_writers(tiny, name, getattr(term.state, field))
        if term.local_to is None and n_writers:
            raise PluginError(f"{title} writes to state.{field}. Name it in tallies or scratch, or leave tallies out.")
        if n_writers > 1:
            raise PluginError(
                f"{title} writes to the same part of state.{field} for the sites of more than one {term.local_to}. "
                "Name it in scratch if it is a working buffer, or else leave local_to out."
            )


def _most_writers(tiny: Enumeration, name: str, value: Any) -> int:
    """The most groups whose moves change any one cell of `value`, apart from what the engine keeps."""
    compiled = tiny.compiled[name]
    counts = tiny.counts
    engine_keeps = [counts.labels, *counts.partial_totals.values(), *(axis.counts for axis in counts.axes.values())]
    arrays = [a for a in arrays_in(value) if not any(np.may_share_memory(a, kept) for kept in engine_keeps)]
    groups = counts[compiled.term.local_to or "all"].groups
    written = defaultdict(set)
    for labels in np.random.default_rng(0).permutation(tiny.labellings)[:_N_STARTS_FOR_WRITES]:
        tiny.start_from(labels)
        for site, old, new in tiny.moves():
            before = [array.copy() for array in arrays]
            compiled.log_weight(site, old, new)
            tiny.move(site, new)
            for number, (was, now) in enumerate(zip(before, arrays, strict=True)):
                for cell in np.flatnonzero(~np.isclose(was, now, rtol=0, atol=0, equal_nan=True)):
                    written[number, cell].add(groups[site])
            tiny.move(site, old)
    return max(map(len, written.values()), default=0)
