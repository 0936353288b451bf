"""Tells a text's language by its function words, so that "die" is a stop word in German and a word in English.

Saved models depend on these rules: a change here changes how they read new text.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import regex

from mmreg.data.words import UNSPACED, fold

ENGLISH = "english"
_LETTERS_READ = 1000
_TOKENS_READ = 200
_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{M}}]--{UNSPACED}]+", regex.VERSION1)
_ASCII_WORD = re.compile("[A-Za-z]+")  # finds in ASCII what _WORD does, several times as fast
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HAN = regex.compile(r"\p{Han}")
_LEAST_SHARE_OF_SCRIPT = 0.3  # of a text's words and characters. Less is a name or a quotation
_JAPANESE_WORD = regex.compile(r"[\p{Katakana}ー]{2,}|\p{Han}{3}(?!\p{Han})|\p{Han}{1,2}")
# English words and abbreviations that are function words elsewhere. They are no sign of that language.
_ALSO_ENGLISH = frozenset(
    """ad ai al ale ali ante ben bent bile bin bio bit blend care ce chi ci co col come comment con cos cu dan dare
    den dens die dig din dir do dog door dos dove dr end era est et fa fare fast fine fins flea ga ham han hat hay hem
    hen hep hi hid hint ho hun id ide ie io jest jet ka kim led man may med meg men mere met mig mil min mine mint mit
    mod mon mot na net nil nine non nu ole op os ova pad par pat pendant per plus pod pot pour pre pro ras res sad
    sale sam san sans sea sen sense sig sin sine sir sit sob solo son sub sue ten till tin ton tot tout tut um van var
    vas vi via vie want war will word za""".split()  # noqa: SIM905
)


def _chinese_words(run: str) -> list[str]:
    import rjieba  # loading its dictionary takes 45 MB

    return rjieba.cut(run)


def _japanese_words(run: str) -> list[str]:
    """A word ends where the script changes. Hiragana is mostly endings and particles, and is left out."""
    return _JAPANESE_WORD.findall(run)


_SEGMENTERS = {"chinese": _chinese_words, "japanese": _japanese_words}


@dataclass(frozen=True)
class Language:
    """A language's word lists, spelt out, so that a saved model reads alike in later releases."""

    name: str
    stop_words: frozenset[str]
    negations: frozenset[str]
    non_answers: frozenset[str]

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        return cls(plain["name"], *(frozenset(plain[each.name]) for each in fields(cls)[1:]))

    def as_plain(self) -> dict[str, Any]:
        return {"name": self.name} | {each.name: sorted(getattr(self, each.name)) for each in fields(self)[1:]}

    @cached_property
    def signs(self) -> frozenset[str]:
        """The words that speak for this language."""
        words = {word for word in self.stop_words | self.negations if len(word) > 1 or not word.isascii()}
        return frozenset(words if self.name == ENGLISH else words - _ALSO_ENGLISH)

    @property
    def is_unspaced(self) -> bool:
        return self.name in _SEGMENTERS

    def segment(self, run: str) -> list[str]:
        """The words of a run of characters, in a language that `is_unspaced`."""
        return _SEGMENTERS[self.name](run)


class Judge:
    """Picks among some languages by a text alone. The first of them wins a tie."""

    def __init__(self, languages: Sequence[Language]) -> None:
        self._speaks_for: dict[str, list[int]] = {}
        self._unspaced = {each.name: number for number, each in enumerate(languages) if each.is_unspaced}
        for number, language in enumerate(languages):
            for word in language.signs:
                self._speaks_for.setdefault(word, []).append(number)

    def language_of(self, words: Sequence[str]) -> int:
        if self._unspaced and not (joined := "".join(words)).isascii():
            n_kana = len(_KANA.findall(joined))
            if n_kana + len(_HAN.findall(joined)) >= _LEAST_SHARE_OF_SCRIPT * len(words):
                return self._unspaced.get("japanese" if n_kana else "chinese", min(self._unspaced.values()))
        votes = Counter(number for word in words for number in self._speaks_for.get(word, ()))
        return min(votes, key=lambda number: (-votes[number], number), default=0)


def first_words(chunks: Sequence[str]) -> list[str]:
    """Those by which a text is judged, in lower case. In a script without spaces, they are single characters."""
    text = fold(" ".join(chunks[:_TOKENS_READ])[:_LETTERS_READ])
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)
