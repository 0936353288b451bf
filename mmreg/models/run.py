"""All of a model's chains on one data set, advanced together."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.streams import derive_key
from mmreg.errors import InputError
from mmreg.models import regularizing
from mmreg.models.data import Data, require_room
from mmreg.models.recorder import Recorder
from mmreg.models.results import Estimate, Progress
from mmreg.settings import is_auto

if TYPE_CHECKING:
    from mmreg.models.base import Model

_PARTITIONS = 8
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class RemoteData(Data):
    """Data whose sites are in other processes. Its groupings have the groups' names, and no sites."""

    def start(self, model: "Model", seed: int) -> "Run":
        raise NotImplementedError

    def originals(self) -> np.ndarray:
        """A number for each document, in order of appearance, that its repeats share."""
        raise NotImplementedError


def thread_count(model: "Model") -> int:
    return int(joblib.cpu_count() if model.n_jobs == -1 else model.n_jobs)


def partition_count(model: "Model", on_cluster: bool = False) -> int:
    if not is_auto(model.partitions):
        return int(model.partitions)
    return _PARTITIONS if on_cluster or (model.n_jobs != 1 and model.n_chains == 1) else 1


def start_run(model: "Model", data: Data, seed: int) -> "Run":
    return data.start(model, seed) if isinstance(data, RemoteData) else Run(model, data, seed)


class Run:
    def __init__(self, model: "Model", data: Data, seed: int) -> None:
        self._model, self._data, self._seed = model, data, seed
        self._regularizers = regularizing.by_label(model.regularizers)
        self._burn_in = model.burn_in_sweeps()
        groupings = list(data.groupings.values())
        n_groups = sum(len(grouping.names) for grouping in groupings)
        require_room(len(groupings[0].groups), n_groups, len(groupings), model.n_components, model.n_chains)
        self._pool: ThreadPoolExecutor | None = None
        self.recorders = [self._start(int(derive_key(seed, number))) for number in range(model.n_chains)]

    def _start(self, seed: int) -> Recorder:
        model, counts = self._model, Counts(self._data.groupings, int(self._model.n_components))
        posterior = model.posterior(self._data, counts, np.random.default_rng(seed))
        terms = regularizing.build_terms(self._regularizers, counts, model.name, posterior.terms)
        chain = Chain(
            regularizing.with_start(posterior, self._regularizers, seed),
            terms,
            seed=seed,
            burn_in=self._burn_in,
            sampler=model.sampler,
            block_axes=model.block_axes(counts, terms),
            block_every=model.block_every,
            grid=self._data.grid,
            map=self._map if self._data.grid else map,
        )
        return Recorder(chain, model.n_sweeps, model.trace_every)

    def sweeps(self) -> Iterator[Progress]:
        first, n_sweeps = self.recorders[0], self._model.n_sweeps
        n_threads = thread_count(self._model)
        # The threads go to the grid if there is one, or else to the chains.
        over_chains = map if self._data.grid else self._map
        with ThreadPoolExecutor(n_threads) as pool:
            self._pool = pool if n_threads > 1 else None
            while first.chain.sweep < n_sweeps:
                # BLAS threads would spin against the samplers, and their number could change a refit's rounding.
                with _thread_pools().limit(limits=1, user_api="blas"):
                    list(over_chains(Recorder.step, self.recorders))
                sweep = first.chain.sweep
                traced = first.trace[-1] if first.trace and first.trace[-1]["sweep"] == sweep else {}
                stage = "burn-in" if sweep <= self._burn_in else "averaging"
                yield Progress(stage, sweep, n_sweeps, traced, self.snapshot)
        self._pool = None

    def _map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
        return self._pool.map(function, items) if self._pool else map(function, items)

    def estimates(self, warn: bool = True) -> list[Estimate]:
        """The best chain first, by its log joint after burn-in."""

        def log_joint(recorder: Recorder) -> float:
            return float(np.mean([row["log_joint"] for row in recorder.trace if row["sweep"] > self._burn_in]))

        ranked = sorted(self.recorders, key=log_joint, reverse=True)
        reports = [regularizing.reached(self._regularizers, recorder) for recorder in ranked]
        if warn:
            regularizing.warn_of_misses(ranked[0], reports[0])
        return [recorder.estimate(report) for recorder, report in zip(ranked, reports, strict=True)]

    def snapshot(self) -> dict[str, np.ndarray]:
        return self._identity() | {
            f"chain{number}/{key}": value
            for number, recorder in enumerate(self.recorders)
            for key, value in recorder.snapshot().items()
        }

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for what, value in self._identity().items():
            # A later release may have more settings, but those that the snapshot knew of must be unchanged.
            if not set(str(snapshot.get(what)).split()) <= set(str(value).split()):
                raise InputError(f"The snapshot can't be resumed: it was taken with different {what}.")
        for number, recorder in enumerate(self.recorders):
            prefix = f"chain{number}/"
            recorder.restore({key.removeprefix(prefix): v for key, v in snapshot.items() if key.startswith(prefix)})

    def _identity(self) -> dict[str, np.ndarray]:
        plugins = {self._model.name: self._model, **self._regularizers}
        settings = [
            f"{label}.{name}={value}"
            for label, plugin in plugins.items()
            for name, value in plugin.get_params(deep=False).items()
            if isinstance(value, str | Real) and name != "n_jobs"
        ]
        return {
            "data": np.array(self._data.digest()),
            "settings": np.array(" ".join(["+".join(plugins), *settings])),
            "seed": np.array(self._seed),
        }
