"""The scikit-learn estimator that all models share. `Model._chains` is the one path from a user's data to chains."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mmreg.engine.estimate import Estimate
from mmreg.errors import PluginError
from mmreg.estimator import storage
from mmreg.estimator.chains import Chains, Progress, Runner
from mmreg.estimator.data import Data
from mmreg.estimator.definition import GENERATORS, ModelDefinition
from mmreg.estimator.recorder import State

Callback = Callable[[Progress], None]
_OFFERS = (
    "predict",
    "predict_proba",
    "predict_interval",
    "explain",
    "topic_effects",
    "rename_topics",
    "compare_topics",
)


@dataclass(frozen=True)
class Trials:
    """Short runs before the real one, in the same place, for a model that chooses a setting by trying it."""

    model: ModelDefinition
    runner: Runner
    callback: Callback
    resume: Mapping[str, np.ndarray] | None = None

    def run(self, data: Data) -> Estimate:
        """One chain of half the length."""
        half = -(-self.model.n_sweeps // 2)
        short = copy.copy(self.model).set_params(n_sweeps=half, burn_in="auto", n_chains=1, trace_every=0)
        chains = Chains(short, replace(data, trial=None), self.runner)
        for progress in chains.sweeps():
            self.callback(Progress("rehearsing", progress.sweep, progress.n_sweeps))
        return chains.estimates(warn=False)[0]

    def resumes_without_trial(self, data: Data) -> bool:
        """Whether the fit carries on from a snapshot of just this data, whose burn-in had no `data.trial`."""
        snapshot = self.resume or {}
        return bool(snapshot) and "trial" not in snapshot and str(snapshot.get("data")) == self.runner.digest(data)

    def __call__(self, progress: Progress) -> None:
        self.callback(progress)


class Model(ModelDefinition):
    """A mixed-membership model. Subclasses define `prepare` and `posterior`."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        callback: Callback | None = None,
        resume: Mapping[str, np.ndarray] | None = None,
        cluster: Any = None,
        **inputs: Any,
    ) -> Self:
        """Sample the posterior, and keep its averages in the attributes that end in an underscore.

        Parameters
        ----------
        X
            For a topic model: a list or column of texts or of token lists, a documents × words matrix of counts, a
            gensim corpus, or one of those inside `mmreg.Documents`.
        y
            For a model that predicts: each document's target, with NaN or None where it is unknown.
        callback
            Called before compiling and after every sweep, with an object that has `stage`, `sweep`, `n_sweeps`,
            `trace` and `snapshot()`.
        resume
            What `snapshot()` gave in an earlier fit of the same data and settings. Sampling carries on from there.
        cluster
            Sample on Dask workers: "local", a scheduler's address, a client, or an `mmreg.cluster.Cluster`.
        **inputs
            `vocabulary`, the words of a matrix's columns. `groupings`, a dict or DataFrame of columns, each of which
            becomes an axis for regularizers. And whatever `all_inputs()` lists, with a row for each document.
        """
        callback = callback or (lambda progress: None)
        with self._chains(X, y, inputs, cluster, callback, resume) as chains:
            for progress in chains.sweeps():
                callback(progress)
            self.chains_: list[Estimate] = chains.estimates()
        return self

    def sample(self, X: Any, y: Any = None, *, cluster: Any = None, **inputs: Any) -> Iterator[State]:
        """The `n_sweeps` states of the chain that `fit` runs (of the first, if several). This model isn't changed."""

        def states() -> Iterator[Any]:
            with clone(self)._chains(X, y, inputs, cluster, lambda progress: None, None) as chains:
                del chains.recorders[1:]
                yield None
                yield from (chains.recorders[0].state() for _ in chains.sweeps())

        next(started := states())  # so that bad input is refused now
        return started

    @contextmanager
    def _chains(
        self, X: Any, y: Any, inputs: dict[str, Any], cluster: Any, callback: Callback, resume: Mapping[str, Any] | None
    ) -> Iterator[Chains]:
        with closing(_runner_for(cluster)) as runner:
            self.check_settings()
            for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
                delattr(self, name)
            self.seed_ = self._seed(resume)
            data = runner.read(self, X, y, inputs)
            callback(Progress("compiling", 0, self.n_sweeps, memory=self.memory(data)))
            data = self.rehearse(data, Trials(self, runner, callback, resume))
            yield Chains(self, data, runner, resume)

    def _seed(self, resume: Mapping[str, Any] | None) -> int:
        given: Any = self.random_state
        if not isinstance(given, GENERATORS | None):
            return int(given)
        return int(resume["seed"]) if resume else int.from_bytes((given or np.random.default_rng()).bytes(7))

    def choose_settings(self, data: Data, trials: Trials) -> Data:
        """A model may try settings with `trials.run(data)`, and put the one that it picks in `data.observed`.

        Or it may set `data.trial`, to try one during burn-in.
        """
        return data

    def rehearse(self, data: Data, callback: Callback) -> Data:
        """Another name for `choose_settings`, for plugins that override this one."""
        return self.choose_settings(data, self._trials(callback))

    def trial(self, data: Data, callback: Callback) -> Estimate:
        """Another name for `Trials.run`."""
        return self._trials(callback).run(data)

    def _trials(self, callback: Callback) -> Trials:
        return replace(callback, model=self) if isinstance(callback, Trials) else Trials(self, Runner(), callback)

    def offers(self) -> set[str]:
        """Which optional methods the command line may call. By default, those that the model has."""
        return {name for name in _OFFERS if hasattr(self, name)}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The fitted model's own tables by name. The command line writes each as a CSV file, and into the report."""
        return {}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, which `mmreg.load` reads."""
        storage.save(self, path)

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's pipelines and searches for the declared inputs, when metadata routing is on."""
        request = super().get_metadata_routing()
        for method in ("fit", "transform", "predict", "predict_proba", "score"):
            for name in self.all_inputs():
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def __sklearn_is_fitted__(self) -> bool:
        return "chains_" in vars(self)

    @property
    def best_chain_(self) -> Estimate:
        """The chain with the highest log joint. Labels don't align across chains, so components come from this one."""
        check_is_fitted(self)
        return self.chains_[0]

    @property
    def trace_(self) -> dict[str, np.ndarray]:
        """ "sweep", "log_joint", "moved" and "<axis>_entropy", sweep by sweep."""
        return self.best_chain_.trace

    @property
    def entropy_(self) -> dict[str, float]:
        """By axis, the mean entropy in bits of a group's raw counts at the last sweep."""
        return {axis: float(self.trace_[f"{axis}_entropy"][-1]) for axis in self.best_chain_.counts}

    @property
    def reached_(self) -> dict[str, dict[str, float]]:
        """By regularizer, its final "strength", and where they apply, the "mean" it reached and its "variance"."""
        return self.best_chain_.regularizers


def _runner_for(cluster: Any) -> Runner:
    """Like plugins, runners other than this process are found among the installed packages' entry points."""
    if cluster is None:
        return Runner()
    for point in entry_points(group="mmreg.runners", name="cluster"):
        return point.load()(cluster)
    raise PluginError("No runner for a cluster is registered. Install mmreg again.")
