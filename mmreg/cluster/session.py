"""One fit's use of a cluster: it deals the corpus out to the workers, and again whenever one is lost."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import cloudpickle
import numpy as np

from mmreg.cluster import shard
from mmreg.cluster.options import Cluster
from mmreg.cluster.plan import AXES, Layout
from mmreg.cluster.sources import OnWorkers, Source
from mmreg.cluster.workers import WorkerLost, Workers, connect, find_workers
from mmreg.errors import InputError, MachineWarning, PluginError
from mmreg.estimator.definition import ModelDefinition

Result = TypeVar("Result")
_MOST_LOSSES_IN_A_ROW = 4  # so many mean that the fit itself kills its workers


class Session:
    source: Source
    """Set by the runner, since reading a corpus from files takes this session's workers."""

    def __init__(self, cluster: Cluster, model: ModelDefinition) -> None:
        try:
            self._pickled_model = cloudpickle.dumps(model)
        except Exception as error:  # pickle fails with errors of every kind
            raise PluginError(f"The model can't be sent to the workers: {error}.") from None
        self.cluster = cluster
        self.n_partitions = model.partition_count(always_parallel=True)
        self._n_local_workers = min(model.thread_count(), self.n_partitions)
        self._stack = ExitStack()
        self._client = None
        self._n_workers = 1
        self._workers: Workers | None = None
        self._dealt_to: Workers | None = None
        self._notices: set[str] = set()

    def close(self) -> None:
        self._dismiss()
        self._stack.close()

    def layout(self, workers: Workers) -> Layout:
        return Layout(self.source.sizes, self.n_partitions, len(workers))

    def safely(self, action: Callable[[Workers], Result]) -> Result:
        """Run `action` on workers that hold the corpus; and again, on those that are left, if one is lost meanwhile."""

        def attempt(workers: Workers) -> Result:
            if workers is not self._dealt_to:
                layout = self.layout(workers)
                readers = [self.source.reader(layout.docs(rank)) for rank in range(len(workers))]
                workers.each(shard.hold_sites, [(layout, reader) for reader in readers])
                self._dealt_to = workers
            return action(workers)

        return self.retrying(attempt)

    def gather_sites(self) -> dict[str, np.ndarray]:
        """Every site's document and word, in the grid's order."""
        if isinstance(self.source, OnWorkers):
            self.notice("A start that is chosen from all the tokens, as seeds' is, brings them to the driver once.")
        held = self.safely(lambda workers: workers.all(shard.held_sites))
        return {axis: np.concatenate([sites[axis] for sites in held]) for axis in AXES}

    def notice(self, message: str) -> None:
        """Warn, once in a fit."""
        if message not in self._notices:
            self._notices.add(message)
            warnings.warn(message, MachineWarning, stacklevel=2)

    def retrying(self, action: Callable[[Workers], Result]) -> Result:
        """Run `action` on workers that needn't hold the corpus, and again after each loss."""
        for _ in range(_MOST_LOSSES_IN_A_ROW):
            try:
                if self._workers is None:
                    self._workers = self._connect()
                    self._workers.all(shard.try_loading, self._pickled_model)
                return action(self._workers)
            except WorkerLost as loss:
                self._dismiss()
                cause = str(loss)
                self.notice(f"A worker was lost ({cause}). The fit goes back to its last checkpoint.")
        raise InputError(
            f"Workers were lost {_MOST_LOSSES_IN_A_ROW} times in a row ({cause}). They may be short of memory, "
            "or out of the driver's or each other's reach."
        )

    def _connect(self) -> Workers:
        if self._client is None:
            self._client = self._stack.enter_context(connect(self.cluster, self._n_local_workers))
        addresses = find_workers(self._client, self._n_workers, self.cluster.patience)
        if len(addresses) > self.n_partitions:
            self.notice(f"Only {self.n_partitions} of {len(addresses)} workers are used. Raise partitions to use more.")
        self._n_workers = min(len(addresses), self.n_partitions)
        return Workers(self._client, addresses[: self._n_workers])

    def _dismiss(self) -> None:
        if self._workers:
            self._workers.dismiss()
        self._workers = None
