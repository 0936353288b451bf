"""Reads texts as they were worded, stop words and all, and says what each word can be in a name."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mmreg.data import analyzer
from mmreg.data.stop_words import STOP_WORDS
from mmreg.data.words import UNSPACED, overlapping_runs

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
# A run of a script without spaces, or a word such as "top-up" or "C++", or any other mark but a quote.
_PIECE = regex.compile(
    rf"{UNSPACED}++|{_LETTER}++(?:['\-_.@/]{_LETTER}++)*+(?:\+\+|#)?|[^\p{{Quotation_Mark}}*]", regex.VERSION1
)
# Two digits may end a word, as in "mp3". More, or any of "_.@/", could be an address, a number or a code.
_PLAIN_WORD = regex.compile(r"[\p{L}\p{M}]++(?:['-][\p{L}\p{M}]++)*+(?:\d\d?|\+\+|#)?")
_UNSPACED = regex.compile(UNSPACED, regex.VERSION1)
_FUNCTION_WORDS = frozenset(word for words in STOP_WORDS.values() for word in words.split())
_ENGLISH_FUNCTION_WORDS = frozenset(STOP_WORDS["english"].split())
_UNSPACED_PARTICLE = regex.compile(r"[的了是在和与與或也都就而及这這那其之着被把我你他她它们們个個吗嗎呢吧]")
_HIRAGANA = regex.compile(r"(\p{Hiragana}+)")
_OPENERS = frozenset(["get", "getting", "go", "make", "making"])
_CLOSERS = frozenset(["down", "off", "out", "up"])
_QUESTION_WORDS = frozenset(["how", "what", "what's", "when", "where", "who", "why"])
# What a headline leaves out: "my PIN has been blocked" says no more than "PIN blocked".
_PADDING = frozenset(
    "a an any are be been being got had has have is more my our some still that the this was were your".split()  # noqa: SIM905
)
# Content words with which people ask or opine, whatever the subject.
_FILLER = frozenset(
    """able advance anymore anyways appreciate appreciated ask believe bit definitely explain find give given guess
    happen happened happening help include includes including instead keep keeps know like little look looking looks
    mean need needed needs ok okay people please possible put question right saw saying see seen show sure take tell
    thank thanks think thought told tried try trying use used using want wanted way well wondering""".split()  # noqa: SIM905
)
_USUAL = 0.7  # of a word's uses inside sentences, for it to be shown with capitals


class Role(IntEnum):
    BREAK = 0
    """No name holds it or reaches across it: punctuation, a number, an address, or a word that the user left out."""
    CONTENT = 1
    LINK = 2
    """A function word, such as "of"."""
    OPENER = 3
    """A function word that may begin a name: "make a call"."""
    CLOSER = 4
    """A function word that may end a name: "top up"."""
    QUESTION = 5
    """A word that begins a question: "how old are you"."""
    NEGATION = 6


class Wording(NamedTuple):
    """Texts as one run of numbered words. A break stands before each text, and after the last."""

    words: np.ndarray
    """For each place, its word's number."""
    texts: np.ndarray
    """For each place, its text's number."""
    spellings: list[str]
    """For each word, how it is usually written."""
    roles: np.ndarray
    languages: np.ndarray
    """For each word, its language's place among the tokenizer's."""
    is_unspaced: np.ndarray
    """For each word, whether its script has no spaces."""
    is_character: np.ndarray
    """For each word, whether it is only a character, of such a script that the tokenizer can't cut into words."""
    is_padding: np.ndarray
    """For each word, whether a name may leave it out of a phrase, as a headline would: "the", "my", "is"."""
    is_filler: np.ndarray
    """For each word, whether it says little of any subject: "please", "need", "think"."""
    is_negated: np.ndarray
    """For each word, whether it follows a negation. The "soft" of "not very soft" is another word than "soft"."""
    tokens: list[list[str]]
    """For each word, the tokenizer's stems of it."""

    def without_padding(self) -> "Wording":
        is_kept = ~self.is_padding[self.words]
        return self._replace(words=self.words[is_kept], texts=self.texts[is_kept])

    def spell(self, words: Sequence[int]) -> str:
        parts = [self.spellings[words[0]]]
        for before, word in pairwise(words):
            if not (self.is_unspaced[before] and self.is_unspaced[word]):
                parts.append(" ")
            parts.append(self.spellings[word])
        return "".join(parts)


def read_wording(texts: Sequence[str], rules: analyzer.Analyzer, banned: Collection[str], most_words: int) -> Wording:
    """The first `most_words` of each text. `banned` are words of the vocabulary that no name may hold.

    A spelling is a different word in each language, as "die" is in English and in German.
    """
    rules = replace(rules, lowercase=True)
    by_language = rules.by_language or [rules]
    pieces, text_of_place, language_of_text = _pieces(texts, rules, most_words)
    forms, spelt = pd.factorize(np.array(pieces, object))
    fold_of_form, folds = pd.factorize(np.array([rules.fold(form) for form in spelt], object))
    words, codes = pd.factorize(fold_of_form[forms] * len(by_language) + language_of_text[text_of_place])
    folded = folds[codes // len(by_language)].tolist()
    languages = codes % len(by_language)

    stem = rules.stemmer()
    banned_stems = {stem(rules.fold(word)) for word in banned}
    readers = list(map(analyzer.DocumentReader, by_language))
    roles = np.zeros(len(folded), int)
    tokens = []
    for number, (word, language) in enumerate(zip(folded, languages.tolist(), strict=True)):
        reading = readers[language].read_chunk(word)
        tokens.append([stem(piece.word) for piece in reading if piece.is_token])
        if banned_stems.isdisjoint(_parts(tokens[-1])):
            roles[number] = _role(word, reading, by_language[language])
    is_inside = np.append(False, roles[words[:-1]] != Role.BREAK)
    spellings = _usual_spellings(folded, spelt, words[is_inside], forms[is_inside])
    words, codes = pd.factorize(2 * words + _is_negated(folded, roles, words))
    plain, is_negated = np.divmod(codes, 2)
    roles = roles[plain]
    languages = languages[plain]
    folded = [folded[word] for word in plain]
    is_unspaced = np.array([_UNSPACED.match(word) is not None for word in folded])
    has_segmenter = np.array([each.has_segmenter for each in by_language])
    is_english = np.array([each.own_language is None for each in by_language])[languages]
    return Wording(
        words=words,
        texts=text_of_place,
        spellings=[spellings[word] for word in plain],
        roles=roles,
        languages=languages,
        is_unspaced=is_unspaced,
        is_character=is_unspaced & ~has_segmenter[languages],
        is_padding=np.array([word in _PADDING for word in folded]) & (roles == Role.LINK) & is_english,
        is_filler=np.array([word in _FILLER and word not in rules.keep_words for word in folded]) & is_english,
        is_negated=is_negated > 0,
        tokens=[tokens[word] for word in plain],
    )


def _is_negated(folded: list[str], roles: np.ndarray, words: np.ndarray) -> np.ndarray:
    """For each place, whether it has a content word after a negation, with only words such as "very" between."""
    reaches = np.array([analyzer.reach_of_negation(analyzer.Piece(analyzer.CONTENT, word)) for word in folded])
    places = np.flatnonzero(reaches[words] != analyzer.SKIPS)
    in_turn = roles[words[places]]
    is_negated = np.zeros(len(words), bool)
    is_negated[places[1:]] = (in_turn[:-1] == Role.NEGATION) & (in_turn[1:] == Role.CONTENT)
    return is_negated


def _pieces(
    texts: Sequence[str], rules: analyzer.Analyzer, most_words: int
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """All the texts' words and marks, the text of each, and each text's language."""
    reader = analyzer.DocumentReader(rules)
    cutters = [cache(partial(_cut, each)) for each in rules.by_language or [rules]]
    pieces = ["."]
    lengths = []
    languages = []
    for text in texts:
        chunks = reader.chunks(text)
        languages.append(rules.language_of(chunks))
        read = [] if reader.is_non_answer(chunks) else chunks[:most_words]
        found = list(islice(chain.from_iterable(map(cutters[languages[-1]], read)), 2 * most_words))
        pieces += [*found, "."]
        lengths.append(len(found) + 1)
    return pieces, np.append(0, np.repeat(np.arange(len(texts)), lengths)), np.array(languages)


def _cut(rules: analyzer.Analyzer, chunk: str) -> list[str]:
    pieces = []
    for piece in _PIECE.findall(chunk):
        if piece.isascii() or not _UNSPACED.match(piece):
            pieces.append(piece)
        elif rules.has_segmenter:
            for part in _HIRAGANA.split(piece):
                pieces += [part] if _HIRAGANA.match(part) else rules.segment(part)
        else:
            pieces += overlapping_runs(piece, 1)
    return pieces


def _parts(tokens: list[str]) -> Iterator[str]:
    for token in tokens:
        yield token
        yield from token.split("-")


def _role(word: str, reading: Sequence[analyzer.Piece], rules: analyzer.Analyzer) -> Role:
    if _HIRAGANA.match(word):
        return Role.LINK
    if not _PLAIN_WORD.fullmatch(word) or not reading:
        return Role.BREAK
    if _UNSPACED.match(word) and not rules.has_segmenter:
        return Role.LINK if _UNSPACED_PARTICLE.match(word) else Role.CONTENT
    roles = {piece.role for piece in reading}
    is_function_word = word in _ENGLISH_FUNCTION_WORDS and word not in rules.keep_words  # even with no stop list
    if word.endswith(("+", "#")) or (analyzer.CONTENT in roles and not is_function_word):
        return Role.CONTENT
    if analyzer.NEGATION in roles:
        return Role.NEGATION
    if word in _OPENERS:
        return Role.OPENER
    if word in _CLOSERS:
        return Role.CLOSER
    if word in _QUESTION_WORDS:
        return Role.QUESTION
    own = frozenset() if rules.own_language is None else rules.own_language.stop_words
    return Role.LINK if all(piece.word in _FUNCTION_WORDS or piece.word in own for piece in reading) else Role.BREAK


def _usual_spellings(folded: list[str], spelt: np.ndarray, words: np.ndarray, forms: np.ndarray) -> list[str]:
    """Lower case, but for words such as "NASA". `words` and their `forms` leave out the first words of sentences."""
    spellings = list(folded)
    uses = np.bincount(words, minlength=len(folded)).tolist()
    for (word, form), count in Counter(zip(words.tolist(), forms.tolist(), strict=True)).items():
        if count >= _USUAL * uses[word]:
            spellings[word] = spelt[form]
    return spellings
