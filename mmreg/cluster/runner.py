"""The runner that puts a fit's sites and chains on a cluster."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mmreg.cluster.driver import DrivenChain
from mmreg.cluster.options import Cluster
from mmreg.cluster.parquet import ParquetCorpus
from mmreg.cluster.plan import AXES, Plan, refusal, without_sites
from mmreg.cluster.session import Session
from mmreg.cluster.sources import InMemory, OnWorkers
from mmreg.engine.chain import Chain
from mmreg.engine.team import Map
from mmreg.estimator.chains import Runner
from mmreg.estimator.data import Data
from mmreg.estimator.definition import ModelDefinition
from mmreg.topics.model import TopicModel


class ClusterRunner(Runner):
    outlasts_the_fit = False

    def __init__(self, cluster: Cluster) -> None:
        cluster.check_settings()
        self._cluster = cluster

    def read(self, model: ModelDefinition, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        """Data with the groups' names and the inputs, but no sites, which stay on the workers."""
        if not isinstance(model, TopicModel) or type(model).partition is ModelDefinition.partition:
            raise refusal(f"{model.name} has no grid of documents and words")
        if keywords.get("groupings") is not None:
            raise refusal("a grouping cuts across the grid")
        session = Session(self._cluster, model)
        self._session = session
        if isinstance(X, ParquetCorpus):
            session.source = OnWorkers(X, model, y, keywords, session.retrying)
        else:
            session.source = InMemory(model.read(X, y, keywords))
        data = without_sites(session.source.data)
        grid = model.partition(data, session.n_partitions).grid
        if grid is None or grid.axes != AXES:
            raise refusal(f"{model.name} has no grid of documents and words")
        return data

    def start(self, model: ModelDefinition, data: Data, seed: int, on_threads: Map) -> Chain:
        plan = Plan(model, data, self._session.source.sizes, seed)
        chain = DrivenChain(self._session, plan, model.burn_in_sweeps())
        if model.block_axes(chain.counts, chain.regularizers):
            self._session.notice(
                "Block moves are off on a cluster, since a block can span workers. Set block_moves to false to say so."
            )
        return chain

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()

    def digest(self, data: Data) -> str:
        parts = [self._session.source.digest(), self._session.n_partitions, data.digest()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def originals(self, data: Data) -> np.ndarray:
        return self._session.source.originals()

    def copies(self, data: Data) -> np.ndarray:
        return self._session.source.copies()
