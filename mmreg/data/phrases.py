"""Finds the words that belong together, such as "customer service", "cost of living" or "new york times"."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from mmreg.data.analyzer import CONTENT, STOP, Analyzer, DocumentReader, Piece
from mmreg.data.tally import each_document

_FEWEST_DOCUMENTS = 5  # rare words score high by chance
_LEAST_NPMI = 0.5  # halfway from words that meet by chance to words that never part
_MOST_WORDS = 4  # stop words aside; anything longer is boilerplate, not a name
_MOST_STOP_WORDS = 2  # between two words, as in "state of the art"


class _Pair(NamedTuple):
    """The stems of two neighbouring words, and what stands between them, such as " " or " of the "."""

    first: str
    between: str
    second: str


# Pairs that overlap: each one's second word is the next one's first.
_Chain = tuple[_Pair, ...]


def collocations(documents: Any, analyzer: Analyzer) -> dict[str, list[str]]:
    """Each phrase as `analyzer.stemmer` gives it, with the stems of its words that aren't stop words."""
    word_totals, chains_by_document = _read(documents, analyzer)
    pair_totals = _recurring([pair for chain in chains for pair in chain] for chains in chains_by_document)
    n_words = word_totals.total()
    pairs = {pair for pair, total in pair_totals.items() if _belong_together(pair, total, word_totals, n_words)}
    phrases: list[_Chain] = [(pair,) for pair in pairs]
    if analyzer.has_long_phrases:
        chain_totals = _recurring(list(_longer_phrases(chains, pairs)) for chains in chains_by_document)
        # "york times" is nearly always part of "new york times", whereas pairs that merely meet are mostly apart.
        for chain, total in chain_totals.items():
            if 2 * total >= min(pair_totals[pair] for pair in chain):
                phrases.append(chain)
    return {_text_of(chain): [chain[0].first, *(pair.second for pair in chain)] for chain in phrases}


def _read(documents: Any, analyzer: Analyzer) -> tuple[Counter[str], list[list[_Chain]]]:
    """How often each stem occurs, and each document's chains."""
    reader = DocumentReader(analyzer)
    stem = analyzer.stemmer()
    most_stop_words = _MOST_STOP_WORDS if analyzer.has_long_phrases else 0
    word_totals: Counter[str] = Counter()
    chains_by_document = []
    one_copy: dict[_Pair, _Pair] = {}  # a corpus then holds each pair once
    for document in each_document(documents):
        pieces = reader.pieces(document)
        word_totals.update(stem(piece.word) for piece in pieces if piece.is_token)
        chains = _chains(pieces, stem, most_stop_words)
        chains_by_document.append([tuple(map(one_copy.setdefault, chain, chain)) for chain in chains if chain])
    return word_totals, chains_by_document


def _chains(pieces: list[Piece], stem: Callable[[str], str], most_stop_words: int) -> Iterator[list[_Pair]]:
    """The pairs of each stretch that no punctuation, negation or long run of stop words interrupts."""
    chain: list[_Pair] = []
    previous = None
    between = " "
    for role, word in pieces:
        if role == CONTENT:
            if previous is not None:
                chain.append(_Pair(previous, between, stem(word)))
            previous = stem(word)
            between = " "
        elif previous is None:
            continue
        elif role == STOP and between.count(" ") <= most_stop_words:
            between += f"{stem(word)} "
        else:
            yield chain
            chain = []
            previous = None
    yield chain


def _recurring(items_by_document: Iterable[list[Any]]) -> dict[Any, int]:
    """The total of each item that is in enough documents."""
    totals: Counter[Any] = Counter()
    n_documents: Counter[Any] = Counter()
    for items in items_by_document:
        totals.update(items)
        n_documents.update(set(items))
    return {item: total for item, total in totals.items() if n_documents[item] >= _FEWEST_DOCUMENTS}


def _belong_together(pair: _Pair, total: int, word_totals: Counter[str], n_words: int) -> bool:
    """Whether two words have a high normalized pointwise mutual information."""
    if pair.first == pair.second or " " in pair.first + pair.second:  # a user's own token may be a phrase already
        return False
    information = math.log(total * n_words / (word_totals[pair.first] * word_totals[pair.second]))
    return information >= _LEAST_NPMI * math.log(n_words / total)


def _longer_phrases(chains: list[_Chain], pairs: set[_Pair]) -> Iterator[_Chain]:
    """Each run of three or more words in which every two neighbours are one of `pairs`."""
    for chain in chains:
        for is_linked, run in groupby(chain, pairs.__contains__):
            if is_linked:
                yield from _windows(tuple(run))


def _windows(chain: _Chain) -> Iterator[_Chain]:
    for n_pairs in range(2, _MOST_WORDS):
        for start in range(len(chain) - n_pairs + 1):
            yield chain[start : start + n_pairs]


def _text_of(chain: _Chain) -> str:
    return chain[0].first + "".join(pair.between + pair.second for pair in chain)
