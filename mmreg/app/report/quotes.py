"""Documents as the page quotes them: whole for its script, and as marked passages for print and for no script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mmreg.data.corpus import Corpus

_PASSAGE = 320  # characters, as are the next three
_LEAD = 60  # before the first marked word
_LONGEST_WORD = 20
_MOST_SEARCHED = 50_000
_MOST_WORDS = 100
_SPACED = r"[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # a letter of a script that has spaces between words
_INSIDE_A_WORD = re.compile(f"(?<={_SPACED}){_SPACED}")


class Quote(NamedTuple):
    row: int
    id: str
    pieces: list[str]
    """A passage of the document, of which every second piece is to be marked."""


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

    def of(self, rows: Iterable[int], most: int, words: Sequence[str] = ()) -> list[Quote]:
        """The first rows with distinct texts, each at the passage that has most of these words."""
        if not self.are_shown:
            return []
        found: dict[str, int] = {}
        for row in rows:
            if len(found) == most:
                break
            if text := self.text(row):
                found.setdefault(text, row)
        return [Quote(row, self.corpus.ids[row], _passage(text, words)) for text, row in found.items()]

    def whole(self, row: int, words: Sequence[str], longest: int) -> Quote:
        """A row's text with these words marked. Of a negated word such as not_soft, "soft" is marked too."""
        text = self.text(row)
        shown = text if len(text) <= longest else f"{text[:longest]} […]"
        spans = sorted(_spans(shown, [*words, *(word.rpartition("_")[2] for word in words)]))
        return Quote(row, self.corpus.ids[row], _pieces(shown, spans, 0, len(shown)))


def _passage(text: str, words: Sequence[str]) -> list[str]:
    spans = sorted(_spans(text[:_MOST_SEARCHED], words))
    start = _best_start(len(text), [first for first, _ in spans])
    end = _next_space(text, start + _PASSAGE)
    pieces = _pieces(text, spans, _next_space(text, start) if start else 0, end)
    if start > 0:
        pieces[0] = f"… {pieces[0]}"
    if end < len(text):
        pieces[-1] += " …"
    return pieces


def _pieces(text: str, spans: list[tuple[int, int]], start: int, end: int) -> list[str]:
    """The text from `start` to `end`, cut around each span."""
    cuts = [start]
    for first, last in spans:
        if cuts[-1] <= first and last <= end:
            cuts += [first, last]
    return [text[first:last] for first, last in pairwise([*cuts, end])]


def _best_start(length: int, places: list[int]) -> int:
    """Where the passage starts that has most of these places, in a text of this length."""
    if length <= _PASSAGE or not places:
        return 0
    n_within = np.searchsorted(places, np.add(places, _PASSAGE - 2 * _LEAD)) - np.arange(len(places))
    return max(0, min(places[n_within.argmax()] - _LEAD, length - _PASSAGE))


def _spans(text: str, words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where these words are, each whole. Compiling a pattern for every topic would take far longer."""
    folded = text.replace("İ", "i").lower()  # the only letter that would become two
    for word in filter(None, (word.lower().replace("_", " ") for word in words)):
        at = folded.find(word)
        while at >= 0:
            end = at + len(word)
            if not (_INSIDE_A_WORD.match(folded, at) or _INSIDE_A_WORD.match(folded, end)):
                yield at, end
            at = folded.find(word, at + 1)


def _next_space(text: str, at: int) -> int:
    """Where to cut the text: at the next space or the end if one is near, and otherwise at `at`."""
    space = text.find(" ", at, at + _LONGEST_WORD)
    if space >= 0:
        return space
    return len(text) if len(text) <= at + _LONGEST_WORD else at
