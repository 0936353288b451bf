"""What a model is: its settings, and the steps from a user's input to the terms that are sampled."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from numbers import Integral
from typing import Any, ClassVar

import joblib
import numpy as np
from scipy import sparse

from mmreg.data.inputs import Documents, Input, Links, TrainingRows
from mmreg.engine.chain import SAMPLERS
from mmreg.engine.counts import MOST_COMPONENTS, Counts
from mmreg.engine.grid import MOST_PARTITIONS
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.data import Data, without_grid
from mmreg.estimator.plugin import Plugin, Regularizer, Rows, checked_inputs, declared_inputs
from mmreg.estimator.regularizing import by_label, derive_inputs
from mmreg.settings import is_auto, require_choice, require_switch, require_whole

GENERATORS = np.random.RandomState | np.random.Generator
_LONGEST_AUTO_BURN_IN = 500
_LONG_ENOUGH_TRIAL = 100
_AUTO_PARTITIONS = 8


class ModelDefinition(Plugin):
    """The half of `Model` that a plugin's author overrides, and that chains and saved files need to know."""

    reads: ClassVar[str]
    """What the command line feeds it: "documents" or "graph"."""

    n_components: int = field(default=20, kw_only=False)
    """K: how many topics or roles to find."""
    regularizers: Sequence[Regularizer] = ()
    """A list such as [mmreg.WordEntropy()]. Each multiplies the posterior by one more factor."""
    n_sweeps: int = 300
    """Passes of the sampler over the data."""
    burn_in: int | str = "auto"
    """Sweeps before averaging starts. "auto" is two thirds of them, and at most 500."""
    sampler: str = "fast"
    """"fast", or the slow reference "gibbs". They have the same posterior."""
    block_moves: bool | str = "auto"
    """Also move at once all of a group's sites that share a component. "auto" does so where a regularizer acts."""
    block_every: int = 5
    """Sweeps between block moves."""
    n_chains: int = 1
    """Independent runs. Components come from the one with the highest log joint, and predictions average all."""
    n_jobs: int | None = 1
    """Threads; -1 for every core, and None for 1. Given `partitions`, it never changes the result."""
    partitions: int | str = "auto"
    """Cut the data so that up to this many threads share a chain. 1 is exact; with more, the K totals lag a little.
    "auto" is 1, unless a single chain has several threads or a cluster, when it is 8."""
    trace_every: int = 1
    """Sweeps between entries in `trace_`; 0 for the last sweep alone."""
    random_state: int | None = 0
    """The seed. With None, or one of NumPy's generators, a seed is drawn, and kept in `seed_`."""

    def prepare(self, X: Any, y: Any, **inputs: Any) -> Data:
        """Check X and y, and turn them into sites. It gets the keywords of `fit` that no plugin has declared."""
        raise NotImplementedError

    def add_sites(self, data: Data) -> Data:
        """Add further kinds of site, with `data.with_sites`. Unlike `prepare`, it can read `data.inputs`."""
        return data

    def partition(self, data: Data, n_partitions: int) -> Data:
        """The same data with its sites arranged in the cells of a `grid`, for threads."""
        return without_grid(data, f"{self.name} has no grid")

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        """The model's terms over `counts`, for one chain. Set each axis's `prior` here."""
        raise NotImplementedError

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
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs < 0):
            require_whole("n_jobs", self.n_jobs, 1)
        if not is_auto(self.partitions):
            require_whole("partitions", self.partitions, 1, MOST_PARTITIONS)
        require_whole("trace_every", self.trace_every, 0)
        if not isinstance(self.random_state, GENERATORS | None):
            require_whole("random_state", self.random_state, 0, 2**63 - 1)
        self.all_inputs()

    def memory(self, data: Data) -> int:
        """The bytes that fitting takes. A model whose terms hold large arrays of their own adds those."""
        return data.memory(self.n_components, self.n_chains)

    def check_loaded(self) -> None:
        """Raise a ValueError if fitted attributes from a file disagree, since compiled code checks no index."""

    def all_inputs(self) -> dict[str, Input]:
        """What the model and its regularizers read of each document or node, by keyword."""
        return declared_inputs([self, *by_label(self.regularizers).values()])

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        """From the arguments of `fit` to sites, with every declared input checked against the rows."""
        declared = self.all_inputs()
        rows = None
        given = {name: value for name, value in keywords.items() if name in declared and value is not None}
        X = list(X) if isinstance(X, Iterator) else X
        if isinstance(X, Documents):
            for name in sorted(X.inputs.keys() - declared.keys()):
                warnings.warn(f"Neither {self.name} nor its regularizers read {name}.", MmregWarning, stacklevel=2)
            X, given, rows = X.X, X.inputs | given, X.rows
        data = self.prepare(X, y, **{name: value for name, value in keywords.items() if name not in declared})
        rows = rows or TrainingRows(np.arange(data.n_rows), data.n_rows)
        if any(isinstance(each, Links) for each in declared.values()):
            self.training_rows_ = tuple(rows)
        noun = "node" if getattr(self, "reads", "") == "graph" else "document"
        plugins = [self, *self.regularizers]
        inputs = checked_inputs(plugins, self._by_position(given), data.n_rows, noun, rows, new=False)
        return self._read_by_regularizers(X, self.add_sites(replace(data, inputs=inputs)))

    def _read_by_regularizers(self, X: Any, data: Data) -> Data:
        readers = {label: copy.copy(each) for label, each in by_label(self.regularizers).items() if each.reads_rows()}
        if not readers:
            return data
        rows = Rows(*self.content_of(X, data), data.inputs, int(self.n_components), self.seed_)
        derived = derive_inputs(readers, rows, new=False)
        self.regularizer_state_ = {
            label: {name: value for name, value in vars(each).items() if _is_learnt(name)}
            for label, each in readers.items()
        }
        return replace(data, derived=derived)

    def content_of(
        self, X: Any, data: Data
    ) -> tuple[sparse.csr_array | None, list[str] | None, sparse.csr_array | None]:
        """The `counts`, `texts` and `edges` of the `Rows` that regularizers read."""
        raise InputError(f"{self.name} has neither documents nor a graph for its regularizers to read.")

    def fitted_regularizers(self) -> dict[str, Regularizer]:
        """The regularizers by label, each with what it learnt in `read_training`."""
        fitted = by_label(self.regularizers)
        for label, state in getattr(self, "regularizer_state_", {}).items():
            if label in fitted:
                fitted[label] = copy.copy(fitted[label])
                for name in filter(_is_learnt, state):
                    setattr(fitted[label], name, state[name])
        return fitted

    def _by_position(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs

    def refuse_unread(self, keywords: Mapping[str, Any]) -> None:
        if keywords.get("sample_weight") is not None:
            raise InputError("sample_weight isn't supported, as the sampler counts whole tokens. Repeat rows instead.")
        if unread := [name for name, value in keywords.items() if value is not None]:
            if unread[0] in self.get_params(deep=False):
                raise InputError(f"{unread[0]} is a setting of the model. Call set_params({unread[0]}=...) first.")
            known = ", ".join(self.all_inputs()) or "no input"
            raise InputError(f"Nothing reads {unread[0]}: {self.name} and its regularizers declare {known}.")

    def burn_in_sweeps(self) -> int:
        return min(2 * self.n_sweeps // 3, _LONGEST_AUTO_BURN_IN) if is_auto(self.burn_in) else int(self.burn_in)

    def trial_sweeps(self) -> int:
        """How much of burn-in a trial may take. 0 if it would be too short to tell anything."""
        length = min(self.n_sweeps // 2, 3 * self.burn_in_sweeps() // 4)
        return length if length >= min(self.n_sweeps / 3, _LONG_ENOUGH_TRIAL) else 0

    def thread_count(self) -> int:
        n_jobs = int(self.n_jobs or 1)
        return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)

    def partition_count(self, always_parallel: bool = False) -> int:
        if not is_auto(self.partitions):
            return int(self.partitions)
        return _AUTO_PARTITIONS if always_parallel or (self.n_jobs not in (1, None) and self.n_chains == 1) else 1

    def block_axes(self, counts: Counts, regularizers: Mapping[str, Term]) -> list[str]:
        """The axes along which to make block moves."""
        regularized = {term.local_to for term in regularizers.values()} if self.block_moves else set()
        return [axis for axis in counts.axes if axis != "all" and (self.block_moves is True or axis in regularized)]


def _is_learnt(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")
