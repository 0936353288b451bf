"""A topic model's vocabulary: learning it, counting documents over it, and adding to it."""

import copy
import warnings
from collections.abc import Sequence, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from mmreg.data.counter import WordCounter
from mmreg.data.tokenizer import Tokenizer
from mmreg.data.word_finder import WordFinder
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.settings import changed_settings, is_auto
from mmreg.topics import tokens

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class Words(NamedTuple):
    """How a model reads documents."""

    vocabulary: np.ndarray
    tokenizer: Tokenizer | None
    """None for a model that was fitted on counts."""
    column_names: np.ndarray | None = None
    """If the counts were a DataFrame, its columns, against which scikit-learn checks a new one."""

    def as_first(self, n_words: int, counts: sparse.csr_array) -> sparse.csr_array:
        """The counts as they were read when the vocabulary had only its first `n_words`.

        A "not_good" that joined later was then counted as "not", and a later phrase as its words.
        """
        first = counts[:, :n_words]
        later = self.vocabulary[n_words : counts.shape[1]]
        if self.tokenizer is None or not len(later):
            return first
        analyzer = self.tokenizer.fitted_analyzer()
        stem = analyzer.stemmer()
        column_of = {stem(word): column for column, word in enumerate(self.vocabulary[:n_words])}
        moves = sparse.dok_array((len(later), n_words), dtype=counts.dtype)
        for row, token in enumerate(later):
            for part in token.split(" ") if self.tokenizer.phrases else [token]:
                known = stem(part) if stem(part) in column_of else analyzer.negation_of(part)
                if known in column_of:
                    moves[row, column_of[known]] += 1
        first = first + counts[:, n_words : n_words + len(later)] @ moves.tocsr()
        first.sort_indices()
        counts_once = self.tokenizer.count_once and not is_auto(self.tokenizer.count_once)
        return first.sign() if counts_once else first


class FirstReading(NamedTuple):
    """The documents of a first fit."""

    words: Words
    counts: sparse.csr_array
    n_unseen: np.ndarray | None = None
    """If they were texts, how many tokens of each were too rare or too common to count."""


class Extension(NamedTuple):
    """New documents, read over a vocabulary that has grown by their words."""

    words: Words
    counts: sparse.csr_array
    n_left_out: np.ndarray
    """For each document, how many of its words were too rare to join the vocabulary."""


def of(model: "TopicModel") -> Words:
    return Words(model.vocabulary_, model.tokenizer_, getattr(model, "feature_names_in_", None))


def finder(model: "TopicModel") -> WordFinder:
    """A function from a word, phrase or pattern to its positions in the model's vocabulary."""
    return WordFinder(model.vocabulary_, model.tokenizer_)


def learn(model: "TopicModel", X: Any, y: Any, vocabulary: Any) -> FirstReading:
    """The words of a first fit, and its documents' counts of them.

    `vocabulary` names the columns of counts. It may be the fitted tokenizer that counted them, which the model keeps.
    """
    if isinstance(vocabulary, Tokenizer):
        counts = tokens.whole_counts(X)
        _require_a_word_for_each_column(vocabulary.vocabulary_, counts)
        return FirstReading(Words(_as_words(vocabulary.vocabulary_), vocabulary), counts)
    if not tokens.is_text(X) and not tokens.has_no_entries(X):
        return _learn_from_counts(model, X, vocabulary)
    if vocabulary is not None:
        raise InputError("vocabulary names the columns of a count matrix. For texts, set the tokenizer.")
    tokenizer = model.tokenizer_for(y)
    counts, n_unseen = tokenizer.fit_with_unseen(X)
    return FirstReading(Words(_as_words(tokenizer.vocabulary_), tokenizer), tokens.whole_counts(counts), n_unseen)


def _learn_from_counts(model: "TopicModel", X: Any, vocabulary: Any) -> FirstReading:
    changed = [] if model.tokenizer is None else changed_settings(model.tokenizer)
    if changed:
        message = f"X holds counts, not texts, so the tokenizer's {', '.join(changed)} did nothing."
        warnings.warn(message, MmregWarning, stacklevel=2)
    listed = None if vocabulary is None else tokens.word_list(vocabulary)
    matrix = tokens.from_pairs(X, None if listed is None else len(listed))
    counts = tokens.whole_counts(_validated(model, matrix, reset=True))
    require_memory(memory_needed(0, sum(counts.shape), 2, model.n_components, model.n_chains))
    column_names = getattr(model, "feature_names_in_", None)
    if listed is None:
        listed = list(range(counts.shape[1]) if column_names is None else column_names)
    _require_a_word_for_each_column(listed, counts)
    return FirstReading(Words(_as_words(listed), None, column_names), counts)


class NewWords:
    """Counts new documents over a fitted model's vocabulary."""

    def __init__(self, model: "TopicModel") -> None:
        self._model = model

    def count(self, X: Any) -> sparse.csr_array:
        """X as counts, banned words included."""
        counts, _ = self.count_with_unseen(X)
        return counts

    def count_with_unseen(self, X: Any) -> tuple[sparse.csr_array, np.ndarray]:
        """The counts, and how many of each text's tokens are outside the vocabulary."""
        n_words = len(self._model.vocabulary_)
        if tokens.has_no_entries(X):
            return sparse.csr_array((len(X), n_words), dtype=np.int32), np.zeros(len(X), int)
        if not tokens.is_text(X):
            counts = tokens.whole_counts(_validated(self._model, tokens.from_pairs(X, n_words), reset=False))
            return counts, np.zeros(counts.shape[0], int)
        counts, n_unseen = self._counter.count_with_unseen(X)
        return tokens.whole_counts(counts), n_unseen

    def without_banned(self, counts: sparse.csr_array) -> sparse.csr_array:
        """The counts without the words that are banned from every topic."""
        if not self._model.lineage_.banned_everywhere:
            return counts
        allowed = counts.copy()
        allowed.data[self._is_banned[allowed.indices]] = 0
        allowed.eliminate_zeros()
        return allowed

    @cached_property
    def _counter(self) -> WordCounter:
        if self._model.tokenizer_ is None:
            raise InputError("This model was fitted on counts, so it can't read texts. Pass counts of the same words.")
        return WordCounter(self._model.tokenizer_)

    @cached_property
    def _is_banned(self) -> np.ndarray:
        banned = self._model.lineage_.banned_everywhere
        return np.array([word in banned for word in self._model.vocabulary_])


def extend(model: "TopicModel", X: Any, vocabulary: Any) -> Extension:
    """Read the documents of an update. `vocabulary` names their columns, if they are counts. The model is unchanged."""
    tokenizer = copy.copy(model.tokenizer_)
    column_names = of(model).column_names
    if tokens.is_text(X) and tokenizer is not None:
        if vocabulary is not None:
            raise InputError("vocabulary names the columns of a count matrix. Texts need none.")
        counts, n_left_out = tokenizer.extend(X)
        grown = tokenizer.vocabulary_.tolist()
    else:
        if vocabulary is None and isinstance(X, pd.DataFrame) and column_names is not None:
            vocabulary = X.columns
        if vocabulary is None or tokens.is_text(X) or tokens.has_no_entries(X):
            counts = NewWords(model).count(X)
            grown = model.vocabulary_.tolist()
        else:
            counts, grown = align(X, _as_words(tokens.word_list(vocabulary)).tolist(), model.vocabulary_)
        n_left_out = np.zeros(counts.shape[0])
        if tokenizer is not None:
            tokenizer.with_vocabulary(grown)
    if column_names is not None and len(grown) > len(column_names):
        column_names = _as_words(grown)
    return Extension(Words(_as_words(grown), tokenizer, column_names), tokens.whole_counts(counts), n_left_out)


def align(X: Any, columns: Sequence[str], known: np.ndarray) -> tuple[sparse.csr_array, list[str]]:
    """Counts whose columns are `columns`, laid out over the `known` words and then the other words that occur.

    It also gives the words of the new columns.
    """
    try:
        matrix = check_array(tokens.from_pairs(X, len(columns)), accept_sparse="csr")
    except ValueError as error:
        raise InputError(str(error)) from None
    counts = tokens.whole_counts(matrix)
    _require_a_word_for_each_column(columns, counts)
    place = {word: column for column, word in enumerate(known)}
    occurring = dict.fromkeys(columns[used] for used in np.unique(counts.indices))
    added = [word for word in occurring if word not in place]
    place |= {word: column for column, word in enumerate(added, len(known))}
    new_column = np.array([place.get(word, 0) for word in columns])
    entries = counts.data.copy(), new_column[counts.indices], counts.indptr.copy()
    return sparse.csr_array(entries, (counts.shape[0], len(known) + len(added))), [*known, *added]


def _as_words(words: Any) -> np.ndarray:
    return np.array([str(word) for word in words], object)


def _require_a_word_for_each_column(words: Sized, counts: sparse.csr_array) -> None:
    if len(words) != counts.shape[1]:
        raise InputError(f"The vocabulary has {len(words):,} words, but X has {counts.shape[1]:,} columns.")


def _validated(model: "TopicModel", X: Any, reset: bool) -> Any:
    """scikit-learn's checks of a matrix's values, width and column names."""
    try:
        return validate_data(model, X, accept_sparse="csr", reset=reset, ensure_min_samples=int(reset))
    except ValueError as error:
        raise InputError(str(error)) from None
