"""The driver's side of a chain: every hook, trace and average as in one process, on tables fetched when needed."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mmreg.cluster import shard
from mmreg.cluster.crew import Crew
from mmreg.cluster.parcels import Rows
from mmreg.cluster.plan import NO_SITES, Orders, Plan, global_state
from mmreg.cluster.shard import Shard
from mmreg.engine.chain import Chain, Phase
from mmreg.engine.grid import Grid
from mmreg.engine.parallel import tallies_of
from mmreg.engine.probes import Probe
from mmreg.engine.start import first_labels
from mmreg.engine.streams import derive_key
from mmreg.engine.sweeps import UNDEFINED, one_run
from mmreg.engine.terms import Move, Posterior, Term
from mmreg.errors import InputError
from mmreg.models import regularizing
from mmreg.plugins.base import Regularizer

if TYPE_CHECKING:
    from mmreg.cluster.session import Session

Result = TypeVar("Result")


class DrivenChain(Chain):
    """It has no sites. It keeps their labels as of a checkpoint, and the orders of every sweep since.

    From those, any crew can be brought to where the last one was, so a loss never shows above this class.
    """

    def __init__(self, session: "Session", plan: Plan, burn_in: int) -> None:
        self._session, self._plan, self._name = session, plan, uuid.uuid4().hex
        self._crew: Crew | None = None
        self._checkpoint: np.ndarray | None = None  # None is the random start, which workers can draw again
        self._since: list[Orders] = []
        self._has_tables, self._refreshed = False, set[str]()
        posterior, regularizers = plan.build(plan.counts(NO_SITES))
        plan.require_fit(posterior, {**posterior.terms, **regularizers})
        posterior = replace(posterior, terms=self._fetching(posterior.terms))
        super().__init__(posterior, self._fetching(regularizers), seed=plan.seed, burn_in=burn_in)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        self.probes = {name: _DrivenProbe(name, term, self) for name, term in self.terms.items()}
        choosers = [type(r).first_labels is not Regularizer.first_labels for r in self._plan.model.regularizers]
        if posterior.start is not None or any(choosers):
            self._checkpoint = _chosen_start(self._plan, self._session.gather_sites())
        self._with_crew(lambda: None)
        return [(1, self._sweep)]

    def _fetching(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        """The terms, with Python hooks that see current counts and a current state."""

        def call(name: str, hook: Callable[[], Any]) -> Any:
            self._bring_up_to_date(name)
            return hook()

        def hooks(name: str, term: Term) -> dict[str, Any]:
            given = {kind: getattr(term, kind) for kind in ("learn", "refit", "measure")}
            return {kind: partial(call, name, hook) for kind, hook in given.items() if hook}

        return {name: replace(term, **hooks(name, term)) for name, term in terms.items()}

    def table(self, axis: str) -> np.ndarray:
        if not self._has_tables:
            for stretches in self._with_crew(lambda: self._ask(Shard.own_rows)):
                for name, rows in stretches:
                    rows.unpack(self.counts[name].counts)
            self._has_tables = True
        return super().table(axis)

    def refresh(self) -> None:
        self._refreshed.clear()

    def _bring_up_to_date(self, *names: str) -> None:
        for name in names:
            if name not in self._refreshed:
                self.table("word")
                self.probes[name].refresh()
                self._refreshed.add(name)

    def log_joint(self) -> float:
        self._bring_up_to_date(*self.terms)
        return super().log_joint()

    def entropy(self, axis: str) -> float:
        self.table(axis)
        return super().entropy(axis)

    def labels(self) -> np.ndarray:
        return self._take_checkpoint().copy()

    def assign(self, labels: np.ndarray) -> None:
        if labels.shape != (self.counts.n_sites,) or not 0 <= labels.min() <= labels.max() < self.counts.n_components:
            raise InputError(f"Expected {self.counts.n_sites} labels from 0 to {self.counts.n_components - 1}.")
        self._checkpoint, self._since, self._crew, self._has_tables = labels.astype(np.uint16), [], None, False
        self._with_crew(lambda: None)

    def random_log_weights(self, name: str, n_moves: int) -> np.ndarray:
        orders = self._orders(np.uint64(0))
        return np.concatenate(self._with_crew(lambda: self._ask(Shard.random_log_weights, orders, name, n_moves)))

    def close(self) -> None:
        self._session.safely(lambda crew: crew.all(shard.close_shard, self._name))

    def _take_checkpoint(self) -> np.ndarray:
        if self._since or self._checkpoint is None:
            self._checkpoint, self._since = np.concatenate(self._with_crew(lambda: self._ask(Shard.labels))), []
        return self._checkpoint

    def _orders(self, key: np.uint64) -> Orders:
        derived = global_state(self.terms, self.counts)
        self._bring_up_to_date(*derived)
        settings = [*self._adjustable().values(), *(array for arrays in derived.values() for array in arrays)]
        tallies = tallies_of(self.counts, self.terms.values())
        return Orders(key, [array.copy() for array in settings], [array.copy() for array in tallies])

    def _sweep(self, key: np.uint64) -> int:
        if len(self._since) >= self._session.cluster.checkpoint_every:
            self._take_checkpoint()
        orders = self._orders(key)
        n_moved = self._with_crew(lambda: self._run(orders))
        if n_moved == UNDEFINED:
            self._crew = None  # the search for the culprit needs the workers as they were before this sweep
            return UNDEFINED
        self._since.append(orders)
        self._has_tables = False
        self.refresh()
        return n_moved

    def _run(self, orders: Orders) -> int:
        """As `GridSweep`: the cells' changes are added in the same order, which float tallies can tell."""
        n_moved, tallies = 0, [tally.copy() for tally in orders.tallies]
        for number in range(self._session.n_partitions):
            for outcomes in self._ask(Shard.run_round, number, tallies, None if number else orders):
                for moved, changes in outcomes:
                    if moved == UNDEFINED:
                        return UNDEFINED
                    n_moved += moved
                    for tally, change in zip(tallies, changes, strict=True):
                        tally += change
        self.counts["all"].counts[...] = tallies[0]
        return n_moved

    def _ask(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        assert self._crew
        return self._crew.all(shard.ask_shard, self._name, method, *arguments)

    def _with_crew(self, action: Callable[[], Result]) -> Result:
        def attempt(crew: Crew) -> Result:
            if crew is not self._crew:
                self._catch_up(crew)
            return action()

        return self._session.safely(attempt)

    def _catch_up(self, crew: Crew) -> None:
        self._crew, labels, layout = crew, self._checkpoint, self._session.layout(crew)
        shares = [None if labels is None else labels[layout.sites(rank)] for rank in range(len(crew))]
        words, part = np.zeros((2, *self.counts["word"].counts.shape), np.int32)
        for rows in crew.each(shard.open_shard, [(self._name, self._plan, share) for share in shares]):
            rows.unpack(part)
            words += part
        if (words.sum(axis=1) != self.counts["word"].sizes).any():
            raise InputError("The corpus has changed since the fit began.")
        self._ask(Shard.take_words, Rows.pack(words, slice(None)))
        self.counts.totals[:] = words.sum(axis=0)
        for orders in self._since:
            self._run(orders)


class _DrivenProbe(Probe):
    def __init__(self, name: str, term: Term, chain: DrivenChain) -> None:
        super().__init__(name, term, chain.counts)
        self._chain = chain

    def random_log_weights(self, n_moves: int) -> np.ndarray:
        return self._chain.random_log_weights(self.name, n_moves)


def _chosen_start(plan: Plan, sites: Mapping[str, np.ndarray]) -> np.ndarray:
    """A start that a model or regularizer picks from all the sites at once."""
    counts = plan.counts(sites)
    posterior, regularizers = plan.build(counts)
    clamps = [term.clamp for term in (*posterior.terms.values(), *regularizers.values()) if term.clamp]
    start = regularizing.with_start(posterior, regularizing.by_label(plan.model.regularizers), plan.seed).start
    counts.assign(first_labels(counts, one_run(0, counts.n_sites), clamps, start, derive_key(plan.seed)))
    return counts.labels
