"""What every plugin class has: a name, and for a regularizer, a term."""

import re
from typing import Any, ClassVar, Self

import numpy as np

from mmreg.engine.counts import Counts
from mmreg.engine.terms import Term
from mmreg.settings import Settings


class Plugin(Settings):
    name: ClassVar[str]
    """What the command line, reports and saved models call it. By default, the class's name in snake case."""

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
