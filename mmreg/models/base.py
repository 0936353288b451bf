"""The scikit-learn estimator that all models share."""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field
from importlib.util import find_spec
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mmreg.engine.chain import SAMPLERS
from mmreg.engine.counts import MOST_COMPONENTS, Counts
from mmreg.engine.grid import MOST_PARTITIONS
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, MmregWarning
from mmreg.models.data import Data
from mmreg.models.regularizing import by_label
from mmreg.models.results import Estimate, Progress, State
from mmreg.models.run import Run, partition_count, start_run
from mmreg.plugins.base import Plugin, Regularizer
from mmreg.settings import is_auto, require_choice, require_switch, require_whole

Callback = Callable[[Progress], None]
_LONGEST_AUTO_BURN_IN = 500


class Model(Plugin):
    """A mixed-membership model. Subclasses define `prepare` and `posterior`."""

    reads: ClassVar[str]
    """What the command line feeds it: "documents" or "graph"."""

    n_components: int = field(default=20, kw_only=False)
    regularizers: Sequence[Regularizer] = ()
    n_sweeps: int = 300
    burn_in: int | str = "auto"
    """Sweeps before averaging starts. "auto" is two thirds of them, and at most 500."""
    sampler: str = "fast"
    """"fast" or "gibbs". They have the same posterior."""
    block_moves: bool | str = "auto"
    """Also move whole blocks of a group's sites. "auto" does so along the axes that a regularizer acts on."""
    block_every: int = 5
    n_chains: int = 1
    n_jobs: int = 1
    """Threads; -1 for every core. Given `partitions`, it never changes the result."""
    partitions: int | str = "auto"
    """Cut the data so that up to this many threads share a chain. 1 is exact; with more, the K totals lag a little.
    "auto" is 1, unless a single chain has several threads or a cluster, when it is 8."""
    trace_every: int = 1
    """Sweeps between entries in `trace_`; 0 for the last sweep alone."""
    random_state: int | None = 0

    def prepare(self, X: Any, y: Any, **inputs: Any) -> Data:
        """Check the input and turn it into sites."""
        raise NotImplementedError

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        """The model's terms over `counts`, for one chain. Set each axis's `prior` here."""
        raise NotImplementedError

    def partition(self, data: Data, n_partitions: int) -> Data:
        """The same data with its sites arranged in the cells of a `grid`."""
        warnings.warn(f"Each chain runs on one thread, since {self.name} has no grid.", MmregWarning, stacklevel=4)
        return data

    def rehearse(self, data: Data, callback: Callback) -> Data:
        """Choose settings by trial runs before the real one."""
        return data

    def trial(self, data: Data, callback: Callback) -> Estimate:
        """For `rehearse`: one chain of half the length."""
        short = copy.copy(self).set_params(n_sweeps=-(-self.n_sweeps // 2), burn_in="auto", n_chains=1, trace_every=0)
        run = start_run(short, data, self.seed_)
        for progress in run.sweeps():
            callback(Progress("rehearsing", progress.sweep, progress.n_sweeps))
        return run.estimates(warn=False)[0]

    def check_settings(self) -> None:
        """Raise an InputError for a setting that can't work. Subclasses add their own checks."""
        require_whole("n_components", self.n_components, 1, MOST_COMPONENTS)
        require_whole("n_sweeps", self.n_sweeps, 1)
        if not is_auto(self.burn_in):
            require_whole("burn_in", self.burn_in, 0, self.n_sweeps - 1)
        require_choice("sampler", self.sampler, SAMPLERS)
        require_switch("block_moves", self.block_moves, or_auto=True)
        require_whole("block_every", self.block_every, 1)
        require_whole("n_chains", self.n_chains, 1)
        if self.n_jobs != -1:
            require_whole("n_jobs", self.n_jobs, 1)
        if not is_auto(self.partitions):
            require_whole("partitions", self.partitions, 1, MOST_PARTITIONS)
        require_whole("trace_every", self.trace_every, 0)
        if self.random_state is not None:
            require_whole("random_state", self.random_state, 0, 2**63 - 1)
        by_label(self.regularizers)

    def burn_in_sweeps(self) -> int:
        return min(2 * self.n_sweeps // 3, _LONGEST_AUTO_BURN_IN) if is_auto(self.burn_in) else int(self.burn_in)

    def block_axes(self, counts: Counts, regularizers: Mapping[str, Term]) -> list[str]:
        """The axes along which to make block moves."""
        regularized = {term.local_to for term in regularizers.values()} if self.block_moves else set()
        return [axis for axis in counts.axes if axis != "all" and (self.block_moves is True or axis in regularized)]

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
        """Run the chains and keep their averages. `resume` takes a snapshot that an earlier callback got.

        `cluster` spreads the sites over Dask workers: "local", a scheduler's address, or an `mmreg.cluster.Cluster`.
        """
        callback = callback or (lambda progress: None)
        with self._connect(cluster) as session:
            run = self._start(X, y, inputs, session, callback, resume)
            for progress in run.sweeps():
                callback(progress)
            self.chains_: list[Estimate] = run.estimates()
        return self

    def sample(self, X: Any, y: Any = None, *, cluster: Any = None, **inputs: Any) -> Iterator[State]:
        """The `n_sweeps` states of the chain that `fit` runs (of the first, if several). This model isn't changed."""

        def states() -> Iterator[Any]:
            with self._connect(cluster) as session:
                run = clone(self)._start(X, y, inputs, session, lambda progress: None, None)
                del run.recorders[1:]
                yield None
                yield from (run.recorders[0].state() for _ in run.sweeps())

        next(started := states())  # so that bad input is refused now
        return started

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, which `mmreg.load` reads."""
        from mmreg.models.storage import save

        save(self, path)

    def _connect(self, cluster: Any) -> AbstractContextManager[Any]:
        if cluster is None:
            return nullcontext()
        if find_spec("distributed") is None:
            raise InputError("cluster needs Dask. Install mmreg with its extra: mmreg[dask].")
        from mmreg.cluster.session import Session

        return Session(cluster)

    def _start(
        self,
        X: Any,
        y: Any,
        inputs: dict[str, Any],
        session: Any,
        callback: Callback,
        resume: Mapping[str, np.ndarray] | None,
    ) -> Run:
        self.check_settings()
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.seed_ = int(np.random.default_rng().integers(2**63) if self.random_state is None else self.random_state)
        if resume and self.random_state is None:
            self.seed_ = int(resume["seed"])
        n_partitions = partition_count(self, on_cluster=session is not None)
        data = session.prepare(self, X, y, inputs, n_partitions) if session else self.prepare(X, y, **inputs)
        if n_partitions > 1 and not session:
            data = self.partition(data, n_partitions)
        callback(Progress("compiling", 0, self.n_sweeps))
        run = start_run(self, self.rehearse(data, callback), self.seed_)
        if resume:
            run.restore(resume)
        return run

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
