"""All of a model's chains on one data set, advanced together, and the runner that says where they run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from mmreg.engine.chain import Chain
from mmreg.engine.estimate import Estimate
from mmreg.engine.streams import derive_key
from mmreg.engine.team import Map, Team
from mmreg.errors import InputError
from mmreg.estimator import migrations, regularizing
from mmreg.estimator.data import Data, Trial, is_worth_narrowing
from mmreg.estimator.definition import ModelDefinition
from mmreg.estimator.fingerprint import fingerprint
from mmreg.estimator.memory import require_memory, return_freed_memory
from mmreg.estimator.recorder import Recorder
from mmreg.evaluation.copies import copy_groups
from mmreg.evaluation.splits import distinct_documents

SAMPLING_STAGES = ("burn-in", "averaging")
_thread_pools = cache(ThreadpoolController)
# Threads never change a result. The others are covered by the plugins' own settings, the data and the seed.
_NOT_COMPARED = ("n_jobs", "regularizers", "tokenizer")


@dataclass(frozen=True)
class Progress:
    """Given to `fit`'s callback: once before compiling, with sweep 0, and then after every sweep."""

    stage: str
    """"compiling", "rehearsing" (trial runs that choose a setting), "burn-in" or "averaging"."""
    sweep: int
    n_sweeps: int
    trace: Mapping[str, float] = field(default_factory=dict)
    """This sweep's entry in the first chain's trace, if it has one."""
    snapshot: Callable[[], dict[str, np.ndarray]] = dict
    """Call it inside the callback for plain arrays from which `fit(..., resume=)` carries on."""
    memory: int = 0
    """While compiling: the bytes that the fit is about to take."""
    shapes: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """While compiling: by axis, the groups × K of its table. The model itself learns nothing until the fit ends."""


class Runner:
    """Holds the sites and samples them. This one does so in this process; a subclass may do so in others."""

    outlasts_the_fit = True
    """Whether it can still start chains once it is closed."""

    def read(self, model: ModelDefinition, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        """The arguments of `fit` as sites, arranged for the model's threads."""
        data = model.read(X, y, keywords)
        n_partitions = model.partition_count()
        if all(plugin.takes_narrow_types for plugin in (model, *model.regularizers)):
            data = data.narrowed()
        return model.partition(data, n_partitions) if n_partitions > 1 else data

    def start(self, model: ModelDefinition, data: Data, seed: int, on_threads: Map) -> Chain:
        """Build the posterior, add the regularizers' terms, and compile a chain over them."""
        counts = data.counts(model.n_components)
        regularizers = model.fitted_regularizers()
        posterior = model.posterior(data, counts, np.random.default_rng(seed))
        terms = regularizing.build_terms(regularizers, counts, model.name, posterior.terms)
        return Chain(
            regularizing.with_start(posterior, regularizers, seed),
            terms,
            seed=seed,
            burn_in=model.burn_in_sweeps(),
            sampler=model.sampler,
            block_axes=model.block_axes(counts, terms),
            block_every=model.block_every,
            grid=data.grid,
            map=on_threads if data.grid else map,
        )

    def close(self) -> None:
        """Called at the end of the fit, however it ended."""

    def digest(self, data: Data) -> str:
        """A fingerprint of the data. A snapshot is resumed only if it is unchanged."""
        return data.digest()

    def originals(self, data: Data) -> np.ndarray:
        """A number for each document, in order of appearance, that its repeats share."""
        return distinct_documents(data.word_counts(copy=False))

    def copies(self, data: Data) -> np.ndarray:
        """`originals`, but near-copies share a number too, where the runner has the words to tell."""
        return copy_groups(data.word_counts(copy=False))


class Chains:
    """Step through `sweeps()`, and then call `estimates()` once."""

    def __init__(
        self, model: ModelDefinition, data: Data, runner: Runner, resume: Mapping[str, np.ndarray] | None = None
    ) -> None:
        self._model = model
        self._runner = runner
        self._regularizers = regularizing.by_label(model.regularizers)
        self._burn_in = model.burn_in_sweeps()
        self._team = Team(model.thread_count())
        require_memory(model.memory(data))
        self._trial = data.trial
        self._given_data = replace(data, trial=None)
        if resume:
            self._require_same_fit(resume)
        self._trial_result = (resume or {}).get("trial", np.empty(0))  # empty until the trial has ended
        with self._team:
            self._start(model.n_chains)
            if resume:
                self._restore(migrations.snapshot(resume))

    def _start(self, n_chains: int) -> None:
        """Compile the chains: on the trial's data while a trial is to run, and otherwise on the real data."""
        model = self._model
        self._data = self._given_data
        averages_after = self._burn_in
        if self._trial and not self._trial_result.size:
            self._data = self._trial.change(self._given_data)
            averages_after = 2 * model.trial_sweeps() // 3
        elif self._trial:
            self._data = self._trial.conclude(self._given_data, self._trial_result)
        self._tidy()
        seeds = [int(derive_key(model.seed_, number)) for number in range(n_chains)]
        chains = (self._runner.start(model, self._data, seed, self._team.map) for seed in seeds)
        self.recorders = [Recorder(chain, model.n_sweeps, model.trace_every, averages_after) for chain in chains]

    def _end_trial(self, trial: Trial) -> None:
        """The chains go on from where they are, on the data that the trial concludes with."""
        self._trial_result = trial.measure([recorder.estimate({}) for recorder in self.recorders])
        places = [self.recorders.pop(0).leave() for _ in range(len(self.recorders))]
        self._start(len(places))
        for recorder in self.recorders:
            recorder.go_to(places.pop(0))
        self._tidy()

    def _tidy(self) -> None:
        """What a large fit's last step has freed would otherwise add to its peak."""
        if is_worth_narrowing(self._data.n_sites):
            return_freed_memory()

    def sweeps(self) -> Iterator[Progress]:
        n_sweeps = self._model.n_sweeps
        # The threads go to the grid if there is one, or else to the chains.
        over_chains = map if self._data.grid else self._team.map
        with self._team:
            for sweep in range(self.recorders[0].chain.sweep + 1, n_sweeps + 1):
                if self._trial and sweep == self._model.trial_sweeps() + 1:
                    self._end_trial(self._trial)
                # BLAS threads would spin against the samplers, and their number could change a refit's rounding.
                with _thread_pools().limit(limits=1, user_api="blas"):
                    list(over_chains(Recorder.step, self.recorders))
                trace = self.recorders[0].trace
                traced = trace[-1] if trace and trace[-1]["sweep"] == sweep else {}
                stage = "burn-in" if sweep <= self._burn_in else "averaging"
                yield Progress(stage, sweep, n_sweeps, traced, self.snapshot)

    def moves_blocks(self) -> bool:
        return self.recorders[0].chain.moves_blocks

    def estimates(self, warn: bool = True) -> list[Estimate]:
        """The best chain first, by its log joint after burn-in."""

        def log_joint(recorder: Recorder) -> float:
            return float(np.mean([row["log_joint"] for row in recorder.trace if row["sweep"] > self._burn_in]))

        ranked = sorted(self.recorders, key=log_joint, reverse=True)
        reports = [regularizing.reached(recorder.chain) for recorder in ranked]
        if warn:
            regularizing.check_outcomes(ranked[0].chain, ranked[0].moved, reports[0])
        for recorder in ranked:
            recorder.chain.close()
        return [recorder.estimate(report) for recorder, report in zip(ranked, reports, strict=True)]

    def release(self) -> tuple[Data, Runner]:
        """Free the ended chains' memory, and give what it takes to start others."""
        self.recorders.clear()
        return self._given_data, self._runner

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = dict(self._identity)
        if self._trial:
            arrays["trial"] = self._trial_result
        for number, recorder in enumerate(self.recorders):
            arrays |= {f"chain{number}/{key}": value for key, value in recorder.snapshot().items()}
        return arrays

    def _require_same_fit(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for what, value in self._identity.items():
            # A later release may have more settings, but those that the snapshot knew of must be unchanged.
            changed = set(str(snapshot.get(what)).split()) - set(str(value).split())
            if changed:
                names = ", ".join(sorted(each.partition("=")[0] for each in changed if "=" in each))
                which = f" ({names})" if names else ""
                raise InputError(f"The snapshot can't be resumed: it was taken with different {what}{which}.")

    def _restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for number, recorder in enumerate(self.recorders):
            prefix = f"chain{number}/"
            own = {key.removeprefix(prefix): value for key, value in snapshot.items() if key.startswith(prefix)}
            recorder.restore(own)

    @cached_property
    def _identity(self) -> dict[str, np.ndarray]:
        """What must be the same for a snapshot to be resumed."""
        plugins = {self._model.name: self._model, **self._regularizers}
        settings = [
            f"{label}.{name}={fingerprint(value)}"
            for label, plugin in plugins.items()
            for name, value in plugin.get_params(deep=False).items()
            if name not in _NOT_COMPARED and (name != "random_state" or isinstance(value, Integral))
        ]
        return {
            "data": np.array(self._runner.digest(self._given_data)),
            "settings": np.array(" ".join(["+".join(plugins), *settings])),
            "seed": np.array(self._model.seed_),
        }
