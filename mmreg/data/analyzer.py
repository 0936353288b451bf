"""Turns a document into tokens: drops stop words, joins a negation to the next word, and forms bigrams or phrases."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

from Stemmer import Stemmer

from mmreg.data import markup, words
from mmreg.data.own_language import ENGLISH, Judge, Language, first_words
from mmreg.errors import InputError

Document = str | Sequence[str]

# A piece's role. These are plain numbers so that arrays can hold them.
CONTENT = 0
STOP = 1
NEGATION = 2
PUNCTUATION = 3
UNPAIRED = 4  # a token that joins no bigram or phrase, such as "not_good"

# What a negation that is looking for its word does on meeting a piece.
SKIPS = 0
JOINS = 1
GIVES_UP = 2

_WORD_OF_TOKEN = re.compile(r"[^ _]+")  # each word of "not_good" or "battery life"
_AROUND_AN_ANSWER = ' .,;:!?…-–—*"“”()'
_MARKS_AROUND_AN_ANSWER = 2  # "<p>No comment</p>" has become ". No comment ."

# These two sets are part of how saved models read text, so they must not be edited.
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


class Piece(NamedTuple):
    """A word or a punctuation mark, and the role that it plays."""

    role: int
    word: str

    @property
    def is_token(self) -> bool:
        return self.role != STOP and self.role != PUNCTUATION


_role_of = attrgetter("role")


class Reading(NamedTuple):
    """A document's tokens in order, and the stop words that were left out of it."""

    tokens: list[str]
    stop_words: list[str]


@dataclass(frozen=True, kw_only=True)
class Analyzer:
    """A tokenizer's rules, with every word list spelt out and folded to lower case."""

    stop_words: frozenset[str]
    keep_words: frozenset[str]
    negations: frozenset[str]
    dropped_negations: frozenset[str]
    """Negations that the user named as extra stop words. Contractions are still split, and their "not" is dropped."""
    non_answers: frozenset[str]
    """Whole documents that have no words, as `as_answer` gives them."""
    bind_negations: bool
    bigrams: bool
    lowercase: bool
    casing: str
    unspaced_ngram: int
    split: Callable[[str], Iterable[str]] | None
    stem: str | None
    version: int
    phrases: frozenset[str] = frozenset()
    """The runs of words that make one token, as `stemmer` gives them."""
    languages: tuple[Language, ...] = ()
    """Those that fitting found, if any but English. A text also has the word lists of the one that it is in."""
    own_language: Language | None = None
    """Set in the rules for one of the `languages`."""

    @property
    def has_segmenter(self) -> bool:
        """Whether a script without spaces is cut into words. A user who sets `unspaced_ngram` gets those runs."""
        return self.own_language is not None and self.own_language.is_unspaced and self.unspaced_ngram == 2

    def segment(self, run: str) -> list[str]:
        if self.own_language is not None and self.has_segmenter:
            return self.own_language.segment(run)
        return words.overlapping_runs(run, self.unspaced_ngram)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.languages)

    def language_of(self, chunks: Sequence[str]) -> int:
        """A text's place in `languages`, or 0 if there are none."""
        return self.judge.language_of(first_words(chunks)) if self.languages else 0

    @cached_property
    def by_language(self) -> list["Analyzer"]:
        """The rules for the texts in each of `languages`."""
        return [self._for_language(language) for language in self.languages]

    def _for_language(self, language: Language) -> "Analyzer":
        if language.name == ENGLISH:
            return replace(self, languages=())
        stop_words = self.stop_words | language.stop_words
        rules = replace(self, languages=(), own_language=language, stop_words=stop_words)
        if not language.negations:
            return rules
        negations = language.negations - (self.stop_words - self.keep_words)
        return replace(rules, negations=negations, stop_words=stop_words | (self.negations - negations))

    @property
    def fold(self) -> Callable[[str], str]:
        """The function that puts a word in lower case."""
        return words.FOLDS[self.casing]

    @property
    def has_long_phrases(self) -> bool:
        """Whether a phrase can be more than two neighbouring words."""
        return self.version > 1

    @cached_property
    def phrase_starts(self) -> frozenset[str]:
        return frozenset(start for phrase in self.phrases for start in _beginnings(phrase))

    @cached_property
    def most_chunks_in_non_answer(self) -> int:
        return max((len(answer.split()) + _MARKS_AROUND_AN_ANSWER for answer in self.non_answers), default=0)

    @cached_property
    def non_answer_openings(self) -> frozenset[str]:
        return frozenset(as_answer(answer.split()[0]) for answer in self.non_answers) | {""}

    def analyze(self, documents: Iterable[Document]) -> Iterator[Reading]:
        return map(DocumentReader(self).read, documents)

    def stemmer(self) -> Callable[[str], str]:
        """A function from a token to what it shares with its other forms. Each thread needs its own."""
        if self.stem is None:
            return str
        snowball = Stemmer(self.stem)

        def stem_word(match: re.Match[str]) -> str:
            word = match[0]
            folded = self.fold(word)
            if folded in self.keep_words or self.is_negation(folded):
                return word
            return snowball.stemWord(word)

        return cache(lambda token: _WORD_OF_TOKEN.sub(stem_word, token))

    def negation_of(self, token: str) -> str | None:
        """The "not" of both "not" and "not_good"; None for a token that isn't negated."""
        head = token.partition("_")[0]
        folded = self.fold(head)
        return head if any(rules.is_negation(folded) for rules in self.by_language or [self]) else None

    def skipped_by_negations(self) -> frozenset[str]:
        """The words that may stand between a negation and the word that it is joined to."""
        return ((self.stop_words - self.keep_words) | _MODIFIERS) - _NEW_CLAUSE - self.negations

    def is_bigram(self, token: str) -> bool:
        return self.bigrams and " " in token

    def is_negation(self, folded: str) -> bool:
        if folded in self.dropped_negations:
            return False
        return folded in self.negations or (folded.endswith("n't") and "not" in self.negations)


class DocumentReader:
    """Applies the rules to one document at a time. It examines each spelling once, which is most of its speed.

    A *chunk* is a stretch of text between spaces. Each thread needs its own reader.
    """

    def __init__(self, rules: Analyzer) -> None:
        self._rules = rules
        self._fold = rules.fold
        self._stem = rules.stemmer()
        self._without_markup = markup.visible_text if rules.version > 1 else markup.without_simple_tags
        self._most_chunks_in_non_answer = rules.most_chunks_in_non_answer
        self._non_answer_openings = rules.non_answer_openings
        self._may_open_non_answer = cache(self._opens_non_answer)
        self._phrase_starts = rules.phrase_starts
        self._piece_of_word = cache(self._read_word)
        self._piece_of_token = cache(self._read_token)
        self._pieces_of_chunk = cache(self.read_chunk)
        self._by_language = list(map(DocumentReader, rules.by_language))

    def read(self, document: Document) -> Reading:
        pieces = self.pieces(document)
        if self._rules.phrases:
            pieces = self._join_phrases(pieces)
        if self._rules.bigrams:
            pieces = _add_bigrams(pieces)
        tokens = []
        stop_words = []
        for piece in pieces:
            if piece.role == STOP:
                stop_words.append(piece.word)
            elif piece.role != PUNCTUATION:
                tokens.append(piece.word)
        return Reading(tokens, stop_words)

    def pieces(self, document: Document) -> list[Piece]:
        """The document's words and punctuation, with each negation joined to its word."""
        if not isinstance(document, str):
            chunks = document
        elif self._rules.split is not None:
            chunks = document.split()
        else:
            chunks = self.chunks(document)
        reader = self._by_language[self._rules.language_of(chunks)] if self._by_language else self
        return reader._pieces(document, chunks)

    def _pieces(self, document: Document, chunks: Sequence[str]) -> list[Piece]:
        if not isinstance(document, str):
            pieces = list(map(self._piece_of_token, document))
        elif self._rules.split is not None:
            pieces = list(map(self._piece_of_token, self._split_by_user(self._rules.split, document)))
        else:
            pieces = list(chain.from_iterable(map(self._pieces_of_chunk, chunks)))
        if self.is_non_answer(chunks):
            return [Piece(STOP, word) for role, word in pieces if role != PUNCTUATION]
        if self._rules.bind_negations and NEGATION in map(_role_of, pieces):
            return _bind_negations(pieces)
        return pieces

    def chunks(self, text: str) -> list[str]:
        if "<" in text or "&" in text or "\x1b" in text:
            text = self._without_markup(text)
        return words.clean(text).split()

    def is_non_answer(self, chunks: Sequence[str]) -> bool:
        if not 0 < len(chunks) <= self._most_chunks_in_non_answer or not self._may_open_non_answer(chunks[0]):
            return False
        return as_answer(self._fold(" ".join(chunks))) in self._rules.non_answers

    def read_chunk(self, chunk: str) -> tuple[Piece, ...]:
        if self._rules.lowercase:
            chunk = self._fold(chunk)
        found = words.cut(chunk, self._rules.segment, english="not" in self._rules.negations)
        if self._rules.casing == "turkish":  # a name's endings follow an apostrophe: "İstanbul'da"
            found = [word.partition("'")[0] for word in found]
        return tuple(map(self._piece_of_word, found))

    def _opens_non_answer(self, chunk: str) -> bool:
        """A quick test that most documents fail. A mark alone passes it."""
        first_word = self._fold(chunk).partition(" ")[0]
        return as_answer(first_word) in self._non_answer_openings

    def _split_by_user(self, split: Callable[[str], Iterable[str]], text: str) -> list[str]:
        result = split(text) if text else []
        tokens = as_strings(result)
        if tokens is None:
            raise InputError(f"split must return a list of strings, but it returned {result!r:.60}.")
        return [self._fold(token) for token in tokens] if self._rules.lowercase else tokens

    def _read_word(self, word: str) -> Piece:
        """A word cut from a text. Unlike a token of the user's own, it is dropped if it is a number or a letter."""
        piece = self._read_token(word)
        if piece.role == CONTENT and words.is_number_or_letter(word) and self._fold(word) not in self._rules.keep_words:
            return Piece(STOP, word)
        return piece

    def _read_token(self, token: str) -> Piece:
        folded = self._fold(token)
        if self._rules.is_negation(folded):
            role = NEGATION
        elif folded in self._rules.keep_words:
            role = CONTENT
        elif words.is_punctuation(token):
            role = PUNCTUATION
        elif folded in self._rules.stop_words:
            role = STOP
        else:
            role = CONTENT
        return Piece(role, str(token))

    def _join_phrases(self, pieces: list[Piece]) -> list[Piece]:
        """From the left, the longest phrase that starts at a word replaces its words."""
        joined = []
        end = 0
        for start, piece in enumerate(pieces):
            if start < end:
                continue
            if piece.role == CONTENT and self._stem(piece.word) in self._phrase_starts:
                end = self._end_of_phrase(pieces, start)
                piece = Piece(CONTENT, " ".join(word for _, word in pieces[start:end]))
            joined.append(piece)
        return joined

    def _end_of_phrase(self, pieces: list[Piece], start: int) -> int:
        """Where the longest phrase from `start` ends, or else that one word."""
        end = start + 1
        stems = self._stem(pieces[start].word)
        for place in range(start + 1, len(pieces)):
            role, word = pieces[place]
            if role != CONTENT and role != STOP:
                break
            stems += f" {self._stem(word)}"
            if role == CONTENT and stems in self._rules.phrases:
                end = place + 1
            if stems not in self._phrase_starts or not self._rules.has_long_phrases:
                break
        return end


def _beginnings(phrase: str) -> Iterator[str]:
    """For "cost of living", "cost" and "cost of"."""
    return accumulate(phrase.split(" ")[:-1], lambda beginning, word: f"{beginning} {word}")


def as_answer(folded: str) -> str:
    """The form in which a whole document, in lower case, is compared with the non-answers."""
    return folded.replace("'", "").strip(_AROUND_AN_ANSWER)


def _bind_negations(pieces: list[Piece]) -> list[Piece]:
    bound = []
    waiting = None  # the negation that is looking for its word
    for piece in pieces:
        if waiting is not None:
            reach = reach_of_negation(piece)
            if reach == GIVES_UP:
                bound.append(waiting)
                waiting = None
            elif reach == JOINS:
                piece = Piece(UNPAIRED, f"{waiting.word}_{piece.word}")
                waiting = None
            elif piece.role == CONTENT:
                piece = Piece(UNPAIRED, piece.word)
        if piece.role == NEGATION:
            waiting = piece
        else:
            bound.append(piece)
    if waiting is not None:
        bound.append(waiting)
    return bound


def _add_bigrams(pieces: list[Piece]) -> list[Piece]:
    with_bigrams = []
    previous = None
    for piece in pieces:
        with_bigrams.append(piece)
        if previous is not None and piece.role == CONTENT:
            with_bigrams.append(Piece(UNPAIRED, f"{previous} {piece.word}"))
        previous = piece.word if piece.role == CONTENT else None
    return with_bigrams


def reach_of_negation(piece: Piece) -> int:
    """What a negation that is looking for its word does on meeting this piece."""
    word = piece.word.lower()
    if piece.role in (NEGATION, PUNCTUATION) or word in _NEW_CLAUSE:
        return GIVES_UP
    if piece.role == STOP or word in _MODIFIERS:
        return SKIPS
    return JOINS


def as_strings(value: object) -> list[str] | None:
    """The items of a list or other collection of strings. None for anything else, a lone string included."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return None
    items = list(value)
    return items if all(isinstance(item, str) for item in items) else None
