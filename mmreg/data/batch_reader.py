"""Finds the tokens that `DocumentReader` does, for many texts at once and by array operations, which is faster."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, islice
from typing import NamedTuple, TypeGuard

import numpy as np

from mmreg.data.analyzer import (
    CONTENT,
    JOINS,
    NEGATION,
    PUNCTUATION,
    SKIPS,
    STOP,
    Analyzer,
    Document,
    DocumentReader,
    Piece,
    reach_of_negation,
)


class Occurrences(NamedTuple):
    """Pieces of a batch, in reading order: the row of each one's text, and its position in `BatchReader.words`."""

    rows: np.ndarray
    numbers: np.ndarray

    def where(self, chosen: np.ndarray) -> "Occurrences":
        return Occurrences(self.rows[chosen], self.numbers[chosen])


class BatchReader:
    """Numbers each distinct chunk and piece when it is first met, and from then on works with the numbers."""

    def __init__(self, rules: Analyzer) -> None:
        self._rules = rules
        self._reader = DocumentReader(rules)
        self._number_of_chunk: dict[str, int] = defaultdict(count().__next__)
        self._number_of_piece: dict[Piece, int] = {}
        # By a piece's number:
        self.words: list[str] = []
        self._roles = array("b")
        self._reaches = array("b")
        # Chunk c is made of the pieces _chunk_pieces[_chunk_starts[c] : _chunk_starts[c + 1]].
        self._chunk_pieces = array("i")
        self._chunk_starts = array("q", [0])

    def can_read(self, documents: Sequence[Document]) -> TypeGuard[Sequence[str]]:
        """This reader takes only texts, reads all by the same built-in rules, and forms no bigrams or phrases."""
        if self._rules.bigrams or self._rules.phrases or self._rules.split or self._rules.languages:
            return False
        return all(isinstance(document, str) for document in documents)

    def read(self, texts: Sequence[str]) -> tuple[Occurrences, Occurrences]:
        """The tokens, and the stop words that were left out."""
        chunks_by_text = list(map(self._reader.chunks, texts))
        pieces = self._pieces_of(chunks_by_text)
        roles = np.array(self._roles)[pieces.numbers]
        is_non_answer = np.fromiter(map(self._reader.is_non_answer, chunks_by_text), bool)
        if is_non_answer.any():
            roles[is_non_answer[pieces.rows] & (roles != PUNCTUATION)] = STOP
        is_token = (roles == CONTENT) | (roles == NEGATION)
        if self._rules.bind_negations:
            negations, negated = self._find_negated(pieces, roles)
            pieces.numbers[negated] = self._number_bound(pieces.numbers[negations], pieces.numbers[negated])
            is_token[negations] = False
        return pieces.where(is_token), pieces.where(roles == STOP)

    def _pieces_of(self, chunks_by_text: list[list[str]]) -> Occurrences:
        chunks = np.fromiter(map(self._number_of_chunk.__getitem__, chain.from_iterable(chunks_by_text)), np.int32)
        self._read_new_chunks()
        chunk_starts = np.frombuffer(self._chunk_starts, np.int64)
        starts = chunk_starts[chunks]
        sizes = chunk_starts[chunks + 1] - starts
        starts_in_batch = sizes.cumsum() - sizes
        places = np.repeat(starts - starts_in_batch, sizes) + np.arange(sizes.sum())
        n_chunks = [len(own) for own in chunks_by_text]
        chunk_rows = np.repeat(np.arange(len(chunks_by_text), dtype=np.int32), n_chunks)
        return Occurrences(np.repeat(chunk_rows, sizes), np.frombuffer(self._chunk_pieces, np.int32)[places])

    def _read_new_chunks(self) -> None:
        n_read = len(self._chunk_starts) - 1
        newest_first = list(islice(reversed(self._number_of_chunk), len(self._number_of_chunk) - n_read))
        for chunk in reversed(newest_first):
            self._chunk_pieces.extend(map(self._number, self._reader.read_chunk(chunk)))
            self._chunk_starts.append(len(self._chunk_pieces))

    def _find_negated(self, pieces: Occurrences, roles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of the negations that find a word, and the places of the words that they find."""
        reaches = np.array(self._reaches)[pieces.numbers]
        not_skipped = np.flatnonzero(reaches != SKIPS)
        is_negation = roles[not_skipped[:-1]] == NEGATION
        negations = not_skipped[:-1][is_negation]
        following = not_skipped[1:][is_negation]
        binds = (reaches[following] == JOINS) & (pieces.rows[negations] == pieces.rows[following])
        return negations[binds], following[binds]

    def _number_bound(self, negations: np.ndarray, negated: np.ndarray) -> list[int]:
        """The numbers of tokens such as "not_good", from those of "not" and "good"."""
        pairs = zip(negations.tolist(), negated.tolist(), strict=True)
        bound = [f"{self.words[negation]}_{self.words[word]}" for negation, word in pairs]
        return [self._number(Piece(CONTENT, token)) for token in bound]

    def _number(self, piece: Piece) -> int:
        if piece not in self._number_of_piece:
            self._number_of_piece[piece] = len(self.words)
            self.words.append(piece.word)
            self._roles.append(piece.role)
            self._reaches.append(reach_of_negation(piece))
        return self._number_of_piece[piece]
