"""Turns documents into a documents × words matrix of counts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from Stemmer import algorithms

from mmreg.data.analyzer import Analyzer, as_strings
from mmreg.data.languages import warn_of_another_language
from mmreg.data.phrases import collocations
from mmreg.data.stop_words import NEGATIONS, STOP_WORDS
from mmreg.data.tally import Tally, as_document, tally
from mmreg.data.vocabulary import by_stem, choose_vocabulary, count_over, document_frequencies
from mmreg.data.words import fold
from mmreg.errors import InputError
from mmreg.settings import Settings, is_auto, require_choice, require_switch, require_whole

_DROPPED_WORDS_LISTED = 20


@dataclass(frozen=True)
class TokenizerSummary:
    """What fitting kept and dropped. Words are distinct; tokens are their occurrences."""

    documents: int
    empty_documents: int
    words_kept: int
    words_dropped: int
    tokens_kept: int
    tokens_dropped: int
    commonest_dropped: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, document_sizes: np.ndarray, n_words: int, dropped: Counter[str]) -> Self:
        """From each document's number of tokens, the size of the vocabulary, and each dropped word's total."""
        return cls(
            documents=len(document_sizes),
            empty_documents=int(np.sum(document_sizes == 0)),
            words_kept=n_words,
            words_dropped=len(dropped),
            tokens_kept=int(document_sizes.sum()),
            tokens_dropped=dropped.total(),
            commonest_dropped=tuple(dropped.most_common(_DROPPED_WORDS_LISTED)),
        )


class Tokenizer(TransformerMixin, Settings, auto_wrap_output_keys=None):
    """Counts the words of texts or token lists, one row for every document. See docs/reference/tokenizing.md."""

    stop_words: str | Sequence[str] | None = "english"
    """Words to leave out: a language's name, a list of words, or None."""
    extra_stop_words: Sequence[str] = ()
    """Words to leave out besides `stop_words`, even negations."""
    keep_words: Sequence[str] = ()
    """Words that no stop list or frequency limit removes."""
    negations: str | Sequence[str] | None = "auto"
    """Words such as "not": a language, a list, or None. "auto" is the language of `stop_words`, or else English."""
    bind_negations: bool = True
    """Read "not very good" as "not_good"."""
    min_df: int | float | str = "auto"
    """The fewest documents a word must be in, or a share of them. "auto" is 1, 2 from 100 documents, 3 from 1,000."""
    max_df: int | float = 1.0
    """The most documents a word may be in, or a share of them."""
    max_words: int | None = None
    """Keep only this many words, those in the most documents. None sets no limit."""
    bigrams: bool = False
    """Also count pairs of neighbouring words, such as "battery life"."""
    phrases: bool = False
    """Find the pairs of words that belong together, such as "customer service", and count each as one word."""
    stem: str | None = None
    """A language, such as "english". A word's forms then count as one, which is shown as the commonest of them."""
    count_once: bool | str = "auto"
    """Count a word at most once per document. "auto" does so inside a model that predicts a number or two classes."""
    lowercase: bool = True
    """Put every word in lower case."""
    unspaced_ngram: int = 2
    """How many characters make a token in scripts without spaces, such as Chinese, Japanese and Thai."""
    split: Callable[[str], Iterable[str]] | None = None
    """Your own function from a text to its words, in place of the built-in splitting."""

    def fit(self, documents: Any, y: Any = None) -> Self:
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Any, y: Any = None) -> sparse.csr_matrix:
        counts, _ = self._learn(documents, known=[])
        return counts

    def extend(self, documents: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Add the words that a fit on these documents would keep, after the known ones.

        Gives the counts, and for each document how many of its distinct words are still unknown.
        """
        check_is_fitted(self)
        counts, found = self._learn(documents, self.vocabulary_.tolist())
        analyzer = self.analyzer()
        known = set(self.vocabulary_)
        is_unknown = [token not in known and not analyzer.is_bigram(token) for token in found.tokens]
        return counts, found.counts.sign() @ np.array(is_unknown, int)

    def transform(self, documents: Any) -> sparse.csr_matrix:
        counts, _ = self.transform_with_unseen(documents)
        return counts

    def transform_with_unseen(self, documents: Any) -> tuple[sparse.csr_matrix, int]:
        """The counts, and how many tokens were skipped for being outside the vocabulary (stop words aside)."""
        check_is_fitted(self)
        found = self._tally(documents, self.vocabulary_)
        counts, unknown = count_over(found, self.vocabulary_, self.analyzer(), self.count_once)
        return counts, unknown.total()

    def count_unseen(self, documents: Any) -> int:
        _, n_unseen = self.transform_with_unseen(documents)
        return n_unseen

    def tokens(self, document: Any) -> list[str]:
        """The tokens that would be looked up in the vocabulary, before any stemming."""
        analyzer = self._with_phrases(getattr(self, "vocabulary_", ()))
        [reading] = analyzer.analyze([as_document(document)])
        return reading.tokens

    def ignored(self, document: Any) -> list[str]:
        """The distinct words of a document that don't count: its stop words, then its unseen words."""
        check_is_fitted(self)
        found = self._tally([as_document(document)], self.vocabulary_)
        _, unknown = count_over(found, self.vocabulary_, self.analyzer(), self.count_once)
        return list(found.stopped + unknown)

    def with_vocabulary(self, words: Iterable[str]) -> Self:
        """Takes these words as the columns, in this order, in place of fitting."""
        vocabulary = _word_list("The vocabulary", words)
        if not vocabulary or len(set(vocabulary)) < len(vocabulary):
            raise InputError("The vocabulary must have at least one word, and no word twice.")
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.__dict__.pop("summary_", None)
        return self

    def frozen_params(self) -> dict[str, Any]:
        """Every setting but `split`, ready for JSON, with word lists spelt out so that later releases read alike."""
        analyzer = self.analyzer()
        params = {name: _as_plain(value) for name, value in self.get_params(deep=False).items()}
        del params["split"]
        params["stop_words"] = sorted(analyzer.stop_words)
        params["extra_stop_words"] = sorted(analyzer.dropped_negations)
        params["keep_words"] = sorted(analyzer.keep_words)
        params["negations"] = sorted(analyzer.negations)
        return params

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.vocabulary_.copy()

    def set_output(self, *, transform: str | None = None) -> Self:
        """Counts stay sparse whatever a pipeline asks of its steps, as a DataFrame of them could fill the memory."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def analyzer(self) -> Analyzer:
        """Check the settings, and return the rules that they give for turning a document into tokens."""
        self._check_settings()
        extra = _word_set("extra_stop_words", self.extra_stop_words)
        stop_words = _word_set("stop_words", self.stop_words, STOP_WORDS) | extra
        kept = _word_set("keep_words", self.keep_words)
        language = self.stop_words if isinstance(self.stop_words, str) else "english"
        negations = _word_set("negations", language if is_auto(self.negations) else self.negations, NEGATIONS)
        return Analyzer(
            stop_words=stop_words,
            keep_words=kept,
            negations=negations,
            dropped_negations=frozenset(word for word in extra - kept if word in negations or word.endswith("n't")),
            bind_negations=self.bind_negations,
            bigrams=self.bigrams,
            lowercase=self.lowercase,
            unspaced_ngram=self.unspaced_ngram,
            split=self.split,
            stem=self.stem,
        )

    def _check_settings(self) -> None:
        for name in ("bind_negations", "bigrams", "phrases", "lowercase"):
            require_switch(name, getattr(self, name))
        require_switch("count_once", self.count_once, or_auto=True)
        require_whole("unspaced_ngram", self.unspaced_ngram, 1, 8)
        if self.bigrams and self.phrases:
            raise InputError(
                "bigrams counts every pair of words, and phrases only those that belong together. Set one."
            )
        if self.stem is not None:
            require_choice("stem", self.stem, algorithms())
        if self.split is not None and not callable(self.split):
            raise InputError(f"split must be a function from a text to its words, not {self.split!r}.")

    def _learn(self, documents: Any, known: list[str]) -> tuple[sparse.csr_matrix, Tally]:
        """Set the vocabulary to the `known` words and then the documents' own. Gives the counts, and the tally."""
        analyzer = self.analyzer()
        phrases = []
        if self.phrases:
            if isinstance(documents, Iterator):
                documents = list(documents)  # they are read more than once
            phrases = _new_phrases(documents, analyzer, known)
        while True:
            found = self._tally(documents, [*phrases, *known])
            vocabulary = self._add_words(known, found, analyzer)
            outside_limits = set(phrases).intersection(found.tokens).difference(vocabulary)
            if not outside_limits:
                break
            phrases = [phrase for phrase in phrases if phrase not in outside_limits]  # their words then count singly
        if isinstance(self.stop_words, str):
            warn_of_another_language(found, self.stop_words.lower())
        counts, unknown = count_over(found, vocabulary, analyzer, self.count_once)
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.summary_ = TokenizerSummary.of(np.ravel(counts.sum(axis=1)), len(vocabulary), found.stopped + unknown)
        return counts, found

    def _add_words(self, known: list[str], found: Tally, analyzer: Analyzer) -> list[str]:
        frequencies = document_frequencies(found)
        n_documents = found.counts.shape[0]
        try:
            chosen = choose_vocabulary(frequencies, n_documents, analyzer, self.min_df, self.max_df, self.max_words)
        except InputError:
            if not known:
                raise
            chosen = []  # an update needn't bring any word
        return list(dict.fromkeys([*known, *chosen]))

    def _tally(self, documents: Any, known: Collection[str]) -> Tally:
        analyzer = self._with_phrases(known)
        return by_stem(tally(documents, analyzer), analyzer, known)

    def _with_phrases(self, known: Collection[str]) -> Analyzer:
        analyzer = self.analyzer()
        if not self.phrases:
            return analyzer
        stem = analyzer.stemmer()
        return replace(analyzer, phrases=frozenset(stem(word) for word in known if " " in word))


def _new_phrases(documents: Any, analyzer: Analyzer, known: list[str]) -> list[str]:
    """Two known words stay apart, or their new counts wouldn't compare with their old ones."""
    stem = analyzer.stemmer()
    known_stems = set(map(stem, known))
    return [pair for pair in collocations(documents, analyzer) if not known_stems.issuperset(stem(pair).split())]


def _as_plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _word_list(name: str, value: Any) -> list[str]:
    words = as_strings(value)
    if words is None:
        raise InputError(f"{name} must be a list of words, each a string, not {value!r:.60}.")
    return [str(word) for word in words]


def _word_set(name: str, value: Any, by_language: dict[str, str] | None = None) -> frozenset[str]:
    if by_language and isinstance(value, str):
        require_choice(name, value.lower(), by_language)
        return frozenset(by_language[value.lower()].split())
    if value is None:
        return frozenset()
    return frozenset(map(fold, _word_list(name, value)))
