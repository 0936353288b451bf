"""The names that a model's topics have from its texts. They are worked out when first needed, so folds don't pay."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.data.inputs import Documents
from mmreg.data.markup import visible_text
from mmreg.data.passages import documents_of_passages
from mmreg.data.tally import JoinedTokens, Texts
from mmreg.topics import tokens
from mmreg.topics.naming.namer import MOST_PARTS
from mmreg.topics.naming.themes import Source, name_themes, topic_themes

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_LONGEST_LINE = 200
_STORED = ("text_names_", "typical_text_rows_")


class CountedTexts(sparse.csr_array):
    """Counts that were made elsewhere, as on a cluster's workers, with the texts to take names from."""

    texts: Sequence[Any] = ()
    """One for each row, or None for a row that isn't in the sample."""

    @classmethod
    def of(cls, counts: sparse.csr_array, texts: Sequence[Any]) -> "CountedTexts":
        counted = cls(counts)
        counted.texts = texts
        return counted


class Found(NamedTuple):
    """By topic, or None where it has none."""

    names: Sequence[str | None]
    typical_rows: Sequence[int | None]


class TextNames:
    """Files and pickles hold what was `Found`, and never the `source`."""

    def __init__(self, source: Source | None = None, found: Found | None = None) -> None:
        self.source = source
        self._found = found

    @classmethod
    def take_from(cls, attributes: dict[str, Any]) -> "TextNames":
        """The names in a stored model's attributes, from which they are removed."""
        return cls(found=Found(*map(attributes.pop, _STORED))) if _STORED[0] in attributes else cls()

    def as_attributes(self, model: "TopicModel") -> dict[str, Any]:
        if not self.exist or not model.__sklearn_is_fitted__():
            return {}
        return dict(zip(_STORED, map(list, self.of(model)), strict=True))

    @property
    def exist(self) -> bool:
        """False for a model of counts or token lists, or of the first release."""
        return self.source is not None or self._found is not None

    def of(self, model: "TopicModel") -> Found:
        if self._found is None and self.source is not None:
            kept = model.lineage_.kept_names.values()
            named = name_themes(model, self.source, topic_themes(model), taken=kept)
            topics = model.assignment().topics
            rows = [next((row for row in each.typical if topics[row] == k), None) for k, each in enumerate(named)]
            self._found = Found([each.name for each in named], rows)
        nothing = [None] * model.n_components_
        return self._found or Found(nothing, nothing)

    def merged(self, earlier: "TopicModel", moves: np.ndarray) -> "TextNames":
        """After a merge, which needs no texts: a topic has its parts' first phrases, and the largest part's text."""
        if not self.exist:
            return self
        before = self.of(earlier)
        shown = [earlier.lineage_.kept_names.get(k, name) for k, name in enumerate(before.names)]
        names = []
        rows = []
        for sources in moves.T:
            parts = [k for k in earlier.topic_order_.tolist() if sources[k]]
            phrases = dict.fromkeys(name.split(", ")[0] for k in parts if (name := shown[k]))
            names.append(", ".join(list(phrases)[:MOST_PARTS]) or None)
            rows.append(next((before.typical_rows[k] for k in parts if before.typical_rows[k] is not None), None))
        return TextNames(self.source, Found(names, rows))


def as_line(text: str) -> str:
    """A typical text as tables show it: without markup, on one line, and cut if it is long."""
    line = " ".join(visible_text(text).split())
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def source_of(X: Any) -> Source | None:
    """The documents, if they are texts. It is a list of its own, so the caller may go on to change X."""
    if isinstance(X, CountedTexts):
        return source_of(X.texts)
    texts = X.X if isinstance(X, Documents) else X
    if not tokens.is_text(texts):
        return None
    listed = list(texts)
    if not any(isinstance(text, str) and not isinstance(text, JoinedTokens) for text in listed):
        return None
    return Source(listed, texts.sources if isinstance(texts, Texts) else documents_of_passages(texts))
