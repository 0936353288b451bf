"""Checks one term against its own log density. States are compared by how they behave, since some hold scratch."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from mmreg.engine.failures import where_defined
from mmreg.errors import PluginError
from mmreg.plugins.bench import Bench
from mmreg.plugins.registry import describe_failure

_N_STARTS = 20
_TOLERANCE = 1e-5  # loose enough for float32 states


def check_term(bench: Bench, name: str, title: str) -> None:
    checker, random = _Checker(bench, name, title), np.random.default_rng(0)
    for labels in random.permutation(bench.labellings)[:_N_STARTS]:
        checker.check_indices(labels)
        checker.check_refresh(labels)
        for site, old, new in bench.moves():
            checker.check_move(labels, site, old, new)


class _Checker:
    def __init__(self, bench: Bench, name: str, title: str) -> None:
        self.bench, self.probe, self.term, self.title = bench, bench.probes[name], bench.probes[name].term, title
        if self.term.local_to not in (None, *bench.counts.axes):
            axes = ", ".join(bench.counts.axes)
            raise PluginError(f"{title}: local_to is {self.term.local_to!r}, but the axes are: {axes}.")

    def check_indices(self, labels: np.ndarray) -> None:
        """Compiled code doesn't check indices, so run each function as Python first."""
        self.bench.count(labels)
        self._in_python(self.term.refresh)
        self._in_python(self.term.log_density)
        for move in self.bench.moves():
            self._in_python(self.term.log_weight, *move)
        for site, old, new in self.bench.moves():
            self.bench.count(labels)
            self._in_python(self.term.refresh)
            self.bench.count(np.where(np.arange(len(labels)) == site, new, labels))
            self._in_python(self.term.update, site, old, new)

    def check_refresh(self, labels: np.ndarray) -> None:
        self.bench.start_from(labels)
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
        self.probe.refresh()
        if not _same(self._behaviour(), once):
            self._fail("refresh", "gives another state when run twice", "Clear what it adds to")

    def check_move(self, labels: np.ndarray, site: int, old: int, new: int) -> None:
        bench, move = self.bench, f"moving site {site} from {old} to {new} at the labels {labels}"
        bench.start_from(labels)
        before, others_before = self._behaviour(), self._weights_outside(site)
        weight = self.probe.log_weight(site, old, new)
        bench.move(site, new)
        updated, moved, tables = self._behaviour(), bench.counts.labels.copy(), self._tables()
        bench.move(site, old)
        restored = self._behaviour()
        bench.count(moved)
        if not _same(tables, self._tables()):
            self._fail("update", "or log_weight writes to the counts", "The engine keeps those; terms only read them")
        bench.start_from(moved)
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
        return np.array(
            [self.probe.log_density(), *(self.probe.log_weight(*move) for move in self.bench.moves())], float
        )

    def _weights_outside(self, site: int) -> list[float]:
        groups = self.bench.counts[self.term.local_to or "all"].groups
        return [self.probe.log_weight(*move) for move in self.bench.moves() if groups[move[0]] != groups[site]]

    def _tables(self) -> np.ndarray:
        return np.concatenate([axis.counts.ravel() for axis in self.bench.counts.axes.values()])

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
