"""What a model is: its settings, and the steps from a user's input to the terms that are sampled."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, fields, replace
from numbers import Integral
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, cast

import joblib
import numpy as np
from scipy import sparse
from sklearn import config_context
from threadpoolctl import threadpool_limits

from mmreg.data.inputs import Documents, Input, Links, TrainingRows
from mmreg.engine.chain import SAMPLERS
from mmreg.engine.counts import MOST_COMPONENTS, Counts
from mmreg.engine.grid import MOST_PARTITIONS
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.data import Data, without_grid
from mmreg.estimator.plugin import Earlier, Plugin, Regularizer, Rows, checked_inputs, declared_inputs
from mmreg.estimator.regularizing import by_label, derive_each, merged
from mmreg.settings import Settings, is_auto, require_choice, require_switch, require_whole
from mmreg.structure import sizes
from mmreg.structure.choice import Choice
from mmreg.structure.layout import GRAPH, POSITIONS, VECTORS, Layout

GENERATORS = np.random.RandomState | np.random.Generator
_LONGEST_AUTO_BURN_IN = 500  # sweeps
_LONG_ENOUGH_TRIAL = 100  # sweeps
_AUTO_PARTITIONS = 8
_NOTHING: Mapping[str, Any] = MappingProxyType({})
_MOST_NAMED = 1000  # components that regularizers may name while K is still to be chosen
Size: TypeAlias = Any
"""A whole number or "auto". Throughout a fit, and in `as_fitted()`, it is a number."""


class ModelDefinition(Plugin):
    """The half of `Model` that a plugin's author overrides, and that chains and saved files need to know."""

    reads: ClassVar[str]
    """What the command line feeds it: "documents" or "graph"."""

    n_components: Size = field(default=20, kw_only=False)
    """K: how many topics or roles to find, or "auto" to choose by the data. After a fit, see `n_components_`."""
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

    # What every fit leaves. These have no annotations, which would make them settings.
    regularizer_state_ = _NOTHING
    """By label, the attributes that each regularizer learnt in `read_training`."""
    training_rows_ = (np.zeros(0, int), 0)
    """If the model reads links: the `TrainingRows` that they point to."""
    choice_ = cast(Choice | None, None)
    """If `n_components` was "auto": what was chosen, the sizes tried with their scores, and those nearly as good."""
    _fitted_settings = _NOTHING
    """The settings as they were in the last fit."""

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
        if not is_auto(self.n_components):
            _require_size(self.n_components)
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

    def as_fitted(self) -> Self:
        """A shallow copy with the settings of the last fit, and with `n_components` as a number."""
        twin = self.as_asked()
        if twin.choice_:
            twin.n_components = twin.choice_.n_components
        return twin

    def as_asked(self) -> Self:
        """A shallow copy with the settings that the last fit was given. `set_params` acts only on the next fit."""
        twin = copy.copy(self)
        for name, value in self._fitted_settings.items():
            setattr(twin, name, value)
        return twin

    def _remember_settings(self) -> None:
        """Threads never change an answer, so `n_jobs` may be changed at any time."""
        names = [setting.name for setting in fields(self) if setting.name != "n_jobs"]
        self._fitted_settings = {name: _detached(getattr(self, name)) for name in names}

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        """From the arguments of `fit` to sites. If `n_components` is "auto", it is set to the number chosen."""
        if isinstance(X, Iterator):
            X = list(X)
        scouted = _Scouted({}, {})
        if is_auto(self.n_components):
            keywords = {name: list(each) if isinstance(each, Iterator) else each for name, each in keywords.items()}
            y = list(y) if isinstance(y, Iterator) else y
            scouted = self._settle_size(X, y, keywords)
        X, data = self._sites(X, y, keywords)
        origin = keywords.get("continues")
        return self._read_by_regularizers(X, data, scouted, origin.earlier if origin else None)

    def _settle_size(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> "_Scouted":
        """Look at the data on a copy, since any step of reading it may depend on K, and then set K."""
        scout = copy.copy(self)
        scout.n_components = 2
        with warnings.catch_warnings(action="ignore", category=MmregWarning):  # the real reading will warn
            X, data = scout._sites(X, y, keywords)
        try:
            counts, texts, edges = scout.content_of(X, data)
        except InputError:
            raise InputError(f"{self.name} has no words to go by, so give n_components.") from None
        rows = Rows(counts, texts, edges, data.inputs, _MOST_NAMED, self.seed_)
        regularizers = scout.fitted_regularizers()
        found = derive_each(regularizers, rows, new=False)
        least = max([1, *(len(each.component_names()) for each in regularizers.values())])
        with threadpool_limits(1), config_context(transform_output="default"):
            self.choice_ = scout.choose_n_components(rows._replace(inputs={**data.inputs, **merged(found)}), least)
        self.n_components = self.choice_.n_components
        self.check_settings()
        if not self.choice_.has_structure:
            parts = "communities" if counts is None else "themes"
            message = f"The data has no {parts} that stand out from noise, so n_components is {self.n_components}."
            warnings.warn(message, MmregWarning, stacklevel=2)
        kept = {label: each for label, each in found.items() if GRAPH in each}
        return _Scouted({label: regularizers[label] for label in kept}, kept)

    def choose_n_components(self, rows: Rows, least: int) -> Choice:
        """Settle "auto", at `least` or more. `rows.inputs` includes what the regularizers derived."""
        if rows.counts is None:
            raise InputError(f"{self.name} has no words to go by, so give n_components.")
        layout = None
        if {GRAPH, POSITIONS} <= set(rows.inputs):
            layout = Layout(rows.inputs[GRAPH], rows.inputs[POSITIONS], is_by_vectors=VECTORS in rows.inputs)
        return sizes.of_documents(rows.counts, layout, least, rows.seed)

    def _sites(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> tuple[Any, Data]:
        """X without its inputs, and the sites, with every declared input checked against the rows."""
        declared = self.all_inputs()
        given = {name: value for name, value in keywords.items() if name in declared and value is not None}
        others = {name: value for name, value in keywords.items() if name not in declared}
        rows = None
        if isinstance(X, Documents):
            for name in sorted(X.inputs.keys() - declared.keys()):
                warnings.warn(f"Neither {self.name} nor its regularizers read {name}.", MmregWarning, stacklevel=2)
            given = X.inputs | given
            rows = X.rows
            X = X.X
        data = self.prepare(X, y, **others)
        rows = rows or TrainingRows(np.arange(data.n_rows), data.n_rows)
        if any(isinstance(each, Links) for each in declared.values()):
            self.training_rows_ = (rows.positions, rows.n_all)
        noun = "node" if getattr(self, "reads", "") == "graph" else "document"
        readers = [self, *self.regularizers]
        inputs = checked_inputs(readers, self._by_position(given), data.n_rows, noun, rows, new=False)
        return X, self.add_sites(replace(data, inputs=inputs))

    def _read_by_regularizers(self, X: Any, data: Data, scouted: "_Scouted", earlier: Earlier | None) -> Data:
        # They learn on copies, since a user may share one regularizer between models.
        readers = {label: each for label, each in self.fitted_regularizers().items() if each.reads_rows()}
        if not readers:
            return data
        counts, texts, edges = self.content_of(X, data)
        rows = Rows(counts, texts, edges, data.inputs, int(self.n_components), self.seed_, earlier)
        readers |= scouted.regularizers
        derived = merged(derive_each(readers, rows, new=False, known=scouted.derived))
        self.regularizer_state_ = {label: _learnt_by(each) for label, each in readers.items()}
        return replace(data, derived=derived)

    def content_of(
        self, X: Any, data: Data
    ) -> tuple[sparse.csr_array | None, list[str] | None, sparse.csr_array | None]:
        """The `counts`, `texts` and `edges` of the `Rows` that regularizers read."""
        raise InputError(f"{self.name} has neither documents nor a graph for its regularizers to read.")

    def fitted_regularizers(self) -> dict[str, Regularizer]:
        """Copies of the last fit's regularizers by label, each with what it learnt in `read_training`."""
        fitted = {}
        for label, regularizer in by_label(self.as_fitted().regularizers).items():
            fitted[label] = copy.copy(regularizer)
            for name, value in self.regularizer_state_.get(label, {}).items():
                if is_learnt(name):
                    setattr(fitted[label], name, value)
        return fitted

    def for_workers(self) -> Self:
        """A copy without the learnt attributes that the regularizers' terms don't read."""
        regularizers = by_label(self.regularizers)
        twin = copy.copy(self)
        twin.regularizer_state_ = {
            label: {name: value for name, value in state.items() if name not in regularizers[label].not_for_term}
            for label, state in self.regularizer_state_.items()
        }
        return twin

    def _by_position(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The inputs with their rows in the data's order, for a model whose rows have ids."""
        return inputs

    def refuse_unread(self, keywords: Mapping[str, Any]) -> None:
        """Raise an InputError for the first of these keywords that has a value, since nothing reads it."""
        if keywords.get("sample_weight") is not None:
            raise InputError("sample_weight isn't supported, as the sampler counts whole tokens. Repeat rows instead.")
        unread = [name for name, value in keywords.items() if value is not None]
        if not unread:
            return
        if unread[0] in self.get_params(deep=False):
            raise InputError(f"{unread[0]} is a setting of the model. Call set_params({unread[0]}=...) first.")
        known = ", ".join(self.all_inputs()) or "no input"
        raise InputError(f"Nothing reads {unread[0]}: {self.name} and its regularizers declare {known}.")

    def burn_in_sweeps(self) -> int:
        """`burn_in` as a number."""
        if is_auto(self.burn_in):
            return min(2 * self.n_sweeps // 3, _LONGEST_AUTO_BURN_IN)
        return int(self.burn_in)

    def trial_sweeps(self) -> int:
        """How much of burn-in a trial may take. 0 if it would be too short to tell anything."""
        length = min(self.n_sweeps // 2, 3 * self.burn_in_sweeps() // 4)
        shortest = min(self.n_sweeps / 3, _LONG_ENOUGH_TRIAL)
        return length if length >= shortest else 0

    def thread_count(self) -> int:
        """`n_jobs` as a number of threads. As in scikit-learn, -1 is every core, and -2 all but one."""
        n_jobs = int(self.n_jobs or 1)
        return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)

    def partition_count(self, always_parallel: bool = False) -> int:
        """`partitions` as a number."""
        if not is_auto(self.partitions):
            return int(self.partitions)
        threads_share_a_chain = self.n_jobs not in (1, None) and self.n_chains == 1
        return _AUTO_PARTITIONS if always_parallel or threads_share_a_chain else 1

    def block_axes(self, counts: Counts, regularizers: Mapping[str, Term]) -> list[str]:
        """The axes along which to make block moves."""
        axes = [axis for axis in counts.axes if axis != "all"]
        if not is_auto(self.block_moves):
            return axes if self.block_moves else []
        regularized = {term.local_to for term in regularizers.values()}
        return [axis for axis in axes if axis in regularized]


class _Scouted(NamedTuple):
    """By label, the regularizers that gave the `GRAPH` by which K was chosen. It can't depend on K, so it is reused."""

    regularizers: Mapping[str, Regularizer]
    derived: Mapping[str, Mapping[str, Any]]


def _require_size(n_components: Any) -> None:
    try:
        require_whole("n_components", n_components, 1, MOST_COMPONENTS)
    except InputError as error:
        raise InputError(f'{error} It may also be "auto".') from None


def is_learnt(attribute: str) -> bool:
    """Whether this is the name of something that fitting learns, by scikit-learn's convention."""
    return attribute.endswith("_") and not attribute.startswith("_")


def _learnt_by(regularizer: Regularizer) -> dict[str, Any]:
    return {name: value for name, value in vars(regularizer).items() if is_learnt(name)}


def _detached(value: Any) -> Any:
    """A copy of a setting that later changes to the original can't reach. Functions and encoders are shared."""
    if isinstance(value, Settings):
        twin = copy.copy(value)
        for setting in fields(value):
            setattr(twin, setting.name, _detached(getattr(value, setting.name)))
        return twin
    if type(value) in (list, tuple):
        return type(value)(map(_detached, value))
    if type(value) is dict:
        return {key: _detached(each) for key, each in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else value
