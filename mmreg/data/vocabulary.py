"""The steps from a tally of all tokens to a matrix of counts: `choose_vocabulary`, and `count_over` it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from mmreg.data.analyzer import Analyzer
from mmreg.data.tally import Tally
from mmreg.errors import InputError
from mmreg.settings import is_auto, require_whole


def by_stem(found: Tally, analyzer: Analyzer, known: Iterable[str] = ()) -> Tally:
    """The tally with a word's forms counted together, under the form that is `known`, or else the commonest."""
    if analyzer.stem is None:
        return found
    stem = analyzer.stemmer()
    totals = found.totals
    # A later form replaces an earlier one, so the commonest wins, and then the shortest.
    ranked = sorted(found.tokens, key=lambda token: (totals[token], -len(token), token))
    form_of_stem = {stem(token): token for token in ranked}
    form_of_stem |= {stem(word): word for word in known if stem(word) in form_of_stem}
    column_of_stem = {key: column for column, key in enumerate(form_of_stem)}
    new_columns = np.array([column_of_stem[stem(token)] for token in found.tokens], np.int64)
    old = found.counts.copy()
    counts = sparse.csr_matrix((old.data, new_columns[old.indices], old.indptr), (old.shape[0], len(form_of_stem)))
    counts.sum_duplicates()
    return found._replace(tokens=list(form_of_stem.values()), counts=counts)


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
    fewest = fewest_documents(min_df, n_documents, len(analyzer.languages))
    most = _in_documents("max_df", max_df, n_documents)
    if max_words is not None:
        require_whole("max_words", max_words, 1)
    if not frequencies:
        raise InputError(
            "No words are left: the documents are empty or hold only stop words, numbers and single letters. "
            "Check that this is the text you meant, or change stop_words, keep_words or split."
        )

    negation_of = {token: analyzer.negation_of(token) for token in frequencies}
    protected = {token for token in frequencies if analyzer.fold(token) in analyzer.keep_words}
    protected.update(filter(None, negation_of.values()))
    ordinary = [token for token in frequencies if token not in protected and fewest <= frequencies[token] <= most]
    if max_words is not None:
        ordinary.sort(key=lambda token: (-frequencies[token], token))
        del ordinary[max(0, max_words - len(protected)) :]
    chosen = protected.union(ordinary)
    # "not" gets a column only if it occurs alone, or stands in for a dropped token such as "not_good".
    used = {token if token in chosen else negation_of[token] for token in frequencies}
    vocabulary = sorted(chosen & used)

    # Negations survive every limit, but they are no vocabulary if the limits took all the other words.
    only_negations = not ordinary and not analyzer.keep_words and len(frequencies) > len(protected)
    if only_negations or not vocabulary:
        raise InputError(
            f"No words are left: none is in at least {fewest:g} and at most {most:g} of the {n_documents:,} "
            "documents. Lower min_df or raise max_df."
        )
    return vocabulary


def count_over(
    found: Tally, vocabulary: Iterable[str], analyzer: Analyzer, count_once: bool | str
) -> tuple[sparse.csr_matrix, Counter[str]]:
    """The documents × vocabulary counts, and the total of each token that isn't in the vocabulary."""
    column_of = {word: column for column, word in enumerate(vocabulary)}
    unknown: Counter[str] = Counter()
    old_columns = []
    new_columns = []
    for old_column, (token, total) in enumerate(found.totals.items()):
        # An unknown "not_good" counts as "not", and never as "good".
        word = token if token in column_of else analyzer.negation_of(token)
        if word in column_of:
            old_columns.append(old_column)
            new_columns.append(column_of[word])
        elif not analyzer.is_bigram(token):
            unknown[token] = total
    ones = np.ones(len(old_columns), np.int32)
    moves = sparse.csr_matrix((ones, (old_columns, new_columns)), shape=(len(found.tokens), len(column_of)))
    counts = found.counts @ moves
    counts.sort_indices()
    if count_once and not is_auto(count_once):
        counts.data[:] = 1
    return counts, unknown


def fewest_documents(min_df: Any, n_documents: int, n_languages: int) -> float:
    """How many documents must have a word, for it to be kept."""
    return auto_min_df(n_documents, n_languages) if is_auto(min_df) else _in_documents("min_df", min_df, n_documents)


def auto_min_df(n_documents: int, n_languages: int) -> int:
    """A large corpus loses little with its rarest words, but a small one needs them all.

    One in several languages is several smaller ones. English is always among `n_languages`, even if no text is in it.
    """
    if n_documents >= 1000 * max(n_languages - 1, 1):
        return 3
    return 2 if n_documents >= 100 else 1


def _in_documents(name: str, limit: Any, n_documents: int) -> float:
    if isinstance(limit, Real) and not isinstance(limit, bool):
        if isinstance(limit, Integral) and int(limit) >= 0:
            return int(limit)
        if 0 <= float(limit) <= 1:
            return round(float(limit) * n_documents, 6)  # 0.07 × 100 is a hair above 7
    raise InputError(f"{name} must be a whole number of documents or a share from 0.0 to 1.0, not {limit!r}.")
