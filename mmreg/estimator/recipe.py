"""The record that a model carries of how it was made."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """How a model's data was read from files, and what may be shown of it.

    The command line writes it, and every later task reads it, wherever the model was loaded from. It is empty for a
    model that was fitted in Python. The tokenizer and the encoder are parts of the model itself. A model's file gets
    shared, so the recipe holds no path and no id.
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    """The `data` settings: the columns that were read, the filter, the passages and the other inputs."""
    withheld: Sequence[str] = ()
    """The `data` settings that were set, but whose values are left out: those of files, and a private filter."""
    passed_over: Sequence[str] = ()
    """Which of "text" and "id" named other columns of the file than those that were read."""
    categories: Sequence[str] = ()
    """The covariates that held categories. A few new rows alone couldn't show that 1.10 is a name, and no number."""
    ending: str = ""
    """The ending of the data file's name, such as ".csv"."""
    first_word_number: int | None = None
    """If the first fit's file gave its words as numbers, the number of the first word."""
    sharing: Mapping[str, Any] = field(default_factory=dict)
    """The `report` settings, which say what may be shown of the documents."""
    id_digests: Sequence[str] = ()
    """The `digests_of` the ids by which new documents can link to the training ones. Empty if there were no links."""
    cautions: Sequence[str] = ()
    """The warnings of the model's fit, and of the fits that it was edited from."""

    def for_other_documents(self) -> "Recipe":
        """What still holds after an update."""
        return replace(self, id_digests=(), cautions=())


def digests_of(ids: Iterable[str]) -> list[str]:
    """Fingerprints by which ids can be recognized, but from which they can't be read."""
    return [hashlib.sha256(each.encode()).hexdigest()[:20] for each in ids]
