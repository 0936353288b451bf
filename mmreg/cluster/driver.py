"""The driver's side of a chain: every hook, trace and average as in one process, on tables fetched when needed."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mmreg.cluster import shard
from mmreg.cluster.messages import Rows
from mmreg.cluster.plan import NO_SITES, Orders, Plan, global_state
from mmreg.cluster.session import Session
from mmreg.cluster.shard import Shard
from mmreg.cluster.workers import Workers
from mmreg.engine.chain import Chain, Phase
from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.grid import Grid, tallies_of
from mmreg.engine.samplers import UNDEFINED
from mmreg.engine.start import first_labels
from mmreg.engine.streams import derive_key, one_stretch
from mmreg.engine.terms import Move, Posterior, Term
from mmreg.errors import InputError
from mmreg.estimator import regularizing
from mmreg.estimator.plugin import Regularizer

Result = TypeVar("Result")


class DrivenChain(Chain):
    """It has no sites. It keeps their labels as of a checkpoint, and the orders of every sweep since.

    From those, any workers can be brought to where the last ones were, so a loss never shows above this class.
    """

    def __init__(self, session: Session, plan: Plan, burn_in: int) -> None:
        self._session = session
        self._plan = plan
        self._name = uuid.uuid4().hex
        self._workers: Workers | None = None
        self._checkpoint: np.ndarray | None = None  # None is the random start, which workers can draw again
        self._since: list[Orders] = []
        self._has_tables = False
        self._refreshed = set[str]()
        posterior, regularizers = plan.build(plan.counts(NO_SITES))
        plan.require_fit(posterior, {**posterior.terms, **regularizers})
        posterior = replace(posterior, terms=self._fetching(posterior.terms))
        super().__init__(posterior, self._fetching(regularizers), seed=plan.seed, burn_in=burn_in)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        self.compiled = {name: _DrivenTerm(name, term, self) for name, term in self.terms.items()}
        choosers = [type(r).first_labels is not Regularizer.first_labels for r in self._plan.model.regularizers]
        if posterior.start is not None or any(choosers) or self.counts.inherited:
            self._checkpoint = _chosen_start(self._plan, self._session.gather_sites())
        self._with_workers(lambda: None)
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
            for stretches in self._with_workers(lambda: self._ask(Shard.own_rows)):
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
                self.compiled[name].refresh()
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
        self._checkpoint = labels.astype(np.uint16)
        self._since = []
        self._workers = None
        self._has_tables = False
        self._with_workers(lambda: None)

    def random_log_weights(self, name: str, n_moves: int) -> np.ndarray:
        orders = self._orders(np.uint64(0))
        return np.concatenate(self._with_workers(lambda: self._ask(Shard.random_log_weights, orders, name, n_moves)))

    def close(self) -> None:
        self._session.safely(lambda workers: workers.all(shard.close_shard, self._name))

    def _take_checkpoint(self) -> np.ndarray:
        if self._since or self._checkpoint is None:
            self._checkpoint = np.concatenate(self._with_workers(lambda: self._ask(Shard.labels)))
            self._since = []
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
        n_moved = self._with_workers(lambda: self._run(orders))
        if n_moved == UNDEFINED:
            self._workers = None  # the search for the culprit needs the workers as they were before this sweep
            return UNDEFINED
        self._since.append(orders)
        self._has_tables = False
        self.refresh()
        return n_moved

    def _run(self, orders: Orders) -> int:
        """As `GridSweep`: the cells' changes are added in the same order, which float tallies can tell."""
        n_moved = 0
        tallies = [tally.copy() for tally in orders.tallies]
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
        assert self._workers
        return self._workers.all(shard.ask_shard, self._name, method, *arguments)

    def _with_workers(self, action: Callable[[], Result]) -> Result:
        def attempt(workers: Workers) -> Result:
            if workers is not self._workers:
                self._catch_up(workers)
            return action()

        return self._session.safely(attempt)

    def _catch_up(self, workers: Workers) -> None:
        self._workers = workers
        labels = self._checkpoint
        layout = self._session.layout(workers)
        shares = [None if labels is None else labels[layout.sites(rank)] for rank in range(len(workers))]
        plan = self._plan.for_workers()
        words, part = np.zeros((2, *self.counts["word"].counts.shape), np.int32)
        for rows in workers.each(shard.open_shard, [(self._name, plan, share) for share in shares]):
            rows.unpack(part)
            words += part
        if (words.sum(axis=1) != self.counts["word"].sizes).any():
            raise InputError("The corpus has changed since the fit began.")
        self._ask(Shard.take_words, Rows.pack(words, slice(None)))
        self.counts.totals[:] = words.sum(axis=0)
        for orders in self._since:
            self._run(orders)


class _DrivenTerm(CompiledTerm):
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
    start = regularizing.with_start(posterior, plan.model.fitted_regularizers(), plan.seed).start
    counts.assign(first_labels(counts, one_stretch(0, counts.n_sites), clamps, start, derive_key(plan.seed)))
    return counts.labels
