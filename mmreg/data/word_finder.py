"""Finds the words of a vocabulary that a user means by a word, a phrase or a pattern."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from mmreg.data.tokenizer import Tokenizer
from mmreg.data.words import fold


@dataclass
class WordFinder:
    """Called with what the user typed, it gives the positions of the words that match, if any.

    A word of the vocabulary matches itself, and * stands for any characters. Anything else is read as the documents
    were, so a phrase that isn't in the vocabulary matches each of its words.
    """

    vocabulary: Collection[str]
    tokenizer: Tokenizer | None

    def __call__(self, typed: str) -> list[int]:
        for spelling in (typed, fold(typed)):
            if spelling in self._columns:
                return [self._columns[spelling]]
        if "*" not in typed:
            tokens = self.tokenizer.tokens(typed) if self.tokenizer else fold(typed).split()
            found = [self._stems[stem] for stem in map(self._stem, tokens) if stem in self._stems]
        elif not (found := self._like(typed)) and len(parts := typed.split()) > 1:
            found = [column for part in parts for column in self(part)]
        return list(dict.fromkeys(found))

    def _like(self, pattern: str) -> list[int]:
        if not pattern.strip("* "):
            return []
        matches = re.compile(".*".join(map(re.escape, re.split(r"\*+", fold(pattern))))).fullmatch
        return [column for word, column in self._columns.items() if matches(fold(word))]

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.vocabulary)}

    @cached_property
    def _stem(self) -> Callable[[str], str]:
        return self.tokenizer.analyzer().stemmer() if self.tokenizer else str

    @cached_property
    def _stems(self) -> dict[str, int]:
        return {self._stem(word): column for word, column in self._columns.items()}
