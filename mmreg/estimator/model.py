"""The scikit-learn estimator that all models share. `Model._chains` is the one path from a user's data to chains."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from importlib.metadata import entry_points
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import digest_of
from mmreg.engine.estimate import Estimate
from mmreg.errors import PluginError
from mmreg.estimator import migrations, storage
from mmreg.estimator.archive import File
from mmreg.estimator.chains import Chains, Progress, Runner
from mmreg.estimator.data import Data
from mmreg.estimator.definition import GENERATORS, ModelDefinition, is_learnt
from mmreg.estimator.recipe import Recipe
from mmreg.estimator.recorder import State
from mmreg.structure.choice import Choice

T = TypeVar("T")
Callback = Callable[[Progress], None]
Snapshot = Mapping[str, np.ndarray]

_OPTIONAL_METHODS = (
    "predict",
    "predict_proba",
    "predict_interval",
    "explain",
    "topic_effects",
    "rename_topics",
    "compare_topics",
)
_SEED_BYTES = 7  # fits in a signed 64-bit integer


def ignore_progress(progress: Progress) -> None:
    """The callback of a fit that nobody watches."""


@dataclass(frozen=True)
class Trials:
    """Short runs besides the real one, on the same runner, as for a model that chooses a setting by trying it.

    A `Trial`, in `data.trial`, is no run of its own: it takes up the first sweeps of the real one.
    """

    model: ModelDefinition
    runner: Runner
    callback: Callback = ignore_progress
    resume: Snapshot | None = None

    def run(self, data: Data) -> Estimate:
        """One chain of half the length."""
        half = (self.model.n_sweeps + 1) // 2
        short = copy.copy(self.model).set_params(n_sweeps=half, burn_in="auto", n_chains=1, trace_every=0)
        chains = Chains(short, replace(data, trial=None), self.runner)
        for progress in chains.sweeps():
            self.callback(Progress("rehearsing", progress.sweep, progress.n_sweeps))
        return chains.estimates(warn=False)[0]

    def resumes(self, data: Data) -> bool:
        """Whether the fit carries on from a snapshot of just this data."""
        if not self.resume:
            return False
        return str(self.resume.get("data")) == self.runner.digest(data)


class Model(ModelDefinition):
    """A mixed-membership model. Subclasses define `prepare` and `posterior`."""

    # A fit's state is the attributes that end in "_", which are saved, and these private ones, which aren't.
    _unsaved_state: ClassVar[tuple[str, ...]] = ("_memo",)
    recipe_ = Recipe()
    """How the data was read from files, and what may be shown of it."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        callback: Callback | None = None,
        resume: Snapshot | None = None,
        cluster: Any = None,
        **inputs: Any,
    ) -> Self:
        """Sample the posterior, and keep its averages in the attributes that end in an underscore.

        A fit that is refused or interrupted leaves the model as it was.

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
        working = copy.copy(self)
        working._learn(X, y, inputs, cluster, callback or ignore_progress, resume)
        return self.take_fit(working)

    def _learn(
        self, X: Any, y: Any, inputs: dict[str, Any], cluster: Any, callback: Callback, resume: Snapshot | None
    ) -> None:
        """Fit a working copy of the user's model. An `n_components` of "auto" becomes the number that is chosen."""
        self._set_fit_state({})
        with self._chains(X, y, inputs, cluster, callback, resume) as chains:
            for progress in chains.sweeps():
                callback(progress)
            self.block_moves_ = chains.moves_blocks()
            self.chains_: list[Estimate] = chains.estimates()
            data, runner = chains.release()
            on_cluster = cluster is not None
            is_partitioned = on_cluster or data.grid is not None
            self.partitions_ = self.partition_count(always_parallel=on_cluster) if is_partitioned else 1
            self.follow_up(data, Trials(self, runner))

    def sample(self, X: Any, y: Any = None, *, cluster: Any = None, **inputs: Any) -> Iterator[State]:
        """The `n_sweeps` states of the chain that `fit` runs (of the first, if several). This model isn't changed."""

        def states() -> Iterator[Any]:
            with clone(self)._chains(X, y, inputs, cluster) as chains:
                del chains.recorders[1:]
                yield None
                for _ in chains.sweeps():
                    yield chains.recorders[0].state()

        started = states()
        next(started)  # so that bad input is refused now
        return started

    @contextmanager
    def _chains(
        self,
        X: Any,
        y: Any,
        inputs: dict[str, Any],
        cluster: Any = None,
        callback: Callback = ignore_progress,
        resume: Snapshot | None = None,
    ) -> Iterator[Chains]:
        """Read the data and compile its chains. This sets `seed_` and all that reading learns, such as the words."""
        with closing(_runner_for(cluster)) as runner:
            self.check_settings()
            self.seed_ = self._seed(resume)
            data = runner.read(self, X, y, inputs)
            shapes = {axis: (len(each.names), int(self.n_components)) for axis, each in data.groupings.items()}
            callback(Progress("compiling", 0, self.n_sweeps, memory=self.memory(data), shapes=shapes))
            data = self.choose_settings(data, Trials(self, runner, callback, resume))
            yield Chains(self, data, runner, resume)

    def _seed(self, resume: Snapshot | None) -> int:
        given: Any = self.random_state
        if not isinstance(given, GENERATORS | None):
            return int(given)
        if resume:
            return int(resume["seed"])
        generator = given or np.random.default_rng()
        return int.from_bytes(generator.bytes(_SEED_BYTES))

    def choose_settings(self, data: Data, trials: Trials) -> Data:
        """A model may try settings with `trials.run(data)`, and put the one that it picks in `data.observed`.

        Or it may set `data.trial`, to try one during burn-in.
        """
        return data

    def follow_up(self, data: Data, trials: Trials) -> None:
        """Called once `chains_` is set, for a model that learns something more from a further short run."""

    def for_workers(self) -> Self:
        """During `follow_up` the model has its chains already, and workers need none of them."""
        twin = super().for_workers()
        twin._set_fit_state({name: value for name, value in twin._fit_state().items() if name != "chains_"})
        return twin

    def take_fit(self, other: "Model") -> Self:
        """Keep this model's settings, and take all else from `other`, a copy of it that has been fitted."""
        settings = {setting.name for setting in fields(self)}
        self._set_fit_state({name: value for name, value in vars(other).items() if name not in settings})
        self._seal()
        return self

    def set_recipe(self, recipe: Recipe) -> Self:
        """Record how the data was read. The record is saved with the model, and lasts until the next `fit`."""
        self.recipe_ = recipe
        return self

    def _fit_state(self) -> dict[str, Any]:
        private = ("_fitted_settings", *self._unsaved_state)
        return {name: value for name, value in vars(self).items() if is_learnt(name) or name in private}

    def _set_fit_state(self, state: Mapping[str, Any]) -> None:
        for name in self._fit_state():
            delattr(self, name)
        for name, value in state.items():
            setattr(self, name, value)

    def _seal(self) -> None:
        """Mark the end of a fit, a merge or a load: from here on, the model answers by the settings that it has now."""
        self._remember_settings()
        self._memo: dict[Hashable, Any] = {}

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which is done only once for a fit and a key."""
        check_is_fitted(self)
        if key not in self._memo:
            self._memo[key] = work()
        return self._memo[key]

    def __getstate__(self) -> dict[str, Any]:
        """What a pickle holds. Its fitted attributes are also what a model file holds."""
        state = {name: value for name, value in vars(self).items() if name not in self._unsaved_state}
        if "recipe_" in state:
            state["recipe_"] = dict(vars(self.recipe_))
        if state.get("choice_"):
            state["choice_"] = dict(vars(self.choice_))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrations.model_attributes(state, state.get("regularizers", self.regularizers))
        if "recipe_" in state:
            state["recipe_"] = Recipe(**state["recipe_"])
        if state.get("choice_"):
            state["choice_"] = Choice(**state["choice_"])
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._memo = {}
            if not self._fitted_settings:
                self._remember_settings()

    def __copy__(self) -> Self:
        """Unlike a pickle, a shallow copy shares everything."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def offers(self) -> set[str]:
        """Which optional methods the command line may call. By default, those that the model has."""
        return {name for name in _OPTIONAL_METHODS if hasattr(self, name)}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The fitted model's own tables by name. The command line writes each as a CSV file, and into the report."""
        return {}

    def save(self, path: File) -> None:
        """Write the fitted model to a path or an open binary file, which `mmreg.load` reads. A file keeps its mode."""
        storage.save(self.as_asked(), path)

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
    def n_components_(self) -> int:
        """K: how many topics or roles the fit has, whether that was given or chosen."""
        return next(iter(self.best_chain_.counts.values())).shape[1]

    @property
    def digest_(self) -> str:
        """A short fingerprint of what was learnt. It stays the same through saving, copying and renaming."""
        return digest_of(self.best_chain_.counts)[:16]

    @property
    def trace_(self) -> dict[str, np.ndarray]:
        """Sweep by sweep: "sweep", "log_joint", "moved", "<axis>_entropy", and more if there are regularizers."""
        return self.best_chain_.trace

    @property
    def entropy_(self) -> dict[str, float]:
        """By axis, the mean entropy in bits of a group's raw counts at the last sweep. Empty if none was run."""
        if not len(self.trace_["sweep"]):
            return {}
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
