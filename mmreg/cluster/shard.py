"""A worker's side of a chain. The functions at the end are what the driver asks of it."""

import copy
import pickle
import warnings
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from mmreg.cluster.messages import ChangeTracker, Patch, Rows, overwrite, own_arrays
from mmreg.cluster.plan import AXES, Layout, Orders, Plan, global_state
from mmreg.cluster.workers import Worker
from mmreg.engine.chain import Chain, Phase
from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.counts import add_labels
from mmreg.engine.grid import CellSweep, Grid, arrange, crossed_rounds, tallies_of
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.start import first_labels
from mmreg.engine.streams import derive_key, one_stretch
from mmreg.engine.terms import Move, Posterior
from mmreg.errors import InputError, PluginError

Outcome = tuple[int, list[np.ndarray]]
"""Of one cell: how many sites moved, and the change in each tally."""


class Holding(NamedTuple):
    """A worker's sites in the grid's order, which all chains share."""

    layout: Layout
    sites: Mapping[str, np.ndarray]
    grid: Grid


class Shard(Chain):
    """Its tables have every group's row. Those of other workers' documents are never written, so take no memory."""

    def __init__(self, worker: Worker, name: Hashable, plan: Plan, labels: np.ndarray | None) -> None:
        self._name = name
        self._rank = worker.rank
        self._inbox = worker.inbox
        self._send = worker.send
        self._layout, sites, self._grid = worker.kept["holding"]
        self._offset = self._layout.sites(self._rank).start
        self._plan = plan
        self._given = labels
        super().__init__(*plan.build(plan.counts(sites)), seed=plan.seed, burn_in=0, sampler=plan.model.sampler)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        counts = self.counts
        terms = self.terms.values()
        runs = one_stretch(0, len(self.counts.labels))
        if self._given is None:
            self._given = first_labels(counts, runs, self._clamps, None, derive_key(self._seed), self._offset)
        counts.labels[:] = self._given
        self._given = None
        for axis in counts.axes.values():
            compile_kernel(add_labels, axis, counts.labels, allocates=False)()
        word_state = [array for term in terms if term.local_to == "word" for array in own_arrays(term, counts)]
        self._changes = ChangeTracker(word_state)
        self._plan.require_no_use_of_sites(self.terms, counts)
        [(_, sweep)] = self._compile(posterior, runs, sampler, moves)
        self._cell_sweep = CellSweep(sweep, counts, terms)
        self._tallies = tallies_of(counts, terms)
        self._global = [array for arrays in global_state(self.terms, counts).values() for array in arrays]
        return []

    def own_words(self) -> Rows:
        """Before the first sweep: the word table of this worker's sites alone."""
        return Rows.pack(self.table("word"), slice(None))

    def take_words(self, rows: Rows) -> None:
        rows.unpack(self.table("word"))

    def begin(self, orders: Orders) -> None:
        self._key = orders.key
        self._open_inbox(0)
        self._changes.undo()
        overwrite([*self._adjustable().values(), *self._global, *self._tallies], [*orders.settings, *orders.tallies])
        for compiled in self.compiled.values():
            if compiled.term.local_to in AXES:
                compiled.refresh()
        overwrite(self._tallies, orders.tallies)
        self._changes.open()

    def run_round(self, number: int, tallies: list[np.ndarray], orders: Orders | None) -> list[Outcome]:
        if orders:
            self.begin(orders)
        self._open_inbox(number)
        overwrite(self._tallies, tallies)
        outcomes = []
        deliveries = []
        for doc_slice in self._layout.held_by(self._rank):
            first, end = self._grid.rounds[number][doc_slice]
            outcomes.append(self._cell_sweep.run(one_stretch(first, end, key=self._offset + first), self._key))
            deliveries += self._pass_on(doc_slice, number)
        for delivery in deliveries:
            delivery.result()
        return outcomes

    def _pass_on(self, doc_slice: int, number: int) -> list[Future[Any]]:
        """A word slice goes to the holder of the previous document slice; after the last round, to everyone."""
        layout = self._layout
        patch = None
        word_slice = (doc_slice + number) % layout.n_partitions
        following = (number + 1) % layout.n_partitions
        ranks = ({layout.holder_of(doc_slice - 1)} if following else set(range(layout.n_workers))) - {self._rank}
        if following and layout.n_workers > 1:
            self._changes.charge(word_slice)
            patch = self._changes.patch(word_slice) if ranks else None
        message = (word_slice, Rows.pack(self.table("word"), layout.words(word_slice)), patch) if ranks else None
        return [self._send(rank, (self._name, following), message) for rank in ranks]

    def _open_inbox(self, number: int) -> None:
        messages: list[tuple[int, Rows, Patch | None]] = self._inbox.pop((self._name, number), [])
        for word_slice, rows, patch in messages:
            self.take_words(rows)
            if patch:
                self._changes.apply(word_slice, patch)

    def own_rows(self) -> list[tuple[str, Rows]]:
        """After a sweep: its documents, and the word slices of its last round."""
        layout = self._layout
        words = [layout.words((held - 1) % layout.n_partitions) for held in layout.held_by(self._rank)]
        stretches = [("doc", layout.docs(self._rank)), *(("word", stretch) for stretch in words)]
        return [(axis, Rows.pack(self.table(axis), stretch)) for axis, stretch in stretches]

    def random_log_weights(self, orders: Orders, term: str, n_moves: int) -> np.ndarray:
        self.begin(orders)
        held = copy.copy(self.counts)
        held.n_sites = len(held.labels)
        return CompiledTerm(term, self.terms[term], held).random_log_weights(-(-n_moves // self._layout.n_workers))


def try_loading(worker: Worker, pickled_model: bytes) -> None:
    """A message that a worker can't unpickle would only look like a lost worker."""
    try:
        pickle.loads(pickled_model)
    except (ImportError, AttributeError) as error:
        raise PluginError(f"A worker can't load the model: {error}. Install each plugin on every worker.") from None


def hold_sites(worker: Worker, layout: Layout, read: Callable[[Worker], Mapping[str, np.ndarray]]) -> None:
    sites = read(worker)
    expected = layout.sites(worker.rank)
    if len(sites["doc"]) != expected.stop - expected.start:
        raise InputError("The corpus has changed since the fit began.")
    order, grid = arrange(layout.cells(sites["doc"], sites["word"]), crossed_rounds(layout.n_partitions), AXES)
    worker.kept["holding"] = Holding(layout, {axis: groups[order] for axis, groups in sites.items()}, grid)


def held_sites(worker: Worker) -> Mapping[str, np.ndarray]:
    return worker.kept["holding"].sites


def open_shard(worker: Worker, name: Hashable, plan: Plan, labels: np.ndarray | None) -> Rows:
    close_shard(worker, name)
    with warnings.catch_warnings(action="ignore"):  # the driver has given the same ones
        worker.kept[name] = Shard(worker, name, plan, labels)
    return worker.kept[name].own_words()


def ask_shard(worker: Worker, name: Hashable, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(worker.kept[name], *arguments)


def close_shard(worker: Worker, name: Hashable) -> None:
    worker.kept.pop(name, None)
    for number in range(worker.kept["holding"].layout.n_partitions):
        worker.inbox.pop((name, number), None)
