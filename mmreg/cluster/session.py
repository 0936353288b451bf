"""One fit's use of a cluster: it deals the corpus out to a crew, and to a new one whenever a worker is lost."""

import hashlib
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import cloudpickle
import numpy as np

from mmreg.cluster import shard
from mmreg.cluster.crew import Crew, WorkerLost, connect, find_workers
from mmreg.cluster.driver import DrivenChain
from mmreg.cluster.layout import AXES, Layout
from mmreg.cluster.options import Cluster
from mmreg.cluster.parquet import ParquetCorpus
from mmreg.cluster.plan import NO_SITES, Plan, refusal
from mmreg.cluster.sources import InMemory, OnWorkers, Source
from mmreg.engine.counts import Grouping
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.models.base import Model
from mmreg.models.data import Data
from mmreg.models.recorder import Recorder
from mmreg.models.results import Estimate
from mmreg.models.run import RemoteData, Run, thread_count
from mmreg.models.topic_model import TopicModel

Result = TypeVar("Result")
_MOST_LOSSES_IN_A_ROW = 4


class Session:
    def __init__(self, cluster: Any) -> None:
        self.cluster = cluster if isinstance(cluster, Cluster) else Cluster(cluster)
        self.cluster.check_settings()
        self._stack, self._client, self._n_workers = ExitStack(), None, 1
        self._crew: Crew | None = None
        self._dealt_to: Crew | None = None
        self._notices: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._dismiss()
        self._stack.close()

    def prepare(self, model: Model, X: Any, y: Any, inputs: dict[str, Any], n_partitions: int) -> Data:
        """In place of the model's `prepare` and `partition`."""
        if not isinstance(model, TopicModel) or type(model).partition is Model.partition:
            raise refusal(f"{model.name} has no grid of documents and words")
        if inputs.get("groupings") is not None:
            raise refusal("a grouping cuts across the grid")
        try:
            self._pickled_model = cloudpickle.dumps(model)
        except Exception as error:  # pickle fails with errors of every kind
            raise PluginError(f"The model can't be sent to the workers: {error}.") from None
        self.n_partitions = n_partitions
        self._n_local_workers = min(thread_count(model), n_partitions)
        self.source: Source
        if isinstance(X, ParquetCorpus):
            self.source = OnWorkers(X, model, y, inputs, self._retrying)
        else:
            self.source = InMemory(model.prepare(X, y, **inputs))
        names = {axis: grouping.names for axis, grouping in self.source.data.groupings.items()}
        bare = Data({axis: Grouping(NO_SITES[axis], names[axis]) for axis in names}, self.source.data.observed)
        if (grid := model.partition(bare, n_partitions).grid) is None or grid.axes != AXES:
            raise refusal(f"{model.name} has no grid of documents and words")
        return _Spread(bare.groupings, bare.observed, session=self)

    def layout(self, crew: Crew) -> Layout:
        return Layout(self.source.sizes, self.n_partitions, len(crew))

    def safely(self, action: Callable[[Crew], Result]) -> Result:
        """Run `action` on a crew that holds the corpus; again on a new one, if a worker is lost meanwhile."""

        def attempt(crew: Crew) -> Result:
            if crew is not self._dealt_to:
                layout = self.layout(crew)
                readers = [self.source.reader(layout.docs(rank)) for rank in range(len(crew))]
                crew.each(shard.hold_sites, [(layout, reader) for reader in readers])
                self._dealt_to = crew
            return action(crew)

        return self._retrying(attempt)

    def gather_sites(self) -> dict[str, np.ndarray]:
        if isinstance(self.source, OnWorkers):
            self.notice("A start that is chosen from all the tokens, as seeds' is, brings them to the driver once.")
        held = self.safely(lambda crew: crew.all(shard.held_sites))
        return {axis: np.concatenate([sites[axis] for sites in held]) for axis in AXES}

    def notice(self, message: str) -> None:
        if message not in self._notices:
            self._notices.add(message)
            warnings.warn(message, MmregWarning, stacklevel=2)

    def _retrying(self, action: Callable[[Crew], Result]) -> Result:
        for _ in range(_MOST_LOSSES_IN_A_ROW):
            try:
                if self._crew is None:
                    self._crew = self._hire()
                    self._crew.all(shard.try_loading, self._pickled_model)
                return action(self._crew)
            except WorkerLost as loss:
                self._dismiss()
                cause = str(loss)
                self.notice(f"A worker was lost ({cause}). The fit goes back to its last checkpoint.")
        raise InputError(
            f"Workers were lost {_MOST_LOSSES_IN_A_ROW} times in a row ({cause}). They may be short of memory, "
            "or out of the driver's or each other's reach."
        )

    def _hire(self) -> Crew:
        if self._client is None:
            self._client = self._stack.enter_context(connect(self.cluster, self._n_local_workers))
        addresses = find_workers(self._client, self._n_workers, self.cluster.patience)
        if len(addresses) > self.n_partitions:
            self.notice(f"Only {self.n_partitions} of {len(addresses)} workers are used. Raise partitions to use more.")
        self._n_workers = min(len(addresses), self.n_partitions)
        return Crew(self._client, addresses[: self._n_workers])

    def _dismiss(self) -> None:
        if self._crew:
            self._crew.dismiss()
        self._crew = None


@dataclass(frozen=True, kw_only=True)
class _Spread(RemoteData):
    session: Session

    def start(self, model: Model, seed: int) -> Run:
        return _DrivenRun(model, self, seed)

    def originals(self) -> np.ndarray:
        return self.session.source.originals()

    def digest(self) -> str:
        parts = [self.session.source.digest(), self.session.n_partitions, super().digest()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()


class _DrivenRun(Run):
    def __init__(self, model: Model, data: _Spread, seed: int) -> None:
        self._session = data.session
        self._chains: list[DrivenChain] = []
        super().__init__(model, data, seed)

    def _start(self, seed: int) -> Recorder:
        model, session = self._model, self._session
        plan = Plan(model, Data(self._data.groupings, self._data.observed), session.source.sizes, seed)
        self._chains.append(chain := DrivenChain(session, plan, self._burn_in))
        if model.block_axes(chain.counts, chain.regularizers):
            session.notice(
                "Block moves are off on a cluster, since a block can span workers. Set block_moves to false to say so."
            )
        return Recorder(chain, model.n_sweeps, model.trace_every)

    def estimates(self, warn: bool = True) -> list[Estimate]:
        """Also frees the chains' shards, which trial runs would otherwise leave on the workers."""
        estimates = super().estimates(warn)
        for chain in self._chains:
            chain.close()
        return estimates
