"""A worker's side of a chain. The functions at the end are what the driver asks of a worker."""

import copy
import math
import pickle
import warnings
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from mmreg.cluster.messages import ChangeTracker, Rows, WordSlice, overwrite, own_arrays
from mmreg.cluster.plan import AXES, Layout, Orders, Plan, global_state
from mmreg.cluster.workers import Worker
from mmreg.engine.chain import Chain, Phase
from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.counts import add_labels
from mmreg.engine.grid import CellOutcome, CellSweep, Grid, arrange, crossed_rounds, tallies_of
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.start import first_labels, inherited_labels
from mmreg.engine.streams import Stretches, derive_key, one_stretch
from mmreg.engine.terms import Move, Posterior
from mmreg.errors import InputError, PluginError


class Holding(NamedTuple):
    """A worker's sites in the grid's order, which all chains share."""

    layout: Layout
    sites: Mapping[str, np.ndarray]
    grid: Grid


class Shard(Chain):
    """One worker's part of a chain.

    Its tables have a row for every group. The rows of other workers' documents are never written, so take no memory.
    """

    def __init__(self, worker: Worker, name: Hashable, plan: Plan, labels: np.ndarray | None) -> None:
        self._name = name
        self._rank = worker.rank
        self._inbox = worker.inbox
        self._send = worker.send
        holding: Holding = worker.kept["holding"]
        self._layout = holding.layout
        self._grid = holding.grid
        self._offset = self._layout.sites(self._rank).start
        self._plan = plan
        self._given_labels = labels
        posterior, regularizers = plan.build(plan.counts(holding.sites))
        super().__init__(posterior, regularizers, seed=plan.seed, burn_in=0, sampler=plan.model.sampler)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        """Compile a sweep for one cell. There are no phases, since the driver calls each round."""
        counts = self.counts
        terms = self.terms.values()
        stretches = one_stretch(0, len(counts.labels))
        self._take_first_labels(stretches)
        word_local = [term for term in terms if term.local_to == "word"]
        self._changes = ChangeTracker([array for term in word_local for array in own_arrays(term, counts)])
        self._plan.require_no_use_of_sites(self.terms, counts)
        [(_, sweep)] = self._compile(posterior, stretches, sampler, moves)
        self._cell_sweep = CellSweep(sweep, counts, terms)
        self._tallies = tallies_of(counts, terms)
        self._global = [array for arrays in global_state(self.terms, counts).values() for array in arrays]
        return []

    def _take_first_labels(self, stretches: Stretches) -> None:
        counts = self.counts
        labels = self._given_labels
        self._given_labels = None  # frees their memory
        if labels is None:
            start = None
            if counts.inherited:
                start = inherited_labels(counts, counts.inherited.start, self._seed, self._offset)
            labels = first_labels(counts, stretches, self._clamps, start, derive_key(self._seed), self._offset)
        counts.labels[:] = labels
        # Not `counts.assign`, which would write zeros to other workers' rows, and so make them take memory.
        for axis in counts.axes.values():
            compile_kernel(add_labels, axis, counts.labels, allocates=False)()

    def own_words(self) -> Rows:
        """Before the first sweep: the word table of this worker's sites alone."""
        return Rows.pack(self.table("word"), slice(None))

    def take_words(self, rows: Rows) -> None:
        rows.unpack(self.table("word"))

    def begin(self, orders: Orders) -> None:
        """Get ready for a sweep: take the last word slices and the driver's settings, and refresh the local terms."""
        self._key = orders.key
        self._open_inbox(0)
        self._changes.undo()
        overwrite([*self._adjustable().values(), *self._global, *self._tallies], [*orders.settings, *orders.tallies])
        for compiled in self.compiled.values():
            if compiled.term.local_to in AXES:
                compiled.refresh()
        overwrite(self._tallies, orders.tallies)  # a refresh here sums only this worker's documents
        self._changes.open()

    def run_round(self, number: int, tallies: list[np.ndarray], orders: Orders | None) -> list[CellOutcome]:
        """Sample this worker's cells of one round. A sweep's first round comes with its orders."""
        if orders:
            self.begin(orders)
        self._open_inbox(number)
        overwrite(self._tallies, tallies)
        outcomes = []
        deliveries = []
        for doc_slice in self._layout.held_by(self._rank):
            first, end = self._grid.rounds[number][doc_slice]
            cell = one_stretch(first, end, key=self._offset + first)
            outcomes.append(self._cell_sweep.run(cell, self._key))
            deliveries += self._pass_on(doc_slice, number)
        for delivery in deliveries:
            delivery.result()
        return outcomes

    def _pass_on(self, doc_slice: int, number: int) -> list[Future[Any]]:
        """Send on the word slice that a document slice has just met.

        It goes to the holder of the previous document slice, which meets it next; after the last round, to everyone.
        """
        layout = self._layout
        if layout.n_workers == 1:
            return []
        word_slice = (doc_slice + number) % layout.n_partitions
        next_round = (number + 1) % layout.n_partitions
        is_last_round = next_round == 0
        if is_last_round:
            receivers = set(range(layout.n_workers))
        else:
            receivers = {layout.holder_of(doc_slice - 1)}
            self._changes.charge(word_slice)
        receivers.discard(self._rank)
        if not receivers:
            return []
        rows = Rows.pack(self.table("word"), layout.words(word_slice))
        patch = None if is_last_round else self._changes.patch(word_slice)
        message = WordSlice(word_slice, rows, patch)
        return [self._send(rank, (self._name, next_round), message) for rank in receivers]

    def _open_inbox(self, number: int) -> None:
        """Take the word slices that other workers have sent for a round."""
        messages: list[WordSlice] = self._inbox.pop((self._name, number), [])
        for message in messages:
            self.take_words(message.rows)
            if message.patch:
                self._changes.apply(message.number, message.patch)

    def own_rows(self) -> list[tuple[str, Rows]]:
        """After a sweep: (axis, rows) for this worker's documents, and for the word slices of its last round."""
        layout = self._layout
        rows = [("doc", Rows.pack(self.table("doc"), layout.docs(self._rank)))]
        for doc_slice in layout.held_by(self._rank):
            words = layout.words((doc_slice - 1) % layout.n_partitions)
            rows.append(("word", Rows.pack(self.table("word"), words)))
        return rows

    def random_log_weights(self, orders: Orders, term: str, n_moves: int) -> np.ndarray:
        self.begin(orders)
        held = copy.copy(self.counts)
        held.n_sites = len(held.labels)
        n_own_moves = math.ceil(n_moves / self._layout.n_workers)
        return CompiledTerm(term, self.terms[term], held).random_log_weights(n_own_moves)


def try_loading(worker: Worker, pickled_model: bytes) -> None:
    """Check that the worker has the model's plugins. Later, a failure to unpickle would look like a lost worker."""
    try:
        pickle.loads(pickled_model)
    except (ImportError, AttributeError) as error:
        raise PluginError(f"A worker can't load the model: {error}. Install each plugin on every worker.") from None


def hold_sites(worker: Worker, layout: Layout, read: Callable[[Worker], Mapping[str, np.ndarray]]) -> None:
    """Have the worker read its sites, and keep them sorted by cell."""
    sites = read(worker)
    expected = layout.sites(worker.rank)
    if len(sites["doc"]) != expected.stop - expected.start:
        raise InputError("The corpus has changed since the fit began.")
    cells = layout.cells(sites["doc"], sites["word"])
    order, grid = arrange(cells, crossed_rounds(layout.n_partitions), AXES)
    del cells  # the sorted copies below are the peak of memory
    worker.kept["holding"] = Holding(layout, {axis: groups[order] for axis, groups in sites.items()}, grid)


def held_sites(worker: Worker) -> Mapping[str, np.ndarray]:
    return worker.kept["holding"].sites


def open_shard(worker: Worker, name: Hashable, plan: Plan, labels: np.ndarray | None) -> Rows:
    close_shard(worker, name)
    with warnings.catch_warnings(action="ignore"):  # the driver has given the same warnings
        worker.kept[name] = Shard(worker, name, plan, labels)
    return worker.kept[name].own_words()


def ask_shard(worker: Worker, name: Hashable, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(worker.kept[name], *arguments)


def close_shard(worker: Worker, name: Hashable) -> None:
    worker.kept.pop(name, None)
    for number in range(worker.kept["holding"].layout.n_partitions):
        worker.inbox.pop((name, number), None)
