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
from mmreg.engine.grid import Grid, add_outcomes, tallies_of
from mmreg.engine.samplers import UNDEFINED
from mmreg.engine.start import first_labels
from mmreg.engine.streams import derive_key, one_stretch
from mmreg.engine.terms import Move, Posterior, Term
from mmreg.errors import InputError
from mmreg.estimator import regularizing
from mmreg.estimator.plugin import Regularizer

Result = TypeVar("Result")


class DrivenChain(Chain):
    """A chain whose sites are on the workers.

    The driver keeps all labels as of a checkpoint, and the orders of every sweep since. From the two it can bring new
    workers to where the lost ones were, so no caller of this class sees a loss.
    """

    def __init__(self, session: Session, plan: Plan, burn_in: int) -> None:
        self._session = session
        self._plan = plan
        self._name = uuid.uuid4().hex
        self._workers: Workers | None = None  # the workers that hold this chain's present state, if any do
        self._checkpoint: np.ndarray | None = None  # None is a start that workers can draw again
        self._orders_since: list[Orders] = []
        self._has_tables = False  # whether the driver's copies of the counts are current
        self._refreshed: set[str] = set()  # the terms whose states on the driver are current
        posterior, regularizers = plan.build(plan.counts(NO_SITES))
        plan.require_fit(posterior, {**posterior.terms, **regularizers})
        posterior = replace(posterior, terms=self._fetching(posterior.terms))
        super().__init__(posterior, self._fetching(regularizers), seed=plan.seed, burn_in=burn_in)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        self.compiled = {name: _DrivenTerm(name, term, self) for name, term in self.terms.items()}
        if self._has_chosen_start(posterior):
            self._checkpoint = _chosen_start(self._plan, self._session.gather_sites())
        self._prepare_workers()
        return [Phase(every=1, run=self._sweep)]

    def _has_chosen_start(self, posterior: Posterior) -> bool:
        """Whether the model or a regularizer chooses the first labels. Workers draw inherited ones themselves."""
        if self.counts.inherited:
            return False
        if posterior.start is not None:
            return True
        return any(type(each).first_labels is not Regularizer.first_labels for each in self._plan.model.regularizers)

    def _fetching(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        """The terms, with Python hooks that first fetch the counts from the workers and refresh the term's state."""

        def call(name: str, hook: Callable[[], Any]) -> Any:
            self._bring_up_to_date(name)
            return hook()

        def hooks(name: str, term: Term) -> dict[str, Any]:
            given = {kind: getattr(term, kind) for kind in ("learn", "refit", "measure")}
            return {kind: partial(call, name, hook) for kind, hook in given.items() if hook}

        return {name: replace(term, **hooks(name, term)) for name, term in terms.items()}

    def table(self, axis: str) -> np.ndarray:
        self._fetch_tables()
        return super().table(axis)

    def _fetch_tables(self) -> None:
        if self._has_tables:
            return
        for stretches in self._ask_safely(Shard.own_rows):
            for axis, rows in stretches:
                rows.unpack(self.counts[axis].counts)
        self._has_tables = True

    def refresh(self) -> None:
        """Only mark the terms as stale, since a refresh on the driver takes fetching the tables."""
        self._refreshed.clear()

    def _bring_up_to_date(self, *names: str) -> None:
        for name in names:
            if name not in self._refreshed:
                self._fetch_tables()
                self.compiled[name].refresh()
                self._refreshed.add(name)

    def log_densities(self) -> dict[str, float]:
        self._bring_up_to_date(*self.terms)
        return super().log_densities()

    def entropy(self, axis: str) -> float:
        self._fetch_tables()
        return super().entropy(axis)

    def labels(self) -> np.ndarray:
        return self._take_checkpoint().copy()

    def last_labels(self) -> np.ndarray:
        return self.labels()

    def assign(self, labels: np.ndarray) -> None:
        if labels.shape != (self.counts.n_sites,) or not 0 <= labels.min() <= labels.max() < self.counts.n_components:
            raise InputError(f"Expected {self.counts.n_sites} labels from 0 to {self.counts.n_components - 1}.")
        self._checkpoint = labels.astype(np.uint16)
        self._orders_since = []
        self._workers = None
        self._has_tables = False
        self._prepare_workers()

    def random_log_weights(self, name: str, n_moves: int) -> np.ndarray:
        orders = self._orders(np.uint64(0))
        return np.concatenate(self._ask_safely(Shard.random_log_weights, orders, name, n_moves))

    def close(self) -> None:
        self._session.safely(lambda workers: workers.all(shard.close_shard, self._name))

    def _take_checkpoint(self) -> np.ndarray:
        if self._orders_since or self._checkpoint is None:
            self._checkpoint = np.concatenate(self._ask_safely(Shard.labels))
            self._orders_since = []
        return self._checkpoint

    def _orders(self, key: np.uint64) -> Orders:
        by_term = global_state(self.terms, self.counts)
        self._bring_up_to_date(*by_term)
        settings = list(self._adjustable().values())
        for arrays in by_term.values():
            settings += arrays
        tallies = tallies_of(self.counts, self.terms.values())
        return Orders(key, [array.copy() for array in settings], [array.copy() for array in tallies])

    def _sweep(self, key: np.uint64) -> int:
        if len(self._orders_since) >= self._session.cluster.checkpoint_every:
            self._take_checkpoint()
        orders = self._orders(key)
        n_moved = self._with_workers(lambda: self._run(orders))
        if n_moved == UNDEFINED:
            self._workers = None  # the search for the culprit needs the workers as they were before this sweep
            return UNDEFINED
        self._orders_since.append(orders)
        self._has_tables = False
        self.refresh()
        return n_moved

    def _run(self, orders: Orders) -> int:
        """Run a sweep on the workers, round by round, as `GridSweep` does on threads."""
        n_moved = 0
        tallies = [tally.copy() for tally in orders.tallies]
        for number in range(self._session.n_partitions):
            by_worker = self._ask(Shard.run_round, number, tallies, orders if number == 0 else None)
            outcomes = [outcome for of_worker in by_worker for outcome in of_worker]
            in_round = add_outcomes(outcomes, tallies)
            if in_round == UNDEFINED:
                return UNDEFINED
            n_moved += in_round
        self.counts["all"].counts[...] = tallies[0]
        return n_moved

    def _ask(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call a method of `Shard` on every worker. A lost worker raises WorkerLost."""
        assert self._workers
        return self._workers.all(shard.ask_shard, self._name, method, *arguments)

    def _ask_safely(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """`_ask`, and after a loss, ask again."""
        return self._with_workers(lambda: self._ask(method, *arguments))

    def _prepare_workers(self) -> None:
        self._with_workers(lambda: None)

    def _with_workers(self, action: Callable[[], Result]) -> Result:
        """Run `action` once the workers hold this chain's present state, and start over if a worker is lost."""

        def attempt(workers: Workers) -> Result:
            if workers is not self._workers:
                self._catch_up(workers)
            return action()

        return self._session.safely(attempt)

    def _catch_up(self, workers: Workers) -> None:
        """Start new workers from the checkpoint, and have them repeat the sweeps since."""
        self._workers = workers
        word_counts = self._open_shards(workers)
        if (word_counts.sum(axis=1) != self.counts["word"].sizes).any():
            raise InputError("The corpus has changed since the fit began.")
        self._ask(Shard.take_words, Rows.pack(word_counts, slice(None)))
        self.counts.totals[:] = word_counts.sum(axis=0)
        for orders in self._orders_since:
            self._run(orders)

    def _open_shards(self, workers: Workers) -> np.ndarray:
        """Give each worker its labels of the checkpoint. Returns the words × K counts, summed over the workers."""
        layout = self._session.layout(workers)
        plan = self._plan.for_workers()
        arguments = []
        for rank in range(len(workers)):
            labels = None if self._checkpoint is None else self._checkpoint[layout.sites(rank)]
            arguments.append((self._name, plan, labels))
        word_counts = np.zeros(self.counts["word"].counts.shape, np.int32)
        of_worker = np.zeros_like(word_counts)
        for rows in workers.each(shard.open_shard, arguments):
            rows.unpack(of_worker)
            word_counts += of_worker
        return word_counts


class _DrivenTerm(CompiledTerm):
    """A term on the driver, which has no sites to try moves on, and so has the workers try them."""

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
    labels = first_labels(counts, one_stretch(0, counts.n_sites), clamps, start, derive_key(plan.seed))
    counts.assign(labels)
    return counts.labels
