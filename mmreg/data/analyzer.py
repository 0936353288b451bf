"""Turns a document into tokens: drops stop words, joins a negation to the next word, and forms bigrams or phrases."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, islice
from typing import Any

import numpy as np
from Stemmer import Stemmer

from mmreg.data import words
from mmreg.errors import InputError

Document = str | Sequence[str]

_CONTENT, _STOP, _NEGATION, _PUNCTUATION = range(4)
_SKIPS, _JOINS, _GIVES_UP = range(3)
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
        return BulkAnalyzer(self).one_by_one(documents)

    def stemmer(self) -> Callable[[str], str]:
        """A function from a token to what it shares with its other forms. Each thread needs its own."""
        if self.stem is None:
            return str
        snowball = Stemmer(self.stem)

        def stem_word(part: re.Match[str]) -> str:
            word = words.fold(part[0])
            return part[0] if word in self.keep_words or self.is_negation(word) else snowball.stemWord(part[0])

        return cache(lambda token: _PART.sub(stem_word, token))

    def negation_of(self, token: str) -> str | None:
        """The "not" of both "not" and "not_good"; None for a token that isn't negated."""
        head = token.partition("_")[0]
        return head if self.is_negation(words.fold(head)) else None

    def is_bigram(self, token: str) -> bool:
        return self.bigrams and " " in token

    def is_negation(self, folded: str) -> bool:
        if folded in self.dropped_negations:
            return False
        return folded in self.negations or (folded.endswith("n't") and "not" in self.negations)


class BulkAnalyzer:
    """Applies the rules to many documents. Each distinct spelling is examined once, which is most of the speed."""

    def __init__(self, rules: Analyzer) -> None:
        self._rules = rules
        self._stem = rules.stemmer()
        self._word = cache(self._read_word)
        self._token = cache(self._read_token)
        self._chunk = cache(lambda chunk: tuple(map(self._word, self._cut(chunk))))
        self.words: list[str] = []
        """What the numbers that `analyze` gives stand for."""
        self._number_of_chunk: dict[str, int] = defaultdict(count().__next__)
        self._number_of_piece: dict[_Piece, int] = {}
        self._roles = array("b")
        self._reach = array("b")
        # A chunk's pieces end where the next one's start.
        self._pieces = array("i")
        self._ends = array("q", [0])

    def one_by_one(self, documents: Iterable[Document]) -> Iterator[tuple[list[str], list[str]]]:
        """Each document's tokens in order, and the stop words that were left out of them."""
        for document in documents:
            if not isinstance(document, str):
                yield self._join(map(self._token, document))
            elif self._rules.split is not None:
                yield self._join(map(self._token, self._split_by_user(self._rules.split, document)))
            else:
                yield self._join(chain.from_iterable(map(self._chunk, words.clean(document).split())))

    def reads(self, documents: Sequence[Any]) -> bool:
        """Whether `analyze` can take these. It forms no pairs of words."""
        is_plain = not (self._rules.bigrams or self._rules.phrases or self._rules.split)
        return is_plain and all(isinstance(document, str) for document in documents)

    def analyze(self, texts: Sequence[Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        """What `one_by_one` gives, by array operations: (rows, numbers) of the tokens, and of the stop words."""
        rows, pieces = self._pieces_of(texts)
        roles = np.array(self._roles)[pieces]
        is_token = (roles == _CONTENT) | (roles == _NEGATION)
        if self._rules.bind_negations:
            reach = np.array(self._reach)[pieces]
            stops = np.flatnonzero(reach != _SKIPS)
            heads, tails = (each[roles[stops[:-1]] == _NEGATION] for each in (stops[:-1], stops[1:]))
            heads, tails = (each[(reach[tails] == _JOINS) & (rows[heads] == rows[tails])] for each in (heads, tails))
            pairs = zip(pieces[heads].tolist(), pieces[tails].tolist(), strict=True)
            pieces[tails] = [self._number((_CONTENT, f"{self.words[one]}_{self.words[two]}")) for one, two in pairs]
            is_token[heads] = False
        return [(rows[chosen], pieces[chosen]) for chosen in (is_token, roles == _STOP)]

    def _pieces_of(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The row and the number of every word and punctuation mark."""
        split = [words.clean(text).split() for text in texts]
        chunks = np.fromiter(map(self._number_of_chunk.__getitem__, chain.from_iterable(split)), np.int32)
        n_new = len(self._number_of_chunk) + 1 - len(self._ends)
        for chunk in list(islice(reversed(self._number_of_chunk), n_new))[::-1]:
            self._pieces.extend([self._number(self._word(word)) for word in self._cut(chunk)])
            self._ends.append(len(self._pieces))
        ends = np.frombuffer(self._ends, np.int64)
        sizes = ends[chunks + 1] - ends[chunks]
        places = np.repeat(ends[chunks + 1] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(each) for each in split])
        return np.repeat(rows, sizes), np.frombuffer(self._pieces, np.int32)[places]

    def _number(self, piece: _Piece) -> int:
        if piece not in self._number_of_piece:
            self._number_of_piece[piece] = len(self.words)
            self._roles.append(piece[0])
            self._reach.append(_reach_of_negation(*piece))
            self.words.append(piece[1])
        return self._number_of_piece[piece]

    def _split_by_user(self, split: Callable[[str], Iterable[str]], text: str) -> list[str]:
        result = split(text) if text else []
        tokens = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else None
        if tokens is None or not all(isinstance(token, str) for token in tokens):
            raise InputError(f"split must return a list of strings, but it returned {result!r:.60}.")
        return [words.fold(token) for token in tokens] if self._rules.lowercase else tokens

    def _cut(self, chunk: str) -> list[str]:
        chunk = words.fold(chunk) if self._rules.lowercase else chunk
        return words.cut(chunk, self._rules.unspaced_ngram, english="not" in self._rules.negations)

    def _read_word(self, word: str) -> _Piece:
        piece = self._read_token(word)
        if piece[0] == _CONTENT and words.is_number_or_letter(word) and words.fold(word) not in self._rules.keep_words:
            return _STOP, word
        return piece

    def _read_token(self, token: str) -> _Piece:
        folded = words.fold(token)
        if self._rules.is_negation(folded):
            role = _NEGATION
        elif folded in self._rules.keep_words:
            role = _CONTENT
        elif words.is_punctuation(token):
            role = _PUNCTUATION
        else:
            role = _STOP if folded in self._rules.stop_words else _CONTENT
        return role, str(token)

    def _join(self, pieces: Iterable[_Piece]) -> tuple[list[str], list[str]]:
        tokens: list[str] = []
        stopped: list[str] = []
        negation = previous = ""
        phrases = self._rules.phrases
        stem = self._stem
        bigrams = self._rules.bigrams
        for role, word in pieces:
            if negation:
                if (reach := _reach_of_negation(role, word)) == _GIVES_UP:
                    tokens.append(negation)
                    negation = ""
                elif role == _CONTENT:
                    if reach == _JOINS:
                        word = f"{negation}_{word}"
                        negation = ""
                    tokens.append(word)
                    continue
            if role == _CONTENT:
                if phrases and previous and f"{stem(previous)} {stem(word)}" in phrases:
                    tokens[-1] = f"{previous} {word}"
                    previous = ""
                    continue
                tokens.append(word)
                if previous and bigrams:
                    tokens.append(f"{previous} {word}")
                previous = word
                continue
            previous = ""
            if role == _STOP:
                stopped.append(word)
            elif role == _NEGATION and self._rules.bind_negations:
                negation = word
            elif role == _NEGATION:
                tokens.append(word)
        if negation:
            tokens.append(negation)
        return tokens, stopped


def _reach_of_negation(role: int, word: str) -> int:
    """What a negation that is looking for its word does on meeting this one."""
    if role >= _NEGATION or word.lower() in _NEW_CLAUSE:
        return _GIVES_UP
    return _JOINS if role == _CONTENT and word.lower() not in _MODIFIERS else _SKIPS
