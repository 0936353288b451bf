"""Which tokens become a corpus's words, and the counts over them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from mmreg.data.analyzer import Analyzer
from mmreg.data.documents import Tally
from mmreg.data.words import fold
from mmreg.errors import InputError
from mmreg.settings import is_auto, require_whole


def document_frequencies(found: Tally) -> dict[str, int]:
    in_documents = np.bincount(found.counts.indices, minlength=len(found.tokens))
    return dict(zip(found.tokens, in_documents.tolist(), strict=True))


def choose_vocabulary(
    frequencies: Mapping[str, int], n_documents: int, analyzer: Analyzer, min_df: Any, max_df: Any, max_words: Any
) -> list[str]:
    if n_documents == 0:
        raise InputError("There are no documents to fit.")
    min_df = 1 + (n_documents >= 100) + (n_documents >= 1000) if is_auto(min_df) else min_df
    fewest = _in_documents("min_df", min_df, n_documents)
    most = _in_documents("max_df", max_df, n_documents)
    negations = {token: negation for token in frequencies if (negation := analyzer.negation_of(token))}
    protected = {token for token in frequencies if fold(token) in analyzer.keep_words} | {*negations.values()}
    ranked = sorted(
        (-frequency, token)
        for token, frequency in frequencies.items()
        if fewest <= frequency <= most and token not in protected
    )
    if max_words is not None:
        require_whole("max_words", max_words, 1)
        del ranked[max(0, max_words - len(protected)) :]
    chosen = protected | {token for _, token in ranked}
    # A bare negation whose bound forms were all kept would be a column of zeros.
    used = {token if token in chosen else negations.get(token) for token in frequencies}
    # Negations survive every limit, but they are no vocabulary if the limits took all the other words.
    only_negations = not ranked and not analyzer.keep_words and len(frequencies) > len(protected)
    if (vocabulary := sorted(chosen & used)) and not only_negations:
        return vocabulary
    if frequencies:
        raise InputError(
            f"No words are left: none is in at least {fewest:g} and at most {most:g} of the {n_documents:,} "
            "documents. Lower min_df or raise max_df."
        )
    raise InputError(
        "No words are left: the documents are empty or hold only stop words, numbers and single letters. "
        "Check that this is the text you meant, or change stop_words, keep_words or split."
    )


def count_over(
    found: Tally, vocabulary: Iterable[str], analyzer: Analyzer, count_once: bool | str
) -> tuple[sparse.csr_matrix, Counter[str]]:
    """The counts over the vocabulary, and those of the words that it lacks."""
    column_of = {word: column for column, word in enumerate(vocabulary)}
    unknown: Counter[str] = Counter()
    known, columns = [], []
    for number, (token, total) in enumerate(zip(found.tokens, found.totals.tolist(), strict=True)):
        # An unknown "not_good" counts as "not", and never as "good".
        word = token if token in column_of else analyzer.negation_of(token)
        if word in column_of:
            known.append(number)
            columns.append(column_of[word])
        elif not analyzer.is_bigram(token):
            unknown[token] = total
    shape = len(found.tokens), len(column_of)
    counts = found.counts @ sparse.csr_matrix((np.ones(len(known), np.int32), (known, columns)), shape=shape)
    counts.sort_indices()
    if count_once and not is_auto(count_once):
        counts.data[:] = 1
    return counts, unknown


def _in_documents(name: str, limit: Any, n_documents: int) -> float:
    if isinstance(limit, Real) and not isinstance(limit, bool):
        if isinstance(limit, Integral) and int(limit) >= 0:
            return int(limit)
        if 0 <= float(limit) <= 1:
            return round(float(limit) * n_documents, 6)  # 0.07 × 100 is a hair above 7
    raise InputError(f"{name} must be a whole number of documents or a share from 0.0 to 1.0, not {limit!r}.")
