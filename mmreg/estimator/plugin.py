"""What every plugin class has: a name and the inputs that it reads. A regularizer adds a term."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mmreg.data.inputs import Input, TrainingRows
from mmreg.engine.counts import Counts
from mmreg.engine.terms import Term
from mmreg.errors import InputError, PluginError
from mmreg.settings import Settings

_KEYWORDS_OF_FIT = {"X", "y", "callback", "resume", "cluster", "vocabulary", "groupings", "held_out", "sample_weight"}


class Plugin(Settings):
    name: ClassVar[str]
    """What the command line, reports and saved models call it. By default, the class's name in snake case."""
    inputs: ClassVar[Sequence[Input] | None] = None
    """What it reads of each document or node, as in `(Vectors("embeddings"),)`. It finds them in `counts.inputs`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()


class Regularizer(Plugin):
    """A preference about the counts. Subclasses declare their settings, set `over` to an axis, and define `term`."""

    over = "all"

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

    def for_new_documents(self) -> Self | None:
        """The regularizer as it acts in `transform` and `predict`, or None if it acts in training alone."""
        return self if self.over == "doc" else None


def declared_inputs(plugins: Iterable[Plugin | type[Plugin]]) -> dict[str, Input]:
    """All that these plugins read, by name."""
    declared: dict[str, Input] = {}
    for plugin in plugins:
        for each in _inputs_of(plugin):
            if type(declared.setdefault(each.name, each)) is not type(each):
                raise PluginError(f"{plugin.name} and another plugin read {each.name} as different kinds of input.")
    return declared


def checked_inputs(
    plugins: Iterable[Plugin], given: Mapping[str, Any], n_rows: int, noun: str, training: TrainingRows, *, new: bool
) -> dict[str, Any]:
    """Those of the given values that the plugins read, in the form that they get them."""
    checked = {}
    for plugin in plugins:
        for each in _inputs_of(plugin):
            if given.get(each.name) is not None:
                checked[each.name] = each.check(given[each.name], n_rows, noun, training)
            elif each.required is True or (each.required == "fit" and not new):
                raise InputError(
                    f"{plugin.name} needs {each.name}: {each.wanted} for each {'new ' * new}{noun}. "
                    f"Pass {each.name}=..., or on the command line set data.{each.name}."
                )
    return checked


def _inputs_of(plugin: Plugin | type[Plugin]) -> Sequence[Input]:
    inputs = plugin.inputs or ()
    if not isinstance(inputs, tuple | list) or not all(isinstance(each, Input) for each in inputs):
        raise PluginError(f'{plugin.name}.inputs must be a tuple such as (Vectors("embeddings"),), not {inputs!r:.60}.')
    if unfit := [each.name for each in inputs if each.name in _KEYWORDS_OF_FIT or not each.name.isidentifier()]:
        raise PluginError(f"{plugin.name} can't call an input {unfit[0]!r}, which must be a free keyword of fit.")
    return inputs
