"""Reads texts as they were worded, stop words and all, and says what each word can be in a name."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mmreg.data import analyzer
from mmreg.data.stop_words import STOP_WORDS
from mmreg.data.words import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
# A character of a script without spaces, or a word such as "top-up" or "C++", or any other mark but a quote.
_PIECE = regex.compile(
    rf"(?={UNSPACED})\X|{_LETTER}++(?:['\-_.@/]{_LETTER}++)*+(?:\+\+|#)?|[^\p{{Quotation_Mark}}*]", regex.VERSION1
)
# Two digits may end a word, as in "mp3". More, or any of "_.@/", could be an address, a number or a code.
_PLAIN_WORD = regex.compile(r"[\p{L}\p{M}]++(?:['-][\p{L}\p{M}]++)*+(?:\d\d?|\+\+|#)?")
_UNSPACED = regex.compile(UNSPACED, regex.VERSION1)
_FUNCTION_WORDS = frozenset(word for words in STOP_WORDS.values() for word in words.split())
_ENGLISH_FUNCTION_WORDS = frozenset(STOP_WORDS["english"].split())
_UNSPACED_PARTICLE = regex.compile(
    r"[的了是在和与與或也都就而及这這那其之着被把我你他她它们們个個吗嗎呢吧\p{Hiragana}]"
)
_OPENERS = frozenset(["get", "getting", "go", "how", "make", "making", "what", "when", "where", "who", "why"])
_CLOSERS = frozenset(["down", "off", "out", "up"])
_USUAL = 0.7  # of a word's uses inside sentences, for it to be shown with capitals


class Role(IntEnum):
    BREAK = 0
    """No name holds it or reaches across it: punctuation, a number, an address, or a word that the user left out."""
    CONTENT = 1
    LINK = 2
    """A function word, such as "of"."""
    OPENER = 3
    """A function word that may begin a name: "make a call", "not working"."""
    CLOSER = 4
    """A function word that may end a name: "top up"."""


class Wording(NamedTuple):
    """Texts as one run of numbered words. A break stands before each text, and after the last."""

    words: np.ndarray
    """For each place, its word's number."""
    texts: np.ndarray
    """For each place, its text's number."""
    spellings: list[str]
    """For each word, how it is usually written."""
    roles: np.ndarray
    is_unspaced: np.ndarray
    """For each word, whether it is one character of a script without spaces."""
    tokens: list[list[str]]
    """For each word, the tokenizer's stems of it."""

    def spell(self, words: Sequence[int]) -> str:
        parts = [self.spellings[words[0]]]
        for before, word in pairwise(words):
            if not (self.is_unspaced[before] and self.is_unspaced[word]):
                parts.append(" ")
            parts.append(self.spellings[word])
        return "".join(parts)


def read_wording(texts: Sequence[str], rules: analyzer.Analyzer, banned: Collection[str], most_words: int) -> Wording:
    """The first `most_words` of each text. `banned` are words of the vocabulary that no name may hold."""
    reader = analyzer.DocumentReader(replace(rules, lowercase=True))
    pieces_of = cache(_PIECE.findall)
    pieces = ["."]
    lengths = []
    for text in texts:
        chunks = reader.chunks(text)
        found = [] if reader.is_non_answer(chunks) else list(chain.from_iterable(map(pieces_of, chunks[:most_words])))
        kept = found[: 2 * most_words]
        pieces += [*kept, "."]
        lengths.append(len(kept) + 1)
    forms, spelt = pd.factorize(np.array(pieces, object))
    word_of_form, folded = pd.factorize(np.array([rules.fold(form) for form in spelt], object))
    words = word_of_form[forms]

    stem = rules.stemmer()
    banned_stems = {stem(rules.fold(word)) for word in banned}
    readings = [reader.read_chunk(word) for word in folded]
    tokens = [[stem(piece.word) for piece in reading if piece.is_token] for reading in readings]
    roles = np.array([_role(word, reading, rules) for word, reading in zip(folded, readings, strict=True)])
    if banned_stems:
        roles[[not banned_stems.isdisjoint(_parts(stems)) for stems in tokens]] = Role.BREAK
    is_inside = np.append(False, roles[words[:-1]] != Role.BREAK)
    return Wording(
        words=words,
        texts=np.append(0, np.repeat(np.arange(len(texts)), lengths)),
        spellings=_usual_spellings(folded.tolist(), spelt, word_of_form, forms[is_inside]),
        roles=roles,
        is_unspaced=np.array([_UNSPACED.match(word) is not None for word in folded]),
        tokens=tokens,
    )


def _parts(tokens: list[str]) -> Iterator[str]:
    for token in tokens:
        yield token
        yield from token.split("-")


def _role(word: str, reading: Sequence[analyzer.Piece], rules: analyzer.Analyzer) -> Role:
    if not _PLAIN_WORD.fullmatch(word) or not reading:
        return Role.BREAK
    if _UNSPACED.match(word):
        return Role.LINK if _UNSPACED_PARTICLE.match(word) else Role.CONTENT
    roles = {piece.role for piece in reading}
    is_function_word = word in _ENGLISH_FUNCTION_WORDS and word not in rules.keep_words  # even with no stop list
    if word.endswith(("+", "#")) or (analyzer.CONTENT in roles and not is_function_word):
        return Role.CONTENT
    if analyzer.NEGATION in roles or word in _OPENERS:
        return Role.OPENER
    if word in _CLOSERS:
        return Role.CLOSER
    return Role.LINK if all(piece.word in _FUNCTION_WORDS for piece in reading) else Role.BREAK


def _usual_spellings(folded: list[str], spelt: np.ndarray, word_of_form: np.ndarray, forms: np.ndarray) -> list[str]:
    """Lower case, but for words such as "NASA". `forms` leaves out the first words of sentences."""
    spellings = list(folded)
    uses = np.bincount(word_of_form[forms], minlength=len(folded))
    for form, count in Counter(forms.tolist()).items():
        if count >= _USUAL * uses[word_of_form[form]]:
            spellings[word_of_form[form]] = spelt[form]
    return spellings
