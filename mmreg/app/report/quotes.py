"""Documents as the page quotes them: whole for its script, and as marked passages for print and for no script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mmreg.data.corpus import Corpus

_PASSAGE = 320
_LEAD = 60
_MOST_WORDS = 100
_MOST_SEARCHED = 50_000
_SPACED = r"[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # a letter of a script that has spaces between words
_INSIDE_A_WORD = re.compile(f"(?<={_SPACED}){_SPACED}")


class Quotes(NamedTuple):
    corpus: Corpus
    are_shown: bool

    def text(self, row: int) -> str:
        """A document's text, or if it is a row of counts, its commonest words."""
        documents = self.corpus.documents
        words = self.corpus.vocabulary or []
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
        ids = self.corpus.ids
        return [{"row": row, "id": ids[row], "pieces": _passage(text, words)} for text, row in found.items()]


def _passage(text: str, words: Sequence[str]) -> list[str]:
    """Pieces of text, of which every second is to be marked."""
    spans = sorted(_spans(text[:_MOST_SEARCHED], words))
    start = 0
    if len(text) > _PASSAGE and (places := [first for first, _ in spans]):
        n_within = np.searchsorted(places, np.add(places, _PASSAGE - 2 * _LEAD)) - np.arange(len(places))
        start = max(0, min(places[n_within.argmax()] - _LEAD, len(text) - _PASSAGE))
    cuts = [_next_space(text, start) if start else 0]
    end = _next_space(text, start + _PASSAGE)
    for first, last in spans:
        if cuts[-1] <= first and last <= end:
            cuts += [first, last]
    pieces = [text[first:last] for first, last in pairwise([*cuts, end])]
    pieces[0] = "… " * (start > 0) + pieces[0]
    pieces[-1] += " …" * (end < len(text))
    return pieces


def _spans(text: str, words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where these words are, each whole. Compiling a pattern for every topic would take far longer."""
    folded = text.replace("İ", "i").lower()  # the only letter that would become two
    for word in filter(None, (word.lower().replace("_", " ") for word in words)):
        at = -1
        while (at := folded.find(word, at + 1)) >= 0:
            if not (_INSIDE_A_WORD.match(folded, at) or _INSIDE_A_WORD.match(folded, at + len(word))):
                yield at, at + len(word)


def _next_space(text: str, at: int) -> int:
    return at + max(0, f"{text[at : at + 20]}{' ' * (at + 20 >= len(text))}".find(" "))
