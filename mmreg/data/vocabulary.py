"""The steps from a tally of all tokens to a matrix of counts: `choose_vocabulary`, and `count_over` it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from mmreg.data.analyzer import Analyzer
from mmreg.data.tally import Tally
from mmreg.data.words import fold
from mmreg.errors import InputError
from mmreg.settings import is_auto, require_whole


def by_stem(found: Tally, analyzer: Analyzer, known: Iterable[str] = ()) -> Tally:
    """With a word's forms counted together, under the one that is `known`, or else the commonest."""
    if analyzer.stem is None:
        return found
    stem = analyzer.stemmer()
    totals = np.ravel(found.counts.sum(axis=0)).tolist()
    ranked = sorted((total, -len(token), token) for total, token in zip(totals, found.tokens, strict=True))
    forms = {stem(token): token for _, _, token in ranked}
    forms |= {key: word for word in known if (key := stem(word)) in forms}
    column_of = {key: column for column, key in enumerate(forms)}
    columns = np.array([column_of[stem(token)] for token in found.tokens], np.int64)
    counts = found.counts.copy()
    counts = sparse.csr_matrix((counts.data, columns[counts.indices], counts.indptr), (counts.shape[0], len(forms)))
    counts.sum_duplicates()
    return found._replace(tokens=list(forms.values()), counts=counts)


def document_frequencies(found: Tally) -> dict[str, int]:
    """How many documents hold each token."""
    in_documents = np.bincount(found.counts.indices, minlength=len(found.tokens))
    return dict(zip(found.tokens, in_documents.tolist(), strict=True))


def choose_vocabulary(
    frequencies: Mapping[str, int], n_documents: int, analyzer: Analyzer, min_df: Any, max_df: Any, max_words: Any
) -> list[str]:
    """The sorted tokens within the Tokenizer's limits, to which negations and `keep_words` aren't subject."""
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
    # "not" gets a column only if it occurs alone, or stands in for a dropped token such as "not_good".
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
    """The documents × vocabulary counts, and the total of each token that isn't in the vocabulary."""
    column_of = {word: column for column, word in enumerate(vocabulary)}
    unknown: Counter[str] = Counter()
    known = []
    columns = []
    totals = np.ravel(found.counts.sum(axis=0)).tolist()
    for number, token in enumerate(found.tokens):
        # An unknown "not_good" counts as "not", and never as "good".
        word = token if token in column_of else analyzer.negation_of(token)
        if word in column_of:
            known.append(number)
            columns.append(column_of[word])
        elif not analyzer.is_bigram(token):
            unknown[token] = totals[number]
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
