"""Finds the words of a vocabulary that a user means by a word, a phrase or a pattern."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

from mmreg.data.analyzer import Analyzer, DocumentReader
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
        for spelling in (typed, self._fold(typed)):
            if spelling in self._columns:
                return [self._columns[spelling]]
        found = self._match_pattern(typed) if "*" in typed else self._read_as_text(typed)
        return list(dict.fromkeys(found))

    def is_no_answer(self, text: str) -> bool:
        """Whether a document is blank, is only marks, or is a non-answer such as "N/A"."""
        if not isinstance(text, str) or not any(map(str.isalnum, text)):
            return True
        reader = DocumentReader(self._rules_of_documents)
        return reader.is_non_answer(reader.chunks(text))

    @cached_property
    def _rules_of_documents(self) -> Analyzer:
        return (self.tokenizer or Tokenizer()).fitted_analyzer()

    def _read_as_text(self, typed: str) -> list[int]:
        if self._analyzer is None:
            tokens = fold(typed).split()
        else:
            [reading] = self._analyzer.analyze([typed])
            tokens = reading.tokens
        stems = map(self._stem, tokens)
        return [self._column_of_stem[stem] for stem in stems if stem in self._column_of_stem]

    def _match_pattern(self, pattern: str) -> list[int]:
        """The words that the whole pattern matches, or failing any, those that its parts match."""
        if not pattern.strip("* "):
            return []
        literals = re.split(r"\*+", self._fold(pattern))
        expression = re.compile(".*".join(map(re.escape, literals)))
        found = [column for word, column in self._columns.items() if expression.fullmatch(self._fold(word))]
        parts = pattern.split()
        if found or len(parts) == 1:
            return found
        return [column for part in parts for column in self(part)]

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.vocabulary)}

    @cached_property
    def _analyzer(self) -> Analyzer | None:
        """A user who types "no comment" means those words, so here nothing is a non-answer."""
        if self.tokenizer is None:
            return None
        return replace(self.tokenizer.fitted_analyzer(), non_answers=frozenset())

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        return self._analyzer.fold if self._analyzer else fold

    @cached_property
    def _stem(self) -> Callable[[str], str]:
        return self._analyzer.stemmer() if self._analyzer else str

    @cached_property
    def _column_of_stem(self) -> dict[str, int]:
        return {self._stem(word): column for word, column in self._columns.items()}
