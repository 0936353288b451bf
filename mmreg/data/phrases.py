"""Finds the pairs of words that belong together, such as "customer service"."""

import math
from dataclasses import replace
from typing import Any

from mmreg.data.analyzer import Analyzer
from mmreg.data.tally import tally
from mmreg.data.vocabulary import by_stem, document_frequencies

_FEWEST_DOCUMENTS = 5  # a pair of rare words scores high by chance
_LEAST_NPMI = 0.5  # halfway from words that meet by chance to words that never part


def collocations(documents: Any, analyzer: Analyzer) -> list[str]:
    """The pairs of neighbouring words with a high normalized pointwise mutual information."""
    found = by_stem(tally(documents, replace(analyzer, bigrams=True)), analyzer)
    stem = analyzer.stemmer()
    totals = found.totals
    word_totals = {stem(token): total for token, total in totals.items() if " " not in token}
    n_words = sum(word_totals.values())
    phrases = []
    for pair, n_documents in document_frequencies(found).items():
        if n_documents < _FEWEST_DOCUMENTS or pair.count(" ") != 1:
            continue
        first, second = stem(pair).split(" ")
        if first == second or first not in word_totals or second not in word_totals:
            continue
        information = math.log(totals[pair] * n_words / (word_totals[first] * word_totals[second]))
        if information >= _LEAST_NPMI * math.log(n_words / totals[pair]):
            phrases.append(pair)
    return phrases
