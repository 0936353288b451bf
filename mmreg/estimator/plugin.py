"""What every plugin class has: a name and the inputs that it reads. A regularizer adds a term."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from mmreg.data.inputs import Input, TrainingRows
from mmreg.data.word_finder import WordFinder
from mmreg.engine.counts import Counts
from mmreg.engine.terms import Term
from mmreg.errors import InputError, PluginError
from mmreg.settings import Settings

_KEYWORDS_OF_FIT = {
    "X", "y", "callback", "resume", "cluster", "vocabulary", "groupings", "held_out", "sample_weight", "continues",
}  # fmt: skip


class Earlier(NamedTuple):
    """The model that an edit or an update goes on from."""

    regularizers: Sequence["Regularizer"]
    """With what they learnt."""
    is_update: bool
    """False in an edit, whose documents are those of the earlier model's last fit."""


class Rows(NamedTuple):
    """The documents or nodes, for a regularizer that needs to look at them before sampling."""

    counts: sparse.csr_array | None
    """Documents × words; None for a graph."""
    texts: list[str] | None
    """None if the data has none. New documents have them only for a regularizer that `reads_texts`."""
    edges: sparse.csr_array | None
    """A graph's adjacency matrix, without the pairs that are held out; None for documents."""
    inputs: Mapping[str, Any]
    n_components: int
    seed: int
    earlier: Earlier | None = None
    """Set for the training documents of an edit or an update."""


class Plugin(Settings):
    """A model or a regularizer."""

    name: ClassVar[str]
    """What the command line, reports and saved models call it. By default, the class's name in snake case."""
    inputs: ClassVar[Sequence[Input] | None] = None
    """What it reads of each document or node, as in `(Vectors("embeddings"),)`. It finds them in `counts.inputs`."""
    takes_narrow_types: ClassVar[bool] = False
    """Whether a large fit may give it 8-bit labels, and 16-bit groups and counts. A subclass has to say so anew."""
    takes_runs: ClassVar[bool] = False
    """Whether, besides that, the documents' `groups` may be `Runs`, which aren't an array. The same holds for this."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.takes_narrow_types = vars(cls).get("takes_narrow_types", False)
        cls.takes_runs = vars(cls).get("takes_runs", False)
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def needs(self) -> Sequence[Input]:
        """This instance's `inputs`, for a plugin in which they depend on a setting."""
        return self.inputs or ()


class Regularizer(Plugin):
    """A preference about the counts. Subclasses declare their settings, set `over` to an axis, and define `term`."""

    over = "all"
    replaces_start = False
    """True if `first_labels` pays no heed to the labels that it is given. It then comes before other regularizers."""
    not_for_term: ClassVar[Sequence[str]] = ()
    """Inputs and learnt attributes that `term` doesn't read, so that a cluster needn't send them to its workers."""
    reads_words = False
    """True to have the model's words in `find_words`."""
    find_words = WordFinder((), None)
    """A function from a word, phrase or pattern to its groups on the word axis. It knows none until `with_words`."""

    def with_words(self, finder: WordFinder) -> Self:
        """A copy that finds words in a model's vocabulary."""
        twin = copy.copy(self)
        twin.find_words = finder
        return twin

    def read_training(self, rows: Rows) -> Mapping[str, Any]:
        """Called once in a fit. It gives more entries for `counts.inputs`, and may set attributes that end in "_".

        Such attributes are saved with the model. They are set on a copy, on which the other methods are then called.
        """
        return {}

    def set_up_for_new(self) -> None:
        """Called once for a fitted model, before its first new documents, to load or build what every batch needs.

        It sets attributes on a copy that is never saved. Batches on several threads then share them, to read.
        """

    def read_new(self, rows: Rows) -> Mapping[str, Any]:
        """More entries for `counts.inputs`, for a batch of new documents. No row of them may depend on another."""
        return {}

    def reads_rows(self) -> bool:
        """Whether it overrides `read_training`."""
        return type(self).read_training is not Regularizer.read_training

    def reads_texts(self) -> bool:
        """Whether `read_new` needs `rows.texts`."""
        return False

    def term(self, counts: Counts) -> Term:
        """This regularizer's factor in the target distribution. The counts aren't filled yet; the group sizes are."""
        raise NotImplementedError(f"{type(self).__name__} must define term(self, counts).")

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """Each site's label at the start of the chain, given the one that it would have had."""
        return labels

    def label(self) -> str:
        """What reports call this instance."""
        return self.name

    def component_names(self) -> list[str]:
        """Names that this regularizer gives to the first components."""
        return []

    def renumbered(self, numbers: Sequence[int | None]) -> Self | None:
        """The regularizer after an edit that gives topic k the number `numbers[k]`, or drops it. None removes it."""
        for k, name in enumerate(self.component_names()):
            if numbers[k] != k:
                raise InputError(
                    f"The regularizer {self.label()} ties a topic to {name!r}, so that topic can't be dropped, or "
                    "merged with another that it names. Change what the regularizer is given, and fit again."
                )
        return self

    def coding(self, doc_topics: np.ndarray) -> tuple[Any, ...] | None:
        """If it codes documents: a `Coding`, or topics × classes probabilities and each one's given class or -1."""
        return None

    def for_new_documents(self) -> Self | None:
        """The regularizer as it acts in `transform` and `predict`, or None if it acts in training alone."""
        return self if self.over == "doc" else None


def declared_inputs(plugins: Iterable[Plugin | type[Plugin]]) -> dict[str, Input]:
    """All that these plugins read, by name."""
    declared: dict[str, Input] = {}
    for plugin in plugins:
        for each in _inputs_of(plugin):
            if declared.setdefault(each.name, each).wanted != each.wanted:
                raise PluginError(f"{plugin.name} and another plugin read {each.name} as different kinds of input.")
    return declared


def checked_inputs(
    plugins: Iterable[Plugin], given: Mapping[str, Any], n_rows: int, noun: str, training: TrainingRows, *, new: bool
) -> dict[str, Any]:
    """The given inputs that the plugins read, each in the form in which plugins get it."""
    checked = {}
    rows = f"new {noun}" if new else noun
    for plugin in plugins:
        for each in _inputs_of(plugin):
            if given.get(each.name) is not None:
                checked[each.name] = each.check(given[each.name], n_rows, noun, training)
            elif each.required is True or (each.required == "fit" and not new):
                raise InputError(
                    f"{plugin.name} needs {each.name}: {each.wanted} for each {rows}. "
                    f"Pass {each.name}=..., or on the command line set data.{each.name}."
                )
    return checked


def _inputs_of(plugin: Plugin | type[Plugin]) -> Sequence[Input]:
    inputs = cast(Plugin, plugin).needs() if isinstance(plugin, Plugin) else (plugin.inputs or ())
    if not isinstance(inputs, tuple | list) or not all(isinstance(each, Input) for each in inputs):
        raise PluginError(f'{plugin.name}.inputs must be a tuple such as (Vectors("embeddings"),), not {inputs!r:.60}.')
    if unfit := [each.name for each in inputs if each.name in _KEYWORDS_OF_FIT or not isinstance(each.name, str)]:
        raise PluginError(f"{plugin.name} can't call an input {unfit[0]!r}, which must be a free keyword of fit.")
    return inputs
