"""Turns a document into tokens: drops stop words, joins a negation to the next word, and forms bigrams or phrases."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from Stemmer import Stemmer

from mmreg.data import words
from mmreg.errors import InputError

Document = str | Sequence[str]

_CONTENT, _STOP, _NEGATION, _PUNCTUATION = range(4)
_Piece = tuple[int, str]
_PART = re.compile(r"[^ _]+")  # each word of "not_good" or "battery life"

# These two sets are part of how saved models read text, so unlike the stop lists they must not be edited.
# A negation isn't joined to a word beyond one of these: "not for me but great", "not only cheap".
_NEW_CLAUSE = frozenset(
    """although and because but however if just only since though unless until when which while
    aber nur sondern und weil et mais parce seulement pero porque sino solo y ma perché mas só
    alleen maar omdat а но потому только""".split()  # noqa: SIM905
)
# A negation skips these, even if they aren't stop words: "not a very good", "not particularly good".
_MODIFIERS = frozenset(
    """a all an any as at be been completely entirely especially even exactly longer nearly necessarily overly
    particularly quite really so super terribly that the too totally very""".split()  # noqa: SIM905
)


@dataclass(frozen=True, kw_only=True)
class Analyzer:
    """A tokenizer's rules, with every word list spelt out and folded to lower case."""

    stop_words: frozenset[str]
    keep_words: frozenset[str]
    negations: frozenset[str]
    dropped_negations: frozenset[str] = frozenset()
    """Those that the user named as extra stop words. Contractions are still split, and their "not" is dropped."""
    bind_negations: bool
    bigrams: bool
    lowercase: bool
    unspaced_ngram: int
    split: Callable[[str], Iterable[str]] | None
    stem: str | None = None
    phrases: frozenset[str] = frozenset()
    """The pairs of words that make one token, as `stemmer` gives them."""

    def analyze(self, documents: Iterable[Document]) -> Iterable[tuple[list[str], list[str]]]:
        """Each document's tokens, and the stop words that were left out of them."""
        # Each distinct spelling is examined once, which is most of the speed.
        read_word, read_token = cache(self._read_word), cache(self._read_token)
        read_chunk = cache(lambda chunk: tuple(map(read_word, self._cut(chunk))))
        stem = self.stemmer()
        for document in documents:
            if not isinstance(document, str):
                yield self._join(map(read_token, document), stem)
            elif self.split is not None:
                yield self._join(map(read_token, self._split_by_user(self.split, document)), stem)
            else:
                yield self._join(chain.from_iterable(map(read_chunk, words.clean(document).split())), stem)

    def stemmer(self) -> Callable[[str], str]:
        """A function from a token to what it shares with its other forms. Each thread needs its own."""
        if self.stem is None:
            return str
        snowball = Stemmer(self.stem)

        def stem_word(part: re.Match[str]) -> str:
            word = words.fold(part[0])
            return part[0] if word in self.keep_words or self._is_negation(word) else snowball.stemWord(part[0])

        return cache(lambda token: _PART.sub(stem_word, token))

    def negation_of(self, token: str) -> str | None:
        """The "not" of both "not" and "not_good"; None for a token that isn't negated."""
        head = token.partition("_")[0]
        return head if self._is_negation(words.fold(head)) else None

    def is_bigram(self, token: str) -> bool:
        return self.bigrams and " " in token

    def _is_negation(self, folded: str) -> bool:
        if folded in self.dropped_negations:
            return False
        return folded in self.negations or (folded.endswith("n't") and "not" in self.negations)

    def _split_by_user(self, split: Callable[[str], Iterable[str]], text: str) -> list[str]:
        result = split(text) if text else []
        tokens = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
        if tokens is None or not all(isinstance(token, str) for token in tokens):
            raise InputError(f"split must return a list of strings, but it returned {result!r:.60}.")
        return [words.fold(token) for token in tokens] if self.lowercase else tokens

    def _cut(self, chunk: str) -> list[str]:
        chunk = words.fold(chunk) if self.lowercase else chunk
        return words.cut(chunk, self.unspaced_ngram, english="not" in self.negations)

    def _read_word(self, word: str) -> _Piece:
        piece = self._read_token(word)
        if piece[0] == _CONTENT and words.is_number_or_letter(word) and words.fold(word) not in self.keep_words:
            return _STOP, word
        return piece

    def _read_token(self, token: str) -> _Piece:
        folded = words.fold(token)
        if self._is_negation(folded):
            role = _NEGATION
        elif folded in self.keep_words:
            role = _CONTENT
        elif words.is_punctuation(token):
            role = _PUNCTUATION
        else:
            role = _STOP if folded in self.stop_words else _CONTENT
        return role, str(token)

    def _join(self, pieces: Iterable[_Piece], stem: Callable[[str], str]) -> tuple[list[str], list[str]]:
        tokens: list[str] = []
        stopped: list[str] = []
        negation = previous = ""
        phrases = self.phrases
        for role, word in pieces:
            if negation:
                if role >= _NEGATION or word.lower() in _NEW_CLAUSE:
                    tokens.append(negation)
                    negation = ""
                elif role == _CONTENT:
                    if word.lower() not in _MODIFIERS:
                        word, negation = f"{negation}_{word}", ""
                    tokens.append(word)
                    continue
            if role == _CONTENT:
                if phrases and previous and f"{stem(previous)} {stem(word)}" in phrases:
                    tokens[-1], previous = f"{previous} {word}", ""
                    continue
                tokens.append(word)
                if previous and self.bigrams:
                    tokens.append(f"{previous} {word}")
                previous = word
                continue
            previous = ""
            if role == _STOP:
                stopped.append(word)
            elif role == _NEGATION and self.bind_negations:
                negation = word
            elif role == _NEGATION:
                tokens.append(word)
        if negation:
            tokens.append(negation)
        return tokens, stopped
