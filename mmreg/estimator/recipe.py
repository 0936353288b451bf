"""The record that a model carries of how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """How a model's data was read from files, and what may be shown of it.

    The command line writes it, and every later task reads it, wherever the model was loaded from. It is empty for a
    model that was fitted in Python. The tokenizer and the encoder are parts of the model itself.
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    """The `data` settings: the file, the columns that were read, the filter, the passages and the other inputs."""
    sharing: Mapping[str, Any] = field(default_factory=dict)
    """The `report` settings, which say what may be shown of the documents."""
    document_ids: Sequence[str] = ()
    """The ids by which new documents can link to the training ones. Empty for a model that reads no links."""

    def for_other_documents(self) -> "Recipe":
        """What still holds after an update."""
        return replace(self, document_ids=())
