"""Documents as the page quotes them: whole for its script, and as marked passages for print and for no script."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmreg.data.corpus import Corpus

_PASSAGE, _LEAD, _MOST_WORDS, _MOST_SEARCHED = 320, 60, 100, 50_000
_SPACED = r"[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # a letter of a script that has spaces between words


class Quotes(NamedTuple):
    corpus: Corpus
    are_shown: bool

    def text(self, row: int) -> str:
        """A document's text, or if it is a row of counts, its commonest words."""
        documents, words = self.corpus.documents, self.corpus.vocabulary or []
        if isinstance(documents, list):
            return documents[row]
        cells = slice(*documents.indptr[row : row + 2])
        commonest = documents.indices[cells][np.argsort(-documents.data[cells], kind="stable")]
        return ", ".join(words[word] for word in commonest[:_MOST_WORDS].tolist())

    def of(self, rows: Iterable[int], most: int, words: Sequence[str] = ()) -> list[dict[str, Any]]:
        """The first rows with distinct texts, each at the passage that has most of these words."""
        if not self.are_shown:
            return []
        found: dict[str, int] = {}
        for row in rows:
            if len(found) < most and (text := self.text(row)):
                found.setdefault(text, row)
        ids, pattern = self.corpus.ids, _pattern(words)
        return [{"row": row, "id": ids[row], "pieces": _passage(text, pattern)} for text, row in found.items()]


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    either = "|".join(re.escape(word).replace("_", "[_ ]") for word in sorted(words, key=len, reverse=True) if word)
    edge = f"(?:(?<!{_SPACED})|(?!{_SPACED}))"
    return re.compile(f"{edge}({either or '(?!)'}){edge}", re.IGNORECASE)


def _passage(text: str, pattern: re.Pattern[str]) -> list[str]:
    """Pieces of text, of which every second is to be marked."""
    start = 0
    if len(text) > _PASSAGE and (places := [match.start() for match in pattern.finditer(text, 0, _MOST_SEARCHED)]):
        n_within = np.searchsorted(places, np.add(places, _PASSAGE - 2 * _LEAD)) - np.arange(len(places))
        start = max(0, min(places[n_within.argmax()] - _LEAD, len(text) - _PASSAGE))
    start, end = _next_space(text, start) if start else 0, _next_space(text, start + _PASSAGE)
    return pattern.split("… " * (start > 0) + text[start:end].strip() + " …" * (end < len(text)))


def _next_space(text: str, at: int) -> int:
    return at + max(0, f"{text[at : at + 20]}{' ' * (at + 20 >= len(text))}".find(" "))
